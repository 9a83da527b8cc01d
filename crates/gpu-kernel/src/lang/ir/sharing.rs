//! The loops of `sum_over` and its like, and what keeps threads from sharing them.

use super::{Expr, ExprKind, Function, Op, Program, Role, Statement, StatementKind, walk};
use crate::tuning::PASSES_EACH_ALONE;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Sharing {
    pub outcome: Outcome,
    /// Whether a pass may run early, or twice. Otherwise each runs once, in its turn.
    pub is_independent: bool,
    /// Whether a pass has a loop that is not unrolled.
    pub has_loop: bool,
    /// Whether a compiler may fuse a term with its merge.
    pub is_fast: bool,
}

/// What the last statement of each pass does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    /// `row[j] = value`.
    Fills,
    /// `total = merge(total, term)`, where `total` starts as what changes no term. Any order gives the same.
    Merges,
    /// The same, but that the terms are to be merged in the tree of a reduction.
    MergesInPairs,
}

impl Program {
    /// Whether the passes of a loop change no variable from before its `counter`, and read a row that they fill only at the
    /// counter.
    pub fn are_independent(&self, counter: usize, body: &[Statement], outcome: Outcome) -> bool {
        let Some((Statement { kind: StatementKind::Store { place, .. }, .. }, pass)) = body.split_last()
        else {
            return false;
        };
        let is_outer = |place: &&Expr| place.root().is_some_and(|root| root < counter);
        let is_row = |expr: &Expr| {
            outcome == Outcome::Fills && Some(&expr.kind) == place.kind.parts().first().map(|it| &it.kind)
        };
        let reads_another = |expr: &Expr| match &expr.kind {
            ExprKind::Op(Op::Len, _) => false,
            ExprKind::Element(_, index) if index.kind == ExprKind::Variable(counter) => false,
            kind => kind.parts().into_iter().any(is_row),
        };
        !walk::statements(pass).flat_map(|it| self.changed_by(it)).any(|it| is_outer(&it))
            && !walk::expressions(body).any(reads_another)
    }

    /// The places that a statement itself may change.
    fn changed_by<'s>(&self, statement: &'s StatementKind) -> Vec<&'s Expr> {
        match statement {
            StatementKind::Store { place, .. } => vec![place],
            StatementKind::Declare(_, Some(effect)) | StatementKind::Perform(effect) => match &effect.kind {
                ExprKind::Call(callee, args) => {
                    let args = args.iter().zip(&self.functions[*callee].variables);
                    args.filter(|(_, parameter)| parameter.role.is_written()).map(|(arg, _)| arg).collect()
                }
                ExprKind::Op(Op::AddToBin, args) => vec![&args[0]],
                _ => Vec::new(),
            },
            _ => Vec::new(),
        }
    }

    /// Whether all threads of a team can run the same item: it writes memory only in loops that they share.
    pub fn suits_teams(&self) -> bool {
        self.functions.iter().all(|function| {
            let is_row =
                |place: &Expr| place.root().is_some_and(|it| function.variables[it].role.access().is_some());
            let stores = walk::statements(&function.body)
                .filter(|it| matches!(it, StatementKind::Store { place, .. } if is_row(place)));
            function.sharings().all(|it| it.is_independent)
                && stores.count() == function.sharings().filter(|it| it.outcome == Outcome::Fills).count()
                && !function.uses(&[Op::AddToBin])
        })
    }

    /// How many places of the program read an element of a `RowMut`, and how many write one.
    pub fn uses_of_written_rows(&self) -> [usize; 2] {
        let [mut uses, mut writes] = [0; 2];
        for function in &self.functions {
            let is_element = |it: &Expr| matches!(&it.kind, ExprKind::Element(row, _) if matches!(function.role(row), Role::View { writes: true, .. }));
            uses += walk::expressions(&function.body).filter(|it| is_element(it)).count();
            writes += walk::statements(&function.body)
                .filter(|it| matches!(it, StatementKind::Store { place, .. } if is_element(place)))
                .count();
        }
        [uses - writes, writes]
    }

    /// The most bytes that the terms and the nodes of a function's loops take.
    pub fn shared_bytes(&self, function: &Function) -> usize {
        let blocks = walk::statements(&function.body).flat_map(StatementKind::blocks).chain([&function.body]);
        let sizes = blocks.flat_map(|block| block.array_windows()).filter_map(|[mark, it]| {
            let (StatementKind::Share(_), StatementKind::Loop { body, .. }) = (&mark.kind, &it.kind) else {
                return None;
            };
            Some(body.last()?.kind.exprs().first()?.ty.layout(&self.aggregates).0)
        });
        sizes
            .map(|size| size.saturating_mul(usize::BITS as usize + 2 * PASSES_EACH_ALONE))
            .fold(0, usize::saturating_add)
    }
}

impl Function {
    /// That of each loop of its own that has one.
    pub fn sharings(&self) -> impl Iterator<Item = Sharing> {
        walk::statements(&self.body)
            .filter_map(|it| if let StatementKind::Share(sharing) = it { Some(*sharing) } else { None })
    }
}

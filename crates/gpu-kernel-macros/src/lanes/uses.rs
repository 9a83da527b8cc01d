//! Finds what the statements of a pass do with variables, and which lanes they put to sleep.

use std::collections::BTreeSet;

use super::plan::{Loop, Plan, Step};
use crate::tree::{Expr, Kind, VarId};

#[derive(Default)]
pub(super) struct Uses {
    pub(super) mentioned: BTreeSet<VarId>,
    pub(super) declared: BTreeSet<VarId>,
    pub(super) changed: BTreeSet<VarId>,
    /// The arrays with an index that is not known at compile time.
    pub(super) indexed: BTreeSet<VarId>,
}

impl Uses {
    pub(super) fn of<'e>(statements: impl IntoIterator<Item = &'e Expr>) -> Self {
        let (mut uses, mut unrolled) = (Self::default(), BTreeSet::new());
        for statement in statements {
            statement.walk(&mut |it| match &it.kind {
                Kind::Var(id) => uses.mentioned.extend([id]),
                Kind::Let(id, _) => uses.declared.extend([id]),
                Kind::Closure(params, _) => uses.declared.extend(params),
                Kind::For(it) => {
                    uses.declared.insert(it.counter);
                    unrolled.extend(it.unrolled.map(|_| it.counter));
                }
                Kind::Assign { place, .. } | Kind::Lend(place) => uses.changed.extend(place.root()),
                Kind::Index(array, index) => {
                    let varies = index.any(&|it| match it.kind {
                        Kind::Var(id) => !unrolled.contains(&id),
                        ref kind => matches!(kind, Kind::Shared(..)),
                    });
                    uses.indexed.extend(array.variable().filter(|_| varies));
                }
                _ => {}
            });
        }
        uses.mentioned.extend(&uses.declared);
        uses.changed.extend(&uses.declared);
        uses
    }
}

/// The variables that must move with their lanes, if a loop is to pack those as they leave. It is worth that if its body
/// has loops or calls of its own. A view cannot move, as it is a function of the lane.
pub(super) fn packed_by(plan: &Plan, it: &Loop) -> Option<BTreeSet<VarId>> {
    fn gather<'s>(steps: &'s [Step], statements: &mut Vec<&'s Expr>, passed: &mut BTreeSet<VarId>) {
        for step in steps {
            match step {
                Step::Run(statement) => statements.push(statement),
                Step::Loop(inner) => gather(&inner.body, statements, passed),
                Step::Call { args, .. } => passed.extend(args.iter().map(|arg| arg.0)),
                Step::Wake(_) | Step::Cut | Step::Share(..) | Step::ShareIfSame(..) => {}
            }
        }
    }
    let (mut statements, mut moved) = (Vec::new(), BTreeSet::new());
    gather(&it.body, &mut statements, &mut moved);
    let Uses { mentioned, declared, .. } = Uses::of(statements);
    moved.extend(mentioned);
    moved.retain(|id| *id < it.temporaries && !declared.contains(id) && !plan.uniform.contains(id));
    let is_long = it.body.iter().any(|step| matches!(step, Step::Loop(_) | Step::Call { .. }));
    (is_long && !moved.iter().any(|&id| plan.variables[id].form.is_view())).then_some(moved)
}

/// The points that some lane may be waiting for. While there are none, code needs no mask.
#[derive(Clone, Default)]
pub(super) struct Waiting(pub(super) BTreeSet<u32>);

impl Waiting {
    pub(super) fn run(&mut self, statement: &Expr) {
        statement.walk(&mut |it| {
            if let Kind::Suspend(point) = it.kind {
                self.0.insert(point);
            }
        });
    }

    /// Moves to after `steps`. For the body of a loop, that also covers the start of later passes.
    pub(super) fn follow(&mut self, steps: &[Step]) {
        for step in steps {
            match step {
                Step::Run(statement) => self.run(statement),
                Step::Wake(point) => self.0.retain(|waited| waited != point),
                Step::Loop(it) => self.follow(&it.body),
                Step::Share(..) | Step::ShareIfSame(..) | Step::Cut | Step::Call { .. } => {}
            }
        }
    }
}

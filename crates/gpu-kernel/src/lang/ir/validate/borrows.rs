//! Checks that no slice outlives the variable that it points into.
//!
//! Rust has checked that of the source, but a variable here may be a copy of something that lives longer there. The
//! check ignores the order of statements, and does not tell the parts of one variable apart.

use std::collections::BTreeSet;

use super::{Verdict, require};
use crate::lang::ir::{
    Expr, ExprKind, Function, Op, Program, Role, Shape, Statement, StatementKind, Ty, walk,
};

/// What a slice may point into, other than constants and the job's arrays.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Target {
    Variable(usize),
    /// Whatever could be reached through the slices in this parameter at the call.
    Given(usize),
}

type Targets = BTreeSet<Target>;

impl Program {
    pub(super) fn validate_borrows(&self) -> Verdict {
        if !self.aggregates.iter().any(|it| matches!(it.shape, Shape::Slice(_))) {
            return Ok(());
        }
        let mut earlier = Vec::new();
        for function in &self.functions {
            let targets = Borrows::of(self, function, &earlier);
            // How many blocks are around each variable. The result and what is lent are the caller's.
            let mut depths =
                Vec::from_iter(function.variables.iter().map(|it| usize::from(it.role == Role::Local)));
            depths.push(0);
            measure(&function.body, 1, &mut depths);
            for (holder, targets) in targets.iter().enumerate() {
                for target in targets {
                    let Target::Variable(at) = *target else { continue };
                    let (name, function) = (function.variables[at].name, function.name);
                    require!(
                        depths[at] <= depths[holder],
                        "a slice outlives variable {at} `{name}`, in `{function}`"
                    );
                }
            }
            earlier.push(targets);
        }
        Ok(())
    }

    fn holds_slice(&self, ty: Ty) -> bool {
        ty.shape(&self.aggregates).is_some_and(|shape| match shape {
            Shape::Slice(_) => true,
            Shape::Fields(fields) | Shape::Loose(fields) => fields.values().any(|it| self.holds_slice(it.1)),
            Shape::Array(element, _) => self.holds_slice(*element),
        })
    }
}

fn measure(block: &[Statement], depth: usize, depths: &mut [usize]) {
    for statement in block {
        if let StatementKind::Declare(variable, _) | StatementKind::Reserve(variable) = statement.kind {
            depths[variable] = depth;
        }
        statement.kind.blocks().into_iter().for_each(|inner| measure(inner, depth + 1, depths));
    }
}

struct Borrows<'a> {
    program: &'a Program,
    /// Those of each variable, and then those of the result.
    targets: Vec<Targets>,
    /// The same for each function before this one.
    earlier: &'a [Vec<Targets>],
}

impl<'a> Borrows<'a> {
    fn of(program: &'a Program, function: &Function, earlier: &'a [Vec<Targets>]) -> Vec<Targets> {
        let result = function.variables.len();
        let given = |at| Targets::from_iter((at < function.parameters).then_some(Target::Given(at)));
        let mut this = Self { program, targets: (0..=result).map(given).collect(), earlier };
        // They come last first, and most slices are made before they are used.
        let statements = Vec::from_iter(walk::statements(&function.body));
        loop {
            let before = this.targets.clone();
            statements.iter().rev().for_each(|statement| this.statement(statement, result));
            if this.targets == before {
                return before;
            }
        }
    }

    fn statement(&mut self, statement: &StatementKind, result: usize) {
        match statement {
            StatementKind::Declare(variable, Some(value)) => self.add(Some(*variable), self.value(value)),
            StatementKind::Store { place, value } => self.add(place.root(), self.value(value)),
            StatementKind::Return(Some(value)) => self.add(Some(result), self.value(value)),
            _ => {}
        }
        for expr in statement.exprs() {
            let ExprKind::Call(callee, args) = &expr.kind else { continue };
            for (at, parameter) in self.program.functions[*callee].variables[..args.len()].iter().enumerate()
            {
                if parameter.role == Role::Lent {
                    self.add(args[at].root(), self.after_call(&self.earlier[*callee][at], args));
                }
            }
        }
    }

    fn add(&mut self, variable: Option<usize>, targets: Targets) {
        if let Some(variable) = variable {
            self.targets[variable].extend(targets);
        }
    }

    /// What the slices in a value point into.
    fn value(&self, expr: &Expr) -> Targets {
        match &expr.kind {
            _ if !self.program.holds_slice(expr.ty) => Targets::new(),
            ExprKind::Variable(at) => self.targets[*at].clone(),
            ExprKind::Op(Op::Slice, args) => self.place(&args[0]),
            ExprKind::Element(slice, _) if self.program.is_slice(slice) => self.contents(&self.value(slice)),
            ExprKind::Call(callee, args) => {
                self.earlier[*callee].last().map(|result| self.after_call(result, args)).unwrap_or_default()
            }
            kind => kind.parts().into_iter().flat_map(|part| self.value(part)).collect(),
        }
    }

    /// What a slice of `place` points into.
    fn place(&self, place: &Expr) -> Targets {
        let holder = self.program.holder(place);
        if self.program.is_slice(holder) {
            return self.value(holder);
        }
        holder.root().map(Target::Variable).into_iter().collect()
    }

    /// What the slices that are stored in `targets` point into.
    fn contents(&self, targets: &Targets) -> Targets {
        let inside = |target: &Target| match *target {
            Target::Variable(at) => self.targets[at].clone(),
            given => [given].into(),
        };
        targets.iter().flat_map(inside).collect()
    }

    /// A callee's targets, as its caller knows them.
    fn after_call(&self, targets: &Targets, args: &[Expr]) -> Targets {
        let outside = |target: &Target| match *target {
            Target::Variable(lent) => args[lent].root().map(Target::Variable).into_iter().collect(),
            Target::Given(at) => {
                let (mut reached, mut count) = (self.value(&args[at]), 0);
                while std::mem::replace(&mut count, reached.len()) < count {
                    reached.extend(self.contents(&reached));
                }
                reached
            }
        };
        targets.iter().flat_map(outside).collect()
    }
}

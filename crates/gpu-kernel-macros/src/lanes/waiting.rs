//! Finds which lanes the steps of a plan put to sleep, and what moves with those that go on.

use std::collections::BTreeSet;

use super::plan::{Loop, Plan, Step};
use super::uses::Uses;
use crate::tree::{Expr, Kind, VarId};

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

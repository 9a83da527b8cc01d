//! Traces the loops whose passes threads may share.

use super::{Tracer, Val};
use crate::lang::ir::{Outcome, Sharing, Statement, StatementKind};

/// The id of a loop that nothing jumps out of.
const UNLABELLED: u32 = u32::MAX - 1;

/// What the loops of `sum_over` and its like allow, in a whole kernel.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Passes {
    /// It has no such loop.
    #[default]
    None,
    Independent,
    /// Those of some loop depend on their order.
    InOrder,
}

impl Tracer {
    /// `for j in start..end { pass(j) }`, whose last statement has this outcome for a `T`.
    pub(in crate::lang) fn share<T>(
        &self,
        [start, end]: [Val<usize>; 2],
        outcome: Outcome,
        pass: &dyn Fn(Val<usize>),
    ) {
        let counter = self.begin_for(UNLABELLED, "", start, end, false);
        let outer = self.loops.replace(false);
        pass(self.load(self.place(counter)));
        let has_loop = self.loops.get();
        self.loops.set(outer || has_loop);
        self.end();
        // Values with no bytes are not stored.
        if size_of::<T>() == 0 {
            return self.passes.set(Passes::InOrder);
        }
        let (program, mut frame) = (self.program.borrow(), self.frame());
        let body = &mut frame.function.body;
        let Some(Statement { kind: StatementKind::Loop { counter: Some(counter), body: pass, .. }, line }) =
            body.last()
        else {
            unreachable!("the loop has just ended")
        };
        let is_independent = program.are_independent(counter.variable, pass, outcome);
        let sharing = Sharing { outcome, is_independent, has_loop, is_fast: self.fast };
        let mark = Statement { kind: StatementKind::Share(sharing), line: *line };
        body.insert(body.len() - 1, mark);
        self.passes
            .update(|others| others.max(if is_independent { Passes::Independent } else { Passes::InOrder }));
    }
}

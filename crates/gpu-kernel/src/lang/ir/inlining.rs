//! Decides which functions are inlined, and finds how much private memory each then needs.

use super::{Program, Role, walk};
use crate::tuning::LARGEST_COPIED_FUNCTION;

/// What a function comes to, with all that it calls.
#[derive(Debug, Clone, Copy, Default)]
pub struct Expansion {
    pub is_inlined: bool,
    /// The bytes of the variables that are alive together, if calls share their room.
    pub least_bytes: usize,
    /// The same if each inlined call has room of its own.
    pub most_bytes: usize,
    /// Its expressions, with those of each inlined call.
    size: usize,
}

impl Program {
    /// One for each function. A long function that is called from several places stays a function, so the code that a
    /// compiler sees grows with the source, however deeply helpers call helpers.
    pub fn expansions(&self) -> Vec<Expansion> {
        let mut calls = vec![0usize; self.functions.len()];
        // An entry point has a copy of its item for each of its few paths, however long the item is.
        let traced = self.functions.iter().filter(|function| function.is_traced());
        traced.flat_map(|function| function.calls()).for_each(|callee| calls[callee] += 1);
        let mut all: Vec<Expansion> = Vec::new();
        for (function, calls) in self.functions.iter().zip(calls) {
            let own = function.variables.iter().filter(|it| matches!(it.role, Role::Local | Role::Lent));
            let own = own
                .map(|it| it.ty.device_size(&self.aggregates))
                .fold(self.shared_bytes(function), usize::saturating_add);
            let (mut size, mut inlined, mut called, mut least) =
                (walk::expressions(&function.body).count(), 0usize, 0, 0);
            for callee in function.calls().map(|callee| all[callee]) {
                least = callee.least_bytes.max(least);
                if callee.is_inlined {
                    (size, inlined) = (size + callee.size, inlined.saturating_add(callee.most_bytes));
                } else {
                    called = callee.most_bytes.max(called);
                }
            }
            all.push(Expansion {
                is_inlined: !function.is_traced() || calls <= 1 || size <= LARGEST_COPIED_FUNCTION,
                least_bytes: own.saturating_add(least),
                most_bytes: own.saturating_add(inlined).saturating_add(called),
                // Most of what the library adds folds away.
                size: if function.is_traced() { size } else { 0 },
            });
        }
        all
    }
}

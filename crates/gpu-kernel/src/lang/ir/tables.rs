//! Moves big constants out of the source, into buffers that a launch passes.

use std::collections::BTreeSet;

use super::{Expr, ExprKind, Program, Role, Scalar, Ty, Variable, walk};
use crate::tuning::LARGEST_PRINTED_TABLE;

impl Program {
    /// Leaves at most `room` bytes of small constants, and returns the others. Each of `roots` takes them all as its
    /// last parameters, in that order, and every other function takes those that it needs.
    pub fn take_tables(&mut self, roots: &[usize], mut room: usize) -> Vec<(Ty, Vec<u8>)> {
        let mut needs: Vec<BTreeSet<usize>> = Vec::new();
        for function in &self.functions {
            let own = walk::expressions(&function.body).filter_map(|expr| match expr.kind {
                ExprKind::Constant(at) => Some(at),
                _ => None,
            });
            needs
                .push(own.chain(function.calls().flat_map(|callee| needs[callee].iter().copied())).collect());
        }
        let mut moved: BTreeSet<usize> = needs.iter().flatten().copied().collect();
        moved.retain(|&at| {
            let size = self.constants[at].1.len();
            let stays = size <= LARGEST_PRINTED_TABLE.min(room);
            room -= if stays { size } else { 0 };
            !stays
        });
        for (id, needed) in needs.iter_mut().enumerate() {
            *needed = if roots.contains(&id) { moved.clone() } else { &*needed & &moved };
        }

        let constants = &self.constants;
        for (function, needed) in self.functions.iter_mut().zip(&needs).filter(|(_, it)| !it.is_empty()) {
            let first = function.parameters;
            let parameter = |&at: &usize| Variable {
                name: "table",
                ty: constants[at].0,
                role: Role::Table,
                mutable: false,
            };
            function.insert_parameters(first, needed.iter().map(parameter).collect());
            let table = |at: usize| {
                Expr::new(ExprKind::Variable(first + needed.range(..at).count()), constants[at].0)
            };
            function.change(|expr| match &mut expr.kind {
                ExprKind::Constant(at) if needed.contains(at) => {
                    expr.kind = ExprKind::Element(table(*at).into(), Expr::integer(0, Scalar::USIZE).into());
                }
                ExprKind::Call(callee, args) => args.extend(needs[*callee].iter().map(|&at| table(at))),
                _ => {}
            });
        }
        moved
            .into_iter()
            .map(|at| (self.constants[at].0, std::mem::take(&mut self.constants[at].1)))
            .collect()
    }
}

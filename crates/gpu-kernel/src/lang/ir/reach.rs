//! Finds which offsets a kernel can give each of its windows.

use super::walk::expressions;
use super::{ExprKind, Op, Program};
use crate::access::Access;
use crate::mapping::Reach;

impl Program {
    /// One for each parameter of a traced function.
    pub fn reaches(&self, id: usize) -> Vec<Reach> {
        let mut known: Vec<Vec<Reach>> = Vec::new();
        for function in &self.functions[..=id] {
            let radius = |at: usize| match function.variables[at].role.access() {
                Some(Access::Window { radius, .. }) => Some(radius),
                _ => None,
            };
            let mut reaches = vec![Reach::NONE; function.parameters];
            let has_windows = (0..function.parameters).any(|at| radius(at).is_some());
            for expr in expressions(if has_windows { &function.body } else { &[] }) {
                for (place, part) in expr.kind.parts().into_iter().enumerate() {
                    let ExprKind::Variable(window) = part.kind else { continue };
                    let Some(all) = radius(window).map(Reach::all) else { continue };
                    reaches[window] = reaches[window].union(match &expr.kind {
                        // An offset beyond the radius fails the item, and reads nothing.
                        ExprKind::Op(Op::Get | Op::Get3, args) => {
                            let within = |by: i128| by.clamp(all.low[0].into(), all.high[0].into()) as i32;
                            let offsets = [args[2].range, args[3].range];
                            Reach {
                                low: offsets.map(|it| within(it.low)),
                                high: offsets.map(|it| within(it.high)),
                            }
                        }
                        ExprKind::Call(callee, _) => known[*callee][place],
                        _ => all,
                    });
                }
            }
            known.push(reaches);
        }
        known.swap_remove(id)
    }
}

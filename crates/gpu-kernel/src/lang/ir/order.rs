//! Puts the functions of a program in the order that C needs.

use super::{ExprKind, Function, Program};

impl Program {
    /// Keeps only what `roots` reach, each after those that it calls, and gives the roots their new places.
    pub fn order(&mut self, roots: &mut [usize]) {
        let mut rest = Vec::from_iter(self.functions.drain(..).map(Some));
        let mut places = vec![usize::MAX; rest.len()];
        for root in roots {
            *root = place(*root, &mut rest, &mut places, &mut self.functions);
        }
    }
}

fn place(
    id: usize,
    rest: &mut [Option<Function>],
    places: &mut [usize],
    ordered: &mut Vec<Function>,
) -> usize {
    if let Some(mut function) = rest[id].take() {
        function.change(|expr| {
            if let ExprKind::Call(callee, _) = &mut expr.kind {
                *callee = place(*callee, rest, places, ordered);
            }
        });
        places[id] = ordered.len();
        ordered.push(function);
    }
    places[id]
}

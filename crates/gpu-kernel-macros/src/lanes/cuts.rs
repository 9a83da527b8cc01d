//! Finds where a function with no loop is best cut into passes.
//!
//! A processor overlaps neighbouring vectors only if the code between them is short. Long calls side by side keep it busy,
//! but one that waits for another does not, so it starts a new pass.

use std::collections::BTreeSet;

use super::uses::Uses;
use crate::known;
use crate::tree::{Callee, Expr, Kind};

fn is_long(expr: &Expr) -> bool {
    match &expr.kind {
        Kind::Call { callee: Callee::Method(name, _), .. } => known::is_math(name),
        kind => matches!(kind, Kind::Call { callee: Callee::Helper(_), .. }),
    }
}

/// The numbers of the statements of a function's body that start a pass. Its tail counts as the last.
pub(crate) fn cuts(root: &Expr) -> BTreeSet<usize> {
    let (mut cuts, mut awaited) = (BTreeSet::new(), BTreeSet::new());
    let Kind::Block(statements, tail) = &root.kind else { return cuts };
    if root.any_here(&Expr::is_loop) {
        return cuts;
    }
    for (number, statement) in statements.iter().chain(tail.as_deref()).enumerate() {
        let waits = |expr: &Expr| !Uses::of([expr]).mentioned.is_disjoint(&awaited);
        let is_waiting = waits(statement);
        if statement.any_here(&|it| is_long(it) && waits(it)) {
            cuts.insert(number);
            awaited.clear();
        }
        if is_waiting || statement.any_here(&is_long) {
            awaited.extend(Uses::of([statement]).changed);
        }
    }
    cuts
}

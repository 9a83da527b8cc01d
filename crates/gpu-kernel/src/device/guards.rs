//! Takes the branches out of a pass's index checks.
//!
//! No load is issued before the branch in front of it is decided, so a thread would wait for each of its passes in turn.
//! Here a bad index only sets a flag and reads a zero, as it does on the CPU.

use std::collections::HashMap;

use crate::lang::ir::build::{Term, U32};
use crate::lang::ir::{Check, Expr, ExprKind, Function, Interval, Role, Statement, StatementKind, Ty, walk};

/// `index < len`, in 32 bits if that is enough.
fn is_below(index: &Expr, len: &Expr, lengths: Interval) -> Expr {
    let is_narrow = index.range.union(lengths).within(Interval::of(U32));
    if is_narrow { index.cast(U32).below(len.cast(U32)) } else { index.below(len) }
}

/// Has the checks of rows and tables of numbers clear `is_valid`. `pass` must have no loop that such zeros could prolong.
pub(super) fn soften(function: &Function, pass: &mut [Statement], is_valid: &Expr, any_length: Interval) {
    // A lowered view is a pointer and then its length.
    let pointer_of = |len: &Expr| {
        let ExprKind::Variable(len) = len.kind else { return None };
        let pointer = len.checked_sub(1).filter(|_| function.variables[len].is_length)?;
        let elements = &function.variables[pointer];
        (matches!(elements.role, Role::Pointer { writes: false, .. }) && matches!(elements.ty, Ty::Scalar(_)))
            .then_some(pointer)
    };
    let mut lengths = HashMap::new();
    walk::change_statements(pass, &mut |statement| {
        if let StatementKind::Check(Check::Index { index, len }) = statement
            && let Some(pointer) = pointer_of(len)
        {
            lengths.insert(pointer, len.clone());
            *statement = StatementKind::Store {
                place: is_valid.clone(),
                value: is_valid & is_below(index, len, any_length),
            };
        }
    });
    let mut guard = |expr: &mut Expr| {
        if let ExprKind::Element(array, index) = &expr.kind
            && let Some(len) = array.root().and_then(|pointer| lengths.get(&pointer))
        {
            let zero =
                if expr.ty.is_float() { Expr::new(ExprKind::Float(0), expr.ty) } else { 0.of(expr.ty) };
            *expr = is_below(index, len, any_length).select(expr.clone(), zero);
        }
    };
    walk::change_statements(pass, &mut |statement| {
        statement.exprs_mut().into_iter().for_each(|it| it.change(&mut guard))
    });
}

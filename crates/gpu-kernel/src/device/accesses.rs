//! How a pass of a shared loop reaches memory: with many reads under way, and sparing the caches.

use std::collections::HashMap;

use crate::lang::ir::build::{Builder, Term, U32};
use crate::lang::ir::{
    Check, Expr, ExprKind, Function, Interval, Primitive, Role, Space, Statement, StatementKind, Ty, walk,
};

/// `index < len`, in 32 bits if that is enough.
fn is_below(index: &Expr, len: &Expr, lengths: Interval) -> Expr {
    let is_narrow = index.range.union(lengths).within(Interval::of(U32));
    if is_narrow { index.cast(U32).below(len.cast(U32)) } else { index.below(len) }
}

/// Whether it is that of a row or a table.
pub(super) fn is_a_length(function: &Function, expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Variable(at) if function.variables[at].is_length)
}

/// Whether a device has instructions with hints for its elements.
fn takes_hints(function: &Function, array: &Expr, writes: bool) -> bool {
    function.role(array) == Role::Pointer { space: Space::Global, writes }
        && matches!(array.ty, Ty::Scalar(scalar) if matches!(scalar.bits(), 32 | 64))
}

/// Takes the branches out of the index checks of rows and tables of numbers. No load is issued before the branch in front of
/// it is decided, so a thread would wait for each of its passes in turn.
///
/// A bad index only clears `is_valid` and reads a zero, as it does on the CPU. `pass` must have no loop that such zeros could
/// prolong.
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

/// Has the numbers that a pass reads at its own counter leave the caches first, which keeps there what it gathers. It
/// comes after [`soften`], which would not know such a read.
pub(super) fn read_once(function: &Function, pass: &mut [Statement], counter: usize) {
    let mut change = |expr: &mut Expr| {
        if let ExprKind::Element(array, index) = &expr.kind
            && index.kind == ExprKind::Variable(counter)
            && takes_hints(function, array, false)
        {
            *expr = Expr { range: expr.range, ..Primitive::ReadOnce.of([array.advanced(&**index)], expr.ty) };
        }
    };
    walk::change_statements(pass, &mut |statement| {
        statement.exprs_mut().into_iter().for_each(|it| it.change(&mut change))
    });
}

/// Stores an element of a row. One that `is_streamed` leaves the caches first.
pub(super) fn write(code: &mut Builder, (row, at): (&Expr, &Expr), value: Expr, is_streamed: bool) {
    if is_streamed && takes_hints(code.function(), row, true) {
        code.perform(Primitive::WriteOnce.of([row.advanced(at), value], Ty::Unit));
    } else {
        code.store(&row.at(at), value);
    }
}

//! Finds the `&mut` and `RowMut` parameters whose old value no item reads. Their arrays need not be sent to a device.

use crate::tree::{Assignment, Body, Callee, Expr, Kind, VarId};

/// Whether every item assigns all of the parameter before any other use of it.
pub(crate) fn is_overwritten(body: &Body, parameter: VarId) -> bool {
    first_use(&body.root, parameter, body.variables[parameter].form.is_row_mut()) == Some(Use::Overwrites)
}

#[derive(PartialEq)]
enum Use {
    Overwrites,
    MayRead,
}

/// What `expr` does first with a `&mut` parameter, if it touches it or may end the item.
fn first_use(expr: &Expr, id: VarId, is_row: bool) -> Option<Use> {
    let touches = |expr: &Expr| {
        expr.mentions(id)
            || expr.any(&|it| matches!(it.kind, Kind::Return(_) | Kind::Break(..) | Kind::Continue(_)))
    };
    match &expr.kind {
        Kind::Block(..) => expr.children().into_iter().find_map(|statement| first_use(statement, id, is_row)),
        Kind::Assign { place, how: Assignment::Plain, value }
            if matches!(place.kind, Kind::Var(it) if it == id) && !touches(value) =>
        {
            Some(Use::Overwrites)
        }
        Kind::Call { callee: Callee::Method(name, _), args, .. }
            if let [row, element] = &args[..]
                && name == "fill_with"
                && row.variable() == Some(id)
                && is_row
                && !element.mentions(id) =>
        {
            Some(Use::Overwrites)
        }
        Kind::If { condition, then, otherwise: Some(otherwise) }
            if !touches(condition)
                && [then, otherwise].iter().all(|it| first_use(it, id, is_row) == Some(Use::Overwrites)) =>
        {
            Some(Use::Overwrites)
        }
        _ => {
            (expr.mentions(id) || expr.any(&|it| matches!(it.kind, Kind::Return(_)))).then_some(Use::MayRead)
        }
    }
}

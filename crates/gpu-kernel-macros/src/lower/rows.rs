//! Refuses two overlapping uses of one `RowMut`, as the borrow checker would for a `&mut [T]`.
//!
//! A `RowMut` is `Copy`, so rustc lets it alias. Its elements are indexed and lent as copies, which the CPU and a
//! device make at different moments and of different parts, so an overlap would give them different results.

use std::collections::HashMap;

use syn::{Error, Result};

use crate::tree::{Callee, Expr, Kind, VarId, Variable};

struct Rows<'a> {
    variables: &'a [Variable],
    /// What each variable starts as.
    values: HashMap<VarId, &'a Expr>,
}

pub(super) fn refuse_overlaps(variables: &[Variable], root: &Expr) -> Result<()> {
    if variables.iter().all(|variable| !variable.form.is_row_mut()) {
        return Ok(());
    }
    let (mut rows, mut found) = (Rows { variables, values: HashMap::new() }, None);
    root.walk(&mut |expr| {
        if let Kind::Let(variable, Some(value)) = &expr.kind {
            rows.values.insert(*variable, value);
        }
    });
    root.walk(&mut |expr| found = found.take().or_else(|| rows.overlap(expr)));
    found.map_or(Ok(()), Err)
}

impl Rows<'_> {
    fn overlap(&self, expr: &Expr) -> Option<Error> {
        match &expr.kind {
            Kind::Call { args, .. } => args.iter().enumerate().find_map(|(at, arg)| {
                let (passed, lent) = (self.whole(arg), self.lent(arg));
                let row = passed.or(lent)?;
                let clashes = |other: &Expr| {
                    self.whole(other) == Some(row) || lent.is_some() && self.changes(other, row)
                };
                let (_, other) =
                    args.iter().enumerate().find(|&(place, other)| place != at && clashes(other))?;
                let why = "two arguments of this call could change the same row: \
                           pass the row once with indices, or lend a copy made with `let mut`";
                Some(Error::new(other.span, why))
            }),
            Kind::Index(base, index) if self.part(base).is_some_and(|row| self.changes(index, row)) => {
                let why =
                    "this index could change the row that is being indexed: compute it first, with `let`";
                Some(Error::new(index.span, why))
            }
            _ => None,
        }
    }

    /// The `RowMut` parameter that a variable is, under any name.
    fn parameter(&self, variable: VarId) -> Option<VarId> {
        match self.values.get(&variable) {
            Some(value) => self.whole(value),
            None => (self.variables[variable].form.is_row_mut()).then_some(variable),
        }
    }

    /// The one that `expr` is. A view cannot be stored or chosen, so only a variable can be one.
    fn whole(&self, expr: &Expr) -> Option<VarId> {
        self.parameter(expr.variable()?)
    }

    /// The one that `place` lies within.
    fn part(&self, place: &Expr) -> Option<VarId> {
        self.parameter(place.root().filter(|_| place.variable().is_none())?)
    }

    fn lent(&self, arg: &Expr) -> Option<VarId> {
        if let Kind::Lend(place) = &arg.kind { self.part(place) } else { None }
    }

    fn changes(&self, expr: &Expr, row: VarId) -> bool {
        expr.any(&|it| match &it.kind {
            Kind::Assign { place, .. } | Kind::Lend(place) => self.part(place) == Some(row),
            // No other method of a row changes it.
            Kind::Call { callee, args, .. } => args
                .iter()
                .skip(matches!(callee, Callee::Method(name, _) if name != "fill_with").into())
                .any(|arg| self.whole(arg) == Some(row)),
            _ => false,
        })
    }
}

//! Finds the memory that slices point into, since an OpenCL pointer can reach only one kind.

use std::collections::{BTreeSet, HashMap};

use super::{Expr, ExprKind, Function, Op, Program, Space, Ty, walk};
use crate::access::Access;

/// A kind of memory that a slice can point into.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Storage {
    Global,
    Constant,
    Private,
}

impl Program {
    /// What holds `place`: the nearest slice on its path, which may be itself, or else the start of the path.
    pub fn holder<'e>(&self, place: &'e Expr) -> &'e Expr {
        match &place.kind {
            ExprKind::Field(whole, _) | ExprKind::Element(whole, _) if !self.is_slice(place) => {
                self.holder(whole)
            }
            _ => place,
        }
    }

    pub fn is_slice(&self, expr: &Expr) -> bool {
        expr.ty.sliced(&self.aggregates).is_some()
    }

    /// Whether it takes a slice of a row. Views must not have been lowered.
    pub fn slices_a_row(&self) -> bool {
        self.functions.iter().any(|function| {
            walk::expressions(&function.body).any(|expr| match &expr.kind {
                ExprKind::Op(Op::Slice, args) => {
                    function.role(self.holder(&args[0])).access() == Some(Access::Row)
                }
                _ => false,
            })
        })
    }

    /// For each type of element, where its slices may point. Views must have been lowered, and tables taken.
    pub fn slice_storage(&self) -> HashMap<Ty, BTreeSet<Storage>> {
        let mut all: HashMap<Ty, BTreeSet<Storage>> = HashMap::new();
        // The elements of a slice, and those of the slice that it is made from.
        let mut derived = Vec::new();
        for function in &self.functions {
            for expr in walk::expressions(&function.body) {
                let (ExprKind::Op(Op::Slice, args), Some(element)) =
                    (&expr.kind, expr.ty.sliced(&self.aggregates))
                else {
                    continue;
                };
                let holder = self.holder(&args[0]);
                match holder.ty.sliced(&self.aggregates) {
                    Some(outer) => derived.push((element, outer)),
                    None => all.entry(element).or_default().extend(function.storage(holder)),
                }
            }
        }
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for (element, outer) in &derived {
                for storage in all.get(outer).cloned().unwrap_or_default() {
                    has_grown |= all.entry(*element).or_default().insert(storage);
                }
            }
        }
        all
    }
}

impl Function {
    /// Where a variable or a constant is, or where a pointer leads, if a slice can point there.
    pub fn storage(&self, holder: &Expr) -> Option<Storage> {
        match (&holder.kind, self.role(holder).target()) {
            (ExprKind::Constant(_), _) => Some(Storage::Constant),
            (ExprKind::Variable(_), Some((Space::Global, _))) => Some(Storage::Global),
            (ExprKind::Variable(_), Some((Space::Local, _))) => None,
            (ExprKind::Variable(_), _) if self.role(holder).access().is_some() => Some(Storage::Global),
            (ExprKind::Variable(_), _) => Some(Storage::Private),
            _ => None,
        }
    }
}

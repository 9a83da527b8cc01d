//! `h: Bins<T>`: a table that all items add to. On a device a small one is gathered in work-group memory first.

use std::slice;

use bytemuck::Pod;

use super::kind::{Declared, Kind, Source};
use crate::access::Access;
use crate::args::{Args, InOut, Operand};
use crate::entry::{Arguments, Entry, Module, thread};
use crate::lang::ir::build::U64;
use crate::lang::ir::{Expr, Op, Primitive, Role, Space, Ty};
use crate::lang::{At, Bins};
use crate::tuning::LEAST_LOCAL_BINS;

impl<'a> Args<'a> {
    /// `h: Bins<T>`, where `T` is an integer of 32 or 64 bits.
    pub fn bins<A: InOut + ?Sized>(&mut self, name: &'static str, array: &'a mut A) {
        self.array(Operand { writes: true, ..Operand::new::<A::Item>(name, array.update(), Access::Bins) });
    }
}

/// It holds the atomic operation that puts an amount in a bin.
pub(super) struct BinsKind(Primitive);

pub(super) const SUMS: BinsKind = BinsKind(Primitive::AtomicAdd);
/// Few items meet in one of these, so they are never gathered in work-group memory.
pub(super) const HIGHEST: BinsKind = BinsKind(Primitive::AtomicMax);

impl BinsKind {
    fn is_gathered(&self) -> bool {
        self.0 == Primitive::AtomicAdd
    }
}

fn add(how: Primitive, bins: &Expr, bin: &Expr, amount: Expr) -> Expr {
    how.of([bins.advanced(bin), amount], Ty::Unit)
}

impl Kind for BinsKind {
    fn local_room(&self, operand: &Operand) -> usize {
        if self.is_gathered() { operand.len.max(LEAST_LOCAL_BINS).next_power_of_two() } else { 0 }
    }

    fn declare(&self, entry: &mut Entry<'_>, param: Declared<'_>) -> Arguments {
        let (table, len) =
            (entry.array(param.name, param.element, param.passing), entry.code.value("len", U64));
        if param.passing.room == 0 {
            return Box::new(move |_| vec![table.clone(), len.clone()]);
        }
        let (local, threads) =
            (entry.local("bins", param.element, param.passing.room as usize), entry.tile.threads);
        entry.code.stride("bin", thread(), (&len, threads), |code, bin| code.store(&local.at(bin), 0));
        let (parts, how) = (vec![local.clone(), len.clone()], self.0);
        entry.closing.push(Box::new(move |code, ()| {
            code.stride("bin", thread(), (&len, threads), |code, bin| {
                code.when(local.at(bin).is_not(0), |code| code.perform(add(how, &table, bin, local.at(bin))));
            });
        }));
        Box::new(move |_| parts.clone())
    }

    fn parts(&self, module: &mut Module, element: Ty, writes: bool) -> Vec<(&'static str, Ty, Role)> {
        let space = if module.has_local_room && self.is_gathered() { Space::Local } else { Space::Global };
        vec![("", element, Role::Pointer { space, writes }), ("len", U64, Role::Local)]
    }

    fn lower(&self, _: &mut Module, op: Op, parts: &[Expr], args: &[Expr]) -> Expr {
        if op == Op::Len { parts[1].clone() } else { add(self.0, &parts[0], &args[0], args[1].clone()) }
    }
}

/// `h: Bins<T>`.
#[derive(Debug, Clone, Copy)]
pub struct Counters<'a, T>(Bins<'a, T>);

impl<'a, T: Pod> Counters<'a, T> {
    /// Borrows the table.
    #[inline(always)]
    pub unsafe fn new(source: Source) -> Self {
        // SAFETY: the whole table is held, and is private to this thread.
        Self(Bins { cells: unsafe { slice::from_raw_parts(source.elements(), source.arg.len) } })
    }

    /// The whole table.
    #[inline(always)]
    pub fn get(self, _: At) -> Bins<'a, T> {
        self.0
    }
}

//! `h: Bins<T>`: a table that all items add to. On a device a small one is gathered in work-group memory first.
//!
//! Only sums of integers go straight to the caller's array. For the other sorts it is *staged*: the job gives the items a
//! table of integers in its place, and a later stage works that in.

mod floats;

use std::marker::PhantomData;

use bytemuck::Pod;

use super::kind::{Argument, Declared, Kind, Launch, Source};
use crate::abi::HostArg;
use crate::access::{Access, Rule};
use crate::args::{Args, HostView, InOut, Operand};
use crate::digits::Planes;
use crate::entry::{Arguments, Entry, Module, global, thread};
use crate::error::Error;
use crate::lang::ir::build::U64;
use crate::lang::ir::{Expr, Op, Primitive, Role, Scalar, Space, Ty};
use crate::lang::{At, Bins, Ruled, Sum, Table};
use crate::order::{Order, ones};
use crate::program::RawArg;
use crate::tuning::LEAST_LOCAL_BINS;

impl<'a> Args<'a> {
    /// `h: Bins<T, R>`.
    pub fn bins<A: InOut + ?Sized, R: Ruled>(
        &mut self,
        name: &'static str,
        array: &'a mut A,
        _: PhantomData<R>,
    ) {
        let staged = match (Scalar::of::<A::Item>(), R::__RULE) {
            (Some(Scalar::Float(32)), _) => Some(&Order::F32),
            (Some(Scalar::Float(_)), _) => Some(&Order::F64),
            (Some(Scalar::Signed(32)), Rule::Min | Rule::Max) => Some(const { &Order::signed(32) }),
            (Some(Scalar::Signed(64)), Rule::Min | Rule::Max) => Some(const { &Order::signed(64) }),
            (Some(Scalar::Unsigned(32 | 64)), Rule::Min | Rule::Max) => Some(&Order::UNSIGNED),
            _ => None,
        };
        let bins = Operand::new::<A::Item>(name, array.update(), Access::Bins(R::__RULE));
        self.array(Operand { writes: true, staged, ..bins });
    }
}

pub(super) struct BinsKind(pub Rule);

impl BinsKind {
    fn has_digits(&self, element: Ty) -> bool {
        self.0 == Rule::Sum && element.is_float()
    }

    fn cell(&self, element: Ty) -> Ty {
        match element {
            Ty::Scalar(number) if self.0 != Rule::Sum => Ty::Scalar(Scalar::Unsigned(number.bits())),
            _ => element,
        }
    }

    fn merge(&self, cells: &Expr, cell: &Expr, amount: Expr) -> Expr {
        let how = if self.0 == Rule::Sum { Primitive::AtomicAdd } else { Primitive::AtomicMax };
        how.of([cells.advanced(cell), amount], Ty::Unit)
    }
}

impl Kind for BinsKind {
    fn on_host(&self, arg: Argument<'_>, views: &[HostView], host: &mut HostArg) {
        arg.locate(views, host);
        host.planes = arg.operand().planes.as_deref().map_or(std::ptr::null(), std::ptr::from_ref);
        host.is_atomic = arg.operand().is_atomic;
    }

    /// Digits are gathered in cells of half their size.
    fn local_room(&self, operand: &Operand) -> usize {
        operand.len.max(LEAST_LOCAL_BINS).next_power_of_two() >> u8::from(operand.planes.is_some())
    }

    fn pass<'t>(&self, arg: Argument<'t>, launch: &mut Launch<'t, '_>) -> Result<(), Error> {
        launch.array(self, arg)?;
        match arg.operand().planes.as_deref() {
            Some(planes) => launch.passed.push(RawArg::bytes(bytemuck::bytes_of(planes))),
            None => launch.word(arg.operand().len),
        }
        Ok(())
    }

    fn declare(&self, entry: &mut Entry<'_>, param: Declared<'_>) -> Arguments {
        if self.has_digits(param.element) {
            return floats::declare(entry, param);
        }
        let (kind, cell) = (Self(self.0), self.cell(param.element));
        let (table, len) = (entry.array(param.name, cell, param.passing), entry.code.value("len", U64));
        if param.passing.room == 0 {
            return Box::new(move |_| vec![table.clone(), len.clone()]);
        }
        let local = gather(entry, cell, param.passing.room as usize, &len, move |bin, sum| {
            kind.merge(&table, bin, sum)
        });
        Box::new(move |_| vec![local.clone(), len.clone()])
    }

    fn parts(&self, module: &mut Module, element: Ty, writes: bool) -> Vec<(&'static str, Ty, Role)> {
        if self.has_digits(element) {
            return floats::parts(module);
        }
        let role = if module.has_local_room {
            Role::Pointer { space: Space::Local, writes }
        } else {
            global(writes)
        };
        vec![("", self.cell(element), role), ("len", U64, Role::Local)]
    }

    fn lower(&self, module: &mut Module, op: Op, parts: &[Expr], args: &[Expr]) -> Expr {
        match (op, args) {
            (Op::AddToBin, [bin, amount]) if self.has_digits(amount.ty) => {
                floats::add(module, parts, bin, amount)
            }
            (Op::AddToBin, [bin, amount]) if self.0 == Rule::Sum => {
                self.merge(&parts[0], bin, amount.clone())
            }
            (Op::AddToBin, [bin, amount]) => {
                let flipped = ones(amount.ty.layout(&[]).0) as usize;
                self.merge(&parts[0], bin, amount.rank(self.0 == Rule::Max) ^ flipped)
            }
            _ => parts[1].clone(),
        }
    }
}

/// Gives a work-group a table with `room` for `len` cells, and has it `hand_in` each that is not zero at its end.
fn gather(
    entry: &mut Entry<'_>,
    cell: Ty,
    room: usize,
    len: &Expr,
    hand_in: impl Fn(&Expr, Expr) -> Expr + 'static,
) -> Expr {
    let (local, threads, len) = (entry.local("bins", cell, room), entry.tile.threads, len.clone());
    entry.code.stride("bin", thread(), (&len, threads), |code, bin| code.store(&local.at(bin), 0));
    let table = local.clone();
    entry.closing.push(Box::new(move |code, ()| {
        code.stride("bin", thread(), (&len, threads), |code, bin| {
            code.when(local.at(bin).is_not(0), |code| code.perform(hand_in(bin, local.at(bin))));
        });
    }));
    table
}

/// `h: Bins<T, R>`.
#[derive(Debug, Clone, Copy)]
pub struct Counters<'a, T, R = Sum>(Bins<'a, T, R>);

impl<'a, T: Pod, R: Ruled> Counters<'a, T, R> {
    /// Borrows the table.
    #[inline(always)]
    pub unsafe fn new(source: Source) -> Self {
        let HostArg { ptr: cells, len, planes, is_atomic, .. } = source.arg;
        // SAFETY: the planes are null or the operand's. The whole table is held, and is atomic or private to this thread.
        unsafe {
            let planes = planes
                .as_ref()
                .copied()
                .unwrap_or(Planes { bins: len as u64, ..bytemuck::Zeroable::zeroed() });
            Self(Bins::of(Table { cells, planes, is_plain: false, is_atomic }))
        }
    }

    /// The whole table.
    #[inline(always)]
    pub fn get(self, _: At) -> Bins<'a, T, R> {
        self.0
    }
}

//! `r: Row<T>` and `r: RowMut<T>`: the item's own run of an array. Runs are equally long, or lie between offsets.

use std::ops::Range;

use bytemuck::Pod;

use super::kind::{Argument, Declared, Kind, Launch, Source};
use crate::abi::HostArg;
use crate::access::Access;
use crate::args::{Args, Footprint, HostView, Memory, Name, Operand, RawArray, Rows, RowsMut};
use crate::entry::{Arguments, Entry, global};
use crate::error::Error;
use crate::lang::ir::build::U64;
use crate::lang::ir::{Scalar, Ty};
use crate::lang::{At, Row, RowMut};

impl<'a> Args<'a> {
    /// `r: Row<T>`.
    pub fn row<A: Rows + ?Sized>(&mut self, name: &'static str, rows: &'a A) {
        let (array, offsets) = rows.read_rows();
        self.rows(Operand::new::<A::Item>(name, array, Access::Row).lent_by(rows), offsets);
    }

    /// `r: RowMut<T>`.
    pub fn row_mut<A: RowsMut + ?Sized>(&mut self, name: &'static str, rows: &'a mut A) {
        let (array, offsets) = rows.write_rows();
        self.rows(Operand { writes: true, ..Operand::new::<A::Item>(name, array, Access::Row) }, offsets);
    }

    /// Passes `values`, as ragged rows if there are offsets. Rows that share their offsets, as the values and columns
    /// of a sparse matrix do, share one operand for them.
    pub(crate) fn rows(&mut self, values: Operand, offsets: Option<&'a [usize]>) {
        let Some(offsets) = offsets else { return self.array(values) };
        let (memory, len) = (Memory::Host(offsets.as_ptr().cast_mut().cast()), offsets.len());
        let offsets =
            Operand::new::<usize>(values.name, RawArray { memory, len, shape: None }, Access::Offsets);
        let known = self.operands.iter().position(|known| known.is_same_as(&offsets));
        let companion = Some(known.unwrap_or_else(|| self.operand(offsets)));
        self.array(Operand { access: Access::Ragged, companion, ..values });
    }
}

pub(super) struct RowKind;

fn row_len(arg: Argument<'_>) -> usize {
    arg.operand().whole / arg.args.items.max(1)
}

impl Kind for RowKind {
    fn check(&self, arg: Argument<'_>, _: &Name) -> Result<(), String> {
        let (name, len, items) = (arg.operand().title(), arg.operand().len, arg.args.items);
        if len.is_multiple_of(items) {
            return Ok(());
        }
        Err(format!("the {len} elements of {name} do not divide into {items} equal rows"))
    }

    fn footprint(&self, arg: Argument<'_>, items: Range<usize>) -> Footprint {
        let len = row_len(arg);
        (items.start * len..items.end * len).into()
    }

    fn on_host(&self, arg: Argument<'_>, views: &[HostView]) -> HostArg {
        HostArg { row: row_len(arg), ..arg.elements(views) }
    }

    fn pass<'t>(&self, arg: Argument<'t>, launch: &mut Launch<'t, '_>) -> Result<(), Error> {
        launch.array(self, arg)?;
        launch.word(row_len(arg));
        Ok(())
    }

    fn declare(&self, entry: &mut Entry<'_>, param: Declared<'_>) -> Arguments {
        let (rows, len) =
            (entry.array(param.name, param.element, param.passing), entry.code.value("len", U64));
        Box::new(move |item| vec![rows.advanced(&item.offset * &len), len.clone()])
    }
}

pub(super) struct RaggedKind;

fn offsets_of(ragged: Argument<'_>) -> Argument<'_> {
    Argument::of_operand(ragged.args, ragged.operand().companion.expect("ragged rows have offsets"))
}

fn offsets(ragged: Argument<'_>) -> &[usize] {
    let operand = offsets_of(ragged).operand();
    let Memory::Host(address) = operand.memory else { unreachable!("offsets are made from a slice") };
    // SAFETY: `Args::rows` took the address and the length from a `&[usize]`, which the arguments still borrow.
    unsafe { std::slice::from_raw_parts(address.cast(), operand.len) }
}

impl Kind for RaggedKind {
    /// `Ragged` checked this once, but a caller's own `Source` may since have given a shorter array.
    fn check(&self, arg: Argument<'_>, _: &Name) -> Result<(), String> {
        let (name, len, end) = (arg.operand().title(), arg.operand().len, offsets(arg)[arg.args.items]);
        if end > len {
            Err(format!("the rows of {name} end at {end}, but it has {len} values"))
        } else {
            Ok(())
        }
    }

    fn footprint(&self, arg: Argument<'_>, items: Range<usize>) -> Footprint {
        let offsets = offsets(arg);
        (offsets[items.start]..offsets[items.end]).into()
    }

    fn on_host(&self, arg: Argument<'_>, views: &[HostView]) -> HostArg {
        let offsets = views[offsets_of(arg).place()];
        HostArg { offsets: offsets.ptr.cast(), first_offset: offsets.first, ..arg.elements(views) }
    }

    fn pass<'t>(&self, arg: Argument<'t>, launch: &mut Launch<'t, '_>) -> Result<(), Error> {
        let first = launch.array(self, arg)?;
        launch.array(&OffsetsKind, offsets_of(arg))?;
        launch.word(first);
        Ok(())
    }

    fn declare(&self, entry: &mut Entry<'_>, param: Declared<'_>) -> Arguments {
        let values = entry.array(param.name, param.element, param.passing);
        let ends = entry.code.parameter("ends", Ty::Scalar(Scalar::USIZE), global(false));
        let first = entry.code.value("first", U64);
        Box::new(move |item| {
            let [start, end] = [0, 1].map(|next| ends.at(&item.offset + next).cast(U64));
            vec![values.advanced(&start - &first), end - start]
        })
    }
}

/// The offsets of ragged rows are an operand, but no parameter.
pub(super) struct OffsetsKind;

impl Kind for OffsetsKind {
    fn items(&self, operand: &Operand) -> Option<usize> {
        Some(operand.len - 1)
    }

    fn check(&self, arg: Argument<'_>, origin: &Name) -> Result<(), String> {
        let (name, rows, items) = (arg.operand().title(), arg.operand().len - 1, arg.args.items);
        if rows == items {
            Ok(())
        } else {
            Err(format!("{name} has {rows} rows, but {origin} gives {items} items"))
        }
    }

    fn footprint(&self, _: Argument<'_>, items: Range<usize>) -> Footprint {
        (items.start..items.end + 1).into()
    }
}

/// `r: Row<T>`.
#[derive(Debug, Clone, Copy)]
pub struct RowList<T> {
    held: *mut T,
    arg: HostArg,
}

impl<T: Pod> RowList<T> {
    /// Notes where the rows are.
    #[inline(always)]
    pub fn new(source: Source) -> Self {
        Self { held: source.elements(), arg: source.arg }
    }

    #[inline(always)]
    unsafe fn locate(self, at: At) -> *mut [T] {
        let HostArg { first, row, offsets, first_offset, .. } = self.arg;
        let [start, end] = if offsets.is_null() {
            [at.index().flat() * row, (at.index().flat() + 1) * row]
        } else {
            // SAFETY: the offsets of each of the call's items, and the one after, are held.
            unsafe { *offsets.add(at.index().flat() - first_offset).cast() }
        };
        std::ptr::slice_from_raw_parts_mut(self.held.wrapping_add(start - first), end - start)
    }

    /// The item's row.
    #[inline(always)]
    pub unsafe fn get<'a>(self, at: At) -> Row<'a, T> {
        // SAFETY: the row is held, and nothing writes it during the call.
        Row::new(unsafe { &*self.locate(at) })
    }
}

/// `r: RowMut<T>`.
#[derive(Debug, Clone, Copy)]
pub struct RowListMut<T>(RowList<T>);

impl<T: Pod> RowListMut<T> {
    /// Notes where the rows are.
    #[inline(always)]
    pub fn new(source: Source) -> Self {
        Self(RowList::new(source))
    }

    /// The item's row, to be changed.
    #[inline(always)]
    pub unsafe fn get<'a>(self, at: At) -> RowMut<'a, T> {
        // SAFETY: the row is held, no other item's overlaps it, and nothing else uses it during the call.
        RowMut::new(unsafe { &mut *self.0.locate(at) })
    }
}

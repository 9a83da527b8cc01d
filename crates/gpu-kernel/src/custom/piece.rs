//! What the CPU version of a custom kernel is given.

use std::any::{TypeId, type_name};
use std::cell::Cell;
use std::ops::Range;

use bytemuck::Pod;

use super::signature::{Kind, Quantity, Signature};
use crate::args::{Args, HostView, Param};
use crate::error::Error;

/// A run of items for the CPU version of a [`Custom`](super::Custom) kernel. Its arrays are the ones that a device would
/// get: each starts at the first element that these items need.
///
/// Every method returns an error if the kernel declared no such parameter of that type.
#[derive(Debug)]
pub struct Piece<'a> {
    kernel: &'a Signature,
    args: &'a Args<'a>,
    items: Range<usize>,
    views: &'a [HostView],
    /// Which operands have been lent mutably.
    lent: Vec<Cell<bool>>,
}

impl<'a> Piece<'a> {
    /// # Safety
    ///
    /// As for `Task::run_host`, for as long as the piece lives.
    pub(super) unsafe fn new(
        kernel: &'a Signature,
        args: &'a Args<'a>,
        items: Range<usize>,
        views: &'a [HostView],
    ) -> Self {
        Self { kernel, args, items, views, lent: vec![Cell::new(false); views.len()] }
    }

    /// The flat indices of its items.
    pub fn range(&self) -> Range<usize> {
        self.items.clone()
    }

    /// A number that describes it, whether or not the device kernels take that number.
    pub fn number(&self, quantity: Quantity) -> Result<usize, Error> {
        self.kernel.quantity(quantity, self.args, &self.items).map_err(|problem| self.error(problem))
    }

    /// A value parameter.
    pub fn value<T: Pod>(&self, name: &str) -> Result<T, Error> {
        let bytes = self.args.bytes(*self.param::<T>(name)?);
        bytes
            .map(bytemuck::pod_read_unaligned)
            .ok_or_else(|| self.error(format!("`{name}` is an array, not a value")))
    }

    /// An array that the kernel only reads.
    pub fn read<T: Pod>(&self, name: &str) -> Result<&[T], Error> {
        let operand = self.array::<T>(name, false)?;
        // SAFETY: the elements are `T`s, and nothing writes this footprint while the piece lives.
        Ok(unsafe { &*self.footprint(operand) })
    }

    /// The offsets of a ragged parameter's rows in its whole array: one more than there are items.
    pub fn offsets(&self, name: &str) -> Result<&[usize], Error> {
        let operand = self.kernel.offsets(name, self.args).map_err(|problem| self.error(problem))?;
        // SAFETY: offsets are `usize`s, and nothing writes them.
        Ok(unsafe { &*self.footprint(operand) })
    }

    /// An array that the kernel changes. Each can be taken once per piece.
    #[expect(clippy::mut_from_ref, reason = "each array is lent once")]
    pub fn write<T: Pod>(&self, name: &str) -> Result<&mut [T], Error> {
        let operand = self.array::<T>(name, true)?;
        if self.lent[operand].replace(true) {
            return Err(self.error(format!("the CPU version took `{name}` twice")));
        }
        // SAFETY: the elements are `T`s. Only this piece may touch the footprint, `read` refuses arrays that
        // are written, and this is the one time that it is lent.
        Ok(unsafe { &mut *self.footprint(operand) })
    }

    fn param<T: Pod>(&self, name: &str) -> Result<&Param, Error> {
        let (at, declared) = self.kernel.argument(name).map_err(|problem| self.error(problem))?;
        match declared.kind {
            Kind::Value { element } | Kind::Array { element, .. } if element.id == TypeId::of::<T>() => {
                Ok(&self.args.params[at])
            }
            _ => Err(self.error(format!("`{name}` was not declared with the type {}", type_name::<T>()))),
        }
    }

    fn array<T: Pod>(&self, name: &str, writes: bool) -> Result<usize, Error> {
        match *self.param::<T>(name)? {
            Param::Array(at) if self.args.operands[at].writes == writes => Ok(at),
            _ => {
                Err(self
                    .error(format!("`{name}` is not an array to {}", if writes { "write" } else { "read" })))
            }
        }
    }

    fn footprint<T>(&self, operand: usize) -> *mut [T] {
        let (view, footprint) = (self.views[operand], self.args.footprint(operand, self.range()));
        std::ptr::slice_from_raw_parts_mut(
            view.ptr.cast::<T>().wrapping_add(footprint.first - view.first),
            footprint.count,
        )
    }

    fn error(&self, problem: String) -> Error {
        Error::arguments(&self.kernel.name, problem)
    }
}

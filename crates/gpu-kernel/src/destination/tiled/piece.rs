//! Some whole tiles, as a CPU thread sees them.

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ops::Range;

use bytemuck::Pod;
use gpu_mem::__private::streaming::LINE;

use super::super::behind::Behind;
use super::super::partial::{Node, Partial};
use crate::abi::HostArg;
use crate::ahead::Ahead;
use crate::args::{Args, HostView};
use crate::error::{Cause, Error};
use crate::kinds::{Argument, Kind};
use crate::tuning::KEPT_ROOM_BYTES;

/// Whoever makes one vouches for it as for the arguments of `Destination::run_host`.
pub(crate) struct Piece<'a> {
    pub kernel: &'a str,
    pub args: &'a Args<'a>,
    pub items: Range<usize>,
    pub views: &'a [HostView],
    pub partial: &'a mut Partial,
    pub run: &'a mut dyn FnMut(Range<usize>, *mut u8) -> Result<(), Error>,
}

/// The footprint of a piece in one of its destination's arrays.
pub(super) struct Held<T> {
    /// Where element 0 would be.
    origin: *mut T,
    pub elements: Range<usize>,
    whole: usize,
}

impl Piece<'_> {
    /// # Safety
    ///
    /// That extra is an array of `T`s, and the result does not outlive the piece.
    pub(super) unsafe fn array<T>(&self, extra: usize) -> Held<T> {
        let arg = Argument { args: self.args, param: self.args.extras[extra] };
        let (mut held, footprint) = (HostArg::UNUSED, arg.access().footprint(arg, self.items.clone()));
        arg.locate(self.views, &mut held);
        let elements = footprint.first..footprint.first + footprint.count;
        Held { origin: held.ptr.cast::<T>().wrapping_sub(held.first), elements, whole: held.len }
    }

    pub(super) fn value<T: Pod>(&self, extra: usize) -> T {
        bytemuck::pod_read_unaligned(self.args.bytes(self.args.extras[extra]).expect("that extra is a value"))
    }

    /// # Safety
    ///
    /// The kernel returns a `T`, and the items' footprints are held.
    pub(super) unsafe fn results<'r, T>(
        &mut self,
        items: Range<usize>,
        room: &'r mut [MaybeUninit<T>],
    ) -> Result<&'r mut [T], Error> {
        let room = &mut room[..items.len()];
        (self.run)(items, room.as_mut_ptr().cast())?;
        // SAFETY: `run` has just written them.
        Ok(unsafe { room.assume_init_mut() })
    }

    /// The same, in place of some values.
    ///
    /// # Safety
    ///
    /// As for [`results`](Self::results).
    pub(super) unsafe fn fill<T: Pod>(&mut self, first: usize, values: &mut [T]) -> Result<(), Error> {
        (self.run)(first..first + values.len(), values.as_mut_ptr().cast())
    }

    pub(super) fn ahead(&self) -> Ahead {
        self.args.largest_input(self.views)
    }

    /// Gives the job's total, once its last item has run.
    pub(super) fn end_with<T: Pod>(&mut self, total: T) {
        self.partial.push(Node::unordered(self.args.items), bytemuck::bytes_of(&total));
    }

    pub(super) fn merge_failed(&self, cause: Cause) -> Error {
        Error::Reduction { kernel: self.kernel.to_owned(), cause }
    }
}

impl<T: Pod> Held<T> {
    #[inline]
    pub fn get(&self, at: usize) -> T {
        assert!(self.elements.contains(&at), "element {at} is not among {:?}", self.elements);
        // SAFETY: the footprint is held.
        unsafe { self.origin.wrapping_add(at).read() }
    }

    /// Writes as many of the values as fall within the footprint, by the time that the result is dropped.
    ///
    /// # Safety
    ///
    /// The task writes this array, and no other thread uses these elements until then.
    #[inline]
    pub unsafe fn put<'v>(&self, at: usize, values: &'v [T]) -> Behind<'v> {
        if !self.elements.contains(&at) {
            return Behind::NONE;
        }
        let bytes = bytemuck::cast_slice(&values[..values.len().min(self.elements.end - at)]);
        // SAFETY: they are within the footprint, and the caller has them to itself.
        unsafe { Behind::new(bytes, self.origin.wrapping_add(at).cast(), self.whole * size_of::<T>()) }
    }
}

/// Lends `work` so many values, which may be any. The one at `aligned` starts a line, if its size allows.
pub(super) fn with_room<T: Pod, R>(len: usize, aligned: usize, work: impl FnOnce(&mut [T]) -> R) -> R {
    thread_local!(static KEPT: Cell<Vec<u8>> = const { Cell::new(Vec::new()) });
    if size_of::<T>() == 0 {
        return work(&mut vec![T::zeroed(); len]);
    }
    let (mut bytes, align) = (KEPT.try_with(Cell::take).unwrap_or_default(), align_of::<T>().max(LINE));
    bytes.resize(bytes.len().max(len * size_of::<T>() + align), 0);
    let skipped = (bytes.as_ptr().addr() + aligned * size_of::<T>()).wrapping_neg() % align;
    let result = work(bytemuck::cast_slice_mut(&mut bytes[skipped..][..len * size_of::<T>()]));
    if bytes.len() <= KEPT_ROOM_BYTES {
        _ = KEPT.try_with(|kept| kept.set(bytes));
    }
    result
}

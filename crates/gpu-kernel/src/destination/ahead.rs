//! Keeps memory busy while a block's results are merged or stored, by asking for the inputs of the next block meanwhile.

use gpu_mem::__private::streaming::{prefetch, prefetch_block};

use crate::access::Access;
use crate::args::{Args, HostView};
use crate::tuning::MOST_PREFETCHED_BYTES;

/// A place in an array that items read in order.
#[derive(Clone, Copy)]
pub(crate) struct Ahead {
    next: *const u8,
    per_item: usize,
}

impl Ahead {
    /// One that asks for nothing.
    pub const NONE: Self = Self { next: std::ptr::null(), per_item: 0 };

    /// That of item 0 in each such array.
    pub fn of_each(args: &Args<'_>, views: &[HostView]) -> impl Iterator<Item = Self> {
        let streams = args.operands.iter().zip(views).filter_map(|(operand, view)| {
            let is_in_order =
                matches!(operand.access, Access::Own | Access::Row) && operand.mapping.is_none();
            let next = view.ptr.wrapping_sub(operand.place_in_whole(view.first) * operand.size);
            (is_in_order && operand.reads)
                .then(|| Self { next, per_item: operand.whole / args.items * operand.size })
        });
        streams.filter(|it| it.per_item <= MOST_PREFETCHED_BYTES)
    }

    /// That of item 0 in the largest.
    pub fn new(args: &Args<'_>, views: &[HostView]) -> Self {
        Self::of_each(args, views).max_by_key(|it| it.per_item).unwrap_or(Self::NONE)
    }

    pub fn skip(self, items: usize) -> Self {
        Self { next: self.next.wrapping_add(items * self.per_item), ..self }
    }

    pub fn further(self, bytes: usize) -> Self {
        Self { next: self.next.wrapping_add(bytes), ..self }
    }

    /// Asks for the elements of the next `items`.
    #[inline(always)]
    pub fn fetch(&mut self, items: usize) {
        prefetch(self.next, items * self.per_item);
        *self = self.skip(items);
    }

    pub fn bytes_of(self, items: usize) -> usize {
        items * self.per_item
    }

    /// As `fetch`, for enough items to be worth a call.
    pub fn fetch_block(&mut self, items: usize) {
        prefetch_block(self.next, self.bytes_of(items));
        *self = self.skip(items);
    }
}

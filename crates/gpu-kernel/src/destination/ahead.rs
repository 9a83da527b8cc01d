//! Keeps memory busy while a block's results are merged, by asking for the inputs of the next block meanwhile.

use crate::access::Access;
use crate::args::{Args, HostView};
use crate::tuning::MOST_PREFETCHED_BYTES;

#[cfg(target_arch = "x86_64")]
const LINE: usize = 64;

/// A place in the largest array that items read in order.
#[derive(Clone, Copy)]
pub(crate) struct Ahead {
    next: *const u8,
    per_item: usize,
}

impl Ahead {
    /// One that asks for nothing.
    pub const NONE: Self = Self { next: std::ptr::null(), per_item: 0 };

    /// That of item 0.
    pub fn new(args: &Args<'_>, views: &[HostView]) -> Self {
        let streams = args.operands.iter().zip(views).filter_map(|(operand, view)| {
            let is_in_order =
                matches!(operand.access, Access::Own | Access::Row) && operand.mapping.is_none();
            let next = view.ptr.wrapping_sub(operand.place_in_whole(view.first) * operand.size);
            (is_in_order && operand.reads)
                .then(|| Self { next, per_item: operand.whole / args.items * operand.size })
        });
        streams
            .filter(|it| it.per_item <= MOST_PREFETCHED_BYTES)
            .max_by_key(|it| it.per_item)
            .unwrap_or(Self::NONE)
    }

    pub fn skip(self, items: usize) -> Self {
        Self { next: self.next.wrapping_add(items * self.per_item), ..self }
    }

    /// Asks for the elements of the next `items`.
    #[inline(always)]
    pub fn fetch(&mut self, items: usize) {
        prefetch(self.next, items * self.per_item);
        *self = self.skip(items);
    }
}

/// Asks for some bytes to be brought near. They need not exist.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub(crate) fn prefetch(start: *const u8, bytes: usize) {
    #[cfg(target_arch = "x86_64")]
    for line in 0..bytes.div_ceil(LINE) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};

        // SAFETY: every x86-64 processor has SSE, and a prefetch never faults.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(start.wrapping_add(line * LINE).cast()) };
    }
}

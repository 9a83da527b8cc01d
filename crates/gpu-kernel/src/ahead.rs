//! Keeps memory busy while a block's results are computed, merged or stored, by asking for later inputs meanwhile.

use gpu_mem::__private::streaming::{prefetch, prefetch_block};

/// A place in an array that items read in order.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Ahead {
    next: *const u8,
    per_item: usize,
}

impl Ahead {
    /// One that asks for nothing.
    pub const NONE: Self = Self { next: std::ptr::null(), per_item: 0 };

    pub fn new(next: *const u8, per_item: usize) -> Self {
        Self { next, per_item }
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

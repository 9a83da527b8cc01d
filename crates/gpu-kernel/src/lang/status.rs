//! How an item on the CPU records that it failed, without unwinding or leaving a vector loop.

use std::cell::Cell;

use gpu_mem::__private::streaming::prefetch;

use super::ir::Site;
use crate::error::Cause;

/// The state of one item. An operation that fails notes it here and gives a harmless value.
///
/// It is a local variable of the loop over items, so the compiler drops whatever that loop does not
/// read: all of it if the kernel cannot fail, and the cause in a vector loop.
#[derive(Debug)]
pub struct Status {
    failed: Cell<bool>,
    cause: Cell<Option<Cause>>,
    /// Whether the item is run again, alone, if it fails. It may then also give up on rare work.
    can_retry: bool,
    /// Whether it only asks if the item has anything to do, and gives up at the first costly operation.
    is_probe: bool,
    /// Whether the passes of `sum_over` and its like are known to be independent, so that they can be tried in vectors.
    can_try_passes: bool,
    /// Where the row that it read last ends, which is where the next item's starts, and the size of an element.
    next_row: Cell<(*const u8, usize)>,
}

impl Status {
    #[inline(always)]
    pub(super) fn new(can_retry: bool) -> Self {
        Self {
            failed: Cell::new(false),
            cause: Cell::new(None),
            can_retry,
            is_probe: false,
            can_try_passes: false,
            next_row: Cell::new((std::ptr::null(), 0)),
        }
    }

    #[inline(always)]
    pub(super) fn probe() -> Self {
        Self { is_probe: true, ..Self::new(true) }
    }

    #[inline(always)]
    pub(super) fn trying_passes(self, can_try_passes: bool) -> Self {
        Self { can_try_passes, ..self }
    }

    #[inline(always)]
    pub(super) fn can_try_passes(&self) -> bool {
        self.can_try_passes
    }

    /// Asks for these elements of the row after the one that it read last, if it read any.
    #[inline(always)]
    pub(super) fn prefetch_next_row(&self, first: usize, len: usize) {
        let (start, size) = self.next_row.get();
        prefetch(start.wrapping_add(first * size), len * size);
    }

    /// Comes before an operation that a probe would rather not pay for.
    #[inline(always)]
    pub(super) fn costly(&self) -> &Self {
        if self.is_probe {
            self.failed.set(true);
        }
        self
    }

    /// For an item whose result is final.
    #[inline(always)]
    pub fn exact() -> Self {
        Self::new(false)
    }

    /// For one lane of the items that `self` stands for.
    #[inline(always)]
    pub fn fresh(&self) -> Self {
        Self::new(self.can_retry)
    }

    /// Whether the result is not to be used.
    #[inline(always)]
    pub fn failed(&self) -> bool {
        self.failed.get()
    }

    #[inline(always)]
    pub(super) fn fail(&self, cause: Cause) {
        if !self.failed.replace(true) {
            self.cause.set(Some(cause));
        }
    }

    /// Fails unless the condition holds.
    #[inline(always)]
    pub fn assert(&self, condition: bool, &Site { message, file, line }: &Site) {
        if !condition {
            self.fail(Cause::Panic { message, file, line });
        }
    }

    /// Leaves the cause to be found when the items are run again.
    #[inline(always)]
    pub fn give_up_if(&self, failed: bool) {
        self.failed.set(self.failed() | failed);
    }

    /// Fails if computing a value that all lanes share did.
    #[inline(always)]
    pub fn absorb(&self, shared: &Self) {
        self.give_up_if(shared.failed());
    }

    /// Gives up, and says so, if the item will be run again. A `#[cold]` helper starts with this.
    #[inline(always)]
    pub fn defer(&self) -> bool {
        self.give_up_if(self.can_retry);
        self.can_retry
    }

    /// The outcome of an exact item that returned `value`.
    #[inline(always)]
    pub fn result<T>(&self, value: T) -> Result<T, Cause> {
        self.cause.get().map_or(Ok(value), Err)
    }

    /// The outcome for a caller on the host, to whom a failure is a bug like any bad index.
    #[inline(always)]
    #[track_caller]
    pub fn or_panic<T>(&self, function: &str, value: T) -> T {
        match self.result(value) {
            Ok(value) => value,
            Err(cause) => panic!("`{function}` failed: {cause}"),
        }
    }
}

/// The element, or nothing after failing the item.
#[inline(always)]
pub(super) fn checked<'a, T>(cx: &Status, elements: &'a [T], index: usize) -> Option<&'a T> {
    let element = elements.get(index);
    if element.is_none() {
        cx.fail(Cause::Index { index, len: elements.len() });
    }
    element
}

/// The same with no branch around the flag, which a compiler can then gather over a loop.
#[inline(always)]
pub(super) fn checked_in_row<'a, T>(cx: &Status, elements: &'a [T], index: usize) -> Option<&'a T> {
    let (has_failed, len) = (cx.failed(), elements.len());
    cx.failed.set(has_failed | (index >= len));
    cx.next_row.set((elements.as_ptr_range().end.cast(), size_of::<T>()));
    if index >= len && !has_failed {
        cx.cause.set(Some(Cause::Index { index, len }));
    }
    elements.get(index)
}

/// `index`, or 0 after failing the item.
#[inline(always)]
pub(super) fn within<const N: usize>(cx: &Status, index: usize) -> usize {
    const { assert!(N > 0, "kernel code cannot index an empty array") };
    if checked(cx, &[(); N], index).is_some() { index } else { 0 }
}

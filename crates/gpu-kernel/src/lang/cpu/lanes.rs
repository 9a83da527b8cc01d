//! The variables and the mask of a group of items that run their loops together.

use std::ops::{Index, IndexMut, Range};

use crate::lang::number::{Value, zeroed};
use crate::lang::status::Status;

/// The items in a group. Several vectors' worth keeps the processor busy while each waits for its
/// last result; many more would waste work on items that have left a loop.
pub(super) const LANES: usize = 64;

/// The largest variable that is kept in lanes, in bytes. All of them are on the stack.
pub(super) const WIDEST: usize = 128;

/// One value for each lane.
#[derive(Debug)]
#[repr(C, align(64))]
pub struct Lanes<T>([T; LANES]);

impl<T: Value> Lanes<T> {
    /// Zero in every lane.
    #[inline(always)]
    pub fn zeroed() -> Self {
        Self([zeroed(); LANES])
    }

    /// Whether a `T` is small enough. If not, the optimiser removes the unused lanes.
    #[inline(always)]
    pub fn fits(&self) -> bool {
        size_of::<T>() <= WIDEST
    }

    #[inline(always)]
    pub(super) fn first(&self, count: usize) -> &[T] {
        &self.0[..count]
    }
}

impl<T> Index<usize> for Lanes<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, lane: usize) -> &T {
        &self.0[lane]
    }
}

impl<T> IndexMut<usize> for Lanes<T> {
    #[inline(always)]
    fn index_mut(&mut self, lane: usize) -> &mut T {
        &mut self.0[lane]
    }
}

/// The state of each lane: 0 while it runs, 1 once it has returned, or else the point it waits for.
#[derive(Debug)]
pub struct Mask {
    states: Lanes<u32>,
    len: usize,
}

impl Mask {
    /// `len` running lanes.
    #[inline(always)]
    pub(super) fn new(len: usize) -> Self {
        Self { states: Lanes(std::array::from_fn(|lane| u32::from(lane as u32 >= len as u32))), len }
    }

    /// The lanes that have an item. As their number is not a constant, loops over them are left for
    /// the loop vectoriser, which handles branches, and are not unrolled first.
    #[inline(always)]
    pub fn lanes(&self) -> Range<usize> {
        0..self.len.min(LANES)
    }

    /// The mask inside a function, to which the lanes that wait outside it have returned.
    #[inline(always)]
    pub fn enter(&self) -> Self {
        Self { states: Lanes(std::array::from_fn(|lane| self.states[lane].min(1))), len: self.len }
    }

    /// Whether any lane runs.
    #[inline(always)]
    pub fn any(&self) -> bool {
        let mut lowest = u32::MAX;
        for lane in 0..LANES {
            lowest = lowest.min(self.states[lane]);
        }
        lowest == 0
    }

    /// Runs a whole function for each running lane.
    #[inline(always)]
    pub fn each<T: Value>(&self, cx: &Status, mut item: impl FnMut(&Status, usize) -> T) -> Lanes<T> {
        let (mut results, mut failed) = (Lanes::zeroed(), false);
        for lane in self.lanes() {
            let (cx, mut result) = (&cx.fresh(), zeroed());
            if self[lane] == 0 {
                result = item(cx, lane);
            }
            results[lane] = result;
            failed |= cx.failed();
        }
        cx.give_up_if(failed);
        results
    }
}

impl Index<usize> for Mask {
    type Output = u32;

    #[inline(always)]
    fn index(&self, lane: usize) -> &u32 {
        &self.states[lane]
    }
}

impl IndexMut<usize> for Mask {
    #[inline(always)]
    fn index_mut(&mut self, lane: usize) -> &mut u32 {
        &mut self.states[lane]
    }
}

//! Which lanes of a group are running.

use std::any::Any;
use std::ops::{Index, IndexMut, Range};

use super::lanes::{LANES, Lanes};
use crate::lang::number::{Value, zeroed};
use crate::lang::status::Status;

/// The state of each lane: 0 while it runs, 1 once it has returned, or else the point it waits for.
#[derive(Debug)]
#[repr(C, align(64))]
pub struct Mask {
    states: [u32; LANES],
    len: usize,
    blender: Blender,
}

impl Mask {
    /// `len` running lanes.
    #[inline(always)]
    pub(super) fn new(len: usize) -> Self {
        let mut states = [0; LANES];
        for (lane, state) in (0..).zip(&mut states) {
            *state = u32::from(lane >= len as u32);
        }
        Self { states, len, blender: Blender(std::hint::black_box(0)) }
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
        let mut states = self.states;
        for state in &mut states {
            *state = (*state).min(1);
        }
        Self { states, ..*self }
    }

    /// What a pass stores its variables through.
    #[inline(always)]
    pub fn blender(&self) -> Blender {
        self.blender
    }

    /// Whether any lane runs.
    #[inline(always)]
    pub fn any(&self) -> bool {
        let mut any = false;
        for state in &self.states {
            any |= *state == 0;
        }
        any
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
            results.set(lane, result);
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

/// Zero, which the compiler does not know.
#[derive(Debug, Clone, Copy)]
pub struct Blender(u64);

impl Blender {
    /// `value`, in a form that the compiler cannot see to be unchanged in the lanes that wait. If it
    /// could, it would store under a mask, and the next pass would stall on loading from that.
    #[inline(always)]
    pub fn blended<T: Value>(self, mut value: T) -> T {
        macro_rules! disguise {
            ($($ty:ty: $bits:ty),*) => {$(
                if let Some(number) = (&mut value as &mut dyn Any).downcast_mut::<$ty>() {
                    *bytemuck::cast_mut::<$ty, $bits>(number) ^= self.0 as $bits;
                }
            )*};
        }
        disguise!(f32: u32, u32: u32, i32: u32, f64: u64, u64: u64, i64: u64, usize: usize);
        value
    }
}

//! Which lanes of a group are running.

use std::any::TypeId;
use std::num::NonZero;
use std::ops::{Index, IndexMut, Range};

use super::lanes::Held;
use crate::tuning::{FEW_LANES, LANES, VECTOR_LANES};

/// The state of each lane: 0 while it runs, 1 once it has returned, or else the point it waits for.
#[derive(Debug)]
#[repr(C, align(64))]
pub struct Mask {
    states: [u32; LANES],
    len: usize,
    /// The lanes that passes visit. A loop narrows it, and puts it back when it ends.
    pub focus: Focus,
    blender: Blender,
}

/// Runs of lanes that hold all those that are running.
#[derive(Debug, Clone, Copy)]
pub struct Focus {
    /// A bit for the first lane of each run.
    starts: u64,
    width: usize,
    /// It is worth working out again once no more than this many lanes run.
    stale_at: u32,
}

impl Mask {
    /// `len` running lanes.
    #[inline(always)]
    pub(super) fn new(len: usize) -> Self {
        let mut states = [0; LANES];
        for (lane, state) in (0..).zip(&mut states) {
            *state = u32::from(lane >= len as u32);
        }
        let focus = Focus { starts: 1, width: LANES, stale_at: LANES as u32 / 2 };
        Self { states, len, focus, blender: Blender(std::hint::black_box(0)) }
    }

    /// The lanes that have an item.
    #[inline(always)]
    pub fn lanes(&self) -> Range<usize> {
        0..self.len.min(LANES)
    }

    /// The runs in focus. As their lengths are not constants, loops over them are left for the loop
    /// vectoriser, which handles branches, and are not unrolled first.
    #[inline(always)]
    pub fn runs(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let (Focus { mut starts, width, .. }, len) = (self.focus, self.len);
        std::iter::from_fn(
            #[inline(always)]
            move || {
                let start = NonZero::new(starts)?.trailing_zeros() as usize;
                starts &= starts - 1;
                Some(start..(start + width).min(len).min(LANES))
            },
        )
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

    /// Starts a pass of a loop: narrows the focus as lanes leave, and says whether any still runs.
    #[inline(always)]
    pub fn narrow(&mut self) -> bool {
        if self.focus.width == 1 {
            // A vector load of states that were stored one by one would stall.
            for run in self.runs() {
                if self.states[run.start] != 0 {
                    std::hint::cold_path();
                    self.focus.starts &= !(1 << run.start);
                }
            }
            return self.focus.starts != 0;
        }
        let mut running = 0;
        for state in &self.states {
            running += u32::from(*state == 0);
        }
        if running > self.focus.stale_at {
            return true;
        }
        std::hint::cold_path();
        if running == 0 {
            return false;
        }
        let mut live = 0u64;
        for lane in 0..LANES {
            live |= u64::from(self.states[lane] == 0) << lane;
        }
        self.focus = if running <= FEW_LANES {
            Focus { starts: live, width: 1, stale_at: 0 }
        } else {
            let (start, last) =
                (live.trailing_zeros() as usize / VECTOR_LANES * VECTOR_LANES, live.ilog2() as usize);
            let width = (last + 1 - start).next_multiple_of(VECTOR_LANES);
            Focus { starts: 1 << start, width, stale_at: (running / 2).max(FEW_LANES) }
        };
        true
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
    pub fn blended<T: Copy>(self, mut value: Held<T>) -> Held<T> {
        macro_rules! disguise {
            ($($ty:ty: $bits:ty),*) => {$(
                if typeid::of::<T>() == TypeId::of::<$ty>() {
                    // SAFETY: it is a number of this size, and a lane with no value holds zeros.
                    unsafe { *(&raw mut value).cast::<$bits>() ^= self.0 as $bits };
                }
            )*};
        }
        disguise!(f32: u32, u32: u32, i32: u32, f64: u64, u64: u64, i64: u64, usize: usize);
        value
    }
}

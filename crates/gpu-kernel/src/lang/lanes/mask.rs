//! Which lanes of a group are running.

use std::any::TypeId;
use std::num::NonZero;
use std::ops::{Index, IndexMut, Range};

use super::values::Held;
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

impl Focus {
    /// The whole vectors that start at these lanes.
    #[inline(always)]
    pub(super) fn vectors(starts: u64) -> Self {
        Self { starts, width: VECTOR_LANES, stale_at: 0 }
    }

    #[inline(always)]
    pub(super) fn lanes(self) -> usize {
        self.starts.count_ones() as usize * self.width
    }
}

impl Mask {
    /// `len` running lanes.
    #[inline(always)]
    pub(in crate::lang) fn new(len: usize) -> Self {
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
        self.runs_of(self.focus)
    }

    /// The same for another focus.
    #[inline(always)]
    pub fn runs_of(&self, focus: Focus) -> impl Iterator<Item = Range<usize>> + use<> {
        let (Focus { mut starts, width, .. }, len) = (focus, self.len);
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
        let running = self.running();
        if running > self.focus.stale_at {
            return true;
        }
        std::hint::cold_path();
        if running == 0 {
            return false;
        }
        let live = self.live();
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

    /// Starts a pass of a long loop: moves the running lanes into the fewest vectors, and gives the swaps that the
    /// loop's variables must follow. `None` if no lane runs.
    #[inline(always)]
    pub fn pack<'s>(&mut self, swaps: &'s mut Swaps) -> Option<&'s [[u8; 2]]> {
        let (live, before) = (NonZero::new(self.live())?.get(), swaps.len);
        let width = (live.count_ones() as usize).next_multiple_of(VECTOR_LANES);
        let (mut holes, mut strays) = (!live, live & !(u64::MAX >> (u64::BITS as usize - width)));
        while strays != 0 {
            let pair = [holes, strays].map(|lanes| lanes.trailing_zeros() as u8);
            self.states.swap(pair[0].into(), pair[1].into());
            swaps.pairs[swaps.len] = pair;
            (swaps.len, holes, strays) = (swaps.len + 1, holes & (holes - 1), strays & (strays - 1));
        }
        self.focus = Focus { starts: 1, width, stale_at: live.count_ones() / 2 };
        Some(&swaps.pairs[before..swaps.len])
    }

    /// Ends such a loop: puts the lanes back, and gives the swaps that the variables must follow.
    #[inline(always)]
    pub fn unpack<'s>(&mut self, swaps: &'s mut Swaps) -> &'s [[u8; 2]] {
        let pairs = &mut swaps.pairs[..swaps.len];
        pairs.reverse();
        pairs.iter().for_each(|&[one, other]| self.states.swap(one.into(), other.into()));
        pairs
    }

    /// The number of lanes up to the last that runs.
    #[inline(always)]
    pub(super) fn reach(&self) -> usize {
        (u64::BITS - self.live().leading_zeros()) as usize
    }

    #[inline(always)]
    fn running(&self) -> u32 {
        let mut running = 0;
        for state in &self.states {
            running += u32::from(*state == 0);
        }
        running
    }

    /// A bit for each running lane.
    #[inline(always)]
    fn live(&self) -> u64 {
        let mut live = 0;
        for lane in 0..LANES {
            live |= u64::from(self.states[lane] == 0) << lane;
        }
        live
    }
}

/// The lanes that one run of a loop has swapped. No lane joins a loop midway, so its focus only shrinks, and each
/// place is left at most once.
#[derive(Debug)]
pub struct Swaps {
    pairs: [[u8; 2]; LANES],
    len: usize,
}

impl Swaps {
    /// None yet.
    pub const NONE: Self = Self { pairs: [[0; 2]; LANES], len: 0 };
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

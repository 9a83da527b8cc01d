//! The arrays that the random programs run on.

use std::iter::repeat_with;
use std::ops::Range;

use fastrand::Rng;

use crate::plain::settle;
use crate::types::{Packed, Pair, Record};

/// Wide enough for a row to fill the lanes, and odd, so that some are left over.
pub const SHAPE: [usize; 2] = [3, 71];
/// The number of items in every job.
pub const ITEMS: usize = SHAPE[0] * SHAPE[1];

/// An item's row and column.
pub fn position(item: usize) -> [usize; 2] {
    [item / SHAPE[1], item % SHAPE[1]]
}

/// Where an item's row is.
pub fn row(item: usize) -> Range<usize> {
    3 * item..3 * (item + 1)
}

/// Bits that, cut to any width, are often small, negative or at the end of the range.
fn any_integer(rng: &mut Rng) -> u64 {
    match rng.u8(0..4) {
        0 => rng.i64(-4..=9) as u64,
        1 => (1u64 << ((8 << rng.u32(0..4)) - 1)).wrapping_sub(rng.u64(0..2)),
        2 => rng.u64(..) >> rng.u32(0..64),
        _ => rng.u64(..),
    }
}

/// A float that is often special, a tie for rounding, or at the edge of an integer type.
pub fn any_f64(rng: &mut Rng) -> f64 {
    let special = [0.0, f64::NAN, f64::INFINITY, 1.0, 5e-324, 1e-310, 1e-41, f64::MAX, 0.49999999999999994];
    let magnitude = match rng.u8(0..8) {
        0 => special[rng.usize(..special.len())],
        1 => f64::from_bits(rng.u64(..)),
        2 => any_integer(rng) as f64,
        3 => f64::from(rng.u8(..)) / 2.0,
        4 => rng.f64() * 800.0,
        _ => rng.f64() * 4.0,
    };
    if rng.u8(0..3) == 0 { -magnitude } else { magnitude }
}

/// As [`any_f64`], with the whole range of `f32`.
pub fn any_f32(rng: &mut Rng) -> f32 {
    if rng.u8(0..8) == 0 { f32::from_bits(rng.u32(..)) } else { any_f64(rng) as f32 }
}

fn any_record(rng: &mut Rng) -> Record {
    Record {
        double: any_f64(rng),
        ulong: any_integer(rng),
        long: any_integer(rng) as i64,
        pair: Pair { float: any_f32(rng), int: any_integer(rng) as i32 },
        uint: any_integer(rng) as u32,
        shorts: std::array::from_fn(|_| any_integer(rng) as i16),
        ushort: any_integer(rng) as u16,
        uchar: any_integer(rng) as u8,
        char: any_integer(rng) as i8,
    }
}

fn any_packed(rng: &mut Rng) -> Packed {
    let halves = std::array::from_fn(|_| any_integer(rng) as u16);
    Packed { tag: any_integer(rng) as u8, amount: any_integer(rng) as u32, halves }
}

/// Every argument that a program might take.
#[derive(Debug, Clone)]
#[allow(missing_docs, reason = "the generator's table of inputs says which is which")]
pub struct Data {
    /// Each item's result.
    pub hashes: Vec<u64>,
    /// An item does nothing where this is 0.
    pub live: Vec<u8>,
    pub inputs: Vec<Record>,
    pub states: Vec<Record>,
    pub packed: Vec<Packed>,
    pub table: Vec<f32>,
    pub numbers: Vec<u32>,
    pub rows: Vec<u16>,
    pub outs: Vec<i64>,
    pub cells: Vec<i32>,
    pub bins: Vec<u32>,
}

impl Data {
    /// Random contents, with every item live.
    pub fn new(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        Self {
            hashes: vec![0; ITEMS],
            live: vec![1; ITEMS],
            inputs: repeat_with(|| any_record(rng)).take(ITEMS).collect(),
            states: repeat_with(|| any_record(rng)).take(ITEMS).collect(),
            packed: repeat_with(|| any_packed(rng)).take(ITEMS).collect(),
            table: repeat_with(|| any_f32(rng)).take(32).collect(),
            numbers: repeat_with(|| any_integer(rng) as u32).take(7).collect(),
            rows: repeat_with(|| any_integer(rng) as u16).take(3 * ITEMS).collect(),
            outs: repeat_with(|| any_integer(rng) as i64).take(3 * ITEMS).collect(),
            cells: repeat_with(|| any_integer(rng) as i32).take(ITEMS).collect(),
            bins: repeat_with(|| rng.u32(..)).take(16).collect(),
        }
    }

    /// Describes the first output that is not as `expected`.
    pub fn difference(&self, expected: &Self) -> Option<String> {
        let outputs = |data: &Self, i: usize| {
            let mut state = data.states[i];
            (state.double, state.pair.float) = (settle(state.double), settle(state.pair.float));
            (
                data.hashes[i],
                bytemuck::cast::<_, [u64; 6]>(state),
                data.packed[i],
                data.outs.as_chunks::<3>().0[i],
            )
        };
        match (0..ITEMS).find(|&i| outputs(self, i) != outputs(expected, i)) {
            Some(i) => Some(format!(
                "item {i}, with input {:?}, gave the hash, state, packed struct and row\n{:x?}, and not\n{:x?}",
                self.inputs[i],
                outputs(self, i),
                outputs(expected, i)
            )),
            None => {
                (self.bins != expected.bins).then(|| format!("bins {:?}, not {:?}", self.bins, expected.bins))
            }
        }
    }
}

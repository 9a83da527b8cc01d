//! The host arrays of one workload: filling the inputs, and poisoning and checking the output.

use std::ops::DerefMut;

use gpu_sched::{Input, Job, Output};
use rayon::prelude::*;
use testkit::{Group, Race, Result};

use crate::work::{Grid, Work};

/// Host memory that a job can use: a `Vec`, or pinned memory.
pub trait HostArray: Input<Item = f32> + Output<Item = f32> + DerefMut<Target = [f32]> {}

impl<A: Input<Item = f32> + Output<Item = f32> + DerefMut<Target = [f32]>> HostArray for A {}

/// Below this, filling and checking stay on one thread, so that the data is left in that thread's cache.
const PIECE: usize = 1 << 16;

/// Element `index` of input `which`: from 0.5 to 1.5, scrambled.
pub fn input(which: usize, index: usize) -> f32 {
    0.5 + ((index * 40503 + 7919 * which) % 65521) as f32 / 65521.0
}

/// A workload's inputs and output.
#[derive(Debug)]
pub struct Arrays<A> {
    /// The workload.
    pub work: Work,
    /// As many inputs as it reads.
    pub inputs: Vec<A>,
    /// Its output.
    pub out: A,
    /// Set by a contestant that works on arrays of its own, and has checked those.
    pub checked_elsewhere: bool,
}

impl Arrays<Vec<f32>> {
    /// Arrays in plain `Vec`s.
    pub fn plain(work: Work, items: usize) -> Result<Self> {
        let bytes = ((work.inputs() + 1) * items * size_of::<f32>()) as u64;
        if bytes > testkit::devices()[0].memory {
            return Err(format!(
                "{} needs {} GiB, more than this machine has",
                work.title(items),
                bytes >> 30
            )
            .into());
        }
        Self::new(work, || Ok(vec![0.0; items]))
    }

    /// Keeps only the first `items` elements of each array.
    pub fn truncate(&mut self, items: usize) {
        self.inputs.iter_mut().chain([&mut self.out]).for_each(|array| array.truncate(items));
    }
}

impl<A: HostArray> Arrays<A> {
    /// Arrays from `allocate`, whose lengths are one power of two, with every page touched.
    pub fn new(work: Work, allocate: impl Fn() -> Result<A>) -> Result<Self> {
        let filled = |which| {
            let mut array = allocate()?;
            array.par_iter_mut().with_min_len(PIECE).enumerate().for_each(|(i, x)| *x = input(which, i));
            Ok(array)
        };
        let inputs = (0..work.inputs()).map(filled).collect::<Result<_>>()?;
        let mut arrays = Self { work, inputs, out: allocate()?, checked_elsewhere: false };
        arrays.poison();
        Ok(arrays)
    }

    /// The number of items.
    pub fn items(&self) -> usize {
        self.out.len()
    }

    /// Tandem's job on them.
    pub fn job(&mut self) -> Job<'_> {
        let items = self.items();
        self.work.job(&self.inputs, &mut self.out, items)
    }

    /// The same arrays, for a peer.
    pub fn slices(&mut self) -> Slices<'_> {
        let inputs = [0, 1, 2].map(|which| self.inputs.get(which).map_or(&[][..], |array| &array[..]));
        Slices { work: self.work, grid: Grid::new(self.out.len()), inputs, out: &mut self.out }
    }

    /// Makes the whole output NaN.
    pub fn poison(&mut self) {
        self.checked_elsewhere = false;
        self.out.par_chunks_mut(PIECE).for_each(|piece| piece.fill(f32::NAN));
    }

    /// Checks that every element was written, and every 251st against ordinary Rust.
    pub fn check(&self) -> Result {
        let (work, grid) = (self.work, Grid::new(self.items()));
        let wrong = self.out.par_chunks(PIECE).enumerate().find_map_first(|(piece, values)| {
            // A fold has no early exit, and so is vectorised.
            let stride = if values.iter().fold(false, |any, value| any | value.is_nan()) { 1 } else { 251 };
            values.iter().zip(piece * PIECE..).step_by(stride).find_map(|(&found, index)| {
                let expected = work.plain([0, 1, 2].map(|which| input(which, index)), index, grid);
                let wrong = found.is_nan() || (found - expected).abs() > 1e-4;
                wrong.then(|| format!("item {index} is {found}, but should be {expected}"))
            })
        });
        wrong.map_or(Ok(()), |wrong| Err(wrong.into()))
    }

    /// A race on these arrays, with the output poisoned before each turn and checked after it.
    pub fn race<'a>(&'a mut self, group: &'a mut Group, name: &str) -> Race<'a, Self> {
        group
            .race(name, self)
            .before(|arrays| {
                arrays.poison();
                Ok(())
            })
            .check(|arrays| if arrays.checked_elsewhere { Ok(()) } else { arrays.check() })
    }
}

/// A workload's arrays, whatever owns them.
#[derive(Debug)]
pub struct Slices<'a> {
    pub(crate) work: Work,
    pub(crate) grid: Grid,
    /// Those that the work does not read are empty.
    pub(crate) inputs: [&'a [f32]; 3],
    pub(crate) out: &'a mut [f32],
}

impl Slices<'_> {
    /// Tandem's job on them.
    pub fn job(&mut self) -> Job<'_> {
        let items = self.out.len();
        self.work.job(&self.inputs, self.out, items)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_check_finds_one_unwritten_item_and_a_wrong_formula() {
        let mut arrays = Arrays::plain(Work::Triad, 1 << 17).unwrap();
        let fill = |scale: f32| (0..1 << 17).map(|i| input(0, i) + scale * input(1, i)).collect();
        arrays.out = fill(3.0);
        assert!(arrays.check().is_ok());
        arrays.out[70_001] = f32::NAN;
        assert!(arrays.check().unwrap_err().to_string().starts_with("item 70001 is NaN"));
        arrays.out = fill(3.001);
        assert!(arrays.check().is_err());
    }
}

//! The stages that look at bounds and offsets where those are, so that only a few numbers come home.

use bytemuck::Pod;
use gpu_kernel_macros::{kernel, kernel_fn};

use super::ready::sealed;
use super::runnable::Runnable;
use super::runner::Runner;
use super::stages::Stages;
use crate::args::{Input, LentMut, Memory, Offset, RawArray, check_offsets};
use crate::error::Error;
use crate::lang::{Index, Window};
use crate::tuning::OFFSET_SAMPLES;

/// Where a segment that starts at `bound` starts so many levels up, as `destination::tiled::segments` has it.
#[kernel_fn]
fn raised(mut bound: usize, segment: usize, levels: usize, chunk: usize) -> usize {
    for _ in 0..levels {
        bound = segment + 1 + (bound >> chunk.trailing_zeros());
    }
    bound
}

/// The level and the tile of an entry of `firsts`, and whether it is the one after the last tile, which has all segments.
#[kernel_fn]
fn place_of(
    mut entry: usize,
    segments: usize,
    [stride, chunk, mut items]: [usize; 3],
) -> (usize, usize, bool) {
    let mut level = 0;
    loop {
        let tiles = (items + stride - 1).checked_div(stride).unwrap_or(0);
        if entry <= tiles {
            return (level, entry, entry == tiles);
        }
        (entry, level, items) = (entry - tiles - 1, level + 1, raised(items, segments, 1, chunk));
    }
}

macro_rules! kernels {
    ($($module:ident $ty:ident)*) => {$(
        mod $module {
            use super::*;

            /// The length of a segment, which is huge if it ends before it starts, and its start.
            #[kernel]
            pub fn measure(bounds: Window<$ty, 1>) -> [usize; 2] {
                [(bounds.get(1, 0) as usize).wrapping_sub(bounds.get(0, 0) as usize), bounds.get(0, 0) as usize]
            }

            #[kernel]
            pub fn sample(at: Index, offsets: &[$ty], spacing: usize) -> usize {
                offsets[(at.flat() * spacing).min(offsets.len() - 1)] as usize
            }

            /// The number of segments that start before a tile. It cannot fail, so nothing is read back.
            #[kernel]
            pub fn first_segment(at: Index, bounds: &[$ty], tiling @ [stride, chunk, _]: [usize; 3]) -> usize {
                let (mut low, mut high) = (0, bounds.len() - 1);
                let (level, tile, is_end) = place_of(at.flat(), high, tiling);
                while low < high && !is_end {
                    let middle = (low + high) / 2;
                    if raised(bounds.get(middle).copied().unwrap_or(0) as usize, middle, level, chunk) < tile * stride {
                        low = middle + 1;
                    } else {
                        high = middle;
                    }
                }
                high
            }
        }
    )*};
}

kernels!(narrow u32 wide usize);

/// Bounds or offsets with one axis, borrowed.
pub(super) enum Bounds<'a> {
    Narrow(LentMut<'a, u32>),
    Wide(LentMut<'a, usize>),
}

/// Evaluates `$body` with `$array` as the bounds, and the kernels for their type in scope.
macro_rules! with_bounds {
    ($bounds:expr, $array:ident => $body:expr) => {
        match $bounds {
            #[allow(unused_imports)]
            Bounds::Narrow($array) => {
                use narrow::*;
                $body
            }
            #[allow(unused_imports)]
            Bounds::Wide($array) => {
                use wide::*;
                $body
            }
        }
    };
}

impl<'a> Bounds<'a> {
    pub fn new<A: Input<Item: Offset> + ?Sized>(array: &'a A) -> Self {
        // SAFETY: they have the elements' size and alignment, and are only read.
        unsafe {
            match size_of::<A::Item>() {
                4 => Self::Narrow(LentMut::new(array.__read())),
                _ => Self::Wide(LentMut::new(array.__read())),
            }
        }
    }

    pub fn array(&self) -> RawArray {
        with_bounds!(self, array => array.__read())
    }

    /// The same with one axis and no gaps, for which a box is copied.
    pub fn flattened<R: Runner>(mut self, runner: &mut R) -> Result<Self, R::Error> {
        fn flatten<T: Pod, R: Runner>(array: &mut LentMut<'_, T>, runner: &mut R) -> Result<(), R::Error> {
            let dense = runner.dense(array)?;
            // SAFETY: they are the same elements.
            *array = unsafe { LentMut::new(RawArray { shape: None, ..dense.__read() }) };
            Ok(())
        }
        with_bounds!(&mut self, array => flatten(array, runner))?;
        Ok(self)
    }

    /// Checks them against so many values, and gives the length of the longest segment and the end of the last.
    pub fn check<R: Runner>(&self, runner: &mut R, values: usize) -> Result<[usize; 2], R::Error> {
        let [longest, end] =
            with_bounds!(self, array => runner.serve(measure(array).over(array.__read().len).max()))?;
        if self.array().len == 0 || longest > end || end > values {
            let all = with_bounds!(self, array => runner.gather(array))?;
            check_offsets(&all, values, None).map_err(|problem| Error::Offsets { problem })?;
        }
        Ok([longest, end])
    }

    /// The `firsts` of all levels, one after another. `tiling` has the items of a tile, of a chunk and of the first level.
    pub fn firsts<R: Runner>(
        &self,
        runner: &mut R,
        entries: usize,
        tiling: [usize; 3],
    ) -> Result<Firsts, R::Error> {
        with_bounds!(self, array => {
            if let RawArray { memory: Memory::Host(start), len, .. } = array.__read() {
                // Found here, they need not fit any device.
                // SAFETY: they are borrowed, and there is at least one.
                let bounds = unsafe { std::slice::from_raw_parts(start.cast(), len) };
                let firsts = (0..entries).map(|at| first_segment::item(Index::new([entries], [at]), bounds, tiling));
                return Ok(Firsts::OnHost(firsts.collect()));
            }
            let mut firsts = runner.zeros(entries)?;
            runner.serve(first_segment(array, tiling).write(&mut firsts))?;
            Ok(Firsts::Scratch(firsts))
        })
    }
}

pub(super) enum Firsts {
    OnHost(Vec<usize>),
    Scratch(LentMut<'static, usize>),
}

/// The job that checks offsets against so many values. Unless they are few, it gives one of every two to some power, and
/// the last; that power; and the length of the longest row.
pub fn sample_offsets<'a, A: Input<Item: Offset> + ?Sized>(
    offsets: &'a A,
    values: usize,
) -> Option<impl Runnable<'a, Value = (Vec<usize>, u8, usize)> + use<'a, A>> {
    (offsets.len() > 2 * OFFSET_SAMPLES).then(|| Sample(Bounds::new(offsets), values))
}

struct Sample<'a>(Bounds<'a>, usize);

impl sealed::Sealed for Sample<'_> {}

#[diagnostic::do_not_recommend]
impl<'a> Runnable<'a> for Sample<'a> {
    type Value = (Vec<usize>, u8, usize);

    fn __run<R: Runner>(self, runner: &mut R) -> Result<Self::Value, R::Error> {
        let offsets = self.0.flattened(runner)?;
        let [longest, _] = offsets.check(runner, self.1)?;
        let rows = offsets.array().len - 1;
        let spacing = rows.div_ceil(OFFSET_SAMPLES).next_power_of_two();
        let mut samples = runner.zeros(rows.div_ceil(spacing) + 1)?;
        with_bounds!(&offsets, array => runner.serve(sample(array, spacing).write(&mut samples)))?;
        Ok((runner.gather(&samples)?, spacing.ilog2() as u8, longest))
    }
}

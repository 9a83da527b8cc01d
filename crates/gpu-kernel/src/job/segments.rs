//! The stages of sums of segments: one pass for each level that `destination::tiled::segments` describes.

use super::front::{Front, items_of};
use super::offsets::{Bounds, Firsts};
use super::ready::sealed;
use super::runnable::Runnable;
use super::runner::Runner;
use super::stages::Stages;
use crate::args::{Args, Input, LentMut, Operand, Output, RawArray, Share};
use crate::destination::{Step, Tiled, Tiler};
use crate::identity::constant;
use crate::lang::{Kernel, Number};
use crate::task::Role;
use crate::tuning::CROWDED_BELOW;

pub(super) struct Segments<'a, K: Kernel> {
    pub args: Args<'a>,
    pub bounds: Bounds<'a>,
    pub sums: LentMut<'a, K::Output>,
}

impl<K: Kernel> sealed::Sealed for Segments<'_, K> {}

#[diagnostic::do_not_recommend]
impl<'a, K: Kernel<Output: Number>> Runnable<'a> for Segments<'a, K> {
    type Value = ();

    fn __run<R: Runner>(mut self, runner: &mut R) -> Result<(), R::Error> {
        let (sums, bounds) = (self.sums.__write(), self.bounds.array().len);
        let items = items_of::<K>(&self.args, |_| match bounds.checked_sub(1) {
            Some(segments) if segments != sums.len => Err(format!(
                "{bounds} bounds make {segments} segments, but the destination has {} elements",
                sums.len
            )),
            _ => Ok(()),
        })?;
        runner.settle()?;
        let bounds = self.bounds.flattened(runner)?;
        let [longest, _] = bounds.check(runner, items)?;
        runner.attempt(!K::WRITES, |runner| {
            let front = Front::values::<K, R>(runner, &self.args)?;
            sum_levels::<K::Output, R>(runner, front, &bounds, longest, &sums)
        })?;
        if items == 0 {
            runner.serve(constant(bytemuck::Zeroable::zeroed()).write(&mut self.sums))?;
        }
        Ok(())
    }
}

fn sum_levels<T: Number, R: Runner>(
    runner: &mut R,
    mut front: Front<'_>,
    bounds: &Bounds<'_>,
    mut longest: usize,
    sums: &RawArray,
) -> Result<(), R::Error> {
    let (tiler, narrow) = (Tiler::segments::<T>(), matches!(bounds, Bounds::Narrow(_)));
    let tiled = |is_last, is_crowded| Tiled { tiler, step: Step::Chunks { narrow, is_last, is_crowded } };
    let (tile, chunk) = (tiled(true, true).stride(), tiled(true, true).overlap());
    let mut levels = vec![front.items];
    // A runner that only compiles has measured nothing, and is shown a level of each sort.
    while longest > chunk || runner.only_compiles() && levels.len() == 1 {
        levels.push(sums.len + 1 + levels[levels.len() - 1] / chunk);
        longest = longest / chunk + 2;
    }
    let entries = |levels: &[usize]| levels.iter().map(|items| items.div_ceil(tile) + 1).sum();
    let firsts = bounds.firsts(runner, entries(&levels), [tile, chunk, front.items])?;
    for level in 0..levels.len() {
        let (is_last, own) =
            (level + 1 == levels.len(), entries(&levels[..level])..entries(&levels[..=level]));
        let mut next = runner.zeros::<T>(if is_last { 0 } else { levels[level + 1] })?;
        let out = if is_last { sums.clone() } else { next.__write() };
        let task = |bounds_share, out_share| {
            let firsts = match &firsts {
                Firsts::OnHost(firsts) => firsts.__read(),
                Firsts::Scratch(firsts) => firsts.__read(),
            };
            let shared = if narrow { Operand::shared::<u32> } else { Operand::shared::<usize> };
            let arrays = [
                Operand::shared::<usize>(
                    "the first segments",
                    firsts,
                    Share::Tiles { tile, from: own.start, extra: 1 },
                ),
                shared("the bounds", bounds.array(), bounds_share),
                Operand::shared::<T>("the destination", out.clone(), out_share).overwritten(),
            ];
            front.task(
                tiled(is_last, front.items / CROWDED_BELOW < sums.len),
                front.role,
                arrays,
                &[bytemuck::bytes_of(&(level as u32)), bytemuck::bytes_of(&T::__NEUTRAL)],
            )
        };
        if runner.try_whole(&task(Share::first(sums.len + 1), Share::first(out.len))?)?.is_none() {
            let starts = match &firsts {
                Firsts::OnHost(firsts) => firsts[own.clone()].to_vec(),
                Firsts::Scratch(firsts) => runner.gather(firsts)?[own.clone()].to_vec(),
            };
            let mut places = starts.clone();
            if !is_last {
                places.iter_mut().enumerate().for_each(|(at, place)| *place += at * (tile / chunk));
                places[starts.len() - 1] = out.len;
            }
            let [starts, places] =
                [(starts, 1), (places, 0)].map(|(starts, margin)| Share::Listed { tile, starts, margin });
            runner.run(&task(starts, places)?)?;
        }
        front = Front::of(&next, Role::Serving);
    }
    Ok(())
}

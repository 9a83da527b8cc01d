//! The stages of scans and filters. `destination::tiled` says what each does.
//!
//! Where one worker has all the arrays, they can be a single pass that looks back. Otherwise the first pass finds the
//! tiles' totals, a much smaller scan makes carries of those, and the second pass writes the results.

use std::marker::PhantomData;

use bytemuck::Pod;

use super::front::{Front, items_of};
use super::ready::sealed;
use super::runnable::Runnable;
use super::runner::Runner;
use super::stages::Stages;
use crate::args::{Args, Input, LentMut, Operand, Output, RawArray, Share};
use crate::destination::{BuiltIn, Carry, Partial, Step, Tiled, Tiler};
use crate::entry::LONGEST_LAUNCH;
use crate::error::Error;
use crate::identity::constant;
use crate::lang::{Kernel, Sum};
use crate::task::{Role, Task};
use crate::tuning::LARGEST_LOOKED_BACK;

const OUT: &str = "the destination";

pub(super) struct Scan<'a, K: Kernel, V> {
    pub args: Args<'a>,
    pub out: LentMut<'a, K::Output>,
    pub tiler: &'static Tiler,
    pub exclusive: bool,
    /// Makes the job's value of the last prefix, if there is any item.
    pub value: fn(Option<K::Output>) -> V,
}

impl<K: Kernel, V> sealed::Sealed for Scan<'_, K, V> {}

#[diagnostic::do_not_recommend]
impl<'a, K: Kernel, V> Runnable<'a> for Scan<'a, K, V> {
    type Value = V;

    fn __run<R: Runner>(mut self, runner: &mut R) -> Result<V, R::Error> {
        let out = self.out.__write();
        let items = items_of::<K>(&self.args, |items| match out.len.checked_sub(items) {
            Some(0) => Ok(()),
            Some(1) if self.exclusive => Ok(()),
            _ => Err(format!("{OUT} has {} elements, but there are {items} items", out.len)),
        })?;
        let total = runner.attempt(!K::WRITES, |runner| {
            let front = Front::values::<K, R>(runner, &self.args)?;
            scan::<K::Output, R>(runner, &front, self.tiler, out.clone(), self.exclusive)
        })?;
        if items < out.len && items == 0 {
            runner.serve(constant(bytemuck::Zeroable::zeroed()).write(&mut self.out))?;
        }
        Ok((self.value)(total))
    }
}

fn total<T: Pod>(partial: &Partial) -> Option<T> {
    bytemuck::try_pod_read_unaligned(partial.parts().1).ok().filter(|_| !partial.is_empty())
}

/// Runs the task that `with` makes for a carry, if the job can be a single pass.
fn in_one_pass<'a, R: Runner>(
    runner: &mut R,
    (front, tiler): (&Front<'a>, &Tiler),
    with: impl Fn(Carry) -> Result<Task<'a>, Error>,
) -> Result<Option<Partial>, R::Error> {
    if front.items <= tiler.places() {
        let task = with(Carry::None)?;
        (if front.role == Role::Serving { runner.run_in_place(&task) } else { runner.run(&task) }).map(Some)
    } else if front.items <= LONGEST_LAUNCH && tiler.size <= LARGEST_LOOKED_BACK {
        runner.try_whole(&with(Carry::LookBack)?)
    } else {
        Ok(None)
    }
}

/// Runs the first pass over so many tiles, and gives their carries and the carry after the last.
fn carries<T: Pod, R: Runner>(
    runner: &mut R,
    (front, tiler): (&Front<'_>, &'static Tiler),
    tiles: usize,
    of_totals: &'static Tiler,
) -> Result<LentMut<'static, T>, R::Error> {
    let (mut totals, mut carries) = (runner.zeros::<T>(tiles)?, runner.zeros::<T>(tiles + 1)?);
    let share = Operand::shared::<T>(
        "the totals",
        totals.__write(),
        Share::Tiles { tile: tiler.places(), from: 0, extra: 0 },
    );
    runner.run(&front.task(
        Tiled { tiler, step: Step::Totals },
        front.role.halved(0),
        [share.overwritten()],
        &[],
    )?)?;
    scan::<T, R>(runner, &Front::of(&totals, Role::Serving), of_totals, carries.__write(), true)?;
    Ok(carries)
}

fn given<T: Pod>(carries: &LentMut<'static, T>, tiler: &Tiler) -> Operand {
    Operand::shared::<T>(
        "the carries",
        carries.__read(),
        Share::Tiles { tile: tiler.places(), from: 0, extra: 1 },
    )
}

fn scan<T: Pod, R: Runner>(
    runner: &mut R,
    front: &Front<'_>,
    tiler: &'static Tiler,
    out: RawArray,
    exclusive: bool,
) -> Result<Option<T>, R::Error> {
    let out = Operand::shared::<T>(OUT, out, Share::Items).overwritten();
    let tiled = |carry| Tiled { tiler, step: Step::Prefixes { carry, exclusive } };
    if let Some(partial) =
        in_one_pass(runner, (front, tiler), |carry| front.task(tiled(carry), front.role, [out.clone()], &[]))?
    {
        return Ok(total(&partial));
    }
    let carries = carries::<T, R>(runner, (front, tiler), front.items / tiler.places(), tiler)?;
    // Otherwise each piece on the CPU might fetch its own few from a device that is busy with transfers.
    runner.tally(&carries, 0, |_, _, _| {})?;
    let task = front.task(tiled(Carry::Given), front.role.halved(1), [given(&carries, tiler), out], &[])?;
    Ok(total(&runner.run(&task)?))
}

pub(super) struct Filter<'a, K, T> {
    pub args: Args<'a>,
    pub out: LentMut<'a, T>,
    pub kernel: PhantomData<fn() -> K>,
}

impl<K, T> sealed::Sealed for Filter<'_, K, T> {}

#[diagnostic::do_not_recommend]
impl<'a, K: Kernel, T: Pod> Runnable<'a> for Filter<'a, K, T> {
    type Value = usize;

    fn __run<R: Runner>(mut self, runner: &mut R) -> Result<usize, R::Error> {
        let out = self.out.__write();
        let kept = runner.attempt(!K::WRITES, |runner| {
            let front = Front::options::<K, T, R>(runner, &self.args)?;
            filter::<T, R>(runner, &front, &out)
        })?;
        if kept > out.len {
            return Err(Error::arguments(
                K::NAME,
                format!("it keeps {kept} items, but {OUT} has {} elements: a filter does not grow it, so make room first", out.len),
            )
            .into());
        }
        Ok(kept)
    }
}

/// Gives the number of items that are kept. If that is too many for `out`, it may write any of them.
fn filter<T: Pod, R: Runner>(runner: &mut R, front: &Front<'_>, out: &RawArray) -> Result<usize, R::Error> {
    let (tiler, share) =
        (Tiler::filter::<T>(), |share| Operand::shared::<T>(OUT, out.clone(), share).overwritten());
    let tiled = |carry| Tiled { tiler, step: Step::Kept { carry } };
    // How far it writes is not known yet, and the elements beyond that must stay.
    let any = Operand { reads: true, ..share(Share::first(front.items)) };
    if let Some(partial) =
        in_one_pass(runner, (front, tiler), |carry| front.task(tiled(carry), front.role, [any.clone()], &[]))?
    {
        return Ok(total(&partial).unwrap_or(0));
    }
    let (tile, counter) = (tiler.places(), Tiler::scan::<usize, BuiltIn<usize, Sum>>());
    let carries = carries::<usize, R>(runner, (front, tiler), front.items.div_ceil(tile), counter)?;
    let starts = runner.gather(&carries)?;
    let kept = starts[starts.len() - 1];
    if kept <= out.len {
        let arrays = [given(&carries, tiler), share(Share::Listed { tile, starts, margin: 0 })];
        runner.run(&front.task(tiled(Carry::Given), front.role.halved(1), arrays, &[])?)?;
    }
    Ok(kept)
}

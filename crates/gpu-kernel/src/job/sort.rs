//! The stages of a sort.
//!
//! Where one worker has all of the data, it sorts that as one run. Anywhere else the data is cut into *runs*, which are
//! sorted into a spare copy. Samples of those give splitters that cut each run into as many parts as there are runs. The
//! parts are exchanged back, so that each *bucket* has the keys between two splitters, and the buckets are sorted in place.
//!
//! Some whole copy of the elements outlasts each stage, from which they are put back if that stage fails.

use std::sync::Arc;

use bytemuck::Pod;

use super::ready::sealed;
use super::runnable::Runnable;
use super::runner::{Column, Move, Runner};
use super::stages::Stages;
use crate::access::Access;
use crate::args::{Args, InOut, Input, LentMut, Operand, Share};
use crate::error::Error;
use crate::identity::each;
use crate::order::{Ranked, bits_of};
use crate::sort::{NAME, Runs, Spare};
use crate::task::{Body, Role, Task};
use crate::tuning::{LONGEST_RUN_BYTES, MOST_SORT_RUNS, SHORTEST_RUN, SORT_RUNS};

/// The job that sorts integers or floats, from the lowest up. Floats are ordered as by `total_cmp`.
///
/// It needs room for one more copy of them. If it fails or is cancelled they are all still there, in some order, unless
/// a device was lost with the only copy.
///
/// ```
/// let mut keys = [2.5, -1.0, 0.0];
/// gpu_kernel::Launcher::new(&gpu_mem::Device::open("cpu")?).run(gpu_kernel::sort(&mut keys))?;
/// assert_eq!(keys, [-1.0, 0.0, 2.5]);
/// # Ok::<(), gpu_kernel::Error>(())
/// ```
pub fn sort(keys: &mut (impl InOut<Item: Ranked> + ?Sized)) -> impl Runnable<'_, Value = ()> {
    Sort::<_, ()> { keys: keys.as_output(), values: None }
}

/// As [`sort`], with a value that moves with each key. Equal keys keep their order.
///
/// ```
/// let (mut keys, mut values) = ([2, 1, 2], [10, 20, 5]);
/// gpu_kernel::Launcher::new(&gpu_mem::Device::open("cpu")?).run(gpu_kernel::sort_by_key(&mut keys, &mut values))?;
/// assert_eq!((keys, values), ([1, 2, 2], [20, 10, 5]));
/// # Ok::<(), gpu_kernel::Error>(())
/// ```
pub fn sort_by_key<'a>(
    keys: &'a mut (impl InOut<Item: Ranked> + ?Sized),
    values: &'a mut (impl InOut + ?Sized),
) -> impl Runnable<'a, Value = ()> {
    Sort { keys: keys.as_output(), values: Some(values.as_output()) }
}

struct Sort<'a, K, V> {
    keys: LentMut<'a, K>,
    values: Option<LentMut<'a, V>>,
}

impl<K, V> sealed::Sealed for Sort<'_, K, V> {}

#[diagnostic::do_not_recommend]
impl<'a, K: Ranked, V: Pod> Runnable<'a> for Sort<'a, K, V> {
    type Value = ();

    fn __run<R: Runner>(mut self, runner: &mut R) -> Result<(), R::Error> {
        let len = self.keys.__read().len;
        if let Some(values) = self.values.as_ref().map(|it| it.__read().len).filter(|&values| values != len) {
            return Err(Error::arguments(NAME, format!("there are {len} keys, but {values} values")).into());
        }
        runner.settle()?;
        let mut values = self.values.filter(|_| size_of::<V>() > 0);
        let (keys, dense_values) =
            (runner.dense(&self.keys)?, values.as_ref().map(|it| runner.dense(it)).transpose()?);
        let mut data = vec![Operand::new::<K>("the keys", keys.__read(), Access::Share)];
        data.extend(
            dense_values.iter().map(|it| Operand::new::<V>("the values", it.__read(), data[0].access)).next(),
        );
        let runs = Runs::new(K::__ORDER, size_of::<K>(), (size_of::<V>(), align_of::<V>()), len);
        let sorter = Sorter { runs, len, data };
        let mut spare = |runner: &mut R| -> Result<_, R::Error> {
            let values = (sorter.data.len() > 1).then(|| runner.scratch::<V>(len.into())).transpose()?;
            let arrays = [runner.scratch::<K>(len.into())?].into_iter().chain(values);
            Ok(sorter.data.iter().zip(arrays).map(|(operand, array)| operand.alike(array, false)).collect())
        };
        let sorted = sorter.sort::<K, R>(runner, &mut spare);
        // Even a sort that fails may have moved the elements, and a key must stay beside its value.
        let keys = put_back(runner, &keys, &mut self.keys);
        let values =
            dense_values.zip(values.as_mut()).map_or(Ok(()), |(dense, to)| put_back(runner, &dense, to));
        sorted.and(keys).and(values)
    }
}

fn put_back<T: Pod, R: Runner>(
    runner: &mut R,
    dense: &LentMut<'_, T>,
    array: &mut LentMut<'_, T>,
) -> Result<(), R::Error> {
    if array.__read().pitch.is_some() { runner.serve(each(dense).write(array)) } else { Ok(()) }
}

/// The keys, and the values if there are any.
type Side = Vec<Operand>;

struct Sorter {
    runs: Runs,
    len: usize,
    data: Side,
}

impl Sorter {
    fn sort<K: Ranked, R: Runner>(
        &self,
        runner: &mut R,
        new_spare: &mut dyn FnMut(&mut R) -> Result<Side, R::Error>,
    ) -> Result<(), R::Error> {
        if R::HAS_ALL_ITEMS {
            let spare = new_spare(runner)?;
            if self.sort_whole(runner, &spare)? {
                return Ok(());
            }
        }
        // A piece has a run and its copy, or a bucket, which is at most twice as long.
        let bytes = LONGEST_RUN_BYTES.min(runner.largest_piece() / 3);
        let run = (self.len / SORT_RUNS)
            .max(SHORTEST_RUN)
            .min(bytes / self.data.iter().map(|it| it.size).sum::<usize>())
            .max(self.len.div_ceil(MOST_SORT_RUNS))
            .max(1);
        let (spare, moves, starts) = runner.attempt(true, |runner| {
            let (spare, passes) = (new_spare(runner)?, if self.len > run { 2 } else { 1 });
            let task = self.task(Spare::Target, [&self.data, &spare], run, Share::Items)?;
            runner.run(&task.with_role(Role::Pass { number: 0, of: passes }))?;
            let (moves, starts) =
                if self.len > run { plan::<K, R>(runner, &spare[0], run)? } else { (self.all(), Vec::new()) };
            self.restore(runner, &spare, &moves)?;
            Ok((spare, moves, starts))
        })?;
        if starts.is_empty() {
            return Ok(());
        }
        let task =
            self.task(Spare::None, [&self.data, &[]], run, Share::Listed { tile: run, starts, margin: 0 })?;
        let task = task.with_role(Role::Pass { number: 1, of: 2 });
        runner.attempt(true, |runner| match runner.run(&task) {
            Err(error) => self.restore(runner, &spare, &moves).and(Err(error)),
            Ok(_) => Ok(()),
        })
    }

    /// Returns whether one worker has sorted it.
    fn sort_whole<R: Runner>(&self, runner: &mut R, spare: &[Operand]) -> Result<bool, R::Error> {
        if self.data.iter().all(|operand| runner.is_backed_up(&operand.array())) {
            let task = self.task(Spare::Room, [&self.data, spare], self.len, Share::Items)?;
            return Ok(runner.try_whole(&task)?.is_some());
        }
        // Each pass is a stage, so that one side is whole if it fails.
        let passes = self.runs.key_size.next_multiple_of(2);
        for pass in 0..passes {
            let (digit, is_back) = (pass.min(self.runs.key_size - 1), pass % 2 == 1);
            let sorter = Self {
                runs: Runs { digits: digit..digit + 1, ..self.runs.clone() },
                len: self.len,
                data: Vec::new(),
            };
            let sides = if is_back { [spare, &self.data] } else { [&self.data, spare] };
            let task = sorter.task(Spare::Target, sides, self.len, Share::Items)?;
            let ran = runner.try_whole(&task.with_role(Role::Pass { number: pass as u8, of: passes as u8 }));
            if !matches!(ran, Ok(Some(_))) {
                is_back.then(|| self.restore(runner, spare, &self.all())).transpose()?;
                return ran.map(|_| false);
            }
        }
        Ok(true)
    }

    fn all(&self) -> Vec<Move> {
        vec![Move { from: 0, to: 0, len: self.len }]
    }

    /// Fills the caller's arrays from the spare ones.
    fn restore<R: Runner>(&self, runner: &mut R, spare: &[Operand], moves: &[Move]) -> Result<(), R::Error> {
        let column =
            |(from, to): (&Operand, &Operand)| Column { from: from.array(), to: to.array(), size: to.size };
        // SAFETY: the job borrows the data, which is as long as the spare, and the moves are of each element once.
        unsafe { runner.exchange(&Vec::from_iter(spare.iter().zip(&self.data).map(column)), moves) }
    }

    fn task(
        &self,
        spare: Spare,
        [first, second]: [&[Operand]; 2],
        run: usize,
        share: Share,
    ) -> Result<Task<'static>, Error> {
        let (mut args, share) = (Args::default(), Some(Arc::new(share)));
        let shared = |it: &Operand| Operand { access: Access::Share, share: share.clone(), ..it.clone() };
        args.operands.extend(first.iter().map(|it| Operand { writes: spare != Spare::Target, ..shared(it) }));
        args.operands.extend(second.iter().map(|it| shared(it).overwritten()));
        (args.over, args.granule) = (Some(self.len.into()), run.max(1));
        Task::new(args, Body::Handwritten(Arc::new(Runs { spare, ..self.runs.clone() })), &[])
    }
}

/// Given sorted runs, finds the moves that make buckets of them, and where each bucket starts.
///
/// Keys are told apart by their positions, so equal ones keep their order, and no bucket is longer than two runs.
fn plan<K: Ranked, R: Runner>(
    runner: &mut R,
    keys: &Operand,
    run: usize,
) -> Result<(Vec<Move>, Vec<usize>), R::Error> {
    // SAFETY: it is scratch, of such keys.
    let (len, keys) = (keys.len, unsafe { LentMut::<K>::new(keys.array()) });
    let key = |bytes: &[u8], at: usize| {
        K::__ORDER
            .key(bits_of::<K>(bytemuck::pod_read_unaligned(&bytes[at * size_of::<K>()..][..size_of::<K>()])))
    };
    let runs = len.div_ceil(run);
    let positions = (0..len)
        .step_by(run)
        .flat_map(|start| (start..len.min(start + run)).step_by(run.div_ceil(runs.max(16))));
    let samples = runner.tally(&keys, positions.clone().count(), |first, bytes, samples| {
        for (sample, at) in samples.iter_mut().zip(positions.clone()) {
            if (first..first + bytes.len() / size_of::<K>()).contains(&at) {
                *sample = key(bytes, at - first);
            }
        }
    })?;
    let mut samples = Vec::from_iter(samples.into_iter().zip(positions));
    samples.sort_unstable();
    let splitters = Vec::from_iter((1..runs).map(|bucket| samples[bucket * samples.len() / runs]));

    // For each run, how many of its keys are below each splitter. The searches go in step, so their loads overlap.
    let cuts = runner.tally(&keys, runs * splitters.len(), |first, bytes, cuts| {
        for (number, cuts) in cuts.chunks_mut(splitters.len()).enumerate() {
            let start = first.max(number * run);
            let mut left =
                (first + bytes.len() / size_of::<K>()).min((number + 1) * run).saturating_sub(start);
            while left > 0 {
                let step = left.div_ceil(2);
                for (cut, splitter) in cuts.iter_mut().zip(&splitters) {
                    let at = start + *cut as usize + step - 1;
                    *cut += step as u64 * u64::from((key(bytes, at - first), at) < *splitter);
                }
                left -= step;
            }
        }
    })?;
    let (mut moves, mut starts, mut to) = (Vec::new(), vec![0], 0);
    let mut next = Vec::from_iter((0..len).step_by(run));
    for bucket in 0..runs {
        for (number, from) in next.iter_mut().enumerate() {
            let cut = if bucket + 1 < runs { cuts[number * splitters.len() + bucket] as usize } else { run };
            // A device that went wrong without a word could have left a run unsorted.
            let end = len.min(number * run + cut).max(*from);
            moves.extend((end > *from).then_some(Move { from: *from, to, len: end - *from }));
            (to, *from) = (to + end - *from, end);
        }
        starts.push(to);
    }
    Ok((moves, starts))
}

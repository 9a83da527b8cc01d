//! Choosing each worker's region before a job starts.
//!
//! The candidates are each worker alone, a split that balances the learned costs and, for resident
//! arrays, the layout they already have. A candidate's score is its predicted time plus the cost of
//! moving data into place, spread over the jobs expected to follow. A worker that has never been
//! measured gets a hopeful guess, so that it is tried whenever it might pay.

use std::ops::Range;

use super::balance::{self, Line};
use super::{CPU, Cost, History, PerWorker, Work, Worker};
use crate::tuning::{
    HYSTERESIS, KEEP_MARGIN, RETRIAL_RATIO, SPARE, SPLIT_MARGIN, TRIAL_RATIO, TRIAL_SECONDS,
};

/// The region of each worker.
pub(crate) type Layout = PerWorker<Range<usize>>;

/// Where a job's resident arrays are.
pub(crate) struct Residence<'a> {
    /// The regions that they were last used with, if any.
    pub layout: Option<Layout>,
    /// The seconds per job that it would cost to give a worker these items: the time to move what it
    /// lacks, divided by the number of jobs that the data is expected to stay for.
    pub moving: &'a dyn Fn(usize, &Range<usize>) -> f64,
}

/// Why the regions are what they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Strategy {
    /// The user fixed the shares.
    Fixed,
    /// One worker is as fast as any split.
    Alone,
    /// One worker is being measured without the others.
    Trial,
    /// A split that includes workers not measured yet.
    Probe,
    /// A split in proportion to measured rates.
    Balanced,
    /// The resident arrays stay where they are.
    Kept,
}

/// The plan that a job starts with.
#[derive(Clone, Debug)]
pub(crate) struct Choice {
    pub strategy: Strategy,
    pub regions: Layout,
    pub costs: PerWorker<Cost>,
    pub predicted: f64,
    /// Whether that is the measured time of its only worker.
    pub is_timed: bool,
    /// The predicted time of the fastest device alone, if any can take part.
    pub on_a_device: Option<f64>,
    pub resident: bool,
}

impl Choice {
    /// The workers that have a region.
    pub fn workers(&self) -> impl Iterator<Item = usize> {
        self.regions.iter().enumerate().filter(|(_, region)| !region.is_empty()).map(|(worker, _)| worker)
    }
}

/// The plan for shares that the user fixed. The shares of absent workers go to the others.
pub(crate) fn fixed(history: &History, workers: &[Option<Worker>], work: &Work, shares: &[f64]) -> Choice {
    let mut weights: PerWorker<f64> =
        workers.iter().zip(shares).map(|(w, &share)| w.map_or(0.0, |_| share)).collect();
    if weights.iter().all(|&weight| weight == 0.0) {
        weights = workers.iter().map(|worker| f64::from(u8::from(worker.is_some()))).collect();
    }
    let model = Model::new(history, workers, work);
    let regions = balance::regions(work, &weights);
    let predicted = model.time(&regions);
    Choice {
        strategy: Strategy::Fixed,
        is_timed: model.timed(&regions).is_some(),
        on_a_device: model.on_a_device(),
        regions,
        costs: model.costs,
        predicted,
        resident: false,
    }
}

/// The best plan for `workers`, where `None` stands for one that cannot take part. At least one can.
pub(crate) fn choose(
    history: &History,
    workers: &[Option<Worker>],
    work: &Work,
    residence: Option<&Residence<'_>>,
) -> Choice {
    let model = Model::new(history, workers, work);
    let score = |regions: &Layout| {
        let moving = |residence: &Residence<'_>| {
            let used = regions.iter().enumerate().filter(|(_, region)| !region.is_empty());
            used.map(|(worker, region)| (residence.moving)(worker, region)).sum::<f64>()
        };
        model.time(regions) + residence.map_or(0.0, moving)
    };

    let solos = model.lines.iter().map(|line| (score(&model.solo(line.worker)), line.worker));
    let (mut lowest, fastest) = solos.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or((0.0, 0));
    let (mut strategy, mut regions) = (Strategy::Alone, model.solo(fastest));

    if let Some(split) = model.split() {
        let probing =
            split.iter().zip(&model.costs).any(|(region, cost)| !region.is_empty() && !cost.measured);
        let margin = if residence.is_some() { HYSTERESIS } else { SPLIT_MARGIN };
        let promised = score(&split);
        let beats = |line: &Line| model.time(&split) * margin < model.time(&model.solo(line.worker));
        if (promised < lowest && model.lines.iter().all(beats)) || (probing && residence.is_none()) {
            strategy = if probing { Strategy::Probe } else { Strategy::Balanced };
            (lowest, regions) =
                (promised, if probing && residence.is_some() { model.temper(split) } else { split });
        }
    }
    match residence {
        Some(Residence { layout: Some(layout), .. }) => {
            let stays = |kept: &Layout| {
                let margin = if strategy == Strategy::Alone && is_split(kept) {
                    1.0 / KEEP_MARGIN
                } else {
                    HYSTERESIS
                };
                score(kept) <= lowest * margin
            };
            if let Some(kept) = model.rescale(layout).filter(stays) {
                (strategy, regions) = (Strategy::Kept, kept);
            }
        }
        None if strategy == Strategy::Balanced => {
            if let Some(worker) = model.due_a_trial(lowest) {
                (strategy, regions) = (Strategy::Trial, model.solo(worker));
            }
        }
        _ => {}
    }
    let predicted = model.time(&regions);
    Choice {
        strategy,
        is_timed: model.timed(&regions).is_some(),
        on_a_device: model.on_a_device(),
        regions,
        costs: model.costs,
        predicted,
        resident: residence.is_some(),
    }
}

fn is_split(regions: &Layout) -> bool {
    regions.iter().filter(|region| !region.is_empty()).count() > 1
}

/// Predicts how long a plan takes.
struct Model<'a> {
    history: &'a History,
    workers: &'a [Option<Worker>],
    work: &'a Work,
    costs: PerWorker<Cost>,
    /// One for each worker that can take part.
    lines: PerWorker<Line>,
}

impl<'a> Model<'a> {
    fn new(history: &'a History, workers: &'a [Option<Worker>], work: &'a Work) -> Self {
        let items = work.items.len().max(1) as f64;
        let learned = |worker: &Worker| {
            let record = history.record(worker.id)?;
            let alone = record.alone.estimate().map(|cost| (cost - worker.latency / items).max(cost / 8.0));
            let per_item = record.shared.estimate().or(alone)?;
            Some(Cost { per_item, measured: record.shared.is_settled() || record.alone.is_settled() })
        };
        let mut costs: PerWorker<Option<Cost>> =
            workers.iter().map(|w| w.as_ref().and_then(learned)).collect();
        let known = workers
            .iter()
            .zip(&costs)
            .filter_map(|(w, cost)| Some(cost.as_ref()?.per_item * w.as_ref()?.speed));
        let yardstick = known.min_by(f64::total_cmp).unwrap_or(0.0);
        let mut lines = PerWorker::new();
        for (index, (worker, cost)) in workers.iter().zip(&mut costs).enumerate() {
            let Some(worker) = worker else { continue };
            let guess = Cost { per_item: (yardstick / worker.speed).max(worker.floor), measured: false };
            let cost = cost.get_or_insert(guess);
            if !cost.measured && worker.streams {
                // A first run is too cold to bench a device on, and a second probe is cheap.
                cost.per_item = cost.per_item.min(guess.per_item * 4.0);
            }
            lines.push(Line { worker: index, latency: worker.latency, per_item: cost.per_item });
        }
        Self {
            history,
            workers,
            work,
            costs: costs.iter().map(|cost| cost.unwrap_or_default()).collect(),
            lines,
        }
    }

    fn solo(&self, worker: usize) -> Layout {
        let Range { start, end } = self.work.items;
        (0..self.workers.len())
            .map(|other| if other <= worker { start } else { end }..if other < worker { start } else { end })
            .collect()
    }

    /// The balanced split, if more than one worker is worth having in it.
    fn split(&self) -> Option<Layout> {
        if self.lines.len() < 2 {
            return None;
        }
        let mut lines = self.lines.clone();
        balance::drop_slowest(&mut lines, self.work.items.len(), SPARE);
        let time = balance::finish_time(&lines, self.work.items.len());
        let mut weights: PerWorker<f64> = self.workers.iter().map(|_| 0.0).collect();
        lines.iter().for_each(|line| weights[line.worker] = line.items_by(time));
        Some(balance::regions(self.work, &weights)).filter(is_split)
    }

    /// Cuts down the regions of unmeasured workers that are expected to be the slower kind. Resident
    /// borders hardly move within a job, so a hopeful guess would hold everyone up.
    fn temper(&self, split: Layout) -> Layout {
        let speed = |worker: usize| self.workers[worker].map_or(0.0, |worker| worker.speed);
        let top_speed = (0..split.len()).map(speed).fold(0.0, f64::max);
        let weight = |(worker, region): (usize, &Range<usize>)| {
            let doubtful = !self.costs[worker].measured && speed(worker) < top_speed;
            region.len().min(if doubtful { self.work.items.len().div_ceil(64) } else { usize::MAX }) as f64
        };
        balance::regions(self.work, &split.iter().enumerate().map(weight).collect::<PerWorker<f64>>())
    }

    /// `layout` for this job's items, if all of its workers can take part.
    fn rescale(&self, layout: &Layout) -> Option<Layout> {
        let absent = |worker: usize| self.workers.get(worker).is_none_or(Option::is_none);
        if layout.iter().enumerate().any(|(worker, region)| !region.is_empty() && absent(worker)) {
            return None;
        }
        let items = layout.first()?.start..layout.last()?.end;
        let legal =
            layout.iter().all(|region| region.start.is_multiple_of(self.work.granule) || region.is_empty());
        if items == self.work.items && legal && layout.len() == self.workers.len() {
            return Some(layout.clone());
        }
        let size = |worker: usize| layout.get(worker).map_or(0.0, |region| region.len() as f64);
        let weights: PerWorker<f64> = (0..self.workers.len()).map(size).collect();
        (!items.is_empty()).then(|| balance::regions(self.work, &weights))
    }

    fn time(&self, regions: &Layout) -> f64 {
        let used = self.lines.iter().filter(|line| !regions[line.worker].is_empty());
        let modelled = used.map(|line| line.time(regions[line.worker].len())).fold(0.0, f64::max);
        let friction = self.history.friction.estimate().filter(|_| is_split(regions));
        self.timed(regions).unwrap_or(modelled * friction.unwrap_or(1.0))
    }

    fn on_a_device(&self) -> Option<f64> {
        let devices = self.lines.iter().filter(|line| line.worker != CPU);
        devices.map(|line| self.time(&self.solo(line.worker))).reduce(f64::min)
    }

    /// The measured time of a plan that has only one worker.
    fn timed(&self, regions: &Layout) -> Option<f64> {
        let only = regions.iter().position(|region| !region.is_empty()).filter(|_| !is_split(regions))?;
        Some(self.measured_alone(only)?.0)
    }

    /// The job's time on `worker` alone, and whether that rests on more than one run.
    fn measured_alone(&self, worker: usize) -> Option<(f64, bool)> {
        let alone = &self.history.record(self.workers[worker]?.id)?.alone;
        Some((alone.estimate()? * self.work.items.len() as f64, alone.is_settled()))
    }

    /// A worker that might beat the split if it had the memory bus to itself, and has not been tried.
    fn due_a_trial(&self, split_time: f64) -> Option<usize> {
        if split_time > TRIAL_SECONDS || !self.history.friction.is_settled() {
            return None;
        }
        let due = |line: &&Line| match self.measured_alone(line.worker) {
            None => line.time(self.work.items.len()) < TRIAL_RATIO * split_time,
            Some((time, settled)) => !settled && time < RETRIAL_RATIO * split_time,
        };
        self.lines.iter().find(due).map(|line| line.worker)
    }
}

//! Dividing items among workers so that all finish together.

use std::ops::Range;

use super::{PerWorker, Work};

/// A worker's time for `n` items is `latency + n * per_item`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Line {
    pub worker: usize,
    pub latency: f64,
    pub per_item: f64,
}

impl Line {
    pub fn time(&self, items: usize) -> f64 {
        self.latency + items as f64 * self.per_item
    }

    /// How many items it finishes by `time`.
    pub fn items_by(&self, time: f64) -> f64 {
        ((time - self.latency) / self.per_item).max(0.0)
    }
}

/// The earliest time by which `lines` can finish `items` between them.
///
/// Workers join in order of latency for as long as they could start before the others are done.
pub(super) fn finish_time(lines: &[Line], items: usize) -> f64 {
    let mut lines: PerWorker<Line> = lines.into();
    lines.sort_by(|a, b| a.latency.total_cmp(&b.latency));
    let (mut time, mut rate, mut owed) = (f64::INFINITY, 0.0, items as f64);
    for line in lines {
        if line.latency >= time {
            break;
        }
        rate += 1.0 / line.per_item;
        owed += line.latency / line.per_item;
        time = owed / rate;
    }
    time
}

/// Leaves out the slowest workers, for as long as together they would do under `spare` of the items:
/// each one is a chance for a late piece, and these have next to nothing to give in return.
pub(super) fn drop_slowest(lines: &mut PerWorker<Line>, items: usize, spare: f64) {
    let time = finish_time(lines, items);
    lines.sort_by(|a, b| b.items_by(time).total_cmp(&a.items_by(time)));
    let mut given_up = 0.0;
    while let [_, .., last] = lines[..] {
        given_up += last.items_by(time);
        if given_up > spare * items as f64 {
            break;
        }
        lines.pop();
    }
}

/// Contiguous regions in worker order, sized in proportion to `weights`.
pub(super) fn regions(work: &Work, weights: &[f64]) -> PerWorker<Range<usize>> {
    let total: f64 = weights.iter().sum();
    let items = work.items.len();
    let size = |weight: f64| (weight / total * items as f64).round() as usize;
    let smallest = weights.iter().filter(|&&weight| weight > 0.0).map(|&weight| size(weight)).min();
    let last = weights.iter().rposition(|&weight| weight > 0.0);
    let (mut start, mut so_far) = (work.items.start, 0.0);
    let region = |(worker, &weight): (usize, &f64)| {
        so_far += weight;
        let rest = start..work.items.end;
        let end = if Some(worker) == last {
            rest.end
        } else if weight > 0.0 {
            work.cut(work.items.start.saturating_add(size(so_far)), smallest.unwrap_or(0) / 8, &rest)
        } else {
            start
        };
        std::mem::replace(&mut start, end)..end
    };
    weights.iter().enumerate().map(region).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_worker_that_starts_too_late_changes_nothing() {
        let quick = Line { worker: 0, latency: 0.0, per_item: 1.0 };
        let late = Line { worker: 1, latency: 20.0, per_item: 1.0 };
        assert_eq!(finish_time(&[late, quick], 10), 10.0);
        assert_eq!(finish_time(&[late, quick], 40), 30.0);
    }

    #[test]
    fn regions_tile_the_items_on_granule_boundaries() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let granule = random.usize(1..40);
            let start = granule * random.usize(0..9);
            let bits = random.u32(1..40);
            let work = Work::new(start..start + random.usize(0..1 << bits), granule);
            let mut weights: Vec<f64> = (0..random.usize(1..6)).map(|_| random.u8(0..3).into()).collect();
            weights[0] += 0.5;
            random.shuffle(&mut weights);
            let mut at = start;
            for (region, weight) in regions(&work, &weights).iter().zip(&weights) {
                assert_eq!(region.start, at);
                assert!(region.end % granule == 0 || region.end == work.items.end);
                assert!(*weight > 0.0 || region.is_empty());
                at = region.end;
            }
            assert_eq!(at, work.items.end);
        }
    }
}

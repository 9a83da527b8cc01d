//! Turns what the planner measured in one job into samples of its history.

use super::balance::{Line, finish_time};
use super::{Choice, History, PerWorker, Planner, Strategy};
use crate::tuning::TOO_LATE;

impl History {
    /// Folds in a job that ran to its end with no fault, and took `elapsed`.
    pub fn learn(&mut self, choice: &Choice, planner: &Planner, elapsed: f64) {
        let done: PerWorker<_> = planner.totals().map(|(_, worker, totals)| (worker, totals)).collect();
        let items: usize = done.iter().map(|(_, totals)| totals.items).sum();
        let active = || done.iter().filter(|(_, totals)| totals.items > 0);
        if let (Some((worker, totals)), None) = (active().next(), active().nth(1))
            && choice.workers().count() == 1
        {
            return self.learn_alone(worker.id, (elapsed - totals.moving) / items as f64, elapsed);
        }
        let mut lines = PerWorker::new();
        for (worker, totals) in active() {
            let per_item = totals.busy / totals.items as f64;
            self.record_mut(worker.id).shared.push(per_item);
            lines.push(Line { worker: 0, latency: worker.latency, per_item });
        }
        // A worker that lost its whole region before it could start must not be asked every time.
        for (index, worker, _) in planner.totals().filter(|(_, _, totals)| totals.items == 0) {
            if let Some(region) = choice.regions.get(index).filter(|region| !region.is_empty()) {
                self.record_mut(worker.id).shared.push(TOO_LATE * elapsed / region.len() as f64);
            }
        }
        let explained = match choice.strategy {
            Strategy::Kept => Some(active().map(|(w, totals)| w.latency + totals.busy).fold(0.0, f64::max)),
            Strategy::Balanced if !choice.resident => Some(finish_time(&lines, items)),
            _ => None,
        };
        if let Some(explained) = explained {
            self.friction.push((elapsed / explained).max(1.0));
        }
        self.count_run(elapsed);
    }
}

//! Moving borders within a job: who takes over whose items, and who must not take any more.

use super::planner::{Planner, WorkerState};
use crate::tuning::{HOST_GAIN, RESIDENT_GAIN, STEAL_CAUTION};

impl WorkerState {
    /// When it could start on another item. One that is overdue is expected to need as long again.
    fn free_at(&self, now: f64) -> f64 {
        let due = self.since + self.worker.latency + self.items_in_flight as f64 * self.cost.per_item;
        let idle = self.pieces_in_flight == 0 && self.todo_items == 0;
        if idle { now + self.worker.latency } else { now + (due - now).abs() }
    }

    fn done_at(&self, now: f64) -> f64 {
        self.free_at(now) + self.todo_items as f64 * self.cost.per_item
    }

    /// The time for one item within a piece, which on the CPU has one thread to itself.
    fn pace(&self) -> f64 {
        self.cost.per_item * self.worker.width as f64
    }
}

impl Planner {
    /// The worker whose region would be finished last, and when, if borders can move.
    pub(super) fn laggard(&self, now: f64) -> Option<(usize, f64)> {
        let waiting = self.live().filter(|(_, state)| !self.fixed && state.todo_items > 0);
        waiting.map(|(index, state)| (index, state.done_at(now))).max_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// Gives `thief`, who has no items, the far end of the laggard's, so that both end together.
    pub(super) fn steal(&mut self, thief: usize, laggard: Option<(usize, f64)>, now: f64) -> bool {
        let Some((victim, their_end)) = laggard else { return false };
        let (Some(mine), Some(theirs)) = (&self.states[thief], &self.states[victim]) else { return false };
        if now < mine.rests_until {
            return false;
        }
        let my_cost = STEAL_CAUTION * (mine.cost.per_item + mine.worker.fetch);
        let lead = their_end - mine.free_at(now);
        let even = lead / (my_cost + theirs.cost.per_item);
        let size = (even.ceil() as usize).min(theirs.todo_items);
        let smallest = (self.work.granule.min(theirs.todo_items) * mine.worker.width) as f64;
        let gain = if size == theirs.todo_items {
            lead - size as f64 * my_cost
        } else {
            even * theirs.cost.per_item
        };
        let least_gain = their_end * if self.resident { RESIDENT_GAIN } else { HOST_GAIN };
        if size == 0 || smallest * my_cost > lead || gain < least_gain {
            return false;
        }
        let backwards = !theirs.backwards;
        let items = self.take(victim, size, false, backwards);
        let state = self.state(thief);
        // Starting from the cut leaves what is left of these items next to the victim's far end.
        state.backwards = backwards;
        state.give(items, now);
        true
    }

    /// Shortens a piece so that it ends before the others could have finished everything. If not even
    /// one granule would, the worker's items go to a quicker one, and it gets `None`.
    pub(super) fn trim(&mut self, index: usize, size: usize, now: f64) -> Option<usize> {
        let mine = self.states[index].as_ref()?;
        let start = if mine.worker.width > 1 || mine.pieces_in_flight == 0 { now } else { mine.free_at(now) };
        if self.fixed || start + size as f64 * mine.pace() < mine.safe_until {
            return Some(size);
        }
        let others = || self.live().filter(|&(other, state)| other != index && state.enlisted);
        let quickest = others().min_by(|a, b| a.1.pace().total_cmp(&b.1.pace()));
        // The quickest worker never declines, so items cannot be passed around for ever.
        let Some((quickest, _)) = quickest.filter(|(_, state)| state.pace() < mine.pace()) else {
            return Some(size);
        };
        let (mut rate, mut owed) = (0.0, mine.todo_items as f64);
        for (_, state) in others() {
            let cost = state.cost.per_item + state.worker.fetch;
            rate += 1.0 / cost;
            owed += (state.done_at(now) - now) / cost;
        }
        let fits = ((now + owed / rate - start) / mine.pace()) as usize;
        if fits >= self.work.granule.min(mine.todo_items) {
            self.state(index).safe_until = now + owed / rate / 2.0;
            return Some(size.min(fits));
        }
        let rests_until = start + mine.worker.latency + self.work.granule as f64 * mine.pace();
        let state = self.state(index);
        (state.todo_items, state.rests_until) = (0, rests_until);
        for items in std::mem::take(&mut state.todo) {
            self.state(quickest).give(items, now);
        }
        None
    }
}

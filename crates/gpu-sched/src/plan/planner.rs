//! The state machine that hands out pieces while a job runs.
//!
//! Every item is in exactly one place: some worker's `todo`, a piece in flight, finished, or past
//! the [limit](Planner::stop_at). Each event only moves items between these, so none is run twice or
//! forgotten. Workers walk their regions in opposite directions, in pairs, so that when one takes
//! over the end of its neighbour's region both stay contiguous.

use std::collections::VecDeque;
use std::ops::Range;

use super::{Choice, Cost, Strategy, Totals, Work, Worker};
use crate::tuning::{GROUP_SECONDS, OVERRUN, OVERRUN_SECONDS};

/// When a job's prediction is to be given up.
pub(crate) fn overrun_at(predicted: f64) -> f64 {
    OVERRUN * predicted + OVERRUN_SECONDS
}

/// Items handed to a worker. It goes back through [`Planner::finished`] or [`Planner::returned`].
#[derive(Debug)]
pub(crate) struct Piece {
    pub items: Range<usize>,
    issued: f64,
    /// The worker's pieces in flight once this one was issued.
    in_flight: usize,
}

/// One worker's state in a job.
#[derive(Debug)]
pub(super) struct WorkerState {
    pub worker: Worker,
    pub cost: Cost,
    /// The items that `cost` rests on, which decay as newer ones are measured.
    weight: f64,
    pub todo: VecDeque<Range<usize>>,
    pub todo_items: usize,
    pub pieces_in_flight: usize,
    pub items_in_flight: usize,
    /// When it last finished a piece, or was given work while idle.
    pub since: f64,
    pub backwards: bool,
    /// The largest piece that it may take next: pieces grow while it is unmeasured or filling a pipeline.
    ramp: usize,
    /// Whether it may take items from others.
    pub enlisted: bool,
    /// Having passed its items on, it takes no others until then.
    pub rests_until: f64,
    /// A piece that ends before this is sure not to keep the others waiting.
    pub safe_until: f64,
    /// Whether something will ask for its next piece without being told to.
    on_duty: bool,
    pub dropped: bool,
    totals: Totals,
}

impl WorkerState {
    pub fn give(&mut self, items: Range<usize>, now: f64) {
        if self.todo_items == 0 && self.pieces_in_flight == 0 {
            self.since = now;
        }
        if !items.is_empty() {
            self.todo_items += items.len();
            self.todo.push_back(items);
        }
    }
}

/// Hands out one job's items.
#[derive(Debug)]
pub(crate) struct Planner {
    pub(super) work: Work,
    pub(super) states: Vec<Option<WorkerState>>,
    /// Whether borders stay where they are unless a worker fails.
    pub(super) fixed: bool,
    pub(super) resident: bool,
    predicted: f64,
    /// Whether that is the measured time of its only worker.
    is_timed: bool,
    /// Items of dropped workers that nobody could take.
    stranded: Vec<Range<usize>>,
    limit: usize,
}

impl Planner {
    pub fn new(work: Work, workers: &[Option<Worker>], choice: &Choice) -> Self {
        let mut planner = Self {
            limit: work.items.end,
            work,
            states: Vec::with_capacity(workers.len()),
            fixed: choice.strategy == Strategy::Fixed,
            resident: choice.resident,
            predicted: choice.predicted,
            is_timed: choice.is_timed,
            stranded: Vec::new(),
        };
        let mut backwards = false;
        for (index, worker) in workers.iter().enumerate() {
            let (Some(worker), region) = (worker, choice.regions[index].clone()) else { continue };
            let state = planner.add_worker(index, *worker, choice.costs[index]);
            state.enlisted = !region.is_empty();
            state.backwards = backwards && state.enlisted;
            backwards ^= state.enlisted;
            state.weight = if state.cost.measured { region.len() as f64 / 16.0 } else { 0.0 };
            state.give(region, 0.0);
        }
        planner
    }

    fn add_worker(&mut self, index: usize, worker: Worker, cost: Cost) -> &mut WorkerState {
        if self.states.len() <= index {
            self.states.resize_with(index + 1, || None);
        }
        self.states[index].insert(WorkerState {
            worker,
            cost,
            weight: 0.0,
            todo: VecDeque::new(),
            todo_items: 0,
            pieces_in_flight: 0,
            items_in_flight: 0,
            since: 0.0,
            backwards: true,
            ramp: if cost.measured && !worker.streams { usize::MAX } else { worker.min_piece },
            enlisted: true,
            rests_until: 0.0,
            safe_until: 0.0,
            on_duty: false,
            dropped: false,
            totals: Totals::default(),
        })
    }

    /// Adds a worker that became ready after the job began.
    pub fn join(&mut self, index: usize, worker: Worker, now: f64) {
        if self.states.get(index).is_some_and(Option::is_some) {
            return;
        }
        let yardstick =
            self.live().map(|(_, state)| state.cost.per_item * state.worker.speed).min_by(f64::total_cmp);
        let per_item = (yardstick.unwrap_or(0.0) / worker.speed).max(worker.floor);
        self.add_worker(index, worker, Cost { per_item, measured: false });
        for items in std::mem::take(&mut self.stranded) {
            self.rehome(items, now);
        }
    }

    pub(super) fn live(&self) -> impl Iterator<Item = (usize, &WorkerState)> {
        let states = self.states.iter().enumerate();
        states.filter_map(|(index, state)| Some((index, state.as_ref().filter(|state| !state.dropped)?)))
    }

    pub(super) fn state(&mut self, index: usize) -> &mut WorkerState {
        self.states[index].as_mut().expect("only added workers are called to work")
    }

    /// Leaves out items that have run already. It must come before any piece is handed out.
    pub fn skip(&mut self, ran: &Range<usize>) {
        let around = |range: Range<usize>| {
            [range.start..range.end.min(ran.start), range.start.max(ran.end)..range.end]
        };
        for state in self.states.iter_mut().flatten() {
            state.todo_items = 0;
            std::mem::take(&mut state.todo)
                .into_iter()
                .flat_map(around)
                .for_each(|items| state.give(items, 0.0));
        }
    }

    /// A worker that has work and is not asking for it, which the caller must now start.
    pub fn call(&mut self, now: f64) -> Option<usize> {
        let overrun = now > overrun_at(self.predicted);
        let laggard = self.laggard(now);
        for index in 0..self.states.len() {
            let Some(state) = self.states[index].as_mut().filter(|state| !state.on_duty && !state.dropped)
            else {
                continue;
            };
            state.enlisted |= overrun;
            if state.todo_items > 0 || (state.enlisted && self.steal(index, laggard, now)) {
                self.state(index).on_duty = true;
                return Some(index);
            }
        }
        None
    }

    /// The next piece for a worker. After `None`, a device asks again when one of its pieces ends;
    /// one with none in flight, and a CPU thread, leaves until it is [called](Self::call).
    pub fn next(&mut self, index: usize, now: f64) -> Option<Piece> {
        let state = self.state(index);
        let has_work = !state.dropped && (state.todo_items > 0 || self.steal(index, self.laggard(now), now));
        let size = has_work.then(|| self.piece_size(index)).and_then(|size| self.trim(index, size, now));
        let Some(size) = size else {
            let state = self.state(index);
            state.on_duty &= state.worker.width == 1 && state.pieces_in_flight > 0;
            return None;
        };
        let backwards = self.state(index).backwards;
        let items = self.take(index, size, true, backwards);
        let state = self.state(index);
        if state.pieces_in_flight == 0 {
            state.since = now;
        }
        if state.cost.measured {
            state.ramp = state.ramp.max(items.len().saturating_mul(2));
        }
        state.pieces_in_flight += 1;
        state.items_in_flight += items.len();
        Some(Piece { items, issued: now, in_flight: state.pieces_in_flight })
    }

    /// A fraction of what the worker has left, so that pieces shrink towards the end of the job.
    fn piece_size(&mut self, index: usize) -> usize {
        let contested = !self.fixed && self.live().filter(|(_, state)| state.enlisted).nth(1).is_some();
        let all = self.work.items.len();
        let timed = (self.is_timed && !contested).then(|| self.predicted / all as f64);
        let state = self.state(index);
        let Worker { width, latency, slice, min_piece, group, max_piece, streams, .. } = state.worker;
        let parts = match (width > 1, contested) {
            (true, true) => 4 * width,
            (true, false) => 2 * width,
            (false, _) if streams => 32,
            (false, true) => 8,
            (false, false) => 1,
        };
        let items_in = |seconds: f64| (seconds / (state.cost.per_item * width as f64)) as usize;
        // Each piece of a pipeline has a fixed cost, and the largest must pass through every stage with
        // nothing to hide behind. The sum of the two is least at their geometric mean. Smaller pieces
        // towards the end only add fixed costs, unless there is another worker to finish together with.
        let span = if contested { state.todo_items } else { all };
        // A stage waits whenever a piece is larger than the last, so sizes follow the whole job's time if that is known.
        let steady = timed.unwrap_or(state.cost.per_item);
        let balanced = (span as f64 * steady * latency / 3.0).sqrt().max(2.0 * latency) / steady;
        let worthwhile = if streams { balanced as usize } else { items_in(latency) };
        let size = state.todo_items.div_ceil(parts).max(worthwhile).min(items_in(slice));
        // A pipeline starts with half a piece. Less would leave the bus idle while the host queues the next.
        let first = if state.cost.measured { items_in(latency).max(size.min(max_piece) / 2) } else { 0 };
        let size = size.min(state.ramp.max(first));
        let in_groups = size.max(1).next_multiple_of(group);
        let can_spare = in_groups <= items_in(GROUP_SECONDS).min(state.todo_items / width);
        (if can_spare { in_groups } else { size }).max(min_piece).min(max_piece).max(1)
    }

    /// Removes about `size` items from the first or last range of a worker's `todo`, at its `top` end or
    /// its bottom. No more than the worker has room for are taken, unless one granule is more.
    pub(super) fn take(&mut self, index: usize, size: usize, first: bool, top: bool) -> Range<usize> {
        let work = self.work.clone();
        let state = self.state(index);
        let room = if first { state.worker.max_piece } else { usize::MAX };
        let at = if first { 0 } else { state.todo.len() - 1 };
        let range = &mut state.todo[at];
        // Rounding adds at most a sixteenth, or half a granule.
        let size = size.min((room - room / 16).saturating_sub(work.granule / 2)).min(range.len());
        let taken = if top {
            let highest = ((range.end - 1) / work.granule * work.granule).max(range.start);
            let cut = work.cut(range.end - size, size, range).min(highest);
            cut..std::mem::replace(&mut range.end, cut)
        } else {
            let cut = work.cut_from_start(size, range);
            std::mem::replace(&mut range.start, cut)..cut
        };
        if range.start == range.end {
            state.todo.remove(at);
        }
        state.todo_items -= taken.len();
        taken
    }

    /// A piece succeeded; `moving` seconds of its time went on bringing resident data into place.
    pub fn finished(&mut self, index: usize, piece: Piece, now: f64, moving: f64) {
        let state = self.state(index);
        let (items, Worker { width, latency, .. }) = (piece.items.len(), state.worker);
        let (busy, moving) = if width > 1 {
            let in_flight = piece.in_flight.max(state.pieces_in_flight) as f64;
            ((now - piece.issued - moving) / in_flight, moving / in_flight)
        } else {
            let took = now - state.since.max(piece.issued) - moving;
            (if piece.in_flight == 1 { (took - latency).max(took / 8.0) } else { took }, moving)
        };
        let busy = busy.max(0.0);
        state.weight *= 1.0 - 0.4 / width as f64;
        let per_item = (state.cost.per_item * state.weight + busy) / (state.weight + items as f64);
        state.cost.per_item = per_item.max(state.worker.floor / 16.0);
        state.weight += items as f64;
        state.ramp = state.ramp.max(items.saturating_mul(4));
        state.since = now;
        state.pieces_in_flight -= 1;
        state.items_in_flight -= items;
        state.totals.items += items;
        state.totals.busy += busy;
        state.totals.moving += moving;
    }

    /// A piece was not committed, and must be run again.
    pub fn returned(&mut self, index: usize, piece: Piece, now: f64) {
        let items = piece.items.start..piece.items.end.min(self.limit);
        let state = self.state(index);
        state.pieces_in_flight -= 1;
        state.items_in_flight -= piece.items.len();
        if state.dropped { self.rehome(items, now) } else { state.give(items, now) }
    }

    /// A worker has room for only `max_piece` items at once from now on.
    pub fn shrink(&mut self, index: usize, max_piece: usize) {
        self.state(index).worker.max_piece = max_piece;
    }

    /// A worker takes no further part, and its region goes to the others.
    pub fn drop_worker(&mut self, index: usize, now: f64) {
        let state = self.state(index);
        (state.dropped, state.todo_items) = (true, 0);
        for items in std::mem::take(&mut state.todo) {
            self.rehome(items, now);
        }
        self.fixed = false;
        self.states.iter_mut().flatten().for_each(|state| state.enlisted = true);
    }

    fn rehome(&mut self, items: Range<usize>, now: f64) {
        match self.live().min_by(|a, b| a.1.cost.per_item.total_cmp(&b.1.cost.per_item)) {
            Some((fastest, _)) => self.state(fastest).give(items, now),
            None if items.is_empty() => {}
            None => self.stranded.push(items),
        }
    }

    /// Hands out nothing more from the granule boundary at or after `item`. Lower items still run,
    /// because one of them may fail too, and the error names the lowest.
    pub fn stop_at(&mut self, item: usize) {
        self.limit = self.limit.min(item.checked_next_multiple_of(self.work.granule).unwrap_or(usize::MAX));
        let limit = self.limit;
        let clip = |range: &mut Range<usize>| {
            range.end = range.end.min(limit);
            range.start < range.end
        };
        self.stranded.retain_mut(clip);
        for state in self.states.iter_mut().flatten() {
            state.todo.retain_mut(clip);
            state.todo_items = state.todo.iter().map(Range::len).sum();
        }
    }

    /// The first range that a worker has been given and has not started. If others have taken all it had, it leaves
    /// until it is [called](Self::call) again.
    pub fn region_or_leave(&mut self, index: usize) -> Option<Range<usize>> {
        let state = self.state(index);
        state.on_duty &= state.todo_items > 0;
        state.todo.front().filter(|_| state.on_duty).cloned()
    }

    /// Whether nothing is in flight and nothing more can be handed out.
    pub fn is_over(&self) -> bool {
        self.states.iter().flatten().all(|state| state.todo_items == 0 && state.pieces_in_flight == 0)
    }

    /// How many items have no worker left to run them.
    #[cfg(test)]
    pub fn stranded(&self) -> usize {
        self.stranded.iter().map(Range::len).sum()
    }

    /// What each worker has done so far, by index.
    pub fn totals(&self) -> impl Iterator<Item = (usize, Worker, Totals)> {
        let states = self.states.iter().enumerate();
        states.filter_map(|(index, state)| state.as_ref().map(|state| (index, state.worker, state.totals)))
    }
}

//! The state machine that hands out pieces while a job runs.
//!
//! Every item is in exactly one place: some worker's `todo`, a piece in flight, finished, or past
//! the [limit](Planner::stop_at). Each event only moves items between these, so none is run twice or
//! forgotten. Workers walk their regions in opposite directions, in pairs, so that when one takes
//! over the end of its neighbour's region both stay contiguous.

use std::collections::VecDeque;
use std::ops::Range;

use super::{Choice, Cost, Strategy, Tally, Work, Worker};

/// A job that takes this many times its prediction calls in the workers that were left out.
const OVERRUN: f64 = 2.0;
/// Shorter overruns are put down to noise.
const OVERRUN_SECONDS: f64 = 2e-3;

/// Items handed to a worker. It goes back through [`Planner::finished`] or [`Planner::returned`].
#[derive(Debug)]
pub(crate) struct Piece {
    pub items: Range<usize>,
    issued: f64,
    /// The worker's pieces in flight once this one was issued.
    crowd: usize,
}

/// One worker's state in a job.
#[derive(Debug)]
pub(super) struct Seat {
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
    tally: Tally,
}

impl Seat {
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
    pub(super) seats: Vec<Option<Seat>>,
    /// Whether borders stay where they are unless a worker fails.
    pub(super) fixed: bool,
    pub(super) resident: bool,
    predicted: f64,
    /// Items of dropped workers that nobody could take.
    stranded: Vec<Range<usize>>,
    limit: usize,
}

impl Planner {
    pub fn new(work: Work, workers: &[Option<Worker>], choice: &Choice) -> Self {
        let mut planner = Self {
            limit: work.items.end,
            work,
            seats: Vec::with_capacity(workers.len()),
            fixed: choice.strategy == Strategy::Fixed,
            resident: choice.resident,
            predicted: choice.predicted,
            stranded: Vec::new(),
        };
        let mut backwards = false;
        for (index, worker) in workers.iter().enumerate() {
            let (Some(worker), region) = (worker, choice.regions[index].clone()) else { continue };
            let seat = planner.seat_worker(index, *worker, choice.costs[index]);
            seat.enlisted = !region.is_empty();
            seat.backwards = backwards && seat.enlisted;
            backwards ^= seat.enlisted;
            seat.weight = if seat.cost.measured { region.len() as f64 / 16.0 } else { 0.0 };
            seat.give(region, 0.0);
        }
        planner
    }

    fn seat_worker(&mut self, index: usize, worker: Worker, cost: Cost) -> &mut Seat {
        if self.seats.len() <= index {
            self.seats.resize_with(index + 1, || None);
        }
        self.seats[index].insert(Seat {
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
            tally: Tally::default(),
        })
    }

    /// Adds a worker that became ready after the job began.
    pub fn join(&mut self, index: usize, worker: Worker, now: f64) {
        if self.seats.get(index).is_some_and(Option::is_some) {
            return;
        }
        let yardstick =
            self.live().map(|(_, seat)| seat.cost.per_item * seat.worker.speed).min_by(f64::total_cmp);
        let per_item = (yardstick.unwrap_or(0.0) / worker.speed).max(worker.floor);
        self.seat_worker(index, worker, Cost { per_item, measured: false });
        for items in std::mem::take(&mut self.stranded) {
            self.rehome(items, now);
        }
    }

    pub(super) fn live(&self) -> impl Iterator<Item = (usize, &Seat)> {
        let seats = self.seats.iter().enumerate();
        seats.filter_map(|(index, seat)| Some((index, seat.as_ref().filter(|seat| !seat.dropped)?)))
    }

    pub(super) fn seat(&mut self, index: usize) -> &mut Seat {
        self.seats[index].as_mut().expect("only seated workers are called to work")
    }

    /// When the job's prediction is to be given up.
    pub fn overrun_at(&self) -> f64 {
        OVERRUN * self.predicted + OVERRUN_SECONDS
    }

    /// The only worker with a region has run all of it but `left`, without being handed pieces.
    pub fn ran_all_but(&mut self, index: usize, left: &[Range<usize>], now: f64) {
        let ran = self.work.items.len() - left.iter().map(Range::len).sum::<usize>();
        let (limit, seat) = (self.limit, self.seat(index));
        seat.todo.clear();
        seat.todo_items = 0;
        left.iter().for_each(|items| seat.give(items.start..items.end.min(limit), now));
        (seat.tally.items, seat.tally.busy) = (ran, now);
        (seat.cost.per_item, seat.weight) = (now / ran.max(1) as f64, ran as f64 / 16.0);
    }

    /// A worker that has work and is not asking for it, which the caller must now start.
    pub fn call(&mut self, now: f64) -> Option<usize> {
        let overrun = now > self.overrun_at();
        let laggard = self.laggard(now);
        for index in 0..self.seats.len() {
            let Some(seat) = self.seats[index].as_mut().filter(|seat| !seat.on_duty && !seat.dropped) else {
                continue;
            };
            seat.enlisted |= overrun;
            if seat.todo_items > 0 || (seat.enlisted && self.steal(index, laggard, now)) {
                self.seat(index).on_duty = true;
                return Some(index);
            }
        }
        None
    }

    /// The next piece for a worker. After `None`, a device asks again when one of its pieces ends;
    /// one with none in flight, and a CPU thread, leaves until it is [called](Self::call).
    pub fn next(&mut self, index: usize, now: f64) -> Option<Piece> {
        let seat = self.seat(index);
        let has_work = !seat.dropped && (seat.todo_items > 0 || self.steal(index, self.laggard(now), now));
        let size = has_work.then(|| self.piece_size(index)).and_then(|size| self.trim(index, size, now));
        let Some(size) = size else {
            let seat = self.seat(index);
            seat.on_duty &= seat.worker.width == 1 && seat.pieces_in_flight > 0;
            return None;
        };
        let backwards = self.seat(index).backwards;
        let items = self.take(index, size, true, backwards);
        let seat = self.seat(index);
        if seat.pieces_in_flight == 0 {
            seat.since = now;
        }
        if seat.cost.measured {
            seat.ramp = seat.ramp.max(items.len().saturating_mul(2));
        }
        seat.pieces_in_flight += 1;
        seat.items_in_flight += items.len();
        Some(Piece { items, issued: now, crowd: seat.pieces_in_flight })
    }

    /// A fraction of what the worker has left, so that pieces shrink towards the end of the job.
    fn piece_size(&mut self, index: usize) -> usize {
        let contested = !self.fixed && self.live().filter(|(_, seat)| seat.enlisted).nth(1).is_some();
        let (all, seat) = (self.work.items.len(), self.seat(index));
        let Worker { width, latency, slice, min_piece, max_piece, streams, .. } = seat.worker;
        let parts = match (width > 1, contested) {
            (true, true) => 4 * width,
            (true, false) => 2 * width,
            (false, _) if streams => 32,
            (false, true) => 8,
            (false, false) => 1,
        };
        let items_in = |seconds: f64| (seconds / (seat.cost.per_item * width as f64)) as usize;
        // Each piece of a pipeline has a fixed cost, and the largest must pass through every stage with
        // nothing to hide behind. The sum of the two is least at their geometric mean. Smaller pieces
        // towards the end only add fixed costs, unless there is another worker to finish together with.
        let span = if contested { seat.todo_items } else { all };
        let balanced = (span as f64 * seat.cost.per_item * latency / 3.0).sqrt();
        let worthwhile = items_in(if streams { balanced.max(2.0 * latency) } else { latency });
        let ramp = if seat.cost.measured { seat.ramp.max(items_in(latency)) } else { seat.ramp };
        let size = seat.todo_items.div_ceil(parts).max(worthwhile).min(items_in(slice)).min(ramp);
        size.max(min_piece).min(max_piece).max(1)
    }

    /// Removes about `size` items from the first or last range of a worker's `todo`, at its `top` end or
    /// its bottom. No more than the worker has room for are taken, unless one granule is more.
    pub(super) fn take(&mut self, index: usize, size: usize, first: bool, top: bool) -> Range<usize> {
        let work = self.work.clone();
        let seat = self.seat(index);
        let room = if first { seat.worker.max_piece } else { usize::MAX };
        let at = if first { 0 } else { seat.todo.len() - 1 };
        let range = &mut seat.todo[at];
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
            seat.todo.remove(at);
        }
        seat.todo_items -= taken.len();
        taken
    }

    /// A piece succeeded; `moving` seconds of its time went on bringing resident data into place.
    pub fn finished(&mut self, index: usize, piece: Piece, now: f64, moving: f64) {
        let seat = self.seat(index);
        let (items, Worker { width, latency, .. }) = (piece.items.len(), seat.worker);
        let (busy, moving) = if width > 1 {
            let crowd = piece.crowd.max(seat.pieces_in_flight) as f64;
            ((now - piece.issued - moving) / crowd, moving / crowd)
        } else {
            let took = now - seat.since.max(piece.issued) - moving;
            (if piece.crowd == 1 { (took - latency).max(took / 8.0) } else { took }, moving)
        };
        let busy = busy.max(0.0);
        seat.weight *= 1.0 - 0.4 / width as f64;
        let per_item = (seat.cost.per_item * seat.weight + busy) / (seat.weight + items as f64);
        seat.cost.per_item = per_item.max(seat.worker.floor / 16.0);
        seat.weight += items as f64;
        seat.ramp = seat.ramp.max(items.saturating_mul(4));
        seat.since = now;
        seat.pieces_in_flight -= 1;
        seat.items_in_flight -= items;
        seat.tally.items += items;
        seat.tally.busy += busy;
        seat.tally.moving += moving;
    }

    /// A piece was not committed, and must be run again.
    pub fn returned(&mut self, index: usize, piece: Piece, now: f64) {
        let items = piece.items.start..piece.items.end.min(self.limit);
        let seat = self.seat(index);
        seat.pieces_in_flight -= 1;
        seat.items_in_flight -= piece.items.len();
        if seat.dropped { self.rehome(items, now) } else { seat.give(items, now) }
    }

    /// A worker has room for only `max_piece` items at once from now on.
    pub fn shrink(&mut self, index: usize, max_piece: usize) {
        self.seat(index).worker.max_piece = max_piece;
    }

    /// A worker takes no further part, and its region goes to the others.
    pub fn drop_worker(&mut self, index: usize, now: f64) {
        let seat = self.seat(index);
        (seat.dropped, seat.todo_items) = (true, 0);
        for items in std::mem::take(&mut seat.todo) {
            self.rehome(items, now);
        }
        self.fixed = false;
        self.seats.iter_mut().flatten().for_each(|seat| seat.enlisted = true);
    }

    fn rehome(&mut self, items: Range<usize>, now: f64) {
        match self.live().min_by(|a, b| a.1.cost.per_item.total_cmp(&b.1.cost.per_item)) {
            Some((fastest, _)) => self.seat(fastest).give(items, now),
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
        for seat in self.seats.iter_mut().flatten() {
            seat.todo.retain_mut(clip);
            seat.todo_items = seat.todo.iter().map(Range::len).sum();
        }
    }

    /// Lets a worker that was called go without asking for a piece, if others have taken all it had.
    pub fn excuse(&mut self, index: usize) -> bool {
        let seat = self.seat(index);
        seat.on_duty &= seat.todo_items > 0;
        !seat.on_duty
    }

    /// The items that a worker has been given and has not started, first range first.
    pub fn region(&self, index: usize) -> Option<Range<usize>> {
        self.seats.get(index)?.as_ref()?.todo.front().cloned()
    }

    /// Whether nothing is in flight and nothing more can be handed out.
    pub fn is_over(&self) -> bool {
        self.seats.iter().flatten().all(|seat| seat.todo_items == 0 && seat.pieces_in_flight == 0)
    }

    pub fn has_items_to_start(&self) -> bool {
        self.seats.iter().flatten().any(|seat| seat.todo_items > 0)
    }

    /// How many items have no worker left to run them.
    pub fn stranded(&self) -> usize {
        self.stranded.iter().map(Range::len).sum()
    }

    /// What each seated worker has done so far, by index.
    pub fn tallies(&self) -> impl Iterator<Item = (usize, Worker, Tally)> {
        let seats = self.seats.iter().enumerate();
        seats.filter_map(|(index, seat)| seat.as_ref().map(|seat| (index, seat.worker, seat.tally)))
    }
}

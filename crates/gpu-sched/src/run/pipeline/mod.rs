//! Pieces on their way through a device: uploaded, run, downloaded, and only then committed.
//!
//! Each piece in flight has a slot and a queue of its own, so one's upload overlaps another's kernel
//! and a third's download. Until a piece commits, nothing that the job reads has changed on the host:
//! in-place results and bins wait in the slot's pinned memory. So a piece that fails can simply be run
//! again elsewhere. Outputs that are only written go straight to the caller's memory if it is pinned.

mod enqueue;

use std::collections::VecDeque;
use std::ops::Range;
use std::slice;
use std::time::Instant;

use gpu_kernel::runtime::{Partial, Receipt};
use gpu_mem::__private::copy_parallel;
use gpu_mem::Event;

use super::arrays::{Home, PerOperand};
use super::routes::{self, Route};
use super::shared::{HAND_IN_EVERY, Run};
use super::verify;
use crate::Error;
use crate::device::{Allocation, DEPTH, Lane, Trouble};
use crate::fleet::Ready;
use crate::plan::Piece;
use crate::trace::Track;

/// A job keeps a device that another wants for at least this long, so that each turn gets work done.
const TURN_SECONDS: f64 = 2e-3;

pub(super) enum Stop {
    Finished,
    /// Another job's turn has come.
    Yielded,
    /// With the size of the piece that met the trouble, or 0.
    Troubled(Trouble, usize),
}

/// Results that a piece downloads.
pub(super) struct Download {
    pub operand: usize,
    /// Where they belong, and where they wait for the commit unless they go straight there.
    pub host: *mut u8,
    pub staged: Option<*mut u8>,
    pub bytes: usize,
}

/// What has been queued for a piece.
#[derive(Default)]
struct Flight {
    slot: usize,
    downloads: PerOperand<Download>,
    /// The resident elements that its kernel writes, once that may have started.
    written: PerOperand<(usize, Range<usize>)>,
    receipt: Receipt,
    /// For the trace: the start, and the ends of the upload, the kernel and the download.
    marks: Vec<Event>,
}

pub(super) struct Pipeline<'a> {
    run: &'a Run<'a>,
    worker: usize,
    ready: &'a Ready,
    lane: &'a mut Lane,
    partial: &'a mut Partial,
    routes: PerOperand<Route>,
    flights: VecDeque<(Piece, Flight)>,
    landed: usize,
    /// The seconds spent bringing resident data into place since the last piece landed.
    moving: f64,
    /// One moment by both the device's clock and the host's, for the trace.
    epoch: Option<(Event, Instant)>,
}

impl Pipeline<'_> {
    /// Takes one turn on the device. When it returns, nothing is in flight.
    pub fn work(
        run: &Run<'_>,
        worker: usize,
        ready: &Ready,
        lane: &mut Lane,
        tables: &mut Vec<(usize, Allocation)>,
        partial: &mut Partial,
        tick: &mut dyn FnMut(),
    ) -> Stop {
        let (link, began) = (&ready.site.link, run.now());
        if let Err(trouble) = link.check() {
            return Stop::Troubled(trouble, 0);
        }
        let Some(region) = run.lock().planner.region(worker) else { return Stop::Yielded };
        let routes = match routes::place(run, &ready.site, lane, &region, tables) {
            Ok(routes) => routes,
            Err(trouble) => return Stop::Troubled(trouble, 0),
        };
        let epoch = run.core.trace.as_ref().and_then(|_| lane.slots[0].queue.record().ok());
        let epoch = epoch.filter(|event| link.wait(event).is_ok()).map(|event| (event, Instant::now()));
        let mut pipeline = Pipeline {
            run,
            worker,
            ready,
            lane,
            partial,
            routes,
            flights: VecDeque::new(),
            landed: 0,
            moving: 0.0,
            epoch,
        };
        let (mut stop, mut depth) = (None, DEPTH);
        loop {
            if stop.is_none()
                && pipeline.landed > 0
                && ready.site.is_wanted()
                && run.now() > began + TURN_SECONDS
            {
                stop = Some(Stop::Yielded);
            }
            let room = stop.is_none() && pipeline.flights.len() < depth;
            let step = match room.then(|| run.lock().planner.next(worker, run.now())).flatten() {
                Some(piece) => match pipeline.issue(piece) {
                    // With less room, fewer pieces overlap.
                    Err((Trouble::NoRoom(_), _)) if !pipeline.flights.is_empty() => {
                        depth = pipeline.flights.len();
                        continue;
                    }
                    issued => issued,
                },
                None if pipeline.flights.is_empty() => return stop.unwrap_or(Stop::Finished),
                None => pipeline.land().inspect(|()| tick()),
            };
            // Pieces already in flight are landed whatever happens. Only lack of room gives way to later trouble.
            if let Err((trouble, items)) = step
                && matches!(stop, None | Some(Stop::Yielded | Stop::Troubled(Trouble::NoRoom(_), _)))
            {
                stop = Some(Stop::Troubled(trouble, items));
            }
        }
    }

    fn issue(&mut self, piece: Piece) -> Result<(), (Trouble, usize)> {
        let slot = self.lane.slots.iter().position(|slot| !slot.busy).unwrap_or_default();
        let mut flight = Flight { slot, ..Flight::default() };
        self.lane.slots[slot].busy = true;
        let queue = self.lane.slots[slot].queue.clone();
        match self.enqueue(&piece.items, &mut flight, &queue) {
            Ok(()) => {
                self.flights.push_back((piece, flight));
                Ok(())
            }
            Err(trouble) => {
                let ended = self.ready.site.link.finish(&queue);
                Err(self.abandon(
                    piece,
                    flight,
                    ended.err().filter(|_| matches!(trouble, Trouble::NoRoom(_))).unwrap_or(trouble),
                ))
            }
        }
    }

    /// Waits for the oldest piece, and commits it or gives it back.
    fn land(&mut self) -> Result<(), (Trouble, usize)> {
        let Some((piece, mut flight)) = self.flights.pop_front() else { return Ok(()) };
        let (run, link) = (self.run, &self.ready.site.link);
        let ended = link.finish(&self.lane.slots[flight.slot].queue);
        let mut partial = Partial::default();
        let outcome = match link.collect(ended, std::mem::take(&mut flight.receipt), &mut partial) {
            Err(trouble) => return Err(self.abandon(piece, flight, trouble)),
            Ok(Err(error)) => {
                wipe(&flight);
                Err(error.into())
            }
            Ok(Ok(())) => self.commit(&piece.items, &flight, partial),
        };
        for (at, elements) in &flight.written {
            if let Home::Stored(store) = &run.arrays.homes[*at] {
                store.written_on(link, elements);
            }
        }
        self.trace(&flight, piece.items.len());
        self.lane.slots[flight.slot].busy = false;
        self.landed += 1;
        if self.landed.is_multiple_of(HAND_IN_EVERY) {
            run.hand_in(self.partial);
        }
        run.lock().finished(self.worker, piece, run.now(), std::mem::take(&mut self.moving), outcome);
        Ok(())
    }

    fn commit(&mut self, items: &Range<usize>, flight: &Flight, partial: Partial) -> Result<(), Error> {
        let arrays = self.run.arrays;
        if self.run.verify {
            // SAFETY: the piece has ended and has not been committed, and all of its downloads are staged.
            unsafe {
                verify::piece(
                    arrays,
                    &self.ready.site.link.device,
                    items,
                    &flight.downloads,
                    &partial,
                    self.landed,
                )
            }?;
        }
        for &Download { operand, host, staged, bytes } in &flight.downloads {
            // SAFETY: the download has ended, and the target is the part of the caller's array that only
            // this piece writes, or bins, for which the slot holds an aligned table.
            unsafe {
                match staged {
                    Some(table) if arrays.task.operands()[operand].is_accumulated() => {
                        arrays.add_bins(operand, table)?
                    }
                    Some(staged) => copy_parallel(
                        slice::from_raw_parts(staged, bytes),
                        slice::from_raw_parts_mut(host, bytes),
                    )?,
                    None => {}
                }
            }
        }
        self.partial.merge(partial);
        Ok(())
    }

    /// Gives back a piece whose queue has been waited for.
    fn abandon(&mut self, piece: Piece, flight: Flight, trouble: Trouble) -> (Trouble, usize) {
        let (run, items) = (self.run, piece.items.len());
        for (at, elements) in &flight.written {
            if let Home::Stored(store) = &run.arrays.homes[*at] {
                store.spoiled_on(&self.ready.site.link, elements, &trouble);
            }
        }
        wipe(&flight);
        self.lane.slots[flight.slot].busy = false;
        self.ready.site.link.discard(flight.receipt);
        run.lock().planner.returned(self.worker, piece, run.now());
        (trouble, items)
    }

    fn trace(&self, flight: &Flight, items: usize) {
        let (Some(trace), Some((epoch, then))) = (&self.run.core.trace, &self.epoch) else { return };
        let times: Vec<_> =
            flight.marks.iter().filter_map(|mark| Some(*then + mark.elapsed_since(epoch).ok()?)).collect();
        let [start, uploaded, ran, downloaded] = times[..] else { return };
        let span = |name, time| {
            trace.span(Track::Queue(&self.ready.site.link.device, flight.slot), name, time, ("items", items))
        };
        if self.run.sizes.streams() {
            span("upload", start..uploaded);
        }
        span(self.run.arrays.task.name(), uploaded..ran);
        if !flight.downloads.is_empty() {
            span("download", ran..downloaded);
        }
    }
}

/// Clears what a failed piece may have sent straight to the caller: the slot's old bytes are another job's.
fn wipe(flight: &Flight) {
    for download in flight.downloads.iter().filter(|download| download.staged.is_none()) {
        // SAFETY: only this piece writes these bytes, and with no deadline its queue has been finished.
        unsafe { download.host.write_bytes(0, download.bytes) };
    }
}

impl Drop for Pipeline<'_> {
    fn drop(&mut self) {
        // Pieces are left only if a panic is unwinding, and their copies must end before the job's borrows.
        while let Some((piece, flight)) = self.flights.pop_front() {
            let ended = self.ready.site.link.finish(&self.lane.slots[flight.slot].queue);
            self.abandon(piece, flight, ended.err().unwrap_or(Trouble::Failed("its feeder panicked".into())));
        }
        for slot in self.lane.slots.iter_mut().filter(|slot| slot.busy) {
            // Whatever the result, the piece that was being queued or committed has let go of its memory.
            let _ = self.ready.site.link.finish(&slot.queue);
            slot.busy = false;
        }
    }
}

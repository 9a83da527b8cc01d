//! Pieces on their way through a device: uploaded, run, downloaded, and only then committed.
//!
//! Each piece in flight has a slot and a queue of its own, so one's upload overlaps another's kernel
//! and a third's download. Until a piece commits, nothing that the job reads has changed on the host:
//! in-place results and bins wait in the slot's pinned memory. So a piece that fails can simply be run
//! again elsewhere. Outputs that are only written go straight to the caller's memory if it is pinned.

use std::collections::VecDeque;
use std::ops::Range;
use std::slice;
use std::time::Instant;

use gpu_kernel::__private::{Access, DeviceView, Partial, Receipt};
use gpu_mem::raw::{Span, copy_parallel};
use gpu_mem::{Event, Queue};

use super::arrays::{Home, PerOperand};
use super::profile::SLOT_ALIGN;
use super::routes::{self, Route};
use super::shared::Run;
use super::verify;
use crate::Error;
use crate::device::{Allocation, DEPTH, Direction, Lane, Trouble};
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
    host: *mut u8,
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
    moving: f64,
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
        if let Some(loss) = link.loss() {
            return Stop::Troubled(Trouble::Failed(loss.into()), 0);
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
            epoch,
        };
        let mut stop = None;
        loop {
            if stop.is_none()
                && pipeline.landed > 0
                && ready.site.is_wanted()
                && run.now() > began + TURN_SECONDS
            {
                stop = Some(Stop::Yielded);
            }
            let room = stop.is_none() && pipeline.flights.len() < DEPTH;
            let step = match room.then(|| run.lock().planner.next(worker, run.now())).flatten() {
                Some(piece) => pipeline.issue(piece),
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

    fn enqueue(&mut self, items: &Range<usize>, flight: &mut Flight, queue: &Queue) -> Result<(), Trouble> {
        let (run, site) = (self.run, &*self.ready.site);
        let (arrays, task, link) = (run.arrays, run.arrays.task, &site.link);
        let footprint = |at: usize| task.footprint(at, items.clone());
        let ranges = |at: usize| footprint(at).ranges(task.operands()[at].len);

        // Where in the slot each operand goes, unless it is on the device already.
        let (mut places, mut size) = (PerOperand::new(), 0usize);
        for (at, route) in self.routes.iter().enumerate() {
            let streamed = !matches!(route, Route::Table(_)) && !route.holds(&ranges(at));
            let operand = &task.operands()[at];
            let start = size.next_multiple_of(SLOT_ALIGN.max(operand.align));
            places.push(streamed.then(|| start..start + footprint(at).count * operand.size));
            size = places[at].as_ref().map_or(size, |place| place.end.max(1));
        }
        if size > site.most_piece_bytes {
            let most = site.most_piece_bytes;
            return Err(Trouble::NoRoom(format!(
                "{} items need {size} bytes, and a piece may have {most}",
                items.len()
            )));
        }
        let keep = |store: &_| routes::pins(run, &self.routes, store);
        let memory = (size > 0)
            .then(|| self.lane.slot_memory(site, flight.slot, size, &keep, &arrays.meter))
            .transpose()?;

        let (mut views, began) = (PerOperand::new(), Instant::now());
        for (at, _, store) in
            arrays.stored().filter(|(at, operand, _)| places[*at].is_none() && operand.reads)
        {
            ranges(at).iter().try_for_each(|range| store.bring_to_device(link, range, &arrays.meter))?;
        }
        flight.moving = if run.sizes.resident { began.elapsed().as_secs_f64() } else { 0.0 };

        self.mark(flight, queue)?;
        for (at, place) in places.iter().enumerate() {
            views.push(match (place, &memory, &self.routes[at]) {
                (Some(place), Some(memory), _) => {
                    let span = memory.slice(place.clone())?;
                    self.upload(at, items, &span, place.start..size, flight, queue)?;
                    DeviceView { span, first: footprint(at).first }
                }
                (_, _, Route::Table(view) | Route::Resident { view, .. }) => view.clone(),
                (_, _, Route::Streamed) => unreachable!("a streamed operand has a place in the slot"),
            });
        }
        self.mark(flight, queue)?;

        let written = arrays.stored().filter(|(at, operand, _)| places[*at].is_none() && operand.writes);
        flight.written = written.map(|(at, ..)| (at, ranges(at)[0].clone())).collect();
        // SAFETY: the kernel is this task's, the planner cuts on granules and gives these items to nobody
        // else, and each view holds its footprint, which was uploaded or made valid above if it is read.
        flight.receipt = unsafe { self.ready.kernel.launch(queue, task, items.clone(), &views) }
            .map_err(|error| link.blame_launch(error))?;
        self.mark(flight, queue)?;

        for download in &flight.downloads {
            // SAFETY: the target is the slot's, or the part of the caller's array that only this piece
            // writes. The queue is finished before the flight is dropped.
            let queued = unsafe {
                queue.download_raw(&views[download.operand].span, download.staged.unwrap_or(download.host))
            };
            queued.map_err(|error| link.blame(error))?;
            arrays.meter.count(self.worker, Direction::Down, download.bytes);
        }
        self.mark(flight, queue)?;
        if *items != run.items {
            // Some drivers start nothing until they are told to, and this queue is not about to be waited for.
            queue.record().map_err(|error| link.blame(error))?;
        }
        Ok(())
    }

    /// Queues an operand's way into `span`, and notes its way out. It starts at `place.start` of the
    /// `place.end` bytes that the piece has in its slot.
    fn upload(
        &mut self,
        at: usize,
        items: &Range<usize>,
        span: &Span,
        place: Range<usize>,
        flight: &mut Flight,
        queue: &Queue,
    ) -> Result<(), Trouble> {
        let (arrays, site) = (self.run.arrays, &*self.ready.site);
        let (operand, link) = (&arrays.task.operands()[at], &site.link);
        let (is_bins, slot) = (operand.access == Access::Bins, &mut self.lane.slots[flight.slot]);
        if let (Home::Stored(store), false) = (&arrays.homes[at], is_bins) {
            arrays.bring_to_host(at, items).map_err(Trouble::Fatal)?;
            store.streamed(link, span.len());
        }
        let host = arrays.host(at).map_err(Trouble::Fatal)?;
        let direct = link.deadline.is_none() && link.device.is_pinned(host, operand.len * operand.size);
        let staged_out = operand.writes && (!direct || operand.reads || self.run.verify);
        let staging = if !direct || staged_out {
            slot.stage(site, place.end)?.wrapping_add(place.start)
        } else {
            std::ptr::null_mut()
        };

        let (ranges, mut filled) = (arrays.task.footprint(at, items.clone()).ranges(operand.len), 0);
        if is_bins {
            // SAFETY: the slot is this piece's alone.
            unsafe { queue.fill_raw(span, &[0]) }.map_err(|error| link.blame(error))?;
        }
        for range in ranges.iter().filter(|range| operand.reads && !is_bins && range.len() * operand.size > 0)
        {
            let (mut source, bytes) =
                (host.wrapping_add(range.start * operand.size), range.len() * operand.size);
            // SAFETY: the range is valid on the host, and nothing writes it before this piece commits. The
            // staging memory is this piece's, with room for its whole footprint. The queue is finished
            // before the flight is dropped.
            unsafe {
                if !direct {
                    copy_parallel(
                        slice::from_raw_parts(source, bytes),
                        slice::from_raw_parts_mut(staging.add(filled), bytes),
                    )?;
                    source = staging.add(filled);
                }
                queue
                    .upload_raw(source, &span.slice(filled..filled + bytes)?)
                    .map_err(|error| link.blame(error))?;
            }
            filled += bytes;
            arrays.meter.count(self.worker, Direction::Up, bytes);
        }
        if operand.writes && !span.is_empty() {
            let host = host.wrapping_add(ranges[0].start * operand.size);
            flight.downloads.push(Download {
                operand: at,
                host,
                staged: staged_out.then_some(staging),
                bytes: span.len(),
            });
        }
        Ok(())
    }

    fn mark(&self, flight: &mut Flight, queue: &Queue) -> Result<(), Trouble> {
        if self.epoch.is_some() {
            flight.marks.push(queue.record().map_err(|error| self.ready.site.link.blame(error))?);
        }
        Ok(())
    }

    /// Waits for the oldest piece, and commits it or gives it back.
    fn land(&mut self) -> Result<(), (Trouble, usize)> {
        let Some((piece, mut flight)) = self.flights.pop_front() else { return Ok(()) };
        let (run, link) = (self.run, &self.ready.site.link);
        let ended = link.finish(&self.lane.slots[flight.slot].queue);
        if let Err(trouble) =
            ended.and_then(|()| link.loss().map_or(Ok(()), |loss| Err(Trouble::Failed(loss.into()))))
        {
            return Err(self.abandon(piece, flight, trouble));
        }
        let mut partial = Partial::default();
        let outcome = match std::mem::take(&mut flight.receipt).collect(&mut partial) {
            Err(gpu_kernel::Error::Device(error)) => {
                return Err(self.abandon(piece, flight, link.blame(error)));
            }
            Err(error) => {
                wipe(&flight);
                Err(error.into())
            }
            Ok(()) => self.commit(&piece.items, &flight, partial),
        };
        for (at, elements) in &flight.written {
            if let Home::Stored(store) = &run.arrays.homes[*at] {
                store.written_on(link, elements);
            }
        }
        self.trace(&flight, piece.items.len());
        self.lane.slots[flight.slot].busy = false;
        self.landed += 1;
        run.lock().finished(self.worker, piece, run.now(), flight.moving, outcome);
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
                    Some(table) if arrays.task.operands()[operand].access == Access::Bins => {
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
    }
}

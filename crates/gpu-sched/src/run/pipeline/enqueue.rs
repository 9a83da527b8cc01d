//! Queues one piece on a device: its uploads, its kernel and its downloads.

use std::ops::Range;
use std::slice;
use std::time::Instant;

use gpu_kernel::runtime::{DeviceView, Footprint};
use gpu_mem::__private::copy_parallel;
use gpu_mem::Queue;
use gpu_mem::raw::Span;

use super::{Download, Flight, Pipeline};
use crate::device::{Direction, Trouble};
use crate::run::arrays::{Arrays, Home, PerOperand};
use crate::run::profile::SLOT_ALIGN;
use crate::run::routes::{self, Route};

/// A copy over the bus is some percent slower unless it starts on a cache line.
const LINE: usize = 64;

/// An operand's footprint. A window's starts anywhere, so in the caller's memory it is widened back to a line.
/// That of a custom kernel is not: OpenCL could point into its middle only through a second copy.
fn to_upload(arrays: &Arrays<'_>, at: usize, items: &Range<usize>) -> Footprint {
    let (operand, footprint) = (&arrays.task.operands()[at], arrays.task.footprint(at, items.clone()));
    let (true, Home::Host(view)) = (operand.has_halo(), &arrays.homes[at]) else {
        return footprint;
    };
    let [plain, wrapped] = footprint.ranges(operand.len);
    let into_line = (view.ptr.addr() + plain.start * operand.size) % LINE;
    let extra = into_line.checked_div(operand.size).unwrap_or(0).min(plain.start);
    if wrapped.is_empty() && !arrays.task.is_custom() {
        (plain.start - extra..plain.end).into()
    } else {
        footprint
    }
}

impl Pipeline<'_> {
    /// Whatever the result, `queue` must be finished before `flight` is dropped.
    pub(super) fn enqueue(
        &mut self,
        items: &Range<usize>,
        flight: &mut Flight,
        queue: &Queue,
    ) -> Result<(), Trouble> {
        let (run, site) = (self.run, &*self.ready.site);
        let (arrays, task, link) = (run.arrays, run.arrays.task, &site.link);
        let footprint = |at: usize| to_upload(arrays, at, items);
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
        self.moving += if run.sizes.resident { began.elapsed().as_secs_f64() } else { 0.0 };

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

        let mut started = false;
        // SAFETY: the kernel is this task's, the planner cuts on granules and gives these items to nobody
        // else, and each view holds its footprint, which was uploaded or made valid above if it is read.
        let receipt = unsafe { self.ready.kernel.launch(queue, task, items.clone(), &views, &mut started) };
        let written =
            arrays.stored().filter(|(at, operand, _)| started && places[*at].is_none() && operand.writes);
        flight.written = written.map(|(at, ..)| (at, ranges(at)[0].clone())).collect();
        flight.receipt = receipt.map_err(|error| link.blame_launch(error))?;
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
        let (is_bins, slot) = (operand.is_accumulated(), &mut self.lane.slots[flight.slot]);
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

        let (ranges, mut filled) = (to_upload(arrays, at, items).ranges(operand.len), 0);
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
}

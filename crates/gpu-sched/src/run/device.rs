//! One stage's turn on a device: finds each piece its memory, and has gpu-kernel's executor run it.
//!
//! Each piece in flight has a slot and a queue of its own, so one's upload overlaps another's kernel and a third's
//! download. In-place results and bins wait in the slot's pinned memory until the piece commits.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use gpu_kernel::__runtime::{DevicePiece, DeviceView, Footprint, Memory, Partial, Transfer};
use gpu_mem::__private::InPlace;
use gpu_mem::{Api, Event};

use super::operands::{Home, PerOperand};
use super::routes::Route;
use super::stage::Stage;
use super::submission::{Submission, Written};
use super::verify;
use crate::Result;
use crate::device::{Ready, Workspace};
use crate::memory::{DeviceError, Direction, Section, Store};
use crate::trace::Track;
use crate::tuning::{CACHE_LINE, HAND_IN_EVERY, LEAST_IN_PLACE, SLOT_ALIGN};

pub(super) struct DeviceExecutor<'a> {
    stage: &'a Stage<'a>,
    ready: &'a Ready,
    workspace: &'a mut Workspace,
    routes: PerOperand<Route>,
    /// How many pieces it has retired.
    pub retired: usize,
    /// The seconds that it has spent bringing resident data into place.
    pub moving: f64,
    /// Only while there is a trace.
    clock: Option<Clock>,
}

/// Puts the device's times on the host's clock, early if anything.
///
/// The host may hear of an event long after it happened, and times that went by that would run into the next job's. But
/// no event happens before it is queued.
struct Clock {
    epoch: Event,
    /// The latest time that the epoch is known not to precede.
    then: Instant,
    /// When each slot's piece was queued.
    queued: HashMap<usize, Instant>,
}

impl Clock {
    fn start(ready: &Ready) -> Option<Self> {
        let then = Instant::now();
        let epoch = ready.device.queues[0].record().ok()?;
        ready.device.context.wait(&epoch).ok()?;
        Some(Self { epoch, then, queued: HashMap::new() })
    }

    /// The times of the marks of a slot's piece.
    fn times(&mut self, slot: usize, marks: &[Event]) -> Option<Vec<Instant>> {
        let since =
            marks.iter().map(|mark| mark.elapsed_since(&self.epoch).ok()).collect::<Option<Vec<_>>>()?;
        self.then = self.then.max(self.queued.get(&slot)?.checked_sub(*since.first()?)?);
        Some(since.into_iter().map(|since| self.then + since).collect())
    }
}

impl<'a> DeviceExecutor<'a> {
    /// The routes must have been found in this turn, which keeps other jobs from evicting their arrays.
    pub fn new(
        stage: &'a Stage<'a>,
        ready: &'a Ready,
        workspace: &'a mut Workspace,
        routes: PerOperand<Route>,
    ) -> Self {
        let clock = stage.shared.trace.as_ref().and_then(|_| Clock::start(ready));
        workspace.busy.fill(false);
        Self { stage, ready, workspace, routes, retired: 0, moving: 0.0, clock }
    }

    /// Queues a piece. After an error it can be run elsewhere.
    ///
    /// # Safety
    ///
    /// The piece lies within the stage and starts on a granule, its items go to nobody else, and a slot is free. If
    /// an operand is streamed, the submission is retired or dropped within this turn.
    pub unsafe fn submit(&mut self, items: &Range<usize>) -> Result<Submission, DeviceError> {
        let (Stage { task, operands, .. }, Ready { device, kernel }) = (self.stage, self.ready);
        let (context, mut submission) = (&device.context, Submission::default());
        let slot = self.workspace.busy.iter().position(|busy| !busy).unwrap_or_default();
        let (mut views, mut transfers) = (PerOperand::new(), Vec::new());
        self.place(items, slot, &mut views, &mut transfers, &mut submission.lent)?;

        let (queue, piece) = (&device.queues[slot], &mut submission.piece);
        if let Some(clock) = &mut self.clock {
            clock.queued.insert(slot, Instant::now());
            piece.marks = Some(Vec::new());
        }
        // SAFETY: the kernel is this task's, and `place` gave each operand a view of its footprint that is valid or
        // has a transfer. The stage borrows the arrays, and the slot is this piece's until it is retired. Later uses of
        // resident arrays are ordered after it by gpu-mem, which also keeps their memory alive.
        let mut submitted = unsafe { piece.submit(queue, kernel, task, items.clone(), &views, &transfers) };
        if submitted.is_ok() && *items != self.stage.items && context.device.info().api != Api::Cuda {
            // OpenCL may start nothing until it is told to, and this queue is not about to be waited for. On CUDA the
            // event would only cost the pipeline about 4 µs a piece.
            submitted = queue.record().map(drop).map_err(Into::into);
        }
        if piece.is_copying() {
            operands.traffic.count(device.worker, Direction::Up, piece.uploaded);
        }
        for (at, operand) in task.operands().iter().enumerate().filter(|(_, it)| piece.started && it.writes) {
            if let Some(section) = self.section(at).filter(|_| transfers.iter().all(|it| it.operand != at)) {
                let [elements, _] = operands.in_store(at, section, items);
                let written =
                    Written { store: section.store.clone(), elements, has_gaps: operand.has_gaps() };
                submission.written.extend((!written.elements.is_empty()).then_some(written));
            }
        }
        if let Err(error) = submitted {
            let error = context.classify_launch(error);
            // Dropping the piece would wait too, but with no deadline.
            let waits = piece.is_copying()
                || !submission.lent.is_empty()
                || (piece.started && context.deadline.is_some());
            let error = waits.then(|| context.finish(queue).err()).flatten().unwrap_or(error);
            submission.abandon(context, &error);
            return Err(error);
        }
        (submission.slot, self.workspace.busy[slot]) = (slot, true);
        Ok(submission)
    }

    /// What an operand's route leads to, if that is a copy that stays on the device.
    fn section(&self, at: usize) -> Option<&Arc<Section>> {
        match (&self.routes[at], &self.stage.operands.homes[at]) {
            (Route::Private(_, table), _) => Some(table),
            (Route::Streamed, _) | (_, Home::Host(_)) => None,
            (_, Home::Stored(section)) => Some(section),
        }
    }

    /// Gives each operand a view: of its copy on the device, made valid, of the host's memory, or of room in the slot, with a transfer.
    fn place(
        &mut self,
        items: &Range<usize>,
        slot: usize,
        views: &mut PerOperand<DeviceView>,
        transfers: &mut Vec<Transfer>,
        lent: &mut Vec<InPlace>,
    ) -> Result<(), DeviceError> {
        let (Stage { task, operands, .. }, device) = (self.stage, &self.ready.device);
        let (context, mut streamed, mut size) = (&device.context, Vec::new(), 0usize);
        for (at, (route, operand)) in self.routes.iter().zip(task.operands()).enumerate() {
            match route.holding(|| task.footprint(at, items.clone()).ranges(operand.len)) {
                Some((view, lacking)) => {
                    if let (Some(ranges), Home::Stored(section), true) =
                        (lacking, &operands.homes[at], operand.reads)
                    {
                        let began = Instant::now();
                        for range in ranges.map(|range| section.in_store(range)) {
                            section.store.bring_to_device(context, &range, &operands.traffic)?;
                        }
                        self.moving += began.elapsed().as_secs_f64();
                    }
                    views.push(view.clone());
                }
                None if let Some(view) = self.lend(at, items, lent)? => views.push(view),
                None => {
                    let (footprint, start) =
                        (self.to_upload(at, items), size.next_multiple_of(SLOT_ALIGN.max(operand.align)));
                    streamed.push((at, footprint.first, start..start + footprint.count * operand.size));
                    size = (start + footprint.count * operand.size).max(1);
                }
            }
        }
        if streamed.is_empty() {
            return Ok(());
        }
        if size > device.budget.largest_piece && !task.is_unsplit() {
            let (items, most) = (items.len(), device.budget.largest_piece);
            return Err(DeviceError::NoRoom(format!(
                "{items} items need {size} bytes, and a piece may have {most}"
            )));
        }
        let kept = PerOperand::from_iter((0..self.routes.len()).filter_map(|at| self.section(at).cloned()));
        let keep = |store: &Arc<Store>| kept.iter().any(|section| Arc::ptr_eq(&section.store, store));
        let memory = self.workspace.slot(slot, size, &keep, &operands.traffic)?;
        for (at, first, bytes) in streamed {
            let operand = &task.operands()[at];
            if let (Home::Stored(section), false) = (&operands.homes[at], operand.is_accumulated()) {
                operands.bring_to_host(at, items).map_err(DeviceError::Fatal)?;
                section.store.streamed(context, bytes.len());
            }
            let host = operands.host(at).map_err(DeviceError::Fatal)?;
            // A device that misses its deadline may write at any later time, so it gets no address of the caller's.
            let direct =
                context.deadline.is_none() && context.device.is_pinned(host, operand.len * operand.size);
            let waits = operand.writes && (!direct || operand.reads || self.stage.verifies());
            let staging = (!direct || waits).then(|| self.workspace.staging(slot, size)).transpose()?;
            let staging = staging.map(|staging| staging.wrapping_add(bytes.start));
            let (upload_via, download_via) = (staging.filter(|_| !direct), staging.filter(|_| waits));
            transfers.push(Transfer { operand: at, array: Memory::Host(host), upload_via, download_via });
            views.insert(at, DeviceView { span: memory.slice(bytes)?, first });
        }
        Ok(())
    }

    /// Lets a device that shares the host's memory use a streamed footprint where it is, if the piece could still be run
    /// again afterwards. Of operands that overlap, only the first is lent.
    fn lend(
        &self,
        at: usize,
        items: &Range<usize>,
        lent: &mut Vec<InPlace>,
    ) -> Result<Option<DeviceView>, DeviceError> {
        let (Stage { task, operands, .. }, context) = (self.stage, &self.ready.device.context);
        let operand = &task.operands()[at];
        let is_direct =
            context.deadline.is_none() && !(operand.writes && (operand.reads || self.stage.verifies()));
        let is_streamed = |at: &usize| matches!(self.routes[*at], Route::Streamed);
        if !context.device.info().shares_host_memory || !is_streamed(&at) || !is_direct || operand.has_halo()
        {
            return Ok(None);
        }
        let Footprint { first, count } = task.footprint(at, items.clone());
        let (next, bytes) = (task.footprint(at, items.end..items.end).first, count * operand.size);
        if bytes < LEAST_IN_PLACE || first + count != next {
            return Ok(None);
        }
        operands.bring_to_host(at, items).map_err(DeviceError::Fatal)?;
        let whole = |at: usize| {
            let (start, it) = (operands.host(at).map_err(DeviceError::Fatal)?, &task.operands()[at]);
            Ok::<_, DeviceError>(start..start.wrapping_add(it.len * it.size))
        };
        let own = whole(at)?;
        for other in (0..at).filter(is_streamed).map(whole) {
            let other = other?;
            if other.start < own.end && own.start < other.end {
                return Ok(None);
            }
        }
        let start = own.start.wrapping_add(first * operand.size);
        // SAFETY: the stage borrows the array, and this piece has the footprint to itself if it writes it. The submission
        // is retired or dropped within this turn.
        let Some(pages) = (unsafe { InPlace::new(&context.device, start, bytes, operand.writes) }) else {
            return Ok(None);
        };
        Ok(Some(DeviceView { span: lent.push_mut(pages).span().clone(), first }))
    }

    /// An operand's footprint. A window's starts anywhere, so in the caller's memory it is widened back to a cache line.
    /// That of a custom kernel is not: OpenCL could point into its middle only through a second copy.
    fn to_upload(&self, at: usize, items: &Range<usize>) -> Footprint {
        let (task, operand) = (self.stage.task, &self.stage.task.operands()[at]);
        let footprint = task.footprint(at, items.clone());
        let [plain, wrapped] = footprint.ranges(operand.len);
        match self.stage.operands.homes[at] {
            Home::Host(view) if operand.has_halo() && wrapped.is_empty() && !task.is_custom() => {
                let into_line = (view.ptr.addr() + plain.start * operand.size) % CACHE_LINE;
                (plain.start - into_line.checked_div(operand.size).unwrap_or(0).min(plain.start)..plain.end)
                    .into()
            }
            _ => footprint,
        }
    }

    /// Waits for a piece, and commits it or tells the stage of its failing item. After an error it can be run elsewhere.
    pub fn retire(&mut self, items: &Range<usize>, mut submission: Submission) -> Result<(), DeviceError> {
        let (stage, device) = (self.stage, &self.ready.device);
        self.workspace.busy[submission.slot] = false;
        let outcome = submission.retire(device)?;
        submission.publish(&device.context);
        self.trace(&submission, items.len());
        let committed = outcome.and_then(|partial| self.commit(items, &mut submission, partial));
        committed.unwrap_or_else(|error| stage.fail(error));
        self.retired += 1;
        Ok(())
    }

    fn commit(&self, items: &Range<usize>, submission: &mut Submission, partial: Partial) -> Result<()> {
        let (stage, device, piece) = (self.stage, &self.ready.device, &mut submission.piece);
        piece
            .downloads
            .iter()
            .for_each(|it| stage.operands.traffic.count(device.worker, Direction::Down, it.span.len()));
        // SAFETY: the piece has been retired. In verify mode all of its downloads are staged, and a staged table of bins
        // is aligned and whole.
        unsafe {
            if stage.verifies() {
                let transfers: Vec<_> =
                    piece.downloads.iter().map(|download| download.transfer.clone()).collect();
                verify::piece(
                    &stage.operands,
                    &device.context.device,
                    items,
                    &transfers,
                    &partial,
                    self.retired,
                )?;
            }
            piece.commit(&device.queues[submission.slot], stage.task, |at, table| {
                stage.operands.add_bins(at, table)
            })?;
        }
        if self.routes.iter().any(|route| matches!(route, Route::Private(..))) {
            stage.results().part(device.worker).withheld.merge(partial);
        } else {
            stage.hand_in(partial, (self.retired + 1).is_multiple_of(HAND_IN_EVERY));
        }
        Ok(())
    }

    fn trace(&mut self, submission: &Submission, items: usize) {
        let (shared, slot) = (self.stage.shared, submission.slot);
        let DevicePiece { marks, uploaded, downloads, .. } = &submission.piece;
        let (Some(trace), Some(clock), Some(marks)) = (&shared.trace, &mut self.clock, marks) else { return };
        let Some(times) = clock.times(slot, marks) else { return };
        let steps =
            [("upload", *uploaded > 0), (self.stage.task.name(), true), ("download", !downloads.is_empty())];
        for ((name, _), time) in
            steps.into_iter().zip(times.windows(2)).filter(|((_, happened), _)| *happened)
        {
            let track =
                Track::Queue { device: &self.ready.device.context.device, scheduler: shared.id, slot };
            trace.span(track, name, time[0]..time[1], ("items", items));
        }
    }
}

//! The device executor: one piece's uploads, launch and downloads, for `Launcher` and the scheduler alike.
//!
//! A piece is [submitted](DevicePiece::submit) to a queue, [retired](DevicePiece::retire) once that queue has been
//! waited for, and [committed](DevicePiece::commit) if it succeeded. Until the commit nothing that the task reads
//! has changed in the memory that was uploaded, so a piece that fails can be run again elsewhere.

use std::ops::Range;
use std::slice;

use gpu_mem::__private::copy_parallel;
use gpu_mem::raw::Span;
use gpu_mem::{Event, Queue};

use crate::device::{DeviceKernel, DeviceView, Receipt};
use crate::error::Error;
use crate::job::Memory;
use crate::task::{Partial, Task};

/// An operand that is not on the device, and is copied to and from its view.
#[derive(Clone, Debug)]
pub struct Transfer {
    /// Its place among the task's operands.
    pub operand: usize,
    /// The whole array, on the host or on another device.
    pub array: Memory,
    /// Pinned memory, as long as the view, for the upload to pass through.
    pub upload_via: Option<*mut u8>,
    /// The same for the download, which then waits there for the commit. Bins that have this start from zero.
    pub download_via: Option<*mut u8>,
}

/// What a piece has written of one operand, on its way back.
#[derive(Debug)]
pub struct Download {
    /// Where it goes.
    pub transfer: Transfer,
    /// Where it comes from.
    pub span: Span,
    /// The offset of its first byte in the array.
    start: usize,
    /// Whether it has been queued straight into the array, and is yet to be committed.
    is_direct: bool,
}

/// A range of a task's items on one device.
///
/// Dropping it waits for its copies, and clears what a piece that did not commit sent straight to the caller: those
/// may be the old bytes of the device's memory.
#[derive(Debug, Default)]
pub struct DevicePiece {
    /// Whether its kernel may have begun, and so have changed the arrays that are on the device.
    pub started: bool,
    /// The bytes sent to the device.
    pub uploaded: usize,
    /// The results that leave the device.
    pub downloads: Vec<Download>,
    /// If it is timed: its start, and the ends of its uploads, its kernel and its downloads.
    pub marks: Option<Vec<Event>>,
    receipt: Receipt,
    /// The queue, for as long as it may be copying to or from memory that the piece does not own.
    copying: Option<Queue>,
}

// SAFETY: its addresses are used only by the unsafe methods and by `drop`, as `submit` was promised that they may be.
unsafe impl Send for DevicePiece {}

impl DevicePiece {
    /// Queues the uploads, the kernel and the downloads. It does not wait.
    ///
    /// # Safety
    ///
    /// As for [`DeviceKernel::launch`], but that the views of the `transfers` need not be initialised. Their arrays
    /// and pinned memory stay valid until the piece is dropped. Meanwhile nothing else uses the pinned memory, writes
    /// the part of an array that a view stands for, or reads that part if the task writes it, bins aside.
    pub unsafe fn submit(
        &mut self,
        queue: &Queue,
        kernel: &DeviceKernel,
        task: &Task<'_>,
        items: Range<usize>,
        views: &[DeviceView],
        transfers: &[Transfer],
    ) -> Result<(), Error> {
        self.mark(queue)?;
        // SAFETY: the caller's promise is the same, and the uploads initialise what is read.
        unsafe {
            self.upload(queue, task, views, transfers)?;
            self.mark(queue)?;
            self.receipt = kernel.launch(queue, task, items, views, &mut self.started)?;
        }
        self.mark(queue)?;
        for download in &mut self.downloads {
            let Transfer { operand, ref array, download_via, .. } = download.transfer;
            let target = match (download_via, array) {
                (Some(staging), _) => staging,
                (None, Memory::Host(array)) if !task.operands()[operand].reads => {
                    download.is_direct = true;
                    array.wrapping_add(download.start)
                }
                // It would replace elements that are read, so it stays on the device until the commit.
                (None, _) => continue,
            };
            // SAFETY: the caller has given the target to this piece alone.
            unsafe { queue.download_raw(&download.span, target) }?;
        }
        self.mark(queue)
    }

    /// Fills the views of the `transfers`, and notes which must go back.
    ///
    /// # Safety
    ///
    /// As for [`submit`](Self::submit).
    pub(crate) unsafe fn upload(
        &mut self,
        queue: &Queue,
        task: &Task<'_>,
        views: &[DeviceView],
        transfers: &[Transfer],
    ) -> Result<(), Error> {
        for transfer in transfers.iter().filter(|transfer| !views[transfer.operand].span.is_empty()) {
            self.copying.get_or_insert_with(|| queue.clone());
            let (operand, view) = (&task.operands()[transfer.operand], &views[transfer.operand]);
            let (span, start) = (&view.span, view.first * operand.size);
            if operand.writes {
                let transfer = transfer.clone();
                self.downloads.push(Download { transfer, span: span.clone(), start, is_direct: false });
            }
            // A view may go round the array's end.
            let head = span.len().min(operand.len * operand.size - start);
            // SAFETY: the view is this piece's, and stands for these bytes of the array.
            unsafe {
                if operand.is_accumulated() && transfer.download_via.is_some() {
                    queue.fill_raw(span, &[0])?;
                } else if operand.reads {
                    self.copy_in(queue, transfer, start, span, 0..head)?;
                    self.copy_in(queue, transfer, 0, span, head..span.len())?;
                }
            }
        }
        Ok(())
    }

    /// # Safety
    ///
    /// As for [`submit`](Self::submit). The array has `bytes.len()` bytes from `start`.
    unsafe fn copy_in(
        &mut self,
        queue: &Queue,
        transfer: &Transfer,
        start: usize,
        view: &Span,
        bytes: Range<usize>,
    ) -> Result<(), Error> {
        if bytes.is_empty() {
            return Ok(());
        }
        let part = view.slice(bytes.clone())?;
        // SAFETY: the caller vouches for the array and for the pinned memory.
        unsafe {
            match (&transfer.array, transfer.upload_via) {
                (Memory::Host(array), None) => queue.upload_raw(array.add(start), &part),
                (Memory::Host(array), Some(staging)) => {
                    copy_bytes(array.add(start), staging.add(bytes.start), part.len())?;
                    queue.upload_raw(staging.add(bytes.start), &part)
                }
                (array, _) => queue.copy_raw(&buffer(array).slice(start..start + part.len())?, &part),
            }
        }?;
        self.uploaded += part.len();
        Ok(())
    }

    fn mark(&mut self, queue: &Queue) -> Result<(), Error> {
        if let Some(marks) = &mut self.marks {
            marks.push(queue.record()?);
        }
        Ok(())
    }

    /// Whether it must be waited for before the memory of its transfers is used again.
    pub fn is_copying(&self) -> bool {
        self.copying.is_some()
    }

    /// Whether retiring it can tell of a failed item, or give a share of a reduction.
    pub fn has_results(&self) -> bool {
        !self.receipt.is_empty()
    }

    /// Reads what came of its items, and gives their share of a reduction.
    ///
    /// # Errors
    ///
    /// As for [`Receipt::collect`].
    ///
    /// # Safety
    ///
    /// Its queue has been waited for since it was submitted.
    pub unsafe fn retire(&mut self) -> Result<Partial, Error> {
        let mut partial = Partial::default();
        self.copying = None;
        std::mem::take(&mut self.receipt).collect(&mut partial)?;
        Ok(partial)
    }

    /// Puts its results in their arrays. Bins that started from zero are given to `add`, with their operand.
    ///
    /// # Safety
    ///
    /// It has been retired without an error, and these are its task and its queue.
    pub unsafe fn commit(
        &mut self,
        queue: &Queue,
        task: &Task<'_>,
        mut add: impl FnMut(usize, *const u8),
    ) -> Result<(), Error> {
        for Download { transfer, span, start, is_direct } in self.downloads.drain(..) {
            // SAFETY: the piece has ended, and what it writes of each array is its alone. That never wraps.
            unsafe {
                match (&transfer.array, transfer.download_via) {
                    _ if is_direct => {}
                    (_, Some(table)) if task.operands()[transfer.operand].is_accumulated() => {
                        add(transfer.operand, table);
                    }
                    (Memory::Host(array), Some(staging)) => {
                        copy_bytes(staging, array.add(start), span.len())?
                    }
                    (Memory::Host(array), None) => {
                        // A call that fails may still have queued some of the copy.
                        self.copying = Some(queue.clone());
                        queue.download_raw(&span, array.add(start))?.wait()?;
                        self.copying = None;
                    }
                    (array, _) => {
                        queue.copy_raw(&span, &buffer(array).slice(start..start + span.len())?)?.wait()?;
                    }
                }
            }
        }
        Ok(())
    }
}

impl Drop for DevicePiece {
    fn drop(&mut self) {
        // Even a failed wait means that the device has let go of host memory.
        let _ = self.copying.as_ref().map(Queue::finish);
        for download in self.downloads.iter().filter(|download| download.is_direct) {
            if let Memory::Host(array) = download.transfer.array {
                // SAFETY: these bytes are still this piece's alone, and its copies have ended.
                unsafe { array.add(download.start).write_bytes(0, download.span.len()) };
            }
        }
    }
}

fn buffer(array: &Memory) -> &Span {
    let Memory::Device(span) = array else {
        unreachable!("a transfer's array is on the host or in a buffer")
    };
    span
}

/// # Safety
///
/// Both have `bytes` initialised bytes that are apart, and that nothing else writes meanwhile.
unsafe fn copy_bytes(from: *const u8, to: *mut u8, bytes: usize) -> gpu_mem::Result<()> {
    // SAFETY: the caller vouches for both.
    unsafe { copy_parallel(slice::from_raw_parts(from, bytes), slice::from_raw_parts_mut(to, bytes)) }
}

//! Runs jobs on one device, and keeps their compiled kernels.

use std::ops::Range;
use std::time::Instant;

use bytemuck::Pod;
use foldhash::HashMap;
use gpu_mem::Device;
use gpu_mem::raw::Span;
use gpu_sys::Api;
use parking_lot::RwLock;

use crate::device::{DeviceKernel, DeviceView, Program};
use crate::error::Error;
use crate::executor::{DevicePiece, Transfer};
use crate::job::{Memory, RawArray, Runnable, Runner};
use crate::shape::Shape;
use crate::task::{Footprint, HostView, Operand, Partial, Role, Task};
use crate::tuning::{MOST_WATCHED_ITEMS, WATCHED_GROWTH, WATCHED_ITEMS_PER_UNIT, WATCHED_SECONDS};

/// Runs whole jobs on one device, with no scheduler. On `cpu` they run on the calling thread.
///
/// Buffers of that device are used where they are. Other arrays are copied there and back for each job.
///
/// ```
/// use gpu_kernel::{Launcher, kernel};
///
/// #[kernel]
/// fn square(x: &i32) -> i32 {
///     *x * *x
/// }
///
/// let device = gpu_mem::Device::open("cpu")?; // or "cuda:0", or "opencl:0"
/// let values = device.upload(&[1, 2, 3])?;
/// assert_eq!(Launcher::new(&device).run(square(&values).sum())?, 14);
/// # Ok::<(), gpu_kernel::Error>(())
/// ```
#[derive(Debug)]
pub struct Launcher {
    kernels: RwLock<HashMap<Program, DeviceKernel>>,
    device: Device,
}

impl Launcher {
    /// A launcher with no kernels yet.
    pub fn new(device: &Device) -> Self {
        Self { kernels: RwLock::default(), device: device.clone() }
    }

    /// The device that it runs jobs on.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Runs a job, compiling its kernel the first time, and waits for it.
    ///
    /// # Errors
    ///
    /// If the arguments do not fit together, an item fails, or the device cannot run it.
    pub fn run<'a, J: Runnable<'a>>(&self, job: J) -> Result<J::Value, Error> {
        job.__run(&mut &*self)
    }

    /// The kernel, if it has been compiled. This never waits for a compiler.
    #[doc(hidden)]
    pub fn compiled(&self, program: &Program) -> Option<DeviceKernel> {
        self.kernels.read().get(program).cloned()
    }

    /// The kernel: from memory, from the disk cache, or from the compiler.
    #[doc(hidden)]
    pub fn compile(&self, program: &Program) -> Result<DeviceKernel, Error> {
        if let Some(kernel) = self.compiled(program) {
            return Ok(kernel);
        }
        let kernel = program.compile(&self.device)?;
        self.kernels.write().entry(program.clone()).or_insert_with(|| kernel.clone());
        Ok(kernel)
    }

    /// Runs some of a task's items, moving only their footprints, and waits for them.
    ///
    /// # Safety
    ///
    /// `items` lies within the task and starts on a granule, and is all of it if it [looks back](Task::looks_back). No other
    /// thread is running the task.
    #[doc(hidden)]
    pub unsafe fn run_piece(
        &self,
        task: &Task<'_>,
        items: Range<usize>,
        partial: &mut Partial,
    ) -> Result<(), Error> {
        // SAFETY: the caller's promise is the same.
        unsafe { self.run_items(task, items, None, partial) }
    }

    /// With a `first_launch`, the items take several launches between their uploads and their downloads.
    ///
    /// # Safety
    ///
    /// As for [`run_piece`](Self::run_piece).
    unsafe fn run_items(
        &self,
        task: &Task<'_>,
        items: Range<usize>,
        first_launch: Option<usize>,
        partial: &mut Partial,
    ) -> Result<(), Error> {
        if items.is_empty() {
            return Ok(());
        }
        let (queue, on_host) = (self.device.queue(), self.device.info().api == Api::Cpu);
        let kernel = (!on_host).then(|| self.compile(&task.program())).transpose()?;
        let (mut views, mut transfers, mut piece) = (Vec::new(), Vec::new(), DevicePiece::default());
        for (at, operand) in task.operands().iter().enumerate() {
            let footprint = task.footprint(at, items.clone());
            if let Some(span) = self.in_place(task, operand, footprint)? {
                views.push(DeviceView { span, first: 0 });
                continue;
            }
            let span = Span::allocate(&self.device, footprint.count * operand.size)?;
            if on_host && !operand.reads {
                // A CPU closure may look at memory that it is only meant to write.
                // SAFETY: nothing else knows of the span.
                unsafe { queue.fill_raw(&span, &[0]) }?;
            }
            views.push(DeviceView { span, first: footprint.first });
            let array = operand.memory.clone();
            transfers.push(Transfer { operand: at, array, upload_via: None, download_via: None });
        }
        // SAFETY: the kernel is the task's, and each view holds its footprint. The task borrows its arrays for longer
        // than the piece lives, and the caller keeps other threads from them.
        unsafe {
            if let Some((kernel, first)) = kernel.as_ref().zip(first_launch) {
                piece.upload(&queue, task, &views, &transfers)?;
                queue.finish()?;
                in_short_launches(items, first, task.granule(), |items| {
                    let receipt = kernel.launch(&queue, task, items, &views, &mut piece.started)?;
                    queue.finish()?;
                    receipt.collect(partial)
                })?;
            } else if let Some(kernel) = kernel {
                let submitted = piece.submit(&queue, &kernel, task, items, &views, &transfers);
                submitted.and(queue.finish().map_err(Error::from))?;
            } else {
                piece.upload(&queue, task, &views, &transfers)?;
                views.iter().try_for_each(|view| view.span.wait())?;
                let host = |view: &DeviceView| HostView {
                    ptr: view.span.host_ptr().unwrap_or_default(),
                    first: view.first,
                };
                task.run_host(items, &views.iter().map(host).collect::<Vec<_>>(), partial)?;
            }
            partial.merge(piece.retire()?);
            piece.commit(&queue, task, |_, _| unreachable!("no bins were staged"))
        }
    }

    /// The items of a task's first launch, if it has to be cut so that no launch comes near a watchdog's limit.
    fn first_launch(&self, task: &Task<'_>) -> Result<Option<usize>, Error> {
        let info = self.device.info();
        if !info.has_watchdog || task.items() == 0 {
            return Ok(None);
        }
        let is_long = task.is_custom() || self.compile(&task.program())?.is_long();
        let items = if is_long {
            info.compute_units.max(1) as usize * WATCHED_ITEMS_PER_UNIT
        } else {
            MOST_WATCHED_ITEMS
        };
        Ok(Some(items).filter(|&items| items < task.items()))
    }

    /// The whole of an operand, if the device is to use it where it is.
    fn in_place(
        &self,
        task: &Task<'_>,
        operand: &Operand,
        footprint: Footprint,
    ) -> Result<Option<Span>, Error> {
        // A copy would not be aligned for such elements.
        let is_overaligned = operand.align > self.device.info().base_alignment;
        let may_stay = footprint.count == operand.len || is_overaligned;
        match &operand.memory {
            Memory::Device(span) if may_stay && *span.device() == self.device => Ok(Some(span.clone())),
            &Memory::Host(address) if may_stay && self.device.info().api == Api::Cpu => {
                // SAFETY: the task borrows these bytes for longer than `run_items` keeps the span.
                Ok(Some(unsafe { Span::from_foreign(&self.device, address, operand.len * operand.size, ()) }))
            }
            Memory::Resident(_) => {
                let name = operand.name;
                let problem = format!("`{name}` is a scheduler's `Array`, so that scheduler must run it");
                Err(Error::arguments(task.name(), problem))
            }
            _ if is_overaligned => {
                let problem = format!("it cannot align `{}` to {} bytes", operand.name, operand.align);
                Err(Error::unsupported(task.name(), &self.device, problem))
            }
            _ => Ok(None),
        }
    }
}

/// Has `run` take the items in order, in parts that start on granules and grow while they are quick.
fn in_short_launches(
    mut items: Range<usize>,
    first: usize,
    granule: usize,
    mut run: impl FnMut(Range<usize>) -> Result<(), Error>,
) -> Result<(), Error> {
    let (mut size, mut merged) = (first, Ok(()));
    while !items.is_empty() {
        let (len, began) = (items.len().min(size.next_multiple_of(granule)), Instant::now());
        match run(items.start..items.start + len) {
            // Any failing item outranks it.
            Err(error @ Error::Reduction { .. }) => merged = merged.and(Err(error)),
            ran => ran?,
        }
        let growth = (WATCHED_SECONDS / began.elapsed().as_secs_f64()).min(WATCHED_GROWTH);
        (size, items.start) = (first.max((len as f64 * growth) as usize), items.start + len);
    }
    merged
}

// SAFETY: each stage is waited for, and scratch arrays own their memory.
unsafe impl Runner for &Launcher {
    type Error = Error;

    unsafe fn stage(&mut self, task: &Task<'_>) -> Result<Partial, Error> {
        let mut partial = Partial::default();
        // SAFETY: the caller has the task to itself.
        unsafe { self.run_items(task, 0..task.items(), self.first_launch(task)?, &mut partial) }?;
        Ok(partial)
    }

    unsafe fn whole(&mut self, task: &Task<'_>) -> Result<Option<Partial>, Error> {
        let mut partial = Partial::default();
        let ran = match self.first_launch(task) {
            Ok(Some(_)) if task.role() != Role::Serving && !task.is_custom() => return Ok(None),
            // SAFETY: the caller has the task to itself.
            cut => cut.and_then(|_| unsafe { self.run_piece(task, 0..task.items(), &mut partial) }),
        };
        match ran {
            Err(Error::Unsupported { .. }) => Ok(None),
            outcome => outcome.map(|()| Some(partial)),
        }
    }

    fn scratch<T: Pod>(&mut self, shape: Shape) -> Result<RawArray, Error> {
        let len = shape.items().unwrap_or(usize::MAX);
        let span = self.device.zeros::<T>(len)?.as_slice().span();
        Ok(RawArray { shape: Some(shape), ..RawArray::flat(Memory::Device(span), len) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Ragged, Row, kernel};

    #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
    #[repr(C, align(8192))]
    struct Pages {
        words: [u64; 1024],
    }

    #[kernel]
    fn first_word(row: Row<Pages>) -> u64 {
        row[0].words[0]
    }

    #[test]
    fn elements_may_be_more_aligned_than_an_allocation() {
        let (launcher, values) =
            (Launcher::new(&Device::open("cpu").unwrap()), vec![Pages { words: [7; 1024] }; 16]);
        for end in 1..16 {
            assert_eq!(launcher.run(first_word(&Ragged::new(&values, &[0, end]).unwrap()).sum()), Ok(7));
        }
    }
}

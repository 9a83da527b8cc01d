//! Runs jobs on one device, and keeps their compiled kernels.

use std::collections::HashMap;
use std::ops::Range;

use gpu_mem::Device;
use gpu_mem::raw::Span;
use gpu_sys::Api;
use parking_lot::RwLock;

use super::{DeviceKernel, DeviceView, Program};
use crate::error::Error;
use crate::job::{IntoJob, Memory};
use crate::task::{HostView, Partial, Task};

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
    pub fn run<'a, J: IntoJob<'a>>(&self, job: J) -> Result<J::Value, Error> {
        let (task, mut partial) = (job.into_job().into_task()?, Partial::default());
        // SAFETY: the task is this call's alone.
        unsafe { self.run_piece(&task, 0..task.items(), &mut partial) }?;
        task.finish(partial)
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
    /// `items` lies within the task and starts on a granule, and no other thread is running the task.
    #[doc(hidden)]
    pub unsafe fn run_piece(
        &self,
        task: &Task<'_>,
        items: Range<usize>,
        partial: &mut Partial,
    ) -> Result<(), Error> {
        if items.is_empty() {
            return Ok(());
        }
        let (queue, on_host) = (self.device.queue(), self.device.info().api == Api::Cpu);
        let kernel = (!on_host).then(|| self.compile(&task.program())).transpose()?;
        // However this ends, copies to and from the caller's memory must end before its borrows do.
        let _finished = Finish(&queue);
        // SAFETY: the task borrows its arrays, and the caller keeps other threads from them.
        let placed = (0..task.operands().len()).map(|at| unsafe { self.place(task, at, &items) });
        let (views, copied): (Vec<_>, Vec<_>) = placed.collect::<Result<_, _>>()?;
        if let Some(kernel) = kernel {
            // SAFETY: the kernel is the task's, and `place` gave each operand its footprint.
            unsafe { kernel.launch(&queue, task, items.clone(), &views, &mut false) }?.collect(partial)?;
        } else {
            views.iter().try_for_each(|view| view.span.wait())?;
            let host = |view: &DeviceView| HostView {
                ptr: view.span.host_ptr().unwrap_or_default(),
                first: view.first,
            };
            // SAFETY: as above, and nothing is queued on the footprints any more.
            unsafe { task.run_host(items.clone(), &views.iter().map(host).collect::<Vec<_>>(), partial) }?;
        }
        for (at, operand) in
            task.operands().iter().enumerate().filter(|(at, operand)| operand.writes && copied[*at])
        {
            let (span, start) = (&views[at].span, views[at].first * operand.size);
            // SAFETY: the task borrows the array mutably, and a footprint that is written never wraps.
            unsafe {
                match &operand.memory {
                    Memory::Host(address) => queue.download_raw(span, address.add(start)),
                    Memory::Device(whole) => queue.copy_raw(span, &whole.slice(start..start + span.len())?),
                    Memory::Resident(_) => unreachable!("`place` refuses these"),
                }
            }?
            .wait()?;
        }
        Ok(queue.finish()?)
    }

    /// A view of an operand's footprint on the device, and whether it is a copy.
    ///
    /// # Safety
    ///
    /// No other thread is running the task, and the queue is finished before the task's borrows end.
    unsafe fn place(
        &self,
        task: &Task<'_>,
        at: usize,
        items: &Range<usize>,
    ) -> Result<(DeviceView, bool), Error> {
        let (operand, footprint) = (&task.operands()[at], task.footprint(at, items.clone()));
        let (on_host, bytes) =
            (self.device.info().api == Api::Cpu, |elements: usize| elements * operand.size);
        // A copy would not be aligned for such elements.
        let is_overaligned = operand.align > self.device.info().base_alignment;
        if footprint.count == operand.len || is_overaligned {
            let span = match &operand.memory {
                Memory::Device(span) if *span.device() == self.device => Some(span.clone()),
                &Memory::Host(address) if on_host => {
                    // SAFETY: the task borrows these bytes for longer than the view lives.
                    Some(unsafe { Span::from_foreign(&self.device, address, bytes(operand.len), ()) })
                }
                _ => None,
            };
            if let Some(span) = span {
                return Ok((DeviceView { span, first: 0 }, false));
            }
        }
        if is_overaligned {
            let problem = format!("it cannot align `{}` to {} bytes", operand.name, operand.align);
            return Err(Error::unsupported(task.name(), &self.device, problem));
        }
        let (queue, span) = (self.device.queue(), Span::allocate(&self.device, bytes(footprint.count))?);
        let mut filled = 0;
        for range in footprint.ranges(operand.len).map(|range| bytes(range.start)..bytes(range.end)) {
            let part = span.slice(filled..filled + range.len())?;
            filled += range.len();
            // SAFETY: the span is new, and the range lies within the array that the task borrows.
            unsafe {
                match &operand.memory {
                    Memory::Resident(_) => {
                        let problem = format!(
                            "`{}` is a scheduler's `Array`, so that scheduler must run it",
                            operand.name
                        );
                        return Err(Error::arguments(task.name(), problem));
                    }
                    // A CPU closure may look at memory that it is only meant to write.
                    _ if !operand.reads && on_host => queue.fill_raw(&part, &[0])?,
                    _ if !operand.reads => continue,
                    Memory::Host(address) => queue.upload_raw(address.add(range.start), &part)?,
                    Memory::Device(whole) => queue.copy_raw(&whole.slice(range)?, &part)?,
                };
            }
        }
        Ok((DeviceView { span, first: footprint.first }, true))
    }
}

struct Finish<'a>(&'a gpu_mem::Queue);

impl Drop for Finish<'_> {
    fn drop(&mut self) {
        // Even a failed wait means that the device has let go of host memory.
        let _ = self.0.finish();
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

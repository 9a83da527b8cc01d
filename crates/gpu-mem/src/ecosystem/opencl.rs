//! Slices as arguments of the caller's own OpenCL kernels.

use std::marker::PhantomData;

use gpu_sys::cl3::types::{cl_command_queue, cl_mem};

use super::loan::Loan;
use crate::raw::NativeQueue;
use crate::{Destination, Queue, Result, Source};

/// Device memory lent to the caller's OpenCL code.
///
/// Work put on the lending queue's [`opencl_queue`](Queue::opencl_queue) while this lives is ordered against every
/// other use of the memory.
///
/// ```no_run
/// let device = gpu_mem::Device::open("opencl:0")?;
/// let (queue, frozen) = (device.queue(), device.zeros::<f32>(64)?.freeze()?);
/// let part = frozen.slice(3..)?;
/// let arg = queue.opencl_arg(&part)?;
/// assert_eq!(arg.byte_offset(), 12); // pass this and `arg.mem()`, a CL_MEM_READ_ONLY object, to the kernel
/// # Ok::<(), gpu_mem::Error>(())
/// ```
///
/// The memory stays borrowed until the argument is dropped:
///
/// ```compile_fail,E0499
/// let device = gpu_mem::Device::open("opencl:0")?;
/// let mut buffer = device.zeros::<u8>(4)?;
/// let _arg = device.queue().opencl_arg_mut(&mut buffer)?;
/// buffer.fill(1)?;
/// # Ok::<(), gpu_mem::Error>(())
/// ```
#[derive(Debug)]
pub struct OpenClArg<'a> {
    mem: cl_mem,
    offset: usize,
    _loan: Loan,
    borrow: PhantomData<&'a ()>,
}

impl Queue {
    /// The queue's handle, valid while the queue lives, if the device is an OpenCL device.
    pub fn opencl_queue(&self) -> Option<cl_command_queue> {
        match self.native() {
            NativeQueue::OpenCl(queue) => Some(queue.raw()),
            _ => None,
        }
    }

    /// Lends memory of this queue's device to OpenCL code for reading.
    pub fn opencl_arg<'a>(&self, memory: &'a (impl Source + ?Sized)) -> Result<OpenClArg<'a>> {
        OpenClArg::new(Loan::shared(self, memory.__fetch()?)?)
    }

    /// Lends memory of this queue's device to OpenCL code for writing.
    pub fn opencl_arg_mut<'a>(&self, memory: &'a mut (impl Destination + ?Sized)) -> Result<OpenClArg<'a>> {
        OpenClArg::new(Loan::exclusive(self, memory.place_mut())?)
    }
}

impl OpenClArg<'_> {
    fn new(loan: Loan) -> Result<Self> {
        let (mem, offset) = loan.span.cl_mem().ok_or_else(|| loan.not_for("OpenCL"))?;
        Ok(Self { mem, offset, _loan: loan, borrow: PhantomData })
    }

    /// The whole allocation's object, with the access flags of the buffer.
    pub fn mem(&self) -> cl_mem {
        self.mem
    }

    /// Where the lent elements start in [`OpenClArg::mem`].
    pub fn byte_offset(&self) -> usize {
        self.offset
    }
}

impl Drop for OpenClArg<'_> {
    /// Makes the borrow last as long as the loan.
    fn drop(&mut self) {}
}

//! Slices as arguments of cudarc's kernels and libraries.

use std::marker::PhantomData;
use std::sync::Arc;

use gpu_sys::cudarc::driver::{
    CudaStream, DevicePtr, DevicePtrMut, DeviceSlice, LaunchArgs, PushKernelArg, SyncOnDrop,
};

use super::loan::Loan;
use crate::raw::NativeQueue;
use crate::{Destination, Queue, ReadOnly, ReadWrite, Result, Source};

/// Device memory lent to cudarc: an argument for `launch_builder`, cuBLAS and whatever else takes a `DevicePtr`.
///
/// Work on the lending queue's [stream](Queue::cuda_stream) is ordered against every other use of the memory,
/// at no cost to the host. A kernel must be launched on that stream. A library call on another stream of
/// the same context is ordered too, by blocking before and after it.
///
/// ```no_run
/// let device = gpu_mem::Device::open("cuda:0")?;
/// let (queue, mut buffer) = (device.queue(), device.upload(&[1.0f32; 4])?);
/// // SAFETY: nothing is captured into a graph.
/// let stream = unsafe { queue.cuda_stream() }.expect("a CUDA device");
/// // SAFETY: the fill runs on the lending queue's stream.
/// stream.memset_zeros(&mut unsafe { queue.cuda_arg_mut(&mut buffer) }?)?;
/// assert_eq!(buffer.to_vec()?, [0.0; 4]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// The memory stays borrowed until the argument is dropped:
///
/// ```compile_fail,E0499
/// let device = gpu_mem::Device::open("cuda:0")?;
/// let mut buffer = device.zeros::<u8>(4)?;
/// let _arg = unsafe { device.queue().cuda_arg_mut(&mut buffer) }?;
/// buffer.fill(1)?;
/// # Ok::<(), gpu_mem::Error>(())
/// ```
#[derive(Debug)]
pub struct CudaArg<'a, T, A = ReadOnly> {
    ptr: u64,
    stream: Arc<CudaStream>,
    loan: Loan,
    borrow: PhantomData<(&'a [T], A)>,
}

impl Queue {
    /// The queue as a cudarc stream, if the device is a CUDA device.
    ///
    /// # Safety
    /// The stream must not be captured into a graph while its device, or any memory that it has used, lives.
    /// Captured work can run after its memory has been freed, and during a capture earlier work cannot be
    /// waited for. Other streams may be captured.
    ///
    /// ```compile_fail,E0133
    /// let _ = gpu_mem::Device::open("cuda:0")?.queue().cuda_stream();
    /// # Ok::<(), gpu_mem::Error>(())
    /// ```
    pub unsafe fn cuda_stream(&self) -> Option<&Arc<CudaStream>> {
        match self.native() {
            // SAFETY: the caller promises not to capture it.
            NativeQueue::Cuda(stream) => Some(unsafe { stream.cudarc() }),
            _ => None,
        }
    }

    /// Lends memory of this queue's device to cudarc for reading.
    ///
    /// # Safety
    /// cudarc has safe calls whose work cannot be ordered from here. Neither work on the argument nor
    /// the queue's [stream](Self::cuda_stream) may be captured into a graph. A copy to another context must end
    /// before the argument is dropped, and a copy to or from a slice of pinned host memory before that slice is
    /// used again.
    pub unsafe fn cuda_arg<'a, S: Source + ?Sized>(&self, memory: &'a S) -> Result<CudaArg<'a, S::Item>> {
        CudaArg::new(Loan::shared(self, memory.__fetch()?)?)
    }

    /// Lends memory of this queue's device to cudarc for writing.
    ///
    /// # Safety
    /// As for [`cuda_arg`](Self::cuda_arg).
    pub unsafe fn cuda_arg_mut<'a, D: Destination + ?Sized>(
        &self,
        memory: &'a mut D,
    ) -> Result<CudaArg<'a, D::Item, ReadWrite>> {
        CudaArg::new(Loan::exclusive(self, memory.place_mut())?)
    }
}

impl<T, A> CudaArg<'_, T, A> {
    fn new(loan: Loan) -> Result<Self> {
        // SAFETY: whoever asks for an argument promises not to capture the stream.
        let stream = unsafe { loan.queue.cuda_stream() }.cloned();
        let (ptr, stream) = loan.span.cuda_ptr().zip(stream).ok_or_else(|| loan.not_for("CUDA"))?;
        Ok(Self { ptr, stream, loan, borrow: PhantomData })
    }

    /// The device address of the first element.
    pub fn ptr(&self) -> u64 {
        self.ptr
    }
}

impl<T, A> Drop for CudaArg<'_, T, A> {
    /// Makes the borrow last as long as the loan.
    fn drop(&mut self) {}
}

impl<T, A> DeviceSlice<T> for CudaArg<'_, T, A> {
    fn len(&self) -> usize {
        self.loan.len
    }

    fn stream(&self) -> &Arc<CudaStream> {
        &self.stream
    }
}

impl<T, A> DevicePtr<T> for CudaArg<'_, T, A> {
    fn device_ptr<'a>(&'a self, stream: &'a CudaStream) -> (u64, SyncOnDrop<'a>) {
        if *stream == *self.stream {
            return (self.ptr, SyncOnDrop::Sync(None));
        }
        stream.context().record_err(self.stream.synchronize());
        (self.ptr, SyncOnDrop::sync_stream(stream))
    }
}

impl<T> DevicePtrMut<T> for CudaArg<'_, T, ReadWrite> {
    fn device_ptr_mut<'a>(&'a mut self, stream: &'a CudaStream) -> (u64, SyncOnDrop<'a>) {
        self.device_ptr(stream)
    }
}

// SAFETY: the argument is the device address, which lives in the borrowed value until the launch.
unsafe impl<'a, 'b: 'a, T, A> PushKernelArg<&'b CudaArg<'_, T, A>> for LaunchArgs<'a> {
    fn arg(&mut self, arg: &'b CudaArg<'_, T, A>) -> &mut Self {
        self.arg(&arg.ptr)
    }
}

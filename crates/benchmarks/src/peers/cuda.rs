//! What the hand-written CUDA peers share: a context, compiled sources, device arrays and raw launches.

use std::ffi::c_void;
use std::marker::PhantomData;

use bytemuck::Pod;
use gpu_sys::cuda::{Context, DeviceMemory, Function, Module, Stream};
use gpu_sys::cudarc::driver::result;
use testkit::Result;

/// The first CUDA device, with a stream.
#[derive(Debug)]
pub struct Gpu {
    pub(super) context: Context,
    pub(super) stream: Stream,
}

/// An array in device memory.
#[derive(Debug)]
pub struct DeviceArray<T> {
    memory: DeviceMemory,
    len: usize,
    element: PhantomData<T>,
}

impl<T> DeviceArray<T> {
    /// Its address on the device.
    pub fn address(&self) -> u64 {
        self.memory.ptr()
    }
}

impl Gpu {
    /// Opens it.
    pub fn open() -> Result<Self> {
        let context = Context::new(0)?;
        Ok(Self { stream: Stream::new(&context)?, context })
    }

    /// The number of its multiprocessors.
    pub fn multiprocessors(&self) -> u32 {
        self.context.info().compute_units
    }

    /// Compiles and loads CUDA C.
    pub fn compile(&self, source: &str, options: &[&str]) -> Result<Module> {
        let capability = self.context.info().compute_capability.ok_or("unknown compute capability")?;
        let image = gpu_sys::nvrtc::compile(source, &[], options, capability)?;
        // SAFETY: the image comes straight from the compiler.
        Ok(unsafe { Module::load(&self.context, &image) }?)
    }

    /// An array with every bit set, which is NaN to a float.
    pub fn poisoned<T: Pod>(&self, len: usize) -> Result<DeviceArray<T>> {
        let bytes = len * size_of::<T>();
        let array =
            DeviceArray { memory: DeviceMemory::new(&self.context, bytes)?, len, element: PhantomData };
        // SAFETY: the array is new, has this size, and is kept until the stream has finished.
        unsafe { self.stream.fill(array.address(), bytes, &[0xff]) }?;
        self.finish()?;
        Ok(array)
    }

    /// A copy of `values` on the device.
    pub fn upload<T: Pod>(&self, values: &[T]) -> Result<DeviceArray<T>> {
        let array = self.poisoned(values.len())?;
        // SAFETY: both sides have this size, and are kept until the stream has finished.
        unsafe { self.stream.upload(values.as_ptr().cast(), array.address(), size_of_val(values)) }?;
        self.finish()?;
        Ok(array)
    }

    /// Copies `array` to the host, after the work queued so far.
    pub fn download<T: Pod>(&self, array: &DeviceArray<T>, values: &mut [T]) -> Result {
        assert_eq!(array.len, values.len());
        // SAFETY: both sides have this size, and are kept until the stream has finished.
        unsafe { self.stream.download(array.address(), values.as_mut_ptr().cast(), size_of_val(values)) }?;
        self.finish()
    }

    /// Queues a kernel.
    ///
    /// # Safety
    /// As for [`launch`].
    pub unsafe fn launch(
        &self,
        kernel: &Function,
        grid: [u32; 2],
        block: [u32; 2],
        args: &mut [*mut c_void],
    ) -> Result {
        // SAFETY: passed on to the caller.
        unsafe { launch(&self.stream, kernel, grid, block, args) }
    }

    /// Waits for the work queued so far.
    pub fn finish(&self) -> Result {
        Ok(self.stream.finish()?)
    }
}

/// `cuLaunchKernel` and nothing else.
///
/// # Safety
/// `args` match the kernel's parameters, the memory that it touches is valid and not otherwise in use until
/// it ends, and the stream's context is current, as it is after any other call on it from this thread.
pub unsafe fn launch(
    stream: &Stream,
    kernel: &Function,
    grid: [u32; 2],
    block: [u32; 2],
    args: &mut [*mut c_void],
) -> Result {
    let (grid, block) = ((grid[0], grid[1], 1), (block[0], block[1], 1));
    // SAFETY: passed on to the caller.
    Ok(unsafe { result::launch_kernel(kernel.raw(), grid, block, 0, stream.raw(), args) }?)
}

/// Waits for every stream, even if queuing their work or one of them failed, and gives the first error.
pub(super) fn finish_all<'a>(streams: impl Iterator<Item = &'a Stream>, queued: Result) -> Result {
    streams.map(|stream| Ok(stream.finish()?)).fold(queued, Result::and)
}

/// A kernel argument. `value` must live until the launch.
pub fn arg<T: Pod>(value: &T) -> *mut c_void {
    std::ptr::from_ref(value).cast_mut().cast()
}

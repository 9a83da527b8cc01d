//! A CUDA context that any thread can use.

use std::sync::Arc;

use cudarc::driver::{CudaContext, sys};

use crate::process::{Call, Guarded};
use crate::{DeviceInfo, Error, Result, cu};

/// A counted reference to a CUDA context.
///
/// ```
/// match gpu_sys::cuda::Context::new(0) {
///     Ok(context) => println!("{} has {} bytes free", context.info(), context.free_memory()?),
///     Err(problem) => println!("{problem}"),
/// }
/// # Ok::<(), gpu_sys::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Context {
    inner: Arc<Guarded<Arc<CudaContext>>>,
    info: &'static DeviceInfo,
}

impl Context {
    /// Retains the primary context of the device at `index`, which the CUDA runtime and cudarc share.
    pub fn new(index: usize) -> Result<Self> {
        let info = super::device::info(index)?;
        let _call = Call::enter()?;
        let inner = through_cudarc("cuDevicePrimaryCtxRetain", CudaContext::new(index))?;
        Ok(Self { inner: Arc::new(Guarded::new(inner)), info })
    }

    /// Shares a context that the caller made with cudarc.
    pub fn from_cudarc(inner: Arc<CudaContext>) -> Result<Self> {
        let inner = Arc::new(Guarded::new(inner));
        Ok(Self { info: super::device::info(inner.ordinal())?, inner })
    }

    /// The same context for cudarc.
    pub fn cudarc(&self) -> &Arc<CudaContext> {
        &self.inner
    }

    /// The driver's handle.
    pub fn raw(&self) -> sys::CUcontext {
        self.inner.cu_ctx()
    }

    /// The driver's handle of the device.
    pub fn device(&self) -> sys::CUdevice {
        self.inner.cu_device()
    }

    /// The facts about the device.
    pub fn info(&self) -> &'static DeviceInfo {
        self.info
    }

    /// Makes this the calling thread's current context.
    #[inline]
    pub fn bind(&self) -> Result<()> {
        let mut current = std::ptr::null_mut();
        // SAFETY: the first call stores one handle, and `self` keeps the context alive.
        unsafe {
            cu!(cuCtxGetCurrent(&mut current))?;
            if current == self.raw() { Ok(()) } else { cu!(cuCtxSetCurrent(self.raw())) }
        }
    }

    /// The bytes of device memory that no process has allocated.
    pub fn free_memory(&self) -> Result<u64> {
        let (mut free, mut total) = (0, 0);
        self.bind()?;
        // SAFETY: the call stores two sizes.
        unsafe { cu!(cuMemGetInfo_v2(&mut free, &mut total)) }?;
        Ok(free as u64)
    }

    /// Opens the direct path to `peer`'s memory, and says whether there is one.
    pub fn enable_peer(&self, peer: &Self) -> Result<bool> {
        const ALREADY_ENABLED: i32 = 704;
        let mut possible = 0;
        self.bind()?;
        // SAFETY: the call stores one integer.
        unsafe { cu!(cuDeviceCanAccessPeer(&mut possible, self.device(), peer.device())) }?;
        if possible == 0 {
            return Ok(false);
        }
        // SAFETY: both contexts are alive.
        match unsafe { cu!(cuCtxEnablePeerAccess(peer.raw(), 0)) } {
            Ok(()) | Err(Error::Call { code: ALREADY_ENABLED, .. }) => Ok(true),
            Err(error) => Err(error),
        }
    }

    /// Runs a call that destroys an object. A destructor has nobody to tell of a failure.
    pub(crate) fn release(&self, destroy: impl FnOnce() -> Result<()>) {
        let _ = Call::try_enter().map(|_call| self.despite_captures(destroy));
    }

    /// Runs a wait or a release in this context. In a thread's default mode the driver may refuse those while
    /// any other stream is being captured into a graph, which would leave memory in use unseen.
    pub(super) fn despite_captures(&self, call: impl FnOnce() -> Result<()>) -> Result<()> {
        let _call = Call::enter()?;
        self.bind()?;
        let mut mode = sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED as u32;
        // SAFETY: the call swaps one integer with this thread's mode.
        let mut swap = || unsafe { cu!(extern cuThreadExchangeStreamCaptureMode(&raw mut mode => *mut u32)) };
        let (relaxed, result) = (swap(), call());
        // The call's own result is what says whether memory is still in use.
        let _ = relaxed.and_then(|()| swap());
        result
    }
}

impl PartialEq for Context {
    fn eq(&self, other: &Self) -> bool {
        self.raw() == other.raw()
    }
}

impl Eq for Context {}

/// Adds the name of the call to an error from cudarc's safe layer.
pub(super) fn through_cudarc<T>(
    call: &'static str,
    result: Result<T, cudarc::driver::DriverError>,
) -> Result<T> {
    result.map_err(|error| super::call::error(call, error.0 as u32))
}

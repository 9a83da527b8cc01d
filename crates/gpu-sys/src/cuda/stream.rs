//! A CUDA stream and the copies that it can queue.

use std::ptr::null_mut;
use std::sync::Arc;

use cudarc::driver::CudaStream;
use cudarc::driver::sys::{CUDA_MEMCPY3D, CUdeviceptr, CUmemorytype, CUstream};

use super::Context;
use super::call::NOT_READY;
use super::context::through_cudarc;
use crate::process::{Call, Guarded, Watch};
use crate::{Error, Layout, Result, cu};

/// A counted reference to a stream. Copies are queued and return at once.
#[derive(Clone, Debug)]
pub struct Stream {
    inner: Arc<(Watch, Guarded<Arc<CudaStream>>)>,
    context: Context,
}

impl Stream {
    /// Makes a stream that does not synchronise with the legacy default stream.
    pub fn new(context: &Context) -> Result<Self> {
        let call = Call::enter()?;
        let inner = through_cudarc("cuStreamCreate", context.cudarc().new_stream())?;
        Ok(Self::watched(&call, Guarded::new(inner), context.clone()))
    }

    fn watched(call: &Call, inner: Guarded<Arc<CudaStream>>, context: Context) -> Self {
        let (stream, its_context) = (inner.clone(), context.clone());
        let watch = Watch::new(call, move || {
            // SAFETY: the closure keeps the stream alive.
            let state = its_context.despite_captures(|| unsafe { cu!(cuStreamQuery(stream.cu_stream())) });
            !matches!(state, Err(Error::Call { code: NOT_READY, .. }))
        });
        Self { inner: Arc::new((watch, inner)), context }
    }

    /// Shares a stream that the caller made with cudarc.
    ///
    /// # Safety
    /// As for [`Stream::cudarc`]. For the legacy default stream that goes for every blocking stream as well.
    pub unsafe fn from_cudarc(inner: Arc<CudaStream>) -> Result<Self> {
        const PER_THREAD: usize = 2;
        let inner = Guarded::new(inner);
        if inner.cu_stream().addr() == PER_THREAD {
            return Err(Error::Invalid("the per-thread stream is another stream on each thread".into()));
        }
        let context = Context::from_cudarc(inner.context().clone())?;
        Ok(Self::watched(&Call::enter()?, inner, context))
    }

    /// The same stream for cudarc.
    ///
    /// # Safety
    /// The stream must not be captured into a graph while this value or a clone of it lives. Captured work can
    /// run at any later time, and earlier work cannot be waited for during a capture.
    pub unsafe fn cudarc(&self) -> &Arc<CudaStream> {
        &self.inner.1
    }

    /// The driver's handle.
    pub fn raw(&self) -> CUstream {
        self.inner.1.cu_stream()
    }

    /// The stream's context.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Blocks until the queued work has ended.
    pub fn finish(&self) -> Result<()> {
        // SAFETY: the stream is alive.
        self.context.despite_captures(|| unsafe { cu!(cuStreamSynchronize(self.raw())) })
    }

    /// Copies from the host to the device.
    ///
    /// # Safety
    /// Both ranges must stay valid, and free of conflicting use, until the copy ends.
    pub unsafe fn upload(&self, src: *const u8, dst: CUdeviceptr, bytes: usize) -> Result<()> {
        self.context.bind()?;
        // SAFETY: the caller vouches for the ranges.
        unsafe { cu!(cuMemcpyHtoDAsync_v2(dst, src.cast(), bytes, self.raw())) }
    }

    /// Copies from the device to the host.
    ///
    /// # Safety
    /// As for [`Stream::upload`].
    pub unsafe fn download(&self, src: CUdeviceptr, dst: *mut u8, bytes: usize) -> Result<()> {
        self.context.bind()?;
        // SAFETY: the caller vouches for the ranges.
        unsafe { cu!(cuMemcpyDtoHAsync_v2(dst.cast(), src, bytes, self.raw())) }
    }

    /// Copies memory of the context `from`, which may be this stream's own, to this stream's device.
    ///
    /// # Safety
    /// As for [`Stream::upload`], and the ranges must not overlap.
    pub unsafe fn copy(
        &self,
        from: &Context,
        src: CUdeviceptr,
        dst: CUdeviceptr,
        bytes: usize,
    ) -> Result<()> {
        self.context.bind()?;
        // SAFETY: the caller vouches for the ranges.
        unsafe {
            if *from == self.context {
                cu!(cuMemcpyDtoDAsync_v2(dst, src, bytes, self.raw()))
            } else {
                cu!(cuMemcpyPeerAsync(dst, self.context.raw(), src, from.raw(), bytes, self.raw()))
            }
        }
    }

    /// Copies a box of `[planes, rows, bytes]` within the device.
    ///
    /// # Safety
    /// As for [`Stream::copy`].
    pub unsafe fn copy_pitched(
        &self,
        (src, from): (CUdeviceptr, Layout),
        (dst, to): (CUdeviceptr, Layout),
        [planes, rows, bytes]: [usize; 3],
    ) -> Result<()> {
        let copy = CUDA_MEMCPY3D {
            srcXInBytes: 0,
            srcY: 0,
            srcZ: 0,
            srcLOD: 0,
            srcMemoryType: CUmemorytype::CU_MEMORYTYPE_UNIFIED,
            srcHost: null_mut(),
            srcDevice: src + from.offset as u64,
            srcArray: null_mut(),
            reserved0: null_mut(),
            srcPitch: from.row_bytes,
            srcHeight: from.plane_rows,
            dstXInBytes: 0,
            dstY: 0,
            dstZ: 0,
            dstLOD: 0,
            dstMemoryType: CUmemorytype::CU_MEMORYTYPE_UNIFIED,
            dstHost: null_mut(),
            dstDevice: dst + to.offset as u64,
            dstArray: null_mut(),
            reserved1: null_mut(),
            dstPitch: to.row_bytes,
            dstHeight: to.plane_rows,
            WidthInBytes: bytes,
            Height: rows,
            Depth: planes,
        };
        self.context.bind()?;
        // SAFETY: the caller vouches for the boxes; the driver reads the description before it returns.
        unsafe { cu!(cuMemcpy3DAsync_v2(&copy, self.raw())) }
    }

    /// Repeats a pattern of 1, 2 or 4 bytes over `bytes` at `dst`. Both must be multiples of its length.
    ///
    /// # Safety
    /// The range must stay valid, and free of conflicting use, until the fill ends.
    pub unsafe fn fill(&self, dst: CUdeviceptr, bytes: usize, pattern: &[u8]) -> Result<()> {
        self.context.bind()?;
        // SAFETY: the caller vouches for the range.
        unsafe {
            match *pattern {
                [a] => cu!(cuMemsetD8Async(dst, a, bytes, self.raw())),
                [a, b] => cu!(cuMemsetD16Async(dst, u16::from_ne_bytes([a, b]), bytes / 2, self.raw())),
                [a, b, c, d] => {
                    cu!(cuMemsetD32Async(dst, u32::from_ne_bytes([a, b, c, d]), bytes / 4, self.raw()))
                }
                _ => {
                    Err(Error::Invalid(format!("CUDA cannot fill with a pattern of {} bytes", pattern.len())))
                }
            }
        }
    }
}

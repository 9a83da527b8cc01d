//! GL buffers and textures registered with CUDA.

use std::ptr::null_mut;

use cudarc::driver::sys::{self, CUdevice, CUdeviceptr, CUgraphicsResource};

use super::{Array, Shape, Texels};
use crate::cuda::{Context, Stream};
use crate::{Error, Result, cu};

/// Whether the context's device is one that the thread's current GL context renders on.
pub fn renders_gl(context: &Context) -> Result<bool> {
    const ROOM: u32 = 16;
    const ALL_DEVICES: u32 = 1;
    let (mut count, mut devices) = (0u32, [0; ROOM as usize]);
    let (count_out, devices_out) = (&raw mut count, devices.as_mut_ptr());
    context.bind()?;
    // SAFETY: this is the signature in `cudaGL.h`, and there is room for as many devices as the call is told.
    unsafe {
        cu!(extern cuGLGetDevices_v2(count_out => *mut u32, devices_out => *mut CUdevice, ROOM => u32, ALL_DEVICES => u32))
    }?;
    Ok(devices.iter().take(count as usize).any(|&device| device == context.device()))
}

/// A GL object that CUDA can map. Its GL context must be current at every call, and when it is dropped.
#[derive(Debug)]
pub struct GraphicsResource {
    raw: CUgraphicsResource,
    mapped: bool,
    context: Context,
}

// SAFETY: the handle belongs to the CUDA context, and the driver rejects a call without the GL context.
unsafe impl Send for GraphicsResource {}
// SAFETY: a shared reference only asks where the object is mapped.
unsafe impl Sync for GraphicsResource {}

impl GraphicsResource {
    /// Registers the buffer or 2-D texture `name`.
    ///
    /// # Safety
    /// The object must have this shape, and keep its storage until the result is dropped.
    pub unsafe fn register(context: &Context, name: u32, shape: Shape) -> Result<Self> {
        const NO_FLAGS: u32 = 0;
        const SURFACE: u32 = sys::CUgraphicsRegisterFlags::CU_GRAPHICS_REGISTER_FLAGS_SURFACE_LDST as u32;
        const TARGET: u32 = glow::TEXTURE_2D;
        let mut raw = null_mut();
        let out = &raw mut raw;
        context.bind()?;
        // SAFETY: these are the signatures in `cudaGL.h`; each call stores one handle.
        unsafe {
            match shape {
                Shape::Buffer(_) => {
                    cu!(extern cuGraphicsGLRegisterBuffer(out => *mut CUgraphicsResource, name => u32, NO_FLAGS => u32))
                }
                Shape::Image(_) => {
                    cu!(extern cuGraphicsGLRegisterImage(out => *mut CUgraphicsResource, name => u32, TARGET => u32, SURFACE => u32))
                }
            }
        }?;
        Ok(Self { raw, mapped: false, context: context.clone() })
    }

    /// Takes the object from GL: later work on `stream` waits for GL's earlier work.
    ///
    /// # Safety
    /// GL must not use the object until it is unmapped.
    pub unsafe fn map(&mut self, stream: &Stream) -> Result<()> {
        self.context.bind()?;
        // SAFETY: the list holds one live resource.
        unsafe { cu!(cuGraphicsMapResources(1, &mut self.raw, stream.raw())) }.map(|()| self.mapped = true)
    }

    /// Gives the object back: GL's later work waits for the earlier work on `stream`.
    ///
    /// # Safety
    /// No other stream may still use it, and its address or array must not be used again.
    pub unsafe fn unmap(&mut self, stream: &Stream) -> Result<()> {
        self.context.bind()?;
        // SAFETY: the list holds one live resource.
        unsafe { cu!(cuGraphicsUnmapResources(1, &mut self.raw, stream.raw())) }.map(|()| self.mapped = false)
    }

    /// Whether CUDA has it.
    pub fn is_mapped(&self) -> bool {
        self.mapped
    }

    /// The address of a mapped buffer, which must hold `bytes`. It may change at each map.
    pub fn ptr(&self, bytes: usize) -> Result<CUdeviceptr> {
        let (mut ptr, mut size) = (0, 0);
        self.context.bind()?;
        // SAFETY: the call stores an address and a size.
        unsafe { cu!(cuGraphicsResourceGetMappedPointer_v2(&mut ptr, &mut size, self.raw)) }?;
        if size < bytes {
            return Err(Error::Invalid(format!("CUDA mapped {size} bytes of a GL buffer of {bytes}")));
        }
        Ok(ptr)
    }

    /// The array of a mapped texture's first level. It may change at each map.
    pub fn array(&self, texels: Texels) -> Result<Array> {
        let mut raw = null_mut();
        self.context.bind()?;
        // SAFETY: the call stores one handle.
        unsafe { cu!(cuGraphicsSubResourceGetMappedArray(&mut raw, self.raw, 0, 0)) }?;
        Ok(Array::of_graphics(&self.context, raw, texels))
    }
}

impl Drop for GraphicsResource {
    fn drop(&mut self) {
        // SAFETY: the registration is ours, and no work uses its memory once the context has been synchronised.
        self.context.release(|| unsafe {
            if self.mapped {
                let _ = cu!(cuCtxSynchronize());
                let _ = cu!(cuGraphicsUnmapResources(1, &mut self.raw, null_mut()));
            }
            cu!(cuGraphicsUnregisterResource(self.raw))
        });
    }
}

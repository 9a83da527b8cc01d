//! Two-dimensional CUDA arrays, their surfaces, and copies between them and linear memory.

use std::ptr::{null, null_mut};

use cudarc::driver::sys::{self, CUarray, CUdeviceptr, CUmemorytype};

use super::{Exportable, Texels};
use crate::cuda::{Context, Stream};
use crate::{Result, cu};

/// An array that kernels can read and write through a [`Surface`].
#[derive(Debug)]
pub struct Array {
    raw: CUarray,
    texels: Texels,
    owner: Owner,
    context: Context,
}

#[derive(Debug)]
enum Owner {
    This,
    /// The second handle is null until the array is mapped.
    Imported(sys::CUexternalMemory, sys::CUmipmappedArray),
    Graphics,
}

// SAFETY: the handles belong to a context, not to a thread.
unsafe impl Send for Array {}
// SAFETY: as for `Send`; the driver's calls are thread-safe.
unsafe impl Sync for Array {}

fn describe(texels: Texels) -> sys::CUDA_ARRAY3D_DESCRIPTOR {
    use sys::CUarray_format::{CU_AD_FORMAT_FLOAT, CU_AD_FORMAT_UNSIGNED_INT8};
    sys::CUDA_ARRAY3D_DESCRIPTOR {
        Width: texels.width,
        Height: texels.height,
        Depth: 0,
        Format: if texels.format.is_float() { CU_AD_FORMAT_FLOAT } else { CU_AD_FORMAT_UNSIGNED_INT8 },
        NumChannels: texels.format.channels() as u32,
        Flags: sys::CUDA_ARRAY3D_SURFACE_LDST,
    }
}

impl Array {
    /// Allocates an uninitialised array.
    pub fn new(context: &Context, texels: Texels) -> Result<Self> {
        let mut raw = null_mut();
        context.bind()?;
        // SAFETY: the call checks the description and stores one handle.
        unsafe { cu!(cuArray3DCreate_v2(&mut raw, &describe(texels))) }?;
        Ok(Self { raw, texels, owner: Owner::This, context: context.clone() })
    }

    /// Lays an array over `memory`, in the tiling that CUDA uses for images of other APIs.
    ///
    /// # Safety
    /// `memory` must be on the context's device and hold the image with its padding.
    pub unsafe fn over(context: &Context, memory: &Exportable, texels: Texels) -> Result<Self> {
        let fd = memory.export()?;
        let source = sys::CUDA_EXTERNAL_MEMORY_HANDLE_DESC {
            type_: sys::CUexternalMemoryHandleType::CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD,
            handle: sys::CUDA_EXTERNAL_MEMORY_HANDLE_DESC_st__bindgen_ty_1 { fd: fd.0 },
            size: memory.bytes() as u64,
            flags: 0,
            reserved: [0; 16],
        };
        let layout = sys::CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC {
            offset: 0,
            // GL may render into it, which CUDA must be told.
            arrayDesc: sys::CUDA_ARRAY3D_DESCRIPTOR {
                Flags: sys::CUDA_ARRAY3D_SURFACE_LDST | sys::CUDA_ARRAY3D_COLOR_ATTACHMENT,
                ..describe(texels)
            },
            numLevels: 1,
            reserved: [0; 16],
        };
        let (mut imported, mut levels) = (null_mut(), null_mut());
        context.bind()?;
        // SAFETY: each call stores one handle, and `this` destroys those that were made.
        unsafe {
            cu!(cuImportExternalMemory(&mut imported, &source))?;
            fd.imported();
            let owner = Owner::Imported(imported, null_mut());
            let mut this = Self { raw: null_mut(), texels, owner, context: context.clone() };
            cu!(cuExternalMemoryGetMappedMipmappedArray(&mut levels, imported, &layout))?;
            this.owner = Owner::Imported(imported, levels);
            cu!(cuMipmappedArrayGetLevel(&mut this.raw, levels, 0))?;
            Ok(this)
        }
    }

    pub(super) fn of_graphics(context: &Context, raw: CUarray, texels: Texels) -> Self {
        Self { raw, texels, owner: Owner::Graphics, context: context.clone() }
    }

    /// The driver's handle.
    pub fn raw(&self) -> CUarray {
        self.raw
    }

    /// Queues a copy of the whole array from packed rows at `linear`, or to them if `inward` is false.
    ///
    /// # Safety
    /// The array and the rows must stay valid, and free of conflicting use, until the copy ends.
    pub unsafe fn copy(&self, stream: &Stream, linear: CUdeviceptr, inward: bool) -> Result<()> {
        let array = (CUmemorytype::CU_MEMORYTYPE_ARRAY, 0, self.raw, 0);
        let rows = (CUmemorytype::CU_MEMORYTYPE_DEVICE, linear, null_mut(), self.texels.row_bytes());
        let (src, dst) = if inward { (rows, array) } else { (array, rows) };
        let copy = sys::CUDA_MEMCPY2D {
            srcXInBytes: 0,
            srcY: 0,
            srcMemoryType: src.0,
            srcHost: null(),
            srcDevice: src.1,
            srcArray: src.2,
            srcPitch: src.3,
            dstXInBytes: 0,
            dstY: 0,
            dstMemoryType: dst.0,
            dstHost: null_mut(),
            dstDevice: dst.1,
            dstArray: dst.2,
            dstPitch: dst.3,
            WidthInBytes: self.texels.row_bytes(),
            Height: self.texels.height,
        };
        self.context.bind()?;
        // SAFETY: the caller vouches for both sides; the driver reads the description before it returns.
        unsafe { cu!(cuMemcpy2DAsync_v2(&copy, stream.raw())) }
    }
}

impl Drop for Array {
    fn drop(&mut self) {
        // SAFETY: the handles are ours, and whoever queued work on the array promised that it outlives the work.
        self.context.release(|| unsafe {
            match self.owner {
                Owner::This => cu!(cuArrayDestroy(self.raw)),
                Owner::Imported(memory, levels) => {
                    let unmapped =
                        if levels.is_null() { Ok(()) } else { cu!(cuMipmappedArrayDestroy(levels)) };
                    cu!(cuDestroyExternalMemory(memory)).and(unmapped)
                }
                Owner::Graphics => Ok(()),
            }
        });
    }
}

/// A surface object: what a kernel takes as a `cudaSurfaceObject_t`.
#[derive(Debug)]
pub struct Surface {
    raw: sys::CUsurfObject,
    context: Context,
}

impl Surface {
    /// Makes a surface of `array`.
    ///
    /// # Safety
    /// The array must be valid, and stay so until the surface is dropped.
    pub unsafe fn new(array: &Array) -> Result<Self> {
        let mut raw = 0;
        array.context.bind()?;
        // SAFETY: all zeros describe an array with no flags, and the call stores one handle.
        unsafe {
            let mut resource: sys::CUDA_RESOURCE_DESC = std::mem::zeroed();
            resource.res.array.hArray = array.raw;
            cu!(cuSurfObjectCreate(&mut raw, &resource))?;
        }
        Ok(Self { raw, context: array.context.clone() })
    }

    /// The driver's handle.
    pub fn raw(&self) -> sys::CUsurfObject {
        self.raw
    }
}

impl Drop for Surface {
    fn drop(&mut self) {
        // SAFETY: the surface is ours, and whoever launched with it promised that it outlives the launch.
        self.context.release(|| unsafe { cu!(cuSurfObjectDestroy(self.raw)) });
    }
}

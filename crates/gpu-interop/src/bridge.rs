//! The bridge: what makes shared buffers and textures.

use std::marker::PhantomData;
use std::rc::Rc;

use gpu_mem::Pod;
use gpu_sys::sharing::{Shape, Texels};

use crate::allocate::Ends;
use crate::error::elements;
use crate::{CurrentGl, Error, Format, Result, Routing, SharedBuffer, SharedTexture, WithGl, gl};

/// Two or three of CUDA, OpenCL and OpenGL, joined. What it makes may outlive it.
///
/// ```no_run
/// use gpu_interop::{Bridge, Format};
/// use gpu_mem::Device;
///
/// let (opencl, cuda) = (Device::open("opencl:0")?, Device::open("cuda:0")?);
/// let bridge = Bridge::builder().opencl(&opencl).cuda(&cuda).require_zero_copy().build()?;
/// let mut numbers = bridge.buffer::<u32>(1000)?;
/// let mut picture = bridge.texture(640, 480, Format::Rgba8)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Bridge<G = WithGl> {
    pub(crate) ends: Ends,
    pub(crate) routing: Routing,
    pub(crate) threads: PhantomData<G>,
}

impl<G> Bridge<G> {
    /// The best route between these devices. A driver may still refuse it for one buffer or texture, which
    /// then takes the next and says so in its own `route`.
    pub fn route(&self) -> &Routing {
        &self.routing
    }

    /// Makes a buffer of `len` zeros.
    pub fn buffer<T: Pod>(&self, len: usize) -> Result<SharedBuffer<T, G>> {
        let element = size_of::<T>();
        let bytes = len.checked_mul(element).filter(|&bytes| element > 0 && isize::try_from(bytes).is_ok());
        let bytes =
            bytes.ok_or_else(|| Error::Invalid(format!("cannot share {len} elements of {element} bytes")))?;
        // No API makes an empty buffer.
        Ok(SharedBuffer::new(self.ends.allocate(Shape::Buffer(bytes.max(1)))?, len))
    }

    /// Makes a 2-D texture of zeros, with one level.
    pub fn texture(&self, width: usize, height: usize, format: Format) -> Result<SharedTexture<G>> {
        let texels = Texels { width, height, format };
        let shape = Shape::Image(texels);
        if shape.bytes() == 0 || i32::try_from(width.max(height)).is_err() {
            return Err(Error::Invalid(format!(
                "cannot share {shape}: each side must be from 1 to 2^31 - 1"
            )));
        }
        Ok(SharedTexture::new(self.ends.allocate(shape)?, texels))
    }

    /// Makes a buffer with the contents of the caller's own `cl_mem`, by one copy on the device. OpenCL cannot
    /// export memory that it has allocated.
    ///
    /// # Safety
    /// `mem` must be a live memory object whose contents are initialised, with no write to it still queued.
    #[cfg(feature = "opencl")]
    pub unsafe fn copy_cl_mem<T: Pod>(
        &self,
        mem: gpu_mem::opencl3::types::cl_mem,
    ) -> Result<SharedBuffer<T, G>> {
        let device = self.ends.opencl.as_ref().ok_or(Error::NotInBridge("OpenCL"))?;
        // SAFETY: the caller vouches for the object, and dropping `source` waits for the copy.
        let source = unsafe { crate::opencl::borrow_buffer(device, mem) }?;
        let mut shared = self.buffer(elements::<T>(Shape::Buffer(source.len()))?)?;
        shared.opencl()?.write(&source.cast::<T>()?)?;
        Ok(shared)
    }
}

impl Bridge<WithGl> {
    /// Makes the GL context current for a while, as the GL guards do.
    pub fn gl(&self) -> Result<CurrentGl> {
        CurrentGl::new(self.context()?)
    }

    /// Shares an existing buffer of the GL context. Dropping the result leaves the latest contents in that
    /// buffer, and does not delete it.
    ///
    /// # Safety
    /// Until the result is dropped, the buffer must keep its storage and stay unmapped, and GL may use it only
    /// under the result's GL guards.
    pub unsafe fn wrap_gl_buffer<T: Pod>(&self, name: u32) -> Result<SharedBuffer<T>> {
        let object = gl::Object::lent_buffer(self.context()?, name)?;
        let len = elements::<T>(object.shape)?;
        Ok(SharedBuffer::new(self.ends.share(object)?, len))
    }

    /// Shares the first level of an existing `GL_TEXTURE_2D` of the GL context, in one of the [`Format`]s.
    ///
    /// # Safety
    /// As for [`Bridge::wrap_gl_buffer`].
    pub unsafe fn wrap_gl_texture(&self, name: u32) -> Result<SharedTexture> {
        let (object, texels) = gl::Object::lent_texture(self.context()?, name)?;
        Ok(SharedTexture::new(self.ends.share(object)?, texels))
    }

    fn context(&self) -> Result<&Rc<gl::Context>> {
        self.ends.gl.as_ref().ok_or(Error::NotInBridge("OpenGL"))
    }
}

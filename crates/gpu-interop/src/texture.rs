//! A shared texture, and its guard for CUDA and OpenCL.

use std::marker::PhantomData;

use gpu_mem::{Destination, Device, Place, PlaceMut, Pod, Queue, Source};
use gpu_sys::sharing::Texels;

use crate::allocation::{Allocation, Side};
use crate::error::{check_size, elements};
use crate::view::View;
use crate::{Format, GlTexture, Result, Routing, WithGl};

/// A 2-D texture that each API of a [`Bridge`](crate::Bridge) can have in turn: an image to OpenCL, an array
/// and a surface to CUDA, and a texture to GL. Row 0 is the same row in all three.
///
/// ```no_run
/// # let device = gpu_mem::Device::open("opencl:0")?;
/// let bridge = gpu_interop::Bridge::builder().opencl(&device).headless_gl().build()?;
/// let mut texture = bridge.texture(2, 2, gpu_interop::Format::R32Float)?;
/// let heights = device.upload(&[1.0f32, 2.0, 3.0, 4.0])?;
/// texture.opencl()?.write(&heights)?; // a copy on the device
/// assert_eq!(texture.gl()?.to_vec::<f32>()?, [1.0, 2.0, 3.0, 4.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct SharedTexture<G = WithGl> {
    allocation: Allocation,
    texels: Texels,
    threads: PhantomData<G>,
}

impl<G> SharedTexture<G> {
    pub(crate) fn new(allocation: Allocation, texels: Texels) -> Self {
        Self { allocation, texels, threads: PhantomData }
    }

    /// The texels in a row.
    pub fn width(&self) -> usize {
        self.texels.width
    }

    /// The number of rows.
    pub fn height(&self) -> usize {
        self.texels.height
    }

    /// What a texel holds.
    pub fn format(&self) -> Format {
        self.texels.format
    }

    /// The route that this texture takes, and why the better ones were closed.
    pub fn route(&self) -> &Routing {
        &self.allocation.routing
    }

    /// The bytes that hand-offs have copied through the host so far.
    pub fn staged_bytes(&self) -> u64 {
        self.allocation.staged_bytes
    }

    /// Gives the texture to CUDA.
    #[cfg(feature = "cudarc")]
    pub fn cuda(&mut self) -> Result<TextureGuard<'_, Cuda>> {
        self.guard(Side::Cuda)
    }

    /// Gives the texture to OpenCL.
    #[cfg(feature = "opencl")]
    pub fn opencl(&mut self) -> Result<TextureGuard<'_, OpenCl>> {
        self.guard(Side::OpenCl)
    }

    fn guard<A>(&mut self, side: Side) -> Result<TextureGuard<'_, A>> {
        let (view, changed) = self.allocation.take_view(side)?;
        Ok(TextureGuard { view, changed, api: PhantomData })
    }
}

impl SharedTexture<WithGl> {
    /// Gives the texture to GL. It counts as changed.
    pub fn gl(&mut self) -> Result<GlTexture<'_>> {
        GlTexture::new(&mut self.allocation, self.texels, true)
    }

    /// Gives the texture to GL for sampling or other reading, which saves the staged route a copy back. What
    /// GL calls write under this guard may or may not reach the other APIs.
    pub fn gl_for_reading(&mut self) -> Result<GlTexture<'_>> {
        GlTexture::new(&mut self.allocation, self.texels, false)
    }
}

/// A [`SharedTexture`] while the API `A`, CUDA or OpenCL, has it.
///
/// Its copies take packed rows of any element type with the right size in all. Those to and from memory of
/// the same device stay on the device.
#[derive(Debug)]
pub struct TextureGuard<'a, A> {
    pub(crate) view: &'a mut View,
    pub(crate) changed: &'a mut bool,
    api: PhantomData<A>,
}

impl<A> TextureGuard<'_, A> {
    /// The device whose context has the texture, as for [`BufferGuard::device`](crate::BufferGuard::device).
    pub fn device(&self) -> &Device {
        &self.view.device
    }

    /// The queue that all work on the texture must go on. The next hand-off waits for it.
    pub fn queue(&self) -> Queue {
        self.device().queue()
    }

    /// Copies `source` over the texels.
    pub fn write<S: Source + ?Sized>(&mut self, source: &S) -> Result<()> {
        let source = source.__fetch()?;
        check_size(self.view.shape, source.len() * size_of::<S::Item>())?;
        *self.changed = true;
        match source {
            // SAFETY: the size was checked, and the slice is borrowed for reading.
            Place::Device(rows) if self.view.reaches(&rows.span()) => unsafe {
                self.view.copy_image(&rows.span(), true)
            },
            _ => self.view.overwrite(|rows| Ok(rows.cast_mut()?.write(&source)?)),
        }
    }

    /// Copies the texels to `destination`.
    pub fn read<D: Destination + ?Sized>(&self, destination: &mut D) -> Result<()> {
        let destination = destination.place_mut();
        check_size(self.view.shape, destination.len() * size_of::<D::Item>())?;
        match destination {
            // SAFETY: the size was checked, and the slice is borrowed for writing.
            PlaceMut::Device(rows) if self.view.reaches(&rows.span()) => unsafe {
                self.view.copy_image(&rows.span(), false)
            },
            PlaceMut::Device(mut rows) => Ok(self.view.rows()?.cast()?.read(&mut rows)?),
            PlaceMut::Host(rows) => Ok(self.view.rows()?.cast()?.read(rows)?),
        }
    }

    /// Copies the texels to a new vector.
    pub fn to_vec<T: Pod>(&self) -> Result<Vec<T>> {
        elements::<T>(self.view.shape)?;
        Ok(self.view.rows()?.cast()?.to_vec()?)
    }
}

/// Marks a [`TextureGuard`] that gives CUDA an array and a surface.
#[cfg(feature = "cudarc")]
#[derive(Debug)]
#[non_exhaustive]
pub struct Cuda;

/// Marks a [`TextureGuard`] that gives OpenCL an image.
#[cfg(feature = "opencl")]
#[derive(Debug)]
#[non_exhaustive]
pub struct OpenCl;

//! The guards that give GL a shared buffer or texture.

use std::marker::PhantomData;

use gpu_mem::Pod;
use gpu_sys::gl::glow;
use gpu_sys::sharing::{Shape, Texels};

use crate::allocation::Allocation;
use crate::error::{check_size, elements};
use crate::{CurrentGl, Error, Result, gl};

/// GL's turn with an allocation, during which its context is current.
#[derive(Debug)]
struct Turn<'a> {
    object: &'a gl::Object,
    changed: &'a mut bool,
    current: &'a mut Option<CurrentGl>,
}

impl<'a> Turn<'a> {
    fn new(allocation: &'a mut Allocation, writes: bool) -> Result<Self> {
        allocation.take_gl(writes)?;
        let Allocation { parts, changed, current, .. } = allocation;
        Ok(Self { object: parts.object()?, changed, current })
    }

    fn write(&mut self, shape: Shape, bytes: &[u8]) -> Result<()> {
        check_size(shape, bytes.len())?;
        *self.changed = true;
        self.object.context.settle(false)?;
        self.object.write(bytes.len(), |at, chunk| Ok(gpu_mem::__private::copy_parallel(&bytes[at], chunk)?))
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        *self.current = None;
    }
}

/// A [`SharedBuffer`](crate::SharedBuffer) while GL has it.
///
/// The context is current on this thread until the guard is dropped, and then the one before it is again.
/// While guards of several contexts live, the newest one's is current.
#[derive(Debug)]
pub struct GlBuffer<'a, T> {
    turn: Turn<'a>,
    len: usize,
    element: PhantomData<T>,
}

impl<'a, T: Pod> GlBuffer<'a, T> {
    pub(crate) fn new(allocation: &'a mut Allocation, len: usize, writes: bool) -> Result<Self> {
        Ok(Self { turn: Turn::new(allocation, writes)?, len, element: PhantomData })
    }

    /// The buffer's name, the same in every turn. Bind it, draw from it and write it from shaders or by
    /// copies, but do not map it, delete it or give it new storage.
    ///
    /// `glGetBufferSubData` on imported memory can return stale bytes; [`GlBuffer::to_vec`] does not.
    pub fn name(&self) -> u32 {
        self.turn.object.name.get()
    }

    /// The context's entry points.
    pub fn glow(&self) -> &glow::Context {
        self.turn.object.context.functions.glow()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Copies `values` over the elements.
    pub fn write(&mut self, values: &[T]) -> Result<()> {
        self.turn.write(Shape::Buffer(self.len * size_of::<T>()), bytemuck::cast_slice(values))
    }

    /// Copies the elements to a new vector.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.turn.object.to_vec(self.len)
    }
}

/// A [`SharedTexture`](crate::SharedTexture) while GL has it. The context is current as for a [`GlBuffer`].
#[derive(Debug)]
pub struct GlTexture<'a> {
    turn: Turn<'a>,
    texels: Texels,
}

impl<'a> GlTexture<'a> {
    pub(crate) fn new(allocation: &'a mut Allocation, texels: Texels, writes: bool) -> Result<Self> {
        Ok(Self { turn: Turn::new(allocation, writes)?, texels })
    }

    /// The name of the `GL_TEXTURE_2D`, the same in every turn. Do not delete it or give it new storage.
    pub fn name(&self) -> u32 {
        self.turn.object.name.get()
    }

    /// The context's entry points.
    pub fn glow(&self) -> &glow::Context {
        self.turn.object.context.functions.glow()
    }

    /// Copies packed rows over the texels.
    pub fn write<T: Pod>(&mut self, rows: &[T]) -> Result<()> {
        self.turn.write(Shape::Image(self.texels), bytemuck::cast_slice(rows))
    }

    /// Copies the texels to a new vector, as packed rows.
    pub fn to_vec<T: Pod>(&self) -> Result<Vec<T>> {
        self.turn.object.to_vec(elements::<T>(Shape::Image(self.texels))?)
    }

    /// Copies packed rows from a buffer of the same context, on the GPU.
    pub fn copy_from<T: Pod>(&mut self, rows: &GlBuffer<'_, T>) -> Result<()> {
        self.copy(rows, true)?;
        *self.turn.changed = true;
        Ok(())
    }

    /// Copies the texels to a buffer of the same context as packed rows, on the GPU.
    pub fn copy_to<T: Pod>(&self, rows: &mut GlBuffer<'_, T>) -> Result<()> {
        self.copy(rows, false)?;
        *rows.turn.changed = true;
        Ok(())
    }

    fn copy<T: Pod>(&self, rows: &GlBuffer<'_, T>, inward: bool) -> Result<()> {
        check_size(Shape::Image(self.texels), rows.len * size_of::<T>())?;
        let (texture, buffer) = (self.turn.object, rows.turn.object);
        if texture.context.binding.context != buffer.context.binding.context {
            return Err(Error::Invalid("the buffer and the texture are of different GL contexts".into()));
        }
        texture.context.settle(false)?;
        texture.copy_texels(self.texels, buffer, inward)
    }
}

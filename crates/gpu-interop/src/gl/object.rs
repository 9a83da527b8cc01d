//! A GL buffer or 2-D texture: made by us, laid over imported memory, or lent by the caller.

use std::num::NonZeroU32;
use std::ptr::null;
use std::rc::Rc;

use gpu_sys::gl::glow::{self, HasContext, NativeBuffer, NativeTexture};
use gpu_sys::sharing::{Format, Shape, Texels};

use super::{Context, signed};
use crate::{Error, Result};

#[derive(Debug)]
pub(crate) struct Object {
    pub(crate) context: Rc<Context>,
    pub(crate) name: NonZeroU32,
    pub(crate) shape: Shape,
    /// Whether it is the caller's, and so outlives this value.
    pub(crate) lent: bool,
    /// The memory object that it lies in, or zero.
    memory: u32,
}

fn gl_format(format: Format) -> u32 {
    match (format.channels(), format.is_float()) {
        (1, false) => glow::R8,
        (1, true) => glow::R32F,
        (_, false) => glow::RGBA8,
        (_, true) => glow::RGBA32F,
    }
}

impl Object {
    fn without_storage(context: &Rc<Context>, shape: Shape) -> Result<Self> {
        let (gl, mut name) = (context.enter()?, 0);
        // SAFETY: the context is current, and each call stores one name.
        unsafe {
            match shape {
                Shape::Buffer(_) => gl.create_buffers(1, &mut name),
                Shape::Image(_) => gl.create_textures(glow::TEXTURE_2D, 1, &mut name),
            }
        }?;
        let name =
            NonZeroU32::new(name).ok_or_else(|| Error::Invalid(format!("GL has no name for {shape}")))?;
        if let Shape::Image(_) = shape {
            for filter in [glow::TEXTURE_MIN_FILTER, glow::TEXTURE_MAG_FILTER] {
                // SAFETY: the context is current. The default filter wants mipmaps, which these never have.
                unsafe { gl.set_texture_parameter(name.get(), filter, glow::NEAREST as i32) }?;
            }
        }
        Ok(Self { context: context.clone(), name, shape, lent: false, memory: 0 })
    }

    /// Makes a buffer or texture of zeros.
    pub(crate) fn new(context: &Rc<Context>, shape: Shape) -> Result<Self> {
        let gl = context.enter()?;
        let this = Self::without_storage(context, shape)?;
        // SAFETY: the context is current, and null means no data and a clear value of zero.
        unsafe {
            match shape {
                Shape::Buffer(bytes) => {
                    gl.buffer_data(this.name.get(), signed(bytes), null(), glow::DYNAMIC_COPY)?;
                    gl.clear_buffer(this.name.get(), glow::R8, glow::RED, glow::UNSIGNED_BYTE, null())
                }
                Shape::Image(Texels { width, height, format }) => {
                    gl.texture_storage(this.name.get(), 1, gl_format(format), signed(width), signed(height))
                }
            }
        }?;
        if let Shape::Image(texels) = shape {
            this.copy_texels(texels, &Self::new(context, Shape::Buffer(texels.bytes()))?, true)?;
        }
        Ok(this)
    }

    /// Lays a buffer or texture over `memory`, which the context must be able to import.
    #[cfg(feature = "cudarc")]
    pub(crate) fn over(
        context: &Rc<Context>,
        memory: &gpu_sys::sharing::Exportable,
        shape: Shape,
    ) -> Result<Self> {
        let gl = context.enter()?;
        let mut this = Self::without_storage(context, shape)?;
        let name = this.name.get();
        // SAFETY: the context is current, and the route is open only if it imports from this device. GL checks
        // that the object fits.
        unsafe {
            gl.create_memory_objects(1, &mut this.memory)?;
            gl.import_memory(this.memory, memory.bytes(), memory.export()?)?;
            match shape {
                Shape::Buffer(bytes) => gl.buffer_storage_in(name, signed(bytes), this.memory, 0),
                Shape::Image(Texels { width, height, format }) => {
                    let internal = gl_format(format);
                    gl.texture_storage_in(name, 1, internal, signed(width), signed(height), this.memory, 0)
                }
            }
        }?;
        Ok(this)
    }

    pub(crate) fn lent_buffer(context: &Rc<Context>, name: u32) -> Result<Self> {
        let (gl, mut bytes) = (context.enter()?, 0);
        // SAFETY: the context is current.
        let name = NonZeroU32::new(name)
            .filter(|&name| unsafe { gl.glow().is_buffer(NativeBuffer(name)) })
            .ok_or_else(|| {
            Error::Invalid(format!("{name} is not a buffer of {}", context.facts.identity.name))
        })?;
        // SAFETY: the context is current, and the call stores one value.
        unsafe { gl.buffer_parameter(name.get(), glow::BUFFER_SIZE, &mut bytes) }?;
        if bytes <= 0 {
            return Err(Error::Invalid(format!("GL buffer {name} has no storage; call glBufferData first")));
        }
        Ok(Self {
            context: context.clone(),
            name,
            shape: Shape::Buffer(bytes as usize),
            lent: true,
            memory: 0,
        })
    }

    pub(crate) fn lent_texture(context: &Rc<Context>, name: u32) -> Result<(Self, Texels)> {
        let (gl, mut target) = (context.enter()?, 0);
        // SAFETY: the context is current, and the call stores one value or fails.
        let is_2d = unsafe { gl.texture_parameter(name, glow::TEXTURE_TARGET, &mut target) }.is_ok()
            && target as u32 == glow::TEXTURE_2D;
        let name = NonZeroU32::new(name).filter(|_| is_2d).ok_or_else(|| {
            Error::Invalid(format!("{name} is not a GL_TEXTURE_2D of {}", context.facts.identity.name))
        })?;
        let level = |which| {
            let mut value = 0;
            // SAFETY: the context is current, and the call stores one value.
            unsafe { gl.texture_level_parameter(name.get(), 0, which, &mut value) }.map(|()| value as u32)
        };
        let (width, height) = (level(glow::TEXTURE_WIDTH)? as usize, level(glow::TEXTURE_HEIGHT)? as usize);
        if width == 0 || height == 0 {
            return Err(Error::Invalid(format!(
                "GL texture {name} has no storage; call glTexStorage2D first"
            )));
        }
        let internal_format = level(glow::TEXTURE_INTERNAL_FORMAT)?;
        let format = Format::ALL.iter().copied().find(|&format| gl_format(format) == internal_format);
        let format = format.ok_or(Error::UnsupportedFormat { texture: name.get(), internal_format })?;
        let texels = Texels { width, height, format };
        Ok((
            Self { context: context.clone(), name, shape: Shape::Image(texels), lent: true, memory: 0 },
            texels,
        ))
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        if self.lent {
            return;
        }
        let Ok(gl) = self.context.enter() else { return };
        // SAFETY: the context is current, and the objects are ours.
        unsafe {
            match self.shape {
                Shape::Buffer(_) => gl.glow().delete_buffer(NativeBuffer(self.name)),
                Shape::Image(_) => gl.glow().delete_texture(NativeTexture(self.name)),
            }
            if self.memory != 0 {
                let _ = gl.delete_memory_objects(1, &self.memory);
                // The driver frees the memory only when it gets to the deletion.
                gl.glow().finish();
            }
        }
    }
}

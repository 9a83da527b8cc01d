//! OpenGL's side of a bridge: contexts, and the buffers and textures in them.

mod context;
mod current;
mod displaced;
mod egl;
mod glx;
mod object;
mod pixels;
mod staging;

pub(crate) use context::{Context, Source};
pub use current::CurrentGl;
pub(crate) use object::Object;

//! OpenGL's side of a bridge: contexts, and the buffers and textures in them.

mod context;
mod current;
#[cfg_attr(not(target_os = "linux"), path = "displaced_elsewhere.rs")]
mod displaced;
#[cfg(target_os = "linux")]
mod egl;
#[cfg(target_os = "linux")]
mod glx;
mod object;
mod pixels;
mod scratch;
#[cfg(feature = "opencl")]
mod sharing;
mod source;
mod staging;

pub(crate) use context::Context;
pub use context::CurrentGl;
pub(crate) use object::Object;
#[cfg(feature = "opencl")]
pub(crate) use sharing::GlSharing;
pub(crate) use source::Source;

/// A size as GL takes it. One that does not fit becomes one that GL rejects.
fn signed<T: TryFrom<usize> + From<i8>>(size: usize) -> T {
    T::try_from(size).unwrap_or(T::from(-1))
}

//! What can go wrong in sharing.

use gpu_sys::Failure;

use crate::Closed;

/// The result of a sharing operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a bridge could not be built, or memory could not be shared.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Every route that the caller accepts is closed.
    #[error("cannot share {what}:{}", closed.iter().map(|closed| format!("\n  {closed}")).collect::<String>())]
    #[non_exhaustive]
    NoRoute {
        /// What was to be shared.
        what: String,
        /// Every route, with its reason.
        closed: Vec<Closed>,
    },
    /// A GL context could not be had.
    #[error("no GL context from {system}: {reason}; {remedy}")]
    #[non_exhaustive]
    NoGlContext {
        /// `EGL`, `GLX` or `the caller`.
        system: &'static str,
        /// What happened.
        reason: String,
        /// What the user can do about it.
        remedy: &'static str,
    },
    /// A guard was asked for in an API that the bridge was built without.
    #[error("the bridge was built without {0}")]
    NotInBridge(&'static str),
    /// A caller's texture has a format that cannot be shared.
    #[error(
        "GL texture {texture} has the internal format {internal_format:#x}; use GL_R8, GL_RGBA8, GL_R32F or GL_RGBA32F"
    )]
    #[non_exhaustive]
    UnsupportedFormat {
        /// The texture's name.
        texture: u32,
        /// Its `GL_TEXTURE_INTERNAL_FORMAT`.
        internal_format: u32,
    },
    /// The two sides of a copy differ in size.
    #[error("cannot copy between {bytes} bytes and {shared}, which holds {holds}")]
    #[non_exhaustive]
    SizeMismatch {
        /// The size of the other side.
        bytes: usize,
        /// The shared buffer or texture.
        shared: String,
        /// Its size in bytes.
        holds: usize,
    },
    /// An argument makes no sense.
    #[error("{0}")]
    Invalid(String),
    /// Memory or a call failed on a CUDA or OpenCL device.
    #[error(transparent)]
    Device(#[from] gpu_mem::Error),
    /// A GL call failed. `?` on a gpu-sys call of your own gives this too, whatever its API.
    #[error(transparent)]
    Gl(#[from] gpu_sys::Error),
}

impl Error {
    /// Whether asking for less, or freeing memory first, may succeed.
    pub fn is_out_of_memory(&self) -> bool {
        match self {
            Self::Device(cause) => cause.is_out_of_memory(),
            Self::Gl(cause) => cause.failure() == Failure::OutOfMemory,
            _ => false,
        }
    }

    /// Whether a device or the GL context is lost, and its memory with it.
    pub fn is_device_lost(&self) -> bool {
        match self {
            Self::Device(cause) => cause.is_device_lost(),
            Self::Gl(cause) => cause.failure() == Failure::DeviceLost,
            _ => false,
        }
    }
}

/// Names `device` in the error of a driver call.
pub(crate) fn on<T>(device: &gpu_mem::Device, result: gpu_sys::Result<T>) -> Result<T> {
    result.map_err(|cause| gpu_mem::Error::driver(device.info(), cause).into())
}

/// Requires the other side of a copy to have the size of `shape`.
pub(crate) fn check_size(shape: gpu_sys::sharing::Shape, bytes: usize) -> Result<()> {
    if bytes == shape.bytes() {
        return Ok(());
    }
    Err(Error::SizeMismatch { bytes, shared: shape.to_string(), holds: shape.bytes() })
}

/// The number of `T`s in `shape`, which must be whole.
pub(crate) fn elements<T>(shape: gpu_sys::sharing::Shape) -> Result<usize> {
    let (bytes, element) = (shape.bytes(), size_of::<T>());
    bytes
        .checked_div(element)
        .filter(|len| len * element == bytes)
        .ok_or_else(|| Error::Invalid(format!("{shape} does not divide into elements of {element} bytes")))
}

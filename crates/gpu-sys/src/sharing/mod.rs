//! The CUDA and OpenCL calls that export, import and wrap memory, and their 2-D images.

#[cfg(feature = "cudarc")]
mod array;
#[cfg(feature = "cudarc")]
mod exportable;
#[cfg(feature = "cudarc")]
mod graphics;
#[cfg(feature = "opencl")]
pub mod opencl;
mod texels;

pub use crate::descriptor::Descriptor;
#[cfg(feature = "cudarc")]
pub use array::{Array, Surface};
#[cfg(feature = "cudarc")]
pub use exportable::Exportable;
#[cfg(feature = "cudarc")]
pub use graphics::{GraphicsResource, renders_gl};
pub use texels::{Format, Shape, Texels};

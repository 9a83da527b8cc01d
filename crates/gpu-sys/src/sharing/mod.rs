//! The CUDA and OpenCL calls that export, import and wrap memory, and their 2-D images.

#[cfg(feature = "cuda")]
mod array;
#[cfg(feature = "cuda")]
mod exportable;
#[cfg(feature = "cuda")]
mod graphics;
#[cfg(feature = "opencl")]
pub mod opencl;
mod texels;

#[cfg(feature = "cuda")]
pub use array::{Array, Surface};
#[cfg(feature = "cuda")]
pub use exportable::Exportable;
#[cfg(feature = "cuda")]
pub use graphics::{GraphicsResource, renders_gl};
pub use texels::{Format, Shape, Texels};

//! One buffer or texture shared by CUDA, OpenCL and OpenGL, with no copy where the drivers allow it.
//!
//! ```no_run
//! use gpu_interop::Bridge;
//!
//! # let (cl_device, cuda_device) = (gpu_mem::Device::open("opencl:0")?, gpu_mem::Device::open("cuda:0")?);
//! let bridge = Bridge::builder().opencl(&cl_device).cuda(&cuda_device).headless_gl().build()?; // any two, or all three
//! let mut shared = bridge.buffer::<f32>(1 << 28)?;
//! shared.opencl()?.fill(1.0)?;            // each guard borrows `shared` mutably and acts as a gpu-mem slice
//! let values = shared.cuda()?.to_vec()?;
//! {
//!     let gl = shared.gl()?;              // the GL context is current on this thread while the guard lives
//!     let name: u32 = gl.name();
//! }
//! println!("{}", shared.route());         // which route, and why the better ones were not open
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A [`Bridge`] takes the best [`Route`] that works. One API holds the memory at a time, and keeps it until
//! another asks, so a forgotten guard does no harm.
#![cfg_attr(
    not(any(feature = "cudarc", feature = "opencl")),
    allow(unused, reason = "OpenGL alone has nothing to share with")
)]

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

mod allocate;
mod allocation;
mod bridge;
mod buffer;
mod builder;
#[cfg(feature = "cudarc")]
mod cuda;
mod error;
mod free_of_gl;
mod gl;
mod gl_guards;
#[cfg(feature = "opencl")]
mod opencl;
mod route;
mod texture;
mod threads;
mod view;

pub use gpu_mem;
pub use gpu_sys::gl::glow;
#[doc(inline)]
pub use gpu_sys::sharing::Format;

pub use bridge::Bridge;
pub use buffer::{BufferGuard, SharedBuffer};
pub use builder::BridgeBuilder;
pub use error::{Error, Result};
pub use gl::CurrentGl;
pub use gl_guards::{GlBuffer, GlTexture};
pub use route::{Closed, Route, Routing};
#[cfg(feature = "cudarc")]
pub use texture::Cuda;
#[cfg(feature = "opencl")]
pub use texture::OpenCl;
pub use texture::{SharedTexture, TextureGuard};
pub use threads::{NoGl, WithGl};

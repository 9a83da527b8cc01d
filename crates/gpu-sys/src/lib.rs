//! CUDA, NVRTC and OpenCL, loaded at run time.
//!
//! Nothing here links a driver or panics when one is missing: every call returns a [`Result`] whose error
//! names the call that failed. The crate holds no policy and checks no ranges; `gpu-mem` does that.
//!
//! ```
//! let inventory = gpu_sys::inventory();
//! assert_eq!(inventory.devices[0].name(), "cpu");
//! for device in &inventory.devices {
//!     println!("{device}");
//! }
//! for problem in &inventory.problems {
//!     println!("{problem}"); // why an API is unusable, and how to mend it
//! }
//! ```

#[cfg(feature = "cudarc")]
pub mod cuda;
#[cfg(feature = "_gl")]
mod descriptor;
mod error;
mod float_mode;
#[cfg(feature = "_gl")]
#[doc(hidden)] // Only for gpu-interop; it may change in any release.
pub mod gl;
#[doc(hidden)] // Only for the crates above; it may change in any release.
pub mod host;
mod info;
mod inventory;
mod layout;
#[cfg(any(feature = "cudarc", feature = "opencl"))]
mod models;
#[cfg(feature = "cudarc")]
pub mod nvrtc;
#[cfg(feature = "opencl")]
pub mod opencl;
#[doc(hidden)] // Only for the crates above; it may change in any release.
pub mod process;
#[cfg(feature = "_gl")]
#[doc(hidden)] // Only for gpu-interop; it may change in any release.
pub mod sharing;

#[cfg(feature = "opencl")]
pub use cl3;
#[cfg(feature = "cudarc")]
pub use cudarc;
#[cfg(feature = "opencl")]
pub use opencl3;

pub use error::{Error, Failure, Result};
#[doc(hidden)] // Only for the crates above; it may change in any release.
pub use float_mode::FloatMode;
pub use info::{Api, DeviceInfo, DeviceKind, Uuid};
pub use inventory::{Inventory, devices, inventory};
pub use layout::Layout;

/// Fails to compile if a handle stops being usable from any thread.
const _: () = {
    const fn shareable<T: Send + Sync>() {}
    shareable::<(Error, DeviceInfo, Inventory)>();
    #[cfg(feature = "cudarc")]
    {
        use cuda::*;
        shareable::<(Context, Stream, Event, Module, Function, DeviceMemory, HostMemory, Registration)>();
    }
    #[cfg(feature = "opencl")]
    {
        use opencl::*;
        shareable::<(Context, Queue, Event, Program, Kernel, Mem)>();
    }
};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

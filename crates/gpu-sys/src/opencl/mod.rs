//! OpenCL 1.2 to 3.0. Unlike opencl3's, these handles do not panic when a release fails on a lost device.

mod call;
mod context;
mod device;
mod driver_list;
mod event;
mod handle;
mod memory;
mod program;
mod queue;

#[cfg(feature = "_gl")]
pub(crate) use call::value;
#[doc(hidden)]
pub use call::{check, enter, missing};
pub use context::Context;
pub(crate) use device::devices;
pub use device::handles;
pub use event::Event;
pub use memory::Mem;
pub use program::{Kernel, Program};
pub use queue::Queue;

//! NVIDIA's driver API. Every call makes its own context current, so any thread may call.

mod call;
mod context;
mod device;
mod event;
mod memory;
mod module;
mod stream;

#[doc(hidden)]
pub use call::{Signature, check, symbol};
pub use context::Context;
pub(crate) use device::devices;
pub use event::Event;
pub use memory::{DeviceMemory, HostMemory, Registration};
pub use module::{Function, Launch, Module};
pub use stream::Stream;

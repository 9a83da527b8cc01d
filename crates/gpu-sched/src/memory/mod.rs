//! Where an array's elements are, and the copies that move them between the host and the devices.

mod block;
mod context;
mod ranges;
mod section;
mod store;
mod traffic;
mod usage;

pub(crate) use block::Block;
pub(crate) use context::{Allocation, Context, DeviceError};
pub(crate) use ranges::Ranges;
pub(crate) use section::Section;
pub(crate) use store::Store;
pub(crate) use traffic::{Direction, Traffic};

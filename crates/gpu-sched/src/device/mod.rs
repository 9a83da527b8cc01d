//! A scheduler's devices: finding them, opening them, compiling for them, and sharing them between jobs.

mod entry;
mod open;
mod registry;
pub(crate) mod selection;
mod workspace;

pub(crate) use entry::{Entry, Ready, Standing};
pub(crate) use open::OpenDevice;
pub(crate) use registry::Devices;
pub(crate) use workspace::{Limits, Workspace};

//! What the drivers need of a process that exits or forks.
//!
//! Every driver call is made under a [`Call`]. That lets an exiting process wait for the drivers to be idle before
//! their own exit handlers run, and lets a forked child refuse drivers whose threads it lacks.

mod call;
#[cfg(all(
    target_os = "linux",
    target_env = "gnu",
    any(target_arch = "x86_64", target_arch = "aarch64"),
    not(any(miri, target_feature = "crt-static"))
))]
mod exit;
mod fork;

#[cfg(feature = "cudarc")]
pub(crate) use call::Guarded;
pub use call::{Call, check_not_forked};
#[cfg(any(feature = "cudarc", feature = "opencl"))]
pub(crate) use call::{Watch, start_once};
pub use fork::{PerProcess, generation};

//! The threads that work on a job beside its caller.
//!
//! No job ever waits for a pool thread to *start*. The caller can run the CPU's whole share itself, and other threads
//! reach the job only through a [`Scope`] that the caller closes when it is done. So a full rayon pool, or a caller
//! that is itself a rayon worker, slows a job but cannot deadlock it.

mod driver_threads;
mod pool;
mod scope;
mod signal;
pub(crate) mod sync;

pub(crate) use driver_threads::DriverThreads;
pub(crate) use pool::{CpuPool, Turn};
pub(crate) use scope::Scope;
pub(crate) use signal::Signal;
pub(crate) use sync::lock_awake;

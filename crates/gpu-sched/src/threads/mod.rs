//! The threads that work on a job beside its caller.
//!
//! No job ever waits for a thread to *start*. The caller can run the CPU's whole share itself, and
//! other threads reach the job only through a [`Gate`] that the caller closes when it is done. So a
//! full rayon pool, or a caller that is itself a rayon worker, slows a job but cannot deadlock it.

mod crew;
mod feeders;
mod gate;
mod spin;

pub(crate) use crew::{Crew, Turn};
pub(crate) use feeders::Feeders;
pub(crate) use gate::Gate;
pub(crate) use spin::{WAKING, lock_awake};

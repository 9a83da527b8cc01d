//! What this crate offers gpu-sched and gpu-mpi. It is not for users, and may change in any release.
//!
//! A job hands its stages to a [`Runner`], each as a [`Task`]. For any range of its items, a task gives the [`Footprint`] in each [`Operand`], and
//! that is all there is to know of what it computes. The range can then run on the calling thread, given a
//! [`HostView`] of each footprint, or on a device, given a [`DeviceView`] of each and the [`DeviceKernel`] that the
//! task's [`Program`] compiles to. Either way it adds to a [`Partial`], from which the task makes the job's value.

pub use crate::access::Rule;
pub use crate::args::{Length, Offset, Pitch, Resident, check_offsets, offsets_operand};
pub use crate::device::{DeviceKernel, DeviceView, Program, Receipt, Replay};
pub use crate::executor::{DevicePiece, Download, Transfer};
pub use crate::identity::constant;
pub use crate::job::{Column, HostPart, Memory, Move, RawArray, Runner, Storable, sample_offsets};
// Only a scheduler's or a cluster's arrays have two axes, so users get these from those crates.
pub use crate::job::{Matmul, Transpose, matmul, transpose};
pub use crate::program::{DiskCache, cache_dir};
pub use crate::task::{Access, Footprint, HostView, Operand, Partial, Role, Task};
pub use crate::tuning::{LANES, MOST_WATCHED_ITEMS, WATCHED_ITEMS_PER_UNIT};

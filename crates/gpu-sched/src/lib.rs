//! Split one Rust kernel over CPU threads, CUDA and OpenCL.
//!
//! A kernel describes one item. A [`Scheduler`] runs a job's items on the CPU threads and every device
//! at once, learns how fast each is, and gives the same bits however it split them.
//!
//! ```
//! use gpu_sched::{kernel, Scheduler};
//!
//! #[kernel]
//! fn triad(b: &f32, c: &f32, scale: f32) -> f32 {
//!     *b + scale * *c
//! }
//!
//! fn main() -> anyhow::Result<()> {
//!     let sched = Scheduler::new()?;
//!     let (b, c) = (vec![1.0f32; 1 << 26], vec![2.0f32; 1 << 26]);
//!     let mut a = vec![0.0f32; 1 << 26];
//!
//!     let done = sched.run(triad(&b, &c, 3.0).write(&mut a))?;
//!     println!("{}", done.report); // who did how much, how fast, and why a device sat out
//!
//!     let total: f32 = sched.run(triad(&b, &c, 3.0).sum())?.value;
//!     assert_eq!(triad::item(&1.0, &2.0, 3.0), 7.0); // one item, with kernel semantics: for unit tests and gdb
//! #   assert_eq!((total, a[0], a[(1 << 26) - 1]), (7.0 * (1 << 26) as f32, 7.0, 7.0));
//!     Ok(())
//! }
//! ```
//!
//! For iterative work, an [`Array`] stays on the devices between jobs, and a [`Batch`] queues jobs without
//! waiting. The [`SchedulerBuilder`] chooses devices and limits, and a [`Control`] cancels a job or follows it.
//!
//! [`kernel`] lists a kernel's parameters, [`Call`] what can become of its results, and [`language`] what its body may have.
//!
//! # The manual
//!
//! The repository's `docs` folder has the rest: `tutorial.md` to begin with, `examples.md`, and `glam.md` for the types
//! that the features `glam`, `num-complex` and `half` bring to kernels.

#[cfg(test)]
extern crate self as gpu_sched;

mod array;
mod batch;
mod builder;
mod control;
mod device;
mod error;
mod memory;
mod parts;
mod plan;
mod plan_cache;
mod report;
mod run;
mod scheduler;
mod shared;
mod threads;
mod trace;
mod tuning;

#[doc(inline)]
pub use gpu_kernel::__private::lang::sched_macros::{CStruct, KernelType, kernel, kernel_fn};
#[doc(inline)]
pub use gpu_kernel::__runtime::{Matmul, Transpose, matmul, transpose};
pub use gpu_kernel::Error as KernelError;
#[cfg(feature = "glam")]
pub use gpu_kernel::glam;
#[cfg(feature = "half")]
pub use gpu_kernel::half;
#[cfg(feature = "num-complex")]
pub use gpu_kernel::num_complex;
pub use gpu_kernel::{
    Binned, Bins, Call, Cause, Combine, Counter, Edges, Float, InOut, Index, Input, IntoJob, Job, Kernel,
    Max, Min, Number, Offsets, Output, Ragged, RaggedArray, Ranked, Row, RowMut, Rows, RowsMut, Runnable,
    Shape, Window, custom, each, math, max_over, min_over, random, sort, sort_by_key, sum_over,
};
pub use gpu_mem::{self, Pinned, Pod, bytemuck};
#[cfg(feature = "ndarray")]
pub use ndarray;
pub use rayon;

pub use self::array::{Array, ReadGuard, Region, View, ViewMut, WriteGuard};
pub use self::batch::Batch;
pub use self::builder::SchedulerBuilder;
pub use self::control::{Cancel, Control, Progress};
pub use self::error::{Error, Result};
pub use self::report::{DeviceReport, Done, Reason, Report};
pub use self::scheduler::Scheduler;

// The first definition of a link counts, so these take the place of the manual's own.
/// [examples]: crate#the-manual
/// [glam]: crate#the-manual
/// [kernels]: macro@crate::kernel
/// [math]: crate::math
///
/// What a kernel's body may have. This module is only a page of the manual.
///
#[doc = include_str!("language.md")]
#[cfg(doc)]
pub mod language {}

/// What the macros and gpu-mpi need. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use gpu_kernel::__private::*;

    pub use crate::parts::{devices, host_part, one_of_many, run_items};
}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

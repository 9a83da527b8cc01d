//! Data-parallel kernels in stable Rust for CPUs, CUDA and OpenCL.
//!
//! A kernel describes one item, and its parameter types say what the item touches. Calling it makes a job, which
//! a [`Launcher`] runs on one device, or gpu-sched splits over all of them. Every device gives the same bits.
//!
//! ```
//! use gpu_kernel::{Launcher, kernel};
//!
//! #[kernel]
//! fn triad(b: &f32, c: &f32, scale: f32) -> f32 {
//!     *b + scale * *c
//! }
//!
//! let launcher = Launcher::new(&gpu_mem::Device::open("cpu")?); // or "cuda:0", or "opencl:0"
//! let mut a = [0.0; 2];
//! launcher.run(triad(&[1.0, 2.0], &[2.0, 4.0], 3.0).write(&mut a))?;
//! assert_eq!(a, [7.0, 14.0]);
//! # Ok::<(), gpu_kernel::Error>(())
//! ```
//!
//! Hand-written CUDA and OpenCL come in through [`custom`].

// With no back end, nothing is compiled or launched.
#![cfg_attr(not(any(feature = "cudarc", feature = "opencl")), allow(dead_code, unreachable_code, unused))]

extern crate self as gpu_kernel;

#[doc(hidden)]
pub mod __runtime;
mod abi;
mod access;
mod ahead;
mod args;
pub mod custom;
mod destination;
mod device;
mod digits;
mod entry;
mod error;
mod executor;
mod identity;
mod job;
mod kinds;
mod lang;
mod launcher;
mod library;
mod mapping;
pub mod math;
mod matrix;
mod order;
mod program;
pub mod random;
mod relay;
mod shape;
mod sort;
mod task;
mod tuning;

#[cfg(feature = "glam")]
pub use glam;
pub use gpu_mem::{self, Pod, bytemuck};
#[cfg(feature = "half")]
pub use half_floats as half;
#[cfg(feature = "num-complex")]
pub use num_complex;

pub use self::access::Edges;
pub use self::args::{InOut, Input, Offsets, Output, Ragged, RaggedArray, Rows, RowsMut};
pub use self::error::{Cause, Error, Result};
pub use self::identity::each;
pub use self::job::{Call, IntoJob, Job, Runnable, sort, sort_by_key};
pub use self::lang::{
    Binned, Bins, CStruct, Combine, Counter, Float, Index, Kernel, KernelType, Max, Min, Number, Row, RowMut,
    Window, kernel, kernel_fn, max_over, min_over, sum_over,
};
pub use self::launcher::Launcher;
pub use self::order::Ranked;
pub use self::shape::Shape;

/// What the macros need, and tests of what they write. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::device::ItemSource;
    pub use crate::lang::c::Dialect;

    /// The names that expansions use.
    pub mod lang {
        pub use crate::args::{Args, InOut, Input, Rows, RowsMut};
        pub use crate::device::item_source as source;
        pub use crate::job::Call;
        pub use crate::kinds::{PerItem, views};
        pub use crate::lang::private::*;
        pub use crate::library::{functions, methods};
        pub use crate::{Bins, Row, RowMut, Window};
    }
}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

#[cfg(test)]
mod tests {
    use super::custom::{Custom, CustomCall, Declaration, Function, Source};
    use super::*;

    #[test]
    fn jobs_and_kernels_can_be_shared_between_threads() {
        fn shared<T: Send + Sync + std::fmt::Debug>() {}
        shared::<(Job<'_, f32>, Call<'_, ()>, Ragged<'_, &[f32]>, Launcher, Error)>();
        shared::<(Custom, CustomCall<'_>, Declaration, Function, Source)>();
    }
}

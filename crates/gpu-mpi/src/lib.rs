//! Run one Rust kernel over the CPUs and GPUs of several machines, on MPI.
//!
//! Every rank runs the same program and makes the same calls on its [`Cluster`]. A [`DistributedArray`] is
//! cut among the ranks, each runs the items of its own part on its own scheduler, and the bits equal those
//! of one process.
//!
//! ```no_run
//! use gpu_mpi::{Cluster, Window, kernel};
//!
//! #[kernel]
//! fn diffuse(t: Window<f32, 1>) -> f32 {
//!     0.25 * (t.get(-1, 0) + t.get(1, 0) + t.get(0, -1) + t.get(0, 1))
//! }
//!
//! let cluster = Cluster::new()?;
//! let mut now = cluster.array_from_fn([4096, 4096], |i| (i % 7) as f32)?;
//! let mut next = cluster.zeros::<f32>([4096, 4096])?;
//! for _ in 0..1000 {
//!     cluster.run(diffuse(&now).write(&mut next))?; // only the halo rows travel
//!     std::mem::swap(&mut now, &mut next);
//! }
//! if let Some(all) = cluster.gather(&now, 0)? {
//!     println!("{}", all[0]);
//! }
//! # Ok::<(), gpu_mpi::Error>(())
//! ```

mod array;
mod builder;
mod cluster;
mod cuts;
mod error;
mod inventory;
mod job;
mod machine;
mod network;
mod report;
mod speed;
mod workers;

#[doc(inline)]
pub use gpu_kernel::__private::lang::mpi_macros::{CStruct, KernelType, kernel, kernel_fn};
#[doc(inline)]
pub use gpu_kernel::__runtime::{Matmul, Transpose, matmul, transpose};
pub use gpu_kernel::{each, max_over, min_over, sort, sort_by_key, sum_over};
#[cfg(feature = "glam")]
pub use gpu_sched::glam;
#[cfg(feature = "half")]
pub use gpu_sched::half;
#[cfg(feature = "num-complex")]
pub use gpu_sched::num_complex;
pub use gpu_sched::{
    self, Binned, Bins, Call, Cause, Combine, Counter, Edges, Float, InOut, Index, Input, IntoJob, Job,
    Kernel, KernelError, Max, Min, Number, Offsets, Output, Pod, Ragged, RaggedArray, Ranked, ReadGuard, Row,
    RowMut, Rows, RowsMut, Runnable, Shape, Window, WriteGuard, bytemuck, custom, math, random,
};
pub use mpi;

pub use self::array::DistributedArray;
pub use self::builder::ClusterBuilder;
pub use self::cluster::Cluster;
pub use self::error::{Error, Result};
pub use self::inventory::{DeviceEntry, Inventory, RankEntry};
pub use self::report::{Done, Report};

/// What the macros need. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use gpu_kernel::__private::*;
}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../tests/manual.md")]
struct Manual;

// It is tested here because its last step needs this crate.
#[cfg(doctest)]
#[doc = include_str!("../tests/tutorial.md")]
struct Tutorial;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_but_the_cluster_can_cross_threads() {
        fn shared<T: Send + Sync>() {}
        fn sent<T: Send>() {}
        shared::<(DistributedArray<f32>, Done<f32>, Error, Inventory)>();
        sent::<ClusterBuilder>();
    }
}

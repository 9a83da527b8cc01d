//! The kernel language: what the code that `#[kernel]` writes stands on.
//!
//! `ops` and `access` define each operation on the CPU, and `cpu` has the loops over items. `trace`
//! records the same operations as `ir`, which `c` writes out for devices.

mod access;
mod bytes;
pub(crate) mod c;
mod c_struct;
mod cpu;
pub(crate) mod ir;
mod kernel;
mod marks;
mod number;
mod ops;
mod params;
mod profile;
mod reduce;
mod status;
mod trace;
mod value;

pub use gpu_kernel_macros::{CStruct, kernel, kernel_fn};

pub(crate) use self::bytes::Bytes;
pub use self::c_struct::CStruct;
pub(crate) use self::cpu::{At, Lanes, Mask};
pub use self::kernel::{Combine, Kernel};
pub(crate) use self::kernel::{Define, trace};
pub use self::number::Float;
pub(crate) use self::params::Grid;
pub use self::params::{Bins, Counter, Index, Row, RowMut, Window};
pub use self::reduce::{Elementwise, Max, Min, Sum};

/// The names that expansions and sibling crates use.
pub mod private {
    pub use bytemuck::Pod;

    pub use super::access::{at, at_mut, index_in};
    pub use super::c_struct::{CStruct, Fields};
    pub use super::cpu::{CpuLoop, Lanes, Mask, apart, run_items};
    pub use super::ir::Op;
    pub use super::marks::{Called, KernelFn, Meant, NameFromAnotherMacroRenameIt, PlainFunction, Provided};
    pub use super::number::nth;
    pub use super::profile::{Profile, Summary, largest};
    pub use super::status::Status;
    pub use super::trace::{FunctionId, Name, OwnFields, Tracer, UnprobedFields, Val};
    pub use super::value::{admit, type_of, typed, zeroed};
    pub use super::{Combine, Kernel};
    pub use crate::abi::{Fault, Frame};
    pub use crate::error::Cause;

    /// The operations, on the CPU.
    pub mod ops {
        pub use super::super::ops::*;
    }

    /// The macros for gpu-sched to re-export.
    pub mod sched_macros {
        pub use gpu_kernel_macros::{
            SchedCStruct as CStruct, sched_kernel as kernel, sched_kernel_fn as kernel_fn,
        };

        pub use super::CStruct;
    }

    /// The macros for gpu-mpi to re-export.
    pub mod mpi_macros {
        pub use gpu_kernel_macros::{
            MpiCStruct as CStruct, mpi_kernel as kernel, mpi_kernel_fn as kernel_fn,
        };

        pub use super::CStruct;
    }
}

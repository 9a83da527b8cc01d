//! The kernel language: what the code that `#[kernel]` writes stands on.
//!
//! `ops` and `access` define each operation on the CPU, and `cpu` has the loops over items. `trace`
//! records the same operations as `ir`, which `c` writes out for devices.

mod access;
mod bytes;
pub(crate) mod c;
mod c_struct;
mod cpu;
mod in_field;
pub(crate) mod ir;
mod kernel;
mod lanes;
mod marks;
mod number;
mod operators;
mod ops;
mod over;
mod params;
mod profile;
mod reduce;
mod rules;
mod status;
mod trace;
mod value;
mod write_back;

pub use gpu_kernel_macros::{CStruct, KernelType, kernel, kernel_fn};

pub(crate) use self::bytes::Bytes;
pub use self::c_struct::CStruct;
pub(crate) use self::cpu::{Block, CpuLoop, Storing, apart, in_pairs, passes_of, reaches, run_merging};
pub use self::kernel::{Combine, Kernel};
pub(crate) use self::kernel::{Define, trace};
pub(crate) use self::lanes::{Lanes, Mask};
pub use self::number::Float;
pub(crate) use self::over::fill_row;
pub use self::over::{max_over, min_over, sum_over};
pub(crate) use self::params::{At, Grid, Table, Zone};
pub use self::params::{Binned, Bins, Counter, Index, Row, RowMut, Window};
pub(crate) use self::reduce::define_merge;
pub use self::reduce::{Elementwise, Merge, Number, Tuple};
pub use self::rules::{Max, Min, Ruled, Sum};
pub(crate) use self::trace::{Assumed, Passes};
pub use self::value::KernelType;

/// The names that expansions and sibling crates use.
pub mod private {
    pub use bytemuck::{NoUninit, Pod};

    pub use super::access::{Counted, Indexed, IndexedMut, Sliced, index_in, trace_slice};
    pub use super::bytes::{Bytes, Whole};
    pub use super::c_struct::{CStruct, Fields};
    pub use super::cpu::{CpuLoop, apart};
    pub use super::ir::{Op, Site};
    pub use super::kernel::ItemLoop;
    pub use super::lanes::{Arg, AsSlice, Group, Held, Lanes, Mask, Probe, Swaps};
    pub use super::marks::{
        Called, Flag, KernelFn, Meant, Method, NameFromAnotherMacroRenameIt, NoMethod, PlainFunction,
        Provided, Unset, Witness, found,
    };
    pub(crate) use super::number::{Arithmetic, Integer, Signed};
    pub use super::number::{Primitive, nth};
    pub use super::over::RangeOf;
    pub use super::profile::{Loops, Profile, Summary, largest};
    pub use super::status::Status;
    pub use super::trace::{Built, Constant, Derived, FunctionId, Name, Passed, Plain, Tracer, Val};
    pub use super::value::{
        Enum, KernelType, StandIn, admit, admit_element, none, once, type_of, typed, zeroed,
    };
    pub use super::{Combine, Kernel, Sum};
    pub use crate::abi::Frame;
    pub use crate::error::Cause;

    /// The traits that stand in where a type has no method of its own.
    pub mod fallbacks {
        pub use super::super::trace::{
            NumberNames as _, OwnFields as _, StructParts as _, UnprobedFields as _,
        };
        pub use super::super::value::AnyStandIn as _;
    }

    /// The traits behind operators.
    pub mod operators {
        pub use super::super::operators::*;
    }

    /// The operations, on the CPU.
    pub mod ops {
        pub use super::super::ops::*;
    }

    /// The macros for gpu-sched to re-export.
    pub mod sched_macros {
        pub use gpu_kernel_macros::{
            SchedCStruct as CStruct, SchedKernelType as KernelType, sched_kernel as kernel,
            sched_kernel_fn as kernel_fn,
        };

        pub use super::{CStruct, KernelType};
    }

    /// The macros for gpu-mpi to re-export.
    pub mod mpi_macros {
        pub use gpu_kernel_macros::{
            MpiCStruct as CStruct, MpiKernelType as KernelType, mpi_kernel as kernel,
            mpi_kernel_fn as kernel_fn,
        };

        pub use super::{CStruct, KernelType};
    }
}

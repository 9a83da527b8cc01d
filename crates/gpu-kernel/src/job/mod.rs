//! Jobs: a kernel with its arguments, its extent and the destination of its results.

mod algorithms;
mod bins;
mod call;
mod front;
mod matrix;
mod offsets;
mod ready;
mod reduced;
mod rounding;
mod runnable;
mod runner;
mod scan;
mod scatter;
mod segments;
mod sort;
mod stages;

pub use self::call::{Call, Storable};
pub use self::matrix::{Matmul, Transpose, matmul, transpose};
pub use self::offsets::sample_offsets;
pub(crate) use self::ready::sealed;
pub use self::ready::{IntoJob, Job};
pub use self::runnable::Runnable;
pub use self::runner::{Column, HostPart, Move, Runner};
pub use self::sort::{sort, sort_by_key};
pub use crate::args::{Memory, RawArray};

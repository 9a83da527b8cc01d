//! Jobs: a kernel with its arguments, its extent and the destination of its results.

mod call;
mod ready;
mod reduced;
mod runner;
mod scatter;

pub use self::call::Call;
pub(crate) use self::ready::sealed;
pub use self::ready::{IntoJob, Job};
pub use self::runner::{Runnable, Runner};
pub use crate::args::{Memory, RawArray};

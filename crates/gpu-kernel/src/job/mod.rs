//! Jobs: a kernel with its arguments, its extent and the destination of its results.

mod call;
mod ready;
mod stages;

pub use self::call::Call;
pub(crate) use self::ready::sealed;
pub use self::ready::{IntoJob, Job};
pub use self::stages::{Runnable, Runner};
pub use crate::args::{Memory, RawArray};

//! A checked job with its types erased: what the scheduler splits.

mod body;
mod chain;
mod check;
mod checked;
mod compare;
mod derived;
mod host;

pub(crate) use self::body::{Body, Handwritten};
pub use self::checked::{Role, Task};
pub use crate::access::Access;
pub use crate::args::{Footprint, HostView, Operand};
pub use crate::destination::Partial;

//! Arrays that stay on the devices between jobs.

mod basics;
mod guard;
mod handle;
mod host;
mod operand;
mod view;

pub use self::guard::{ReadGuard, WriteGuard};
pub use self::handle::Array;
pub use self::view::{Region, View, ViewMut};

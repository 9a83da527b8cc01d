//! The parameter types that say what an item touches.

mod at;
mod bins;
mod index;
mod row;
mod window;

pub use self::at::At;
pub(crate) use self::at::Zone;
pub(crate) use self::bins::Table;
pub use self::bins::{Binned, Bins, Counter};
pub use self::index::Index;
pub use self::row::{Row, RowMut};
pub(crate) use self::window::Grid;
pub use self::window::Window;

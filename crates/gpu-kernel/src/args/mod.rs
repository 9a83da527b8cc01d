//! The arguments of a call, with their types erased. What each kind of parameter does with them is in `kinds`.

mod array;
mod code;
mod list;
mod memory;
mod operand;
mod view;

pub use self::array::{InOut, Input, Memory, Output, Ragged, RawArray, Rows, RowsMut};
pub(crate) use self::code::Code;
pub use self::list::Args;
pub(crate) use self::list::{Link, Param};
pub(crate) use self::operand::Name;
pub use self::operand::{Footprint, Operand};
pub use self::view::{DeviceView, HostView};

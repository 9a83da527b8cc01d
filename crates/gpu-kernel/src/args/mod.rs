//! The arguments of a call, with their types erased. What each kind of parameter does with them is in `kinds`.

mod array;
mod code;
mod inputs;
mod list;
mod memory;
mod operand;
mod rows;
mod view;

pub use self::array::{InOut, Input, Length, Lent, LentMut, Memory, Output, Pitch, RawArray, Resident};
pub(crate) use self::code::Code;
pub use self::list::Args;
pub(crate) use self::list::{Link, Param};
pub use self::operand::{Footprint, HostView, Operand};
pub(crate) use self::operand::{Name, Regrid, Share};
pub use self::rows::{Offset, Offsets, Ragged, RaggedArray, Rows, RowsMut, check_offsets, offsets_operand};
pub use self::view::DeviceView;

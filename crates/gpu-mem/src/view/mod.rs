//! Device memory as programs see it: buffers, slices and untyped spans.

mod access;
mod allocation;
mod buffer;
mod methods;
mod place;
mod slice;
mod span;

pub(crate) use self::access::Mode;
pub use self::access::{Access, ReadOnly, ReadWrite, Readable, Writable, WriteOnly};
pub(crate) use self::allocation::Block;
pub use self::buffer::Buffer;
pub use self::place::{Destination, Place, PlaceMut, Source};
pub use self::slice::{Slice, SliceMut};
pub use self::span::{Span, resolve};

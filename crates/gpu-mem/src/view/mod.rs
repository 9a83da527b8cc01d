//! Memory as programs see it: buffers, slices, pinned and mapped arrays, and untyped spans.

mod access;
mod allocation;
mod buffer;
mod mapped;
mod methods;
mod pinned;
mod place;
mod slice;
mod span;

pub use self::access::{Access, ReadOnly, ReadWrite, Readable, Writable, WriteOnly};
pub use self::buffer::Buffer;
pub use self::mapped::Mapped;
pub use self::pinned::Pinned;
pub use self::place::{Destination, Place, PlaceMut, Source};
pub use self::slice::{Slice, SliceMut};
pub use self::span::{Span, resolve};

//! The untyped layer, for launching kernels and for building schedulers and bridges.
//!
//! A [`Span`] keeps its allocation alive and its uses ordered, but no borrow guards it, so what uses one is
//! `unsafe`: [`Queue::submit`](crate::Queue::submit) and the queue's `_raw` methods.

pub use crate::device::PageLock;
pub use crate::native::{NativeContext, NativeQueue};
pub use crate::view::Span;

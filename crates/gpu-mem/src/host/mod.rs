//! Host memory: allocating it, copying it on several threads, and knowing which of it is pinned.

mod pages;
pub(crate) mod parallel;
pub(crate) mod registry;
mod rows;
pub(crate) mod streaming;

pub(crate) use self::pages::{Pages, aligned, zeroed_vec};
pub(crate) use self::rows::copy_rows;

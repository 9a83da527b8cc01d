//! Host memory that devices can reach quickly, and the threads that copy it.

mod block;
mod lock;
mod mapped;
mod pages;
pub(crate) mod parallel;
mod pinned;
pub(crate) mod registry;

pub(crate) use self::block::PinnedBlock;
pub use self::lock::PageLock;
pub use self::mapped::Mapped;
pub(crate) use self::pages::{Pages, zeroed_vec};
pub use self::pinned::Pinned;

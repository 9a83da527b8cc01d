//! Events, and the bookkeeping that keeps queues from racing.
//!
//! Each queue numbers the work given to it, and each allocation lists which ranges were last read and
//! written under which numbers. Before a queue runs something, it waits for the listed uses of other queues
//! that conflict with it. A driver event is recorded only at that moment, so work that stays on one queue
//! pays for none. A wait always names work that is already queued, so waits cannot form a cycle.
//!
//! Looking for conflicts and listing the new use are two steps. They need not be one: the borrow checker
//! keeps two conflicting operations from being queued at the same time.

mod event;
mod future;
mod timeline;
mod tracker;

pub use self::event::Event;
pub use self::future::EventFuture;
pub(crate) use self::timeline::Timeline;
pub(crate) use self::tracker::{Conflicts, Request, Tracker};

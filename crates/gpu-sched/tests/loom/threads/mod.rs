//! The library's signal and scope.

#[path = "../../../src/threads/scope.rs"]
mod scope;
#[path = "../../../src/threads/signal.rs"]
mod signal;
pub(crate) mod sync;

pub(crate) use scope::Scope;
pub(crate) use signal::Signal;

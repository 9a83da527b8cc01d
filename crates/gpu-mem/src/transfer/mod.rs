//! Moving and filling bytes: the queue's copy methods, and the routes that they take.

mod between;
mod fill;
mod owned;
mod pitched;
mod staging;
mod typed;
mod untyped;

pub use self::owned::Transfer;
pub use self::pitched::Pitch;
use crate::{Error, Result};

pub(crate) fn check_lengths(from: usize, to: usize) -> Result<()> {
    if from == to { Ok(()) } else { Err(Error::LengthMismatch { from, to }) }
}

/// Cuts `bytes` into chunks: small enough for the stages of a pipeline to overlap, and large enough to pay
/// for their driver calls.
fn chunks(bytes: usize) -> impl Iterator<Item = std::ops::Range<usize>> {
    let size = chunk_size(bytes);
    (0..bytes).step_by(size).map(move |at| at..bytes.min(at + size))
}

fn chunk_size(bytes: usize) -> usize {
    (bytes / 8).next_power_of_two().clamp(4 << 20, 16 << 20)
}

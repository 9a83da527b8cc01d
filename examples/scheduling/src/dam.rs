//! How the fluid starts.

use gpu_sched::{Index, kernel};

use crate::fluid::Particle;

/// The distance between particles at rest.
pub const SPACING: f32 = 0.4;

/// A block of water in one corner of the tank, so many particles wide.
#[kernel]
pub fn dam(at: Index, columns: usize) -> Particle {
    let (column, row) = (at.flat() % columns, at.flat() / columns);
    [1.1 + (column as f32 + 0.3 * (row % 2) as f32) * SPACING, 1.1 + row as f32 * SPACING, 0.0, 0.0]
}

/// The cells across and up a tank with room for a square block to fall.
pub fn tank(columns: usize) -> [usize; 2] {
    let block = (columns as f32 * SPACING) as usize;
    [3 * block + 4, 3 * block / 2 + 4]
}

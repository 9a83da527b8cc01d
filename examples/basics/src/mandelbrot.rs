//! The Mandelbrot set: a kernel whose items differ a hundredfold in cost.

use gpu_sched::{Index, kernel, kernel_fn};

/// The real part at the left edge of the picture.
pub const LEFT: f32 = -2.2;
/// The imaginary part at the top edge.
pub const TOP: f32 = -1.2;
/// The extent of the real axis.
pub const WIDTH: f32 = 3.2;
/// The extent of the imaginary axis.
pub const HEIGHT: f32 = 2.4;

/// The steps, at most `limit`, that a pixel's point takes to leave the circle of radius 2. A pixel is `dx`
/// wide and `dy` high.
#[kernel_fn]
pub fn steps_to_escape(column: u32, row: u32, dx: f32, dy: f32, limit: u32) -> u32 {
    let re = LEFT + column as f32 * dx;
    let im = TOP + row as f32 * dy;
    let mut x = 0.0f32;
    let mut y = 0.0f32;
    let mut steps = 0u32;
    while steps < limit && x * x + y * y <= 4.0 {
        let next = x * x - y * y + re;
        y = 2.0 * x * y + im;
        x = next;
        steps += 1;
    }
    steps
}

/// [`steps_to_escape`] for each pixel of a picture.
#[kernel]
pub fn escape_time(at: Index, dx: f32, dy: f32, limit: u32) -> u32 {
    steps_to_escape(at.x() as u32, at.y() as u32, dx, dy, limit)
}

/// The same in ordinary Rust, to check against.
#[inline(always)]
pub fn plain_escape_time([row, column]: [usize; 2], dx: f32, dy: f32, limit: u32) -> u32 {
    let (re, im) = (LEFT + column as f32 * dx, TOP + row as f32 * dy);
    let (mut x, mut y) = (0.0f32, 0.0f32);
    for step in 0..limit {
        if x * x + y * y > 4.0 {
            return step;
        }
        (x, y) = (x * x - y * y + re, 2.0 * x * y + im);
    }
    limit
}

//! Calls where an array is needed, and a job where a call is.

use gpu_kernel::{Row, Window, each, kernel};

#[kernel]
fn left(w: Window<f32, 1>) -> f32 {
    w.get(-1, 0)
}

#[kernel]
fn first(row: Row<f32>) -> f32 {
    row[0]
}

#[kernel]
fn head(table: &[f32]) -> f32 {
    table[0]
}

fn main() {
    let (x, mut out) = ([1.0f32], [0.0f32]);
    let _ = left(&each(&x));
    let _ = first(&each(&x));
    let _ = head(&each(&x));
    let _ = each::<f32>(&each(&x).write(&mut out));
}

use gpu_kernel::{Bins, Row, kernel};

#[kernel]
fn writes_a_shared_row(row: Row<f32>) {
    row[0] = 1.0;
}

#[kernel]
fn adds_arrays(a: &[f32; 3]) -> [f32; 3] {
    *a + *a
}

#[kernel]
fn mixes(x: &f32, n: u32) -> f32 {
    *x * n
}

#[kernel]
fn narrow_bins(bins: Bins<u8>) {
    bins.add(0, 1);
}

#[kernel]
fn leaves_a_case_out(n: &u32) -> u32 {
    match *n {
        0 => 1,
        1 => 2,
    }
}

fn main() {}

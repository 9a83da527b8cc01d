use gpu_kernel::{kernel, kernel_fn};

#[kernel]
fn negation(n: &u32) -> u32 {
    -*n
}

#[kernel]
fn assigning(x: &mut f32, n: u32) {
    *x += n;
}

#[kernel]
fn comparison(x: &f32, n: u32) -> u32 {
    (*x == n) as u32
}

#[kernel]
fn cast(pair: &[f32; 2]) -> u32 {
    *pair as u32
}

#[kernel]
fn conversion(x: &f64) -> f32 {
    f32::from(*x)
}

#[kernel_fn]
fn not_an_option(x: f32) -> Option<f32> {
    Some(x?)
}

#[kernel_fn]
fn nowhere_to_go(x: Option<f32>) -> f32 {
    x?
}

fn main() {}

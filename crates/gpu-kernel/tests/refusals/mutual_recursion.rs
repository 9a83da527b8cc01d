use gpu_kernel::{kernel, kernel_fn};

#[kernel_fn]
fn even(n: u32) -> bool {
    n == 0 || odd(n - 1)
}

#[kernel_fn]
fn odd(n: u32) -> bool {
    n != 0 && even(n - 1)
}

#[kernel]
fn parity(n: &u32) -> u32 {
    even(*n) as u32
}

fn main() {
    let _ = parity(&[2]).sum();
}

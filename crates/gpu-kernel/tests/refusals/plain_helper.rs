use gpu_kernel::kernel;

fn square(x: f32) -> f32 {
    x * x
}

#[kernel]
fn powers(x: &f32, times: u32) -> f32 {
    let mut x = *x;
    for _ in 0..times {
        x = square(x);
    }
    x
}

fn main() {
    let _ = powers(&[2.0], 3).sum();
}

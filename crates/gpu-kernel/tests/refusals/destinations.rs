use gpu_kernel::{Launcher, Result, kernel};

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Span {
    low: f32,
    high: f32,
}

#[kernel]
fn square(x: &f32) -> f32 {
    *x * *x
}

#[kernel]
fn span(x: &f32) -> Span {
    Span { low: *x, high: *x }
}

#[kernel]
fn is_positive(x: &f32) -> bool {
    *x > 0.0
}

fn forgotten(launcher: &Launcher) -> Result<()> {
    launcher.run(square(&[1.0]))
}

fn forgotten_count(launcher: &Launcher) {
    let _ = launcher.run(is_positive(&[1.0]));
}

fn of_a_struct() {
    let _ = span(&[1.0]).sum();
}

fn of_a_bool() {
    let _ = is_positive(&[1.0]).sum();
}

// The bound of a scheduler's `collect`.
fn collect<K>(_: gpu_kernel::Call<'_, K, impl gpu_kernel::__runtime::Storable>) {}

fn collected() {
    collect(is_positive(&[1.0]));
}

fn shared_by_reference(limits: Span) {
    let _ = square(&limits);
}

fn main() {}

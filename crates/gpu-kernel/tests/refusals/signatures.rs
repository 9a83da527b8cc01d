use gpu_kernel::kernel;

#[kernel]
fn shared_output(out: &mut [f32]) {}

#[kernel]
fn vector(table: Vec<f32>) {}

#[kernel]
fn function(f: impl Fn(f32) -> f32) {}

#[gpu_kernel::kernel_fn]
fn holds_a_reference(x: &f32) -> Option<&f32> {
    Some(x)
}

#[kernel]
fn no_radius(cells: gpu_kernel::Window<f32>) {}

#[kernel(quick)]
fn option(x: &f32) {}

#[derive(gpu_kernel::CStruct)]
enum Choice {}

fn main() {}

use gpu_kernel::{kernel, kernel_fn};

#[kernel_fn]
fn factorial(n: u32) -> u32 {
    if n == 0 { 1 } else { n * factorial(n - 1) }
}

// Using a function that was refused adds no error.
#[kernel]
fn uses_factorial(n: &u32) -> u32 {
    factorial(*n)
}

#[kernel]
fn closure(x: &f32) -> f32 {
    let both = [|x: f32| 2.0 * x];
    both[0](*x)
}

#[kernel]
fn allocates(x: &f32) -> f32 {
    let mut all = Vec::new();
    all.push(*x);
    all[0]
}

#[kernel]
fn prints(x: &f32) {
    println!("{x}");
}

#[kernel]
fn collects(table: &[f32]) -> f32 {
    let all: [f32; 2] = table.iter().collect();
    all[0]
}

#[kernel]
fn stores_an_iterator(n: &u32) {
    let pair = (0..*n, 1);
}

#[kernel]
fn steps_by_hand(table: &[f32]) -> f32 {
    let items = table.iter();
    items.sum::<f32>() + items.sum::<f32>()
}

#[kernel]
fn slices_mutably(all: &mut [f32; 4]) {
    for x in &mut all[1..] {}
}

#[kernel]
fn goes_on_after_else(n: &u32) -> u32 {
    let Some(less) = n.checked_sub(1) else { 0 };
    less
}

#[kernel]
fn chooses_a_row(x: &f32, low: gpu_kernel::Row<f32>, high: gpu_kernel::Row<f32>) -> f32 {
    let row = if *x < 0.0 { low } else { high };
    row[0]
}

#[kernel]
fn conditional(x: &mut f32) {
    #[cfg(test)]
    {
        *x = 0.0;
    }
}

fn main() {
    let _ = closure(&[1.0]).sum();
    closure::item(&1.0);
}

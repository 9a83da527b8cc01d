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
    let twice = |x: f32| 2.0 * x;
    twice(*x)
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
fn iterates(table: &[f32]) -> f32 {
    table.iter().sum()
}

#[kernel]
fn filters(n: &u32) {
    for _ in (0..*n).skip(2) {}
}

#[kernel]
fn unknown_method(x: &f32) -> f32 {
    x.sinh()
}

#[kernel]
fn borrows(x: &f32) -> f32 {
    let mut pair = [*x; 2];
    let first = &mut pair[0];
    *first
}

#[kernel]
fn chooses_a_table(x: &f32, low: &[f32], high: &[f32]) -> f32 {
    let table = if *x < 0.0 { low } else { high };
    table[0]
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

use gpu_kernel::{KernelType, kernel, kernel_fn};

#[derive(Clone, Copy, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Pair(f32, f32);

impl Pair {
    fn new(x: f32) -> Self {
        Self(x, x)
    }

    fn sum(self) -> f32 {
        self.0 + self.1
    }
}

impl std::ops::Add for Pair {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        other
    }
}

#[kernel]
fn method(pair: &Pair) -> f32 {
    pair.sum()
}

#[kernel]
fn function(x: &f32) -> Pair {
    Pair::new(*x)
}

#[kernel]
fn operator(pair: &Pair) -> Pair {
    *pair + *pair
}

#[kernel]
fn equality(pair: &Pair) -> u32 {
    (*pair == Pair(0.0, 0.0)) as u32
}

#[kernel]
fn method_of_std(n: &u32) -> u32 {
    let mut total = 0;
    for _ in 0..*n {
        total += n.isqrt();
    }
    total
}

#[derive(Clone, Copy)]
enum Side {
    Left(f32),
}

#[kernel]
fn variant(x: &f32) -> f32 {
    let Side::Left(x) = Side::Left(*x);
    x
}

#[derive(Clone, Copy)]
struct Ray {
    length: f32,
}

#[kernel]
fn not_pod(ray: &Ray) -> f32 {
    ray.length
}

#[kernel]
fn returns_it(x: &f32) -> Ray {
    Ray { length: *x }
}

struct Owned {
    length: f32,
}

#[kernel_fn]
fn not_copy(owned: &Owned) -> f32 {
    owned.length
}

#[derive(KernelType)]
enum Moves {
    One,
}

#[kernel_fn]
trait Sized2 {
    fn size(&self) -> f32;
}

impl Sized2 for Pair {
    fn size(&self) -> f32 {
        self.0
    }
}

fn main() {}

#[derive(Clone, Copy, KernelType)]
struct Parity(u32);

impl PartialEq for Parity {
    fn eq(&self, other: &Self) -> bool {
        self.0 % 2 == other.0 % 2
    }
}

//! Applies a function to each part, with no loop.

use gpu_kernel_macros::library;

use super::super::parts::{Compound, Parts};

#[library]
pub fn map<A: Parts, V: Compound>(a: A, mut each: impl FnMut(A::Part) -> V::Part) -> V {
    let (x, y) = (each(a.x()), each(a.y()));
    let z = if V::LEN > 2 { each(a.z()) } else { y };
    V::of(x, y, z, if V::LEN > 3 { each(a.w()) } else { z })
}

#[library]
pub fn zip<A: Parts, B: Parts, V: Compound>(
    a: A,
    b: B,
    mut each: impl FnMut(A::Part, B::Part) -> V::Part,
) -> V {
    let (x, y) = (each(a.x(), b.x()), each(a.y(), b.y()));
    let z = if V::LEN > 2 { each(a.z(), b.z()) } else { y };
    V::of(x, y, z, if V::LEN > 3 { each(a.w(), b.w()) } else { z })
}

/// From the left.
#[library]
pub fn reduce<A: Parts>(a: A, mut both: impl FnMut(A::Part, A::Part) -> A::Part) -> A::Part {
    let two = both(a.x(), a.y());
    let three = if A::LEN > 2 { both(two, a.z()) } else { two };
    if A::LEN > 3 { both(three, a.w()) } else { three }
}

/// The same parts in another type.
#[library]
pub fn convert<A: Parts, V: Compound<Part = A::Part>>(a: A) -> V {
    V::of(a.x(), a.y(), a.z(), a.w())
}

/// The part at an index that only the running kernel knows.
#[library]
pub fn pick<A: Parts>(a: A, at: usize) -> A::Part {
    assert!(at < A::LEN, "index out of bounds");
    let (low, high) = (if at == 0 { a.x() } else { a.y() }, if at == 2 { a.z() } else { a.w() });
    if at < 2 { low } else { high }
}

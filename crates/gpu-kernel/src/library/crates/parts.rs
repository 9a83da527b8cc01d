//! Takes apart and builds the types that are a row of up to four equal parts, whether or not their fields are public.
//!
//! Kernel code of the library reads `value.x()` to `value.w()`, and builds with `Type::of(x, y, z, w)`. A type with
//! fewer parts repeats its last one, and ignores the arguments that it has no room for.

use std::marker::PhantomData;

use crate::lang::private::{Arithmetic, Method, Passed, Status, Tracer, Val};

/// What has parts. A number has itself for each.
pub trait Parts: Copy {
    type Part: Copy;
    const LEN: usize;
    /// The fields on devices, which follow each other with no gaps. One beyond `LEN` is padding, and repeats the last.
    const FIELDS: &[&str];

    fn part(&self, at: usize) -> Self::Part;

    #[inline]
    fn trace_part(cx: &Tracer, whole: &Passed<Self>, at: usize) -> Val<Self::Part> {
        cx.load(cx.field_by_offset(cx.alias(whole), Self::FIELDS[at], at * size_of::<Self::Part>()))
    }

    #[inline(always)]
    fn __find_x(&self) -> Read<Self, 0> {
        Method::THE
    }

    #[inline(always)]
    fn __find_y(&self) -> Read<Self, 1> {
        Method::THE
    }

    #[inline(always)]
    fn __find_z(&self) -> Read<Self, 2> {
        Method::THE
    }

    #[inline(always)]
    fn __find_w(&self) -> Read<Self, 3> {
        Method::THE
    }
}

/// What can be built from its parts.
pub trait Compound: Parts {
    fn build(parts: [Self::Part; 4]) -> Self;

    #[inline(always)]
    fn of_marked_with_kernel_fn() -> Build<Self> {
        Method::THE
    }
}

impl<T: Arithmetic> Parts for T {
    type Part = T;
    const LEN: usize = 1;
    const FIELDS: &[&str] = &[];

    #[inline(always)]
    fn part(&self, _: usize) -> T {
        *self
    }

    fn trace_part(_: &Tracer, number: &Passed<T>, _: usize) -> Val<T> {
        number.again()
    }
}

/// Implements both traits, with what the CPU does to read all parts and to build.
macro_rules! compound {
    ($ty:ty: [$part:ty; $len:literal] as $fields:expr, |$this:ident| $read:expr, |$parts:pat_param| $build:expr) => {
        impl Parts for $ty {
            type Part = $part;
            const LEN: usize = $len;
            const FIELDS: &[&str] = &$fields;

            #[inline(always)]
            fn part(&self, at: usize) -> $part {
                let $this = self;
                $read[at]
            }
        }

        impl Compound for $ty {
            #[inline(always)]
            fn build($parts: [$part; 4]) -> Self {
                $build
            }
        }
    };
}
pub(super) use compound;

/// The hidden type of `x` and its kin.
#[derive(Debug, Clone, Copy)]
pub struct Read<A, const AT: usize>(PhantomData<A>);

impl<A: Parts, const AT: usize> Read<A, AT> {
    const AT: usize = if AT < A::LEN { AT } else { A::LEN - 1 };

    #[inline(always)]
    pub fn item(self, _: &Status, whole: &A) -> A::Part {
        whole.part(Self::AT)
    }

    pub fn trace(self, cx: &Tracer, whole: &Passed<A>) -> Val<A::Part> {
        A::trace_part(cx, whole, Self::AT)
    }
}

/// The hidden type of `of`.
#[derive(Debug, Clone, Copy)]
pub struct Build<V>(PhantomData<V>);

impl<T: Copy, V: Compound<Part = T>> Build<V> {
    #[inline(always)]
    pub fn item(self, _: &Status, x: &T, y: &T, z: &T, w: &T) -> V {
        V::build([*x, *y, *z, *w])
    }

    pub fn trace(self, cx: &Tracer, x: &Passed<T>, y: &Passed<T>, z: &Passed<T>, w: &Passed<T>) -> Val<V> {
        let whole = cx.declare("");
        let field = |at: usize| cx.field_by_offset::<V, T>(whole, V::FIELDS[at], at * size_of::<T>());
        for (at, part) in [x, y, z, w].into_iter().enumerate() {
            if at < V::LEN { cx.initialise(part.again(), field(at)) } else { cx.discard(part.again()) }
        }
        for at in V::LEN..V::FIELDS.len() {
            cx.initialise(cx.load(field(V::LEN - 1)), field(at));
        }
        cx.collect(whole)
    }
}

macro_rules! short_methods {
    ($([$($generics:tt)*] $ty:ty),*) => {$(
        impl<$($generics)*> Method for $ty {
            const THE: Self = Self(PhantomData);
            const CHANGES: bool = false;

            fn may_loop() -> bool {
                false
            }
        }
    )*};
}

short_methods!([A: Copy, const AT: usize] Read<A, AT>, [V: Copy] Build<V>);

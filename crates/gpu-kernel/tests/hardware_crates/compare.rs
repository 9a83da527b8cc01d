//! Works out the same expressions in a kernel and in plain Rust, and compares their numbers.

use std::fmt::Debug;

use bytemuck::Pod;

/// The number that a test's inputs and results are made of.
pub trait Number: Pod + Debug {
    /// Values that the first inputs are drawn from, so that they also meet each other.
    const SPECIAL: &[Self];

    fn random(random: &mut fastrand::Rng) -> Self;
    fn agrees(self, expected: Self, tolerance: f64) -> bool;
}

macro_rules! numbers {
    (floats: $($ty:ident)*) => {$(
        impl Number for $ty {
            const SPECIAL: &[Self] = &[0.0, -0.0, 0.0, 1.0, -1.0, 2.5, -0.5, $ty::INFINITY, $ty::NAN];

            fn random(random: &mut fastrand::Rng) -> Self {
                (random.f64() * 4.0 - 2.0) as Self
            }

            fn agrees(self, expected: Self, tolerance: f64) -> bool {
                self.to_bits() == expected.to_bits()
                    || self.is_nan() && expected.is_nan()
                    || f64::from((self - expected).abs() / expected.abs().max(1.0)) < tolerance
            }
        }
    )*};
    (integers: $($ty:ident)*) => {$(
        impl Number for $ty {
            const SPECIAL: &[Self] = &[1, 2, 7];

            fn random(random: &mut fastrand::Rng) -> Self {
                random.$ty(1..200)
            }

            fn agrees(self, expected: Self, _: f64) -> bool {
                self == expected
            }
        }
    )*};
}

numbers!(floats: f32 f64);
numbers!(integers: i32);

/// Enough for some full groups of lanes and a part of one.
pub fn inputs<N: Number, T: Pod>(with_special: bool) -> Vec<T> {
    let (mut random, mut inputs) = (fastrand::Rng::with_seed(7), bytemuck::zeroed_vec(333));
    let numbers: &mut [N] = bytemuck::cast_slice_mut(&mut inputs);
    let special = if with_special { numbers.len() / 2 } else { 0 };
    numbers[..special].fill_with(|| N::SPECIAL[random.usize(..N::SPECIAL.len())]);
    numbers[special..].fill_with(|| N::random(&mut random));
    inputs
}

#[track_caller]
pub fn check<N: Number, T: Pod + Debug>(
    got: &[T],
    expected: &[T],
    names: &[&str],
    tolerance: f64,
    input: impl Debug,
) {
    for ((got, expected), name) in got.iter().zip(expected).zip(names) {
        let numbers = |it: &T| bytemuck::cast_slice::<T, N>(&[*it]).to_vec();
        let agree = numbers(got).into_iter().zip(numbers(expected)).all(|(a, b)| a.agrees(b, tolerance));
        assert!(agree, "`{name}` gave {got:?}, not {expected:?}, for {input:?}");
    }
}

/// Makes a test of each list of expressions. A tolerance is relative for numbers above 1. With one of 0 the bits must be
/// equal, but for those of a NaN, and the inputs include zeros, infinities and NaNs.
macro_rules! like_the_host {
    ($(
        fn $name:ident<$number:ident>($pattern:tt: $input:ty) -> $output:ty, within $tolerance:literal
        { $($setup:tt)* } [$($result:expr,)*]
    )*) => {
        pub fn register(suite: &mut testkit::Suite) {$({
            const NAMES: &[&str] = &[$(stringify!($result)),*];

            #[gpu_kernel::kernel]
            fn $name(input: &$input) -> [$output; NAMES.len()] {
                let $pattern = *input;
                $($setup)*
                [$($result),*]
            }

            fn ordinary($pattern: $input) -> [$output; NAMES.len()] {
                $($setup)*
                [$($result),*]
            }

            let group = module_path!().rsplit(':').next().unwrap_or_default();
            let needs_f64 = stringify!($number) == "f64";
            crate::target::register(suite, &format!("{group}::{}", stringify!($name)), needs_f64, |target| {
                let inputs = crate::compare::inputs::<$number, $input>($tolerance == 0.0);
                let mut state = (inputs.clone(), bytemuck::zeroed_vec(inputs.len()));
                target.check(&mut state, |(inputs, out)| $name(inputs).write(out))?;
                for (got, input) in state.1.iter().zip(inputs) {
                    crate::compare::check::<$number, _>(got, &ordinary(input), NAMES, $tolerance, input);
                }
                Ok(())
            });
        })*}
    };
}
pub(crate) use like_the_host;

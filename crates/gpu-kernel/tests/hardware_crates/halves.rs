//! half's `f16` and `bf16`, with every value of each.

use gpu_kernel::half::{bf16, f16};
use gpu_kernel::kernel;
use testkit::Suite;

use crate::target;

/// Bits of `f32`s. For each value of both types there are the ties above it, their neighbours, and a random one.
fn singles() -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(3);
    let all = (0..=u16::MAX).flat_map(|bits| {
        let [this, next] = [bits, bits.wrapping_add(1)].map(|bits| f16::from_bits(bits).to_f32());
        let tie = if next.is_infinite() { 65520f32.copysign(this) } else { (this + next) / 2.0 };
        let ties = [tie.to_bits(), u32::from(bits) << 16 | 0x8000];
        let near = ties.into_iter().flat_map(|tie| [tie.wrapping_sub(1), tie, tie.wrapping_add(1)]);
        near.chain([this.to_bits(), u32::from(bits) << 16, random.u32(..)])
    });
    all.collect()
}

/// Makes `$name` a kernel, and `$ordinary` the same function in plain Rust.
macro_rules! both {
    (fn $name:ident / $ordinary:ident($input:ident: &$ty:ty) -> $output:ty $body:block) => {
        #[kernel]
        fn $name($input: &$ty) -> $output $body

        fn $ordinary($input: &$ty) -> $output $body
    };
}

both! {
    fn convert / convert_on_host(bits: &u32) -> [u32; 4] {
        let (value, upper) = (f32::from_bits(*bits), (*bits >> 16) as u16);
        [
            f16::from_f32(value).to_bits() as u32,
            bf16::from_f32(value).to_bits() as u32,
            f16::from_bits(upper).to_f32().to_bits(),
            f32::from(bf16::from_bits(upper)).to_bits(),
        ]
    }
}

/// Which NaN an operation gives is up to the device.
macro_rules! arithmetic {
    ($name:ident / $ordinary:ident: $ty:ident) => {
        both! {
            fn $name / $ordinary(pair: &[$ty; 2]) -> [u16; 12] {
                let ([a, b], mut changed) = (*pair, pair[0]);
                changed += b;
                changed *= $ty::PI;
                let facts = (a == b) as u8 | (a.is_nan() as u8) << 1 | (a.is_finite() as u8) << 2
                    | (a.is_infinite() as u8) << 3 | (a.is_sign_negative() as u8) << 4;
                let (from_unsigned, from_signed) = ($ty::from(facts), $ty::from(a.to_bits() as i8));
                [a + b, a - b, a * b, a / b, a % b, -a, changed, a.min(b), a.max(b), a - a, from_unsigned, from_signed]
                    .map(|it| if it.is_nan() { u16::MAX } else { it.to_bits() })
            }
        }
    };
}

arithmetic!(ieee / ieee_on_host: f16);
arithmetic!(brain / brain_on_host: bf16);

/// Every value with a random one, and some with themselves and their negatives.
fn pairs<T: bytemuck::Pod>() -> Vec<[T; 2]> {
    let mut random = fastrand::Rng::with_seed(4);
    let all = (0..=u16::MAX).map(|a| [a, random.u16(..)]);
    all.chain((0..=u16::MAX).step_by(64).flat_map(|a| [[a, a], [a, a ^ 0x8000]]))
        .map(bytemuck::cast)
        .collect()
}

/// Rounds what is just below the middle of two neighbours, the middle, and what is just above. As `f32`s all three are
/// the middle, so half itself, which rounds twice, is no reference.
#[kernel]
fn around_ties(bits: &u16) -> [[u16; 3]; 2] {
    let middle = (f16::from_bits(*bits).to_f64() + f16::from_bits(*bits + 1).to_f64()) / 2.0;
    let wide = (f64::from(bf16::from_bits(*bits)) + f64::from(bf16::from_bits(*bits + 1))) / 2.0;
    let factors = [1.0 - 1e-14, 1.0, 1.0 + 1e-14];
    [
        factors.map(|it| f16::from_f64(middle * it).to_bits()),
        factors.map(|it| bf16::from_f64(wide * it).to_bits()),
    ]
}

/// Checks `$kernel` against `$expected`, with no formatting of the many results that agree.
macro_rules! equals {
    ($suite:ident, $kernel:ident, $needs_f64:literal, $inputs:expr, $expected:expr) => {
        target::register($suite, concat!("halves::", stringify!($kernel)), $needs_f64, |target| {
            // A checker sees as much in a sample.
            let inputs = Vec::from_iter($inputs.into_iter().step_by(if testkit::checked() { 61 } else { 1 }));
            let mut state = (inputs.clone(), bytemuck::zeroed_vec(inputs.len()));
            target.check(&mut state, |(inputs, out)| $kernel(inputs).write(out))?;
            for (got, input) in state.1.iter().zip(&inputs) {
                assert_eq!(*got, $expected(input), "for {input:x?}");
            }
            Ok(())
        })
    };
}

pub fn register(suite: &mut Suite) {
    equals!(suite, convert, false, singles(), convert_on_host);
    equals!(suite, ieee, false, pairs::<f16>(), ieee_on_host);
    equals!(suite, brain, false, pairs::<bf16>(), brain_on_host);
    equals!(suite, around_ties, true, Vec::from_iter((0..0x7bff).chain(0x8000..0xfbff)), |&it: &u16| [[
        it,
        it + (it & 1),
        it + 1
    ];
        2]);
}

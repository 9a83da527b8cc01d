//! Every math function and random number must have the same bits on each device as on the host.

use std::iter::repeat_with;

use gpu_kernel::__private::Dialect;
use gpu_kernel::math::{double, single};
use gpu_kernel::{Index, Launcher, kernel, random};
use random_programs::{any_f32, any_f64};
use testkit::{Device, Need, On, Result, Suite};

/// How many results each item has.
const FUNCTIONS: usize = 36;

fn items(device: &Device) -> usize {
    match (testkit::checked(), device.is_gpu) {
        (true, _) => 100,
        (_, false) => 20_001,
        (_, true) => 200_001,
    }
}

/// Widening keeps every bit but a NaN's, which may differ anyway.
fn same(a: impl Into<f64>, b: impl Into<f64>) -> bool {
    let (a, b) = (a.into(), b.into());
    a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan())
}

/// The rounded functions are compared with those of `math`, and the exact ones with those of `std`.
macro_rules! math_of {
    ($test:ident, $kernel:ident, $real:ty, $module:ident, $any:ident) => {
        math_of! {
            $test, $kernel, $real, $module, $any;
            exp exp2 exp_m1 ln log2 log10 ln_1p cbrt sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf;
            powf atan2 hypot;
            to_radians to_degrees next_up next_down;
            div_euclid midpoint;
            is_normal is_subnormal
        }
    };
    (
        $test:ident, $kernel:ident, $real:ty, $module:ident, $any:ident;
        $($unary:ident)*; $($binary:ident)*; $($exact:ident)*; $($exact_binary:ident)*; $($class:ident)*
    ) => {
        #[kernel]
        fn $kernel(x: &$real, y: &$real) -> [$real; FUNCTIONS] {
            let (x, y) = (*x, *y);
            let (sine, cosine) = x.sin_cos();
            [
                $(x.$unary(),)* $(x.$binary(y),)* $(x.$exact(),)* $(x.$exact_binary(y),)* $(x.$class() as u8 as $real,)*
                x.powi(y as i32), x.log(y), sine, cosine,
            ]
        }

        fn $test(launcher: &Launcher, items: usize) -> Result {
            let mut rng = fastrand::Rng::with_seed(1);
            let [xs, ys] = [(); 2].map(|()| repeat_with(|| $any(&mut rng)).take(items).collect::<Vec<_>>());
            let mut results = vec![[0.0; FUNCTIONS]; xs.len()];
            launcher.run($kernel(&xs, &ys).write(&mut results))?;
            for ((&x, &y), got) in xs.iter().zip(&ys).zip(results) {
                let expected: [_; FUNCTIONS] = [
                    $((stringify!($unary), $module::$unary(x)),)*
                    $((stringify!($binary), $module::$binary(x, y)),)*
                    $((stringify!($exact), x.$exact()),)*
                    $((stringify!($exact_binary), x.$exact_binary(y)),)*
                    $((stringify!($class), x.$class().into()),)*
                    ("powi", $module::powi(x, y as i32)),
                    ("log", $module::ln(x) / $module::ln(y)),
                    ("the sine of sin_cos", $module::sin_cos(x).0),
                    ("the cosine of sin_cos", $module::sin_cos(x).1),
                ];
                for ((name, expected), got) in expected.into_iter().zip(got) {
                    if !same(got, expected) {
                        return Err(
                            format!("{name} of {x:e} (and {y:e}) gave {got:e}, not {expected:e}").into()
                        );
                    }
                }
            }
            Ok(())
        }
    };
}

math_of!(single_math, every_single_function, f32, single, any_f32);
math_of!(double_math, every_double_function, f64, double, any_f64);

#[kernel]
fn draw_singles(at: Index, seed: u64) -> [[f32; 4]; 2] {
    let stream = at.flat() as u64;
    [random::uniform_f32x4(seed, stream, 0), random::normal_f32x4(seed, stream << 20, !stream)]
}

#[kernel]
fn draw_doubles(at: Index, seed: u64) -> [[f64; 2]; 2] {
    let stream = at.flat() as u64;
    [random::uniform_f64x2(seed, stream, 0), random::normal_f64x2(seed, stream << 20, !stream)]
}

macro_rules! draws_of {
    ($test:ident, $kernel:ident, $uniform:ident, $normal:ident) => {
        fn $test(launcher: &Launcher, items: usize) -> Result {
            const SEED: u64 = 0x0123_4567_89ab_cdef;
            let mut results = vec![Default::default(); items];
            launcher.run($kernel(SEED).write(&mut results))?;
            for (stream, got) in (0..).zip(results) {
                let expected =
                    [random::$uniform(SEED, stream, 0), random::$normal(SEED, stream << 20, !stream)];
                assert_eq!(got, expected, "in stream {stream}");
            }
            Ok(())
        }
    };
}

draws_of!(single_draws, draw_singles, uniform_f32x4, normal_f32x4);
draws_of!(double_draws, draw_doubles, uniform_f64x2, normal_f64x2);

fn everywhere(test: fn(&Launcher, usize) -> Result) -> impl Fn(&Device) -> Result {
    move |device| {
        let launcher = crate::launcher(device)?;
        crate::in_every_way(device, || test(&launcher, items(device)))
    }
}

fn compile_for_cuda() -> Result {
    crate::compiles_for_cuda(every_single_function(&[0.0], &[0.0]).write(&mut [[0.0; FUNCTIONS]]))?;
    crate::compiles_for_cuda(every_double_function(&[0.0], &[0.0]).write(&mut [[0.0; FUNCTIONS]]))?;
    crate::compiles_for_cuda(draw_singles(0).write(&mut [[[0.0; 4]; 2]]))?;
    crate::compiles_for_cuda(draw_doubles(0).write(&mut [[[0.0; 2]; 2]]))
}

/// Devices without `f64` must be able to run all of the `f32` math.
fn singles_need_no_doubles() -> Result {
    let (mut functions, mut draws) = ([[0.0; FUNCTIONS]], [[[0.0; 4]; 2]]);
    for job in
        [every_single_function(&[0.0], &[0.0]).write(&mut functions), draw_singles(0).write(&mut draws)]
    {
        let source = job.into_task()?.program().source(Dialect::OpenCl).ok_or("the kernel has no source")?;
        assert!(!source.contains("#define TDM_F64"));
    }
    let source = draw_doubles(0).write(&mut [[[0.0; 2]; 2]]).into_task()?.program().source(Dialect::OpenCl);
    assert!(source.is_some_and(|source| source.contains("#define TDM_F64")));
    Ok(())
}

pub fn register(suite: &mut Suite) {
    suite.each(On::All, "functions::single_math", everywhere(single_math));
    suite.each(On::All, "functions::double_math", everywhere(double_math)).needs(Need::F64);
    suite.each(On::All, "functions::single_draws", everywhere(single_draws));
    suite.each(On::All, "functions::double_draws", everywhere(double_draws)).needs(Need::F64);
    suite.once("functions::singles_need_no_doubles", singles_need_no_doubles);
    suite.once("functions::compile_for_cuda", compile_for_cuda).needs(Need::Nvrtc);
}

//! Differentiates a kernel with a generic dual number: the formula is written once, with operators only.
//!
//! The number is in another crate, in `src/dual.rs`.

use anyhow::ensure;
use examples_language::dual::{Dual, Number};
use gpu_sched::{Scheduler, kernel, kernel_fn};

/// The Lennard-Jones energy of two atoms at a distance `r`.
#[kernel_fn]
fn energy<T: Number>(r: T) -> T {
    let sixth = T::constant(1.0) / (r * r * r * r * r * r);
    T::constant(4.0) * (sixth * sixth - sixth)
}

/// The energy and its first two derivatives. A dual of duals gives the second.
#[kernel]
fn derivatives(r: &f32) -> [f32; 3] {
    let Dual { value, slope } = energy(Dual::variable(Dual::variable(*r)));
    [value.value, value.slope, slope.slope]
}

fn main() -> anyhow::Result<()> {
    let distances = Vec::from_iter((0..1 << 20).map(|at| 0.9 + at as f32 * 2e-6));
    let mut results = vec![[f32::NAN; 3]; distances.len()];
    println!("{}", Scheduler::new()?.run(derivatives(&distances).write(&mut results))?.report);

    for (&r, got) in distances.iter().zip(&results) {
        let power = |exponent| f64::from(r).powi(exponent);
        let by_hand = [(4.0, 4.0), (-48.0, -24.0), (624.0, 168.0)].into_iter().zip(0..);
        for ((repels, attracts), order) in by_hand {
            let (repels, attracts) = (repels * power(-12 - order), attracts * power(-6 - order));
            let error = (f64::from(got[order as usize]) - (repels - attracts)).abs();
            ensure!(error <= 1e-5 * (repels + attracts).abs(), "derivative {order} at {r} is off by {error}");
        }
    }
    let rest = results.iter().position(|[_, force, _]| *force >= 0.0).unwrap_or_default();
    let [depth, _, stiffness] = results[rest];
    println!(
        "the atoms rest at {:.5}, with an energy of {depth:.5} and a stiffness of {stiffness:.2}",
        distances[rest]
    );
    Ok(())
}

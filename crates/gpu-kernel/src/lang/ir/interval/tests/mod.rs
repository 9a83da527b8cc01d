//! Traces random integer code and interprets it, to see that every range holds and that no check is missing.

mod generator;
mod interpreter;

use std::collections::HashSet;

use fastrand::Rng;

use self::interpreter::{Interpreter, Seen};
use super::Interval;
use crate::lang::ir::Op;

const PROGRAMS: u64 = 6000;
const RUNS: usize = 12;

/// A value in `range`, most often one near an end, zero or a power of two, where bounds go wrong.
fn awkward(rng: &mut Rng, range: Interval) -> i128 {
    let near = match rng.u8(0..8) {
        0 => range.low,
        1 => range.high,
        2 => rng.i128(range.low..=range.high),
        3 => 1 << rng.u32(0..=range.high.ilog2()),
        4 => -1 << rng.u32(0..=range.high.ilog2()),
        5 => rng.i128(-9..=9),
        _ => 0,
    };
    let value = near + rng.i128(-2..=2);
    if range.contains(value) { value } else { near.abs().min(range.high) }
}

#[test]
fn ranges_hold_every_value_and_only_needless_checks_are_left_out() {
    let mut seen = Seen::default();
    for seed in 0..PROGRAMS {
        let program = generator::trace(seed);
        let mut rng = Rng::with_seed(!seed);
        for _ in 0..RUNS {
            Interpreter::run(seed, &program, &mut rng, &mut seen);
        }
    }

    // Without these, ranges that say nothing would pass, and so would programs that reach nothing.
    #[rustfmt::skip]
    let bounded = HashSet::from([
        Op::Cast, Op::Add, Op::Sub, Op::Mul, Op::Neg, Op::Abs, Op::UnsignedAbs, Op::Min, Op::Max, Op::Clamp,
        Op::Div, Op::DivCeil, Op::Rem, Op::RemEuclid, Op::And, Op::Or, Op::Xor, Op::Shl, Op::Shr,
        Op::CountUntil, Op::CountThrough, Op::CountOnes, Op::CountZeros, Op::LeadingZeros, Op::TrailingZeros,
    ]);
    assert_eq!(seen.bounded, bounded);
    for kind in ["divisor", "index", "offset"] {
        let (needed, made) = (seen.needed[kind], seen.passed[kind]);
        assert!(needed > made + 1000, "{made} of {needed} checks of the {kind} were made");
        assert!(seen.failed[kind] > 1000, "{} checks of the {kind} failed", seen.failed[kind]);
    }
    assert!(seen.failed["step"] > 100);
}

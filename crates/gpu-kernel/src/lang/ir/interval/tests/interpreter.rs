//! Runs a traced function with Rust's own arithmetic, and panics where it does what the IR says that it cannot.

use std::collections::{HashMap, HashSet};

use fastrand::Rng;

use super::{Interval, awkward};
use crate::access::Access;
use crate::lang::ir::{
    Check, Counter, Expr, ExprKind, Op, Program, Role, Scalar, Statement, StatementKind, Ty,
};

/// The passes that a long loop makes at each of its ends.
const PASSES: i128 = 2;

/// What all runs have met.
#[derive(Default)]
pub struct Seen {
    /// The operations whose result had a narrower range than its type.
    pub bounded: HashSet<Op>,
    /// By kind of check: how often its condition was relied on, and how often it passed and failed.
    pub needed: HashMap<&'static str, usize>,
    pub passed: HashMap<&'static str, usize>,
    pub failed: HashMap<&'static str, usize>,
}

pub struct Interpreter<'a> {
    seed: u64,
    program: &'a Program,
    rng: &'a mut Rng,
    seen: &'a mut Seen,
    /// Each variable's value. For a table it is the length. Elements are bytes, made up when they are read.
    values: Vec<i128>,
}

impl<'a> Interpreter<'a> {
    pub fn run(seed: u64, program: &'a Program, rng: &'a mut Rng, seen: &'a mut Seen) {
        let function = &program.functions[0];
        let values = Vec::from_iter(function.variables.iter().map(|it| match (it.role, it.ty) {
            (Role::View { access: Access::Whole, .. }, _) => rng.i128(0..5),
            (_, ty) => awkward(rng, Interval::of(ty)),
        }));
        Self { seed, program, rng, seen, values }.block(&function.body);
    }

    /// `None` if the item fails.
    fn block(&mut self, block: &[Statement]) -> Option<()> {
        block.iter().try_for_each(|statement| self.statement(&statement.kind))
    }

    fn statement(&mut self, statement: &StatementKind) -> Option<()> {
        match statement {
            StatementKind::Declare(variable, value) => {
                self.values[*variable] = value.as_ref().map_or(0, |value| self.value(value));
            }
            StatementKind::Store { place, value } => self.values[place.root().unwrap()] = self.value(value),
            StatementKind::Check(check) => {
                let (kind, holds) = match check {
                    Check::Index { index, len } => ("index", self.value(index) < self.value(len)),
                    Check::Divisor(divisor) => ("divisor", self.value(divisor) != 0),
                    Check::Offset { offset, radius } => {
                        ("offset", self.value(offset).abs() <= *radius as i128)
                    }
                    Check::Step(step) => ("step", self.value(step) != 0),
                    Check::Assert { .. } => unreachable!("`generator` writes no assertion"),
                };
                *if holds { &mut self.seen.passed } else { &mut self.seen.failed }
                    .entry(kind)
                    .or_default() += 1;
                return holds.then_some(());
            }
            StatementKind::If { condition, then, otherwise } => {
                let taken = if self.value(condition) != 0 { then } else { otherwise };
                self.block(taken)?;
            }
            StatementKind::Loop {
                counter: Some(Counter { variable, start, end, inclusive }), body, ..
            } => {
                let (start, end) = (self.value(start), self.value(end) + i128::from(*inclusive));
                let middle = end.min(start + PASSES);
                for at in (start..middle).chain(middle.max(end - PASSES)..end) {
                    self.values[*variable] = at;
                    self.block(body)?;
                }
            }
            other => unreachable!("`generator` writes no {other:?}"),
        }
        Some(())
    }

    fn value(&mut self, expr: &Expr) -> i128 {
        let value = match &expr.kind {
            ExprKind::Integer => expr.range.low,
            ExprKind::Variable(at) => self.values[*at],
            ExprKind::Select(parts) => {
                let taken = if self.value(&parts[0]) != 0 { 1 } else { 2 };
                self.value(&parts[taken])
            }
            ExprKind::Element(array, index) => {
                let len = match array.ty {
                    Ty::Aggregate(at) => self.program.aggregates[at].size as i128,
                    _ => self.values[array.root().unwrap()],
                };
                let index = self.value(index);
                self.rely_on("index", index < len, expr);
                self.element()
            }
            ExprKind::Op(Op::Len, view) => self.values[view[0].root().unwrap()],
            ExprKind::Op(Op::Get, args) => {
                let Role::View { access: Access::Window { radius, .. }, .. } =
                    self.program.functions[0].variables[args[0].root().unwrap()].role
                else {
                    unreachable!("only a window has `get`")
                };
                for offset in &args[1..3] {
                    let offset = self.value(offset);
                    self.rely_on("offset", offset.abs() <= radius as i128, expr);
                }
                self.element()
            }
            ExprKind::Op(op, args) => self.operation(*op, args, expr),
            other => unreachable!("`generator` writes no {other:?}"),
        };
        assert!(expr.range.contains(value), "seed {}: {value} is outside the range of {expr:#?}", self.seed);
        value
    }

    fn element(&mut self) -> i128 {
        awkward(self.rng, Interval::new(0, 255))
    }

    fn rely_on(&mut self, kind: &'static str, holds: bool, expr: &Expr) {
        assert!(holds, "seed {}: the {kind} needs a check in {expr:#?}", self.seed);
        *self.seen.needed.entry(kind).or_default() += 1;
    }

    fn operation(&mut self, op: Op, args: &[Expr], expr: &Expr) -> i128 {
        let values = [0, 1, 2].map(|at| args.get(at).map_or(0, |arg| self.value(arg)));
        let [a, b, _] = values;
        if matches!(op, Op::Div | Op::Rem | Op::RemEuclid | Op::DivEuclid | Op::DivCeil) {
            self.rely_on("divisor", b != 0, expr);
        }
        let result = compute(op, values, args[0].ty, expr.ty);
        if expr.range != Interval::of(expr.ty) {
            self.seen.bounded.insert(op);
        }
        // Where `after` has an answer, C's own operator is written, which must not overflow.
        let exact = match op {
            Op::Add => a.checked_add(b),
            Op::Sub => a.checked_sub(b),
            Op::Mul => a.checked_mul(b),
            Op::Neg => a.checked_neg(),
            _ => Some(result),
        };
        let is_bounded = Interval::after(op, args, expr.ty).is_some();
        assert!(!is_bounded || exact == Some(result), "seed {}: {values:?} overflow in {expr:#?}", self.seed);
        result
    }
}

/// Evaluates `$body` with `$T` as the Rust type for `$ty`.
macro_rules! with_type {
    ($ty:expr, $T:ident => $body:expr) => {
        with_type!($ty, $T => $body; Unsigned(8) u8, Unsigned(16) u16, Unsigned(32) u32, Unsigned(64) u64,
            Signed(8) i8, Signed(16) i16, Signed(32) i32, Signed(64) i64)
    };
    ($ty:expr, $T:ident => $body:expr; $($kind:ident($bits:literal) $rust:ident),*) => {
        match $ty {
            $(Ty::Scalar(Scalar::$kind($bits)) => {
                type $T = $rust;
                $body
            })*
            other => unreachable!("{other:?} is not an integer"),
        }
    };
}

fn compute(op: Op, [a, b, c]: [i128; 3], operand: Ty, result: Ty) -> i128 {
    match op {
        Op::Cast if operand.is_float() => with_type!(result, T => a as f32 as T as i128),
        Op::Cast => with_type!(result, T => a as T as i128),
        Op::Lt => (a < b).into(),
        Op::Abs => with_type!(result, T => a.unsigned_abs() as T as i128),
        Op::UnsignedAbs => a.abs(),
        Op::DivCeil => (a as u64).div_ceil(b as u64).into(),
        Op::CountUntil => (a..b).size_hint().0 as i128,
        Op::CountThrough => (a..=b).size_hint().0 as i128,
        _ => with_type!(operand, T => {
            let (a, by, b, c) = (a as T, b as u32, b as T, c as T);
            i128::from(match op {
                Op::Add => a.wrapping_add(b),
                Op::Sub => a.wrapping_sub(b),
                Op::Mul => a.wrapping_mul(b),
                Op::Div => a.wrapping_div(b),
                Op::Rem => a.wrapping_rem(b),
                Op::DivEuclid => a.wrapping_div_euclid(b),
                Op::RemEuclid => a.wrapping_rem_euclid(b),
                Op::SaturatingAdd => a.saturating_add(b),
                Op::Min => a.min(b),
                Op::Max => a.max(b),
                Op::Clamp => a.max(b).min(c),
                Op::Neg | Op::WrappingNeg => a.wrapping_neg(),
                Op::Not => !a,
                Op::And => a & b,
                Op::Or => a | b,
                Op::Xor => a ^ b,
                Op::Shl => a.wrapping_shl(by),
                Op::Shr => a.wrapping_shr(by),
                Op::CountOnes => a.count_ones() as T,
                Op::CountZeros => a.count_zeros() as T,
                Op::LeadingZeros => a.leading_zeros() as T,
                Op::TrailingZeros => a.trailing_zeros() as T,
                other => unreachable!("`generator` writes no {other:?}"),
            })
        }),
    }
}

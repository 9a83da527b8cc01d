//! Finds where CUDA's exact `f32` code can use `shortcuts.h`.

use super::Unit;
use super::statement::FunctionWriter;
use crate::lang::ir::{Expr, ExprKind, Op, Program, Scalar, StatementKind, Ty, walk};
use crate::math::single;

const SHORTCUTS: &str = include_str!("shortcuts.h");
/// The helpers of the math functions that it has a form of, under the same name.
const HELPERS: [&str; 4] = ["decompose", "or_special", "reduce_exp", "expand_exp"];
const FLOAT: Scalar = Scalar::Float(32);
/// From here on, reciprocals are denormal.
const HUGE_DIVISOR: f32 = 1.0 / f32::MIN_POSITIVE;

/// Whether no kernel has a loop. One that does needs the registers, and unrolling it may make a divisor a constant, which a
/// compiler folds only in the plain form.
pub(super) fn suit(program: &Program) -> bool {
    let kernels = program.functions.iter().filter(|it| it.is_traced() && !single::has_file(it.file));
    !kernels.flat_map(|it| walk::statements(&it.body)).any(|it| matches!(it, StatementKind::Loop { .. }))
}

impl Unit<'_> {
    /// Declares them all, if this is the first use, and gives a call of one.
    fn shortcut(&mut self, name: &str, args: &str) -> String {
        if !self.declarations.contains(SHORTCUTS) {
            self.declarations.push_str(SHORTCUTS);
        }
        format!("tdm_{name}({args})")
    }
}

impl FunctionWriter<'_, '_> {
    /// What goes before the function's portable body. It is empty unless that is one of the helpers.
    pub(super) fn helper_shortcut(&mut self) -> String {
        let function = self.function;
        if !(self.unit.has_shortcuts && single::has_file(function.file) && HELPERS.contains(&function.name)) {
            return String::new();
        }
        let name = format!("{}<{}>", function.name, self.unit.ty(function.output));
        let args = Vec::from_iter((0..function.parameters).map(|at| self.name(at)));
        format!(" TDM_SHORTCUT(return {};)", self.unit.shortcut(&name, &args.join(", ")))
    }

    /// The shorter form of an operation, if it has one.
    pub(super) fn operation_shortcut(&mut self, op: Op, args: &[Expr], ty: Ty) -> Option<String> {
        if !self.unit.has_shortcuts || ty != Ty::Scalar(FLOAT) {
            return None;
        }
        match (op, args) {
            (Op::Div, [one, _]) if literal(one) == Some(1.0) => {
                self.operation_shortcut(Op::Recip, &args[1..], ty)
            }
            (Op::Recip, [divisor]) if is_moderate(divisor) => {
                let divisor = self.expr(divisor);
                Some(self.unit.shortcut("reciprocal", &divisor))
            }
            (Op::MulAdd, [x, factor, term])
                if literal(factor).and(literal(term)).is_some() && single::has_file(self.function.file) =>
            {
                let [x, factor, term] = [x, factor, term].map(|it| self.expr(it));
                let factor = self.unit.shortcut("kept", &factor);
                Some(format!("{}({x}, {factor}, {term})", self.unit.intrinsic(op, &[FLOAT; 3], FLOAT)))
            }
            _ => None,
        }
    }
}

/// The value of an `f32`, if it is a finite constant.
fn literal(expr: &Expr) -> Option<f32> {
    let ExprKind::Float(bits) = expr.kind else { return None };
    Some(f32::from_bits(bits as u32)).filter(|value| value.is_finite())
}

/// Whether an `f32` is never denormal, and nor is its reciprocal.
fn is_moderate(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Op(Op::Sqrt, _) => true,
        ExprKind::Op(Op::Cast, args) => !args[0].ty.is_float(),
        _ => finite_bounds(expr).iter().all(|bound| (f32::MIN_POSITIVE..HUGE_DIVISOR).contains(bound)),
    }
}

/// The least and the most that an `f32` can be, when it is finite. Rounding keeps the order of results, and a finite sum or
/// product has finite operands.
fn finite_bounds(expr: &Expr) -> [f32; 2] {
    let corners = |args: &[Expr], combine: fn(f32, f32) -> f32| {
        let [a, b] = [&args[0], &args[1]].map(finite_bounds);
        let mut corners = [(0, 0), (0, 1), (1, 0), (1, 1)].map(|(i, j)| combine(a[i], b[j]));
        corners.sort_by(f32::total_cmp);
        [corners[0], corners[3]].map(|bound| bound.clamp(f32::MIN, f32::MAX))
    };
    match &expr.kind {
        _ if let Some(value) = literal(expr) => [value; 2],
        ExprKind::Op(Op::Abs, _) => [0.0, f32::MAX],
        ExprKind::Op(Op::Add, args) => corners(args, |a, b| a + b),
        ExprKind::Op(Op::Mul, args) => corners(args, |a, b| a * b),
        ExprKind::Op(Op::Clamp, args) if let Some(bounds) = literal(&args[1]).zip(literal(&args[2])) => {
            bounds.into()
        }
        _ => [f32::MIN, f32::MAX],
    }
}

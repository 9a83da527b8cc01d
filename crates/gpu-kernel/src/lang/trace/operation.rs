//! Traces operators and methods: folds those on constants, and adds the checks that others need.

use super::slice::length_of;
use super::{FunctionId, Tracer, Val};
use crate::access::Access;
use crate::lang::ir::{Check, Expr, ExprKind, Interval, Op, Scalar, StatementKind, Ty};
use crate::lang::marks::KernelFn;
use crate::lang::number::math_functions;
use crate::lang::status::Status;
use crate::math::{double, single};
use crate::tuning::SHORT_LOOP_COST;

macro_rules! apply {
    ($($name:ident($($arg:ident: $ty:ident),*);)*) => {$(
        /// Applies `op`. `on_cpu` is its function in `ops`, which gives the types.
        #[inline(never)]
        pub fn $name<$($ty,)* R>(&self, op: Op, on_cpu: fn(&Status, $($ty),*) -> R, $($arg: Val<$ty>),*) -> Val<R> {
            let cx = &Status::exact();
            let folded = (|| cx.result(on_cpu(cx, $(self.known(&$arg)?),*)).ok())();
            let args = self.take_all(&[$($arg.handle),*]);
            let folded = folded.and_then(|value| self.literal(&value));
            folded.unwrap_or_else(|| self.val(self.operate(op, args, self.ty::<R>())))
        }
    )*};
}

macro_rules! math_function {
    (; $($name:ident $op:ident($($arg:tt)*);)*) => {
        /// The library's own function for an operation, if it is one of those.
        fn math_function(&self, op: Op, ty: Ty) -> Option<FunctionId> {
            let define = match (op, ty == Ty::Scalar(Scalar::Float(32))) {
                $((Op::$op, true) => <single::$name as KernelFn>::Body::define,
                (Op::$op, false) => <double::$name as KernelFn>::Body::define,)*
                _ => return None,
            };
            Some(define(self))
        }
    };
}

macro_rules! is_math {
    (; $($name:ident $op:ident($($arg:tt)*);)*) => {
        fn is_math(op: Op) -> bool {
            matches!(op, $(Op::$op)|*)
        }
    };
}
math_functions!(is_math);

impl Tracer {
    apply! {
        apply1(a: A);
        apply2(a: A, b: B);
        apply3(a: A, b: B, c: C);
        apply4(a: A, b: B, c: C, d: D);
    }

    math_functions!(math_function);

    /// `place op= value;`
    #[inline(never)]
    pub(in crate::lang) fn update<T, B>(&self, op: Op, value: Val<B>, place: Val<T>) -> Val<()> {
        let (value, place) = (self.take(value), self.take(place));
        let result = self.operate(op, vec![place.clone(), value], place.ty);
        self.frame().store(place, result);
        self.val(Expr::new(ExprKind::Nothing, Ty::Unit))
    }

    pub(super) fn operate(&self, op: Op, mut args: Vec<Expr>, ty: Ty) -> Expr {
        if !self.fast
            && let Some(function) = self.math_function(op, ty)
        {
            return self.call_with(function, args);
        }
        if op == Op::AddToBin {
            args[1] = self.checked_index(args[1].clone(), length_of(args[0].clone(), None));
        }
        let mut frame = self.frame();
        frame.function.cost += if self.measures.is_some() && is_math(op) { SHORT_LOOP_COST } else { 1 };
        match op {
            Op::Cast | Op::From | Op::Of if args[0].ty == ty => return args.remove(0),
            Op::Not if let ExprKind::Op(Op::Eq, compared) = &args[0].kind => {
                return Expr::op(Op::Ne, compared.clone(), ty);
            }
            Op::From | Op::Of => return Expr::op(Op::Cast, args, ty),
            Op::Div | Op::Rem | Op::RemEuclid | Op::DivEuclid | Op::DivCeil
                if !ty.is_float() && args[1].range.contains(0) =>
            {
                args[1] = frame.brief(args[1].clone());
                frame.check(Check::Divisor(args[1].clone()));
            }
            Op::Step => {
                let mut step = frame.brief(args.remove(0));
                if step.range.contains(0) {
                    frame.check(Check::Step(step.clone()));
                    step.range = Interval::new(1, step.range.high.max(1));
                }
                return step;
            }
            Op::Get | Op::Get3 => {
                let radius =
                    if let Some(Access::Window { radius, .. }) = frame.function.role(&args[0]).access() {
                        radius
                    } else {
                        0
                    };
                args.resize(4, Expr::integer(0, Scalar::Signed(32)));
                for offset in &mut args[1..] {
                    *offset = frame.brief(offset.clone());
                    if !offset.range.within(Interval::new(-(radius as i128), radius as i128)) {
                        frame.check(Check::Offset { offset: offset.clone(), radius });
                    }
                }
            }
            Op::AddToBin => {
                frame.push(StatementKind::Perform(Expr::op(op, args, ty)));
                return Expr::new(ExprKind::Nothing, ty);
            }
            _ => {}
        }
        Expr::op(op, args, ty)
    }
}

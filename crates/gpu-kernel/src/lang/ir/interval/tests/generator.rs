//! Drives the tracer as a kernel would, with random integer expressions, variables, branches and loops.

use std::any::Any;

use bytemuck::Pod;
use fastrand::Rng;

use super::awkward;
use crate::lang::access::Indexed;
use crate::lang::ir::{Interval, Op, Program, Scalar, Ty};
use crate::lang::number::Integer;
use crate::lang::params::Window;
use crate::lang::trace::{Tracer, Val, Var};

/// Evaluates `$body` with `$T` as the integer type of that number.
macro_rules! with_type {
    ($number:expr, $T:ident => $body:expr) => {
        with_type!($number, $T => $body; 0 u8 1 u16 2 u32 3 u64 4 usize 5 i8 6 i16 7 i32 8 i64 9 isize)
    };
    ($number:expr, $T:ident => $body:expr; $($at:literal $ty:ident)*) => {
        match $number {
            $($at => {
                type $T = $ty;
                $body
            })*
            _ => unreachable!(),
        }
    };
}

const TYPES: u8 = 10;

trait Int: Integer<Unsigned: Pod> + Pod {}

impl<T: Integer<Unsigned: Pod> + Pod> Int for T {}

pub fn trace(seed: u64) -> Program {
    let tracer = Tracer::default();
    tracer.own_function::<()>("random", move |t| {
        let mut generator = Generator {
            t,
            rng: Rng::with_seed(seed),
            tables: [t.view_parameter("a"), t.view_parameter("b")],
            window: t.view_parameter("w"),
            float: t.value_parameter("f", false),
            variables: Vec::new(),
        };
        for number in 0..TYPES {
            with_type!(number, T => generator.keep(t.value_parameter::<T>("x", false), false));
        }
        generator.block(2);
    });
    tracer.into_program()
}

struct Generator<'a> {
    t: &'a Tracer,
    rng: Rng,
    tables: [Var<&'static [u8]>; 2],
    window: Var<Window<'static, u8, 2>>,
    float: Var<f32>,
    /// Each `Var` in scope, and whether it is mutable.
    variables: Vec<(Box<dyn Any>, bool)>,
}

impl Generator<'_> {
    fn keep<T: Int>(&mut self, variable: Var<T>, mutable: bool) {
        self.variables.push((Box::new(variable), mutable));
    }

    fn variable<T: Int>(&mut self, must_be_mutable: bool) -> Option<Var<T>> {
        let fitting = self.variables.iter().filter(|(_, mutable)| *mutable || !must_be_mutable);
        let fitting: Vec<Var<T>> = fitting.filter_map(|(it, _)| it.downcast_ref().copied()).collect();
        self.rng.choice(fitting)
    }

    fn read<T>(&self, variable: Var<T>) -> Val<T> {
        self.t.load(self.t.place(variable))
    }

    // No operand is known on the host, so the tracer folds nothing, and calls none of these closures.
    fn unary<A, R>(&self, op: Op, a: Val<A>) -> Val<R> {
        self.t.apply1(op, |_, _| unreachable!(), a)
    }

    fn binary<A, B, R>(&self, op: Op, a: Val<A>, b: Val<B>) -> Val<R> {
        self.t.apply2(op, |_, _, _| unreachable!(), a, b)
    }

    fn ternary<A, B, R>(&self, op: Op, a: Val<A>, b: Val<B>, c: Val<B>) -> Val<R> {
        self.t.apply3(op, |_, _, _, _| unreachable!(), a, b, c)
    }

    fn literal<T: Int>(&self, value: i128) -> Val<T> {
        self.read(self.t.bind("", false, self.t.constant(T::__from_u64(value as u64))))
    }

    /// A variable, clamped between two values of `range`.
    fn between<T: Int>(&mut self, range: Interval) -> Val<T> {
        let mut ends = [(); 2].map(|()| awkward(&mut self.rng, range));
        if self.rng.u8(0..8) > 0 {
            ends.sort();
        }
        let variable = self.variable::<T>(false).expect("a parameter has each type");
        self.ternary(Op::Clamp, self.read(variable), self.literal::<T>(ends[0]), self.literal(ends[1]))
    }

    /// Half of the time a value from `low` to `high`, so that it often only just needs a check, or only just not.
    fn around<T: Int>(&mut self, low: i128, high: i128, depth: u32) -> Val<T> {
        let range = Interval::new(low.max(all::<T>().low), high.min(all::<T>().high));
        if self.rng.bool() { self.between(range) } else { self.value(depth) }
    }

    fn value<T: Int>(&mut self, depth: u32) -> Val<T> {
        let Some(depth) = depth.checked_sub(1) else {
            return match self.rng.u8(0..4) {
                0 => {
                    let value = awkward(&mut self.rng, all::<T>());
                    self.literal(value)
                }
                1 => self.variable(false).map(|it| self.read(it)).expect("a parameter has each type"),
                _ => self.between(all::<T>()),
            };
        };
        let signed = all::<T>().low < 0;
        match self.rng.u8(0..20) {
            0..10 => {
                #[rustfmt::skip]
                let op = self.pick(&[
                    Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Rem, Op::RemEuclid, Op::Min, Op::Max, Op::And,
                    Op::Or, Op::Xor, Op::SaturatingAdd, if signed { Op::DivEuclid } else { Op::DivCeil },
                ]);
                let (a, b) = (self.value::<T>(depth), self.value::<T>(depth));
                self.binary(op, a, b)
            }
            10 | 11 => {
                let (op, a) = (self.pick(&[Op::Shl, Op::Shr]), self.value::<T>(depth));
                with_type!(self.rng.u8(..TYPES), S => {
                    let by = self.around::<S>(-1, 8 * size_of::<T>() as i128, depth);
                    self.binary(op, a, by)
                })
            }
            12 => {
                let ops = [Op::Not, Op::WrappingNeg, Op::Neg, Op::Abs];
                let (op, a) = (self.pick(&ops[..if signed { 4 } else { 2 }]), self.value::<T>(depth));
                self.unary(op, a)
            }
            13 => {
                let [a, low, high] = [(); 3].map(|()| self.value::<T>(depth));
                self.ternary(Op::Clamp, a, low, high)
            }
            14..17 => with_type!(self.rng.u8(..TYPES), U => self.converted::<U, T>(depth)),
            17 => {
                let result = self.t.declare::<T>("");
                self.t.begin_if(self.condition());
                self.t.store(self.value(depth), self.t.place(result));
                self.t.begin_else();
                self.t.store(self.value(depth), self.t.place(result));
                self.t.end();
                self.t.collect(result)
            }
            // A block that assigns, while earlier operands wait.
            18 => {
                self.assign::<T>(depth);
                self.value(depth)
            }
            _ => self.value(0),
        }
    }

    /// A `T` that is cast from a `U`, or from the result of an operation that gives another type than it takes.
    fn converted<U: Int, T: Int>(&mut self, depth: u32) -> Val<T> {
        let a = self.value::<U>(depth);
        match self.rng.u8(0..10) {
            0 => {
                let op = self.pick(&[Op::CountOnes, Op::CountZeros, Op::LeadingZeros, Op::TrailingZeros]);
                self.unary(Op::Cast, self.unary::<U, u32>(op, a))
            }
            1 | 2 => {
                let (op, b) = (self.pick(&[Op::CountUntil, Op::CountThrough]), self.value::<U>(depth));
                self.unary(Op::Cast, self.binary::<U, U, usize>(op, a, b))
            }
            3 | 4 if all::<U>().low < 0 => {
                self.unary(Op::Cast, self.unary::<U, U::Unsigned>(Op::UnsignedAbs, a))
            }
            5 => {
                let b = self.value::<U>(depth);
                self.unary(Op::Cast, self.binary::<U, U, bool>(Op::Lt, a, b))
            }
            6 => {
                self.t.discard(a);
                self.unary(Op::Cast, self.read(self.float))
            }
            _ => self.unary(Op::Cast, a),
        }
    }

    fn pick(&mut self, ops: &[Op]) -> Op {
        ops[self.rng.usize(..ops.len())]
    }

    fn condition(&mut self) -> Val<bool> {
        let (a, b) = (self.value::<i8>(0), self.value::<i8>(0));
        self.binary(Op::Lt, a, b)
    }

    fn assign<T: Int>(&mut self, depth: u32) {
        if let Some(variable) = self.variable::<T>(true) {
            self.t.store(self.value(depth), self.t.place(variable));
        }
    }

    fn bind<T: Int>(&mut self, value: Val<T>) {
        let mutable = self.rng.u8(0..3) == 0;
        self.keep(self.t.bind("v", mutable, value), mutable);
    }

    fn block(&mut self, depth: u32) {
        let outer = self.variables.len();
        for _ in 0..self.rng.u8(2..6) {
            with_type!(self.rng.u8(..TYPES), T => self.statement::<T>(depth));
        }
        self.variables.truncate(outer);
    }

    fn statement<T: Int>(&mut self, depth: u32) {
        let (t, size, table) = (self.t, self.rng.u32(1..=3), self.tables[self.rng.usize(..2)]);
        match self.rng.u8(0..20) {
            0 => self.assign::<T>(size),
            1 => {
                let array = t.declare::<[u8; 5]>("array");
                self.bind_element(array, size);
            }
            2 => {
                let array = t.declare::<[u8; 255]>("array");
                self.bind_element(array, size);
            }
            3 => {
                let (dx, dy) = (self.around::<i32>(-3, 3, size), self.between(Interval::new(-3, 3)));
                self.bind::<u8>(self.ternary(Op::Get, t.place(self.window), dx, dy));
            }
            4 => {
                let step = self.around::<usize>(0, 3, size);
                self.bind::<usize>(self.unary(Op::Step, step));
            }
            5 | 6 if depth > 0 => {
                let (start, end) = (self.around::<T>(-3, 6, 1), self.around::<T>(-3, 6, 1));
                let counter = t.begin_for(depth, "i", start, end, self.rng.bool());
                self.loop_body(counter, depth);
            }
            7 if depth > 0 => {
                let start = self.between(Interval::new(0, 2));
                let counter = t.begin_for(depth, "j", start, t.length(t.place(table), None), self.rng.bool());
                let indexed = self.tables[self.rng.usize(..2)];
                t.bind("v", false, t.load(Indexed::trace(t, t.place(indexed), self.read(counter))));
                self.loop_body(counter, depth);
            }
            _ => {
                let value = self.value::<T>(size);
                self.bind(value);
            }
        }
    }

    fn bind_element<const N: usize>(&mut self, array: Var<[u8; N]>, depth: u32) {
        let index = self.around(0, N as i128, depth);
        self.bind(self.t.load(Indexed::trace(self.t, self.t.place(array), index)));
    }

    fn loop_body<T: Int>(&mut self, counter: Var<T>, depth: u32) {
        self.keep(counter, false);
        self.block(depth - 1);
        self.variables.pop();
        self.t.end();
    }
}

fn all<T: Int>() -> Interval {
    Interval::of(Ty::Scalar(Scalar::of::<T>().expect("an integer is a scalar")))
}

//! Traces places, and the arrays, tuples and structs that they are parts of.

use super::frame::Frame;
use super::{Handle, Tracer, Val, Var};
use crate::lang::access::{Counted, Indexed};
use crate::lang::ir::{Check, Expr, ExprKind, Interval, Op, Scalar, Shape, Ty};
use crate::lang::value::Value;

/// The id of a loop that nothing jumps out of.
const UNLABELLED: u32 = u32::MAX;

impl<T> Val<T> {
    /// A stand-in of the same type, for rustc to infer from.
    pub fn witness(&self) -> T {
        unreachable!("the closure that gives a record's type is never called")
    }
}

impl Tracer {
    /// Where a variable is.
    #[inline(never)]
    pub fn place<T>(&self, variable: Var<T>) -> Val<T> {
        let mut frame = self.frame();
        let place = frame.places[variable.place].clone();
        Val::new(frame.hold(place, true))
    }

    /// What is in a place now.
    #[inline(never)]
    pub fn load<T>(&self, place: Val<T>) -> Val<T> {
        let mut frame = self.frame();
        let value = frame.take(place.handle);
        Val { handle: frame.hold(value, false), ..place }
    }

    /// `array[index]`, with a check unless the index is known to be in range.
    #[inline(never)]
    pub fn element<A: Indexed>(&self, array: Val<A>, index: Val<usize>) -> Val<A::Item> {
        Val::new(self.element_at(array.handle, index.handle, A::FIXED, self.ty::<A::Item>()))
    }

    fn element_at(&self, array: Handle, index: Handle, fixed: Option<usize>, ty: Ty) -> Handle {
        let [mut array, index] = [array, index].map(|handle| self.frame().take(handle));
        if let (Some(len), Ty::Aggregate(at)) = (fixed, array.ty) {
            self.program.borrow_mut().aggregates[at].shape = Shape::Array(ty, len);
        }
        // On the CPU, a view gives a copy of its element.
        self.frame().copies.extend(fixed.is_none().then_some(ty));
        if !is_stored(&array) {
            // An array inside a temporary has no address space in OpenCL.
            array = self.frame().pin_place(array);
        }
        let index = self.checked_index(index, length_of(array.clone(), fixed));
        self.frame().hold(Expr::new(ExprKind::Element(array.into(), index.into()), ty), true)
    }

    pub(super) fn checked_index(&self, index: Expr, len: Expr) -> Expr {
        let mut frame = self.frame();
        let counts_through = match (&index.kind, &len.kind) {
            (ExprKind::Variable(counter), ExprKind::Op(Op::Len, view)) => {
                frame.below.get(counter).is_some_and(|&counted| view[0].root() == Some(counted))
            }
            _ => false,
        };
        if counts_through || index.range.high < len.range.low {
            return index;
        }
        let index = frame.brief(index);
        frame.check(Check::Index { index: index.clone(), len });
        index
    }

    /// `array.len()`.
    #[inline(never)]
    pub fn length<A: Counted>(&self, array: Val<A>) -> Val<usize> {
        Val { is_known: true, ..self.val(length_of(self.take(array), A::FIXED)) }
    }

    /// `[a, b, c]`.
    #[inline(never)]
    pub fn array<T: Copy + 'static, const N: usize>(&self, elements: [Val<T>; N]) -> Val<[T; N]> {
        let array = self.declare("");
        for (position, element) in elements.into_iter().enumerate() {
            self.initialise(element, self.element(self.place(array), self.constant(position)));
        }
        self.collect(array)
    }

    /// `[element; N]`.
    #[inline(never)]
    pub fn repeat<T: Copy + 'static, const N: usize>(&self, element: Val<T>) -> Val<[T; N]> {
        let element = self.bind("", false, element);
        let is_zero = {
            let value = &self.frame().places[element.place];
            value.is_integer(0) || value.kind == ExprKind::Float(0)
        };
        let array = self.declare("");
        if !is_zero && N > 0 {
            let position = self.begin_for(UNLABELLED, "", self.constant(0), self.constant(N), false);
            self.store(self.place(element), self.element(self.place(array), self.place(position)));
            self.end();
        }
        self.collect(array)
    }

    /// Starts a tuple or a struct of the type that `_shape` returns, from `base` or from zeros.
    #[inline(never)]
    pub fn record<T: Value<How>, How>(&self, _shape: impl FnOnce() -> T, base: Option<Val<T>>) -> Var<T> {
        base.map_or_else(|| self.declare(""), |base| self.bind("", true, base))
    }

    /// Sets a part of a new array, tuple or struct, which nothing else can have read.
    #[inline(never)]
    pub fn initialise<T>(&self, value: Val<T>, place: Val<T>) {
        self.frame().assign(value.handle, place.handle, Frame::push);
    }
}

/// Whether `expr` is a variable, a constant or a part of one.
fn is_stored(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Field(base, _) | ExprKind::Element(base, _) => is_stored(base),
        kind => matches!(kind, ExprKind::Variable(_) | ExprKind::Constant(_)),
    }
}

pub(super) fn length_of(array: Expr, fixed: Option<usize>) -> Expr {
    let ty = Ty::Scalar(Scalar::USIZE);
    match fixed {
        Some(len) => Expr::integer(len as i128, Scalar::USIZE),
        None => Expr { kind: ExprKind::Op(Op::Len, vec![array]), ty, range: Interval::of(ty) },
    }
}

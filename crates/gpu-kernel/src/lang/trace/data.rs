//! Traces places, and the arrays, tuples and structs that they are parts of.

use super::frame::Frame;
use super::slice::{length_of, whole_view};
use super::{Handle, Tracer, Val, Var};
use crate::access::Access;
use crate::lang::ir::{Check, Expr, ExprKind, Op, Shape, Ty};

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
        Val { handle: self.load_from(place.handle, Self::ty::<T>), ..place }
    }

    fn load_from(&self, place: Handle, ty: fn(&Self) -> Ty) -> Handle {
        let mut value = self.frame().take(place);
        if self.frame().function.role(&value).access() == Some(Access::Whole) {
            value = self.coerced(value, ty(self));
        }
        self.frame().hold(value, false)
    }

    /// `array[index]`, with a check unless the index is known to be in range.
    pub(in crate::lang) fn element<A, T>(
        &self,
        array: Val<A>,
        index: Val<usize>,
        fixed: Option<usize>,
    ) -> Val<T> {
        Val::new(self.element_at([array.handle, index.handle], fixed, self.ty::<T>()))
    }

    fn element_at(&self, handles: [Handle; 2], fixed: Option<usize>, ty: Ty) -> Handle {
        let [array, index] = handles.map(|handle| self.frame().take(handle));
        let array = self.sequence(array, fixed, ty);
        // On the CPU, a view gives a copy of its element.
        self.frame().copies.extend(fixed.is_none().then_some(ty));
        let len = length_of(array.clone(), fixed);
        let is_fixed = self.frame().is_fixed(&len);
        let index = match index.kind {
            // A slice that can be replaced may have another length by now.
            ExprKind::Op(Op::Within, mut inner) if !is_fixed => self.checked_index(inner.remove(0), len),
            ExprKind::Op(Op::Within, _) => index,
            _ => self.checked_index(index, len),
        };
        self.frame().hold(Expr::new(ExprKind::Element(array.into(), index.into()), ty), true)
    }

    /// A view, a slice or an array of `element`, in a form that can be indexed.
    pub(super) fn sequence(&self, array: Expr, fixed: Option<usize>, element: Ty) -> Expr {
        if self.frame().function.role(&array).access().is_some() {
            return array;
        }
        if let Ty::Aggregate(at) = array.ty {
            self.program.borrow_mut().aggregates[at].shape =
                fixed.map_or(Shape::Slice(element), |len| Shape::Array(element, len));
        }
        // An array inside a temporary has no address space in OpenCL.
        if is_stored(&array) { array } else { self.frame().pin_place(array) }
    }

    pub(super) fn checked_index(&self, index: Expr, len: Expr) -> Expr {
        let mut frame = self.frame();
        let counts_through = match (&index.kind, &len.kind) {
            (ExprKind::Variable(counter), ExprKind::Op(Op::Len, view)) => {
                frame.below.get(counter).is_some_and(|counted| match [&counted.kind, &view[0].kind] {
                    [&ExprKind::Variable(one), &ExprKind::Variable(other)] => {
                        self.program.borrow().are_alike(&frame.function, [one, other])
                    }
                    _ => *counted == view[0],
                })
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
    pub(in crate::lang) fn length<A>(&self, array: Val<A>, fixed: Option<usize>) -> Val<usize> {
        let array = self.take(array);
        let array = whole_view(&array, &self.frame().function).cloned().unwrap_or(array);
        let len = length_of(array, fixed);
        let len = if fixed.is_some() { len } else { Expr { range: self.program.borrow().lengths(), ..len } };
        Val { is_known: true, ..self.val(len) }
    }

    /// `[a, b, c]`.
    #[inline(never)]
    pub fn array<T, const N: usize>(&self, elements: [Val<T>; N]) -> Val<[T; N]> {
        let array = self.declare("");
        for (position, element) in elements.into_iter().enumerate() {
            self.initialise(element, self.element(self.place(array), self.constant(position), Some(N)));
        }
        self.collect(array)
    }

    /// `[element; N]`.
    #[inline(never)]
    pub fn repeat<T, const N: usize>(&self, element: Val<T>) -> Val<[T; N]> {
        let element = self.bind("", false, element);
        let is_zero = {
            let value = &self.frame().places[element.place];
            value.is_integer(0) || value.kind == ExprKind::Float(0)
        };
        let array = self.declare("");
        if !is_zero && N > 0 {
            let position = self.begin_for(UNLABELLED, "", self.constant(0), self.constant(N), false);
            self.store(self.place(element), self.element(self.place(array), self.place(position), Some(N)));
            self.end();
        }
        self.collect(array)
    }

    /// Starts a tuple or a struct of the type that `_shape` returns, from `base` or from zeros.
    #[inline(never)]
    pub fn record<T>(&self, _shape: impl FnOnce() -> T, base: Option<Val<T>>) -> Var<T> {
        base.map_or_else(|| self.declare(""), |base| self.bind("", true, base))
    }

    /// Zeros.
    #[inline(never)]
    pub fn zeroed<T>(&self) -> Val<T> {
        self.collect(self.declare(""))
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

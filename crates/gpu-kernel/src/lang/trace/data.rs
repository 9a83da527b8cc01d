//! Traces places, and the arrays, tuples and structs that they are parts of.

use super::frame::Frame;
use super::{Handle, Tracer, Val, Var};
use crate::lang::access::{Counted, Indexed};
use crate::lang::ir::{Check, Expr, ExprKind, Interval, Op, Scalar, Shape, Ty};
use crate::lang::number::{Value, zeroed};

/// The id of a loop that nothing jumps out of.
const UNLABELLED: u32 = u32::MAX;

impl<T: Value> Val<T> {
    /// A stand-in of the same type, for rustc to infer from.
    pub fn witness(&self) -> T {
        zeroed()
    }
}

impl Tracer {
    /// Where a variable is.
    pub fn place<T>(&self, variable: Var<T>) -> Val<T> {
        let mut frame = self.frame();
        let place = frame.places[variable.place].clone();
        Val::new(frame.hold(place, true))
    }

    /// What is in a place now.
    pub fn load<T>(&self, place: Val<T>) -> Val<T> {
        let mut frame = self.frame();
        let value = frame.take(place.handle);
        Val { handle: frame.hold(value, false), known: place.known }
    }

    /// `whole.name`. The field is found by where `project` points in a zeroed value.
    pub fn field<T: Value, F: Value>(
        &self,
        whole: Val<T>,
        name: &'static str,
        project: fn(&T) -> &F,
    ) -> Val<F> {
        if let Some(known) = whole.known.as_ref().and_then(|whole| self.literal(*project(whole))) {
            self.take(whole);
            return known;
        }
        let sample = bytemuck::zeroed_box::<T>();
        let offset =
            std::ptr::from_ref(project(&sample)).addr().wrapping_sub(std::ptr::from_ref(&*sample).addr());
        Val::new(self.field_at(whole.handle, offset, name, self.ty::<F>()))
    }

    fn field_at(&self, whole: Handle, offset: usize, name: &'static str, ty: Ty) -> Handle {
        let whole = self.frame().take(whole);
        self.learn_field(whole.ty, offset, name, ty);
        self.frame().hold(Expr::new(ExprKind::Field(whole.into(), offset), ty), true)
    }

    fn learn_field(&self, whole: Ty, offset: usize, name: &'static str, ty: Ty) {
        let (Ty::Aggregate(at), false) = (whole, ty == Ty::Unit) else { return };
        let program = &mut *self.program.borrow_mut();
        let end = |offset: usize, ty: Ty| offset.saturating_add(ty.layout(&program.aggregates).0);
        let aggregate = &program.aggregates[at];
        let fits = end(offset, ty) <= aggregate.size
            && matches!(&aggregate.shape, Shape::Fields(fields) if fields.iter().all(|(&start, &(_, known))| {
                (start, known) == (offset, ty) || end(start, known) <= offset || end(offset, ty) <= start
            }));
        if !fits {
            let whole = aggregate.name;
            program.problem =
                Some(format!("`{name}` is not a plain field of `{whole}`: do not reach it through `Deref`"));
        } else if let Shape::Fields(fields) = &mut program.aggregates[at].shape {
            fields.entry(offset).or_insert((name, ty));
        }
    }

    /// `array[index]`, with a check unless the index is known to be in range.
    pub fn element<A: Indexed>(&self, array: Val<A>, index: Val<usize>) -> Val<A::Item> {
        Val::new(self.element_at(array.handle, index.handle, A::FIXED, self.ty::<A::Item>()))
    }

    fn element_at(&self, array: Handle, index: Handle, fixed: Option<usize>, ty: Ty) -> Handle {
        let [mut array, index] = [array, index].map(|handle| self.frame().take(handle));
        if let (Some(len), Ty::Aggregate(at)) = (fixed, array.ty) {
            self.program.borrow_mut().aggregates[at].shape = Shape::Array(ty, len);
        }
        if array.root().is_none() {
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
    pub fn length<A: Counted>(&self, array: Val<A>) -> Val<usize> {
        let len = length_of(self.take(array), A::FIXED);
        Val { known: A::FIXED, ..self.val(len) }
    }

    /// `[a, b, c]`.
    pub fn array<T: Value, const N: usize>(&self, elements: [Val<T>; N]) -> Val<[T; N]> {
        let array = self.declare("");
        for (position, element) in elements.into_iter().enumerate() {
            self.initialise(element, self.element(self.place(array), self.constant(position)));
        }
        self.collect(array)
    }

    /// `[element; N]`.
    pub fn repeat<T: Value, const N: usize>(&self, element: Val<T>) -> Val<[T; N]> {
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
    pub fn record<T: Value>(&self, _shape: impl FnOnce() -> T, base: Option<Val<T>>) -> Var<T> {
        base.map_or_else(|| self.declare(""), |base| self.bind("", true, base))
    }

    /// Sets a part of a new array, tuple or struct, which nothing else can have read.
    pub fn initialise<T>(&self, value: Val<T>, place: Val<T>) {
        self.frame().assign(value.handle, place.handle, Frame::push);
    }
}

pub(super) fn length_of(array: Expr, fixed: Option<usize>) -> Expr {
    let ty = Ty::Scalar(Scalar::USIZE);
    match fixed {
        Some(len) => Expr::integer(len as i128, Scalar::USIZE),
        None => Expr { kind: ExprKind::Op(Op::Len, vec![array]), ty, range: Interval::of(ty) },
    }
}

//! Traces slices: of a job's arrays, of constants and of variables.

use std::ops::Deref;

use super::{Passed, Tracer, Val, Var};
use crate::access::Access;
use crate::lang::ir::{Aggregate, Expr, ExprKind, Function, Interval, Op, Role, Scalar, Shape, Ty};

// A `&[T]` parameter is a `&Passed<[T]>`.
macro_rules! coerces {
    ($([$($generics:tt)*] $whole:ty),*) => {$(
        impl<$($generics)*> Deref for Passed<$whole> {
            type Target = Passed<[T]>;

            fn deref(&self) -> &Passed<[T]> {
                // SAFETY: a `Val` is `repr(C)`, and holds nothing of its type.
                unsafe { &*std::ptr::from_ref(self).cast() }
            }
        }
    )*};
}

coerces!([T] &[T], [T, const N: usize] [T; N]);

impl Tracer {
    /// The type `&[T]`.
    pub(super) fn slice_of<T>(&self) -> Ty {
        let (slice, element) = (self.ty::<&[T]>(), self.ty::<T>());
        self.learn_slice(slice, element);
        slice
    }

    fn learn_slice(&self, slice: Ty, element: Ty) {
        if let Ty::Aggregate(at) = slice {
            self.program.borrow_mut().aggregates[at].shape = Shape::Slice(element);
        }
    }

    /// `&array[start..end]`, which is known to be in range.
    pub(in crate::lang) fn slice<'a, A, T>(
        &self,
        array: Val<A>,
        start: Val<usize>,
        end: Val<usize>,
        fixed: Option<usize>,
    ) -> Val<&'a [T]> {
        let (array, start, end) = (self.take(array), self.take(start), self.take(end));
        let len =
            if start.is_integer(0) { end } else { Expr::op(Op::Sub, vec![end, start.clone()], start.ty) };
        let array = self.sequence(array, fixed, self.ty::<T>());
        self.val(self.part_of(array, fixed, [start, len], self.slice_of::<T>()))
    }

    /// An inlined function's `&[T]` parameter.
    #[inline(never)]
    pub fn bind_slice<'a, T>(&self, arg: &Passed<[T]>) -> Var<&'a [T]> {
        self.bind("", false, self.val(self.coerced(self.take(arg.again()), self.slice_of::<T>())))
    }

    /// `value` for a variable of this type. Only a slice can be made from something else.
    pub(super) fn coerced(&self, value: Expr, ty: Ty) -> Expr {
        let (access, element) =
            (self.frame().function.role(&value).access(), ty.sliced(&self.program.borrow().aggregates));
        match (access, element) {
            (Some(Access::Whole), _) => {
                self.learn_slice(ty, value.ty);
                self.slice_all(value, None, ty)
            }
            (None, Some(element)) if value.ty != ty => {
                let size = |ty: Ty| ty.layout(&self.program.borrow().aggregates).0;
                let len = size(value.ty).checked_div(size(element)).filter(|&len| len > 0);
                if len.is_none() {
                    self.refuse("devices have no slices of an array with no bytes".into());
                }
                self.keep_out_of_lanes();
                self.slice_all(self.sequence(value, len, element), len, ty)
            }
            (Some(_), _) => {
                self.refuse("a row, a window, an `Index` or `Bins` is passed for a type parameter".into());
                value
            }
            (None, _) => value,
        }
    }

    pub(super) fn slice_all(&self, array: Expr, fixed: Option<usize>, ty: Ty) -> Expr {
        let len = length_of(array.clone(), fixed);
        self.part_of(array, fixed, [Expr::integer(0, Scalar::USIZE), len], ty)
    }

    fn part_of(&self, array: Expr, fixed: Option<usize>, [start, len]: [Expr; 2], ty: Ty) -> Expr {
        if fixed.is_some() && array.root().is_some() {
            self.frame().slices_variables = true;
        }
        Expr::new(ExprKind::Op(Op::Slice, vec![array, start, len]), ty)
    }

    /// On a device, a function's variables include copies of what the CPU borrows from its caller, or keeps for good.
    pub(super) fn refuse_dangling_slices(&self) {
        let (name, escapes) = {
            let (frame, aggregates) = (self.frame(), &self.program.borrow().aggregates);
            let lent = frame.function.variables.iter().filter(|it| it.role == Role::Lent).map(|it| it.ty);
            let mut results = lent.chain([frame.function.output]);
            (frame.function.name, frame.slices_variables && results.any(|ty| holds_a_slice(ty, aggregates)))
        };
        if escapes {
            self.refuse(format!(
                "`{name}` could give its caller a slice of an array that it has a copy of: pass it a slice"
            ));
        }
    }
}

fn holds_a_slice(ty: Ty, aggregates: &[Aggregate]) -> bool {
    ty.shape(aggregates).is_some_and(|shape| match shape {
        Shape::Slice(_) => true,
        Shape::Array(element, _) => holds_a_slice(*element, aggregates),
        Shape::Fields(fields) | Shape::Loose(fields) => {
            fields.values().any(|(_, ty)| holds_a_slice(*ty, aggregates))
        }
    })
}

/// The `&[T]` parameter of a kernel that `slice` is all of.
pub(super) fn whole_view<'e>(slice: &'e Expr, function: &Function) -> Option<&'e Expr> {
    let ExprKind::Op(Op::Slice, args) = &slice.kind else { return None };
    let is_all = args[1].is_integer(0) && args[2] == length_of(args[0].clone(), None);
    (is_all && function.role(&args[0]).access() == Some(Access::Whole)).then(|| &args[0])
}

pub(super) fn length_of(array: Expr, fixed: Option<usize>) -> Expr {
    let ty = Ty::Scalar(Scalar::USIZE);
    match fixed {
        Some(len) => Expr::integer(len as i128, Scalar::USIZE),
        None => Expr { kind: ExprKind::Op(Op::Len, vec![array]), ty, range: Interval::of(ty) },
    }
}

//! Traces literals and patterns with a path, of which only rustc knows whether it names a struct or a variant.
//!
//! On a device an enum is its variant's number, and the fields of all its variants side by side.

use std::marker::PhantomData;

use bytemuck::Zeroable;

use super::field::Whole;
use super::{Tracer, Val, Var};
use crate::lang::ir::{Expr, ExprKind, Op, Scalar, Shape, Ty};
use crate::lang::value::Enum;

const TAG: Scalar = Scalar::Unsigned(32);
/// The keys of a variant's fields start at its number times this, after that of the tag.
const KEYS: usize = 1 << 16;

/// A value, and the number of the variant that a path names.
#[derive(Debug)]
pub struct Variant<T>(Val<T>, u32);

/// A value whose type a path names. `Same` is that too, unless there has been an error about it.
#[derive(Debug)]
pub struct Struct<T, Same = T>(Val<T>, PhantomData<Same>);

// Method resolution takes these if it can, and else those of `StructParts`.
impl<T: Enum> Val<T> {
    /// Prepares to use the path that `test` matches.
    pub fn parts(self, test: fn(T) -> bool) -> Variant<T> {
        Variant(self, T::find(test))
    }

    /// The same for a path that is spelled like a variant's.
    pub fn variant_parts(self, test: fn(T) -> bool) -> Variant<T> {
        self.parts(test)
    }
}

/// A type that is no [`Enum`], behind a path that is spelled like a variant's.
#[diagnostic::on_unimplemented(
    message = "kernel code does not know the variants of `{Self}`",
    note = "give it `#[derive(Clone, Copy, KernelType)]`"
)]
pub trait Derived<How> {
    /// `Self`.
    type Same;
}

#[diagnostic::do_not_recommend]
impl<T: Zeroable> Derived<Self> for T {
    type Same = T;
}

// With two to choose from, rustc does not take `Same` from one that fails, and so says no more about the fields.
#[diagnostic::do_not_recommend]
impl<T: Enum> Derived<[T; 0]> for T {
    type Same = T;
}

/// For a struct.
pub trait StructParts<T> {
    /// Prepares to use the struct's path.
    fn parts(self, test: fn(T) -> bool) -> Struct<T>;

    /// The same for a path that is spelled like a variant's.
    fn variant_parts<How>(self, test: fn(T) -> bool) -> Struct<T, T::Same>
    where
        T: Derived<How>;
}

impl<T> StructParts<T> for Val<T> {
    fn parts(self, _: fn(T) -> bool) -> Struct<T> {
        Struct(self, PhantomData)
    }

    fn variant_parts<How>(self, _: fn(T) -> bool) -> Struct<T, T::Same>
    where
        T: Derived<How>,
    {
        Struct(self, PhantomData)
    }
}

impl<T, Same> Struct<T, Same> {
    /// Whether it matches the path.
    pub fn is(self, cx: &Tracer) -> Val<bool> {
        cx.discard(self.0);
        cx.constant(true)
    }

    /// Makes a new value match the path.
    pub fn select(self, cx: &Tracer) {
        cx.discard(self.0);
    }

    /// The field that `_part` gives, and whose address `project` takes.
    #[allow(clippy::extra_unused_type_parameters, reason = "a variant's has them, and expansions serve both")]
    pub fn part<Names, F>(
        self,
        cx: &Tracer,
        name: &'static str,
        _part: fn(T) -> Option<F>,
        project: fn(*mut Same) -> *const (),
    ) -> Val<F> {
        cx.field(Whole::own(self.0), name, |whole| project(whole.cast()).cast())
    }
}

impl<T> Variant<T> {
    /// Whether it matches the path.
    pub fn is(self, cx: &Tracer) -> Val<bool> {
        cx.is_variant(self.0, self.1)
    }

    /// Makes a new value match the path.
    pub fn select(self, cx: &Tracer) {
        cx.initialise(cx.constant(self.1), cx.tag(self.0));
    }

    /// The field that `_part` gives. `Names` has a field of that name, so that the code for a struct compiles.
    pub fn part<Names, F>(
        self,
        cx: &Tracer,
        name: &'static str,
        _part: fn(T) -> Option<F>,
        _project: fn(*mut Names) -> *const (),
    ) -> Val<F> {
        cx.variant_field(self.0, self.1, name)
    }
}

impl Tracer {
    /// Starts a value of an enum.
    pub fn new_variant<T>(&self, variant: u32) -> Var<T> {
        let value = self.declare("");
        Variant(self.place(value), variant).select(self);
        value
    }

    /// A field of a variant.
    pub fn variant_field<T, F>(&self, whole: Val<T>, variant: u32, name: &'static str) -> Val<F> {
        let field = self.member(self.take(whole), 1 + variant as usize * KEYS, name, self.ty::<F>());
        Val::new(self.frame().hold(field, true))
    }

    pub(super) fn is_variant<T>(&self, value: Val<T>, variant: u32) -> Val<bool> {
        let tag = self.take(self.tag(value));
        // An enum with no bytes has one variant that can be.
        if tag.ty == Ty::Unit {
            return self.constant(true);
        }
        self.val(self.operate(
            Op::Eq,
            vec![tag, Expr::integer(variant.into(), TAG)],
            Ty::Scalar(Scalar::Bool),
        ))
    }

    fn tag<T>(&self, whole: Val<T>) -> Val<u32> {
        let tag = self.member(self.take(whole), 0, "variant", Ty::Scalar(TAG));
        Val::new(self.frame().hold(tag, true))
    }

    /// The member of this name among those whose keys start at `first`.
    fn member(&self, whole: Expr, first: usize, name: &'static str, ty: Ty) -> Expr {
        let (Ty::Aggregate(at), false) = (whole.ty, ty == Ty::Unit) else {
            return Expr::new(ExprKind::Nothing, Ty::Unit);
        };
        let shape = &mut self.program.borrow_mut().aggregates[at].shape;
        let mut members = match std::mem::replace(shape, Shape::Loose(Default::default())) {
            Shape::Loose(members) => members,
            _ => [(0, ("variant", Ty::Scalar(TAG)))].into(),
        };
        let key = (first..).find(|key| members.get(key).is_none_or(|known| known.0 == name)).unwrap_or(first);
        members.insert(key, (name, ty));
        *shape = Shape::Loose(members);
        Expr::new(ExprKind::Field(whole.into(), key), ty)
    }
}

//! Finds where the fields of tuples and structs lie.
//!
//! Rust shows that only by taking a field's address in a value. If the type has a `Deref`, that may run the user's
//! code, which can answer anything. So no answer is trusted: devices refuse the kernel unless the field lies within the
//! value, at the same place in all values that are tried, and holds nothing that some bytes are not a value of.

use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind};

use bytemuck::{Pod, Zeroable};

use super::{Handle, Tracer, Val, Var};
use crate::lang::ir::{Aggregate, Expr, ExprKind, Scalar, Shape, Ty};

/// The values that a type with a `Deref` is tried with: first these bytes throughout, then mixed ones.
const FILLS: [u8; 6] = [0, 1, 2, 0x7f, 0x80, 0xff];
const PROBES: usize = 32;

/// A value that a field is wanted of, with what is known of its type.
#[derive(Debug)]
pub struct Whole<T>(Val<T>, Fields);

impl<T> Whole<T> {
    pub(super) fn own(whole: Val<T>) -> Self {
        Self(whole, Fields::Own)
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Fields {
    Own,
    /// It has a `Deref`, and is `Pod`.
    Probed,
    /// It has a `Deref`, and cannot be given other values to try.
    Unprobed,
}

// Method resolution takes the first `probed` that applies, in this order.
impl<T: Deref + Pod> Val<T> {
    /// Prepares to find a field.
    pub fn probed(self) -> Whole<T> {
        Whole(self, Fields::Probed)
    }
}

/// A type with a `Deref`, whose fields kernel code may name.
#[diagnostic::on_unimplemented(
    message = "kernel code cannot reach the fields of `{Self}`, which has a `Deref`",
    note = "derive `bytemuck::Pod` for it, or take it apart with a pattern"
)]
pub trait Dereferenced {}

#[diagnostic::do_not_recommend]
impl<T: Zeroable> Dereferenced for T {}

/// For a type with a `Deref` that is not `Pod`.
pub trait UnprobedFields<T> {
    /// Prepares to find a field. The `Deref` could be given a stand-in, so zeros must be a value that it allows for.
    fn probed(self) -> Whole<T>
    where
        T: Dereferenced;
}

impl<T: Deref> UnprobedFields<T> for Val<T> {
    fn probed(self) -> Whole<T> {
        Whole(self, Fields::Unprobed)
    }
}

/// For a type with no `Deref`.
pub trait OwnFields<T> {
    /// Prepares to find a field.
    fn probed(&self) -> Whole<T>;
}

impl<T> OwnFields<T> for Val<T> {
    fn probed(&self) -> Whole<T> {
        Whole(Val::new(self.handle), Fields::Own)
    }
}

impl Tracer {
    /// `whole.name`, whose address `project` takes. It is given a value only if the type has a `Deref`, and else room
    /// for one.
    #[inline(never)]
    pub fn field<T, F>(
        &self,
        Whole(whole, fields): Whole<T>,
        name: &'static str,
        project: impl Fn(*mut T) -> *const F,
    ) -> Val<F> {
        let mut room = Box::<T>::new_zeroed();
        let sample = Sample { start: room.as_mut_ptr().cast(), size: size_of::<T>(), fields };
        // SAFETY: the room is `T`'s and zeroed, and only a `Pod` is probed.
        let offset = unsafe { sample.offset(size_of::<F>(), &|it| project(it.cast()).addr()) };
        let names = (name, std::any::type_name::<T>());
        Val {
            is_known: true,
            ..Val::new(self.found_field(whole.handle, fields, offset, names, self.ty::<F>()))
        }
    }

    /// What is left of `field` without its types, and so is compiled once.
    fn found_field(
        &self,
        whole: Handle,
        fields: Fields,
        offset: Option<usize>,
        names: (&'static str, &'static str),
        ty: Ty,
    ) -> Handle {
        if fields != Fields::Own {
            self.through_deref.borrow_mut().push((ty, names.0, names.1));
        }
        self.field_at(whole, offset, names, ty)
    }

    /// The field at this offset, in a constant that is being built.
    pub fn field_by_offset<T, F>(&self, whole: Var<T>, name: &'static str, offset: usize) -> Val<F> {
        Val::new(self.field_at(self.place(whole).handle, Some(offset), (name, ""), self.ty::<F>()))
    }

    fn field_at(&self, whole: Handle, offset: Option<usize>, names: (&'static str, &str), ty: Ty) -> Handle {
        let whole = self.frame().take(whole);
        if !offset.is_some_and(|offset| self.learn_field(whole.ty, offset, names.0, ty)) {
            self.refuse(not_plain(names.0, names.1));
        }
        let field = Expr::new(ExprKind::Field(whole.into(), offset.unwrap_or(0)), ty);
        let field = self.number_in_constant(&field).unwrap_or(field);
        self.frame().hold(field, true)
    }

    /// Notes a field, unless it overlaps another.
    fn learn_field(&self, whole: Ty, offset: usize, name: &'static str, ty: Ty) -> bool {
        let (Ty::Aggregate(at), false) = (whole, ty == Ty::Unit) else { return true };
        let aggregates = &mut self.program.borrow_mut().aggregates;
        let end = |offset: usize, ty: Ty| offset + ty.layout(aggregates).0;
        let fits = ty != whole
            && matches!(&aggregates[at].shape, Shape::Fields(fields) if fields.iter().all(|(&start, &(_, known))| {
                (start, known) == (offset, ty) || end(start, known) <= offset || end(offset, ty) <= start
            }));
        if let (true, Shape::Fields(fields)) = (fits, &mut aggregates[at].shape) {
            fields.entry(offset).or_insert((name, ty));
        }
        fits
    }

    /// A `Pod` has no `bool`, so one that is found in it would be any byte, where checks are removed for 0 and 1.
    pub(super) fn refuse_false_bools(&self) {
        for &(ty, name, whole) in self.through_deref.borrow().iter() {
            if !is_numbers(ty, &self.program.borrow().aggregates, 0) {
                self.refuse(not_plain(name, whole));
            }
        }
    }
}

fn not_plain(name: &str, whole: &str) -> String {
    format!("`{name}` is not a plain field of `{whole}`: do not reach it through `Deref`")
}

/// Room for the value that a field is looked for in.
struct Sample {
    start: *mut u8,
    size: usize,
    fields: Fields,
}

impl Sample {
    /// The offset of a field of `size` bytes, if `address` gives the same for every probe.
    ///
    /// # Safety
    ///
    /// If the fields are probed, the room must be initialised, writable, and for a type that any bytes are a value of.
    unsafe fn offset(&self, size: usize, address: &dyn Fn(*mut u8) -> usize) -> Option<usize> {
        let find = |probe| {
            if self.fields == Fields::Probed {
                // SAFETY: the caller's promise.
                fill(unsafe { std::slice::from_raw_parts_mut(self.start, self.size) }, probe);
            }
            let offset = address(self.start).wrapping_sub(self.start.addr());
            (offset.checked_add(size)? <= self.size).then_some(offset)
        };
        let agrees = |first| self.fields == Fields::Own || (1..PROBES).all(|it| find(it) == Some(first));
        let all = || find(0).filter(|&first| agrees(first));
        if self.fields == Fields::Unprobed { None } else { catch_unwind(AssertUnwindSafe(all)).ok()? }
    }
}

fn fill(bytes: &mut [u8], probe: usize) {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    for (at, byte) in bytes.iter_mut().enumerate() {
        let mixed = || BuildHasherDefault::<DefaultHasher>::default().hash_one((probe, at)) as u8;
        *byte = FILLS.get(probe).copied().unwrap_or_else(mixed);
    }
}

/// Whether all that is known of a type is numbers. Two types that lead to each other would hold themselves.
fn is_numbers(ty: Ty, aggregates: &[Aggregate], depth: usize) -> bool {
    let Ty::Aggregate(at) = ty else { return ty != Ty::Scalar(Scalar::Bool) };
    depth < aggregates.len()
        && match &aggregates[at].shape {
            Shape::Loose(_) | Shape::Slice(_) => false,
            Shape::Array(element, _) => is_numbers(*element, aggregates, depth + 1),
            Shape::Fields(fields) => fields.values().all(|&(_, ty)| is_numbers(ty, aggregates, depth + 1)),
        }
}

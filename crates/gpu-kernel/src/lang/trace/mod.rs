//! Builds the IR by running the third expansion of a kernel, in which rustc has inferred every type.
//!
//! A [`Val`] is an expression that has been built but not yet used. To keep the C readable it stays
//! an expression for as long as it can: only when a statement that might change its value is about
//! to be recorded is it saved in a variable first.

mod call;
mod constant;
mod control;
mod data;
mod field;
mod frame;
mod name;
mod operation;

use std::any::TypeId;
use std::cell::{Cell, RefCell, RefMut};
use std::collections::HashMap;
use std::marker::PhantomData;

pub use self::field::{OwnFields, UnprobedFields};
use self::frame::Frame;
pub use self::name::Name;
use super::ir::{Aggregate, Expr, Program, Scalar, Shape, Ty};
use super::profile::Summary;

/// Records one kernel, with its helpers.
///
/// Expansions call it for every operand, and run once. Inlining those calls would only slow the build.
#[derive(Debug, Default)]
pub struct Tracer {
    /// Whether math functions are left to the device.
    fast: bool,
    program: RefCell<Program>,
    /// The functions that are being traced, innermost last.
    frames: RefCell<Vec<Frame>>,
    traced: RefCell<HashMap<TypeId, FunctionId>>,
    /// The type and the name of each field that a `Deref` may have led to, and the name of what it is in.
    through_deref: RefCell<Vec<(Ty, &'static str, &'static str)>>,
    /// If only the size of the variables is wanted: the most nodes of source that the stack has room for.
    measures: Option<usize>,
    nodes: Cell<usize>,
}

/// A function that has been traced.
#[derive(Debug, Clone, Copy)]
pub struct FunctionId(pub(super) usize);

/// An expression of type `T`, which is used once.
#[derive(Debug)]
pub struct Val<T> {
    handle: Handle,
    /// Whether operations on it are folded, if it turns out to be a literal.
    is_known: bool,
    ty: PhantomData<fn() -> T>,
}

/// A [`Val`] without its type.
#[derive(Debug, Clone, Copy)]
pub struct Handle(usize);

/// A variable of type `T`.
#[derive(Debug)]
pub struct Var<T> {
    place: usize,
    ty: PhantomData<fn() -> T>,
}

impl<T> Var<T> {
    fn new(place: usize) -> Self {
        Self { place, ty: PhantomData }
    }
}

impl<T> Clone for Var<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Var<T> {}

impl<T> Val<T> {
    fn new(handle: Handle) -> Self {
        Self { handle, is_known: false, ty: PhantomData }
    }

    /// Forgets the type, once rustc has checked it.
    pub fn handle(self) -> Handle {
        self.handle
    }
}

impl Tracer {
    pub(super) fn new(fast: bool) -> Self {
        Self { fast, ..Self::default() }
    }

    pub(super) fn into_program(self) -> Program {
        self.refuse_false_bools();
        self.program.into_inner()
    }

    /// The bytes of a function's variables and copies, in its deepest calls. If its source has more nodes than
    /// `most_nodes`, their number instead.
    pub(super) fn measure(define: fn(&Self) -> FunctionId, most_nodes: usize) -> Result<usize, usize> {
        // The math functions are left out: they need next to no stack, and take longest to trace.
        let tracer = Self { fast: true, measures: Some(most_nodes), ..Self::default() };
        let FunctionId(id) = define(&tracer);
        let bytes = tracer.program.borrow().functions[id].private_bytes;
        if tracer.is_out_of_room() { Err(tracer.nodes.get()) } else { Ok(bytes) }
    }

    /// Announces the function that is traced next.
    #[inline(never)]
    pub fn expect(&self, function: Summary) {
        self.nodes.set(self.nodes.get().max(function.deepest()));
    }

    fn is_out_of_room(&self) -> bool {
        self.measures.is_some_and(|most| self.nodes.get() > most)
    }

    /// Keeps every device from running the kernel.
    fn refuse(&self, problem: String) {
        self.program.borrow_mut().problem.get_or_insert(problem);
    }

    fn frame(&self) -> RefMut<'_, Frame> {
        RefMut::map(self.frames.borrow_mut(), |frames| {
            frames.last_mut().expect("tracing starts with a function")
        })
    }

    fn take<T>(&self, value: Val<T>) -> Expr {
        self.frame().take(value.handle)
    }

    fn val<T>(&self, expr: Expr) -> Val<T> {
        Val::new(self.frame().hold(expr, false))
    }

    fn var<T>(&self, place: Expr) -> Var<T> {
        Var::new(self.frame().remember(place))
    }

    fn ty<T: 'static>(&self) -> Ty {
        match Scalar::of::<T>() {
            Some(scalar) => Ty::Scalar(scalar),
            None if size_of::<T>() == 0 => Ty::Unit,
            None => {
                self.aggregate(TypeId::of::<T>(), std::any::type_name::<T>(), size_of::<T>(), align_of::<T>())
            }
        }
    }

    fn aggregate(&self, id: TypeId, name: &'static str, size: usize, align: usize) -> Ty {
        let aggregates = &mut self.program.borrow_mut().aggregates;
        Ty::Aggregate(aggregates.iter().position(|known| known.id == id).unwrap_or_else(|| {
            aggregates.push(Aggregate { id, name, size, align, shape: Shape::Fields(Default::default()) });
            aggregates.len() - 1
        }))
    }
}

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
mod sharing;
mod slice;
mod variant;

use std::any::TypeId;
use std::cell::{Cell, RefCell, RefMut};
use std::collections::HashMap;
use std::marker::PhantomData;

pub use self::constant::{Built, Constant, Plain};
pub use self::field::{OwnFields, UnprobedFields};
use self::frame::Frame;
pub use self::name::{Name, NumberNames};
pub(crate) use self::sharing::Passes;
pub use self::variant::{Derived, StructParts};
use super::ir::{Aggregate, Expr, Program, Scalar, Shape, Ty};
use super::marks::Witness;
use super::profile::Summary;
use crate::error::Cause;
use crate::mapping::Reach;
use crate::tuning::SHORT_LOOP_COST;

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
    /// Each with whether it has a loop. One that is being traced has no id yet.
    traced: RefCell<HashMap<TypeId, Option<(FunctionId, bool)>>>,
    /// The type and the name of each field that a `Deref` may have led to, and the name of what it is in.
    through_deref: RefCell<Vec<(Ty, &'static str, &'static str)>>,
    /// If only the size of the variables is wanted: the most nodes of source that the stack has room for.
    measures: Option<usize>,
    /// The nodes of the functions that are being traced, and the most that there will be as far as is known.
    open_nodes: Cell<usize>,
    nodes: Cell<usize>,
    /// A function that calls itself.
    recursive: Cell<Option<&'static str>>,
    loops: Cell<bool>,
    is_scalar: Cell<bool>,
    passes: Cell<Passes>,
}

/// What a kernel is traced for.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Assumed {
    pub fast: bool,
    pub is_short: bool,
    pub has_like_rows: bool,
}

/// What the CPU needs to know of a kernel, and only types can tell.
#[derive(Debug, Clone, Copy)]
pub(super) struct Measure {
    /// The bytes of its variables and copies, in its deepest calls.
    pub bytes: usize,
    /// Whether it has a loop that is too long for the compiler to unroll.
    pub loops: bool,
    /// Whether it cannot run in lanes: they keep no array in one piece, for a slice to be taken of; and they evaluate
    /// operators ahead of any `if` around them, which is safe only for those with no loop.
    pub is_scalar: bool,
    pub passes: Passes,
    /// Whether it has no loop and few operations.
    pub is_light: bool,
    /// Whether it reads a row that it may write.
    pub updates_rows: bool,
    /// One for each parameter. A kernel is measured once, and they are kept for good.
    pub reaches: &'static [Reach],
}

pub(super) enum Unmeasured {
    /// Its source has at least this many nodes, for which the stack has no room.
    Nodes(usize),
    Recursion(&'static str),
}

/// A function that has been traced.
#[derive(Debug, Clone, Copy)]
pub struct FunctionId(pub(super) usize);

/// An expression of type `T`, which is used once.
#[derive(Debug)]
#[repr(C)]
pub struct Val<T: ?Sized> {
    handle: Handle,
    /// Whether operations on it are folded, if it turns out to be a literal.
    is_known: bool,
    ty: PhantomData<*const T>,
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

impl<T: ?Sized> Val<T> {
    fn new(handle: Handle) -> Self {
        Self { handle, is_known: false, ty: PhantomData }
    }

    /// It as an argument.
    pub fn passed(&self) -> &Passed<T> {
        // SAFETY: a `Passed` is `repr(transparent)`.
        unsafe { &*std::ptr::from_ref(self).cast() }
    }
}

/// An argument. It is passed by reference, so that rustc coerces it wherever it does on the CPU.
#[derive(Debug)]
#[repr(transparent)]
pub struct Passed<T: ?Sized>(Val<T>);

impl<T: ?Sized> Passed<T> {
    /// Forgets the type, once rustc has checked it.
    pub fn handle(&self) -> Handle {
        self.0.handle
    }

    /// Its value.
    pub fn again(&self) -> Val<T> {
        Val { ..self.0 }
    }

    /// Its type, to find a method with.
    pub fn ty(&self) -> PhantomData<T> {
        PhantomData
    }
}

impl<T> Val<T> {
    /// Makes its type that of the witness.
    pub fn tied(self, _: Witness<T>) -> Self {
        self
    }
}

impl Tracer {
    pub(super) fn new(Assumed { fast, is_short, has_like_rows }: Assumed) -> Self {
        Self {
            fast,
            program: Program { is_short, has_like_rows, ..Program::default() }.into(),
            ..Self::default()
        }
    }

    pub(super) fn into_program(self) -> Program {
        self.refuse_false_bools();
        self.program.into_inner()
    }

    pub(super) fn measure(define: fn(&Self) -> FunctionId, most_nodes: usize) -> Result<Measure, Unmeasured> {
        // The math functions are left out: they need next to no stack, and take longest to trace.
        let tracer = Self { fast: true, measures: Some(most_nodes), ..Self::default() };
        let FunctionId(id) = define(&tracer);
        let bytes = tracer.program.borrow().functions[id].private_bytes;
        match tracer.recursive.get() {
            Some(function) => Err(Unmeasured::Recursion(function)),
            None if tracer.is_out_of_room() => Err(Unmeasured::Nodes(tracer.nodes.get())),
            None => {
                let program = tracer.program.borrow();
                let (reaches, updates_rows) =
                    (program.reaches(id).leak(), program.uses_of_written_rows()[0] > 0);
                Ok(Measure {
                    bytes,
                    loops: tracer.loops.get(),
                    is_scalar: tracer.is_scalar.get(),
                    passes: tracer.passes.get(),
                    updates_rows,
                    is_light: program.functions[id].cost < SHORT_LOOP_COST / 2,
                    reaches,
                })
            }
        }
    }

    /// Traces the body of a function, unless there is no point in going on, and tells whether it has a loop.
    fn enter(&self, function: Summary, body: impl FnOnce()) -> bool {
        let (open, outer) = (self.open_nodes.get(), self.loops.replace(false));
        self.nodes.set(self.nodes.get().max(open + function.deepest()));
        if !self.is_out_of_room() && self.recursive.get().is_none() {
            self.open_nodes.set(open + function.nodes);
            body();
            self.open_nodes.set(open);
        }
        let loops = self.loops.get();
        if loops && function.is_speculated {
            self.keep_out_of_lanes();
        }
        self.loops.set(loops || outer);
        loops
    }

    pub(super) fn keep_out_of_lanes(&self) {
        self.is_scalar.set(true);
    }

    fn refuse_recursion(&self, function: &'static str) {
        self.recursive.set(Some(function));
        self.refuse(Cause::Recursion { function }.to_string());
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

    fn take<T: ?Sized>(&self, value: Val<T>) -> Expr {
        self.frame().take(value.handle)
    }

    fn val<T>(&self, expr: Expr) -> Val<T> {
        Val::new(self.frame().hold(expr, false))
    }

    fn var<T>(&self, place: Expr) -> Var<T> {
        Var::new(self.frame().remember(place))
    }

    fn ty<T>(&self) -> Ty {
        match Scalar::of::<T>() {
            Some(scalar) => Ty::Scalar(scalar),
            None if size_of::<T>() == 0 => Ty::Unit,
            None => {
                self.aggregate(typeid::of::<T>(), std::any::type_name::<T>(), size_of::<T>(), align_of::<T>())
            }
        }
    }

    fn aggregate(&self, id: TypeId, name: &'static str, size: usize, align: usize) -> Ty {
        let aggregates = &mut self.program.borrow_mut().aggregates;
        Ty::Aggregate(
            aggregates.iter().position(|known| (known.id, known.size) == (id, size)).unwrap_or_else(|| {
                aggregates.push(Aggregate {
                    id,
                    name,
                    size,
                    align,
                    shape: Shape::Fields(Default::default()),
                });
                aggregates.len() - 1
            }),
        )
    }
}

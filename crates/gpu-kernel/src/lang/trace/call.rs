//! Traces functions, their parameters and calls of them.

use std::any::TypeId;

use bytemuck::Pod;

use super::frame::Frame;
use super::{FunctionId, Handle, Passed, Tracer, Val, Var};
use crate::access::{Access, EdgeRule};
use crate::lang::ir::{Expr, ExprKind, Function, Program, Role, Site, StatementKind, Ty};
use crate::lang::params::{Bins, Index, Row, RowMut, Window};
use crate::lang::profile::{Loops, Summary};
use crate::lang::rules::Ruled;
use crate::tuning::DEEPEST_INLINING;

/// A parameter that is a view of the job's arrays, or its position.
pub trait View {
    type Element;
    const ROLE: Role;
}

macro_rules! views {
    ($([$($generics:tt)*] $view:ty => $element:ty, $access:expr, $writes:literal;)*) => {$(
        impl<$($generics)*> View for $view {
            type Element = $element;
            const ROLE: Role = Role::View { access: $access, writes: $writes };
        }
    )*};
}

views! {
    [] Index => (), Access::Index, false;
    [T: Pod] &[T] => T, Access::Whole, false;
    [T: Pod] Row<'_, T> => T, Access::Row, false;
    [T: Pod] RowMut<'_, T> => T, Access::Row, true;
    [T: Pod, R: Ruled] Bins<'_, T, R> => T, Access::Bins(R::__RULE), true;
    [T: Pod, const R: usize] Window<'_, T, R> => T, Access::Window { radius: R, edges: EdgeRule::Clamp }, false;
}

impl Tracer {
    /// Traces a function that returns an `R`, unless it has been already. The type of `body` differs
    /// for each function and each choice of its generic parameters.
    #[inline(never)]
    pub fn function<R, F: Fn(&Self)>(&self, summary: Summary, head: Site, body: F) -> FunctionId {
        self.function_once(typeid::of::<F>(), summary, head, self.ty::<R>(), &body)
    }

    /// The same for a function that the library traces by hand.
    #[track_caller]
    pub(crate) fn own_function<R>(&self, name: &'static str, body: impl Fn(&Self)) -> FunctionId {
        let at = std::panic::Location::caller();
        let head = Site { message: name, file: at.file(), line: at.line() };
        self.function::<R, _>(Summary::new(Loops::No, 0, 0, 0), head, body)
    }

    fn function_once(
        &self,
        key: TypeId,
        summary: Summary,
        Site { message: name, file, line }: Site,
        output: Ty,
        body: &dyn Fn(&Self),
    ) -> FunctionId {
        let known = self.traced.borrow().get(&key).copied();
        match known {
            Some(Some((known, loops))) => {
                self.loops.set(self.loops.get() || loops);
                return known;
            }
            Some(None) => self.refuse_recursion(name),
            None => drop(self.traced.borrow_mut().insert(key, None)),
        }
        self.frames.borrow_mut().push(Frame::new(Function { file, line, ..Function::empty(name, output) }));
        let loops = self.enter(summary, || body(self));
        self.refuse_dangling_slices();
        let shared = self.program.borrow().shared_bytes(&self.frame().function);
        let Program { functions, aggregates, .. } = &mut *self.program.borrow_mut();
        functions.extend(self.frames.borrow_mut().pop().map(|Frame { mut function, copies, .. }| {
            let own = function.variables.iter().filter(|it| matches!(it.role, Role::Local | Role::Lent));
            let sizes = own.map(|variable| variable.ty).chain(copies).map(|ty| ty.layout(aggregates).0);
            function.private_bytes =
                sizes.chain([shared]).fold(function.private_bytes, usize::saturating_add);
            function
        }));
        let id = FunctionId(functions.len() - 1);
        self.traced.borrow_mut().insert(key, Some((id, loops)));
        id
    }

    /// Traces a closure, or a function that takes one, within the function that calls it. `body` is given the variable
    /// for the result.
    #[inline(never)]
    pub fn inlined<R>(&self, summary: Summary, name: &'static str, body: &dyn Fn(Var<R>)) -> Val<R> {
        let (result, outer) = (self.declare(""), self.frame().begin_inlined());
        if self.frame().inlined > DEEPEST_INLINING {
            self.refuse_recursion(name);
        }
        self.enter(summary, || body(result));
        self.frame().end_inlined(outer);
        self.collect(result)
    }

    /// An inlined function's `&mut` parameter, or its `&self`.
    #[inline(never)]
    pub fn alias<T>(&self, place: &Passed<T>) -> Var<T> {
        let place = self.take(place.again());
        let place = self.frame().pin_place(place);
        self.frame().unclaimed = None;
        self.var(place)
    }

    fn parameter<T>(&self, name: &'static str, ty: Ty, role: Role, mutable: bool) -> Var<T> {
        let mut frame = self.frame();
        frame.function.parameters += 1;
        let place = frame.variable(name, ty, role, mutable);
        drop(frame);
        self.var(place)
    }

    /// `name: T` or `name: &T`.
    #[inline(never)]
    pub fn value_parameter<T>(&self, name: &'static str, mutable: bool) -> Var<T> {
        self.parameter(name, self.ty::<T>(), Role::Local, mutable)
    }

    /// `name: &mut T`.
    #[inline(never)]
    pub fn lent_parameter<T>(&self, name: &'static str) -> Var<T> {
        self.parameter(name, self.ty::<T>(), Role::Lent, true)
    }

    /// A helper's `name: &[T]`.
    #[inline(never)]
    pub fn slice_parameter<'a, T>(&self, name: &'static str) -> Var<&'a [T]> {
        self.parameter(name, self.slice_of::<T>(), Role::Local, false)
    }

    /// Any other parameter.
    #[inline(never)]
    pub fn view_parameter<V: View>(&self, name: &'static str) -> Var<V> {
        self.parameter(name, self.ty::<V::Element>(), V::ROLE, false)
    }

    /// Calls a function that returns an `R`.
    #[inline(never)]
    pub fn call<R>(&self, function: FunctionId, args: &[Handle]) -> Val<R> {
        let parameters = {
            let callee = &self.program.borrow().functions[function.0];
            callee.variables[..callee.parameters].to_vec()
        };
        let args = self.take_all(args).into_iter().zip(parameters).map(|(arg, parameter)| {
            if parameter.role == Role::Local { self.coerced(arg, parameter.ty) } else { arg }
        });
        self.val(self.call_with(function, args.collect()))
    }

    pub(super) fn take_all(&self, handles: &[Handle]) -> Vec<Expr> {
        handles.iter().map(|&handle| self.frame().take(handle)).collect()
    }

    pub(super) fn call_with(&self, FunctionId(id): FunctionId, mut args: Vec<Expr>) -> Expr {
        let (program, mut frame) = (self.program.borrow(), self.frame());
        let callee = &program.functions[id];
        let roles = || callee.variables[..callee.parameters].iter().map(|parameter| parameter.role);
        frame.function.cost = frame.function.cost.saturating_add(callee.cost).min(usize::MAX / 2);
        frame.function.private_bytes = frame.function.private_bytes.max(callee.private_bytes);
        let changes = roles().any(Role::is_written);
        if !changes && !callee.can_fail {
            return Expr::new(ExprKind::Call(id, args), callee.output);
        }
        if changes {
            frame.save_pending();
        }
        // A pointer cannot be to either address space in OpenCL, so a row's element is lent as a copy.
        let mut copies = Vec::new();
        for (arg, _) in args.iter_mut().zip(roles()).filter(|(_, role)| *role == Role::Lent) {
            if arg.root().is_some_and(|root| frame.function.variables[root].role.access().is_some()) {
                let place = frame.pin_place(arg.clone());
                *arg = frame.declare("", place.ty, true, Some(place.clone()));
                copies.push((place, arg.clone()));
            }
        }
        let call = Expr { kind: ExprKind::Call(id, args), ..Expr::new(ExprKind::Nothing, callee.output) };
        if callee.output == Ty::Unit {
            frame.push(StatementKind::Perform(call.clone()));
        }
        let result = frame.declare("", callee.output, false, Some(call));
        frame.unclaimed = result.root();
        if callee.can_fail {
            frame.function.can_fail = true;
            frame.push(StatementKind::Propagate);
        }
        copies.into_iter().for_each(|(place, copy)| frame.store(place, copy));
        result
    }
}

//! Traces functions, their parameters and calls of them.

use std::any::TypeId;

use bytemuck::Pod;

use super::frame::Frame;
use super::{FunctionId, Handle, Tracer, Val, Var};
use crate::access::{Access, EdgeRule};
use crate::lang::ir::{Expr, ExprKind, Function, Program, Role, StatementKind, Ty};
use crate::lang::params::{Bins, Index, Row, RowMut, Window};

/// A parameter that is a view of the job's arrays, or its position.
pub trait View {
    type Element: 'static;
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
    [T: Pod] Bins<'_, T> => T, Access::Bins, true;
    [T: Pod, const R: usize] Window<'_, T, R> => T, Access::Window { radius: R, edges: EdgeRule::Clamp }, false;
}

impl Tracer {
    /// Traces a function that returns an `R`, unless it has been already. The type of `body` differs
    /// for each function and each choice of its generic parameters.
    #[inline(never)]
    pub fn function<R: 'static>(
        &self,
        name: &'static str,
        file: &'static str,
        line: u32,
        body: impl Fn(&Self) + 'static,
    ) -> FunctionId {
        self.function_once(std::any::Any::type_id(&body), (name, file, line), self.ty::<R>(), &body)
    }

    fn function_once(
        &self,
        key: TypeId,
        (name, file, line): (&'static str, &'static str, u32),
        output: Ty,
        body: &dyn Fn(&Self),
    ) -> FunctionId {
        if let Some(&known) = self.traced.borrow().get(&key) {
            return known;
        }
        let (variables, statements) = Default::default();
        let function = Function {
            name,
            file,
            line,
            output,
            variables,
            parameters: 0,
            body: statements,
            can_fail: false,
            cost: 0,
            private_bytes: 0,
        };
        self.frames.borrow_mut().push(Frame::new(function));
        if !self.is_out_of_room() {
            body(self);
        }
        let Program { functions, aggregates, .. } = &mut *self.program.borrow_mut();
        functions.extend(self.frames.borrow_mut().pop().map(|Frame { mut function, copies, .. }| {
            let own = function.variables.iter().filter(|it| matches!(it.role, Role::Local | Role::Lent));
            let sizes = own.map(|variable| variable.ty).chain(copies).map(|ty| ty.layout(aggregates).0);
            function.private_bytes = sizes.fold(function.private_bytes, usize::saturating_add);
            function
        }));
        *self.traced.borrow_mut().entry(key).or_insert(FunctionId(functions.len() - 1))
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
    pub fn value_parameter<T: 'static>(&self, name: &'static str, mutable: bool) -> Var<T> {
        self.parameter(name, self.ty::<T>(), Role::Local, mutable)
    }

    /// `name: &mut T`.
    #[inline(never)]
    pub fn lent_parameter<T: 'static>(&self, name: &'static str) -> Var<T> {
        self.parameter(name, self.ty::<T>(), Role::Lent, true)
    }

    /// Any other parameter.
    #[inline(never)]
    pub fn view_parameter<V: View>(&self, name: &'static str) -> Var<V> {
        self.parameter(name, self.ty::<V::Element>(), V::ROLE, false)
    }

    /// Calls a function that returns an `R`.
    #[inline(never)]
    pub fn call<R>(&self, function: FunctionId, args: &[Handle]) -> Val<R> {
        self.val(self.call_with(function, self.take_all(args)))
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

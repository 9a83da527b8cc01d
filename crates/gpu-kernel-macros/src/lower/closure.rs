//! Lowers closures. Each call of one is its body, written out; and so is each time that one is passed on.

use std::collections::BTreeSet;
use std::rc::Rc;

use proc_macro2::Span;
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::{Error, Expr as Syn, Result, ReturnType, parse_quote};

use super::meaning::{Callable, Closure, Use};
use super::{Lowering, Meaning, bare, untyped};
use crate::names::{is_capitalised, local, words};
use crate::signature::Form;
use crate::tree::{Callee, Expr, Kind, Reference, VarId, Variable};

impl Lowering<'_> {
    /// The closure that `expr` is or names, if any.
    pub(super) fn closure(
        &mut self,
        expr: &Syn,
        how: Use,
        statements: &mut Vec<Expr>,
    ) -> Result<Option<Callable>> {
        let mut closure = match bare(expr) {
            Syn::Closure(syntax) => self.written(syntax, how)?,
            Syn::Reference(inner) if !matches!(bare(&inner.expr), Syn::Closure(_)) => {
                return self.closure(&inner.expr, Use::Borrowed, statements);
            }
            Syn::Reference(inner) => return self.closure(&inner.expr, how, statements),
            Syn::Path(path) if self.hides_function(&path.path) => match self.meaning(&path.path) {
                Some(Meaning::Closure(Callable::Closure(it))) if how != Use::Borrowed => (*it).clone(),
                Some(Meaning::Closure(callable)) => return Ok(Some(callable)),
                Some(Meaning::Variable(id)) if self.variables[id].form == Form::Closure => {
                    return Ok(Some(Callable::Parameter(id)));
                }
                _ => return Ok(None),
            },
            _ => return Ok(None),
        };
        // It is moved or copied here, and with it all that it owns.
        for id in &mut closure.owned {
            let copy = self
                .counter(Kind::Var(*id).at(expr.span()), statements)
                .variable()
                .expect("it is a variable");
            let old = std::mem::replace(id, copy);
            let named =
                closure.scope.iter_mut().filter(|it| matches!(it.1, Meaning::Variable(it) if it == old));
            named.for_each(|(_, meaning)| *meaning = Meaning::Variable(copy));
        }
        Ok(Some(Callable::Closure(Rc::new(closure))))
    }

    fn written(&mut self, syntax: &syn::ExprClosure, how: Use) -> Result<Closure> {
        if let Some(it) = syntax.asyncness {
            return Err(Error::new(it.span, "kernel code cannot be `async`: remove it"));
        }
        let moved = syntax.capture.iter().flat_map(|_| words(syntax.body.to_token_stream()));
        let owned = moved.filter_map(|name| match self.scope.iter().rev().find(|it| it.0 == name)?.1 {
            Meaning::Variable(id) => Some(id),
            _ => None,
        });
        let can_change = |it: &Variable| it.mutable && !it.is_late && it.form == Form::Value;
        let owned =
            BTreeSet::from_iter(owned.filter(|&id| can_change(&self.variables[id]))).into_iter().collect();
        let witnesses =
            (how == Use::Named).then(|| (0..=syntax.inputs.len()).map(|_| self.witness()).collect());
        Ok(Closure {
            syntax: syntax.clone(),
            scope: self.scope.clone(),
            items: self.items.clone(),
            owned,
            witnesses,
        })
    }

    /// A closure, or the path of a function.
    pub(super) fn callable(&mut self, expr: &Syn, statements: &mut Vec<Expr>) -> Result<Callable> {
        match (self.closure(expr, Use::Passed, statements)?, bare(expr)) {
            (Some(closure), _) => Ok(closure),
            (None, Syn::Path(path)) if !self.hides_function(&path.path) => Ok(Callable::Path(path.clone())),
            _ => {
                Err(Error::new_spanned(expr, "write a closure here, or the path of a `#[kernel_fn]` helper"))
            }
        }
    }

    pub(super) fn apply(&mut self, callable: &Callable, args: Vec<Expr>, span: Span) -> Result<Expr> {
        match callable {
            Callable::Parameter(id) => {
                Ok(Kind::Call { callee: Callee::Closure(*id), generics: Default::default(), args }.at(span))
            }
            Callable::Path(path) => {
                let names = Vec::from_iter((0..args.len()).map(|at| local(&format!("argument{at}"))));
                let call = parse_quote!(#path(#(#names),*));
                self.with_only(
                    names.into_iter().zip(args.into_iter().map(Meaning::Borrowed)).collect(),
                    |this| this.call(&call),
                )
            }
            Callable::Closure(closure) => {
                let (items, targets) = (
                    std::mem::replace(&mut self.items, closure.items.clone()),
                    std::mem::take(&mut self.targets),
                );
                let id = self.loop_id();
                let outer = self.closure.replace(id);
                let body = self.with_only(closure.scope.clone(), |this| this.write_out(closure, args, span));
                (self.items, self.targets, self.closure) = (items, targets, outer);
                body
            }
        }
    }

    fn write_out(
        &mut self,
        Closure { syntax, witnesses, .. }: &Closure,
        args: Vec<Expr>,
        span: Span,
    ) -> Result<Expr> {
        if args.len() != syntax.inputs.len() {
            let why = format!(
                "this closure is given {} argument(s), but takes {}",
                args.len(),
                syntax.inputs.len()
            );
            return Err(Error::new(span, why));
        }
        let tie = |at: usize, value: Expr| match witnesses {
            Some(all) if value.yields() => Kind::Tie(all[at], value.into()).at(span),
            _ => value,
        };
        let mut statements = Vec::new();
        for (at, (pattern, arg)) in syntax.inputs.iter().zip(args).enumerate() {
            let is_data = !self.lends(&arg) && !self.form(&arg).is_view() && untyped(pattern).1.is_none();
            self.bind_pattern(pattern, if is_data { tie(at, arg) } else { arg }, &mut statements)?;
        }
        let (mut body, id) = (self.value(&syntax.body)?, self.closure.expect("it is in a closure"));
        if body.any(&|it| matches!(it.kind, Kind::Break(target, _) if target == id)) {
            body = Expr::labelled(id, body);
        }
        if let ReturnType::Type(_, ty) = &syntax.output {
            body = self.temporary(body, &mut statements);
            self.variables.last_mut().expect("it was just made").ty = self.variable_type(Some(ty))?;
        }
        Ok(Expr::block(statements, Some(tie(syntax.inputs.len(), body)), span))
    }

    /// `arg` as an argument for an `impl Fn`, if it is a closure.
    pub(super) fn closure_argument(&mut self, arg: &Syn, may_be_a_path: bool) -> Result<Option<Expr>> {
        let (span, mut captured) = (arg.span(), Vec::new());
        let is_function = |path: &syn::Path| {
            path.segments.last().is_some_and(|it| {
                !is_capitalised(&it.ident) || it.ident.to_string().contains(char::is_lowercase)
            })
        };
        let (callable, types) = match (self.closure(arg, Use::Passed, &mut captured)?, bare(arg)) {
            (Some(Callable::Parameter(id)), _) => return Ok(Some(Kind::Var(id).at(span))),
            (Some(Callable::Closure(it)), _) => {
                let types = it.syntax.inputs.iter().map(|input| self.variable_type(untyped(input).1));
                (Callable::Closure(it.clone()), types.collect::<Result<_>>()?)
            }
            (_, Syn::Path(it))
                if may_be_a_path && !self.hides_function(&it.path) && is_function(&it.path) =>
            {
                (Callable::Path(it.clone()), vec![None])
            }
            _ => return Ok(None),
        };
        let params = Vec::from_iter(types.into_iter().map(|ty| {
            let id = self.unnamed(false);
            self.variables[id].ty = ty;
            id
        }));
        let args = params.iter().map(|&id| Kind::Var(id).at(span).with(Reference::Copy)).collect();
        let body = self.apply(&callable, args, span)?;
        // Each call takes its copies anew, which is the same unless it changes them.
        if captured.iter().any(|it| matches!(it.kind, Kind::Let(copy, _) if changes(&body, copy))) {
            return Err(Error::new(
                span,
                "this closure may change what it has taken: remove `move`, or name it with `let` and pass `&mut` it",
            ));
        }
        Ok(Some(Kind::Closure(params, Expr::block(captured, Some(body), span).into()).at(span)))
    }
}

/// Whether `body` may change the variable.
fn changes(body: &Expr, variable: VarId) -> bool {
    body.any(&|it| matches!(&it.kind, Kind::Assign { place, .. } | Kind::Lend(place) if place.root() == Some(variable)))
}

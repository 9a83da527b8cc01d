//! Lowers calls: of methods, associated functions, `#[kernel_fn]` helpers and closures.

use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{Error, Expr as Syn, Ident, PathArguments, Result, Type, parse_quote};

use super::meaning::{Operand, Use};
use super::sugar::Otherwise;
use super::{Lowering, bare};
use crate::known;
use crate::names::{is_capitalised, path_finder};
use crate::signature::{Form, NO_HEAP, PRIMITIVES};
use crate::tree::{Assignment, Callee, Expr, Kind, Reference, WitnessId};

/// Whether a name in lower case is that of a type. Without the feature, a module may be called `f16`.
fn is_number(name: &Ident) -> bool {
    PRIMITIVES.iter().any(|it| name == it) || cfg!(feature = "half") && (name == "f16" || name == "bf16")
}

/// The library's methods whose last argument is a function of one value, which may be given by its path.
const TAKE_A_FUNCTION: [&str; 10] = [
    "fill_with",
    "map",
    "and_then",
    "filter",
    "is_some_and",
    "is_none_or",
    "is_ok_and",
    "map_or",
    "map_err",
    "partition_point",
];

const NO_RECURSION: &str = "kernel code cannot recurse: write a loop, with a local array as its stack";

impl Lowering<'_> {
    pub(super) fn method(
        &mut self,
        receiver: Expr,
        call: &syn::ExprMethodCall,
        statements: &mut Vec<Expr>,
    ) -> Result<Operand> {
        if let Some(items) = self.iterator_of(&receiver, call, statements)? {
            return Ok(Operand::Iterator(items));
        }
        let span = call.method.span();
        let value = match (call.method.to_string().as_str(), call.args.len()) {
            ("into", 0) => Expr::operator("from", [receiver], span),
            ("clone", 0) => Expr::block(Vec::new(), Some(receiver.with(Reference::Copy)), span),
            ("unwrap", 0) => {
                let message = "called `unwrap()` on a `None` or an `Err`".into();
                self.unwrap(receiver, Otherwise::Fail(message), span)?
            }
            ("expect", 1) => {
                self.unwrap(receiver, Otherwise::Fail(super::sugar::message(&call.args[0])?), span)?
            }
            _ => self.dispatch(receiver.with(Reference::Copy), call)?,
        };
        Ok(Operand::Value(value))
    }

    /// A witness for a function that may have loops.
    fn witness_of(&mut self, name: &Ident) -> Option<WitnessId> {
        (!known::is_short(name)).then(|| self.witness())
    }

    /// Only rustc knows whether the method takes `&mut self`. So a receiver that could be changed is lent.
    fn dispatch(&mut self, mut receiver: Expr, call: &syn::ExprMethodCall) -> Result<Expr> {
        let (name, span, mut statements) = (&call.method, call.method.span(), Vec::new());
        let mut rest = Vec::new();
        for (at, arg) in call.args.iter().enumerate() {
            let is_function = at + 1 == call.args.len() && TAKE_A_FUNCTION.iter().any(|known| name == known);
            rest.push(self.argument(arg, is_function)?);
        }
        let can_change = match receiver.root().map(|id| &self.variables[id]) {
            _ if known::is_by_value(name, 1 + rest.len()) || self.form(&receiver).is_view() => false,
            Some(root) => root.mutable && !root.is_late || root.form.is_row_mut(),
            None => !receiver.is_in_constant(),
        };
        let is_in_use = |root| rest.iter().any(|arg: &Expr| arg.mentions(root));
        let is_copied = can_change
            && receiver.root().is_some_and(|root| is_in_use(root) || !receiver.indices().is_empty());
        let witness = if is_copied { Some(self.witness()) } else { self.witness_of(name) };
        let call = |receiver: Expr| {
            let receiver = if can_change { Kind::Lend(receiver.into()).at(span) } else { receiver };
            let (generics, args) = (call.turbofish.to_token_stream(), [vec![receiver], rest].concat());
            Kind::Call { callee: Callee::Method(name.clone(), witness), generics, args }.at(span)
        };
        let Some(method) = witness.filter(|_| is_copied) else { return Ok(call(receiver)) };
        self.pin(&mut receiver, &mut statements);
        let copy = self.counter(receiver.clone(), &mut statements);
        let result = self.temporary(call(copy.clone()), &mut statements);
        let how = Assignment::PutBack(method);
        statements.push(Kind::Assign { place: receiver.into(), how, value: copy.into() }.at(span));
        Ok(Expr::block(statements, Some(result), span))
    }

    pub(super) fn call(&mut self, call: &syn::ExprCall) -> Result<Expr> {
        let (span, mut statements) = (call.func.span(), Vec::new());
        let refuse = |why: &str| Err(Error::new_spanned(&call.func, why));
        if let Some(closure) = self.closure(&call.func, Use::Borrowed, &mut statements)? {
            let args = call.args.iter().map(|arg| self.expr(arg)).collect::<Result<_>>()?;
            return Ok(Expr::block(statements, Some(self.apply(&closure, args, span)?), span));
        }
        let (owned, mut path) = match bare(&call.func) {
            Syn::Path(it) if !self.hides_function(&it.path) => {
                (it.qself.clone(), self.host_path(it.path.clone()))
            }
            _ => return refuse("kernel code calls closures, and functions by their paths"),
        };
        let names: Vec<Ident> = path.segments.iter().map(|segment| segment.ident.clone()).collect();
        match &names[..] {
            [.., owner, _] if ["Vec", "Box", "String"].iter().any(|name| owner == name) => {
                return refuse(NO_HEAP);
            }
            _ if owned.is_some() => return self.associated(owned, path, call),
            [.., last] if is_capitalised(last) => return Ok(self.numbered(Some(path), &call.args)?.at(span)),
            [.., owner, _] if is_capitalised(owner) || owner == "__Me" || is_number(owner) => {
                return self.associated(None, path, call);
            }
            [only] if Some(only) == self.name => return refuse(NO_RECURSION),
            [module, last] if module == "self" && Some(last) == self.name => return refuse(NO_RECURSION),
            _ => {}
        }
        let last =
            path.segments.last_mut().map(|last| std::mem::replace(&mut last.arguments, PathArguments::None));
        let callee = self.callees.iter().position(|it| quote!(#it).to_string() == quote!(#path).to_string());
        let callee = callee.unwrap_or_else(|| {
            self.callees.push(path);
            self.callees.len() - 1
        });
        let args = match Vec::from_iter(call.args.iter().map(bare))[..] {
            [Syn::Range(range), passes] => self.range_arguments(range, passes)?,
            _ => self.arguments(call)?,
        };
        Ok(Kind::Call { callee: Callee::Helper(callee), generics: quote!(#last), args }.at(span))
    }

    /// What `sum_over` and its like take: a mark that no other function does, the bounds, and the closure.
    fn range_arguments(&mut self, range: &syn::ExprRange, passes: &Syn) -> Result<Vec<Expr>> {
        let (Some(start), syn::RangeLimits::HalfOpen(_), Some(end)) =
            (&range.start, range.limits, &range.end)
        else {
            return Err(Error::new_spanned(range, "kernel code passes a range only as `start..end`"));
        };
        let mark = Kind::Const(quote!(__lang::RangeOf {})).at(range.span());
        let args = vec![mark, self.expr(start)?, self.expr(end)?, self.argument(passes, true)?];
        if matches!(args[3].kind, Kind::Closure(..)) || self.form(&args[3]) == Form::Closure {
            return Ok(args);
        }
        Err(Error::new_spanned(range, super::expr::NO_ITERATOR_VALUES))
    }

    /// `V3::new(..)`, `f32::sqrt(x)`, `u64::from(x)`, `<T as Trait>::function()` and their like.
    fn associated(
        &mut self,
        qself: Option<syn::QSelf>,
        path: syn::Path,
        call: &syn::ExprCall,
    ) -> Result<Expr> {
        let mut path = syn::ExprPath { attrs: Vec::new(), qself, path };
        let segments = &mut path.path.segments;
        let (count, last) = (segments.len(), segments.last_mut().expect("a path has a name"));
        let (name, span) = (last.ident.clone(), last.ident.span());
        match (name.to_string().as_str(), call.args.len()) {
            // It depends on nothing, so the host can work it out.
            ("default", 0) => {
                return Ok(Expr::block(Vec::new(), Some(Kind::Const(quote!(#path())).at(span)), span));
            }
            ("from", 1) => {
                let (colons, owner) =
                    (path.path.leading_colon, Vec::from_iter(path.path.segments.iter().take(count - 1)));
                let result: Option<Type> = match &path.qself {
                    Some(it) => Some((*it.ty).clone()),
                    None => owner
                        .last()
                        .is_some_and(|it| it.ident != "From")
                        .then(|| parse_quote!(#colons #(#owner)::*)),
                };
                let args = vec![self.expr(&call.args[0])?];
                return Ok(Kind::Operator { name: "from", args, result: result.map(Box::new) }.at(span));
            }
            _ => {}
        }
        let generics = std::mem::replace(last, path_finder(&name).into()).arguments.into_token_stream();
        let callee = Callee::Path(quote!(#path), self.witness_of(&name));
        Ok(Kind::Call { callee, generics, args: self.arguments(call)? }.at(span))
    }

    fn arguments(&mut self, call: &syn::ExprCall) -> Result<Vec<Expr>> {
        call.args.iter().map(|arg| self.argument(arg, false)).collect()
    }

    fn argument(&mut self, arg: &Syn, may_be_a_path: bool) -> Result<Expr> {
        if let Some(closure) = self.closure_argument(arg, may_be_a_path)? {
            return Ok(closure);
        }
        let mut value = self.expr(arg)?;
        let is_mutable = value.references.pop_if(|last| *last == Reference::Mutable).is_some();
        let is_lent = is_mutable || value.references.is_empty() && self.form(&value) == Form::ElementMut;
        Ok(if is_lent { Kind::Lend(value.into()).at(arg.span()) } else { value })
    }
}

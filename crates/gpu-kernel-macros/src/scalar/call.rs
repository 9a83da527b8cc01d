//! Writes calls, and the closures that are passed to them.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::Ident;

use super::{Scalar, inline, tied};
use crate::names::{called, finder, local};
use crate::signature::Form;
use crate::tree::{Callee, Expr, Kind, Reference};

impl Scalar<'_> {
    /// A reference to what `expr` names. In a lane, that may be the pass's own copy.
    pub(super) fn borrowed(&mut self, expr: &Expr) -> TokenStream {
        let (span, group, tokens) = (expr.span, local("group"), self.expr(expr));
        let reference = quote_spanned!(span=> &(#tokens));
        if self.is_lane() && !expr.is_in_constant() {
            quote_spanned!(span=> #group.detached(#reference))
        } else {
            reference
        }
    }

    /// Every argument is passed by reference, so that rustc makes an array into a slice where the callee takes one.
    fn argument(&mut self, arg: &Expr) -> TokenStream {
        let span = arg.span;
        match &arg.kind {
            Kind::Lend(place) if place.root().is_some() => {
                let place = self.place(place, false);
                quote_spanned!(span=> &mut #place)
            }
            Kind::Lend(value) => {
                let value = self.expr(value);
                quote_spanned!(span=> &mut { #value })
            }
            Kind::Var(id) if self.variables[*id].form == Form::Closure => {
                let closure = self.variable(*id, span);
                quote_spanned!(span=> &mut #closure)
            }
            Kind::Closure(params, body) => {
                self.closures += 1;
                let (body, types) = (self.expr(body), params.iter().map(|&id| self.variables[id].ty.iter()));
                let params = params.iter().zip(types).map(|(&id, ty)| {
                    let binding = self.binding(id);
                    quote!(#binding #(: #ty)*)
                });
                let (cx, params, inline) = (local("cx"), Vec::from_iter(params), inline());
                self.closures -= 1;
                quote_spanned!(span=> #inline |#cx: &__lang::Status, #(#params),*| { #body })
            }
            _ if arg.is_in_constant() && !arg.is_in_field()
                || arg.references.last() == Some(&Reference::Borrow) =>
            {
                self.borrowed(arg)
            }
            _ => {
                let value = self.expr(arg);
                if arg.is_place() || arg.is_in_field() {
                    quote_spanned!(span=> &{ #value })
                } else {
                    quote_spanned!(span=> &(#value))
                }
            }
        }
    }

    pub(super) fn call(
        &mut self,
        callee: &Callee,
        generics: &TokenStream,
        args: &[Expr],
        span: Span,
    ) -> TokenStream {
        let [cx, value, receiver] = ["cx", "value", "receiver"].map(local);
        if let Callee::Closure(id) = callee {
            let (closure, args) = (self.variable(*id, span), self.all(args));
            let names = Vec::from_iter((0..args.len()).map(|at| local(&format!("argument{at}"))));
            return quote_spanned!(span=> (match (#(#args,)*) { (#(#names,)*) => #closure(#cx, #(#names),*) }));
        }
        let lends = args.iter().any(|arg| matches!(arg.kind, Kind::Lend(_)));
        let args = Vec::from_iter(args.iter().map(|arg| self.argument(arg)));
        let call = match callee {
            Callee::Method(name, id) => {
                let (finder, first, rest) = (finder(name), &args[0], &args[1..]);
                let found = tied(quote_spanned!(span=> (&*#receiver).#finder()), *id);
                quote_spanned!(span=> (match (#first) { #receiver => #found.item #generics(#cx, #receiver, #(#rest),*) }))
            }
            _ => {
                let found = statically(callee, called, span);
                quote_spanned!(span=> #found.item #generics(#cx, #(#args),*))
            }
        };
        // An element of a row is lent through a guard, which must not outlive the call.
        if lends { quote_spanned!(span=> ({ let #value = #call; #value })) } else { call }
    }
}

/// The value of the hidden type of a helper, which has this `name`, or of an associated function.
pub(crate) fn statically(callee: &Callee, name: fn(usize) -> Ident, span: Span) -> TokenStream {
    match callee {
        Callee::Helper(id) => {
            let name = name(*id);
            quote_spanned!(span=> (#name {}))
        }
        Callee::Path(path, id) => tied(quote_spanned!(span=> #path()), *id),
        _ => unreachable!("the others are found through a value"),
    }
}

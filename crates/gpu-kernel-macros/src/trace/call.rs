//! Traces calls, and the closures that are passed to them.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};

use super::{Destination, Trace, generated};
use crate::names::{callee, finder, local, numbered};
use crate::scalar::{statically, tied};
use crate::signature::Form;
use crate::tree::{Callee, Expr, Kind, Reference};

impl Trace<'_> {
    /// What is passed for an argument. Nothing can change what is borrowed before the call, so that is not read yet.
    fn argument(&mut self, arg: &Expr, is_last: bool) -> TokenStream {
        let (span, cx) = (generated(arg.span), local("cx"));
        let value = match &arg.kind {
            Kind::Var(id) if self.variables[*id].form == Form::Closure => {
                return numbered(*id).into_token_stream();
            }
            Kind::Lend(place) if place.root().is_some() => self.place(place, true),
            Kind::Lend(value) => {
                let value = self.value(value);
                quote_spanned!(span=> #cx.place(#cx.bind("", true, #value)))
            }
            Kind::Closure(params, body) => {
                let (result, passed) =
                    (self.temporary(), Vec::from_iter(params.iter().map(|_| self.temporary())));
                let binds = params.iter().zip(&passed).map(|(&id, passed)| {
                    let (variable, ty) =
                        (numbered(id), self.variables[id].ty.as_ref().map_or(quote!(_), |ty| quote!(#ty)));
                    quote!(let #variable = #cx.bind::<#ty>("", false, #passed.passed().again());)
                });
                let (binds, mut nodes) = (TokenStream::from_iter(binds), 0usize);
                body.walk(&mut |_| nodes += 1);
                let ty = if body.yields() || body.diverges() { quote!(_) } else { quote!(()) };
                let body = self.flow(body, &Destination::Variable(result.clone()));
                let summary = quote!(__lang::Summary::new(__lang::Loops::No, 0, #nodes, 0));
                return quote_spanned!(span=> &|#(#passed),*| #cx.inlined::<#ty>(#summary, "a closure", &|#result| { #binds #body }));
            }
            _ if is_last || arg.is_in_constant() || arg.references.last() == Some(&Reference::Borrow) => {
                self.place(arg, false)
            }
            _ => self.value(arg),
        };
        quote_spanned!(span=> #value.passed())
    }

    pub(super) fn call(
        &mut self,
        target: &Callee,
        generics: &TokenStream,
        args: &[Expr],
        span: Span,
    ) -> TokenStream {
        let [cx, receiver, it] = ["cx", "receiver", "it"].map(local);
        if let Callee::Closure(id) = target {
            let (closure, args) = (numbered(*id), self.values(args));
            return quote_spanned!(span=> #closure(#(#args),*));
        }
        let is_alone = args.len() == 1 && matches!(target, Callee::Method(..));
        let args = Vec::from_iter(args.iter().map(|arg| self.argument(arg, is_alone)));
        let Callee::Method(name, id) = target else {
            let found = statically(target, callee, span);
            return quote_spanned!(span=> #found.trace #generics(#cx, #(#args),*));
        };
        let (finder, first, rest) = (finder(name), &args[0], &args[1..]);
        let found = tied(quote_spanned!(span=> __lang::found(#receiver.ty(), |#it| (&*#it).#finder())), *id);
        quote_spanned!(span=> (match #first { #receiver => #found.trace #generics(#cx, #receiver, #(#rest),*) }))
    }
}

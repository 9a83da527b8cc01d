//! The methods that run an iterator to a value, each written as kernel code around a `for`.

use proc_macro2::Span;
use quote::{quote, quote_spanned};
use syn::{Error, Ident, Result};

use super::meaning::Iter;
use super::{Lowering, Meaning};
use crate::tree::{Expr, Kind};

impl Lowering<'_> {
    pub(super) fn consume(
        &mut self,
        items: Iter,
        call: &syn::ExprMethodCall,
        before: &mut Vec<Expr>,
    ) -> Result<Expr> {
        let (name, span) = (call.method.to_string(), Span::mixed_site().located_at(call.method.span()));
        let (some, none) = (
            quote_spanned!(span=> ::core::option::Option::Some),
            quote_spanned!(span=> ::core::option::Option::None),
        );
        let ty = call.turbofish.iter().flat_map(|it| it.args.first()).map(|ty| quote!(: #ty)).next();
        let best = |key, keeps| {
            quote_spanned! {span=>
                let mut __best = #none;
                for __item in __items {
                    let __key = #key;
                    if __best.is_none() {
                        __best = #some((__key, __item));
                    } else if let #some((__best_key, _)) = __best && !(#keeps) {
                        __best = #some((__key, __item));
                    }
                }
                if let #some((_, __item)) = __best { #some(__item) } else { #none }
            }
        };
        let code = match (name.as_str(), call.args.len()) {
            ("sum", 0) => quote_spanned! {span=>
                let mut __total #ty = __zero;
                for __item in __items { __total = __total + __item; }
                __total
            },
            ("product", 0) => quote_spanned! {span=>
                let mut __total #ty = __one;
                for __item in __items { __total = __total * __item; }
                __total
            },
            ("fold", 2) => quote_spanned! {span=>
                let mut __total = __start;
                for __item in __items { __total = __function(__total, __item); }
                __total
            },
            ("count", 0) => quote_spanned! {span=>
                let mut __count = 0usize;
                for _ in __items { __count += 1; }
                __count
            },
            ("for_each", 1) => quote_spanned!(span=> for __item in __items { __function(__item); }),
            ("any", 1) => quote_spanned! {span=>
                let mut __any = false;
                for __item in __items { if __function(__item) { __any = true; break; } }
                __any
            },
            ("all", 1) => quote_spanned! {span=>
                let mut __all = true;
                for __item in __items { if !__function(__item) { __all = false; break; } }
                __all
            },
            ("position", 1) => quote_spanned! {span=>
                let (mut __found, mut __at) = (#none, 0usize);
                for __item in __items { if __function(__item) { __found = #some(__at); break; } __at += 1; }
                __found
            },
            ("find", 1) => quote_spanned! {span=>
                let mut __found = #none;
                for __item in __items { if __function(&__item) { __found = #some(__item); break; } }
                __found
            },
            // Of equal items, Rust gives the first as the least and the last as the greatest.
            ("min", 0) => best(quote_spanned!(span=> __item), quote_spanned!(span=> __best_key <= __key)),
            ("max", 0) => best(quote_spanned!(span=> __item), quote_spanned!(span=> __best_key > __key)),
            ("min_by_key", 1) => {
                best(quote_spanned!(span=> __function(&__item)), quote_spanned!(span=> __best_key <= __key))
            }
            ("max_by_key", 1) => {
                best(quote_spanned!(span=> __function(&__item)), quote_spanned!(span=> __best_key > __key))
            }
            _ => {
                let why = format!(
                    "iterators in kernel code have no `{name}` with {} argument(s): do its work in a `for` loop",
                    call.args.len()
                );
                return Err(Error::new(call.method.span(), why));
            }
        };
        let constant = |name| {
            Meaning::Borrowed(
                Kind::Const(quote_spanned!(span=> __lang::operators::Identities::#name())).at(span),
            )
        };
        let mut names = vec![
            ("__items", self.named_iterator(items)),
            ("__zero", constant(quote!(zero))),
            ("__one", constant(quote!(one))),
        ];
        if call.args.len() == 2 {
            names.push(("__start", Meaning::Borrowed(self.value(&call.args[0])?)));
        }
        if let Some(function) = call.args.last() {
            names.push(("__function", Meaning::Closure(self.callable(function, before)?)));
        }
        let names = names.into_iter().map(|(name, meaning)| (Ident::new(name, span), meaning)).collect();
        self.with_only(names, |this| this.block(&syn::parse_quote_spanned!(span=> { #code })))
    }
}

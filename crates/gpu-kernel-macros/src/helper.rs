//! Expands `#[kernel_fn]`: the function for the host, and a type of the same name for kernels.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};

use crate::function::Function;
use crate::head::{host_attributes, keeps_its_body};
use crate::names::{local, parameter};
use crate::scalar::inline;
use crate::signature::Form;

pub(crate) fn expand(function: &Function) -> TokenStream {
    let (lang, syntax, name) = (&function.setting.lang, &function.syntax, &function.syntax.sig.ident);
    let (visibility, attributes, added) =
        (&syntax.vis, function.attributes(&["inline", "cold"], false), host_attributes());
    let (signature, body) =
        function.heads().on_host(&syntax.sig, quote!(<#name as #lang::KernelFn>::BODY.item));
    let on_host = match keeps_its_body(&syntax.sig) {
        true => quote!(#[allow(dead_code)] #syntax),
        false => quote!(#(#attributes)* #added #visibility #signature #body),
    };
    let (body, apart, combine) = (body_type(function), apart(function), combine(function));
    let body = function.unnamed(quote! {
        #body
        #apart
        #combine

        #[diagnostic::do_not_recommend]
        impl __lang::KernelFn for #name {
            type Body = __Body;
            const BODY: __Body = __Body {};
        }
    });
    quote! {
        #on_host

        #[doc(hidden)]
        #[derive(Debug)]
        #[allow(non_camel_case_types, dead_code)]
        #visibility struct #name {}

        #body
    }
}

/// Declares `__Body`, the hidden type of a kernel or a helper. Mutual recursion makes its summary depend on itself, so
/// the name of that is for the error.
pub(crate) fn body_type(function: &Function) -> TokenStream {
    let (cx, summary, expansions) = (local("cx"), function.summary(), function.expansions(true));
    let (generics, _, bounds) = function.signature.generics.split_for_impl();
    let define = function.is_defined().then(|| function.definition()).into_iter();
    quote! {
        #[doc(hidden)]
        #[derive(Clone, Copy)]
        pub struct __Body {}

        impl __Body {
            pub const HELPERS_MUST_NOT_CALL_EACH_OTHER_IN_A_CIRCLE: __lang::Summary = #summary;
            const SUMMARY: __lang::Summary = Self::HELPERS_MUST_NOT_CALL_EACH_OTHER_IN_A_CIRCLE;

            #expansions

            #(
                #[allow(warnings, overflowing_literals)]
                pub fn define #generics(#cx: &__lang::Tracer) -> __lang::FunctionId #bounds { #define }
            )*
        }
    }
}

/// The version of a helper that stays a function of its own.
fn apart(function: &Function) -> TokenStream {
    let (cx, inline, heads, turbofish) =
        (local("cx"), inline(), function.heads(), function.signature.turbofish());
    let (item, args) = (heads.item(), (0..function.signature.params.len()).map(parameter));
    let lanes = heads
        .has_lanes()
        .then(|| (heads.lanes(), function.lanes(false)))
        .map(|(head, code)| quote!(#inline pub #head { #code }));
    quote! {
        #[doc(hidden)]
        #[derive(Clone, Copy)]
        pub struct __Apart {}

        #[allow(warnings)]
        impl __Apart {
            #[inline]
            pub #item {
                __lang::apart(#inline move || (__Body {}).item #turbofish(#cx, #(#args),*))
            }

            #lanes
        }

        impl __lang::Called<false> for __Body {
            type Version = __Body;
        }

        impl __lang::Called<true> for __Body {
            type Version = __Apart;
        }
    }
}

/// Makes a helper of the shape `(T, T) -> T` a reduction.
fn combine(function: &Function) -> Option<TokenStream> {
    let output = &function.signature.output;
    let spelled = output.to_token_stream().to_string();
    let fits = |param: &crate::signature::Param| {
        param.form == Form::Value && param.ty.to_token_stream().to_string() == spelled
    };
    let named = crate::names::words(quote!(#output));
    let mut generics = function.signature.generics.clone();
    let all_named = (generics.type_params().map(|it| &it.ident))
        .chain(generics.const_params().map(|it| &it.ident))
        .all(|name| named.contains(name));
    if function.signature.params.len() != 2
        || !function.signature.params.iter().all(fits)
        || !all_named
        || generics.lifetimes().next().is_some()
    {
        return None;
    }
    let (cx, turbofish, inline) = (local("cx"), function.signature.turbofish(), inline());
    // The unused lifetime puts off the check, so that a helper on tuples is just not a reduction.
    generics.make_where_clause().predicates.push(syn::parse_quote!(for<'__any> #output: __lang::Pod));
    let (generics, _, bounds) = generics.split_for_impl();
    let ([left, right], name) = (["left", "right"].map(local), &function.syntax.sig.ident);
    Some(quote! {
        impl #generics __lang::Combine<#output> for #name #bounds {
            #inline
            fn combine(#left: #output, #right: #output) -> ::core::result::Result<#output, __lang::Cause> {
                let #cx = &__lang::Status::exact();
                #cx.result((__Body {}).item #turbofish(#cx, &#left, &#right))
            }

            fn define(#cx: &__lang::Tracer) -> __lang::FunctionId {
                __Body::define #turbofish(#cx)
            }
        }
    })
}

//! Expands `#[kernel_fn]`: the function for the host, and a type of the same name for kernels.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};

use crate::function::{Function, inline};
use crate::lanes::parameter;
use crate::names::local;
use crate::signature::Form;

pub(crate) fn expand(function: &Function) -> TokenStream {
    let (cx, library, turbofish) = (local("cx"), &function.library, function.turbofish());
    let (visibility, name, output) =
        (&function.syntax.vis, &function.syntax.sig.ident, &function.signature.output);
    let (generics, _, bounds) = function.syntax.sig.generics.split_for_impl();
    let attributes = function.attributes(&["inline", "cold"], false);
    let on_host =
        function.on_host(quote!(#(#attributes)* #visibility fn #name), quote!(#generics), quote!(#bounds));
    let names: Vec<_> = (0..function.signature.params.len()).map(parameter).collect();
    let types = function.signature.params.iter().map(|param| &param.ty);
    let combine = combine(function);
    let body = function.expand(quote! {
        impl __Body {
            pub fn trace #generics(#cx: &__lang::Tracer, #(#names: __lang::Val<#types>),*) -> __lang::Val<#output>
            #bounds
            {
                #cx.call(Self::define #turbofish(#cx), &[#(#names.handle()),*])
            }
        }

        impl #library::lang::KernelFn for #name {
            type Body = __Body;
        }

        #combine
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

/// Makes a helper of the shape `(T, T) -> T` a reduction.
fn combine(function: &Function) -> Option<TokenStream> {
    let output = &function.signature.output;
    let spelled = output.to_token_stream().to_string();
    let fits = |param: &crate::signature::Param| {
        param.form == Form::Value && param.ty.to_token_stream().to_string() == spelled
    };
    let named = crate::names::words(quote!(#output));
    let mut generics = function.syntax.sig.generics.clone();
    let all_named = (generics.type_params().map(|it| &it.ident))
        .chain(generics.const_params().map(|it| &it.ident))
        .all(|name| named.contains(name));
    if function.signature.params.len() != 2 || !function.signature.params.iter().all(fits) || !all_named {
        return None;
    }
    let (cx, library, turbofish, inline) = (local("cx"), &function.library, function.turbofish(), inline());
    // The unused lifetime puts off the check, so that a helper on tuples is just not a reduction.
    generics.make_where_clause().predicates.push(syn::parse_quote!(for<'__any> #output: __lang::Pod));
    let (generics, _, bounds) = generics.split_for_impl();
    let ([left, right], name) = (["left", "right"].map(local), &function.syntax.sig.ident);
    Some(quote! {
        impl #generics #library::lang::Combine<#output> for #name #bounds {
            #inline
            fn combine(#left: #output, #right: #output) -> ::core::result::Result<#output, __lang::Cause> {
                let #cx = &__lang::Status::exact();
                #cx.result(__Body::item #turbofish(#cx, #left, #right))
            }

            fn define(#cx: &__lang::Tracer) -> __lang::FunctionId {
                __Body::define #turbofish(#cx)
            }
        }
    })
}

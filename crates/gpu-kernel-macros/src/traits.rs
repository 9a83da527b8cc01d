//! Expands `#[kernel_fn]` on a trait, and on an `impl` of one.
//!
//! The expansions of a method are further items of its trait, so generic code finds them through its bounds. For the
//! traits of `std`, the library has twins that hold them.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::{Error, GenericParam, ImplItem, ItemFn, ItemImpl, ItemTrait, Result, TraitItem, Type, parse_quote};

use crate::function::{Function, Home, Setting, allowances, prepare};
use crate::generics;
use crate::head::{Heads, host_attributes, keeps_its_body};
use crate::method::{
    as_function, facts, finders, hidden_types, prepare_impl, run_on_host, type_receiver, with_self,
};
use crate::names::{local, parameter, replace_self};
use crate::signature::Signature;

/// Only a marked `impl` has it. One that is not would leave its kernels the trait's default methods.
fn mark() -> TokenStream {
    quote!(#[doc(hidden)] fn put_kernel_fn_on_this_impl())
}

fn may_loop(heads: &Heads<'_>) -> TokenStream {
    let name = heads.name_of("may_loop");
    quote!(#[doc(hidden)] fn #name() -> bool)
}

pub(crate) fn declare(mut block: ItemTrait, lang: &TokenStream) -> Result<TokenStream> {
    let tokens = block.to_token_stream();
    generics::add_all_twins(&mut block.generics, lang, &tokens);
    generics::add_twins(&quote!(Self), &mut block.supertraits, lang, false);
    block.supertraits.push(parse_quote!(::core::marker::Copy));
    block.colon_token = Some(Default::default());
    let (name, module, arguments) = (
        block.ident.clone(),
        format_ident!("__{}", block.ident),
        block.generics.split_for_impl().1.to_token_stream(),
    );
    let path = quote!(<Self as #name #arguments>);
    let setting = Setting {
        lang: lang.clone(),
        home: Home::Trait(path.clone()),
        generics: block.generics.clone(),
        is_operator: false,
        is_library: false,
    };
    // One type that stands for the trait's own and all of its parameters.
    let params = Vec::from_iter(block.generics.params.iter().map(|param| match param {
        GenericParam::Type(syn::TypeParam { ident, .. }) => quote!(#ident),
        GenericParam::Lifetime(syn::LifetimeParam { lifetime, .. }) => quote!(&#lifetime ()),
        GenericParam::Const(syn::ConstParam { ident, .. }) => quote!([(); #ident]),
    }));
    let mut outside = syn::Generics { where_clause: None, ..with_self(&block.generics, &quote!(__Me))? };
    outside.where_clause =
        block.generics.where_clause.as_ref().map(|it| with_self(it, &quote!(__Me))).transpose()?;
    outside.params.iter_mut().for_each(|param| {
        if let GenericParam::Type(it) = param {
            it.default = None
        }
    });
    outside.params.push(parse_quote!(__Me: #name #arguments));
    let (outside, _, bounds) = outside.split_for_impl();
    let (mut hidden, mut forwards, mut signatures) = (TokenStream::new(), TokenStream::new(), Vec::new());
    for item in &mut block.items {
        if let TraitItem::Type(it) = item {
            let name = &it.ident;
            generics::add_twins(&quote!(Self::#name), &mut it.bounds, lang, false);
        }
        let TraitItem::Fn(method) = item else { continue };
        prepare(&mut method.attrs, &mut method.sig, &method.default.to_token_stream(), lang);
        // Kernel code calls only its expansions.
        method.attrs.push(parse_quote!(#[allow(dead_code)]));
        hidden.extend(finders(
            &method.sig,
            &syn::Visibility::Inherited,
            &module,
            &quote!((Self, #(#params),*)),
        ));
        signatures.push(method.sig.clone());

        let mut written = with_self(&method.sig, &quote!(__Me))?;
        type_receiver(&mut written, &quote!(__Me));
        let (signature, ident, facts) = (Signature::parse(&written)?, &written.ident, facts(&method.sig)?);
        let heads = Heads { signature: &signature, name: ident, lang, is_kernel: false, in_trait: false };
        let (functions, loops) =
            (forward(&heads, &quote!(<__Me as #name #arguments>)), format_ident!("__may_loop_{}", ident));
        let ty = quote!(#module::#ident<(__Me, #(#params),*)>);
        forwards.extend(quote! {
            impl #outside #ty #bounds { #functions }
            impl #outside #lang::Method for #ty #bounds {
                #facts
                #[inline(always)]
                fn may_loop() -> bool { <__Me as #name #arguments>::#loops() }
            }
        });

        let Some(default) = &method.default else {
            hidden.extend(missing(&Heads {
                signature: &Signature::parse(&method.sig)?,
                in_trait: true,
                ..heads
            }));
            continue;
        };
        let syntax = ItemFn {
            attrs: method.attrs.clone(),
            vis: syn::Visibility::Inherited,
            modifiers: Default::default(),
            sig: method.sig.clone(),
            block: default.clone().into(),
        };
        let function = Function::new(syntax, setting.clone())?;
        hidden.extend([
            function.expansions(function.heads().method_has_lanes()),
            function.may_loop(may_loop(&function.heads())),
        ]);
        if !keeps_its_body(&method.sig) {
            let item = function.heads().name_of("item");
            let (signature, body) = function.heads().on_host(&method.sig, quote!(#path::#item));
            let (attributes, added) = (function.attributes(&["inline", "cold"], false), host_attributes());
            *method = parse_quote!(#(#attributes)* #added #signature #body);
        }
    }
    let (mark, types, allowances) = (mark(), hidden_types(&module, signatures.iter()), allowances());
    block.items.push(TraitItem::Verbatim(quote!(#[allow(dead_code)] #mark; #hidden)));
    Ok(quote!(#block #types #allowances const _: () = { #forwards };))
}

/// The methods of a hidden type, which call those of the trait at `path`.
fn forward(heads: &Heads<'_>, path: &TokenStream) -> TokenStream {
    let ([cx, mask, results], turbofish) =
        (["cx", "mask", "results"].map(local), heads.signature.turbofish());
    let (args, in_trait) = (
        Vec::from_iter((0..heads.signature.params.len()).map(parameter)),
        Heads { in_trait: true, ..*heads },
    );
    let lanes =
        heads.method_has_lanes().then(|| ("lanes", heads.lanes(), quote!(#cx, #mask, #(#args,)* #results)));
    let plain = quote!(#cx, #(#args),*);
    let all =
        [("item", heads.item(), plain.clone()), ("trace", heads.trace(), plain)].into_iter().chain(lanes);
    let all = all.map(|(expansion, head, args)| {
        let name = in_trait.name_of(expansion);
        quote!(#[inline(always)] pub #head { #path::#name #turbofish(#args) })
    });
    all.collect()
}

/// Defaults for the expansions of a method that has none, so that leaving it out gives only rustc's usual error.
fn missing(heads: &Heads<'_>) -> TokenStream {
    let lanes = heads.method_has_lanes().then(|| heads.lanes());
    let (all, allowances) =
        ([heads.item(), heads.trace(), may_loop(heads)].into_iter().chain(lanes), allowances());
    quote!(#(#[doc(hidden)] #[allow(unused_variables)] #allowances #all { ::core::unreachable!("a marked `impl` has its own") })*)
}

/// With `is_library`, the trait is the name of a twin, and the host gets nothing.
pub(crate) fn implement(mut block: ItemImpl, lang: &TokenStream, is_library: bool) -> Result<TokenStream> {
    let (Some((path, _)), None) = (block.trait_.clone(), block.modifiers.polarity) else {
        return Err(Error::new_spanned(block, "remove the `!`"));
    };
    let last = path.segments.last().expect("a path has a name");
    match last.ident.to_string().as_str() {
        // A kernel has the host call it.
        "Default" => return Ok(block.into_token_stream()),
        name if is_library || generics::has_twin(name) => return twin(block, last, lang, is_library),
        name @ ("IndexMut" | "Deref" | "DerefMut" | "PartialOrd" | "Ord" | "Iterator" | "Sum" | "Into"
        | "Drop") => {
            return Err(Error::new_spanned(
                last,
                format!("kernel code cannot use an `impl {name}`: write a method"),
            ));
        }
        _ => prepare_impl(&mut block, lang)?,
    }
    let path = quote!(<Self as #path>);
    let setting = Setting {
        lang: lang.clone(),
        home: Home::Trait(path.clone()),
        generics: block.generics.clone(),
        is_operator: false,
        is_library,
    };
    let (mark, mut hidden) = (mark(), TokenStream::new());
    for item in &mut block.items {
        let ImplItem::Fn(method) = item else { continue };
        let function = Function::new(as_function(method), setting.clone())?;
        let (heads, item) = (function.heads(), function.heads().name_of("item"));
        hidden.extend([function.expansions(heads.method_has_lanes()), function.may_loop(may_loop(&heads))]);
        run_on_host(method, &function, quote!(#path::#item));
    }
    block.items.push(ImplItem::Verbatim(quote!(#mark {} #hidden)));
    Ok(block.into_token_stream())
}

/// An `impl` of a trait of `std`, and one of its twin.
fn twin(
    mut block: ItemImpl,
    name: &syn::PathSegment,
    lang: &TokenStream,
    is_library: bool,
) -> Result<TokenStream> {
    let operands = if let syn::PathArguments::AngleBracketed(it) = &name.arguments {
        Vec::from_iter(&it.args)
    } else {
        vec![]
    };
    if matches!(*block.self_ty, Type::Reference(_))
        || operands.iter().any(|it| matches!(it, syn::GenericArgument::Type(Type::Reference(_))))
    {
        return Err(Error::new_spanned(
            name,
            "mark the `impl` for values instead: in kernel code it serves references too",
        ));
    }
    prepare_impl(&mut block, lang)?;
    let twin = if name.ident == "PartialEq" {
        quote!(#lang::operators::PartialEq)
    } else {
        quote!(#lang::operators::#name)
    };
    let path = quote!(<Self as #twin>);
    let setting = Setting {
        lang: lang.clone(),
        home: Home::Trait(path.clone()),
        generics: block.generics.clone(),
        is_operator: true,
        is_library,
    };
    let output = block
        .items
        .iter()
        .find_map(|it| if let ImplItem::Type(it) = it { Some(it.ty.clone()) } else { None });
    let mut hidden = TokenStream::from_iter(output.iter().map(|ty| quote!(type Out = #ty;)));
    for item in &mut block.items {
        let ImplItem::Fn(method) = item else { continue };
        if method.sig.ident == "ne" {
            return Err(Error::new_spanned(
                &method.sig,
                "in kernel code `!=` is the opposite of `==`: remove this",
            ));
        }
        let syntax =
            replace_self(as_function(method).into_token_stream(), &|rest| match (&output, rest.get(2)) {
                (Some(ty), Some(TokenTree::Ident(word))) if word == "Output" => {
                    rest.drain(..3).fold(quote!(#ty), |ty, _| ty)
                }
                _ => quote!(Self),
            });
        let function = Function::new(syn::parse2(syntax)?, setting.clone())?;
        let item = function.heads().name_of("item");
        hidden.extend(function.expansions(false));
        run_on_host(method, &function, quote!(#path::#item));
    }
    let (ty, (generics, _, bounds), allowances) =
        (&block.self_ty, block.generics.split_for_impl(), allowances());
    let on_host = (!is_library).then_some(&block);
    // An error about the user's own type should not list the library's.
    let unlisted = is_library.then(|| quote!(#[diagnostic::do_not_recommend]));
    Ok(quote!(#on_host #allowances #unlisted impl #generics #twin for #ty #bounds { #hidden }))
}

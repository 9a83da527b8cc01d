//! Expands `#[kernel_fn]` on an `impl` with no trait, and what every method needs: a hidden type, and a way to find it.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::visit_mut::VisitMut;
use syn::{
    Error, FnArg, Ident, ImplItem, ImplItemFn, ItemFn, ItemImpl, PathArguments, ReceiverKind, Result, Type,
    parse_quote,
};

use crate::function::{Function, Home, Setting, allowances, prepare};
use crate::generics::{self, Elided};
use crate::head::{host_attributes, keeps_its_body};
use crate::known;
use crate::names::{finder, path_finder, receiver_type, receiver_type_for, replace_self, snake_case};

/// The hidden types of some methods, each with one type parameter.
pub(crate) fn hidden_types<'a>(
    module: &Ident,
    methods: impl Iterator<Item = &'a syn::Signature>,
) -> TokenStream {
    let names = methods.map(|it| &it.ident);
    quote! {
        #[doc(hidden)]
        #[allow(non_snake_case, non_camel_case_types, missing_debug_implementations, unreachable_pub, dead_code)]
        #[allow(clippy::all, clippy::pedantic)]
        mod #module {#(
            pub struct #names<T>(pub ::core::marker::PhantomData<fn() -> T>);

            impl<T> ::core::clone::Clone for #names<T> {
                fn clone(&self) -> Self { *self }
            }

            impl<T> ::core::marker::Copy for #names<T> {}
        )*}
    }
}

/// The functions that give a method's hidden type: by its path, and by its receiver if it has one.
pub(crate) fn finders(
    method: &syn::Signature,
    visibility: &syn::Visibility,
    module: &Ident,
    owner: &TokenStream,
) -> TokenStream {
    let name = &method.ident;
    let receiver = method.receiver().map(|_| (finder(name), quote!(&self)));
    let finders = receiver.into_iter().chain([(path_finder(name), quote!())]).map(|(finder, receiver)| {
        quote! {
            #[doc(hidden)]
            #[inline(always)]
            #[allow(dead_code, non_snake_case, clippy::all, clippy::pedantic)]
            #visibility fn #finder(#receiver) -> #module::#name<#owner> { #module::#name(::core::marker::PhantomData) }
        }
    });
    finders.collect()
}

/// The items of the library's `Method` but `may_loop`.
pub(crate) fn facts(method: &syn::Signature) -> Result<TokenStream> {
    let changes = method
        .receiver()
        .is_some_and(|it| matches!(receiver_type(it), Type::Reference(it) if it.mutability.is_some()));
    if changes && known::is_by_value(&method.ident, method.inputs.len()) {
        let why = format!(
            "in kernel code `{}` takes `self` by value, as a number's does: give this another name",
            method.ident
        );
        return Err(Error::new_spanned(&method.ident, why));
    }
    Ok(quote! {
        const THE: Self = Self(::core::marker::PhantomData);
        const CHANGES: bool = #changes;
    })
}

/// `syntax` with `ty` for `Self`.
pub(crate) fn with_self<T: syn::parse::Parse + ToTokens>(syntax: &T, ty: &TokenStream) -> Result<T> {
    syn::parse2(replace_self(syntax.to_token_stream(), &|_| ty.clone()))
}

/// Gives the receiver its type, which `with_self` does not see as it is not written.
pub(crate) fn type_receiver(signature: &mut syn::Signature, ty: &TokenStream) {
    if let Some(FnArg::Receiver(receiver)) = signature.inputs.first_mut() {
        receiver.kind = ReceiverKind::Typed(Default::default(), receiver_type_for(receiver, ty).into());
    }
}

pub(crate) fn as_function(method: &ImplItemFn) -> ItemFn {
    ItemFn {
        attrs: method.attrs.clone(),
        vis: method.vis.clone(),
        modifiers: method.modifiers.clone(),
        sig: method.sig.clone(),
        block: method.block.clone().into(),
    }
}

/// Makes `method` run `item` on the host.
pub(crate) fn run_on_host(method: &mut ImplItemFn, function: &Function, item: TokenStream) {
    if !keeps_its_body(&method.sig) {
        let (signature, body) = function.heads().on_host(&method.sig, item);
        let (attributes, visibility, added) =
            (function.attributes(&["inline", "cold"], false), &method.vis, host_attributes());
        *method = parse_quote!(#(#attributes)* #added #visibility #signature #body);
    }
}

/// Readies the header of an `impl` and its functions.
pub(crate) fn prepare_impl(block: &mut ItemImpl, lang: &TokenStream) -> Result<()> {
    let tokens = block.to_token_stream();
    generics::add_all_twins(&mut block.generics, lang, &tokens);
    let mut elided = Elided(parse_quote!('__own), false);
    elided.visit_type_mut(&mut block.self_ty);
    if elided.1 {
        block.generics.params.insert(0, parse_quote!('__own));
    }
    for item in &mut block.items {
        match item {
            ImplItem::Fn(method) => {
                prepare(&mut method.attrs, &mut method.sig, &method.block.to_token_stream(), lang)
            }
            ImplItem::Macro(it) => {
                return Err(Error::new_spanned(it, "put `#[kernel_fn]` and the `impl` inside the macro"));
            }
            _ => {}
        }
    }
    Ok(())
}

/// With a `library` trait, the type is another crate's: the finders are that trait's, and the host gets nothing.
pub(crate) fn expand(mut block: ItemImpl, lang: &TokenStream, library: Option<Ident>) -> Result<TokenStream> {
    prepare_impl(&mut block, lang)?;
    let mut owner = (*block.self_ty).clone();
    if let Type::Path(it) = &mut owner
        && let Some(PathArguments::AngleBracketed(arguments)) =
            it.path.segments.last_mut().map(|it| &mut it.arguments)
    {
        arguments.colon2_token = Some(Default::default());
    }
    // The library's shows in the error for a method whose bounds are not met.
    let module = library.as_ref().map_or(format_ident!("__methods"), snake_case);
    let owner = owner.into_token_stream();
    let setting = Setting {
        lang: lang.clone(),
        home: Home::Method,
        generics: block.generics.clone(),
        is_operator: false,
        is_library: library.is_some(),
    };
    let generics = with_self_generics(&block.generics, &owner)?;
    let is_blanket = generics.type_params().any(|it| it.ident == owner.to_string());
    let (generics, _, bounds) = generics.split_for_impl();
    let (mut signatures, mut all_finders, mut bodies) = (Vec::new(), TokenStream::new(), TokenStream::new());
    for item in &mut block.items {
        let ImplItem::Fn(method) = item else { continue };
        let mut syntax = with_self(&as_function(method), &owner)?;
        type_receiver(&mut syntax.sig, &owner);
        let (function, name, facts) =
            (Function::new(syntax, setting.clone())?, method.sig.ident.clone(), facts(&method.sig)?);
        let (expansions, may_loop) = (
            function.expansions(function.heads().method_has_lanes()),
            function.may_loop(quote!(fn may_loop() -> bool)),
        );
        let (conditions, found) =
            (function.attributes(&["cfg"], true), finders(&method.sig, &method.vis, &module, &quote!(Self)));
        if let Some(it) = conditions.first() {
            return Err(Error::new_spanned(it, "put `#[cfg]` on a whole `impl`"));
        }
        all_finders.extend(found);
        bodies.extend(function.unnamed(quote! {
            impl #generics #module::#name<#owner> #bounds { #expansions }
            impl #generics __lang::Method for #module::#name<#owner> #bounds { #facts #may_loop }
        }));
        signatures.push(method.sig.clone());
        let finder = path_finder(&name);
        run_on_host(method, &function, quote!(Self::#finder().item));
    }
    let (types, allowances) = (hidden_types(&module, signatures.iter()), allowances());
    // It never applies. But if only one `impl` could, rustc would list its bounds for each unmarked function that has
    // the name of one of these.
    let decoy = (library.iter().filter(|_| is_blanket))
        .map(|name| quote!(impl<T> #name for T where for<'any> #lang::Flag<true>: #lang::Unset {}));
    let decoy = Vec::from_iter(decoy);
    Ok(match library {
        Some(name) => quote! {
            #types
            #[allow(missing_docs)]
            pub trait #name: Sized { #all_finders }
            #allowances
            impl #generics #name for #owner #bounds {}
            #(#decoy)*
            #bodies
        },
        None => quote! {
            #block
            #allowances
            const _: () = {
                #types
                impl #generics #owner #bounds { #all_finders }
                #bodies
            };
        },
    })
}

fn with_self_generics(generics: &syn::Generics, owner: &TokenStream) -> Result<syn::Generics> {
    let where_clause = generics.where_clause.as_ref().map(|it| with_self(it, owner)).transpose()?;
    Ok(syn::Generics { where_clause, ..with_self(generics, owner)? })
}

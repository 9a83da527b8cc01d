//! Expands `#[kernel]`: the function that makes a call, and a type of the same name that runs it.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{Error, GenericParam, Result, Type, parse_quote};

use crate::function::Function;
use crate::head::host_attributes;
use crate::helper::body_type;
use crate::names::{local, parameter};
use crate::overwrite::is_overwritten;
use crate::scalar::inline;
use crate::signature::{Form, Param, Signature, View, sort};

pub(crate) fn expand(function: &Function, fast: bool) -> Result<TokenStream> {
    let signature = &function.signature;
    check_signature(function)?;
    signature
        .params
        .iter()
        .filter(|param| !matches!(param.form, Form::Value))
        .map(|param| &param.element)
        .chain((!signature.returns_no_element()).then_some(&signature.output))
        .try_for_each(check_plain)?;
    let (visibility, name, output) = (&function.syntax.vis, &function.syntax.sig.ident, &signature.output);
    let (generics, arguments, bounds) = function.syntax.sig.generics.split_for_impl();
    let types = function.syntax.sig.generics.type_params().map(|it| &it.ident).collect::<Vec<_>>();
    let marker =
        (!types.is_empty()).then(|| quote!(types: ::core::marker::PhantomData<fn() -> (#(#types,)*)>));
    let window = signature.params.iter().find(|param| param.form.sets("windows"));
    let cell = window.map_or(quote!(()), |window| window.element.to_token_stream());
    let (cx, text, turbofish) = (local("cx"), function.name(), function.signature.turbofish());
    let (mut head, host) = function.heads().on_host(&function.syntax.sig, quote!((__Body {}).item));
    (head.ident, head.generics) = (format_ident!("item"), Default::default());
    let (attributes, run, call, body) =
        (host_attributes(), run(function), call(function), body_type(function));
    let profile = profile(function, fast);
    let (returned, cell) = (function.if_admitted(output), function.if_admitted(&cell));
    let output = if signature.returns_no_element() { quote!(()) } else { returned.clone() };
    let writes = signature.has(Form::writes);
    let body = function.unnamed(quote! {
        #body

        impl #generics #name #arguments #bounds {
            /// Runs one item on this thread, with the arithmetic of every device: for unit tests and debuggers.
            ///
            /// # Panics
            ///
            /// Where a job would return an error: on an index out of range, for one.
            #attributes
            #visibility #head #host
        }

        // SAFETY: the body reaches memory only through its parameters, and every access is checked.
        #[doc(hidden)]
        unsafe impl #generics __lang::Kernel for #name #arguments #bounds {
            type Output = #output;
            type Returned = #returned;
            type Cell = #cell;

            const NAME: &'static str = #text;
            const HASH: u64 = __Body::SUMMARY.hash;
            const PROFILE: __lang::Profile = #profile;
            const WRITES: bool = #writes;

            #run

            fn define(#cx: &__lang::Tracer) -> __lang::FunctionId {
                __Body::define #turbofish(#cx)
            }
        }
    });
    let summary = format!("The kernel [`{text}()`], as a type.");
    Ok(quote! {
        #call

        #[doc = #summary]
        #[derive(Debug)]
        #[allow(non_camel_case_types, dead_code)]
        #visibility struct #name #generics #bounds { #marker }

        #body
    })
}

/// Refuses what only a helper can have.
fn check_signature(Function { syntax, signature, .. }: &Function) -> Result<()> {
    let refuse = |what: &dyn ToTokens, why| Err(Error::new_spanned(what, why));
    if let Some(it) = &syntax.sig.constness {
        return refuse(it, "a kernel cannot be `const`: remove it");
    }
    if let Some(it) = syntax.sig.generics.lifetimes().next() {
        return refuse(it, "a kernel cannot name lifetimes: leave them out");
    }
    if let syn::ReturnType::Type(_, ty) = &syntax.sig.output
        && sort(ty)?.0 != Form::Value
    {
        return refuse(ty, "a kernel returns a value, not a reference");
    }
    for (param, written) in signature.params.iter().zip(&syntax.sig.inputs) {
        if param.is_receiver() {
            return refuse(written, "a kernel is a free function: call the method from one");
        } else if param.form == Form::Closure
            || param.ty.to_token_stream().to_string().contains("__Anonymous")
        {
            return refuse(
                written,
                "a kernel takes data of a type that it names: use a type parameter, with a marked trait",
            );
        }
    }
    Ok(())
}

/// Catches the likely types that are values in a kernel but cannot be the elements of an array.
fn check_plain(ty: &Type) -> Result<()> {
    let why = match ty {
        Type::Tuple(tuple) if !tuple.elems.is_empty() => {
            "a tuple has no fixed layout: use an array or a `Pod` struct"
        }
        Type::Path(path) if path.path.is_ident("bool") => {
            "an array cannot hold a `bool`: use a `u32`, or return the `bool` and `.count()` it"
        }
        Type::Path(path)
            if path.path.segments.last().is_some_and(|it| it.ident == "Option" || it.ident == "Result") =>
        {
            "an enum has no fixed layout: use a `Pod` struct with a flag, or `unwrap_or`"
        }
        Type::Array(array) => return check_plain(&array.elem),
        _ => return Ok(()),
    };
    Err(Error::new_spanned(ty, why))
}

/// The function that the user calls to describe a job.
fn call(function: &Function) -> TokenStream {
    let (lang, args) = (&function.setting.lang, local("args"));
    let (mut params, mut statements) = (Vec::new(), Vec::new());
    for (id, Param { name, form, element, radius, .. }) in function.signature.params.iter().enumerate() {
        let label = syn::ext::IdentExt::unraw(name).to_string();
        let shared = |kind| quote!(&'__job (impl #lang::#kind<Item = #element> + ?Sized));
        let exclusive = |kind| quote!(&'__job mut (impl #lang::#kind<Item = #element> + ?Sized));
        let (ty, statement) = match form {
            Form::Value | Form::Closure => (quote!(#element), quote!(value(#name))),
            Form::Element => (shared(quote!(PerItem)), quote!(own(#label, #name))),
            Form::ElementMut => {
                let reads = !is_overwritten(&function.body, id);
                (exclusive(quote!(InOut)), quote!(own_mut(#label, #name, #reads)))
            }
            Form::View(view) => {
                let method = format_ident!("{}", view.method);
                let Some(takes) = view.takes.map(|takes| format_ident!("{takes}").to_token_stream()) else {
                    statements.push(quote!(#method()));
                    continue;
                };
                let more = match radius {
                    _ if form.is_row_mut() => (!is_overwritten(&function.body, id)).to_token_stream(),
                    _ if view.name != "Bins" => quote!(#radius),
                    Some(rule) => quote!(::core::marker::PhantomData::<#rule>),
                    None => quote!(::core::marker::PhantomData::<#lang::Sum>),
                };
                (
                    if view.writes { exclusive(takes) } else { shared(takes) },
                    quote!(#method(#label, #name, #more)),
                )
            }
        };
        params.push(quote!(#name: #ty));
        statements.push(statement);
    }
    let (visibility, name) = (&function.syntax.vis, &function.syntax.sig.ident);
    let attributes = function.attributes(&["inline", "cold"], false);
    let arguments = function.syntax.sig.generics.split_for_impl().1;
    let mut generics = function.syntax.sig.generics.clone();
    generics.params.insert(0, GenericParam::Lifetime(parse_quote!('__job)));
    let (generics, _, bounds) = generics.split_for_impl();
    let returned = function.signature.returns_no_element().then_some(&function.signature.output);
    quote! {
        #(#attributes)*
        #[allow(dead_code, unused_braces, clippy::too_many_arguments)]
        #visibility fn #name #generics(#(#params),*) -> #lang::Call<'__job, #name #arguments, #returned> #bounds {
            #[allow(unused_mut)]
            let mut #args = #lang::Args::default();
            #(#args.#statements;)*
            // SAFETY: there is one argument for each parameter, of its kind and type.
            unsafe { #lang::Call::new(#args) }
        }
    }
}

fn profile(function: &Function, fast: bool) -> TokenStream {
    let Signature { params, output, .. } = &function.signature;
    let lent = params.iter().filter(|param| param.form == Form::ElementMut).map(|param| &param.element);
    let radii =
        params.iter().filter(|param| param.form.sets("windows")).filter_map(|param| param.radius.as_ref());
    let writes_rows = function.signature.has(Form::is_row_mut);
    let [windows, positions, rows, bins] =
        ["windows", "positions", "rows", "bins"].map(|field| function.signature.has(|it| it.sets(field)));
    quote!(__lang::Profile {
        fast: #fast,
        loops: __Body::SUMMARY.loops,
        is_cut: __Body::SUMMARY.is_cut(),
        has_much_math: __Body::SUMMARY.has_much_math(),
        weight: __Body::SUMMARY.whole_weight(),
        widest: __lang::largest(&[#(::core::mem::size_of::<#lent>(),)* ::core::mem::size_of::<#output>()]),
        radius: __lang::largest(&[#(#radii),*]),
        windows: #windows,
        positions: #positions,
        rows: #rows,
        writes_rows: #writes_rows,
        bins: #bins,
        debug: cfg!(debug_assertions),
    })
}

/// `Kernel::run`, which hands the library's loops one closure for an item and one for lanes.
fn run(function: &Function) -> TokenStream {
    let [cx, frame, items, by, at, mask, lane, result] =
        ["cx", "frame", "items", "by", "at", "mask", "lane", "result"].map(local);
    let (inline, turbofish, signature) = (inline(), function.signature.turbofish(), &function.signature);
    let (mut views, mut item_args, mut lane_args) = (Vec::new(), Vec::new(), Vec::new());
    let (mut lent, mut copies) = (Vec::new(), Vec::new());
    for (id, Param { form, element, radius, .. }) in signature.params.iter().enumerate() {
        let (view, copy, element) =
            (parameter(id), local(&format!("copy{id}")), function.if_admitted(element));
        let kind = match form {
            Form::Value | Form::Closure => quote!(Same::<#element>),
            Form::Element | Form::ElementMut => quote!(Own::<#element>),
            Form::View(View { on_cpu, takes, .. }) => {
                let name = format_ident!("{on_cpu}");
                if takes.is_some() { quote!(#name::<#element, #radius>) } else { quote!(#name) }
            }
        };
        views.push(quote!(let #view = __lang::views::#kind::new(__lang::views::Source::new(#frame, #id, #items.start));));
        if *form == Form::ElementMut {
            item_args.push(quote!(&mut #copy));
            lane_args.push(quote!(&mut #copy));
            lent.push(view);
            copies.push(copy);
        } else {
            item_args.push(quote!(&#view.get(#at)));
            lane_args.push(quote!(#inline move |#lane| #view.get(#at.ahead(#lane))));
        }
    }
    let lanes = if function.heads().has_lanes() {
        quote! {
            #(let mut #copies = #lent.load(#at, #mask);)*
            let #result = (__Body {}).lanes #turbofish(#cx, #mask, #(#lane_args),*);
            if !#cx.failed() { #(#lent.store(#at, #mask, &#copies);)* }
            #result
        }
    } else {
        quote!(#cx.give_up_if(true); __lang::Lanes::zeroed())
    };
    quote! {
        #[allow(unused_variables)]
        #[inline]
        unsafe fn run<__Loop: __lang::ItemLoop<Self>>(
            #frame: &__lang::Frame<'_>,
            #items: ::core::ops::Range<usize>,
            #by: __Loop,
        ) -> __Loop::Outcome {
            // SAFETY: the caller's frame matches the parameters, and the loops visit only `items`.
            unsafe {
                #(#views)*
                __lang::ItemLoop::over(
                    #by,
                    #frame,
                    #items,
                    #inline move |#cx, #at| {
                        #(let mut #copies = #lent.get(#at);)*
                        let #result = (__Body {}).item #turbofish(#cx, #(#item_args),*);
                        if !#cx.failed() { #(#lent.set(#at, #copies);)* }
                        #result
                    },
                    #inline move |#cx, #at, #mask| { #lanes },
                )
            }
        }
    }
}

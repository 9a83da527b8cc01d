//! The signatures of a function's expansions, and the function that stands for it on the host.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{FnArg, GenericParam, Ident, Type, parse_quote};

use crate::known;
use crate::names::{local, parameter, receiver_type};
use crate::signature::{Form, Param, Signature, sort};

#[derive(Clone, Copy)]
pub(crate) struct Heads<'a> {
    pub(crate) signature: &'a Signature,
    pub(crate) name: &'a Ident,
    pub(crate) lang: &'a TokenStream,
    pub(crate) is_kernel: bool,
    /// Whether they are items of a trait. Otherwise they are methods of a hidden type.
    pub(crate) in_trait: bool,
}

/// The types of a closure's parameters, with references erased.
fn inputs(param: &Param) -> impl Iterator<Item = Type> {
    param.inputs.iter().filter_map(|ty| Some(sort(ty).ok()?.1))
}

impl Heads<'_> {
    pub(crate) fn name_of(&self, expansion: &str) -> Ident {
        if self.in_trait {
            format_ident!("__{expansion}_{}", self.name.unraw())
        } else {
            format_ident!("{expansion}")
        }
    }

    /// Whether it has a version in lanes. Writes to a row could not be taken back, and a closure is the code of one lane.
    pub(crate) fn has_lanes(&self) -> bool {
        !self.signature.has(|form| form.is_row_mut() || form == Form::Closure)
    }

    /// The same for a method, which is found by a name that its callers know.
    pub(crate) fn method_has_lanes(&self) -> bool {
        self.has_lanes() && !known::is_short(self.name)
    }

    fn head(
        &self,
        expansion: &str,
        generics: &syn::Generics,
        params: TokenStream,
        output: TokenStream,
    ) -> TokenStream {
        let (name, receiver) = (self.name_of(expansion), (!self.in_trait).then(|| quote!(self,)));
        let (generics, _, bounds) = generics.split_for_impl();
        quote!(fn #name #generics(#receiver #params) -> #output #bounds)
    }

    fn each(&self, ty: impl Fn(&Param) -> TokenStream) -> TokenStream {
        let (names, types) =
            ((0..self.signature.params.len()).map(parameter), self.signature.params.iter().map(ty));
        quote!(#(#names: #types,)*)
    }

    pub(crate) fn item_parameters(&self) -> TokenStream {
        let (cx, lang) = (local("cx"), self.lang);
        let params = self.each(|param @ Param { ty, .. }| match param.form {
            Form::ElementMut => quote!(&mut #ty),
            Form::Closure => {
                let inputs = inputs(param);
                quote!(impl FnMut(&#lang::Status, #(#inputs),*) -> #ty)
            }
            form if form.is_table() => quote!(#ty),
            _ => quote!(&#ty),
        });
        quote!(#cx: &#lang::Status, #params)
    }

    pub(crate) fn item(&self) -> TokenStream {
        self.head(
            "item",
            &self.signature.generics,
            self.item_parameters(),
            self.signature.output.to_token_stream(),
        )
    }

    pub(crate) fn trace(&self) -> TokenStream {
        let (cx, lang, output) = (local("cx"), self.lang, &self.signature.output);
        let params = self.each(|param @ Param { ty, element, .. }| match param.form {
            Form::Closure => {
                let inputs = inputs(param);
                quote!(&dyn Fn(#(#lang::Val<#inputs>),*) -> #lang::Val<#ty>)
            }
            form if form.is_table() => quote!(&#lang::Passed<[#element]>),
            _ => quote!(&#lang::Passed<#ty>),
        });
        self.head(
            "trace",
            &self.signature.generics,
            quote!(#cx: &#lang::Tracer, #params),
            quote!(#lang::Val<#output>),
        )
    }

    pub(crate) fn lanes(&self) -> TokenStream {
        let [cx, mask, results] = ["cx", "mask", "results"].map(local);
        let (lang, output) = (self.lang, &self.signature.output);
        let mut generics = self.signature.generics.clone();
        generics.params.insert(0, GenericParam::Lifetime(parse_quote!('__view)));
        let params = self.each(|param @ Param { element, .. }| {
            match (param.form, param.ty_for(&quote!('__view), lang)) {
                (Form::ElementMut, ty) if self.is_kernel => quote!(&mut #lang::Lanes<#ty>),
                (Form::ElementMut, ty) => quote!(&mut #lang::Arg<'_, #ty>),
                (form, _) if form.is_table() && !self.is_kernel => {
                    let named = if let Type::Reference(it) = &param.ty { it.lifetime.as_ref() } else { None };
                    let lifetime =
                        named.filter(|it| it.ident != "_").map_or(quote!('__view), ToTokens::to_token_stream);
                    quote!(&#lang::Arg<'_, impl #lang::AsSlice<#lifetime, #element>>)
                }
                (form, ty) if self.is_kernel || form.is_view() => quote!(impl Fn(usize) -> #ty),
                (_, ty) => quote!(&#lang::Arg<'_, #ty>),
            }
        });
        let tables = self.signature.params.iter().filter(|it| it.form.is_table()).map(|it| &it.element);
        generics
            .make_where_clause()
            .predicates
            .extend(tables.map::<syn::WherePredicate, _>(|it| parse_quote!(#it: '__view)));
        let (params, lanes) =
            (quote!(#cx: &#lang::Status, #mask: &#lang::Mask, #params), quote!(#lang::Lanes<#output>));
        match self.is_kernel {
            true => self.head("lanes", &generics, params, lanes),
            // A helper is called in loops, where its own results would be zeroed and copied each time.
            false => self.head("lanes", &generics, quote!(#params #results: &mut #lanes), quote!(())),
        }
    }

    /// What `lanes` passes to `item` for one lane.
    pub(crate) fn lane_arguments(&self) -> Vec<TokenStream> {
        let (lane, lang) = (local("lane"), self.lang);
        let args =
            self.signature.params.iter().enumerate().map(|(id, param)| match (parameter(id), param.form) {
                (name, Form::ElementMut) if self.is_kernel => quote!(&mut *#name.slot(#lane).whole()),
                (name, Form::ElementMut) => quote!(&mut *#name.lent().slot(#lane).whole()),
                (name, form) if form.is_table() && !self.is_kernel => {
                    quote!(#lang::AsSlice::as_slice(#name.held(#lane).get()))
                }
                (name, form) if self.is_kernel || form.is_view() => quote!(&#name(#lane)),
                (name, _) => quote!(&#name.held(#lane).get()),
            });
        args.collect()
    }

    /// The signature as it was `written` with a name for each parameter, and a body that runs `item` on the host.
    pub(crate) fn on_host(
        &self,
        written: &syn::Signature,
        item: TokenStream,
    ) -> (syn::Signature, TokenStream) {
        let (cx, lang, name, mut written) =
            (local("cx"), self.lang, self.name.unraw().to_string(), written.clone());
        let mut closures = TokenStream::new();
        let args = written.inputs.iter_mut().zip(&self.signature.params).map(|(input, param)| {
            let (name, ty) = match input {
                FnArg::Receiver(it) => {
                    it.mutability = None;
                    (it.self_token.to_token_stream(), receiver_type(it))
                }
                FnArg::Typed(it) => {
                    let name = &param.name;
                    *it.pat = parse_quote!(#name);
                    (quote!(#name), (*it.ty).clone())
                }
            };
            match param.form {
                Form::Closure => {
                    let names = Vec::from_iter((0..param.inputs.len()).map(parameter));
                    let borrows = param
                        .inputs
                        .iter()
                        .map(|ty| matches!(sort(ty), Ok((Form::Element, _))).then(|| quote!(&)));
                    // An `FnOnce` has to be moved out to be called.
                    let function = if param.is_once {
                        closures.extend(quote!(let mut #name = ::core::option::Option::Some(#name);));
                        quote!(#name.take().expect("an `FnOnce` is called once"))
                    } else {
                        closures.extend(quote!(#[allow(unused_mut)] let mut #name = #name;));
                        name
                    };
                    quote!(|_, #(#names),*| #function(#(#borrows #names),*))
                }
                _ if is_reference(&ty) => name,
                _ => quote!(&#name),
            }
        });
        let (args, turbofish) = (Vec::from_iter(args), self.signature.turbofish());
        let turbofish =
            if turbofish.to_string().contains("__Anonymous") { TokenStream::new() } else { turbofish };
        let body = quote!({
            #closures
            let #cx = &#lang::Status::exact();
            #cx.or_panic(#name, #item #turbofish(#cx, #(#args),*))
        });
        (written, body)
    }
}

fn is_reference(ty: &Type) -> bool {
    match ty {
        Type::Group(inner) => is_reference(&inner.elem),
        Type::Paren(inner) => is_reference(&inner.elem),
        ty => matches!(ty, Type::Reference(_)),
    }
}

/// Whether the host keeps the body as it was written, which it must for a `const fn` and to return a reference.
pub(crate) fn keeps_its_body(signature: &syn::Signature) -> bool {
    let borrows = matches!(&signature.output, syn::ReturnType::Type(_, ty) if matches!(sort(ty), Ok((Form::Element, _))));
    borrows || signature.constness.is_some()
}

/// The attributes of a function that runs `item` on the host.
pub(crate) fn host_attributes() -> TokenStream {
    let inline = crate::scalar::inline();
    quote!(#inline #[track_caller] #[allow(dead_code, clippy::too_many_arguments, clippy::redundant_closure)])
}

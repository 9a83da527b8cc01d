//! Expands `#[derive(KernelType)]`: what the library must know of a struct or an enum, and its `==`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Data, DeriveInput, Error, Member, Result, Type, parse_quote};

use crate::function::allowances;
use crate::names::{local, member_name};
use crate::scalar::stand_in;
use crate::signature::{PRIMITIVES, refuse_inner_references, sort};
use crate::traits::implement;

/// A variant, or a struct.
struct Variant {
    path: TokenStream,
    members: Vec<Member>,
    types: Vec<Type>,
}

impl Variant {
    fn new(path: TokenStream, fields: &syn::Fields) -> Result<Self> {
        for field in fields {
            refuse_inner_references(&field.ty)?;
            if sort(&field.ty).is_ok_and(|(form, _)| form.is_view() && !form.is_table()) {
                return Err(Error::new_spanned(
                    &field.ty,
                    "a view of the job's arrays cannot be stored: hold a slice",
                ));
            }
        }
        Ok(Self {
            path,
            members: fields.members().collect(),
            types: fields.iter().map(|it| it.ty.clone()).collect(),
        })
    }

    fn any(&self) -> TokenStream {
        let (path, members, values) = (&self.path, &self.members, self.types.iter().map(stand_in));
        quote!(#path { #(#members: #values),* })
    }

    /// Its pattern, and the names that this binds.
    fn pattern(&self, prefix: &str) -> (TokenStream, Vec<syn::Ident>) {
        let (path, members) = (&self.path, &self.members);
        let names = Vec::from_iter((0..members.len()).map(|at| local(&format!("{prefix}{at}"))));
        (quote!(#path { #(#members: #names),* }), names)
    }
}

pub(crate) fn expand(input: &DeriveInput, lang: &TokenStream, has_own_eq: bool) -> Result<TokenStream> {
    let variants = match &input.data {
        Data::Struct(it) => vec![Variant::new(quote!(Self), &it.fields)?],
        Data::Enum(it) if !it.variants.is_empty() => {
            let variants = it
                .variants
                .iter()
                .map(|syn::Variant { ident, fields, .. }| Variant::new(quote!(Self::#ident), fields));
            variants.collect::<Result<_>>()?
        }
        _ => {
            return Err(Error::new_spanned(&input.ident, "kernel code has structs, and enums with variants"));
        }
    };
    let (name, is_enum, mut generics) =
        (&input.ident, matches!(input.data, Data::Enum(_)), input.generics.clone());
    // The unused lifetime puts off the check, so that a type which is not `Copy` gives one error.
    generics.make_where_clause().predicates.push(parse_quote!(for<'__any> Self: ::core::marker::Copy));
    let types = Vec::from_iter(input.generics.type_params().map(|it| &it.ident));
    generics
        .make_where_clause()
        .predicates
        .extend(types.iter().map::<syn::WherePredicate, _>(|it| parse_quote!(#it: ::core::marker::Copy)));
    let (params, arguments, bounds) = generics.split_for_impl();
    let (ty, any) = (quote!(#name #arguments), variants[0].any());
    let as_enum = is_enum
        .then(|| describe_enum(&variants))
        .map(|items| quote!(impl #params __lang::Enum for #ty #bounds { #items }));
    let admit = input
        .generics
        .params
        .is_empty()
        .then(|| quote::quote_spanned!(name.span()=> __lang::admit::<#name>();));
    let (constant, allowances) = (constant(input, &generics, &variants, is_enum), allowances());
    let mut twins = vec![
        parse_quote!(impl #params From<Self> for #ty #bounds { fn from(value: Self) -> Self { value } }),
    ];
    twins.extend(
        (!has_own_eq && input.generics.lifetimes().next().is_none())
            .then(|| equality(&generics, &ty, &variants, is_enum, lang)),
    );
    if is_enum && variants.iter().all(|it| it.members.is_empty()) {
        let paths = Vec::from_iter(variants.iter().map(|it| &it.path));
        twins.push(parse_quote!(impl #params Cast for #ty #bounds {
            type Output = i64;
            fn number(self) -> i64 { match self { #(#paths { .. } => const { #paths as i64 },)* } }
        }));
    }
    let twins =
        twins.into_iter().map(|block| implement(block, lang, true)).collect::<Result<TokenStream>>()?;
    let guard = (!has_own_eq && input.generics.params.is_empty()).then(|| refuse_own_eq(name, &variants));
    Ok(quote! {
        #allowances
        const _: () = {
            use #lang as __lang;
            #[allow(unused_imports)]
            use __lang::fallbacks::*;
            #admit

            impl #params __lang::KernelType for #ty #bounds {
                #[inline(always)]
                fn __stand_in() -> Self { #any }
            }

            #as_enum
            #constant
            #twins
            #guard
        };
    })
}

fn describe_enum(variants: &[Variant]) -> TokenStream {
    let (test, last) = (local("test"), variants.len() as u32 - 1);
    let (samples, numbers) = (variants[..variants.len() - 1].iter().map(Variant::any), 0..last);
    let plain = variants.iter().zip(0u32..).filter(|(it, _)| it.members.is_empty());
    let plain = plain
        .map(|(Variant { path, .. }, number)| quote!(#path { .. } => ::core::option::Option::Some(#number),));
    quote! {
        fn find(#[allow(unused_variables)] #test: fn(Self) -> bool) -> u32 {
            #(if #test(#samples) { return #numbers; })*
            #last
        }

        fn plain_variant(self) -> ::core::option::Option<u32> {
            match self { #(#plain)* _ => ::core::option::Option::None }
        }
    }
}

/// Lets it be a constant, which a device puts together from its fields.
fn constant(
    input: &DeriveInput,
    generics: &syn::Generics,
    variants: &[Variant],
    is_enum: bool,
) -> TokenStream {
    let ([cx, value], name, mut generics) = (["cx", "value"].map(local), &input.ident, generics.clone());
    let (arguments, mut hows) = (input.generics.split_for_impl().1, Vec::new());
    let arms = variants.iter().zip(0u32..).map(|(variant, number)| {
        let (pattern, names) = variant.pattern("part");
        let parts = variant.members.iter().zip(&variant.types).zip(names).map(|((member, ty), part)| {
            let (how, label) = (format_ident!("__How{}", hows.len()), member_name(member));
            generics.params.push(parse_quote!(#how));
            generics.make_where_clause().predicates.push(parse_quote!(#ty: __lang::Constant<#how>));
            hows.push(how.clone());
            let place = match is_enum {
                true => quote!(#cx.variant_field(#cx.place(#value), #number, #label)),
                false => quote!(#cx.field_by_offset(#value, #label, ::core::mem::offset_of!(Self, #member))),
            };
            quote!(#cx.initialise(<#ty as __lang::Constant<#how>>::trace(&#part, #cx), #place);)
        });
        let start = if is_enum { quote!(#cx.new_variant(#number)) } else { quote!(#cx.declare::<Self>("")) };
        let parts = TokenStream::from_iter(parts);
        quote!(#pattern => { let #value = #start; #parts #cx.collect(#value) })
    });
    let arms = TokenStream::from_iter(arms);
    // One that is `Pod` as well is a constant already.
    let probe = input.generics.params.is_empty().then(|| {
        generics
            .make_where_clause()
            .predicates
            .push(parse_quote!(for<'__any> __lang::Flag<{ <__Probe<#name>>::IS_PLAIN }>: __lang::Unset));
        quote! {
            struct __Probe<T>(T);
            impl<T: __lang::Bytes<__lang::Whole>> __Probe<T> { const IS_PLAIN: bool = true; }
            trait __Otherwise { const IS_PLAIN: bool = false; }
            impl<T> __Otherwise for __Probe<T> {}
        }
    });
    let (params, _, bounds) = generics.split_for_impl();
    quote! {
        #probe
        impl #params __lang::Constant<__lang::Built<(#(#hows,)*)>> for #name #arguments #bounds {
            fn trace(&self, #cx: &__lang::Tracer) -> __lang::Val<Self> {
                match *self { #arms }
            }
        }
    }
}

/// `==`, for whenever the type and all of its fields have that.
fn equality(
    generics: &syn::Generics,
    ty: &TokenStream,
    variants: &[Variant],
    is_enum: bool,
    lang: &TokenStream,
) -> syn::ItemImpl {
    let mut generics = generics.clone();
    let predicates = &mut generics.make_where_clause().predicates;
    predicates.push(parse_quote!(for<'__any> Self: ::core::cmp::PartialEq));
    let types = variants.iter().flat_map(|it| &it.types);
    predicates.extend(
        types.map::<syn::WherePredicate, _>(|ty| parse_quote!(for<'__any> #ty: #lang::operators::PartialEq)),
    );
    let arms = variants.iter().map(|variant| {
        let ((left, lefts), (right, rights)) = (variant.pattern("left"), variant.pattern("right"));
        quote!((#left, #right) => true #(&& #lefts == #rights)*,)
    });
    let (other, rest) = (local("other"), (is_enum && variants.len() > 1).then(|| quote!(_ => false)));
    let (params, _, bounds) = generics.split_for_impl();
    parse_quote!(impl #params PartialEq for #ty #bounds {
        fn eq(&self, #other: &Self) -> bool { match (*self, *#other) { #(#arms)* #rest } }
    })
}

/// Code that does not compile if the type has a `PartialEq` that is not derived. Only a constant in a pattern shows
/// that, and does so for its fields too, so this needs a value of plain numbers.
fn refuse_own_eq(name: &syn::Ident, variants: &[Variant]) -> Option<TokenStream> {
    fn zero(ty: &Type) -> Option<TokenStream> {
        match ty {
            Type::Array(syn::TypeArray { elem, len, .. }) => zero(elem).map(|zero| quote!([#zero; #len])),
            Type::Path(it) if it.path.is_ident("bool") => Some(quote!(false)),
            Type::Path(it) => PRIMITIVES.iter().any(|name| it.path.is_ident(name)).then(|| quote!(0 as #it)),
            _ => None,
        }
    }
    let value = variants.iter().find_map(|Variant { path, members, types }| {
        let zeros = types.iter().map(zero).collect::<Option<Vec<_>>>()?;
        Some(quote!(#path { #(#members: #zeros),* }))
    })?;
    let pattern = syn::Ident::new("A_KERNEL_TYPE_WITH_ITS_OWN_PARTIAL_EQ_NEEDS_OWN_EQ", name.span());
    Some(quote! {
        struct __Compared<T>(T);
        impl<T: ::core::cmp::PartialEq> __Compared<T> { const HAS_EQ: bool = true; }
        trait __Uncompared { const HAS_EQ: bool = false; }
        impl<T> __Uncompared for __Compared<T> {}

        trait __Sample { type Type; const VALUE: Self::Type; }
        impl #name { const __SAMPLE: Self = #value; }
        impl __Sample for __lang::Flag<true> { type Type = #name; const VALUE: #name = #name::__SAMPLE; }
        impl __Sample for __lang::Flag<false> { type Type = (); const VALUE: () = (); }
        type __Chosen = __lang::Flag<{ <__Compared<#name>>::HAS_EQ }>;
        const #pattern: <__Chosen as __Sample>::Type = <__Chosen as __Sample>::VALUE;
        fn __check() { if let #pattern = #pattern {} }
    })
}

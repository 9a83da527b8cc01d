//! Rewrites generic parameters and bounds, from what the user wrote to what the expansions need.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::punctuated::Punctuated;
use syn::visit_mut::{VisitMut, visit_type_mut, visit_type_reference_mut};
use syn::{FnArg, GenericArgument, GenericParam, Generics, Ident, Lifetime, ParenthesizedGenericArguments};
use syn::{PathArguments, ReturnType, Signature, Token, Type, TypeParamBound, WherePredicate, parse_quote};

use crate::names::receiver_type;

pub(crate) type Bounds = Punctuated<TypeParamBound, Token![+]>;

/// The traits of `std::ops` with an `Output`. Those of two operands have an assigning form too.
const BINARY: [&str; 10] = ["Add", "Sub", "Mul", "Div", "Rem", "BitAnd", "BitOr", "BitXor", "Shl", "Shr"];
const OTHERS: [&str; 3] = ["Neg", "Not", "Index"];

fn has_output(name: &str) -> bool {
    BINARY.contains(&name) || OTHERS.contains(&name)
}

/// Whether the library has a trait beside std's of this name, which kernel code uses in its stead.
pub(crate) fn has_twin(name: &str) -> bool {
    has_output(name)
        || name.strip_suffix("Assign").is_some_and(|name| BINARY.contains(&name))
        || ["PartialEq", "From"].contains(&name)
}

/// The type and constant parameters.
pub(crate) fn names(generics: &Generics) -> Vec<&Ident> {
    let names = generics.params.iter().filter_map(|param| match param {
        GenericParam::Type(it) => Some(&it.ident),
        GenericParam::Const(it) => Some(&it.ident),
        GenericParam::Lifetime(_) => None,
    });
    names.collect()
}

fn last_segments(bounds: &Bounds) -> impl Iterator<Item = &syn::PathSegment> {
    bounds.iter().filter_map(|bound| {
        if let TypeParamBound::Trait(it) = bound { it.path.segments.last() } else { None }
    })
}

/// Adds to each bound on an operator the library's twin of it. A number has those anyway, and a `Pod` may have bounds
/// that are not meant for kernel code: it is only given the twin of `PartialEq` if the code `compares`.
pub(crate) fn add_twins(ty: &TokenStream, bounds: &mut Bounds, lang: &TokenStream, compares: bool) {
    let has = |name: &str| last_segments(bounds).any(|it| it.ident == name);
    let (is_number, is_pod) = (has("Float"), has("Pod") || has("Zeroable"));
    let twins = bounds.iter().filter_map(|bound| {
        let TypeParamBound::Trait(syn::TraitBound { path, lifetimes: None, .. }) = bound else { return None };
        let last = path.segments.last()?;
        let (ident, name) = (&last.ident, last.ident.to_string());
        let all = if let PathArguments::AngleBracketed(it) = &last.arguments {
            Vec::from_iter(&it.args)
        } else {
            vec![]
        };
        let (outputs, operands): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|it| matches!(it, GenericArgument::AssocType(_)));
        let is_by_value = operands.iter().all(|it| !matches!(it, GenericArgument::Type(Type::Reference(_))));
        Some(match name.as_str() {
            "Default" if !is_pod && !is_number => quote!(#lang::Bytes<#lang::Whole>),
            "PartialEq" | "Eq" | "PartialOrd" | "Ord"
                if !is_number && operands.is_empty() && (compares || !is_pod) =>
            {
                let order = (compares && name.ends_with("Ord")).then(|| quote!(+ #lang::Primitive));
                quote!(#lang::operators::PartialEq #order)
            }
            "PartialEq" => return None,
            _ if !has_twin(&name) || !is_by_value || is_number && (name == "From" || operands.is_empty()) => {
                return None;
            }
            _ if has_output(&name) => {
                let mut plain = path.clone();
                plain.segments.last_mut()?.arguments =
                    PathArguments::AngleBracketed(parse_quote!(<#(#operands),*>));
                let output = match outputs.first() {
                    Some(GenericArgument::AssocType(it)) => it.ty.to_token_stream(),
                    _ => quote!(<#ty as #plain>::Output),
                };
                quote!(#lang::operators::#ident<#(#operands,)* Out = #output>)
            }
            _ => quote!(#lang::operators::#ident<#(#operands),*>),
        })
    });
    let twins = Vec::from_iter(twins);
    let twins: syn::TypeParam = parse_quote!(T: #(#twins)+*);
    bounds.extend(twins.bounds);
}

/// [`add_twins`] for all the bounds, in code whose `tokens` these are.
pub(crate) fn add_all_twins(generics: &mut Generics, lang: &TokenStream, tokens: &TokenStream) {
    if generics.params.is_empty() && generics.where_clause.is_none() {
        return;
    }
    let text = tokens.to_string();
    let compares = ["==", "!=", " < ", " > ", "<=", ">=", "assert_"].iter().any(|it| text.contains(it));
    for (ty, bounds) in all_bounds(generics) {
        add_twins(&ty, bounds, lang, compares);
    }
}

fn all_bounds(generics: &mut Generics) -> impl Iterator<Item = (TokenStream, &mut Bounds)> {
    let own = generics.params.iter_mut().filter_map(|param| match param {
        GenericParam::Type(it) => Some((it.ident.to_token_stream(), &mut it.bounds)),
        _ => None,
    });
    let clauses = generics.where_clause.iter_mut().flat_map(|it| &mut it.predicates);
    own.chain(clauses.filter_map(|predicate| match predicate {
        WherePredicate::Type(it)
            if it.lifetimes.is_none() && !matches!(it.bounded_ty, Type::Reference(_)) =>
        {
            Some((it.bounded_ty.to_token_stream(), &mut it.bounds))
        }
        _ => None,
    }))
}

/// The `Fn`, `FnMut` or `FnOnce` of an `impl` or `dyn` type, perhaps behind a reference.
pub(crate) fn closure_trait(ty: &Type) -> Option<&syn::PathSegment> {
    match ty {
        Type::Group(syn::TypeGroup { elem, .. })
        | Type::Paren(syn::TypeParen { elem, .. })
        | Type::Reference(syn::TypeReference { elem, .. }) => closure_trait(elem),
        Type::ImplTrait(syn::TypeImplTrait { bounds, .. })
        | Type::TraitObject(syn::TypeTraitObject { bounds, .. }) => {
            last_segments(bounds).find(|it| matches!(it.arguments, PathArguments::Parenthesized(_)))
        }
        _ => None,
    }
}

/// Its parameters and its result.
pub(crate) fn closure_bound(ty: &Type) -> Option<&ParenthesizedGenericArguments> {
    if let PathArguments::Parenthesized(it) = &closure_trait(ty)?.arguments { Some(it) } else { None }
}

/// Calls the closure on each type in a parameter's.
struct Types<F>(F);

impl<F: FnMut(&mut Type)> VisitMut for Types<F> {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        visit_type_mut(self, ty);
        self.0(ty);
    }
}

/// Turns `F: Fn(..)` and `f: F` into `f: impl Fn(..)`.
pub(crate) fn inline_closures(signature: &mut Signature) {
    let closures =
        all_bounds(&mut signature.generics).map(|(name, bounds)| (name.to_string(), parse_impl(bounds)));
    let closures = Vec::from_iter(closures.filter(|(_, ty)| closure_trait(ty).is_some()));
    let find = |name: &dyn ToTokens| closures.iter().find(|it| it.0 == name.to_token_stream().to_string());
    let mut inline = Types(|ty: &mut Type| find(ty).into_iter().for_each(|it| *ty = it.1.clone()));
    signature.inputs.iter_mut().for_each(|input| inline.visit_fn_arg_mut(input));
    let generics = &mut signature.generics;
    let is_kept =
        |param: &GenericParam| !matches!(param, GenericParam::Type(it) if find(&it.ident).is_some());
    generics.params = std::mem::take(&mut generics.params).into_iter().filter(is_kept).collect();
    if let Some(clause) = &mut generics.where_clause {
        let is_kept =
            |it: &WherePredicate| !matches!(it, WherePredicate::Type(it) if find(&it.bounded_ty).is_some());
        clause.predicates = std::mem::take(&mut clause.predicates).into_iter().filter(is_kept).collect();
    }
}

fn parse_impl(bounds: &Bounds) -> Type {
    Type::ImplTrait(syn::TypeImplTrait {
        attrs: Vec::new(),
        impl_token: Default::default(),
        bounds: bounds.clone(),
    })
}

/// Gives each other `impl Trait` among the parameters a name.
pub(crate) fn name_anonymous(signature: &mut Signature) {
    let params = &mut signature.generics.params;
    let mut name = Types(|ty: &mut Type| {
        if let (None, Type::ImplTrait(it)) = (closure_trait(ty), &*ty) {
            let (name, bounds) = (format_ident!("__Anonymous{}", params.len()), &it.bounds);
            params.push(parse_quote!(#name: #bounds));
            *ty = parse_quote!(#name);
        }
    });
    signature.inputs.iter_mut().for_each(|input| name.visit_fn_arg_mut(input));
}

/// Names the lifetimes of slices that are left out, and those that are written `'_`.
pub(crate) struct Elided(pub(crate) Lifetime, pub(crate) bool);

impl VisitMut for Elided {
    fn visit_type_reference_mut(&mut self, reference: &mut syn::TypeReference) {
        if reference.lifetime.is_none() && matches!(*reference.elem, Type::Slice(_)) {
            reference.lifetime = Some(Lifetime::new("'_", Span::call_site()));
        }
        visit_type_reference_mut(self, reference);
    }

    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        if lifetime.ident == "_" {
            (*lifetime, self.1) = (self.0.clone(), true);
        }
    }

    fn visit_parenthesized_generic_arguments_mut(&mut self, _: &mut ParenthesizedGenericArguments) {}
}

/// The expansions take every argument by reference, so Rust's rules for leaving a lifetime out no longer apply.
pub(crate) fn name_result_lifetime(signature: &mut Signature) {
    let mut elided = Elided(parse_quote!('__result), false);
    if let ReturnType::Type(_, ty) = &mut signature.output {
        elided.visit_type_mut(ty);
    }
    let mut lifetime = elided.1.then(|| elided.0.clone());
    lifetime.iter().for_each(|it| signature.generics.params.insert(0, parse_quote!(#it)));
    match signature.inputs.first() {
        // A copy of the receiver is passed, so the result can only borrow from what that refers to.
        Some(FnArg::Receiver(receiver)) => {
            let (owner, named) = match receiver_type(receiver) {
                Type::Reference(it) => (*it.elem, it.lifetime),
                own => (own, None),
            };
            lifetime = lifetime.or(named);
            let outlives = lifetime.map::<WherePredicate, _>(|it| parse_quote!(#owner: #it));
            signature.generics.make_where_clause().predicates.extend(outlives);
        }
        _ if elided.1 => signature.inputs.iter_mut().for_each(|input| elided.visit_fn_arg_mut(input)),
        _ => {}
    }
}

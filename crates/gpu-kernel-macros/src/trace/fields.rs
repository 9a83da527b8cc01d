//! Traces what has fields: tuples, structs and variants.

use std::collections::BTreeMap;

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{Ident, Member, Path};

use super::Trace;
use crate::names::{is_capitalised, local, member_name};
use crate::tree::{Expr, Kind};

/// Structs with every name of a field that follows a path in `root`: see the library's `Variant::part`.
pub(crate) fn field_names(root: &Expr) -> TokenStream {
    let (mut named, mut numbered) = (BTreeMap::new(), 0);
    let mut note = |member: &Member| match member {
        Member::Named(name) => drop(named.insert(name.to_string(), name.clone())),
        Member::Unnamed(position) => numbered = numbered.max(position.index + 1),
    };
    root.walk(&mut |it| match &it.kind {
        Kind::Part(_, _, member) => note(member),
        Kind::Record { path: Some(_), fields, .. } => fields.iter().for_each(|(member, _)| note(member)),
        _ => {}
    });
    let (named, units) =
        (Vec::from_iter(named.into_values()), Vec::from_iter((0..numbered).map(|_| quote!(()))));
    let named = (!named.is_empty()).then(|| quote!(#[allow(warnings)] struct __Named { #(#named: ()),* }));
    let numbered = (!units.is_empty()).then(|| quote!(#[allow(warnings)] struct __Numbered(#(#units),*);));
    quote!(#named #numbered)
}

impl Trace<'_> {
    pub(super) fn record(
        &mut self,
        path: Option<&Path>,
        fields: &[(Member, Expr)],
        base: Option<&Expr>,
        span: Span,
    ) -> TokenStream {
        let (cx, record) = (local("cx"), self.temporary());
        let names: Vec<Ident> = fields.iter().map(|_| self.temporary()).collect();
        let members = fields.iter().map(|(member, _)| member);
        let values = self.values(fields.iter().map(|(_, value)| value));
        let rest = base.map(|_| quote!(..loop {}));
        // The closure is never called: it gives the type, and ties the fields' types to it.
        let shape = match path {
            Some(path) => quote_spanned!(span=> #path { #(#members: #names.witness(),)* #rest }),
            None => quote_spanned!(span=> (#(#names.witness(),)*)),
        };
        let base = base.map(|base| self.value(base)).map_or(quote!(None), |base| quote!(Some(#base)));
        let whole = quote!(#cx.place(#record));
        let select = path.map(|path| parts(whole.clone(), path, span)).into_iter();
        let places = fields.iter().map(|(member, _)| match path {
            Some(path) => part(whole.clone(), path, member, span),
            None => field(whole.clone(), member, false, span),
        });
        quote_spanned!(span=> ({
            #(let #names = #values;)*
            let #record = #cx.record(|| #shape, ::core::option::Option::#base);
            #(#select.select(#cx);)*
            #(#cx.initialise(#names, #places);)*
            #cx.collect(#record)
        }))
    }
}

/// The function from a pointer to that of a field. One that is written may be reached through `DerefMut`, and one that is
/// read through `Deref`.
fn projection(member: &Member, is_written: bool, span: Span) -> TokenStream {
    let (whole, borrow) = (local("whole"), if is_written { quote!(mut) } else { quote!(const) });
    let address = quote_spanned!(span=> &raw #borrow (*#whole).#member);
    // SAFETY: the library passes room for a value, which holds one if the type has a `Deref`.
    quote!(unsafe { #address })
}

pub(super) fn field(base: TokenStream, member: &Member, is_written: bool, span: Span) -> TokenStream {
    let (cx, whole, name, address) =
        (local("cx"), local("whole"), member_name(member), projection(member, is_written, span));
    quote_spanned!(span=> #cx.field(#base.probed(), #name, |#whole| #address))
}

/// `base` as the struct or the variant that `path` names.
pub(super) fn parts(base: TokenStream, path: &Path, span: Span) -> TokenStream {
    let owner = path.segments.iter().rev().nth(1);
    let method = if owner.is_some_and(|it| is_capitalised(&it.ident)) { "variant_parts" } else { "parts" };
    let (whole, method) = (local("whole"), Ident::new(method, span));
    quote_spanned!(span=> #base.#method(|#whole| match #whole { #path { .. } => true, _ => false }))
}

pub(super) fn part(base: TokenStream, path: &Path, member: &Member, span: Span) -> TokenStream {
    let ([cx, whole, part], name) = (["cx", "whole", "part"].map(local), member_name(member));
    let (parts, address) = (parts(base, path, span), projection(member, false, span));
    let names = if let Member::Named(_) = member { quote!(__Named) } else { quote!(__Numbered) };
    let get = quote!(match #whole {
        #path { #member: #part, .. } => ::core::option::Option::Some(#part),
        _ => ::core::option::Option::None,
    });
    quote_spanned!(span=> #parts.part::<#names, _>(#cx, #name, |#whole| #get, |#whole| (#address).cast()))
}

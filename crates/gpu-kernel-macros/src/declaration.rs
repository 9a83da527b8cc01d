//! Expands `#[derive(CStruct)]`: a struct's fields, with their offsets as rustc lays them out.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Error, Member, Path, Result};

pub(crate) fn expand(input: &DeriveInput, root: &Path) -> Result<TokenStream> {
    let name = &input.ident;
    let fields = match &input.data {
        Data::Struct(it) if !it.fields.is_empty() => &it.fields,
        _ => return Err(Error::new_spanned(name, "only a struct with fields has a C declaration")),
    };
    if !input.generics.params.is_empty() {
        return Err(Error::new_spanned(
            &input.generics,
            "C has no generics: derive this on a concrete struct",
        ));
    }
    let fields = fields.members().zip(fields).map(|(member, field)| {
        let label = match &member {
            Member::Named(name) => name.unraw().to_string(),
            Member::Unnamed(position) => format!("_{}", position.index),
        };
        let ty = &field.ty;
        quote_spanned!(ty.span()=> fields.add::<#ty>(#label, ::core::mem::offset_of!(Self, #member));)
    });
    let (text, list) = (name.unraw().to_string(), quote!(#root::__private::lang::Fields));
    let fields = fields.collect::<TokenStream>();
    Ok(quote! {
        impl #root::__private::lang::CStruct for #name {
            const __NAME: &'static str = #text;

            fn __fields(fields: &mut #list) {
                #fields
            }
        }
    })
}

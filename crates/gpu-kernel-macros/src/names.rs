//! The names that expansions make up, and those in the user's tokens.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::format_ident;
use syn::Ident;

/// A variable of the expansion, which the user's code cannot name. Hygiene alone would not keep it from being taken
/// for a user's constant.
pub(crate) fn local(name: &str) -> Ident {
    Ident::new(&format!("__{name}"), Span::mixed_site())
}

/// The hidden type of the helper with this place in [`Body::callees`](crate::tree::Body::callees).
pub(crate) fn callee(id: usize) -> Ident {
    format_ident!("__Callee{id}")
}

/// The type whose `item` and `lanes` call that helper on the CPU, inlined or not.
pub(crate) fn called(id: usize) -> Ident {
    format_ident!("__Called{id}")
}

/// Whether computing a shared value failed.
pub(crate) fn status_of(id: usize) -> Ident {
    local(&format!("s{id}"))
}

/// Every identifier in `tokens`.
pub(crate) fn words(tokens: TokenStream) -> Vec<Ident> {
    let words = tokens.into_iter().flat_map(|token| match token {
        TokenTree::Ident(word) => vec![word],
        TokenTree::Group(group) => words(group.stream()),
        _ => Vec::new(),
    });
    words.collect()
}

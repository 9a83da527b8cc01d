//! The names that expansions make up, and those in the user's tokens.

use std::collections::VecDeque;

use proc_macro2::{Group, Span, TokenStream, TokenTree};
use quote::format_ident;
use syn::ext::IdentExt;
use syn::{Ident, Member};

/// A variable of the expansion, which the user's code cannot name. Hygiene alone would not keep it from being taken
/// for a user's constant.
pub(crate) fn local(name: &str) -> Ident {
    Ident::new(&format!("__{name}"), Span::mixed_site())
}

/// The hidden type of the helper with this place in [`Body::callees`](crate::tree::Body::callees).
pub(crate) fn callee(id: usize) -> Ident {
    format_ident!("__Callee{id}")
}

/// The type whose `item` and `lanes` call that helper on the CPU, inlined or not. The error for a circle of helpers
/// has this name.
pub(crate) fn called(id: usize) -> Ident {
    format_ident!("HelperThatKernelCodeCalls{id}")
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

/// The function from a lane to a parameter's value, or the parameter as it is passed.
pub(crate) fn parameter(id: usize) -> Ident {
    local(&format!("p{id}"))
}

/// A variable's name where scopes are flattened, and the user's names could clash.
pub(crate) fn numbered(id: usize) -> Ident {
    local(&format!("v{id}"))
}

/// A variable's one value, in an `Option`, if all lanes have the same.
pub(crate) fn same_of(id: usize) -> Ident {
    local(&format!("m{id}"))
}

pub(crate) fn witness(id: usize) -> Ident {
    local(&format!("w{id}"))
}

/// The hidden method that gives a method's hidden type.
pub(crate) fn finder(method: &Ident) -> Ident {
    format_ident!("__find_{}", method, span = method.span())
}

/// The hidden associated function that does. If it is missing, rustc's error has this name.
pub(crate) fn path_finder(function: &Ident) -> Ident {
    format_ident!("{}_marked_with_kernel_fn", function, span = function.span())
}

/// `tokens`, with `replace` saying what the `Self`s in them become. It is given what follows, and may take some of that.
pub(crate) fn replace_self(
    tokens: TokenStream,
    replace: &impl Fn(&mut VecDeque<TokenTree>) -> TokenStream,
) -> TokenStream {
    let (mut rest, mut replaced) = (VecDeque::from_iter(tokens), TokenStream::new());
    while let Some(token) = rest.pop_front() {
        match token {
            TokenTree::Ident(word) if word == "Self" => {
                replaced.extend(replace(&mut rest).into_iter().map(|mut token| {
                    token.set_span(token.span().located_at(word.span()));
                    token
                }));
            }
            TokenTree::Group(group) if words(group.stream()).iter().any(|word| word == "Self") => {
                let mut new = Group::new(group.delimiter(), replace_self(group.stream(), replace));
                new.set_span(group.span());
                replaced.extend([TokenTree::from(new)]);
            }
            other => replaced.extend([other]),
        }
    }
    replaced
}

/// By convention such a name is a type or a constant, not a function or a variable.
pub(crate) fn is_capitalised(name: &Ident) -> bool {
    name.to_string().starts_with(char::is_uppercase)
}

pub(crate) fn member_name(member: &Member) -> String {
    match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(position) => position.index.to_string(),
    }
}

/// `BinsMethods` as `bins_methods`.
pub(crate) fn snake_case(name: &Ident) -> Ident {
    let words = name.to_string().chars().fold(String::new(), |mut words, letter| {
        words.extend((letter.is_uppercase() && !words.is_empty()).then_some('_'));
        words.extend(letter.to_lowercase());
        words
    });
    format_ident!("{words}")
}

/// The type of a receiver, which `self`, `&self` and `&mut self` leave unwritten.
pub(crate) fn receiver_type(receiver: &syn::Receiver) -> syn::Type {
    receiver_type_for(receiver, &Ident::new("Self", receiver.self_token.span))
}

/// The same, with `own` for the type that those leave unwritten.
pub(crate) fn receiver_type_for(receiver: &syn::Receiver, own: &dyn quote::ToTokens) -> syn::Type {
    match &receiver.kind {
        syn::ReceiverKind::Typed(_, ty) => (**ty).clone(),
        syn::ReceiverKind::Reference(and, lifetime, mutable) => {
            syn::parse_quote!(#and #lifetime #mutable #own)
        }
        _ => syn::parse_quote!(#own),
    }
}

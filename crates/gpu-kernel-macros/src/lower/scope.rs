//! Finds what a name stands for, as rustc would.
//!
//! Items are found by spelling. Variables and labels are hygienic: a `macro_rules!` macro's own `t` is not its
//! caller's. A macro can only see whether two names come from the very same expansion, so wherever they do not, it
//! leaves code behind that compiles only if rustc agrees with its choice.

use std::cell::RefCell;
use std::rc::Rc;

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::visit_mut::{VisitMut, visit_generic_argument_mut};
use syn::{GenericArgument, Ident, Item, Path, Result, Stmt, Type};

use super::Lowering;
use super::meaning::{Declared, Iter, Meaning};
use crate::names::words;
use crate::tree::HostItems;

/// Whether the two names come from the same expansion of the same macro, or from none.
fn same_origin(one: &Ident, other: &Ident) -> bool {
    let origin = |name: &Ident| format!("{:?}", Span::call_site().resolved_at(name.span()));
    origin(one) == origin(other)
}

/// Which of the `candidates` of one spelling, innermost last, `name` means, and whether that is certain.
pub(super) fn choose(name: &Ident, candidates: &[&Ident]) -> Option<(usize, bool)> {
    let innermost = candidates.len().checked_sub(1)?;
    let same = candidates.iter().rposition(|candidate| same_origin(candidate, name));
    Some((same.unwrap_or(innermost), same == Some(innermost)))
}

fn calls_a_macro(tokens: TokenStream) -> bool {
    let mut after_word = false;
    tokens.into_iter().any(|token| {
        let follows_word = std::mem::replace(&mut after_word, matches!(token, TokenTree::Ident(_)));
        match token {
            TokenTree::Punct(mark) => follows_word && mark.as_char() == '!',
            TokenTree::Group(group) => calls_a_macro(group.stream()),
            _ => false,
        }
    })
}

impl Lowering<'_> {
    pub(super) fn meaning(&mut self, path: &Path) -> Option<Meaning> {
        let name = path.get_ident()?;
        let known: Vec<_> = self.scope.iter().filter(|(known, _)| known == name).collect();
        let item = known.iter().rposition(|(_, it)| matches!(it, Meaning::Constant | Meaning::Static));
        let variables = &known[item.map_or(0, |item| item + 1)..];
        let names: Vec<_> = variables.iter().map(|(name, _)| name).collect();
        let Some((chosen, is_certain)) = choose(name, &names) else {
            return item.map(|item| known[item].1.clone());
        };
        if !is_certain && name != "self" && !variables.iter().any(|(_, it)| matches!(it, Meaning::Matched(_)))
        {
            let marks = (0..names.len()).map(|at| mark(at == chosen));
            self.assumptions.extend(quote!({ #(let #names = #marks;)* let __lang::Meant = #name; }));
        }
        Some(variables[chosen].1.clone())
    }

    /// Whether `path` is something that the function declares, and so not a helper.
    pub(super) fn hides_function(&self, path: &Path) -> bool {
        let is_variable =
            |name| self.scope.iter().any(|(known, _)| known == name && same_origin(known, name));
        path.get_ident().is_some_and(|name| self.is_own_item(name) || is_variable(name))
    }

    pub(super) fn named_iterator(&self, items: Iter) -> Meaning {
        Meaning::Iterator(Rc::new(RefCell::new(Some(items))), self.repetition())
    }

    /// Lowers code of the front end's own, which sees only these names.
    pub(super) fn with_only<T>(
        &mut self,
        names: Vec<(Ident, Meaning)>,
        lower: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let outer = std::mem::replace(&mut self.scope, names);
        let result = lower(self);
        self.scope = outer;
        result
    }

    /// Whether `name` is a `const` or a `static` that the function declares.
    pub(super) fn is_own_item(&self, name: &Ident) -> bool {
        self.items.iter().flatten().any(|item| item.name == *name)
    }

    /// Runs `lower`, then forgets the names that it declared.
    pub(super) fn scoped<T>(&mut self, lower: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let (names, items) = (self.scope.len(), self.items.len());
        let result = lower(self);
        self.scope.truncate(names);
        self.items.truncate(items);
        result
    }

    /// Brings a block's items into scope: each can be named anywhere in it.
    pub(super) fn declare_items(&mut self, block: &syn::Block) -> Result<()> {
        let mut items = Vec::new();
        for statement in &block.stmts {
            let Stmt::Item(item) = statement else { continue };
            let (name, meaning) = match item {
                Item::Const(it) => (&it.ident, Meaning::Constant),
                Item::Static(it) if matches!(it.mutability, syn::StaticMutability::None) => {
                    (&it.ident, Meaning::Static)
                }
                _ => {
                    let why = "kernel code can declare only `const` and `static` items: \
                               move this out of the function";
                    return Err(syn::Error::new_spanned(item, why));
                }
            };
            self.scope.push((name.clone(), meaning));
            items.push(Declared { name: name.clone(), tokens: item.to_token_stream() });
        }
        self.items.push(items);
        Ok(())
    }

    /// The function's own items that `tokens` may need.
    pub(super) fn items_for(&self, tokens: &TokenStream) -> HostItems {
        let all: Vec<&Declared> = self.items.iter().flatten().collect();
        let (mut needed, mut unread) = (vec![false; all.len()], vec![tokens.clone()]);
        while let Some(tokens) = unread.pop().filter(|_| !all.is_empty()) {
            let (names_any, words) = (calls_a_macro(tokens.clone()), words(tokens));
            for (item, needed) in all.iter().zip(&mut needed) {
                if !*needed && (names_any || words.contains(&item.name)) {
                    *needed = true;
                    unread.push(item.tokens.clone());
                }
            }
        }
        let mut needed = needed.into_iter();
        let blocks = self.items.iter().map(|block| {
            block.iter().filter(|_| needed.next() == Some(true)).map(|item| item.tokens.clone()).collect()
        });
        HostItems(blocks.filter(|block: &TokenStream| !block.is_empty()).collect())
    }

    /// Host Rust that means the same outside the function.
    pub(super) fn on_host(&self, tokens: TokenStream, span: Span) -> TokenStream {
        self.items_for(&tokens).around(tokens, span)
    }

    /// A type that means the same outside the function.
    pub(super) fn host_type(&self, mut ty: Type) -> Type {
        Constants(self).visit_type_mut(&mut ty);
        ty
    }

    /// A path whose generic arguments mean the same outside the function.
    pub(super) fn host_path(&self, mut path: Path) -> Path {
        Constants(self).visit_path_mut(&mut path);
        path
    }
}

/// The value of a variable or a labelled block, in the code that checks a choice.
pub(super) fn mark(is_chosen: bool) -> TokenStream {
    if is_chosen { quote!(__lang::Meant) } else { quote!(__lang::NameFromAnotherMacroRenameIt) }
}

/// Rewrites array lengths and constant arguments.
struct Constants<'l>(&'l Lowering<'l>);

impl VisitMut for Constants<'_> {
    fn visit_expr_mut(&mut self, constant: &mut syn::Expr) {
        *constant = syn::Expr::Verbatim(self.0.on_host(constant.to_token_stream(), constant.span()));
    }

    fn visit_generic_argument_mut(&mut self, argument: &mut GenericArgument) {
        let tokens = argument.to_token_stream();
        // A lone name is parsed as a type.
        match syn::parse2::<Ident>(tokens.clone()) {
            Ok(name) if self.0.is_own_item(&name) => {
                let constant = self.0.on_host(tokens, name.span());
                *argument = GenericArgument::Const(syn::Expr::Verbatim(constant));
            }
            _ => visit_generic_argument_mut(self, argument),
        }
    }
}

//! Spells out what Rust defines by `match`: `if let`, `?` and `unwrap`; and the macros of `std` that kernel code has.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{BinOp, Error, Expr as Syn, Pat, Result, Token, parse_quote_spanned};

use super::{Lowering, bare};
use crate::signature::NO_HEAP;
use crate::tree::{Expr, Kind};

/// What becomes of a `None` or an `Err`.
pub(super) enum Otherwise {
    Return,
    Fail(String),
}

/// Whether a condition has a `let` among the links of its `&&`.
pub(super) fn has_let(condition: &Syn) -> bool {
    links(condition).iter().any(|link| matches!(link, Syn::Let(_)))
}

fn links(mut condition: &Syn) -> Vec<&Syn> {
    let mut links = Vec::new();
    while let Syn::Binary(syn::ExprBinary { left, op: BinOp::And(_), right, .. }) = condition {
        links.push(&**right);
        condition = left;
    }
    links.push(condition);
    links
}

/// `if condition { then } else { otherwise }`, with a `match` for each `let`.
pub(super) fn if_let(condition: &Syn, then: &syn::Block, otherwise: Option<&Syn>) -> Syn {
    let (links, label) = (links(condition), syn::Lifetime::new("'__chain", Span::mixed_site()));
    let (then, miss, after) = match otherwise {
        // It must not see the names of the links that have matched.
        Some(otherwise) if links.len() > 1 => (quote!(break #label (#then)), quote!({}), Some(otherwise)),
        _ => (quote!(#then), quote!({ #otherwise }), None),
    };
    let nested = links.into_iter().fold(then, |then, link| match link {
        Syn::Let(syn::ExprLet { pat, expr, .. }) => {
            quote::quote_spanned!(link.span()=> match (#expr) { #pat => { #then } _ => #miss })
        }
        _ => quote::quote_spanned!(link.span()=> if (#link) { #then }),
    });
    let whole = after.map_or(nested.clone(), |after| quote!(#label: { #nested; #after }));
    parse_quote_spanned!(condition.span()=> #whole)
}

/// Whether `expr` is written `&mut …`.
pub(super) fn is_lent(expr: &Syn) -> bool {
    matches!(bare(expr), Syn::Reference(it) if it.mutability.is_some())
}

/// A message is kept as it is written, as a device cannot format one.
pub(super) fn message(expr: &Syn) -> Result<String> {
    match bare(expr) {
        Syn::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. }) => Ok(text.value()),
        _ => Err(Error::new_spanned(expr, "in kernel code a message is a string literal")),
    }
}

fn fail(message: String, span: Span) -> Expr {
    let never = Kind::Const(quote!(false)).at(span);
    Expr::block(vec![Kind::Assert(never.into(), message).at(span)], Some(Kind::Stop.at(span)), span)
}

impl Lowering<'_> {
    /// The value in an `Option` or a `Result`.
    pub(super) fn unwrap(&mut self, value: Expr, otherwise: Otherwise, span: Span) -> Result<Expr> {
        let mut statements = Vec::new();
        let whole = self.temporary(Expr::operator("branch", [value], span), &mut statements);
        let path =
            |name: TokenStream| -> syn::Path { parse_quote_spanned!(span=> ::core::result::Result::#name) };
        let part = |name| Kind::Part(whole.clone().into(), path(name), 0.into()).at(span);
        let exit = match otherwise {
            Otherwise::Fail(message) => fail(message, span),
            Otherwise::Return => {
                let value = Some(Expr::operator("from_rest", [part(quote!(Err))], span).into());
                if let Some(closure) = self.closure {
                    Kind::Break(closure, value)
                } else {
                    Kind::Return(value)
                }
                .at(span)
            }
        };
        statements.push(Expr::unless(
            Kind::Is(whole.clone().into(), path(quote!(Ok))).at(span),
            Kind::Block(vec![exit], None),
        ));
        Ok(Expr::block(statements, Some(part(quote!(Ok))), span))
    }

    pub(super) fn expand(&mut self, call: &syn::Macro) -> Result<Expr> {
        let (span, name) =
            (call.path.span(), call.path.segments.last().map(|it| it.ident.to_string()).unwrap_or_default());
        let args = || call.parse_body_with(Punctuated::<Syn, Token![,]>::parse_terminated);
        let why = match name.as_str() {
            "matches" => {
                let choice = call.parse_body_with(|input: ParseStream<'_>| matches(input, span))?;
                return self.expr(&choice);
            }
            "cfg" => return Ok(Kind::Const(call.to_token_stream()).at(span)),
            "assert" | "assert_eq" | "assert_ne" => return self.assert(&name, call, args()?),
            "debug_assert" | "debug_assert_eq" | "debug_assert_ne" => {
                let check = self.assert(name.trim_start_matches("debug_"), call, args()?)?;
                let is_debug = Kind::Const(quote!(::core::cfg!(debug_assertions))).at(span);
                return Ok(Expr::branch(is_debug, Expr::block(vec![check], None, span), None));
            }
            "panic" | "unreachable" | "todo" | "unimplemented" => {
                let start = match name.as_str() {
                    "panic" => "explicit panic",
                    "unreachable" => "internal error: entered unreachable code",
                    "todo" => "not yet implemented",
                    _ => "not implemented",
                };
                let own = args()?.first().map(message).transpose()?;
                let own = own.map(|own| if name == "panic" { own } else { format!("{start}: {own}") });
                return Ok(fail(own.unwrap_or(start.into()), span));
            }
            "operation" if self.is_library => return self.operation(call.parse_body()?),
            "vec" | "format" => NO_HEAP,
            "print" | "println" | "eprint" | "eprintln" | "dbg" => {
                "kernel code cannot print: return the value, or call the kernel's `item` under a debugger"
            }
            _ => "macros of your own are not expanded in kernel code: use a `#[kernel_fn]` helper",
        };
        Err(Error::new_spanned(call, why))
    }

    fn assert(&mut self, name: &str, call: &syn::Macro, args: Punctuated<Syn, Token![,]>) -> Result<Expr> {
        let (span, operands) = (call.path.span(), if name == "assert" { 1 } else { 2 });
        let mut values = args.iter().take(operands).map(|arg| self.expr(arg)).collect::<Result<Vec<_>>>()?;
        if values.len() < operands {
            return Err(Error::new_spanned(call, format!("`{name}!` takes {operands} value(s)")));
        }
        let (condition, text) = match name {
            "assert" => (
                values.remove(0),
                format!("assertion failed: {}", call.tokens.to_string().trim_end_matches(',')),
            ),
            "assert_eq" => (Expr::operator("eq", values, span), "assertion `left == right` failed".into()),
            _ => (
                Expr::op("not", [Expr::operator("eq", values, span)], span),
                "assertion `left != right` failed".into(),
            ),
        };
        let text = args.get(operands).map_or(Ok(text), message)?;
        Ok(Kind::Assert(condition.into(), text).at(span))
    }

    /// `operation!(name(operands))` is the function of that name in the library's `ops`.
    fn operation(&mut self, call: syn::ExprCall) -> Result<Expr> {
        let args = call.args.iter().map(|arg| self.expr(arg)).collect::<Result<Vec<_>>>()?;
        Ok(Expr::op(call.func.to_token_stream().to_string().leak(), args, call.span()))
    }
}

fn matches(input: ParseStream<'_>, span: Span) -> Result<Syn> {
    let (value, _, pattern) =
        (input.parse::<Syn>()?, input.parse::<Token![,]>()?, Pat::parse_multi_with_leading_vert(input)?);
    let guard = input.parse::<Option<Token![if]>>()?.map(|_| input.parse::<Syn>()).transpose()?.into_iter();
    input.parse::<Option<Token![,]>>()?;
    Ok(parse_quote_spanned!(span=> match (#value) { #pattern #(if #guard)* => true, _ => false }))
}

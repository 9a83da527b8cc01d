//! The tree that the front end builds, and from which every expansion is written.
//!
//! It is much smaller than Rust. References are erased, but for slices: a shared one becomes a copy, and a mutable one
//! the place that it points at. Patterns, `match`, `while`, `?` and iterators are spelled out, and so is a closure
//! wherever the function itself calls it.

mod query;

use proc_macro2::{Span, TokenStream};
use syn::{Ident, Member, Path, Type};

pub(crate) use self::query::is_literal;
use crate::signature::Form;

/// An index into [`Body::variables`].
pub(crate) type VarId = usize;
/// Tells the loops of one function apart.
pub(crate) type LoopId = u32;
/// Stands for a type that rustc infers, as the library's `Witness`.
pub(crate) type WitnessId = usize;

/// A lowered function body. Its first variables are the parameters, in order.
#[derive(Clone)]
pub(crate) struct Body {
    pub(crate) variables: Vec<Variable>,
    /// The helpers that it calls.
    pub(crate) callees: Vec<Path>,
    pub(crate) root: Expr,
    /// Statements that compile only if rustc gives each name the meaning that the front end did.
    pub(crate) assumptions: TokenStream,
}

#[derive(Clone)]
pub(crate) struct Variable {
    pub(crate) name: Ident,
    pub(crate) ty: Option<Type>,
    pub(crate) mutable: bool,
    /// Whether it is mutable only to get its one value after `let name;`.
    pub(crate) is_late: bool,
    pub(crate) form: Form,
}

impl Variable {
    /// A variable that the user did not write and cannot name.
    pub(crate) fn temporary(id: VarId, mutable: bool) -> Self {
        let name = Ident::new(&format!("__t{id}"), Span::mixed_site());
        Self { name, ty: None, mutable, is_late: false, form: Form::Value }
    }
}

#[derive(Clone)]
pub(crate) struct Expr {
    pub(crate) kind: Kind,
    pub(crate) span: Span,
    /// What was erased around it, innermost first. Only the check of borrows reads this.
    pub(crate) references: Vec<Reference>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reference {
    /// `&`
    Borrow,
    /// `&mut`, of a place whose indices are variables.
    Mutable,
    /// `*`
    Deref,
    /// `&` after as many `*` as it takes, as for the receiver of `iter`.
    Reborrow,
    /// As many `*` as it takes, as for the receiver of a method.
    Copy,
    /// `&` if it is a part of what a reference points at, as for a name in a pattern.
    Inherit,
}

/// Some of the function's own `const` and `static` items, block by block from the outermost.
#[derive(Clone)]
pub(crate) struct HostItems(pub(crate) Vec<TokenStream>);

impl HostItems {
    /// `tokens` within blocks like the user's, so that each item hides and sees the same ones as there.
    pub(crate) fn around(&self, tokens: TokenStream, span: Span) -> TokenStream {
        self.0.iter().rev().fold(tokens, |inner, items| quote::quote_spanned!(span=> { #items #inner }))
    }
}

#[derive(Clone)]
pub(crate) enum Kind {
    /// Rust that is evaluated on the host: a literal, a path or a `const` block.
    Const(TokenStream),
    Var(VarId),
    /// A function of the library's `ops` module; `result` fixes its type.
    Op {
        name: &'static str,
        args: Vec<Expr>,
        result: Option<Box<Type>>,
    },
    /// The same for its `operators`, which other types than numbers can have.
    Operator {
        name: &'static str,
        args: Vec<Expr>,
        result: Option<Box<Type>>,
    },
    Field(Box<Expr>, Member),
    Index(Box<Expr>, Box<Expr>),
    Array(Vec<Expr>),
    Repeat(Box<Expr>, TokenStream),
    /// A struct or a variant, or with no path a tuple.
    Record {
        path: Option<Path>,
        fields: Vec<(Member, Expr)>,
        base: Option<Box<Expr>>,
    },
    Call {
        callee: Callee,
        generics: TokenStream,
        args: Vec<Expr>,
    },
    /// `&mut place`, which is only ever an argument. A receiver is lent if the method could be one that changes it.
    Lend(Box<Expr>),
    /// A closure that is an argument: its parameters and its body.
    Closure(Vec<VarId>, Box<Expr>),
    Let(VarId, Option<Box<Expr>>),
    Assign {
        place: Box<Expr>,
        how: Assignment,
        value: Box<Expr>,
    },
    Block(Vec<Expr>, Option<Box<Expr>>),
    If {
        condition: Box<Expr>,
        then: Box<Expr>,
        otherwise: Option<Box<Expr>>,
    },
    Loop(LoopId, Box<Expr>),
    For(Box<For>),
    Break(LoopId, Option<Box<Expr>>),
    Continue(LoopId),
    Return(Option<Box<Expr>>),
    /// Fails the item unless the condition holds.
    Assert(Box<Expr>, String),
    /// Leaves the function, after the item has failed.
    Stop,
    /// The value, whose type is the witness's.
    Tie(WitnessId, Box<Expr>),
    /// The arms of a `match` with empty bodies, so that rustc still checks the user's patterns.
    Patterns(VarId, TokenStream, HostItems),
    /// Whether the value matches `Path { .. }`. Only rustc knows if that is a struct or a variant.
    Is(Box<Expr>, Path),
    /// A field of what is known to match that.
    Part(Box<Expr>, Path, Member),
    /// Whether the value matches a path or a lone name. Only rustc knows if that is a variant or a constant, or binds it.
    Matches(Box<Expr>, TokenStream),
    /// What such a name then stands for: the value, or the constant.
    Named(Box<Expr>, Ident),
    /// Lanes only: this lane sleeps until it is woken with the number.
    Suspend(u32),
    /// Lanes only: a value computed once for all lanes. Reading it takes on its fault, if any. If that was possible only
    /// for some arguments, the expression is for the others.
    Shared(VarId, Option<Box<Expr>>),
}

#[derive(Clone)]
pub(crate) enum Callee {
    /// An index into [`Body::callees`].
    Helper(usize),
    /// A method of the first argument. One with a witness for its hidden type may run in lanes.
    Method(Ident, Option<WitnessId>),
    /// An associated function, by the path of the function that gives its hidden type.
    Path(TokenStream, Option<WitnessId>),
    /// A parameter.
    Closure(VarId),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Assignment {
    Plain,
    /// By a function of the library's `operators`.
    Compound(&'static str),
    /// Of the copy that a method was lent, if it is one that changes its receiver.
    PutBack(WitnessId),
}

/// A loop that counts up by one.
#[derive(Clone)]
pub(crate) struct For {
    pub(crate) id: LoopId,
    pub(crate) counter: VarId,
    pub(crate) start: Expr,
    pub(crate) end: Expr,
    pub(crate) inclusive: bool,
    pub(crate) body: Expr,
    /// The number of iterations, if the CPU writes them all out. It is settled before any pass rewrites the body, so
    /// that all agree on it.
    pub(crate) unrolled: Option<usize>,
}

impl Kind {
    pub(crate) fn at(self, span: Span) -> Expr {
        Expr { kind: self, span, references: Vec::new() }
    }
}

impl Expr {
    pub(crate) fn with(mut self, reference: Reference) -> Self {
        self.references.push(reference);
        self
    }

    pub(crate) fn op(name: &'static str, args: impl Into<Vec<Expr>>, span: Span) -> Self {
        Kind::Op { name, args: args.into(), result: None }.at(span)
    }

    pub(crate) fn operator(name: &'static str, args: impl Into<Vec<Expr>>, span: Span) -> Self {
        Kind::Operator { name, args: args.into(), result: None }.at(span)
    }

    pub(crate) fn size(value: usize, span: Span) -> Self {
        Kind::Const(quote::quote_spanned!(span=> #value)).at(span)
    }

    pub(crate) fn pair(first: Expr, second: Expr) -> Self {
        let (span, fields) = (first.span, vec![(0.into(), first), (1.into(), second)]);
        Kind::Record { path: None, fields, base: None }.at(span)
    }

    /// A block that `break` can leave, as a loop that runs once.
    pub(crate) fn labelled(id: LoopId, body: Expr) -> Self {
        let span = body.span;
        Kind::Loop(id, Kind::Break(id, Some(body.into())).at(span).into()).at(span)
    }

    pub(crate) fn block(statements: Vec<Expr>, tail: Option<Expr>, span: Span) -> Self {
        Kind::Block(statements, tail.map(Box::new)).at(span)
    }

    pub(crate) fn branch(condition: Expr, then: Expr, otherwise: Option<Expr>) -> Self {
        let span = condition.span;
        Kind::If { condition: condition.into(), then: then.into(), otherwise: otherwise.map(Box::new) }
            .at(span)
    }

    pub(crate) fn bind(variable: VarId, value: Expr) -> Self {
        let span = value.span;
        Kind::Let(variable, Some(value.into())).at(span)
    }

    pub(crate) fn assign(place: Expr, value: Expr) -> Self {
        let span = value.span;
        Kind::Assign { place: place.into(), how: Assignment::Plain, value: value.into() }.at(span)
    }

    /// `left && right` if `all`, else `left || right`, as an `if`.
    pub(crate) fn short_circuit(all: bool, left: Expr, right: Expr) -> Self {
        let decided = !all;
        let decided = Kind::Const(quote::quote!(#decided)).at(left.span);
        if all { Self::branch(left, right, Some(decided)) } else { Self::branch(left, decided, Some(right)) }
    }

    /// `if !condition { exit }`.
    pub(crate) fn unless(condition: Expr, exit: Kind) -> Self {
        let span = condition.span;
        Self::branch(Self::op("not", [condition], span), exit.at(span), None)
    }
}

//! The tree that the front end builds, and from which every expansion is written.
//!
//! It is much smaller than Rust: shared references are erased, operators and methods are named
//! operations, and patterns, `match`, `while` and range adapters are spelled out.

use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};
use syn::{Ident, Member, Path, Type};

use crate::signature::Form;

/// An index into [`Body::variables`].
pub(crate) type VarId = usize;
/// Tells the loops of one function apart.
pub(crate) type LoopId = u32;

/// The most iterations, and the most nodes in all, that a loop may be unrolled to on the CPU.
const UNROLLED_TRIPS: i128 = 16;
const UNROLLED_NODES: usize = 2000;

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
    /// `*`
    Deref,
    /// `&` after as many `*` as it takes, as for the receiver of `iter`.
    Reborrow,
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
    Field(Box<Expr>, Member),
    Index(Box<Expr>, Box<Expr>),
    Array(Vec<Expr>),
    Repeat(Box<Expr>, TokenStream),
    /// A struct literal, or with no path a tuple.
    Record {
        path: Option<Path>,
        fields: Vec<(Member, Expr)>,
        base: Option<Box<Expr>>,
    },
    Call {
        callee: usize,
        generics: TokenStream,
        args: Vec<Expr>,
    },
    /// `&mut place`, which is only ever an argument.
    Lend(Box<Expr>),
    Let(VarId, Option<Box<Expr>>),
    Assign {
        place: Box<Expr>,
        op: Option<&'static str>,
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
    /// The arms of a `match` with empty bodies, so that rustc still checks the user's patterns.
    Patterns(VarId, TokenStream, HostItems),
    /// Whether the value matches a lone name. Only rustc knows if that binds it, or is a constant.
    Matches(Box<Expr>, Ident),
    /// What such a name then stands for: the value, or the constant.
    Named(Box<Expr>, Ident),
    /// Lanes only: this lane sleeps until it is woken with the number.
    Suspend(u32),
    /// Lanes only: a value computed once for all lanes. Reading it takes on its fault, if any.
    Shared(VarId),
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
}

impl For {
    /// The number of iterations, if the CPU writes them all out. Straight-line code vectorises
    /// across items with its values in registers; a real loop keeps them in lanes in memory.
    pub(crate) fn unrolled(&self) -> Option<usize> {
        let trips = self.end.integer()?.checked_sub(self.start.integer()?)? + i128::from(self.inclusive);
        let trips = (1..=UNROLLED_TRIPS).contains(&trips).then_some(trips as usize)?;
        (!self.body.any(&Expr::is_loop) && trips * self.body.nodes() <= UNROLLED_NODES).then_some(trips)
    }
}

/// Lists the children of a node in the order of their evaluation, by `&` or by `&mut`.
macro_rules! children {
    ($kind:expr, $iter:ident, $($borrow:tt)+) => {{
        let mut all = Vec::new();
        match $kind {
            Kind::Const(_) | Kind::Var(_) | Kind::Continue(_) | Kind::Patterns(..) => {}
            Kind::Suspend(_) | Kind::Shared(_) => {}
            Kind::Op { args, .. } | Kind::Array(args) | Kind::Call { args, .. } => all.extend(args),
            Kind::Field(one, _) | Kind::Repeat(one, _) | Kind::Lend(one) | Kind::Loop(_, one) => {
                all.push($($borrow)+ **one);
            }
            Kind::Matches(one, _) | Kind::Named(one, _) => all.push($($borrow)+ **one),
            Kind::Index(first, second)
            | Kind::Assign { value: first, place: second, .. } => {
                all.extend([$($borrow)+ **first, $($borrow)+ **second]);
            }
            Kind::Let(_, last) | Kind::Break(_, last) | Kind::Return(last) => {
                all.extend(last.$iter().map(|last| $($borrow)+ **last));
            }
            Kind::Record { fields, base, .. } => {
                all.extend(fields.$iter().map(|(_, value)| value));
                all.extend(base.$iter().map(|base| $($borrow)+ **base));
            }
            Kind::Block(statements, tail) => {
                all.extend(statements);
                all.extend(tail.$iter().map(|tail| $($borrow)+ **tail));
            }
            Kind::If { condition, then, otherwise } => {
                all.extend([$($borrow)+ **condition, $($borrow)+ **then]);
                all.extend(otherwise.$iter().map(|otherwise| $($borrow)+ **otherwise));
            }
            Kind::For(it) => all.extend([$($borrow)+ it.start, $($borrow)+ it.end, $($borrow)+ it.body]),
        }
        all
    }};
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
        Kind::Assign { place: place.into(), op: None, value: value.into() }.at(span)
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

    pub(crate) fn children(&self) -> Vec<&Expr> {
        children!(&self.kind, iter, &)
    }

    pub(crate) fn children_mut(&mut self) -> Vec<&mut Expr> {
        children!(&mut self.kind, iter_mut, &mut)
    }

    /// Calls `visit` on this node and on all below it.
    pub(crate) fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        visit(self);
        self.children().into_iter().for_each(|child| child.walk(visit));
    }

    pub(crate) fn any(&self, test: &impl Fn(&Expr) -> bool) -> bool {
        test(self) || self.children().into_iter().any(|child| child.any(test))
    }

    /// Whether this node is still a loop on the CPU.
    pub(crate) fn is_loop(&self) -> bool {
        match &self.kind {
            Kind::For(it) => it.unrolled().is_none(),
            kind => matches!(kind, Kind::Loop(..)),
        }
    }

    /// Whether this node is a statement or steers control, and does not just compute a value.
    pub(crate) fn is_control(&self) -> bool {
        use Kind::{Assign, Block, Break, Continue, For, If, Let, Loop, Patterns, Return, Suspend};
        matches!(self.kind, Let(..) | Assign { .. } | Block(..) | If { .. } | Loop(..) | For(_))
            || matches!(self.kind, Break(..) | Continue(_) | Return(_) | Patterns(..) | Suspend(_))
    }

    /// Whether some way through this node ends in a value. If none does, its type is `()` or `!`.
    pub(crate) fn yields(&self) -> bool {
        match &self.kind {
            Kind::Block(_, tail) => tail.as_ref().is_some_and(|tail| tail.yields()),
            Kind::If { then, otherwise, .. } => {
                otherwise.as_ref().is_some_and(|it| then.yields() || it.yields())
            }
            Kind::Loop(id, body) => body.any(
                &|it| matches!(&it.kind, Kind::Break(target, Some(value)) if target == id && value.yields()),
            ),
            _ => !self.is_control(),
        }
    }

    pub(crate) fn variable(&self) -> Option<VarId> {
        if let Kind::Var(id) = self.kind { Some(id) } else { None }
    }

    /// What this is a field or an element of, at any depth; or else itself.
    pub(crate) fn base(&self) -> &Expr {
        if let Kind::Field(base, _) | Kind::Index(base, _) = &self.kind { base.base() } else { self }
    }

    /// The variable that this place is a part of.
    pub(crate) fn root(&self) -> Option<VarId> {
        self.base().variable()
    }

    /// Whether this is a named constant or a part of one. It may be a table, too large to copy.
    pub(crate) fn is_in_constant(&self) -> bool {
        matches!(&self.base().kind, Kind::Const(tokens) if !is_literal(tokens))
    }

    /// Whether this place lies within a field, which in a packed struct can have any address.
    pub(crate) fn is_in_field(&self) -> bool {
        match &self.kind {
            Kind::Index(base, _) => base.is_in_field(),
            kind => matches!(kind, Kind::Field(..)),
        }
    }

    /// The indices in this place, outermost array first.
    pub(crate) fn indices(&mut self) -> Vec<&mut Expr> {
        match &mut self.kind {
            Kind::Field(base, _) => base.indices(),
            Kind::Index(base, index) => base.indices().into_iter().chain([&mut **index]).collect(),
            _ => Vec::new(),
        }
    }

    pub(crate) fn mentions(&self, variable: VarId) -> bool {
        self.any(&|it| matches!(it.kind, Kind::Var(id) if id == variable))
    }

    /// The value of an integer literal.
    pub(crate) fn integer(&self) -> Option<i128> {
        let Kind::Const(tokens) = &self.kind else { return None };
        syn::parse2::<syn::LitInt>(tokens.clone()).ok()?.base10_parse().ok()
    }

    /// Calls `visit` on this node and on all below it, with how often the CPU's code has each.
    pub(crate) fn walk_unrolled(&self, copies: usize, visit: &mut impl FnMut(&Expr, usize)) {
        visit(self, copies);
        let trips = if let Kind::For(it) = &self.kind { it.unrolled().unwrap_or(1) } else { 1 };
        self.children().into_iter().for_each(|child| child.walk_unrolled(copies * trips, visit));
    }

    fn nodes(&self) -> usize {
        let mut nodes = 0;
        self.walk_unrolled(1, &mut |_, copies| nodes += copies);
        nodes
    }
}

/// Whether the tokens of a [`Kind::Const`] are a literal, perhaps with a sign or a cast.
pub(crate) fn is_literal(tokens: &TokenStream) -> bool {
    match tokens.clone().into_iter().next() {
        Some(TokenTree::Group(group)) if group.delimiter() != Delimiter::Brace => is_literal(&group.stream()),
        Some(TokenTree::Ident(word)) => word == "true" || word == "false",
        Some(TokenTree::Punct(mark)) => matches!(mark.as_char(), '-' | '!'),
        first => matches!(first, Some(TokenTree::Literal(_))),
    }
}

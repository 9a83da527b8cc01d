//! What the passes ask of a tree.

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use super::{Callee, Expr, For, Kind, LoopId, VarId, Variable, WitnessId};

/// The most iterations, and the most nodes in all, that a loop may be unrolled to on the CPU.
const UNROLLED_TRIPS: i128 = 16;
const UNROLLED_NODES: usize = 2000;

impl For {
    /// A short one is unrolled. Straight-line code vectorises across items with its values in registers; a real loop
    /// keeps them in lanes in memory.
    pub(crate) fn new(
        id: LoopId,
        counter: VarId,
        [start, end]: [Expr; 2],
        inclusive: bool,
        body: Expr,
    ) -> Self {
        let trips = || {
            let trips = end.integer()?.checked_sub(start.integer()?)? + i128::from(inclusive);
            (1..=UNROLLED_TRIPS).contains(&trips).then_some(trips as usize)
        };
        let unrolled =
            trips().filter(|trips| !body.any(&Expr::is_loop) && trips * body.nodes() <= UNROLLED_NODES);
        Self { id, counter, start, end, inclusive, body, unrolled }
    }
}

/// Lists the children of a node in the order of their evaluation, by `&` or by `&mut`.
macro_rules! children {
    ($kind:expr, $iter:ident, $($borrow:tt)+) => {{
        let mut all = Vec::new();
        match $kind {
            Kind::Const(_) | Kind::Var(_) | Kind::Continue(_) | Kind::Patterns(..) => {}
            Kind::Suspend(_) | Kind::Stop => {}
            Kind::Op { args, .. } | Kind::Operator { args, .. } | Kind::Array(args) | Kind::Call { args, .. } => all.extend(args),
            Kind::Field(one, _) | Kind::Repeat(one, _) | Kind::Lend(one) | Kind::Loop(_, one) => {
                all.push($($borrow)+ **one);
            }
            Kind::Matches(one, _)
            | Kind::Named(one, _)
            | Kind::Is(one, _)
            | Kind::Part(one, ..)
            | Kind::Assert(one, _)
            | Kind::Tie(_, one)
            | Kind::Closure(_, one) => all.push($($borrow)+ **one),
            Kind::Index(first, second)
            | Kind::Assign { value: first, place: second, .. } => {
                all.extend([$($borrow)+ **first, $($borrow)+ **second]);
            }
            Kind::Let(_, last) | Kind::Break(_, last) | Kind::Return(last) | Kind::Shared(_, last) => {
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

impl Expr {
    /// Whether it is the `len()` of a row that is among these variables.
    pub(crate) fn is_row_length(&self, variables: &[Variable]) -> bool {
        let row = match &self.kind {
            Kind::Op { name: "len", args, .. } => &args[0],
            Kind::Call { callee: Callee::Method(name, _), args, .. } if name == "len" => &args[0],
            _ => return false,
        };
        row.variable().and_then(|id| variables.get(id)).is_some_and(|row| row.form.is_row())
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
            Kind::For(it) => it.unrolled.is_none(),
            kind => matches!(kind, Kind::Loop(..)) && !self.is_labelled_block(),
        }
    }

    pub(crate) fn is_labelled_block(&self) -> bool {
        matches!(&self.kind, Kind::Loop(id, body) if matches!(body.kind, Kind::Break(target, _) if target == *id))
    }

    /// As `any`, but not within the closures that are passed on, which run wherever their callee does.
    pub(crate) fn any_here(&self, test: &impl Fn(&Expr) -> bool) -> bool {
        let is_here = !matches!(self.kind, Kind::Closure(..));
        is_here && (test(self) || self.children().into_iter().any(|child| child.any_here(test)))
    }

    /// The witness that this node gives its type.
    pub(crate) fn witness(&self) -> Option<WitnessId> {
        match self.kind {
            Kind::Call { callee: Callee::Method(_, witness) | Callee::Path(_, witness), .. } => witness,
            Kind::Tie(witness, _) => Some(witness),
            _ => None,
        }
    }

    /// Whether it may change a variable.
    pub(crate) fn has_effects(&self) -> bool {
        self.any(&|it| match &it.kind {
            Kind::Assign { place, .. } | Kind::Lend(place) => place.root().is_some(),
            kind => matches!(kind, Kind::Call { callee: Callee::Closure(_), .. }),
        })
    }

    /// Whether every way through it ends in a jump.
    pub(crate) fn diverges(&self) -> bool {
        match &self.kind {
            Kind::Return(_) | Kind::Break(..) | Kind::Continue(_) | Kind::Stop => true,
            Kind::Block(..) => self.children().into_iter().any(Expr::diverges),
            Kind::If { then, otherwise: Some(otherwise), .. } => then.diverges() && otherwise.diverges(),
            Kind::Loop(id, body) => {
                !body.any(&|it| matches!(it.kind, Kind::Break(target, _) if target == *id))
            }
            _ => false,
        }
    }

    /// Whether it names a variable, a constant or a part of one.
    pub(crate) fn is_place(&self) -> bool {
        self.root().is_some() || self.is_in_constant()
    }

    /// Whether this node is a statement or steers control, and does not just compute a value.
    pub(crate) fn is_control(&self) -> bool {
        use Kind::{
            Assert, Assign, Block, Break, Continue, For, If, Let, Loop, Patterns, Return, Stop, Suspend,
        };
        matches!(self.kind, Let(..) | Assign { .. } | Block(..) | If { .. } | Loop(..) | For(_))
            || matches!(
                self.kind,
                Break(..) | Continue(_) | Return(_) | Patterns(..) | Suspend(_) | Assert(..) | Stop
            )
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
            Kind::Tie(_, value) => value.yields(),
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
        let trips = if let Kind::For(it) = &self.kind { it.unrolled.unwrap_or(1) } else { 1 };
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

//! Lowers `match` and chains of `else if`, to a tree that stays shallow however many arms they have.

use proc_macro2::Span;
use quote::quote_spanned;
use syn::{Expr as Syn, Result};

use super::pattern::{alternatives, bound_names, join};
use super::{Lowering, refuse_cfg, span_of, sugar};
use crate::signature::Form;
use crate::tree::{Callee, Expr, Kind, Reference};

/// The most arms that are written one inside the other. Every pass over the tree, here and in rustc, recurses that deep.
const MOST_NESTED: usize = 64;

/// A condition, unless the arm is always taken when it is reached, and a body.
type Arm = (Option<Expr>, Expr);

impl Lowering<'_> {
    pub(super) fn branches(&mut self, mut branch: &syn::ExprIf) -> Result<Expr> {
        let (span, mut arms) = (branch.if_token.span, Vec::new());
        loop {
            if sugar::has_let(&branch.cond) {
                let otherwise = branch.else_branch.as_ref().map(|(_, rest)| &**rest);
                break arms
                    .push((None, self.expr(&sugar::if_let(&branch.cond, &branch.then_branch, otherwise))?));
            }
            arms.push((Some(self.expr(&branch.cond)?), self.block(&branch.then_branch)?));
            match branch.else_branch.as_ref().map(|(_, rest)| &**rest) {
                Some(Syn::If(next)) => branch = next,
                Some(last) => break arms.push((None, self.expr(last)?)),
                None => break,
            }
        }
        Ok(self.first_of(arms, span))
    }

    pub(super) fn choice(&mut self, choice: &syn::ExprMatch) -> Result<Expr> {
        let (mut place, mut statements) = (self.value(&choice.expr)?, Vec::new());
        if place.root().is_some() && choice.arms.iter().any(|arm| guarded(arm).1.is_some()) {
            self.pin(&mut place, &mut statements);
        }
        let whole = self.whole(place.clone(), &mut statements);
        let patterns =
            choice.arms.iter().map(|arm| (guarded(arm).0, guarded(arm).1.is_some(), span_of(&arm.body)));
        statements.push(self.checked(&whole, patterns));
        // A guard may change the parts that no pattern tests, and later bindings then see that.
        let (mut arms, mut source) = (Vec::new(), whole.clone());
        for arm in &choice.arms {
            refuse_cfg(&arm.attrs)?;
            let (written, guard) = guarded(arm);
            if let Some(guard) = guard.filter(|it| sugar::has_let(it)) {
                return Err(syn::Error::new_spanned(
                    guard,
                    "kernel code has no `let` in a guard: put an `if let` in the arm",
                ));
            }
            // Rust runs a guard once for each alternative that matches.
            let has_effects = guard.map(|guard| self.bound(written, &source, guard)).transpose()?;
            let has_effects = has_effects.is_some_and(|guard| guard.any(&|it| self.has_effect(it)));
            let patterns = match has_effects || !bound_names(written).is_empty() {
                true => alternatives(written)?,
                false => vec![written.clone()],
            };
            if has_effects && place.root().is_some() {
                source = place.clone().with(Reference::Borrow).with(Reference::Deref);
            }
            for pattern in &patterns {
                let test = self.test(pattern, &whole, &bound_names(pattern))?;
                let guard = guard.map(|guard| self.bound(pattern, &source, guard)).transpose()?;
                let body = self.bound(pattern, &source, &arm.body)?;
                arms.push((join(true, test.into_iter().chain(guard).collect()), body));
            }
        }
        let span = choice.match_token.span;
        // The patterns leave no case out, so the last arm needs no test.
        let Some((last, _)) = arms.last_mut() else { return Ok(Expr::block(statements, None, span)) };
        *last = None;
        let chain = self.first_of(arms, span);
        Ok(Expr::block(statements, Some(chain), span))
    }

    /// Whether running this node twice could differ from running it once.
    fn has_effect(&self, expr: &Expr) -> bool {
        match &expr.kind {
            Kind::Call { callee: Callee::Closure(_), .. } => true,
            Kind::Call { args, .. } => {
                args.iter().any(|arg| self.form(arg).writes() || self.form(arg) == Form::Closure)
            }
            kind => matches!(kind, Kind::Assign { .. } | Kind::Lend(_)),
        }
    }

    /// A guard or a body, with the names of its arm's pattern.
    fn bound(&mut self, pattern: &syn::Pat, source: &Expr, expr: &Syn) -> Result<Expr> {
        self.scoped(|this| {
            let mut names = Vec::new();
            // Rust would refuse a guard that changes the variant. Read into a mutable copy, its parts are checked.
            let is_tested = source.variable().is_some_and(|id| !this.variables[id].mutable);
            let whole = if is_tested { source.clone() } else { this.counter(source.clone(), &mut names) };
            let first = names.len();
            this.bind_all(pattern, whole, &bound_names(pattern), true, &mut names)?;
            let value = this.value(expr)?;
            let bindings = names.split_off(first).into_iter();
            names.extend(bindings.filter(|it| matches!(it.kind, Kind::Let(id, _) if value.mentions(id))));
            Ok(Expr::block(names, Some(value), span_of(expr)))
        })
    }

    /// If one result is plainly a slice, makes a slice of each that is a reference to an array, as rustc would.
    fn agree_on_slices(&mut self, results: Vec<&mut Expr>) {
        if !results.iter().any(|it| it.is_slicing() || self.form(it).is_table()) {
            return;
        }
        for result in results {
            if result.is_place() && result.references.last() == Some(&Reference::Borrow) {
                let mut statements = Vec::new();
                let slice = self.slice_of_all(result.clone(), &mut statements);
                *result = Expr::block(statements, Some(slice), result.span);
            }
        }
    }

    /// Runs the first arm whose condition holds. Of many arms, it first finds the number, and then goes to it by halves.
    fn first_of(&mut self, mut arms: Vec<Arm>, span: Span) -> Expr {
        let always = arms.iter().position(|(condition, _)| condition.is_none());
        arms.truncate(always.map_or(arms.len(), |at| at + 1));
        self.agree_on_slices(arms.iter_mut().flat_map(|(_, body)| results(body)).collect());
        if arms.len() <= MOST_NESTED {
            return nest(arms, span);
        }
        if always.is_none() {
            arms.push((None, Expr::block(Vec::new(), None, span)));
        }
        let (conditions, bodies): (Vec<_>, Vec<_>) = arms.into_iter().unzip();
        let (id, last) = (self.unnamed(true), bodies.len() - 1);
        let taken = Kind::Var(id).at(span);
        let mut statements = vec![Expr::bind(id, number(last, span))];
        let mut conditions = conditions.into_iter().take(last).enumerate().peekable();
        while conditions.peek().is_some() {
            let some = conditions.by_ref().take(MOST_NESTED / 2).map(|(at, it)| (it, number(at, span)));
            let found = nest(some.chain([(None, number(last, span))]).collect(), span);
            let search = Expr::block(vec![Expr::assign(taken.clone(), found)], None, span);
            statements.push(Expr::branch(
                Expr::op("eq", [taken.clone(), number(last, span)], span),
                search,
                None,
            ));
        }
        Expr::block(statements, Some(by_halves(&taken, 0, bodies)), span)
    }
}

/// The expressions whose value `expr` may have.
fn results(expr: &mut Expr) -> Vec<&mut Expr> {
    let count = match expr.kind {
        _ if expr.is_slicing() => return vec![expr],
        Kind::Block(_, Some(_)) => 1,
        Kind::If { otherwise: Some(_), .. } => 2,
        _ => return vec![expr],
    };
    expr.children_mut().into_iter().rev().take(count).flat_map(results).collect()
}

fn number(value: usize, span: Span) -> Expr {
    let value = value as u32;
    Kind::Const(quote_spanned!(span=> #value)).at(span)
}

fn nest(arms: Vec<Arm>, span: Span) -> Expr {
    let chain = arms.into_iter().rev().fold(None, |rest, (condition, body)| match condition {
        Some(condition) => Some(Expr::branch(condition, body, rest)),
        None => Some(body),
    });
    chain.unwrap_or_else(|| Expr::block(Vec::new(), None, span))
}

/// The body with the number `taken`, among some that start at `first`.
fn by_halves(taken: &Expr, first: usize, mut bodies: Vec<Expr>) -> Expr {
    if bodies.len() == 1 {
        return bodies.remove(0);
    }
    let upper = bodies.split_off(bodies.len() / 2);
    let middle = first + bodies.len();
    let is_lower = Expr::op("lt", [taken.clone(), number(middle, taken.span)], taken.span);
    Expr::branch(is_lower, by_halves(taken, first, bodies), Some(by_halves(taken, middle, upper)))
}

/// An arm's pattern, and its guard.
fn guarded(arm: &syn::Arm) -> (&syn::Pat, Option<&Syn>) {
    match &arm.pat {
        syn::Pat::Guard(it) => (&it.pat, Some(&it.guard)),
        pattern => (pattern, None),
    }
}

//! Writes the *probe* of a search: a loop in which most lanes, most of the time, test something and do no more.
//!
//! A vector runs both sides of a branch, so it would pay for the rare side in every pass. The probe is the loop's body
//! with each effect replaced by giving up, and a costly operation gives up too. The compiler then drops all but the
//! test, and the body runs only for the vectors in which some lane gave up.

use proc_macro2::TokenStream;
use quote::quote;

use super::plan::{FINISHED, Loop, Plan, Step};
use super::uses::Uses;
use crate::known;
use crate::names::local;
use crate::tree::{Callee, Expr, Kind, VarId};

/// The steps of the probe, if the loop counts, is one pass, and has a costly call and only conditional effects.
pub(super) fn probe(plan: &Plan, it: &Loop) -> Option<Vec<Step>> {
    let (Some(_), [body @ .., Step::Wake(next)]) = (&it.counter, &it.body[..]) else { return None };
    let mut statements = Vec::new();
    for step in body {
        match step {
            Step::Run(statement) => statements.push(statement.clone()),
            Step::Share(..) | Step::ShareIfSame(..) => {}
            Step::Wake(_) | Step::Cut | Step::Loop(_) | Step::Call { .. } => return None,
        }
    }
    let Uses { mentioned, declared, .. } = Uses::of(&statements);
    let writes_a_view = |&id: &VarId| plan.variables[id].form.is_view() && plan.variables[id].form.writes();
    if mentioned.iter().any(writes_a_view) || !statements.iter().any(|it| it.any(&may_be_costly)) {
        return None;
    }
    let outlives = |id| id < it.temporaries && !declared.contains(&id);
    let mut effects = Effects { outlives: &outlives, next: *next, may_have_left: false };
    statements.iter_mut().try_for_each(|statement| effects.give_up_in(statement, false))?;
    Some(statements.into_iter().map(Step::Run).collect())
}

fn may_be_costly(expr: &Expr) -> bool {
    match &expr.kind {
        Kind::Call { callee: Callee::Method(name, _), .. } => {
            name == "sqrt" || known::is_math(name) || !known::is_short(name)
        }
        kind => matches!(kind, Kind::Call { .. }),
    }
}

struct Effects<'a> {
    /// Whether a variable is there after the pass.
    outlives: &'a dyn Fn(VarId) -> bool,
    /// The point that `continue` waits for.
    next: u32,
    /// Whether a lane may have jumped over what comes now.
    may_have_left: bool,
}

impl Effects<'_> {
    fn changes_a_variable(&self, expr: &Expr) -> bool {
        matches!(&expr.kind, Kind::Assign { place, .. } | Kind::Lend(place) if place.root().is_some_and(self.outlives))
    }

    /// Has a lane give up before each effect. `None` if every lane would, or if the effect is in a closure.
    fn give_up_in(&mut self, expr: &mut Expr, is_conditional: bool) -> Option<()> {
        let lends = |arg: &&Expr| matches!(arg.kind, Kind::Lend(_)) && self.changes_a_variable(arg);
        let is_effect = match &expr.kind {
            Kind::Closure(..) => return (!expr.any(&|it| self.changes_a_variable(it))).then_some(()),
            Kind::Suspend(point) => *point != self.next,
            _ => self.changes_a_variable(expr) || expr.children().iter().any(lends),
        };
        if is_effect {
            let (cx, span) = (local("cx"), expr.span);
            let give_up: TokenStream = quote!(#cx.give_up_if(true));
            let before = [Kind::Const(give_up), Kind::Suspend(FINISHED)].map(|kind| kind.at(span));
            *expr = Expr::block(before.into(), Some(expr.clone()), span);
            return (is_conditional || self.may_have_left).then_some(());
        }
        let is_branch = matches!(expr.kind, Kind::If { .. });
        for (at, child) in expr.children_mut().into_iter().enumerate() {
            self.give_up_in(child, is_conditional || is_branch && at > 0)?;
        }
        self.may_have_left |= matches!(expr.kind, Kind::Suspend(_) | Kind::Break(..));
        Some(())
    }
}

//! Writes `if test { continue } rest` as `if !test { rest }`.
//!
//! Both mean the same, but the vectoriser merges the variables of a jump with a move each, and makes those of a nested
//! block the masked results of their own operations.

use crate::tree::{Expr, Kind};

/// The most jumps of one block that become nesting. rustc recurses for each level, and a long body gains little.
const MOST_NESTED: usize = 8;

/// `statements`, after which the lanes that wait for `point` run again.
pub(super) fn nested(mut statements: Vec<Expr>, point: u32) -> Vec<Expr> {
    if let Some(Expr { kind: Kind::Block(inner, tail), .. }) = statements.last_mut() {
        inner.extend(tail.take().map(|tail| *tail));
        *inner = nested(std::mem::take(inner), point);
    }
    for _ in 0..MOST_NESTED {
        let mut tests = statements.iter().enumerate().filter_map(|(at, it)| Some((at, skips_if(it, point)?)));
        let Some((at, test)) = tests.next_back() else { break };
        let (span, test) = (test.span, opposite(test));
        let rest = Expr::block(statements.split_off(at + 1), None, span);
        statements[at] = Expr::branch(test, rest, None);
    }
    statements
}

/// The condition, if all that `statement` does is to wait for `point` when that holds.
fn skips_if(statement: &Expr, point: u32) -> Option<&Expr> {
    let Kind::If { condition, then, otherwise: None } = &statement.kind else { return None };
    let mut jump = &**then;
    while let (Kind::Block(..), &[only]) = (&jump.kind, &jump.children()[..]) {
        jump = only;
    }
    matches!(jump.kind, Kind::Suspend(until) if until == point).then_some(condition)
}

fn opposite(test: &Expr) -> Expr {
    match &test.kind {
        Kind::Op { name: "not", args, .. } => args[0].clone(),
        _ => Expr::op("not", [test.clone()], test.span),
    }
}

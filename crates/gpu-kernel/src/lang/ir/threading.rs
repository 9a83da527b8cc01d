//! Lets a helper's early `return None` jump past the `if let Some(..)` that tests it.
//!
//! A CPU's compiler does this itself. A GPU's does not, so a search would pay for both tests at every element.

use super::walk::{self, next_loop};
use super::{Expr, ExprKind, Function, Op, Program, Role, Statement, StatementKind as Kind};

impl Program {
    /// Only a helper that would be inlined anyway is moved into its caller.
    pub fn thread_returns(&mut self) {
        let expansions = self.expansions();
        for at in 0..self.functions.len() {
            let (callees, [caller, ..]) = self.functions.split_at_mut(at) else { return };
            let file = caller.file;
            // A line number means nothing in another file.
            let movable = |id: usize| {
                let it = callees.get(id).filter(|it| expansions[id].is_inlined && it.file == file)?;
                let takes_values = it.variables[..it.parameters].iter().all(|it| it.role == Role::Local);
                (it.is_traced() && !it.can_fail && takes_values).then_some(it)
            };
            let mut body = std::mem::take(&mut caller.body);
            let mut threader = Threader { next_loop: next_loop(&body), caller, movable: &movable };
            threader.block(&mut body);
            caller.body = body;
        }
    }
}

struct Threader<'a> {
    caller: &'a mut Function,
    next_loop: u32,
    movable: &'a dyn Fn(usize) -> Option<&'a Function>,
}

impl Threader<'_> {
    fn block(&mut self, block: &mut Vec<Statement>) {
        for mut statement in std::mem::take(block) {
            statement.kind.blocks_mut().into_iter().for_each(|inner| self.block(inner));
            let threaded = block.last_mut().and_then(|call| self.joined(&mut call.kind, &statement));
            block.push(threaded.unwrap_or(statement));
        }
    }

    /// One statement for a call and the test of its result, which leaves `call` a bare declaration.
    fn joined(&mut self, call: &mut Kind, test: &Statement) -> Option<Statement> {
        let (Kind::Declare(result, value), Kind::If { condition, otherwise, .. }) = (call, &test.kind) else {
            return None;
        };
        let Some(Expr { kind: ExprKind::Call(callee, args), ty, .. }) = value.as_ref() else { return None };
        let (callee, wanted) = ((self.movable)(*callee)?, wanted_variant(condition, *result)?);
        if !otherwise.is_empty() || !returns_another(&callee.body, wanted) {
            return None;
        }
        let (first, [tested, returned]) = (self.caller.variables.len(), [self.next_loop, self.next_loop + 1]);
        let mut moved = callee.body.clone();
        self.next_loop += 2;
        walk::renumber(&mut moved, &|variable| first + variable);
        walk::shift_loops(&mut moved, self.next_loop);
        self.next_loop += next_loop(&callee.body);
        self.caller.variables.extend(callee.variables.iter().cloned());
        self.caller.variables[*result].mutable = true;
        let exits = Exits { result: Expr::new(ExprKind::Variable(*result), *ty), wanted, tested, returned };
        exits.replace_returns(&mut moved);

        let at = |kind| Statement { kind, line: test.line };
        let once = |id, mut body: Vec<Statement>| {
            body.push(at(Kind::Break(id)));
            at(Kind::Loop { id, counter: None, body })
        };
        let parameters =
            (first..).zip(args).map(|(parameter, arg)| at(Kind::Declare(parameter, Some(arg.clone()))));
        let joined = once(tested, vec![once(returned, parameters.chain(moved).collect()), test.clone()]);
        *value = None;
        Some(joined)
    }
}

/// Where the returns of a helper lead, once it is in its caller.
struct Exits {
    result: Expr,
    wanted: i128,
    /// The loops that end after the test, and before it.
    tested: u32,
    returned: u32,
}

impl Exits {
    fn replace_returns(&self, block: &mut Vec<Statement>) {
        for Statement { mut kind, line } in std::mem::take(block) {
            kind.blocks_mut().into_iter().for_each(|inner| self.replace_returns(inner));
            if let Kind::Return(Some(value)) = kind {
                let fails = block.last().is_some_and(|before| makes_another(before, &value, self.wanted));
                block.push(Statement { kind: Kind::Store { place: self.result.clone(), value }, line });
                kind = Kind::Break(if fails { self.tested } else { self.returned });
            }
            block.push(Statement { kind, line });
        }
    }
}

/// The variant that `variable` must be for `condition` to hold.
fn wanted_variant(condition: &Expr, variable: usize) -> Option<i128> {
    let ExprKind::Op(op, operands) = &condition.kind else {
        let ExprKind::Select(parts) = &condition.kind else { return None };
        return wanted_variant(&parts[0], variable).filter(|_| parts[2].is_integer(0));
    };
    match (op, &operands[..]) {
        (Op::And, [first, _]) => wanted_variant(first, variable),
        (Op::Eq, [tag, variant]) => tagged(tag, variant).filter(|it| it.0 == variable).map(|it| it.1),
        _ => None,
    }
}

/// The variable and the number, if these are a variable's tag and a literal.
fn tagged(tag: &Expr, variant: &Expr) -> Option<(usize, i128)> {
    let (ExprKind::Field(whole, 0), ExprKind::Integer) = (&tag.kind, &variant.kind) else { return None };
    if let ExprKind::Variable(variable) = whole.kind { Some((variable, variant.range.low)) } else { None }
}

/// Whether `statement` makes `value` a variant other than `wanted`.
fn makes_another(statement: &Statement, value: &Expr, wanted: i128) -> bool {
    let Kind::Store { place, value: stored } = &statement.kind else { return false };
    tagged(place, stored)
        .is_some_and(|(variable, it)| value.kind == ExprKind::Variable(variable) && it != wanted)
}

fn returns_another(block: &[Statement], wanted: i128) -> bool {
    let here = block.array_windows().any(|[before, last]| {
        matches!(&last.kind, Kind::Return(Some(value)) if makes_another(before, value, wanted))
    });
    here || block.iter().flat_map(|it| it.kind.blocks()).any(|inner| returns_another(inner, wanted))
}

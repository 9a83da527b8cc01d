//! Turns a function inside out, so that its loops are outside the loop over lanes.
//!
//! Each lane has a state: 0 while it runs, or else the number of the point that it waits for.
//! `break`, `continue`, `return` and a branch not taken set that number, and reaching the point
//! clears it. So every mask is one comparison, and a loop repeats while any lane still runs.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::TokenStream;
use quote::quote;

use crate::tree::{Expr, For, Kind, LoopId, VarId, Variable};

/// The state of a lane that has returned, which nothing wakes.
pub(super) const FINISHED: u32 = 1;

pub(super) enum Step {
    /// A statement for each running lane.
    Run(Expr),
    /// Lanes that wait for this number run again.
    Wake(u32),
    /// A value that is the same in all lanes, and is computed once.
    Share(VarId, Expr),
    /// Repeats while any lane runs, and its counter lasts if it has one.
    Loop(Option<Counter>, Vec<Step>),
    /// Runs a helper in lanes.
    Call { result: VarId, callee: usize, generics: TokenStream, args: Vec<VarId> },
}

/// The counter of a `for` whose bounds are the same in all lanes.
pub(super) struct Counter {
    pub(super) variable: VarId,
    pub(super) start: VarId,
    pub(super) end: VarId,
    pub(super) inclusive: bool,
}

/// Where the jumps of a loop in lanes lead.
#[derive(Clone, Copy)]
struct Exits {
    leave: u32,
    next: u32,
    result: Option<VarId>,
}

pub(super) struct Plan {
    pub(super) variables: Vec<Variable>,
    /// The variables that are the same in all lanes.
    pub(super) uniform: BTreeSet<VarId>,
    pub(super) result: VarId,
    pub(super) steps: Vec<Step>,
    lift_calls: bool,
    exits: BTreeMap<LoopId, Exits>,
    points: u32,
}

impl Plan {
    /// With `lift_calls`, helpers run in lanes too; without, they are inlined into the lane's code.
    pub(super) fn new(
        variables: &[Variable],
        root: &Expr,
        uniform: BTreeSet<VarId>,
        lift_calls: bool,
    ) -> Self {
        let (variables, exits) = (variables.to_vec(), BTreeMap::new());
        let mut plan =
            Self { variables, uniform, result: 0, steps: Vec::new(), lift_calls, exits, points: FINISHED };
        plan.result = plan.variable(true);
        plan.flow(root.clone(), Some(plan.result));
        plan
    }

    fn variable(&mut self, mutable: bool) -> VarId {
        self.variables.push(Variable::temporary(self.variables.len(), mutable));
        self.variables.len() - 1
    }

    fn point(&mut self) -> u32 {
        self.points += 1;
        self.points
    }

    fn is_lifted_call(&self, expr: &Expr) -> bool {
        let lends = |args: &[Expr]| args.iter().any(|arg| matches!(arg.kind, Kind::Lend(_)));
        self.lift_calls && matches!(&expr.kind, Kind::Call { args, .. } if !lends(args))
    }

    /// Whether `expr` cannot be part of one pass over the lanes.
    fn lifts(&self, expr: &Expr) -> bool {
        expr.any(&|it| it.is_loop() || self.is_lifted_call(it))
    }

    fn is_uniform(&self, expr: &Expr) -> bool {
        !expr.any(&|it| match it.kind {
            Kind::Var(id) => !self.uniform.contains(&id),
            _ => it.is_control() || matches!(it.kind, Kind::Call { .. } | Kind::Lend(_)),
        })
    }

    /// Plans `expr`, with its value going to `to`.
    fn flow(&mut self, expr: Expr, to: Option<VarId>) {
        if !self.lifts(&expr) {
            return self.run(expr, to);
        }
        let span = expr.span;
        match expr.kind {
            Kind::Block(statements, tail) => {
                statements.into_iter().for_each(|statement| self.flow(statement, None));
                tail.into_iter().for_each(|tail| self.flow(*tail, to));
            }
            Kind::If { condition, then, otherwise } => {
                let (condition, other, end) = (self.value(*condition), self.point(), self.point());
                self.run(Expr::unless(condition, Kind::Suspend(other)), None);
                self.flow(*then, to);
                self.run(Kind::Suspend(end).at(span), None);
                self.steps.push(Step::Wake(other));
                otherwise.into_iter().for_each(|otherwise| self.flow(*otherwise, to));
                self.steps.push(Step::Wake(end));
            }
            Kind::Loop(id, body) => self.repeat(id, None, *body, to),
            Kind::For(it) => self.repeat_for(*it),
            Kind::Let(..) | Kind::Assign { .. } | Kind::Break(..) | Kind::Return(_) => {
                let mut statement = expr;
                if let Some(value) = statement.children_mut().into_iter().next() {
                    *value = self.value(value.clone());
                }
                self.run(statement, None);
            }
            _ => {
                let value = self.value(expr);
                self.run(value, to);
            }
        }
    }

    /// Plans the loops and calls within `expr`, and returns what is left to evaluate.
    fn value(&mut self, mut expr: Expr) -> Expr {
        let span = expr.span;
        if !self.lifts(&expr) || matches!(expr.kind, Kind::Lend(_)) {
            return expr;
        }
        if expr.is_control() {
            let result = expr.yields().then(|| self.variable(true));
            self.flow(expr, result);
            return result.map_or(Kind::Block(Vec::new(), None), Kind::Var).at(span);
        }
        if self.is_lifted_call(&expr)
            && let Kind::Call { callee, generics, args } = expr.kind
        {
            let args = args.into_iter().map(|arg| self.settle(arg)).collect();
            let result = self.variable(true);
            self.steps.push(Step::Call { result, callee, generics, args });
            return Kind::Var(result).at(span);
        }
        if matches!(expr.kind, Kind::Field(..) | Kind::Index(..)) {
            self.pin(&mut expr);
            return expr;
        }
        let mut operands = expr.children_mut();
        let count = operands.iter().rposition(|operand| self.lifts(operand)).map_or(0, |last| last + 1);
        for operand in operands.iter_mut().take(count) {
            match &mut operand.kind {
                Kind::Lend(place) => self.pin(place),
                _ => operand.kind = Kind::Var(self.settle(operand.clone())),
            }
        }
        expr
    }

    /// Evaluates now all that decides which place this is, but does not read it.
    fn pin(&mut self, place: &mut Expr) {
        match &mut place.kind {
            Kind::Var(_) | Kind::Const(_) => {}
            Kind::Field(base, _) => self.pin(base),
            Kind::Index(base, index) => {
                self.pin(base);
                index.kind = Kind::Var(self.settle((**index).clone()));
            }
            _ => place.kind = Kind::Var(self.settle(place.clone())),
        }
    }

    /// Evaluates `expr` now, into a variable that nothing changes afterwards.
    fn settle(&mut self, expr: Expr) -> VarId {
        let value = self.value(expr);
        match value.kind {
            Kind::Var(id) if !self.variables[id].mutable => id,
            _ => {
                let id = self.variable(false);
                self.run(Expr::bind(id, value), None);
                id
            }
        }
    }

    fn repeat(&mut self, id: LoopId, counter: Option<Counter>, body: Expr, result: Option<VarId>) {
        let exits = Exits { leave: self.point(), next: self.point(), result };
        self.exits.insert(id, exits);
        let outer = std::mem::take(&mut self.steps);
        self.flow(body, None);
        self.steps.push(Step::Wake(exits.next));
        let body = std::mem::replace(&mut self.steps, outer);
        self.steps.extend([Step::Loop(counter, body), Step::Wake(exits.leave)]);
    }

    fn repeat_for(&mut self, For { id, counter, start, end, inclusive, body }: For) {
        let span = start.span;
        let (start, end) = (self.settle(start), self.settle(end));
        if self.uniform.contains(&start) && self.uniform.contains(&end) {
            self.uniform.insert(counter);
            return self.repeat(id, Some(Counter { variable: counter, start, end, inclusive }), body, None);
        }
        let var = |id| Kind::Var(id).at(span);
        let (next, more) = (self.variable(true), self.variable(true));
        let compare = |name| Expr::op(name, [var(next), var(end)], span);
        self.run(Expr::bind(next, var(start)), None);
        let mut pass = vec![Expr::unless(compare("lt"), Kind::Break(id, None))];
        if inclusive {
            // The end may be the type's highest value, which the counter cannot pass.
            self.run(Expr::bind(more, compare("le")), None);
            pass =
                vec![Expr::unless(var(more), Kind::Break(id, None)), Expr::assign(var(more), compare("ne"))];
        }
        let advanced = Expr::op("add", [var(next), Kind::Const(quote!(1)).at(span)], span);
        pass.extend([Expr::bind(counter, var(next)), Expr::assign(var(next), advanced), body]);
        self.repeat(id, None, Expr::block(pass, None, span), None);
    }

    fn run(&mut self, mut expr: Expr, to: Option<VarId>) {
        match &mut expr.kind {
            Kind::Let(id, Some(value)) if !self.variables[*id].mutable && self.is_uniform(value) => {
                let id = *id;
                self.share(id, value);
                self.steps.push(Step::Run((**value).clone()));
            }
            _ => {
                let mut statement = deliver(expr, to);
                self.rewrite(&mut statement);
                self.steps.push(Step::Run(statement));
            }
        }
    }

    fn share(&mut self, id: VarId, value: &mut Expr) {
        self.uniform.insert(id);
        let shared = Kind::Shared(id).at(value.span);
        self.steps.push(Step::Share(id, std::mem::replace(value, shared)));
    }

    /// Turns jumps out of the lane's code into suspensions, and takes out uniform reads and
    /// divisions, which the compiler would not move past their checks.
    fn rewrite(&mut self, expr: &mut Expr) {
        let checked = |it: &Expr| matches!(it.kind, Kind::Index(..) | Kind::Op { name: "div" | "rem", .. });
        if self.is_uniform(expr) && expr.any(&checked) {
            let id = self.variable(false);
            return self.share(id, expr);
        }
        // Sharing a part of a table that is not read whole would copy it.
        let unread = match &expr.kind {
            Kind::Field(..) | Kind::Index(..) | Kind::Op { name: "len", .. } => 1,
            Kind::Block(statements, _) => statements.len(),
            _ => 0,
        };
        for (at, child) in expr.children_mut().into_iter().enumerate() {
            if at < unread && child.is_in_constant() {
                child.indices().into_iter().for_each(|index| self.rewrite(index));
            } else {
                self.rewrite(child);
            }
        }
        let (value, to, until) = match &mut expr.kind {
            Kind::Return(value) => (value.take(), Some(self.result), FINISHED),
            Kind::Break(id, value) if self.exits.contains_key(id) => {
                (value.take(), self.exits[id].result, self.exits[id].leave)
            }
            Kind::Continue(id) if self.exits.contains_key(id) => (None, None, self.exits[id].next),
            _ => return,
        };
        let delivery = Vec::from_iter(value.map(|value| deliver(*value, to)));
        *expr = Expr::block(delivery, Some(Kind::Suspend(until).at(expr.span)), expr.span);
    }
}

fn deliver(value: Expr, to: Option<VarId>) -> Expr {
    match to.filter(|_| value.yields()) {
        Some(to) => Expr::assign(Kind::Var(to).at(value.span), value),
        None => value,
    }
}

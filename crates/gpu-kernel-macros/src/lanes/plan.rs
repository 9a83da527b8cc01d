//! Turns a function inside out, so that its loops are outside the loop over lanes.
//!
//! Each lane has a state: 0 while it runs, or else the number of the point that it waits for.
//! `break`, `continue`, `return` and a branch not taken set that number, and reaching the point
//! clears it. So every mask is one comparison, and a loop repeats while any lane still runs.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::TokenStream;
use quote::quote;
use syn::Member;

use super::cuts;
use crate::known;
use crate::signature::Form;
use crate::tree::{Callee, Expr, For, Kind, LoopId, VarId, Variable};

/// The state of a lane that has returned, which nothing wakes.
pub(super) const FINISHED: u32 = 1;

pub(super) enum Step {
    /// A statement for each running lane.
    Run(Expr),
    /// Lanes that wait for this number run again.
    Wake(u32),
    /// A value that is the same in all lanes, and is computed once.
    Share(VarId, Expr),
    /// The same, if the arguments that it comes from turn out to be the same in all lanes.
    ShareIfSame(VarId, Expr),
    /// Ends a pass.
    Cut,
    Loop(Loop),
    /// Runs a helper in lanes. Each argument has whether it is lent.
    Call {
        result: VarId,
        callee: Callee,
        generics: TokenStream,
        args: Vec<(VarId, bool)>,
    },
}

/// Repeats while any lane runs, and its counter lasts if it has one.
pub(super) struct Loop {
    pub(super) counter: Option<Counter>,
    pub(super) body: Vec<Step>,
    /// The variables from this one on were made up for its body.
    pub(super) temporaries: VarId,
}

/// The counter of a `for` that starts at the same value in all lanes.
pub(super) struct Counter {
    pub(super) variable: VarId,
    pub(super) start: VarId,
    pub(super) end: End,
}

#[derive(Clone, Copy)]
pub(super) enum End {
    /// The same in all lanes, and whether it is included.
    Same(VarId, bool),
    /// Each lane tests its own, and then waits for that number.
    Each(VarId, u32),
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
    /// Those that are, if the helper's arguments are.
    pub(super) maybe_uniform: BTreeSet<VarId>,
    pub(super) result: VarId,
    pub(super) steps: Vec<Step>,
    params: usize,
    lift_calls: bool,
    /// Whether every item gets this far, so that a call which is made once for all is one that they would make.
    is_reached: bool,
    /// The uniform parts of tuples that are not uniform as a whole.
    parts: BTreeMap<(VarId, usize), VarId>,
    exits: BTreeMap<LoopId, Exits>,
    points: u32,
}

impl Plan {
    /// With `lift_calls`, helpers run in lanes too; without, they are inlined into the lane's code.
    pub(super) fn new(
        variables: &[Variable],
        root: &Expr,
        params: usize,
        is_kernel: bool,
        lift_calls: bool,
    ) -> Self {
        // A kernel's value parameters are the same for all items; a helper's need not be.
        let fixed = |test: &dyn Fn(Form) -> bool| {
            (0..params).filter(|&id| !variables[id].mutable && test(variables[id].form)).collect()
        };
        let mut plan = Self {
            uniform: fixed(&|form| form.is_table() || is_kernel && form == Form::Value),
            maybe_uniform: fixed(&|form| !is_kernel && matches!(form, Form::Value | Form::Element)),
            variables: variables.to_vec(),
            result: 0,
            steps: Vec::new(),
            params,
            lift_calls,
            is_reached: is_kernel,
            parts: BTreeMap::new(),
            exits: BTreeMap::new(),
            points: FINISHED,
        };
        plan.result = plan.variable(true);
        let cuts = cuts(root);
        match &root.kind {
            Kind::Block(statements, tail) if !cuts.is_empty() => {
                for (number, part) in statements.iter().chain(tail.as_deref()).enumerate() {
                    plan.steps.extend(cuts.contains(&number).then_some(Step::Cut));
                    plan.flow(part.clone(), (number == statements.len()).then_some(plan.result));
                }
            }
            _ => plan.flow(root.clone(), Some(plan.result)),
        }
        plan
    }

    fn variable(&mut self, mutable: bool) -> VarId {
        self.variables.push(Variable::temporary(self.variables.len(), mutable));
        self.variables.len() - 1
    }

    fn point(&mut self) -> u32 {
        (self.points, self.is_reached) = (self.points + 1, false);
        self.points
    }

    fn is_lifted_call(&self, expr: &Expr) -> bool {
        self.lift_calls && can_lift(expr, &self.variables) && !self.is_uniform(expr)
    }

    /// Whether `expr` cannot be part of one pass over the lanes.
    fn lifts(&self, expr: &Expr) -> bool {
        expr.any_here(&|it| it.is_loop() || self.is_lifted_call(it))
    }

    /// Whether `expr` is the same in all lanes, and can be evaluated though no lane would.
    fn is_uniform(&self, expr: &Expr) -> bool {
        let is_itself = match &expr.kind {
            // Only equal rows run in lanes.
            _ if expr.is_row_length(&self.variables[..self.params]) => return true,
            Kind::Var(id) => self.uniform.contains(id),
            Kind::Call { callee: Callee::Method(name, _), .. } if known::is_short(name) => true,
            Kind::Call { .. } => self.is_reached,
            kind => {
                !expr.is_control() && !matches!(kind, Kind::Part(..) | Kind::Closure(..) | Kind::Shared(..))
            }
        };
        is_itself && expr.children().into_iter().all(|child| self.is_uniform(child))
    }

    /// Whether `expr` only reads a part of some arguments, and is uniform if they are.
    fn may_be_uniform(&self, expr: &Expr) -> bool {
        let is_maybe = |it: &Expr| it.variable().is_some_and(|id| self.maybe_uniform.contains(&id));
        expr.any(&is_maybe)
            && !expr.any(&|it| match &it.kind {
                Kind::Var(id) => !self.uniform.contains(id) && !is_maybe(it),
                kind => !matches!(kind, Kind::Const(_) | Kind::Field(..) | Kind::Index(..) | Kind::Op { .. }),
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
            Kind::Assign { mut place, how, value } if self.lifts(&place) => {
                let value = Kind::Var(self.settle(*value)).at(span).into();
                self.pin(&mut place);
                self.run(Kind::Assign { place, how, value }.at(span), None);
            }
            Kind::Let(..) | Kind::Assign { .. } | Kind::Break(..) | Kind::Return(_) | Kind::Assert(..) => {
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
        if !self.lifts(&expr) {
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
            let mut put_back = Vec::new();
            let args = args.into_iter().map(|arg| match arg.kind {
                Kind::Lend(place) => (self.lend(*place, &mut put_back), true),
                _ => (self.settle(arg), false),
            });
            let (args, result) = (args.collect(), self.variable(true));
            self.steps.push(Step::Call { result, callee, generics, args });
            put_back.into_iter().for_each(|statement| self.run(statement, None));
            return Kind::Var(result).at(span);
        }
        if matches!(expr.kind, Kind::Field(..) | Kind::Index(..)) {
            self.pin(&mut expr);
            return expr;
        }
        let is_slice = matches!(expr.kind, Kind::Op { name: "slice", .. });
        let mut operands = expr.children_mut();
        let count = operands.iter().rposition(|operand| self.lifts(operand)).map_or(0, |last| last + 1);
        for (at, operand) in operands.iter_mut().take(count).enumerate() {
            let stays = is_slice && at == 0 || operand.is_in_constant();
            match &mut operand.kind {
                Kind::Lend(place) if place.root().is_some() => self.pin(place),
                Kind::Lend(value) => value.kind = Kind::Var(self.lend((**value).clone(), &mut Vec::new())),
                Kind::Closure(..) => {}
                _ if stays => self.pin(operand),
                _ => operand.kind = Kind::Var(self.settle(operand.clone())),
            }
        }
        expr
    }

    /// The variable whose lanes are lent for a place: itself, or a copy that is then put back.
    fn lend(&mut self, mut place: Expr, put_back: &mut Vec<Expr>) -> VarId {
        let is_place = place.root().is_some();
        self.pin(&mut place);
        if let (Some(id), true) = (place.variable(), is_place) {
            return id;
        }
        let copy = self.variable(true);
        self.run(Expr::bind(copy, place.clone()), None);
        put_back.extend(is_place.then(|| Expr::assign(place.clone(), Kind::Var(copy).at(place.span))));
        copy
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
        let (outer, temporaries) = (std::mem::take(&mut self.steps), self.variables.len());
        self.flow(body, None);
        self.steps.push(Step::Wake(exits.next));
        let body = std::mem::replace(&mut self.steps, outer);
        self.steps.extend([Step::Loop(Loop { counter, body, temporaries }), Step::Wake(exits.leave)]);
    }

    fn repeat_for(&mut self, For { id, counter, start, end, inclusive, body, .. }: For) {
        let span = start.span;
        let (start, end) = (self.settle(start), self.settle(end));
        if self.uniform.contains(&start) && self.uniform.contains(&end) {
            self.uniform.insert(counter);
            return self.repeat(
                id,
                Some(Counter { variable: counter, start, end: End::Same(end, inclusive) }),
                body,
                None,
            );
        }
        let var = |id| Kind::Var(id).at(span);
        if self.uniform.contains(&start) && !inclusive {
            self.uniform.insert(counter);
            let point = self.point();
            let exit = Expr::unless(Expr::op("lt", [var(counter), var(end)], span), Kind::Suspend(point));
            let counter = Counter { variable: counter, start, end: End::Each(end, point) };
            self.repeat(id, Some(counter), Expr::block(vec![exit, body], None, span), None);
            return self.steps.push(Step::Wake(point));
        }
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
        if let Kind::Let(id, Some(value)) = &mut expr.kind {
            self.take_apart(*id, value);
        }
        match &mut expr.kind {
            Kind::Let(id, Some(value)) if !self.variables[*id].mutable && self.is_uniform(value) => {
                let id = *id;
                self.share(id, value);
                self.steps.push(Step::Run((**value).clone()));
            }
            Kind::Let(id, Some(value)) if !self.variables[*id].mutable && self.may_be_uniform(value) => {
                self.maybe_uniform.insert(*id);
                self.share_if_same(*id, value);
                self.steps.push(Step::Run(expr));
            }
            _ => {
                let mut statement = deliver(expr, to);
                self.is_reached &=
                    !statement.any(&|it| matches!(it.kind, Kind::Return(_) | Kind::Assert(..)));
                let is_reached = std::mem::replace(&mut self.is_reached, false);
                self.rewrite(&mut statement);
                self.is_reached = is_reached;
                self.steps.push(Step::Run(statement));
            }
        }
    }

    /// Keeps `a` uniform in `let (a, b) = (uniform, other);`, which binds the tuple and then its fields.
    fn take_apart(&mut self, id: VarId, value: &mut Expr) {
        let is_whole = self.is_uniform(value);
        match &mut value.kind {
            Kind::Record { path: None, fields, .. } if !self.variables[id].mutable && !is_whole => {
                for (at, (_, part)) in fields.iter_mut().enumerate() {
                    if part.integer().is_none() && self.is_uniform(part) {
                        let shared = self.variable(false);
                        self.share(shared, part);
                        self.parts.insert((id, at), shared);
                    }
                }
            }
            Kind::Field(whole, Member::Unnamed(at)) => {
                let shared = whole.variable().and_then(|whole| self.parts.get(&(whole, at.index as usize)));
                if let Some(&shared) = shared {
                    value.kind = Kind::Var(shared);
                }
            }
            _ => {}
        }
    }

    fn share(&mut self, id: VarId, value: &mut Expr) {
        self.uniform.insert(id);
        let shared = Kind::Shared(id, None).at(value.span);
        self.steps.push(Step::Share(id, std::mem::replace(value, shared)));
    }

    fn share_if_same(&mut self, id: VarId, value: &mut Expr) {
        self.steps.push(Step::ShareIfSame(id, value.clone()));
        *value = Kind::Shared(id, Some(value.clone().into())).at(value.span);
    }

    /// Turns jumps out of the lane's code into suspensions, and takes out uniform reads and
    /// divisions, which the compiler would not move past their checks.
    fn rewrite(&mut self, expr: &mut Expr) {
        let checked = |it: &Expr| {
            matches!(
                it.kind,
                Kind::Index(..) | Kind::Op { name: "div", .. } | Kind::Operator { name: "div" | "rem", .. }
            )
        };
        if self.is_uniform(expr) && !matches!(expr.kind, Kind::Lend(_)) && expr.any(&checked) {
            let id = self.variable(false);
            return self.share(id, expr);
        }
        // Each part of a constant index would be a copy, and is not looked up in memory.
        if matches!(&expr.kind, Kind::Index(_, index) if index.integer().is_none())
            && self.may_be_uniform(expr)
        {
            let id = self.variable(false);
            return self.share_if_same(id, expr);
        }
        if let Kind::Closure(..) = expr.kind {
            return;
        }
        // Sharing a part of a table that is not read whole would copy it.
        let unread = match &expr.kind {
            Kind::Field(..) | Kind::Index(..) | Kind::Op { name: "len" | "slice", .. } => 1,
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
            Kind::Stop => (None, None, FINISHED),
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

/// Whether `expr` calls something that has a version in lanes.
pub(crate) fn can_lift(expr: &Expr, variables: &[Variable]) -> bool {
    let Kind::Call { callee, args, .. } = &expr.kind else { return false };
    let form = |arg: &Expr| arg.variable().map_or(Form::Value, |id| variables[id].form);
    let has_lanes = match callee {
        Callee::Helper(_) => true,
        Callee::Method(name, _) => {
            !known::is_short(name) && (form(&args[0]).is_table() || !form(&args[0]).is_view())
        }
        Callee::Path(_, witness) => witness.is_some(),
        Callee::Closure(_) => false,
    };
    has_lanes && !args.iter().any(|arg| matches!(arg.kind, Kind::Closure(..)) || form(arg) == Form::Closure)
}

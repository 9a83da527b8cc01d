//! Traces variables, branches and loops.

use super::frame::Frame;
use super::slice::whole_view;
use super::{Handle, Tracer, Val, Var};
use crate::lang::ir::{
    Check, Counter, Expr, ExprKind, Interval, Op, Role, Site, Statement, StatementKind, Ty,
};
use crate::lang::number::Integer;
use crate::tuning::{LARGEST_VALUE, LOOP_COST, SHORT_LOOP_COST};

impl Tracer {
    /// The statements that follow are on this line.
    #[inline(never)]
    pub fn line(&self, line: u32) {
        self.frame().line = line;
    }

    /// `let name = value;`
    #[inline(never)]
    pub fn bind<T>(&self, name: &'static str, mutable: bool, value: Val<T>) -> Var<T> {
        Var::new(self.frame().bind(name, mutable, value.handle))
    }

    /// Fails the item unless the condition holds.
    #[inline(never)]
    pub fn assert(&self, condition: Val<bool>, site: &Site) {
        let (condition, sites) = (self.take(condition), &mut self.program.borrow_mut().sites);
        if !condition.is_integer(1) {
            sites.push(*site);
            self.frame().check(Check::Assert { condition, site: sites.len() - 1 });
        }
    }

    /// Where only an item that has failed would be.
    #[inline(never)]
    pub fn stop(&self) {
        let mut frame = self.frame();
        let output = frame.function.output;
        let nothing = (output != Ty::Unit).then(|| frame.declare("", output, false, None));
        frame.push(StatementKind::Return(nothing));
    }

    /// `let name;`
    #[inline(never)]
    pub fn declare<T>(&self, name: &'static str) -> Var<T> {
        const { assert!(size_of::<T>() <= LARGEST_VALUE, "a value in kernel code has at most 64 MiB") };
        let ty = self.ty::<T>();
        let place = self.frame().declare(name, ty, true, None);
        self.var(place)
    }

    /// The value of a temporary that the statements before have just filled in.
    #[inline(never)]
    pub fn collect<T>(&self, temporary: Var<T>) -> Val<T> {
        Val::new(self.frame().collect(temporary.place))
    }

    /// `place = value;`
    #[inline(never)]
    pub fn store<T>(&self, value: Val<T>, place: Val<T>) {
        self.frame().assign(value.handle, place.handle, Frame::push_effect);
    }

    /// `value;`
    #[inline(never)]
    pub fn discard<T>(&self, value: Val<T>) {
        self.take(value);
    }

    /// `if condition {`
    #[inline(never)]
    pub fn begin_if(&self, condition: Val<bool>) {
        let condition = self.take(condition);
        self.frame().begin(StatementKind::If { condition, then: Vec::new(), otherwise: Vec::new() });
    }

    /// `} else {`, which every `if` has.
    #[inline(never)]
    pub fn begin_else(&self) {
        let frame = &mut *self.frame();
        if let Some((Statement { kind: StatementKind::If { then, .. }, .. }, _)) = frame.open.last_mut() {
            *then = std::mem::take(&mut frame.function.body);
        }
    }

    /// `loop {`
    #[inline(never)]
    pub fn begin_loop(&self, id: u32) {
        self.loops.set(true);
        self.begin_counted(id, None);
    }

    /// `'label: {`, which is a loop that ends in a `break`.
    #[inline(never)]
    pub fn begin_block(&self, id: u32) {
        let mut frame = self.frame();
        let id = frame.loop_id(id);
        frame.begin(StatementKind::Loop { id, counter: None, body: Vec::new() });
    }

    /// `for name in start..end {`
    #[inline(never)]
    pub fn begin_for<T: Integer>(
        &self,
        id: u32,
        name: &'static str,
        start: Val<T>,
        end: Val<T>,
        inclusive: bool,
    ) -> Var<T> {
        let (start, end) = (self.take(start), self.take(end));
        let mut frame = self.frame();
        let end = frame.pin(end);
        let mut counter = frame.variable(name, start.ty, Role::Local, false);
        counter.range =
            Interval::new(start.range.low, (end.range.high - i128::from(!inclusive)).max(start.range.low));
        let variable = frame.function.variables.len() - 1;
        if let (ExprKind::Op(Op::Len, view), false) = (&end.kind, inclusive) {
            frame.below.insert(variable, view[0].clone());
        }
        drop(frame);
        self.begin_counted(id, Some(Counter { variable, start, end, inclusive }));
        self.var(counter)
    }

    fn begin_counted(&self, id: u32, counter: Option<Counter>) {
        let mut frame = self.frame();
        let (id, cost) = (frame.loop_id(id), frame.function.cost);
        frame.costs.extend(counter.is_some().then_some(cost));
        frame.function.cost += if counter.is_some() { 0 } else { LOOP_COST };
        frame.begin(StatementKind::Loop { id, counter, body: Vec::new() });
    }

    /// The `}` of an `if` or a loop.
    #[inline(never)]
    pub fn end(&self) {
        let mut frame = self.frame();
        let Some((mut statement, before)) = frame.open.pop() else { return };
        let inside = std::mem::replace(&mut frame.function.body, before);
        if let StatementKind::If { otherwise: last, .. } | StatementKind::Loop { body: last, .. } =
            &mut statement.kind
        {
            *last = inside;
        }
        if let StatementKind::Loop { counter: Some(Counter { start, end, .. }), .. } = &statement.kind {
            let before = frame.costs.pop().unwrap_or_default();
            let trips = usize::try_from((end.range.high - start.range.low).max(1)).unwrap_or(usize::MAX);
            let unrolled = trips.saturating_mul(frame.function.cost - before);
            let is_constant = [start, end].iter().all(|bound| bound.kind == ExprKind::Integer);
            if is_constant && unrolled <= SHORT_LOOP_COST {
                frame.function.cost = before + unrolled;
            } else {
                frame.function.cost += LOOP_COST;
                self.loops.set(true);
            }
        }
        frame.line = statement.line;
        frame.function.body.push(statement);
    }

    /// `break;`
    #[inline(never)]
    pub fn leave(&self, id: u32) {
        let mut frame = self.frame();
        let id = frame.loop_id(id);
        frame.push(StatementKind::Break(id));
    }

    /// `continue;`
    #[inline(never)]
    pub fn skip(&self, id: u32) {
        let mut frame = self.frame();
        let id = frame.loop_id(id);
        frame.push(StatementKind::Continue(id));
    }

    /// `return value;`
    #[inline(never)]
    pub fn give<T>(&self, value: Val<T>) {
        self.frame().give(value.handle);
    }

    /// `return;`, unless the function has just given its value.
    #[inline(never)]
    pub fn finish(&self) {
        let mut frame = self.frame();
        if frame.function.output == Ty::Unit {
            frame.push(StatementKind::Return(None));
        }
    }
}

// These take no type parameters, so that they are compiled once and not for each type in each kernel.
impl Frame {
    fn bind(&mut self, name: &'static str, mutable: bool, value: Handle) -> usize {
        let value = self.take(value);
        let value = whole_view(&value, &self.function).filter(|_| !mutable).cloned().unwrap_or(value);
        let is_view = !matches!(self.function.role(&value), Role::Local | Role::Lent);
        let place = match value.kind {
            ExprKind::Variable(at) if self.unclaimed.take() == Some(at) => {
                let variable = &mut self.function.variables[at];
                (variable.name, variable.mutable) = (name, mutable);
                value
            }
            // What is known of a counter then holds for the name.
            ExprKind::Variable(at) if !mutable && self.is_unnamed_counter(at) => {
                self.function.variables[at].name = name;
                value
            }
            ExprKind::Constant(_) if !mutable => value,
            _ if is_view || name.is_empty() && !mutable && self.is_fixed(&value) => value,
            _ => self.declare(name, value.ty, mutable, Some(value)),
        };
        self.remember(place)
    }

    fn is_unnamed_counter(&self, variable: usize) -> bool {
        let counts = |it: &Statement| matches!(&it.kind, StatementKind::Loop { counter: Some(it), .. } if it.variable == variable);
        self.function.variables[variable].name.is_empty() && self.open.iter().any(|(it, _)| counts(it))
    }

    /// Turns the temporary into `?:` if the branches only stored in it.
    fn collect(&mut self, place: usize) -> Handle {
        let mut value = self.places[place].clone();
        if let ExprKind::Variable(at) = value.kind {
            let body = &mut self.function.body;
            let declares =
                |it: &Statement| matches!(it.kind, StatementKind::Declare(known, _) if known == at);
            let stored = body.last().and_then(|last| as_expression(std::slice::from_ref(last), &value));
            match (body.iter().rposition(declares), stored) {
                (Some(declared), Some(select)) if matches!(select.kind, ExprKind::Select(_)) => {
                    body.pop();
                    body.remove(declared);
                    value = select;
                }
                _ => (self.function.variables[at].mutable, self.unclaimed) = (false, Some(at)),
            }
        }
        self.hold(value, false)
    }

    pub(super) fn assign(&mut self, value: Handle, place: Handle, record: fn(&mut Self, StatementKind)) {
        let (value, place) = (self.take(value), self.take(place));
        if place.ty != Ty::Unit {
            record(self, StatementKind::Store { place, value });
        }
    }

    fn give(&mut self, value: Handle) {
        let value = self.take(value);
        if value.ty != Ty::Unit {
            self.push(StatementKind::Return(Some(value)));
        }
    }
}

/// What `block` stores in `place`, if that is all that it does.
fn as_expression(block: &[Statement], place: &Expr) -> Option<Expr> {
    let [only] = block else { return None };
    match &only.kind {
        StatementKind::Store { place: target, value } if target == place => Some(value.clone()),
        StatementKind::If { condition, then, otherwise } => {
            let (then, otherwise) = (as_expression(then, place)?, as_expression(otherwise, place)?);
            let range = then.range.union(otherwise.range);
            Some(Expr {
                kind: ExprKind::Select([condition.clone(), then, otherwise].into()),
                ty: place.ty,
                range,
            })
        }
        _ => None,
    }
}

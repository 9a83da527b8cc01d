//! Refuses what the borrow checker would, had the expansions kept the references that they erase.
//!
//! A reference becomes a copy of what it points at. That is right as long as nothing is written through it, and what
//! it points at does not change before its last use. This follows every reference forward through the function to see
//! that. It finds no fault in anything that rustc accepts.

use std::collections::BTreeMap;

use proc_macro2::Span;
use syn::{Error, Member, Result};

use crate::signature::Form;
use crate::tree::{Assignment, Callee, Expr, Kind, LoopId, Reference, VarId, Variable};

/// References move one variable further in each pass over a loop. Real code settles in two.
const MOST_PASSES: usize = 4;

#[derive(Clone, PartialEq)]
enum Step {
    Field(Member),
    Element,
    Deref,
}

#[derive(Clone, PartialEq)]
struct Place(VarId, Vec<Step>);

/// A reference within a value.
#[derive(Clone, PartialEq)]
struct Loan {
    /// Where in the value it is.
    at: Vec<Step>,
    /// What it points at, if the function could change that.
    of: Option<Place>,
    /// Whether that has changed, or gone out of scope.
    is_stale: bool,
}

/// The references in each variable that has any. Nothing, where no path leads.
type State = Option<BTreeMap<VarId, Vec<Loan>>>;

/// What an expression comes to.
#[derive(Default)]
struct Found {
    loans: Vec<Loan>,
    /// What a reference to it would point at.
    places: Vec<Place>,
    /// Whether it is a `&mut` that stands for its place, the one kind of reference that can be written through.
    is_parameter: bool,
    is_read_only: bool,
    /// Whether a reference was followed to it with no `*`, so that a pattern binds a reference to it.
    is_inherited: bool,
}

impl Found {
    fn value(loans: Vec<Loan>) -> Self {
        Self { loans, ..Self::default() }
    }

    fn is_reference(&self) -> bool {
        self.loans.iter().any(|loan| loan.at.is_empty())
    }

    fn enter(&mut self, step: &Step) {
        self.loans.retain(|loan| loan.at.first() == Some(step));
        self.loans.iter_mut().for_each(|loan| drop(loan.at.remove(0)));
    }

    fn follow(&mut self) {
        if self.is_reference() {
            let outermost = self.loans.iter().filter(|loan| loan.at.is_empty());
            self.places = outermost.filter_map(|loan| loan.of.clone()).collect();
            self.is_read_only = !std::mem::take(&mut self.is_parameter);
            self.enter(&Step::Deref);
        }
    }

    fn follow_all(&mut self) {
        while self.is_reference() {
            self.follow();
            self.is_inherited = true;
        }
    }

    fn part(mut self, step: Step) -> Self {
        self.follow_all();
        self.enter(&step);
        self.places.iter_mut().for_each(|place| place.1.push(step.clone()));
        self
    }

    fn borrow(&mut self) {
        let mut loans = within(std::mem::take(&mut self.loans), &[Step::Deref]);
        let places = self.places.drain(..).map(Some).chain([None]);
        loans.extend(places.map(|of| Loan { at: Vec::new(), of, is_stale: false }));
        *self = Self::value(loans);
    }

    fn apply(mut self, references: &[Reference]) -> Self {
        for reference in references {
            match reference {
                Reference::Borrow => self.borrow(),
                Reference::Mutable => {
                    self.borrow();
                    self.is_parameter = true;
                }
                Reference::Copy => self.follow_all(),
                Reference::Deref => {
                    self.follow();
                    self.is_inherited = false;
                }
                Reference::Reborrow => {
                    self.follow_all();
                    self.borrow();
                }
                Reference::Inherit if self.is_inherited => self.borrow(),
                Reference::Inherit => {}
            }
        }
        self
    }
}

fn within(mut loans: Vec<Loan>, steps: &[Step]) -> Vec<Loan> {
    loans.iter_mut().for_each(|loan| loan.at = [steps, &loan.at].concat());
    loans
}

fn add(all: &mut Vec<Loan>, loans: Vec<Loan>) {
    for loan in loans {
        if !all.contains(&loan) {
            all.push(loan);
        }
    }
}

fn merge(state: &mut State, other: State) {
    match state {
        Some(state) => other.into_iter().flatten().for_each(|(id, it)| add(state.entry(id).or_default(), it)),
        None => *state = other,
    }
}

/// What the jumps of one loop carry.
#[derive(Default)]
struct Jumps {
    next: State,
    exit: State,
    value: Vec<Loan>,
}

struct Checker<'a> {
    variables: &'a [Variable],
    state: State,
    jumps: BTreeMap<LoopId, Jumps>,
    /// A variable after the function's own, for an operand that waits for the next.
    spare: VarId,
}

pub(super) fn check(variables: &[Variable], root: &Expr, params: usize) -> Result<()> {
    let shared =
        (0..params).filter(|&id| variables[id].form == Form::Element || variables[id].form.is_table());
    let state = shared.map(|id| (id, vec![Loan { at: Vec::new(), of: None, is_stale: false }])).collect();
    let mut checker =
        Checker { variables, state: Some(state), jumps: BTreeMap::new(), spare: variables.len() };
    checker.find(root).map(drop)
}

fn fresh(loans: Vec<Loan>, span: Span) -> Result<Vec<Loan>> {
    let why = "what this refers to is changed or ends while it is borrowed: copy it instead, with no `&`";
    if loans.iter().any(|loan| loan.is_stale) { Err(Error::new(span, why)) } else { Ok(loans) }
}

impl Checker<'_> {
    fn set(&mut self, id: VarId, loans: Vec<Loan>) {
        if let Some(state) = &mut self.state {
            if loans.is_empty() {
                state.remove(&id)
            } else {
                state.insert(id, loans)
            };
        }
    }

    fn get(&self, id: VarId) -> Vec<Loan> {
        self.state.as_ref().and_then(|state| state.get(&id).cloned()).unwrap_or_default()
    }

    fn change(&mut self, Place(root, steps): &Place) {
        for loan in self.state.iter_mut().flat_map(BTreeMap::values_mut).flatten() {
            let overlaps = |it: &Place| it.0 == *root && it.1.iter().zip(steps).all(|(a, b)| a == b);
            loan.is_stale |= loan.of.as_ref().is_some_and(overlaps);
        }
    }

    /// Runs `later` while `loans` wait to be used.
    fn holding(
        &mut self,
        loans: Vec<Loan>,
        later: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Vec<Loan>> {
        let id = self.spare;
        self.spare += 1;
        self.set(id, loans);
        later(self)?;
        let loans = self.get(id);
        self.set(id, Vec::new());
        self.spare = id;
        Ok(loans)
    }

    /// The references in some operands that are all used together, each under its step.
    fn operands<'e>(&mut self, operands: impl IntoIterator<Item = (Step, &'e Expr)>) -> Result<Vec<Loan>> {
        let mut all = Vec::new();
        for (step, operand) in operands {
            let mut loans = Vec::new();
            all = self.holding(all, |this| this.find(operand).map(|found| loans = found.loans))?;
            add(&mut all, within(loans, &[step]));
        }
        Ok(all)
    }

    fn optional(&mut self, expr: Option<&Expr>) -> Result<Vec<Loan>> {
        expr.map_or(Ok(Vec::new()), |expr| Ok(self.find(expr)?.loans))
    }

    fn variable(&self, id: VarId) -> Found {
        if self.variables[id].form == Form::ElementMut {
            let loan = Loan { at: Vec::new(), of: Some(Place(id, vec![Step::Deref])), is_stale: false };
            return Found { is_parameter: true, ..Found::value(vec![loan]) };
        }
        Found { places: vec![Place(id, Vec::new())], ..Found::value(self.get(id)) }
    }

    fn find(&mut self, expr: &Expr) -> Result<Found> {
        let found = match &expr.kind {
            Kind::Var(id) => {
                fresh(self.get(*id), expr.span)?;
                self.variable(*id)
            }
            Kind::Field(base, member) => self.find(base)?.part(Step::Field(member.clone())),
            Kind::Index(base, index) => {
                let found = self.find(base)?.part(Step::Element);
                self.find(index)?;
                found
            }
            Kind::Part(base, _, member) => self.find(base)?.part(Step::Field(member.clone())),
            Kind::Named(value, _) | Kind::Tie(_, value) => self.find(value)?,
            _ => Found::value(self.value(expr)?),
        };
        Ok(found.apply(&expr.references))
    }

    fn value(&mut self, expr: &Expr) -> Result<Vec<Loan>> {
        let elements = || expr.children().into_iter().map(|child| (Step::Element, child));
        match &expr.kind {
            Kind::Array(_) | Kind::Repeat(..) => return self.operands(elements()),
            Kind::Record { fields, base, .. } => {
                let fields = fields.iter().map(|(member, value)| (Step::Field(member.clone()), value));
                let loans = self.operands(fields)?;
                return self.holding(loans, |this| this.optional(base.as_deref()).map(drop));
            }
            // A receiver that is lent may as well only be read.
            Kind::Call { callee: Callee::Method(..), args, .. }
                if let Kind::Lend(receiver) = &args[0].kind =>
            {
                let found = self.find(receiver)?;
                if found.is_read_only && found.places.iter().any(|place| place.1 == [Step::Deref]) {
                    let why =
                        "a `&mut` parameter cannot be chosen at run time: call the method in each branch";
                    return Err(Error::new(receiver.span, why));
                }
                fresh(self.operands(elements().skip(1))?, expr.span)?;
            }
            Kind::Closure(_, body) => {
                let before = self.state.clone();
                self.find(body)?;
                merge(&mut self.state, before);
            }
            Kind::Stop => self.state = None,
            Kind::Assign { how: Assignment::PutBack(_), .. } => {}
            Kind::Call { .. } => drop(fresh(self.operands(elements())?, expr.span)?),
            Kind::Lend(place) => {
                let mut found = self.find(place)?;
                found.follow_all();
                self.write(&found, place.span)?;
            }
            Kind::Let(id, value) => {
                let loans = self.optional(value.as_deref())?;
                self.set(*id, loans);
            }
            Kind::Assign { place, how, value } => self.assign(place, *how != Assignment::Plain, value)?,
            Kind::Block(statements, tail) => {
                statements.iter().try_for_each(|statement| self.find(statement).map(drop))?;
                let loans = self.optional(tail.as_deref())?;
                return self.holding(loans, |this| {
                    for statement in statements {
                        if let Kind::Let(id, _) = statement.kind {
                            this.set(id, Vec::new());
                            this.change(&Place(id, Vec::new()));
                        }
                    }
                    Ok(())
                });
            }
            Kind::If { condition, then, otherwise } => {
                self.find(condition)?;
                let before = self.state.clone();
                let mut loans = self.find(then)?.loans;
                let after = std::mem::replace(&mut self.state, before);
                add(&mut loans, self.optional(otherwise.as_deref())?);
                merge(&mut self.state, after);
                return Ok(loans);
            }
            Kind::Loop(id, body) => return self.repeat(*id, body, false),
            Kind::For(it) => {
                self.find(&it.start)?;
                self.find(&it.end)?;
                self.repeat(it.id, &it.body, true)?;
            }
            Kind::Break(id, value) => {
                let loans = self.optional(value.as_deref())?;
                let jumps = self.jumps.entry(*id).or_default();
                add(&mut jumps.value, loans);
                merge(&mut jumps.exit, self.state.take());
            }
            Kind::Continue(id) => merge(&mut self.jumps.entry(*id).or_default().next, self.state.take()),
            Kind::Return(value) => {
                self.optional(value.as_deref())?;
                self.state = None;
            }
            _ => expr.children().into_iter().try_for_each(|child| self.find(child).map(drop))?,
        }
        Ok(Vec::new())
    }

    fn write(&mut self, target: &Found, span: Span) -> Result<()> {
        if target.is_read_only {
            let why = "this is behind a reference that kernel code can only read: change the variable itself";
            return Err(Error::new(span, why));
        }
        target.places.iter().for_each(|place| self.change(place));
        Ok(())
    }

    fn assign(&mut self, place: &Expr, is_compound: bool, value: &Expr) -> Result<()> {
        let loans = self.find(value)?.loans;
        // Replacing a whole variable does not use what it held.
        let target = match place.variable() {
            Some(id) => self.variable(id).apply(&place.references),
            None => self.find(place)?,
        };
        if target.is_parameter || is_compound && target.is_reference() {
            return Err(Error::new(place.span, "this would change the reference itself: put `*` before it"));
        }
        self.write(&target, place.span)?;
        if let ([Place(id, steps)], false) = (&target.places[..], is_compound) {
            let mut held = self.get(*id);
            held.retain(|loan| !loan.at.starts_with(steps));
            add(&mut held, within(loans, steps));
            self.set(*id, held);
        }
        Ok(())
    }

    fn repeat(&mut self, id: LoopId, body: &Expr, is_counted: bool) -> Result<Vec<Loan>> {
        let mut start = self.state.clone();
        for _ in 0..MOST_PASSES {
            self.state = start.clone();
            self.find(body)?;
            let before = start.clone();
            merge(&mut start, self.state.take());
            merge(&mut start, self.jumps.entry(id).or_default().next.take());
            if start == before {
                break;
            }
        }
        let Jumps { exit, value, .. } = self.jumps.remove(&id).unwrap_or_default();
        self.state = exit;
        merge(&mut self.state, start.filter(|_| is_counted));
        Ok(value)
    }
}

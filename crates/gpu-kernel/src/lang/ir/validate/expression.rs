//! Checks expressions: their types, their ranges, and that what they rely on has been shown.

use super::signature::{self, is_integer};
use super::{Validator, Verdict, require};
use crate::access::Access;
use crate::lang::ir::{Expr, ExprKind, Interval, Op, Role, Scalar, Shape, Space, StatementKind, Ty};

pub(super) const USIZE: Ty = Ty::Scalar(Scalar::USIZE);

/// What a check has shown of a number.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Fact {
    Below(i128),
    /// It is below the length of this view, or below this variable once the view is lowered.
    Inside(usize),
    /// It is below the length of this slice, or is that length.
    InSlice(Expr),
    LengthOf(Expr),
    NotZero,
    /// It is at most this far from zero.
    Within(usize),
}

impl Fact {
    pub fn below(len: &Expr) -> Option<Self> {
        match &len.kind {
            ExprKind::Integer => Some(Self::Below(len.range.low)),
            ExprKind::Op(Op::Len, view) => view.first()?.root().map(Self::Inside),
            ExprKind::Variable(len) => Some(Self::Inside(*len)),
            _ => None,
        }
    }

    fn follows_from(&self, range: Interval) -> bool {
        match *self {
            Self::Below(len) => range.high < len,
            Self::Inside(_) | Self::InSlice(_) | Self::LengthOf(_) => false,
            Self::NotZero => !range.contains(0),
            Self::Within(radius) => range.within(Interval::new(-(radius as i128), radius as i128)),
        }
    }
}

/// Whether a view is a run of elements.
fn has_length(access: Access) -> bool {
    !matches!(access, Access::Index | Access::Window { .. })
}

/// What stands for `expr` among the facts: only a variable, its field, a length or something that never changes.
fn subject(expr: &Expr) -> Option<ExprKind> {
    match &expr.kind {
        ExprKind::Variable(_) | ExprKind::Op(Op::Len | Op::Flat | Op::X | Op::Y | Op::Z, _) => {
            Some(expr.kind.clone())
        }
        ExprKind::Op(Op::Width | Op::Height | Op::Depth, _) => Some(expr.kind.clone()),
        ExprKind::Field(whole, _) if matches!(whole.kind, ExprKind::Variable(_)) => Some(expr.kind.clone()),
        ExprKind::Integer => Some(ExprKind::Op(Op::Within, vec![expr.clone()])),
        _ => None,
    }
}

impl Validator<'_> {
    pub(super) fn learn(&mut self, expr: &Expr, fact: Fact) {
        self.facts.push(subject(expr).map(|subject| (subject, fact)));
    }

    pub(super) fn facts_of(&self, expr: &Expr) -> impl Iterator<Item = &Fact> {
        let subject = subject(expr);
        self.facts.iter().flatten().filter(move |(it, _)| Some(it) == subject.as_ref()).map(|(_, fact)| fact)
    }

    fn holds(&self, expr: &Expr, fact: Fact) -> bool {
        fact.follows_from(expr.range) || self.facts_of(expr).any(|known| *known == fact)
    }

    /// Checks a value of type `ty`.
    pub(super) fn value(&self, expr: &Expr, ty: Ty) -> Verdict {
        require!(expr.ty == ty, "{:?} is used as {ty:?}", expr.ty);
        let mut range = self.derive(expr)?;
        if is_integer(ty) {
            if range.low == 0 && expr.range.low > 0 && self.facts_of(expr).any(|it| *it == Fact::NotZero) {
                range = Interval::new(1, range.high.max(1));
            }
            require!(range.within(expr.range), "a value in {range:?} is taken to be in {:?}", expr.range);
        }
        Ok(())
    }

    /// Checks the whole expression of a statement, which alone may change something or fail.
    pub(super) fn effect(&self, expr: &Expr, next: Option<&StatementKind>) -> Verdict {
        match &expr.kind {
            ExprKind::Call(callee, args) => {
                self.call(*callee, args, expr.ty)?;
                require!(expr.range == Interval::of(expr.ty), "a call's result is taken to be bounded");
                let callee = &self.program.functions[*callee];
                let is_heeded = if self.function.is_traced() {
                    matches!(next, Some(StatementKind::Propagate))
                } else {
                    self.is_caught || self.function.can_fail
                };
                require!(is_heeded || !callee.can_fail, "a failure of `{}` is ignored", callee.name);
                Ok(())
            }
            ExprKind::Op(Op::AddToBin, args) => {
                let [bins, index, amount] = &args[..] else { return Err("`add` takes two arguments".into()) };
                let (view, role) = self.view(bins)?;
                require!(
                    role.access().is_some_and(Access::is_accumulated),
                    "{role:?} is added to as if it were bins"
                );
                self.index(index, Fact::Inside(view))?;
                self.value(amount, bins.ty)
            }
            ExprKind::Primitive(primitive, args) if expr.ty == Ty::Unit || primitive.fetches() => {
                self.primitive(*primitive, args, expr.ty)
            }
            _ => self.value(expr, expr.ty),
        }
    }

    /// Checks something that is stored to, or lent.
    pub(super) fn place(&self, place: &Expr) -> Verdict {
        self.value(place, place.ty)?;
        if let ExprKind::Field(whole, _) | ExprKind::Element(whole, _) = &place.kind {
            require!(!self.program.is_slice(self.program.holder(whole)), "an element of a slice is changed");
        }
        let root = place.root().ok_or("something that is not a variable is changed")?;
        let is_free = self.scope[root].is_some_and(|known| !known.is_fixed);
        let variable = &self.function.variables[root];
        let may_change = is_free
            && (variable.role.is_written() || matches!(variable.role, Role::Local | Role::Array { .. }));
        require!(may_change, "`{}` is changed, but is read-only", variable.name);
        Ok(())
    }

    /// The variable that `expr` is, with its role.
    pub(super) fn view(&self, expr: &Expr) -> Verdict<(usize, Role)> {
        let ExprKind::Variable(at) = expr.kind else { return Err("a view is not a variable".into()) };
        require!(matches!(self.scope.get(at), Some(Some(_))), "variable {at} is not in scope");
        let variable = &self.function.variables[at];
        require!(variable.ty == expr.ty, "a variable of {:?} is used as {:?}", variable.ty, expr.ty);
        Ok((at, variable.role))
    }

    fn index(&self, index: &Expr, inside: Fact) -> Verdict {
        self.value(index, USIZE)?;
        let is_vouched_for = matches!(index.kind, ExprKind::Op(Op::Within, _));
        let is_inside = match inside {
            Fact::Inside(view) => (0..self.function.parameters)
                .filter(|&other| self.program.are_alike(self.function, [view, other]))
                .any(|other| self.holds(index, Fact::Inside(other))),
            _ => self.holds(index, inside),
        };
        require!(is_vouched_for || is_inside, "an index is neither checked nor known to be in range");
        Ok(())
    }

    pub(super) fn shape(&self, whole: &Expr) -> Verdict<&Shape> {
        self.program.size_of(whole.ty)?;
        self.value(whole, whole.ty)?;
        let Ty::Aggregate(at) = whole.ty else { return Err(format!("{:?} has no parts", whole.ty)) };
        Ok(&self.program.aggregates[at].shape)
    }

    /// Checks `expr`, and gives the range that its parts allow it.
    fn derive(&self, expr: &Expr) -> Verdict<Interval> {
        let (ty, any) = (expr.ty, Interval::of(expr.ty));
        match &expr.kind {
            ExprKind::Nothing => require!(ty == Ty::Unit, "{ty:?} has no value"),
            ExprKind::Integer => {
                let fits = matches!(ty, Ty::Scalar(_)) && !ty.is_float() && expr.range.within(any);
                require!(fits && expr.range.low == expr.range.high, "{:?} is no {ty:?}", expr.range);
                return Ok(expr.range);
            }
            ExprKind::Float(_) => require!(ty.is_float(), "a float is no {ty:?}"),
            ExprKind::Constant(at) => {
                let size = self.program.size_of(ty)?;
                let constant = self.program.constants.get(*at);
                require!(
                    constant.is_some_and(|it| (it.0, it.1.len()) == (ty, size)),
                    "constant {at} is no {ty:?}"
                );
            }
            ExprKind::Variable(_) => {
                let (at, role) = self.view(expr)?;
                require!(matches!(role, Role::Local | Role::Lent), "{role:?} is used as a value");
                return Ok(self.scope[at].map_or(any, |known| known.range));
            }
            ExprKind::Field(whole, offset) => {
                let found = matches!(self.shape(whole)?, Shape::Fields(all) | Shape::Loose(all) if all.get(offset).is_some_and(|it| it.1 == ty));
                require!(found, "there is no field of {ty:?} at offset {offset}");
            }
            ExprKind::Element(array, index) => self.element(array, index, ty)?,
            ExprKind::Select(parts) => {
                let [condition, then, otherwise] = &**parts;
                self.value(condition, Ty::Scalar(Scalar::Bool))?;
                self.value(then, ty)?;
                self.value(otherwise, ty)?;
                return Ok(then.range.union(otherwise.range));
            }
            ExprKind::Call(callee, args) => {
                self.call(*callee, args, ty)?;
                let callee = &self.program.functions[*callee];
                let mut roles = callee.variables[..callee.parameters].iter().map(|it| it.role);
                let is_pure = !callee.can_fail && !roles.any(Role::is_written);
                require!(is_pure, "`{}` is called within an expression, but has effects", callee.name);
            }
            ExprKind::Primitive(primitive, args) => {
                require!(ty != Ty::Unit && !primitive.fetches(), "{primitive:?} is used as a value");
                self.primitive(*primitive, args, ty)?;
            }
            ExprKind::Op(op, args) => return self.operation(*op, args, ty),
        }
        Ok(any)
    }

    fn element(&self, array: &Expr, index: &Expr, ty: Ty) -> Verdict {
        if let ExprKind::Primitive(..) = array.kind {
            require!(is_integer(index.ty) && array.ty == ty, "{:?} does not index {ty:?}", index.ty);
            return self.pointer(array).and(self.value(index, index.ty));
        }
        let (element, inside) = match self.view(array) {
            Ok((view, Role::View { access, .. })) if has_length(access) && !access.is_accumulated() => {
                (array.ty, Fact::Inside(view))
            }
            // A view's accesses were checked before it was lowered, and the others depend on the launch.
            Ok((_, role)) if role.target().is_some() => {
                self.value(index, index.ty)?;
                require!(is_integer(index.ty) && array.ty == ty, "{:?} does not index {ty:?}", index.ty);
                let Role::Array { space: Space::Private, len } = role else { return Ok(()) };
                require!(
                    index.range.within(Interval::new(0, len as i128 - 1)),
                    "an index may pass {len} elements"
                );
                return Ok(());
            }
            _ => match self.shape(array)? {
                Shape::Array(element, len) => (*element, Fact::Below(*len as i128)),
                Shape::Slice(element) => (*element, Fact::InSlice(array.clone())),
                Shape::Fields(_) | Shape::Loose(_) => return Err("a struct is indexed".into()),
            },
        };
        require!(element == ty, "an element of {element:?} is used as {ty:?}");
        self.index(index, inside)
    }

    fn call(&self, id: usize, args: &[Expr], ty: Ty) -> Verdict {
        require!(id < self.id, "function {id} is called before it is defined");
        let callee = &self.program.functions[id];
        let (name, count) = (callee.name, callee.parameters);
        require!(args.len() == count, "`{name}` takes {count} arguments, not {}", args.len());
        require!(callee.output == ty, "`{name}` returns {:?}, not {ty:?}", callee.output);
        for (arg, parameter) in args.iter().zip(&callee.variables) {
            require!(arg.ty == parameter.ty, "`{name}` takes {:?}, not {:?}", parameter.ty, arg.ty);
            match parameter.role {
                Role::Local => self.value(arg, arg.ty)?,
                Role::Pointer { space, writes } => {
                    let given = self.pointer(arg)?;
                    require!(
                        given.0 == space && given.1 >= writes,
                        "`{name}` is given another kind of pointer"
                    );
                }
                Role::Lent if arg.ty == Ty::Unit => {}
                Role::Lent => self.place(arg)?,
                role => {
                    require!(self.view(arg)?.1 == role, "`{name}` takes {role:?}, but is given another view")
                }
            }
        }
        Ok(())
    }

    fn operation(&self, op: Op, args: &[Expr], ty: Ty) -> Verdict<Interval> {
        let [first, rest @ ..] = args else { return Err(format!("{op:?} has no operand")) };
        let fits = match op {
            Op::Slice => self.slice(args, ty).map(|()| true)?,
            Op::Len if self.program.is_slice(first) => self.value(first, first.ty).map(|()| ty == USIZE)?,
            Op::Len => self.view(first)?.1.access().is_some_and(has_length) && ty == USIZE,
            Op::Flat | Op::X | Op::Y | Op::Z | Op::Width | Op::Height | Op::Depth => {
                self.view(first)?.1.access() == Some(Access::Index) && ty == USIZE
            }
            Op::Get | Op::Get3 => {
                let Some(Access::Window { radius, .. }) = self.view(first)?.1.access() else {
                    return Err("`get` has no window".into());
                };
                for offset in rest {
                    self.value(offset, Ty::Scalar(Scalar::Signed(32)))?;
                    let is_near = self.holds(offset, Fact::Within(radius));
                    require!(is_near, "an offset is neither checked nor known to be within the radius");
                }
                rest.len() == 3 && ty == first.ty
            }
            _ => {
                args.iter().try_for_each(|arg| self.value(arg, arg.ty))?;
                let types = Vec::from_iter(args.iter().map(|arg| arg.ty));
                require!(signature::allows(op, &types, ty), "{op:?} of {types:?} does not give {ty:?}");
                let divides = matches!(op, Op::Div | Op::Rem | Op::RemEuclid | Op::DivEuclid | Op::DivCeil);
                let may_trap = divides
                    && is_integer(ty)
                    && self.function.is_traced()
                    && !self.holds(&args[1], Fact::NotZero);
                require!(!may_trap, "a divisor is neither checked nor known not to be zero");
                return Ok(Interval::after(op, args, ty).unwrap_or(Interval::of(ty)));
            }
        };
        require!(fits, "{op:?} does not apply to this view");
        Ok(if op == Op::Len { self.program.lengths() } else { Interval::of(ty) })
    }
}

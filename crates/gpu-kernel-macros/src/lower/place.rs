//! Lowers what is done with places: assigning to them, lending them, and slicing them.

use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, Expr as Syn, RangeLimits, Result};

use super::Lowering;
use crate::names::witness;
use crate::signature::Form;
use crate::tree::{Assignment, Expr, Kind, Reference};

impl Lowering<'_> {
    /// Evaluates the indices of a place, so that it stays the same place. A bad one fails before the next is evaluated.
    pub(super) fn pin(&mut self, place: &mut Expr, statements: &mut Vec<Expr>) {
        match &mut place.kind {
            Kind::Field(base, _) => self.pin(base, statements),
            Kind::Index(base, index) => {
                self.pin(base, statements);
                let is_within = matches!(index.kind, Kind::Op { name: "within", .. });
                let index = if is_within { index.children_mut().remove(0) } else { index };
                if !self.is_fixed(index) {
                    *index = self.temporary(index.clone(), statements);
                }
                if !is_within {
                    statements.push(Expr::block(vec![place.clone()], None, place.span));
                }
            }
            _ => {}
        }
    }

    /// Whether `expr` is a variable that never changes, or a field of one.
    pub(super) fn is_fixed(&self, expr: &Expr) -> bool {
        match &expr.kind {
            Kind::Field(base, _) => self.is_fixed(base),
            _ => expr
                .variable()
                .is_some_and(|id| !self.variables[id].mutable || self.variables[id].form.is_view()),
        }
    }

    /// Whether `value` is a `&mut`, or a tuple that holds one.
    pub(super) fn lends(&self, value: &Expr) -> bool {
        match (&value.kind, value.references.last()) {
            (Kind::Record { path: None, fields, .. }, None) => {
                fields.iter().any(|(_, part)| self.lends(part))
            }
            (_, None) => self.form(value) == Form::ElementMut,
            (_, Some(last)) => *last == Reference::Mutable && value.root().is_some(),
        }
    }

    /// Evaluates `value` now, so that it can be used later and more than once. A `&mut` stays its place.
    pub(super) fn settle(&mut self, mut value: Expr, statements: &mut Vec<Expr>) -> Expr {
        let is_fixed = self.is_fixed(&value);
        match (self.lends(&value), &mut value.kind) {
            (true, Kind::Record { fields, .. }) => {
                fields.iter_mut().for_each(|(_, part)| *part = self.settle(part.clone(), statements));
            }
            (true, _) => self.pin(&mut value, statements),
            (false, Kind::Var(_)) if is_fixed => {}
            (false, _) => return self.temporary(value, statements),
        }
        value
    }

    /// `&mut target`.
    pub(super) fn mutable_reference(&mut self, target: &Syn) -> Result<Expr> {
        let place = self.expr(target)?;
        if place.is_slicing() {
            let why = "kernel code has no `&mut [T]`: run over the whole with `iter_mut`, `skip` and `take`";
            return Err(Error::new_spanned(target, why));
        }
        let is_reference =
            self.form(&place).is_view() || self.form(&place) == Form::Closure || self.lends(&place);
        Ok(if is_reference { place } else { place.with(Reference::Mutable) })
    }

    /// `target = value`, or `target op= value`.
    pub(super) fn store(&mut self, target: &Syn, how: Assignment, value: Expr) -> Result<Expr> {
        let (span, mut place) = (target.span(), self.expr(target)?);
        if place.root().is_none() || self.form(&place).is_view() {
            let why = "only a variable, a `&mut` parameter, an element of a `RowMut` or a part of one can be changed";
            return Err(Error::new_spanned(target, why));
        }
        let has_order = |one: &Expr, other: &Expr| {
            one.has_effects() && other.any(&|it| it.variable().is_some_and(|id| one.mentions(id)))
        };
        let is_ordered =
            place.indices().iter().any(|index| has_order(index, &value) || has_order(&value, index));
        let value_first = self.assignment(place.clone(), how, value.clone());
        if how == Assignment::Plain || !is_ordered {
            return Ok(value_first);
        }
        // Rust evaluates the right side first between numbers, and else the left.
        let (id, mut statements) = (self.witness(), Vec::new());
        self.pin(&mut place, &mut statements);
        statements.push(Kind::Tie(id, place.clone().into()).at(span));
        statements.push(self.assignment(place, how, value));
        let witness = witness(id);
        let is_number = Kind::Const(quote!(#witness.is_primitive())).at(span);
        Ok(Expr::branch(is_number, value_first, Some(Expr::block(statements, None, span))))
    }

    fn assignment(&mut self, mut place: Expr, how: Assignment, mut value: Expr) -> Expr {
        // The indices of `a[a[0]] = …` are worked out first, while `a` is not yet borrowed.
        let (span, root, mut before) = (place.span, place.root(), Vec::new());
        if place.indices().iter().any(|index| root.is_some_and(|root| index.mentions(root))) {
            value = self.temporary(value, &mut before);
            self.pin(&mut place, &mut before);
        }
        before.push(Kind::Assign { place: place.into(), how, value: value.into() }.at(span));
        Expr::block(before, None, span)
    }

    /// An array, a slice or a row, in a form that can be read again and again.
    pub(super) fn stored(&mut self, mut array: Expr, statements: &mut Vec<Expr>) -> Expr {
        if array.is_place() {
            self.pin(&mut array, statements);
            return array;
        }
        let array = self.outliving(array, statements);
        self.temporary(array, statements)
    }

    /// The bounds of `array[range]`, after their check.
    pub(super) fn bounds(
        &mut self,
        array: &Expr,
        range: &syn::ExprRange,
        statements: &mut Vec<Expr>,
    ) -> Result<[Expr; 2]> {
        let span = range.limits.span();
        let mut bound = |it: &Option<Box<Syn>>| -> Result<_> {
            let Some(value) = it.as_ref().map(|it| self.expr(it)).transpose()? else { return Ok(None) };
            let bound = self.temporary(value, statements);
            self.variables.last_mut().expect("it was just made").ty = Some(syn::parse_quote!(usize));
            Ok(Some(bound))
        };
        let (start, mut end, len) =
            (bound(&range.start)?, bound(&range.end)?, Expr::op("len", [array.clone()], span));
        if let RangeLimits::Closed(_) = range.limits {
            end = end.map(|last| Expr::op("saturating_add", [last, Expr::size(1, span)], span));
        }
        let checks = [(start.clone(), end.clone().unwrap_or(len.clone())), (end.clone(), len.clone())];
        for (low, high) in checks.into_iter().filter_map(|(low, high)| Some((low?, high))) {
            let message = format!(
                "the range `{}` is out of bounds",
                quote_spanned!(span=> #range).to_string().replace(" ..", "..").replace(".. ", "..")
            );
            statements.push(Kind::Assert(Expr::op("le", [low, high], span).into(), message).at(span));
        }
        Ok([start.unwrap_or(Expr::size(0, span)), end.unwrap_or(len)])
    }

    /// `array[range]`.
    pub(super) fn slice(&mut self, array: &Syn, range: &syn::ExprRange) -> Result<Expr> {
        let (span, mut statements, array) = (array.span(), Vec::new(), self.expr(array)?);
        let array = self.stored(array, &mut statements);
        let [start, end] = self.bounds(&array, range, &mut statements)?;
        Ok(Expr::block(statements, Some(Expr::op("slice", [array, start, end], span)), span))
    }

    /// `array` as a slice, which it may be already.
    pub(super) fn slice_of_all(&mut self, array: Expr, statements: &mut Vec<Expr>) -> Expr {
        if array.is_slicing() {
            return array;
        }
        let (span, array) = (array.span, self.stored(array, statements));
        Expr::op("slice", [array.clone(), Expr::size(0, span), Expr::op("len", [array], span)], span)
    }

    /// If `value` is a slice, moves the temporaries that it may borrow from to `statements`.
    pub(super) fn outliving(&mut self, value: Expr, statements: &mut Vec<Expr>) -> Expr {
        match value.kind {
            Kind::Block(before, Some(slice)) if matches!(slice.kind, Kind::Op { name: "slice", .. }) => {
                statements.extend(before);
                *slice
            }
            _ => value,
        }
    }
}

impl Expr {
    /// Whether this is what `array[range]` is lowered to.
    pub(super) fn is_slicing(&self) -> bool {
        matches!(&self.kind, Kind::Block(_, Some(slice)) if matches!(slice.kind, Kind::Op { name: "slice", .. }))
    }
}

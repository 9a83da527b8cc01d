//! Lowers iterators. A chain of adapters becomes the one loop that it stands for, so it costs nothing, and its loop runs
//! in lanes like any other.

use syn::spanned::Spanned;
use syn::{Error, Expr as Syn, Label, RangeLimits, Result};

use super::meaning::{Iter, Operand, Source, Stage};
use super::sequence::{Item, Progression, Sequence};
use super::{Lowering, sugar};
use crate::tree::{Expr, For, Kind, LoopId, Reference};

fn add(variable: &Expr, name: &'static str) -> Expr {
    let value = Expr::op(name, [variable.clone(), Expr::size(1, variable.span)], variable.span);
    Expr::assign(variable.clone(), value)
}

fn is_zero(value: &Expr) -> Expr {
    Expr::op("eq", [value.clone(), Expr::size(0, value.span)], value.span)
}

impl Lowering<'_> {
    pub(super) fn range(&mut self, range: &syn::ExprRange, before: &mut Vec<Expr>) -> Result<Iter> {
        let span = range.span();
        let mut bound = |this: &mut Self, bound: &Syn| -> Result<_> {
            let value = this.expr(bound)?;
            Ok(if matches!(value.kind, Kind::Const(_)) { value } else { this.temporary(value, before) })
        };
        let Some(start) = &range.start else { return Err(Error::new(span, "give the range a start")) };
        let start = bound(self, start)?;
        let source = match &range.end {
            Some(end) => {
                Source::Range(start, bound(self, end)?, matches!(range.limits, RangeLimits::Closed(_)))
            }
            None => {
                let numbers =
                    Progression { first: Some(self.temporary(start, before)), ..Progression::default() };
                Source::Sequence(Sequence {
                    count: Expr::size(usize::MAX, span),
                    last: None,
                    item: Item::Number(numbers),
                })
            }
        };
        Ok(Iter { source, stages: Vec::new(), span })
    }

    /// An array that does not change while it is run over, the first of its elements to count, and their number.
    fn extent(&mut self, array: Expr, is_lent: bool, before: &mut Vec<Expr>) -> (Expr, Progression, Expr) {
        let (span, is_slicing, references) = (array.span, array.is_slicing(), array.references.clone());
        let (mut array, bounds) = match self.outliving(array, before) {
            Expr { kind: Kind::Op { mut args, .. }, .. } if is_slicing => (args.remove(0), Some(args)),
            array => (array, None),
        };
        array.references.extend(references.into_iter().filter(|_| is_slicing));
        if is_lent || array.is_in_constant() || self.is_fixed(&array) {
            self.pin(&mut array, before);
        } else {
            array = self.temporary(array, before);
        }
        let Some([start, end]) = bounds.as_deref() else {
            return (array.clone(), Progression::default(), Expr::op("len", [array], span));
        };
        let count = self.temporary(Expr::op("sub", [end.clone(), start.clone()], span), before);
        (array, Progression { first: Some(start.clone()), ..Progression::default() }, count)
    }

    /// The elements of an array, a slice or a row, which is first referred to in this way.
    pub(super) fn elements(
        &mut self,
        mut array: Expr,
        how: Option<Reference>,
        is_lent: bool,
        before: &mut Vec<Expr>,
    ) -> Result<Iter> {
        let (span, is_lent) = (array.span, is_lent || how.is_none() && self.lends(&array));
        array.references.extend(how);
        let (array, numbers, count) = self.extent(array, is_lent, before);
        if is_lent && array.root().is_none() {
            return Err(Error::new(span, "only a variable or a part of one can be changed: add a `let mut`"));
        }
        let item =
            Item::Element(array, numbers, if is_lent { Reference::Mutable } else { Reference::Inherit });
        Ok(Iter { source: Source::Sequence(Sequence { count, last: None, item }), stages: Vec::new(), span })
    }

    /// What `call` gives, if it is one of the methods that make an iterator.
    pub(super) fn iterator_of(
        &mut self,
        array: &Expr,
        call: &syn::ExprMethodCall,
        before: &mut Vec<Expr>,
    ) -> Result<Option<Iter>> {
        let (name, span) = (call.method.to_string(), call.method.span());
        let size = match (name.as_str(), call.args.len()) {
            ("iter", 0) => {
                return self.elements(array.clone(), Some(Reference::Reborrow), false, before).map(Some);
            }
            ("iter_mut", 0) => return self.elements(array.clone(), None, true, before).map(Some),
            ("into_iter", 0) => return self.elements(array.clone(), None, false, before).map(Some),
            ("windows" | "chunks_exact", 1) => &call.args[0],
            _ => return Ok(None),
        };
        let (array, mut numbers, len) = self.extent(array.clone().with(Reference::Reborrow), false, before);
        let size = self.size(size, before)?;
        let message = format!("`{name}` with a size of zero");
        before.push(Kind::Assert(Expr::op("not", [is_zero(&size)], span).into(), message).at(span));
        let one = Expr::size(1, span);
        let count = if name == "windows" {
            Expr::op("saturating_sub", [len, Expr::op("sub", [size.clone(), one], span)], span)
        } else {
            numbers.stride = Some(size.clone());
            Expr::op("div", [len, size.clone()], span)
        };
        let sequence = Sequence {
            count: self.temporary(count, before),
            last: None,
            item: Item::Slice(array, numbers, size),
        };
        Ok(Some(Iter { source: Source::Sequence(sequence), stages: Vec::new(), span }))
    }

    /// A `usize`, in a variable.
    fn size(&mut self, expr: &Syn, before: &mut Vec<Expr>) -> Result<Expr> {
        let value = self.expr(expr)?;
        let size = self.temporary(value, before);
        self.variables.last_mut().expect("it was just made").ty = Some(syn::parse_quote!(usize));
        Ok(size)
    }

    fn sequence(&mut self, source: Source, before: &mut Vec<Expr>) -> Sequence {
        match source {
            Source::Range(start, end, inclusive) => self.counting(start, end, inclusive, before),
            Source::Sequence(sequence) => sequence,
        }
    }

    pub(super) fn adapt(
        &mut self,
        mut items: Iter,
        call: &syn::ExprMethodCall,
        before: &mut Vec<Expr>,
    ) -> Result<Operand> {
        let (name, span) = (call.method.to_string(), call.method.span());
        let stage = match (name.as_str(), call.args.len()) {
            ("into_iter", 0) => return Ok(Operand::Iterator(items)),
            ("copied" | "cloned", 0) => {
                if let Source::Sequence(Sequence { item: Item::Element(.., reference), .. }) =
                    &mut items.source
                {
                    *reference = Reference::Copy;
                }
                return Ok(Operand::Iterator(items));
            }
            ("contains", 1)
                if let (Source::Range(start, end, inclusive), []) = (&items.source, &items.stages[..]) =>
            {
                let value = self.expr(&call.args[0])?;
                let value = self.temporary(value, before);
                let below =
                    Expr::op(if *inclusive { "le" } else { "lt" }, [value.clone(), end.clone()], span);
                return Ok(Operand::Value(Expr::op(
                    "and",
                    [Expr::op("le", [start.clone(), value], span), below],
                    span,
                )));
            }
            ("map", 1) => Stage::Map(self.callable(&call.args[0], before)?),
            ("filter", 1) => Stage::Filter(self.callable(&call.args[0], before)?),
            ("filter_map", 1) => Stage::FilterMap(self.callable(&call.args[0], before)?),
            ("take_while", 1) => Stage::TakeWhile(self.callable(&call.args[0], before)?),
            ("rev" | "enumerate", 0) | ("take" | "skip" | "step_by" | "zip", 1) => {
                let mut sequence = self.sequence(items.source, before);
                let stage = self.count_with(&mut sequence, &items.stages, call, before)?;
                items.source = Source::Sequence(sequence);
                let Some(stage) = stage else { return Ok(Operand::Iterator(items)) };
                stage
            }
            _ => return self.consume(items, call, before).map(Operand::Value),
        };
        items.stages.push(stage);
        Ok(Operand::Iterator(items))
    }

    /// Applies an adapter with no closure to the sequence. After one with a closure, it is a stage instead.
    fn count_with(
        &mut self,
        it: &mut Sequence,
        stages: &[Stage],
        call: &syn::ExprMethodCall,
        before: &mut Vec<Expr>,
    ) -> Result<Option<Stage>> {
        let (span, is_plain) = (call.method.span(), stages.is_empty());
        let zero = Expr::size(0, span);
        match call.method.to_string().as_str() {
            "rev"
                if stages
                    .iter()
                    .all(|it| matches!(it, Stage::Map(_) | Stage::Filter(_) | Stage::FilterMap(_))) =>
            {
                self.reverse(it, before);
            }
            "rev" => {
                return Err(Error::new(
                    span,
                    "in kernel code, write `rev` before the first adapter with a closure",
                ));
            }
            "enumerate" if is_plain => {
                it.item = Item::Pair([Item::Number(Progression::default()), it.item.clone()].into())
            }
            "enumerate" => return Ok(Some(Stage::Enumerate(self.counter(zero, before)))),
            "zip" => {
                let other = match self.operand(&call.args[0], before)? {
                    Operand::Iterator(other) => other,
                    Operand::Value(array) => {
                        self.elements(array, None, sugar::is_lent(&call.args[0]), before)?
                    }
                };
                let sequence = self.sequence(other.source, before);
                if !is_plain || !other.stages.is_empty() {
                    return Ok(Some(Stage::Zip(sequence, other.stages, self.counter(zero, before))));
                }
                self.take(it, &sequence.count, before);
                it.item = Item::Pair([it.item.clone(), sequence.item].into());
            }
            name => {
                let mut count = self.size(&call.args[0], before)?;
                if name == "step_by" {
                    count = self.temporary(Expr::op("step", [count], span), before);
                }
                match (name, is_plain) {
                    ("take", true) => self.take(it, &count, before),
                    ("skip", true) => self.skip(it, &count, before),
                    (_, true) => self.step_by(it, &count, before),
                    ("take", _) => return Ok(Some(Stage::Take(self.counter(count, before)))),
                    ("skip", _) => return Ok(Some(Stage::Skip(self.counter(count, before), zero))),
                    _ => {
                        let between = Expr::op("sub", [count, Expr::size(1, span)], span);
                        return Ok(Some(Stage::Skip(self.counter(zero, before), between)));
                    }
                }
            }
        }
        Ok(None)
    }

    /// The loop over `items`. `body` is given an item, and the statements that it comes after.
    pub(super) fn drive(
        &mut self,
        Iter { source, stages, span }: Iter,
        label: Option<&Label>,
        body: impl FnOnce(&mut Self, Expr, Vec<Expr>) -> Result<Expr>,
    ) -> Result<Expr> {
        self.inside(label, true, |this, id| {
            let (counter, mut statements) = (this.unnamed(false), Vec::new());
            let number = Kind::Var(counter).at(span);
            let (start, end, inclusive, item) = match source {
                Source::Range(start, end, inclusive) => (start, end, inclusive, number),
                Source::Sequence(it) => (Expr::size(0, span), it.count, false, it.item.at(&number)),
            };
            let item = this.pull(item, &stages, [id, id], &mut statements)?;
            let body = body(this, item, statements)?;
            Ok(Kind::For(For::new(id, counter, [start, end], inclusive, body).into()).at(span))
        })
    }

    /// Takes a source's item through the stages. The end leaves the loop `end`, and a dropped item repeats `again`.
    fn pull(
        &mut self,
        mut item: Expr,
        stages: &[Stage],
        [end, again]: [LoopId; 2],
        statements: &mut Vec<Expr>,
    ) -> Result<Expr> {
        let span = item.span;
        let leave_if = |condition| Expr::branch(condition, Kind::Break(end, None).at(span), None);
        // What has taken enough does not ask for another item.
        let taken =
            stages.iter().filter_map(|stage| if let Stage::Take(left) = stage { Some(left) } else { None });
        statements.extend(taken.map(|left| leave_if(is_zero(left))));
        for stage in stages {
            if let Stage::Map(function) | Stage::FilterMap(function) = stage {
                item = self.apply(function, vec![item], span)?;
            }
            item = self.settle(item, statements);
            match stage {
                Stage::Map(_) => {}
                Stage::Filter(test) | Stage::TakeWhile(test) => {
                    let exit = if let Stage::Filter(_) = stage {
                        Kind::Continue(again)
                    } else {
                        Kind::Break(end, None)
                    };
                    statements.push(Expr::unless(
                        self.apply(test, vec![item.clone().with(Reference::Borrow)], span)?,
                        exit,
                    ));
                }
                Stage::FilterMap(_) => {
                    let some: syn::Path = syn::parse_quote_spanned!(span=> ::core::option::Option::Some);
                    statements.push(Expr::unless(
                        Kind::Is(item.clone().into(), some.clone()).at(span),
                        Kind::Continue(again),
                    ));
                    item = Kind::Part(item.into(), some, 0.into()).at(span);
                }
                Stage::Enumerate(next) => {
                    item = Expr::pair(self.temporary(next.clone(), statements), item);
                    statements.push(add(next, "add"));
                }
                Stage::Take(left) => statements.push(add(left, "sub")),
                Stage::Skip(left, between) => {
                    let drop = vec![add(left, "sub"), Kind::Continue(again).at(span)];
                    statements.push(Expr::unless(is_zero(left), Kind::Block(drop, None)));
                    statements.push(Expr::assign(left.clone(), between.clone()));
                }
                Stage::Zip(other, stages, next) => {
                    let (id, mut pass) = (
                        self.loop_id(),
                        vec![leave_if(Expr::op("ge", [next.clone(), other.count.clone()], span))],
                    );
                    let number = self.temporary(next.clone(), &mut pass);
                    pass.push(add(next, "add"));
                    let mut second = self.pull(other.item.at(&number), stages, [end, id], &mut pass)?;
                    if pass
                        .iter()
                        .any(|it| it.any(&|it| matches!(it.kind, Kind::Continue(target) if target == id)))
                    {
                        pass.push(Kind::Break(id, Some(second.into())).at(span));
                        second = Kind::Loop(id, Expr::block(pass, None, span).into()).at(span);
                    } else {
                        statements.extend(pass);
                    }
                    item = Expr::pair(item, second);
                }
            }
        }
        Ok(item)
    }
}

//! Lowers loops to `loop` and to a `for` that counts up by one.

use proc_macro2::Span;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, Expr as Syn, Label, Lifetime, Pat, RangeLimits, Result};

use super::scope::{choose, mark};
use super::{Lowering, bare};
use crate::tree::{Expr, For, Kind, LoopId, Reference, Variable};

/// A loop or a labelled block around the code that is being lowered.
pub(super) struct Target {
    id: LoopId,
    label: Option<Lifetime>,
    is_loop: bool,
}

/// What a `for` loop runs over: a range or an array, and the adapters on it, innermost first.
struct Sequence<'s> {
    source: &'s Syn,
    adapters: Vec<&'s syn::ExprMethodCall>,
    /// Whether it has `iter`.
    borrows: bool,
    /// Whether it has `copied` or `cloned`.
    copies: bool,
}

/// A sequence whose element number `k`, below `count`, is `first ± k * stride`.
struct Progression {
    first: Expr,
    count: Expr,
    /// The last element's number, for an inclusive range: the count of a whole 64-bit type saturates.
    last: Option<Expr>,
    stride: Option<Expr>,
    descending: bool,
}

impl Progression {
    fn element(&self, number: Expr) -> Expr {
        let span = number.span;
        let distance =
            self.stride.iter().fold(number, |it, stride| Expr::op("mul", [it, stride.clone()], span));
        let step = if self.descending { "sub" } else { "add" };
        Expr::op(step, [self.first.clone(), Expr::op("cast", [distance], span)], span)
    }
}

fn size(value: usize, span: Span) -> Expr {
    Kind::Const(quote_spanned!(span=> #value)).at(span)
}

impl Lowering<'_> {
    pub(super) fn target(&mut self, label: Option<&Lifetime>, span: Span) -> Result<LoopId> {
        let missing = || Error::new(span, "there is no such loop around this");
        let Some(label) = label else {
            return self.targets.iter().rev().find(|it| it.is_loop).map(|it| it.id).ok_or_else(missing);
        };
        let (ids, labels): (Vec<_>, Vec<_>) = self
            .targets
            .iter()
            .filter_map(|it| Some((it.id, it.label.as_ref().filter(|&it| it == label)?)))
            .unzip();
        let names: Vec<_> = labels.iter().map(|it| &it.ident).collect();
        let (chosen, is_certain) = choose(&label.ident, &names).ok_or_else(missing)?;
        if !is_certain {
            let jump = quote!(break #label __lang::Meant;);
            self.assumptions.extend(labels.iter().enumerate().rev().fold(jump, |inner, (at, label)| {
                let mark = mark(at == chosen);
                quote!(let #mark = #label: { #inner #mark };)
            }));
        }
        Ok(ids[chosen])
    }

    fn inside(
        &mut self,
        label: Option<&Label>,
        is_loop: bool,
        lower: impl FnOnce(&mut Self, LoopId) -> Result<Expr>,
    ) -> Result<Expr> {
        let id = self.loops;
        self.loops += 1;
        self.targets.push(Target { id, label: label.map(|it| it.name.clone()), is_loop });
        let result = self.scoped(|this| lower(this, id));
        self.targets.pop();
        result
    }

    pub(super) fn labelled_block(&mut self, label: &Label, block: &syn::Block) -> Result<Expr> {
        self.inside(Some(label), false, |this, id| {
            let once = Kind::Break(id, Some(this.block(block)?.into())).at(label.span());
            Ok(Kind::Loop(id, once.into()).at(label.span()))
        })
    }

    pub(super) fn repeat_while(
        &mut self,
        label: Option<&Label>,
        condition: Option<&Syn>,
        body: &syn::Block,
        span: Span,
    ) -> Result<Expr> {
        self.inside(label, true, |this, id| {
            let condition = condition.map(|it| this.expr(it)).transpose()?;
            let exit = condition.map(|condition| Expr::unless(condition, Kind::Break(id, None)));
            Ok(Kind::Loop(id, this.block_after(Vec::from_iter(exit), body)?.into()).at(span))
        })
    }

    pub(super) fn repeat_for(&mut self, it: &syn::ExprForLoop) -> Result<Expr> {
        let span = it.expr.span();
        let mut sequence = Sequence::of(&it.expr);
        let numbered = sequence.adapters.pop_if(|call| call.method == "enumerate").is_some();
        let mut before = Vec::new();
        let (array, start, end, inclusive) = match sequence.source {
            Syn::Range(syn::ExprRange { start: Some(start), end: Some(end), limits, .. }) => {
                (None, self.expr(start)?, self.expr(end)?, matches!(limits, RangeLimits::Closed(_)))
            }
            Syn::Range(range) => {
                return Err(Error::new_spanned(range, "give the range both ends, or use `loop`"));
            }
            array => {
                let mut array = self.expr(array)?;
                array.references.extend(sequence.borrows.then_some(Reference::Reborrow));
                if array.is_in_constant() {
                    self.pin(&mut array, &mut before);
                } else {
                    array = self.temporary(array, &mut before);
                }
                (Some(array.clone()), size(0, span), Expr::op("len", [array], span), false)
            }
        };
        let (progression, start, end, inclusive) = if sequence.adapters.is_empty() && !numbered {
            (None, start, end, inclusive)
        } else {
            let first = self.temporary(start, &mut before);
            let ends = [first.clone(), self.temporary(end, &mut before)];
            let until = self.temporary(Expr::op("count_until", ends.clone(), span), &mut before);
            let (count, last) = if inclusive {
                (self.temporary(Expr::op("count_through", ends, span), &mut before), Some(until))
            } else {
                (until, None)
            };
            let mut progression = Progression { first, count, last, stride: None, descending: false };
            for adapter in &sequence.adapters {
                self.adapt(&mut progression, adapter, &mut before)?;
            }
            let count = progression.count.clone();
            (Some(progression), size(0, span), count, false)
        };
        let repeat = self.inside(it.label.as_ref(), true, |this, id| {
            let mut statements = Vec::new();
            let counter = match &*it.pat {
                Pat::Ident(name) if name.mutability.is_none() && array.is_none() && progression.is_none() => {
                    this.refuse_constant(&name.ident)?;
                    this.declare(&name.ident, false, crate::signature::Form::Value)
                }
                pattern => {
                    let counter = this.variables.len();
                    this.variables.push(Variable::temporary(counter, false));
                    let number = Kind::Var(counter).at(span);
                    let position = progression.map_or(number.clone(), |it| it.element(number.clone()));
                    let element = array.into_iter().fold(position, |position, array| {
                        let element = Kind::Index(array.into(), position.into()).at(span);
                        if sequence.copies { element } else { element.with(Reference::Inherit) }
                    });
                    let element = if numbered {
                        let fields = vec![(0.into(), number), (1.into(), element)];
                        Kind::Record { path: None, fields, base: None }.at(span)
                    } else {
                        element
                    };
                    this.destructure(pattern, element, &mut statements)?;
                    counter
                }
            };
            let body = this.block_after(statements, &it.body)?;
            Ok(Kind::For(For { id, counter, start, end, inclusive, body }.into()).at(span))
        })?;
        before.push(repeat);
        Ok(Expr::block(before, None, span))
    }

    fn adapt(
        &mut self,
        it: &mut Progression,
        call: &syn::ExprMethodCall,
        before: &mut Vec<Expr>,
    ) -> Result<()> {
        let span = call.method.span();
        match (call.method.to_string().as_str(), call.args.first()) {
            ("rev", None) => {
                let counted = || Expr::op("sub", [it.count.clone(), size(1, span)], span);
                it.first = self.temporary(it.element(it.last.clone().unwrap_or_else(counted)), before);
                it.descending = !it.descending;
            }
            ("step_by", Some(step)) if call.args.len() == 1 => {
                let step = self.expr(step)?;
                let step = self.temporary(Expr::op("step", [step], span), before);
                let last = it.last.take().map(|last| Expr::op("div", [last, step.clone()], span));
                it.last = last.map(|last| self.temporary(last, before));
                let count = match it.last.clone() {
                    // The old count is the lesser only if the range is empty.
                    Some(last) => {
                        let through = Expr::op("saturating_add", [last, size(1, span)], span);
                        Expr::op("min", [it.count.clone(), through], span)
                    }
                    None => Expr::op("div_ceil", [it.count.clone(), step.clone()], span),
                };
                it.count = self.temporary(count, before);
                it.stride =
                    Some(it.stride.take().into_iter().fold(step, |a, b| Expr::op("mul", [a, b], span)));
            }
            (name, _) => {
                let why = format!(
                    "a kernel's `for` runs over a range or an array, with `step_by`, `rev` and a last \
                     `enumerate`: do the work of `{name}` inside the loop"
                );
                return Err(Error::new(span, why));
            }
        }
        Ok(())
    }
}

impl<'s> Sequence<'s> {
    fn of(expr: &'s Syn) -> Self {
        match bare(expr) {
            Syn::MethodCall(call) => {
                let mut sequence = Self::of(&call.receiver);
                match call.method.to_string().as_str() {
                    "iter" => sequence.borrows = true,
                    "copied" | "cloned" => sequence.copies = true,
                    "into_iter" => {}
                    _ => sequence.adapters.push(call),
                }
                sequence
            }
            source => Self { source, adapters: Vec::new(), borrows: false, copies: false },
        }
    }
}

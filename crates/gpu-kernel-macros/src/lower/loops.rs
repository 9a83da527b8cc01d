//! Lowers loops to `loop` and to a `for` that counts up by one.

use proc_macro2::Span;
use quote::quote;
use syn::spanned::Spanned;
use syn::{Error, Expr as Syn, Label, Lifetime, Pat, RangeLimits, Result};

use super::meaning::{Operand, Repetition};
use super::scope::{choose, mark};
use super::{Lowering, bare, sugar};
use crate::signature::Form;
use crate::tree::{Expr, For, Kind, LoopId};

/// A loop or a labelled block around the code that is being lowered.
pub(super) struct Target {
    id: LoopId,
    label: Option<Lifetime>,
    is_loop: bool,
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

    pub(super) fn repetition(&self) -> Repetition {
        [self.targets.iter().rev().find(|it| it.is_loop).map(|it| it.id), self.closure]
    }

    pub(super) fn inside(
        &mut self,
        label: Option<&Label>,
        is_loop: bool,
        lower: impl FnOnce(&mut Self, LoopId) -> Result<Expr>,
    ) -> Result<Expr> {
        let id = self.loop_id();
        self.targets.push(Target { id, label: label.map(|it| it.name.clone()), is_loop });
        let result = self.scoped(|this| lower(this, id));
        self.targets.pop();
        result
    }

    pub(super) fn labelled_block(&mut self, label: &Label, block: &syn::Block) -> Result<Expr> {
        self.inside(Some(label), false, |this, id| Ok(Expr::labelled(id, this.block(block)?)))
    }

    pub(super) fn repeat_while(
        &mut self,
        label: Option<&Label>,
        condition: Option<&Syn>,
        body: &syn::Block,
        span: Span,
    ) -> Result<Expr> {
        self.inside(label, true, |this, id| {
            if let Some(condition) = condition.filter(|it| sugar::has_let(it)) {
                let pass = this.expr(&sugar::if_let(condition, body, Some(&syn::parse_quote!({ break }))))?;
                return Ok(Kind::Loop(id, Expr::block(vec![pass], None, span).into()).at(span));
            }
            let condition = condition.map(|it| this.expr(it)).transpose()?;
            let exit = condition.map(|condition| Expr::unless(condition, Kind::Break(id, None)));
            Ok(Kind::Loop(id, this.block_after(Vec::from_iter(exit), body)?.into()).at(span))
        })
    }

    pub(super) fn repeat_for(&mut self, it: &syn::ExprForLoop) -> Result<Expr> {
        let (span, mut before) = (it.expr.span(), Vec::new());
        if let Syn::Range(syn::ExprRange { start: Some(start), end: Some(end), limits, .. }) = bare(&it.expr)
            && let Pat::Ident(name @ syn::PatIdent { mutability: None, by_ref: None, subpat: None, .. }) =
                &*it.pat
        {
            let (start, end, inclusive) =
                (self.expr(start)?, self.expr(end)?, matches!(limits, RangeLimits::Closed(_)));
            self.refuse_constant(&name.ident)?;
            return self.inside(it.label.as_ref(), true, |this, id| {
                let (counter, body) = (this.declare(&name.ident, false, Form::Value), this.block(&it.body)?);
                Ok(Kind::For(For::new(id, counter, [start, end], inclusive, body).into()).at(span))
            });
        }
        let items = match self.operand(&it.expr, &mut before)? {
            Operand::Iterator(items) => items,
            Operand::Value(array) => self.elements(array, None, sugar::is_lent(&it.expr), &mut before)?,
        };
        let repeat = self.drive(items, it.label.as_ref(), |this, item, mut statements| {
            this.destructure(&it.pat, item, &mut statements)?;
            this.block_after(statements, &it.body)
        })?;
        before.push(repeat);
        Ok(Expr::block(before, None, span))
    }
}

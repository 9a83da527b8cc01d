//! The last pass over a tree, which makes it mean the same when it is written out as Rust.

use proc_macro2::Span;
use syn::Ident;
use syn::ext::IdentExt;

use super::Lowering;
use crate::tree::{Expr, Kind, VarId};

impl Lowering<'_> {
    pub(super) fn finish(&mut self, mut root: Expr, params: usize) -> Expr {
        self.pin_reads(&mut root);
        self.rename_hidden(&root, &mut (0..params).collect());
        root
    }

    /// An array is borrowed before its index is evaluated, or in a field pointed at. So an index that may change it is
    /// evaluated first.
    fn pin_reads(&mut self, expr: &mut Expr) {
        let (span, is_written) = (expr.span, matches!(expr.kind, Kind::Assign { .. } | Kind::Lend(_)));
        let (root, is_in_field) = (expr.root(), expr.is_in_field());
        let may_change =
            |index: &Expr| index.has_effects() && (is_in_field || root.is_some_and(|it| index.mentions(it)));
        if expr.indices().iter().any(|index| may_change(index)) {
            let (mut place, mut statements) = (expr.clone(), Vec::new());
            self.pin(&mut place, &mut statements);
            *expr = Expr::block(statements, Some(place), span);
        }
        let mut children = expr.children_mut();
        if let Some(place) = children.pop_if(|place| is_written && place.root().is_some()) {
            place.indices().into_iter().for_each(|index| self.pin_reads(index));
        }
        children.into_iter().for_each(|child| self.pin_reads(child));
    }

    /// Renames each variable that is used where another has its spelling, as in a closure that is called further down.
    fn rename_hidden(&mut self, expr: &Expr, visible: &mut Vec<VarId>) {
        let outer = visible.len();
        match &expr.kind {
            Kind::Var(id)
            | Kind::Patterns(id, ..)
            | Kind::Call { callee: crate::tree::Callee::Closure(id), .. } => {
                let name = &self.variables[*id].name;
                if visible.iter().rev().find(|&&other| self.variables[other].name == *name) != Some(id) {
                    let spelling = format!("{}_{id}", name.unraw()).to_lowercase();
                    self.variables[*id].name = Ident::new(&spelling, Span::mixed_site());
                }
            }
            Kind::Closure(params, _) => visible.extend(params),
            _ => {}
        }
        let children = expr.children();
        for (at, child) in children.iter().enumerate() {
            if let (Kind::For(it), true) = (&expr.kind, at + 1 == children.len()) {
                visible.push(it.counter);
            }
            self.rename_hidden(child, visible);
        }
        visible.truncate(outer);
        if let Kind::Let(id, _) = expr.kind {
            visible.push(id);
        }
    }
}

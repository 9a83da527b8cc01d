//! Lowers patterns: `let`, destructuring assignment and `match`.

use proc_macro2::Span;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::{VisitMut, visit_pat_mut};
use syn::{Error, Expr as Syn, Member, Pat, RangeLimits, Result};

use super::{Lowering, bare, is_capitalised, refuse_cfg};
use crate::signature::{Access, NO_ENUMS, sort};
use crate::tree::{Expr, Kind};

impl Lowering<'_> {
    pub(super) fn local(&mut self, local: &syn::Local, statements: &mut Vec<Expr>) -> Result<()> {
        refuse_cfg(&local.attrs)?;
        let (pattern, ty) = match &local.pat {
            Pat::Type(typed) => (&*typed.pat, Some(self.local_type(&typed.ty)?)),
            pattern => (pattern, None),
        };
        let value = match &local.init {
            Some(syn::LocalInit { diverge: Some((keyword, _)), .. }) => {
                return Err(Error::new_spanned(keyword, "kernel code has no `let … else`: use `if`"));
            }
            Some(init) => Some(self.expr(&init.expr)?),
            None => None,
        };
        if let (Some(value), Some(init)) = (&value, &local.init)
            && self.access(value) == Access::ElementMut
            && matches!(bare(&init.expr), Syn::Path(_))
        {
            return Err(Error::new_spanned(
                &init.expr,
                "a `&mut` parameter cannot be renamed: copy it with `*`",
            ));
        }
        let first = self.variables.len();
        match (pattern, value) {
            (Pat::Ident(name), None) => {
                let id = self.declare(&name.ident, true, Access::Value);
                statements.push(Kind::Let(id, None).at(name.span()));
            }
            (_, None) => {
                return Err(Error::new_spanned(pattern, "give this pattern a value, or declare each name"));
            }
            (Pat::Ident(_), Some(value)) => self.destructure(pattern, value, statements)?,
            (_, Some(value)) => {
                let whole = self.temporary(value, statements);
                self.destructure(pattern, whole, statements)?;
            }
        }
        self.variables[first].ty = ty;
        Ok(())
    }

    /// A written type, whose array lengths may name the function's own `const` items.
    fn local_type(&self, ty: &syn::Type) -> Result<syn::Type> {
        struct Lengths<'l>(&'l Lowering<'l>);
        impl VisitMut for Lengths<'_> {
            fn visit_expr_mut(&mut self, length: &mut Syn) {
                *length = Syn::Verbatim(self.0.on_host(length.to_token_stream(), length.span()));
            }
        }
        let mut ty = sort(ty)?.1;
        Lengths(self).visit_type_mut(&mut ty);
        Ok(ty)
    }

    /// Binds the names of a pattern that cannot fail.
    pub(super) fn destructure(
        &mut self,
        pattern: &Pat,
        value: Expr,
        statements: &mut Vec<Expr>,
    ) -> Result<()> {
        match pattern {
            Pat::Ident(name) if name.subpat.is_none() => self.bind_name(name, value, statements),
            Pat::Reference(inner) => self.destructure(&inner.pat, value, statements),
            _ => {
                let whole = self.whole(value, statements);
                statements.push(self.checked(&whole, [(pattern, false, pattern.span())]));
                self.bind_all(pattern, whole, statements)
            }
        }
    }

    /// `value` as a variable that does not change while a pattern takes it apart.
    fn whole(&mut self, value: Expr, statements: &mut Vec<Expr>) -> Expr {
        let unnamed = |id: usize| self.variables[id].name == crate::tree::Variable::temporary(id, false).name;
        if matches!(value.kind, Kind::Var(id) if unnamed(id)) {
            value
        } else {
            self.temporary(value, statements)
        }
    }

    fn bind_name(&mut self, name: &syn::PatIdent, value: Expr, statements: &mut Vec<Expr>) -> Result<()> {
        if name.by_ref.is_some() {
            return Err(Error::new_spanned(name, "kernel code binds by value: remove `ref`"));
        }
        let access = Some(self.access(&value)).filter(|access| access.is_view()).unwrap_or(Access::Value);
        let id = self.declare(&name.ident, name.mutability.is_some(), access);
        statements.push(Kind::Let(id, Some(value.into())).at(name.span()));
        Ok(())
    }

    fn bind_all(&mut self, pattern: &Pat, value: Expr, statements: &mut Vec<Expr>) -> Result<()> {
        if let Pat::Ident(name) = pattern
            && !is_capitalised(&name.ident)
        {
            self.bind_name(name, value.clone(), statements)?;
        }
        if let Pat::Or(cases) = pattern {
            let before = statements.len();
            cases.cases.iter().try_for_each(|case| self.bind_all(case, value.clone(), statements))?;
            if statements.len() > before {
                return Err(Error::new_spanned(
                    cases,
                    "alternatives cannot bind names here: write one arm each",
                ));
            }
        }
        parts(pattern, &value)?
            .into_iter()
            .try_for_each(|(part, value)| self.bind_all(part, value, statements))
    }

    /// The condition under which `pattern` matches, unless it always does.
    fn test(&mut self, pattern: &Pat, value: &Expr) -> Result<Option<Expr>> {
        let span = pattern.span();
        let compare = |this: &Self, name, bound: &dyn ToTokens| {
            let bound = Kind::Const(this.on_host(bound.to_token_stream(), span)).at(span);
            Expr::op(name, [value.clone(), bound], span)
        };
        let mut tests = Vec::new();
        match pattern {
            Pat::Ident(name) if !is_capitalised(&name.ident) => {}
            Pat::Ident(_) | Pat::Lit(_) | Pat::Path(_) => tests.push(compare(self, "eq", pattern)),
            Pat::Range(range) => {
                let below = if matches!(range.limits, RangeLimits::Closed(_)) { "le" } else { "lt" };
                tests.extend(range.start.iter().map(|start| compare(self, "ge", start)));
                tests.extend(range.end.iter().map(|end| compare(self, below, end)));
            }
            Pat::Or(cases) => {
                let cases = cases.cases.iter().map(|case| self.test(case, value));
                tests.extend(cases.collect::<Result<Option<Vec<_>>>>()?.and_then(|cases| join(false, cases)));
            }
            _ => {}
        }
        for (part, value) in parts(pattern, value)? {
            tests.extend(self.test(part, &value)?);
        }
        Ok(join(true, tests))
    }

    /// Has rustc check that the patterns fit `whole` and leave no case out.
    fn checked<'p>(&self, whole: &Expr, arms: impl IntoIterator<Item = (&'p Pat, bool, Span)>) -> Expr {
        let mut local_constants = false;
        let arms = arms.into_iter().map(|(pattern, guarded, body)| {
            let mut pattern = pattern.clone();
            Unbind.visit_pat_mut(&mut pattern);
            local_constants |= self.on_host(quote!(#pattern), whole.span).to_string().contains("const ");
            let guard = guarded.then(|| quote!(if true));
            quote_spanned!(body=> #pattern #guard => (),)
        });
        let arms = arms.collect();
        match whole.root() {
            Some(id) if !local_constants => Kind::Patterns(id, arms).at(whole.span),
            _ => Expr::block(Vec::new(), None, whole.span),
        }
    }

    pub(super) fn choice(&mut self, choice: &syn::ExprMatch) -> Result<Expr> {
        let (value, mut statements) = (self.value(&choice.expr)?, Vec::new());
        let whole = self.whole(value, &mut statements);
        statements.push(
            self.checked(
                &whole,
                choice.arms.iter().map(|arm| (&arm.pat, arm.guard.is_some(), arm.body.span())),
            ),
        );
        let mut arms = Vec::new();
        for arm in &choice.arms {
            refuse_cfg(&arm.attrs)?;
            let test = self.test(&arm.pat, &whole)?;
            let mut bound = |expr: &Syn| {
                self.scoped(|this| {
                    let mut names = Vec::new();
                    this.bind_all(&arm.pat, whole.clone(), &mut names)?;
                    let value = this.value(expr)?;
                    Ok(Expr::block(names, Some(value), expr.span()))
                })
            };
            let guard = arm.guard.as_ref().map(|(_, guard)| bound(guard)).transpose()?;
            arms.push((join(true, test.into_iter().chain(guard)), bound(&arm.body)?));
        }
        // The patterns leave no case out, so the last arm needs no test.
        let chain = arms.into_iter().rev().fold(None, |rest, (test, body)| match (test, rest) {
            (Some(test), rest @ Some(_)) => Some(Expr::branch(test, body, rest)),
            _ => Some(body),
        });
        Ok(Expr::block(statements, chain, choice.match_token.span))
    }

    pub(super) fn assign(&mut self, target: &Syn, value: Expr, statements: &mut Vec<Expr>) -> Result<()> {
        let (targets, is_array) = match bare(target) {
            Syn::Tuple(tuple) => (&tuple.elems, false),
            Syn::Array(array) => (&array.elems, true),
            Syn::Infer(_) => {
                statements.push(value);
                return Ok(());
            }
            _ => {
                statements.push(self.store(target, None, value)?);
                return Ok(());
            }
        };
        let whole = self.whole(value, statements);
        let mut numbered = targets.iter().enumerate();
        numbered.try_for_each(|(at, target)| self.assign(target, part(&whole, at, is_array), statements))
    }
}

fn join(all: bool, tests: impl IntoIterator<Item = Expr>) -> Option<Expr> {
    tests.into_iter().reduce(|left, right| Expr::short_circuit(all, left, right))
}

fn part(whole: &Expr, at: usize, is_array: bool) -> Expr {
    let (base, span) = (Box::new(whole.clone()), whole.span);
    let position = Kind::Const(quote_spanned!(span=> #at)).at(span);
    if is_array { Kind::Index(base, position.into()) } else { Kind::Field(base, Member::from(at)) }.at(span)
}

/// The patterns directly inside `pattern`, each with the part of `value` that it meets.
fn parts<'p>(pattern: &'p Pat, value: &Expr) -> Result<Vec<(&'p Pat, Expr)>> {
    let numbered = |patterns: &'p syn::punctuated::Punctuated<Pat, _>, is_array| {
        let rest = |it: &Pat| matches!(it, Pat::Rest(_));
        match patterns.iter().rev().skip(1).find(|it| rest(it)) {
            Some(it) => {
                Err(Error::new_spanned(it, "`..` can only end a pattern here: write `_` for each part"))
            }
            None => {
                let given = patterns.iter().filter(|it| !rest(it)).enumerate();
                Ok(given.map(|(at, it)| (it, part(value, at, is_array))).collect())
            }
        }
    };
    match pattern {
        Pat::Ident(name) => Ok(name.subpat.iter().map(|(_, inner)| (&**inner, value.clone())).collect()),
        Pat::Paren(syn::PatParen { pat, .. }) | Pat::Reference(syn::PatReference { pat, .. }) => {
            Ok(vec![(&**pat, value.clone())])
        }
        Pat::TupleStruct(it) if ["Some", "Ok", "Err"].iter().any(|name| it.path.is_ident(name)) => {
            Err(Error::new_spanned(pattern, NO_ENUMS))
        }
        Pat::Tuple(syn::PatTuple { elems, .. }) | Pat::TupleStruct(syn::PatTupleStruct { elems, .. }) => {
            numbered(elems, false)
        }
        Pat::Slice(slice) => numbered(&slice.elems, true),
        Pat::Struct(record) => {
            let field = |member: &Member| Kind::Field(value.clone().into(), member.clone()).at(value.span);
            Ok(record.fields.iter().map(|it| (&*it.pat, field(&it.member))).collect())
        }
        Pat::Wild(_) | Pat::Lit(_) | Pat::Path(_) | Pat::Range(_) | Pat::Or(_) => Ok(Vec::new()),
        _ => Err(Error::new_spanned(pattern, "this pattern is outside the kernel language: name each part")),
    }
}

/// Takes the names and references out of a pattern.
struct Unbind;

impl VisitMut for Unbind {
    fn visit_pat_mut(&mut self, pattern: &mut Pat) {
        visit_pat_mut(self, pattern);
        match pattern {
            Pat::Reference(inner) => *pattern = (*inner.pat).clone(),
            Pat::Ident(name) if !is_capitalised(&name.ident) => {
                *pattern = name.subpat.take().map_or(Pat::Verbatim(quote!(_)), |(_, inner)| *inner);
            }
            Pat::Struct(record) => {
                record.fields.iter_mut().for_each(|it| it.colon_token = Some(Default::default()))
            }
            _ => {}
        }
    }
}

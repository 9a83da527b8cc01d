//! Lowers patterns: in `let`, in destructuring assignment and in the arms of a `match`.

use proc_macro2::Span;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::{VisitMut, visit_pat_mut};
use syn::{Error, Expr as Syn, Ident, Member, Pat, RangeLimits, Result};

use super::meaning::{Operand, Use};
use super::{Lowering, Meaning, bare, refuse_cfg, untyped};
use crate::signature::{Form, erase_references, sort};
use crate::tree::{Assignment, Expr, Kind, Reference, Variable};

/// The most patterns that one arm may come to, when its alternatives are taken one by one.
const MOST_ALTERNATIVES: usize = 4096;

impl Lowering<'_> {
    pub(super) fn local(&mut self, local: &syn::Local, statements: &mut Vec<Expr>) -> Result<()> {
        refuse_cfg(&local.attrs)?;
        let (pattern, written) = untyped(&local.pat);
        let Some(init) = &local.init else {
            let Pat::Ident(name) = pattern else {
                return Err(Error::new_spanned(pattern, "give this pattern a value, or declare each name"));
            };
            self.refuse_constant(&name.ident)?;
            let (ty, id) = (self.variable_type(written)?, self.declare(&name.ident, true, Form::Value));
            (self.variables[id].is_late, self.variables[id].ty) = (name.mutability.is_none(), ty);
            statements.push(Kind::Let(id, None).at(name.span()));
            return Ok(());
        };
        if let Some((_, otherwise)) = &init.diverge {
            return self.let_else(&local.pat, &init.expr, otherwise, statements);
        }
        let meaning = match self.closure(&init.expr, Use::Named, statements)? {
            Some(closure) => Meaning::Closure(closure),
            None => match self.operand(&init.expr, statements)? {
                Operand::Iterator(iterator) => self.named_iterator(iterator),
                Operand::Value(value) => return self.bind_pattern(&local.pat, value, statements),
            },
        };
        let Pat::Ident(name) = pattern else { return Err(Error::new_spanned(pattern, "give this a name")) };
        self.scope.push((name.ident.clone(), meaning));
        Ok(())
    }

    pub(super) fn variable_type(&self, written: Option<&syn::Type>) -> Result<Option<syn::Type>> {
        Ok(written.map(sort).transpose()?.map(|(_, ty)| self.host_type(erase_references(ty).0)))
    }

    /// `let pattern = value;`, where the pattern may have a type.
    pub(super) fn bind_pattern(
        &mut self,
        pattern: &Pat,
        mut value: Expr,
        statements: &mut Vec<Expr>,
    ) -> Result<()> {
        let (pattern, written) = untyped(pattern);
        match written {
            Some(ty) if sort(ty)?.0.is_table() => value = self.slice_of_all(value, statements),
            Some(syn::Type::Reference(it))
                if it.mutability.is_none() && !matches!(*it.elem, syn::Type::Reference(_)) =>
            {
                value.references.push(Reference::Reborrow);
            }
            _ => {}
        }
        let ty = self.variable_type(written)?;
        match pattern {
            Pat::Ident(name) if is_lone(name) && value.is_in_constant() && !value.references.is_empty() => {
                self.refuse_constant(&name.ident)?;
                self.pin(&mut value, statements);
                self.scope.push((name.ident.clone(), Meaning::Borrowed(value)));
                return Ok(());
            }
            _ if self.lends(&value) => return self.destructure(pattern, value, statements),
            _ => {}
        }
        let value = self.outliving(value, statements);
        let first = self.variables.len();
        let value = if let Pat::Ident(_) = pattern { value } else { self.temporary(value, statements) };
        self.destructure(pattern, value, statements)?;
        self.variables[first].ty = ty;
        Ok(())
    }

    fn let_else(
        &mut self,
        pattern: &Pat,
        value: &Syn,
        otherwise: &Syn,
        statements: &mut Vec<Expr>,
    ) -> Result<()> {
        let ((pattern, written), value) = (untyped(pattern), self.value(value)?);
        let whole = self.temporary(value, statements);
        self.variables.last_mut().expect("it was just made").ty = self.variable_type(written)?;
        let (names, exit) = (bound_names(pattern), self.expr(otherwise)?);
        if !exit.diverges() {
            return Err(Error::new_spanned(
                otherwise,
                "this must end in `return`, `break`, `continue` or a panic",
            ));
        }
        if !names.is_empty() && alternatives(pattern)?.len() > 1 {
            return Err(Error::new_spanned(pattern, "alternatives cannot bind names here: use `match`"));
        }
        let rest = syn::parse_quote!(_);
        statements
            .push(self.checked(&whole, [(pattern, false, pattern.span()), (&rest, false, pattern.span())]));
        let test = self.test(pattern, &whole, &names)?;
        statements.extend(test.map(|test| Expr::unless(test, Kind::Block(vec![exit], None))));
        self.bind_all(pattern, whole, &names, true, statements)
    }

    /// For a name that has to bind. rustc refuses any constant here that the function does not declare itself.
    pub(super) fn refuse_constant(&self, name: &Ident) -> Result<()> {
        let why = "this names a constant, so it cannot be a variable: rename one of them";
        if self.is_own_item(name) { Err(Error::new(name.span(), why)) } else { Ok(()) }
    }

    /// Binds the names of a pattern that cannot fail.
    pub(super) fn destructure(
        &mut self,
        pattern: &Pat,
        value: Expr,
        statements: &mut Vec<Expr>,
    ) -> Result<()> {
        let value = if self.lends(&value) { self.settle(value, statements) } else { value };
        match pattern {
            Pat::Ident(name) if name.subpat.is_none() && self.lends(&value) => {
                self.refuse_constant(&name.ident)?;
                self.scope.push((name.ident.clone(), Meaning::Borrowed(value)));
                Ok(())
            }
            Pat::Tuple(tuple)
                if let Kind::Record { fields, .. } = &value.kind
                    && self.lends(&value)
                    && tuple.elems.len() == fields.len() =>
            {
                let mut parts = tuple.elems.iter().zip(fields);
                parts.try_for_each(|(pattern, (_, part))| self.destructure(pattern, part.clone(), statements))
            }
            Pat::Ident(name) if name.subpat.is_none() => self.bind_name(name, value, statements),
            Pat::Reference(inner) => self.destructure(&inner.pat, value.with(Reference::Deref), statements),
            _ => {
                let whole = self.whole(value, statements);
                statements.push(self.checked(&whole, [(pattern, false, pattern.span())]));
                self.bind_all(pattern, whole, &bound_names(pattern), false, statements)
            }
        }
    }

    /// `value` as a variable that does not change while a pattern takes it apart.
    pub(super) fn whole(&mut self, value: Expr, statements: &mut Vec<Expr>) -> Expr {
        let unnamed = |id: usize| self.variables[id].name == Variable::temporary(id, false).name;
        if matches!(value.kind, Kind::Var(id) if unnamed(id) && !self.variables[id].mutable) {
            value
        } else {
            self.temporary(value, statements)
        }
    }

    fn bind_name(&mut self, name: &syn::PatIdent, value: Expr, statements: &mut Vec<Expr>) -> Result<()> {
        if name.by_ref.is_some() && name.mutability.is_some() {
            return Err(Error::new_spanned(
                name,
                "a pattern in kernel code binds copies: assign the whole value",
            ));
        }
        self.refuse_constant(&name.ident)?;
        let id = self.declare(&name.ident, name.mutability.is_some(), self.form_of_copy(&value));
        let value = if name.by_ref.is_some() { value.with(Reference::Borrow) } else { value };
        statements.push(Kind::Let(id, Some(value.into())).at(name.span()));
        Ok(())
    }

    /// Binds those of a pattern's names that are among `names`. In an arm, they may yet turn out to be constants.
    pub(super) fn bind_all(
        &mut self,
        pattern: &Pat,
        value: Expr,
        names: &[Ident],
        in_arm: bool,
        statements: &mut Vec<Expr>,
    ) -> Result<()> {
        match pattern {
            Pat::Ident(name) if !names.contains(&name.ident) => {}
            Pat::Ident(name) if name.mutability.is_some() => {
                self.bind_name(name, value.clone(), statements)?
            }
            Pat::Ident(name) if !in_arm || !is_lone(name) => {
                self.bind_name(name, value.clone().with(Reference::Inherit), statements)?;
            }
            Pat::Ident(name) if !self.is_own_item(&name.ident) => {
                let (id, name) = (self.variables.len(), &name.ident);
                // If it is a constant, no variable can be spelled the same.
                let spelling = format!("{}_{id}", syn::ext::IdentExt::unraw(name)).to_lowercase();
                let variable = Ident::new(&spelling, Span::mixed_site());
                self.variables.push(Variable { name: variable, ..Variable::temporary(id, false) });
                self.scope.push((name.clone(), Meaning::Matched(id)));
                let part = value.clone().with(Reference::Inherit);
                statements.push(Expr::bind(id, Kind::Named(part.into(), name.clone()).at(name.span())));
            }
            // An arm is lowered once for each alternative, and until then any will do.
            Pat::Or(cases) if in_arm => {
                self.bind_all(&cases.cases[0], value.clone(), names, true, statements)?
            }
            Pat::Or(_) if !bound_names(pattern).is_empty() => {
                return Err(Error::new_spanned(pattern, "alternatives cannot bind names here: use `match`"));
            }
            _ => {}
        }
        parts(pattern, &value)?
            .into_iter()
            .try_for_each(|(part, value)| self.bind_all(part, value, names, in_arm, statements))
    }

    /// The condition under which `pattern` matches, unless it always does. Only its `names` can bind.
    pub(super) fn test(&mut self, pattern: &Pat, value: &Expr, names: &[Ident]) -> Result<Option<Expr>> {
        let span = pattern.span();
        let compare = |this: &Self, name, bound: &dyn ToTokens| {
            let bound = Kind::Const(this.on_host(bound.to_token_stream(), span)).at(span);
            Expr::op(name, [value.clone(), bound], span)
        };
        let mut tests = Vec::new();
        match pattern {
            Pat::Ident(name) if !is_lone(name) => {}
            Pat::Ident(name) if names.contains(&name.ident) && !self.is_own_item(&name.ident) => {
                tests.push(Kind::Matches(value.clone().into(), quote!(#name)).at(span));
            }
            Pat::Ident(name) if self.is_own_item(&name.ident) => {
                let constant = Kind::Const(self.on_host(quote!(#name), span)).at(span);
                tests.push(Expr::operator("eq", [value.clone(), constant], span));
            }
            Pat::Ident(_) | Pat::Path(_) => {
                tests.push(Kind::Matches(value.clone().into(), quote!(#pattern)).at(span))
            }
            Pat::Lit(_) => tests.push(compare(self, "eq", pattern)),
            Pat::Struct(syn::PatStruct { path, .. }) | Pat::TupleStruct(syn::PatTupleStruct { path, .. }) => {
                tests.push(Kind::Is(value.clone().into(), path.clone()).at(span));
            }
            Pat::Slice(slice) => {
                let given = slice.elems.iter().filter(|it| !matches!(it, Pat::Rest(_))).count();
                let (len, name) = (
                    Expr::op("len", [value.clone()], span),
                    if given == slice.elems.len() { "eq" } else { "ge" },
                );
                tests.push(Expr::op(name, [len, Expr::size(given, span)], span));
            }
            Pat::Range(range) => {
                let below = if matches!(range.limits, RangeLimits::Closed(_)) { "le" } else { "lt" };
                tests.extend(range.start.iter().map(|start| compare(self, "ge", start)));
                tests.extend(range.end.iter().map(|end| compare(self, below, end)));
            }
            Pat::Or(cases) => {
                let cases = cases.cases.iter().map(|case| self.test(case, value, names));
                tests.extend(cases.collect::<Result<Option<Vec<_>>>>()?.and_then(|cases| join(false, cases)));
            }
            _ => {}
        }
        for (part, value) in parts(pattern, value)? {
            tests.extend(self.test(part, &value, names)?);
        }
        Ok(join(true, tests))
    }

    /// Has rustc check that the patterns fit the variable `whole` and leave no case out.
    pub(super) fn checked<'p>(
        &self,
        whole: &Expr,
        arms: impl IntoIterator<Item = (&'p Pat, bool, Span)>,
    ) -> Expr {
        let arms = arms.into_iter().map(|(pattern, guarded, body)| {
            let mut pattern = pattern.clone();
            EraseReferences.visit_pat_mut(&mut pattern);
            let guard = guarded.then(|| quote!(if true));
            quote_spanned!(body=> #pattern #guard => (),)
        });
        let arms = arms.collect();
        let items = self.items_for(&arms);
        Kind::Patterns(whole.root().expect("`whole` gives a variable"), arms, items).at(whole.span)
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
                statements.push(self.store(target, Assignment::Plain, value)?);
                return Ok(());
            }
        };
        let whole = self.whole(value, statements);
        let blanks = targets.iter().map(|_| quote!(_));
        let shape = Pat::Verbatim(if is_array { quote!([#(#blanks),*]) } else { quote!((#(#blanks,)*)) });
        statements.push(self.checked(&whole, [(&shape, false, whole.span)]));
        let mut numbered = targets.iter().enumerate();
        numbered.try_for_each(|(at, target)| self.assign(target, part(&whole, at, is_array), statements))
    }
}

/// All of the tests or any of them, in order, as a balanced tree.
pub(super) fn join(all: bool, mut tests: Vec<Expr>) -> Option<Expr> {
    if tests.len() <= 1 {
        return tests.pop();
    }
    let later = tests.split_off(tests.len().div_ceil(2));
    Some(Expr::short_circuit(all, join(all, tests)?, join(all, later)?))
}

/// Whether the pattern is a name and nothing more, which binds unless there is a constant of that name.
fn is_lone(name: &syn::PatIdent) -> bool {
    name.by_ref.is_none() && name.mutability.is_none() && name.subpat.is_none()
}

/// The patterns directly inside `pattern`.
fn inner(pattern: &mut Pat) -> Vec<&mut Pat> {
    match pattern {
        Pat::Ident(name) => name.subpat.iter_mut().map(|(_, inner)| &mut **inner).collect(),
        Pat::Paren(syn::PatParen { pat, .. }) | Pat::Reference(syn::PatReference { pat, .. }) => vec![pat],
        Pat::Tuple(syn::PatTuple { elems, .. })
        | Pat::TupleStruct(syn::PatTupleStruct { elems, .. })
        | Pat::Slice(syn::PatSlice { elems, .. }) => elems.iter_mut().collect(),
        Pat::Struct(record) => record.fields.iter_mut().map(|it| &mut *it.pat).collect(),
        _ => Vec::new(),
    }
}

/// The names that `pattern` may bind. One that some alternative lacks can only be a constant.
pub(super) fn bound_names(pattern: &Pat) -> Vec<Ident> {
    if let Pat::Or(cases) = pattern {
        let common = |mut names: Vec<Ident>, others: Vec<Ident>| {
            names.retain(|name| others.contains(name));
            names
        };
        return cases.cases.iter().map(bound_names).reduce(common).unwrap_or_default();
    }
    let own = if let Pat::Ident(name) = pattern {
        Some(name.ident.clone()).filter(|it| it != "None")
    } else {
        None
    };
    own.into_iter().chain(inner(&mut pattern.clone()).into_iter().flat_map(|it| bound_names(it))).collect()
}

/// The patterns with no `|` that `pattern` stands for, in the order in which Rust tries them.
pub(super) fn alternatives(pattern: &Pat) -> Result<Vec<Pat>> {
    if let Pat::Or(cases) = pattern {
        return Ok(cases.cases.iter().map(alternatives).collect::<Result<Vec<_>>>()?.concat());
    }
    let mut all = vec![pattern.clone()];
    for (at, part) in inner(&mut pattern.clone()).into_iter().enumerate() {
        let choices = alternatives(part)?;
        if all.len() * choices.len() > MOST_ALTERNATIVES {
            let why = format!("this comes to more than {MOST_ALTERNATIVES} alternatives: nest two `match`es");
            return Err(Error::new_spanned(pattern, why));
        }
        let with = |whole: &Pat, choice: &Pat| {
            let mut whole = whole.clone();
            *inner(&mut whole)[at] = choice.clone();
            whole
        };
        all = all.iter().flat_map(|whole| choices.iter().map(|choice| with(whole, choice))).collect();
    }
    Ok(all)
}

fn part(whole: &Expr, at: usize, is_array: bool) -> Expr {
    let (base, span) = (Box::new(whole.clone()), whole.span);
    if is_array {
        Kind::Index(base, Expr::size(at, span).into())
    } else {
        Kind::Field(base, Member::from(at))
    }
    .at(span)
}

/// The patterns directly inside `pattern`, each with the part of `value` that it meets.
fn parts<'p>(pattern: &'p Pat, value: &Expr) -> Result<Vec<(&'p Pat, Expr)>> {
    let named =
        |path: &syn::Path, member| Kind::Part(value.clone().into(), path.clone(), member).at(value.span);
    let numbered = |patterns: &'p syn::punctuated::Punctuated<Pat, _>, part: &dyn Fn(usize) -> Expr| {
        let rest = |it: &Pat| matches!(it, Pat::Rest(_));
        match patterns.iter().rev().skip(1).find(|it| rest(it)) {
            Some(it) => {
                Err(Error::new_spanned(it, "`..` can only end a pattern here: write `_` for each part"))
            }
            None => {
                let given = patterns.iter().filter(|it| !rest(it)).enumerate();
                Ok(given.map(|(at, it)| (it, part(at))).collect())
            }
        }
    };
    match pattern {
        Pat::Ident(name) => Ok(name.subpat.iter().map(|(_, inner)| (&**inner, value.clone())).collect()),
        Pat::Paren(inner) => Ok(vec![(&*inner.pat, value.clone())]),
        Pat::Reference(inner) => Ok(vec![(&*inner.pat, value.clone().with(Reference::Deref))]),
        Pat::Tuple(tuple) => numbered(&tuple.elems, &|at| part(value, at, false)),
        Pat::TupleStruct(it) => numbered(&it.elems, &|at| named(&it.path, at.into())),
        Pat::Slice(slice) => numbered(&slice.elems, &|at| part(value, at, true)),
        Pat::Struct(record) => {
            record.fields.iter().try_for_each(|it| refuse_cfg(&it.attrs))?;
            Ok(record.fields.iter().map(|it| (&*it.pat, named(&record.path, it.member.clone()))).collect())
        }
        Pat::Wild(_) | Pat::Lit(_) | Pat::Path(_) | Pat::Range(_) | Pat::Or(_) => Ok(Vec::new()),
        _ => Err(Error::new_spanned(pattern, "this pattern is outside the kernel language: name each part")),
    }
}

struct EraseReferences;

impl VisitMut for EraseReferences {
    fn visit_pat_mut(&mut self, pattern: &mut Pat) {
        visit_pat_mut(self, pattern);
        match pattern {
            Pat::Reference(inner) => *pattern = (*inner.pat).clone(),
            Pat::Ident(name) => name.by_ref = None,
            _ => {}
        }
    }
}

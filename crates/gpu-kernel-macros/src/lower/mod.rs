//! The front end: turns a function's syntax into the tree, or into one error at the first thing
//! that is outside the kernel language.

mod borrows;
mod branch;
mod call;
mod closure;
mod consumers;
mod expr;
mod finish;
mod iterator;
mod loops;
mod meaning;
mod pattern;
mod place;
mod rows;
mod scope;
mod sequence;
mod sugar;

use proc_macro2::{Span, TokenStream};
use syn::spanned::Spanned;
use syn::{Error, Ident, Pat, Path, Result, Stmt};

use self::meaning::{Declared, Meaning};
use crate::names::local;
use crate::signature::{Form, Signature};
use crate::tree::{Body, Expr, Kind, LoopId, VarId, Variable, WitnessId};

struct Lowering<'a> {
    /// The function's name, if it is no method.
    name: Option<&'a Ident>,
    /// Whether it is the library's own, which can name operations of the IR.
    is_library: bool,
    variables: Vec<Variable>,
    callees: Vec<Path>,
    /// The names in scope, innermost last.
    scope: Vec<(Ident, Meaning)>,
    /// The items of the blocks around, innermost last.
    items: Vec<Vec<Declared>>,
    type_parameters: Vec<Ident>,
    assumptions: TokenStream,
    /// How many expressions are around the one that is being lowered.
    depth: usize,
    /// What `break` and `continue` can reach, innermost last.
    targets: Vec<loops::Target>,
    /// The block that `return` leaves, in a closure.
    closure: Option<LoopId>,
    loops: LoopId,
    witnesses: WitnessId,
}

/// What a body is lowered in.
pub(crate) struct Context<'a> {
    pub(crate) name: Option<&'a Ident>,
    pub(crate) is_library: bool,
    /// Those of the function, and of the `impl` or the trait around it.
    pub(crate) type_parameters: Vec<Ident>,
}

pub(crate) fn lower(block: &syn::Block, signature: &Signature, context: Context<'_>) -> Result<Body> {
    let (variables, callees, scope, items, assumptions, targets) = Default::default();
    let Context { name, is_library, type_parameters } = context;
    let mut this = Lowering {
        name,
        is_library,
        variables,
        callees,
        scope,
        items,
        type_parameters,
        assumptions,
        depth: 0,
        targets,
        closure: None,
        loops: 0,
        witnesses: 0,
    };
    let is_mutable = |pattern: &Pat| matches!(pattern, Pat::Ident(it) if it.mutability.is_some());
    for param in &signature.params {
        let mutable = is_mutable(&param.pattern) && !param.form.is_table() && param.form != Form::Closure;
        let id = this.declare(&param.name, mutable || param.form == Form::ElementMut, param.form);
        this.variables[id].ty = Some(param.ty.clone());
        if param.is_receiver() {
            this.variables[id].name = local("self");
        }
    }
    let mut statements = Vec::new();
    for (id, param) in signature.params.iter().enumerate() {
        let is_name = matches!(&param.pattern, Pat::Ident(it) if it.subpat.is_none());
        if !is_name || param.form.is_table() && is_mutable(&param.pattern) {
            this.destructure(&param.pattern, Kind::Var(id).at(param.pattern.span()), &mut statements)?;
        }
    }
    let root = this.block_after(statements, block)?;
    rows::refuse_overlaps(&this.variables, &root)?;
    borrows::check(&this.variables, &root, signature.params.len())?;
    let root = this.finish(root, signature.params.len());
    Ok(Body { variables: this.variables, callees: this.callees, root, assumptions: this.assumptions })
}

impl Lowering<'_> {
    fn declare(&mut self, name: &Ident, mutable: bool, form: Form) -> VarId {
        let id = self.variables.len();
        self.variables.push(Variable { name: name.clone(), ty: None, mutable, is_late: false, form });
        self.scope.push((name.clone(), Meaning::Variable(id)));
        id
    }

    /// A new variable that the user cannot name.
    fn unnamed(&mut self, mutable: bool) -> VarId {
        self.variables.push(Variable::temporary(self.variables.len(), mutable));
        self.variables.len() - 1
    }

    /// Evaluates `value` into a new variable, and returns that.
    fn temporary(&mut self, value: Expr, statements: &mut Vec<Expr>) -> Expr {
        let (id, span) = (self.unnamed(false), value.span);
        self.variables[id].form = self.form_of_copy(&value);
        statements.push(Expr::bind(id, value));
        Kind::Var(id).at(span)
    }

    /// The same for one that is changed afterwards.
    fn counter(&mut self, value: Expr, statements: &mut Vec<Expr>) -> Expr {
        let (id, span) = (self.unnamed(true), value.span);
        statements.push(Expr::bind(id, value));
        Kind::Var(id).at(span)
    }

    fn witness(&mut self) -> WitnessId {
        self.witnesses += 1;
        self.witnesses
    }

    fn loop_id(&mut self) -> LoopId {
        self.loops += 1;
        self.loops - 1
    }

    /// That of a variable that is bound to `value`. A slice is a value like any other.
    fn form_of_copy(&self, value: &Expr) -> Form {
        Some(self.form(value)).filter(|form| form.is_view() && !form.is_table()).unwrap_or(Form::Value)
    }

    fn form(&self, expr: &Expr) -> Form {
        if let Kind::Var(id) = expr.kind { self.variables[id].form } else { Form::Value }
    }

    fn block(&mut self, block: &syn::Block) -> Result<Expr> {
        self.block_after(Vec::new(), block)
    }

    fn block_after(&mut self, mut statements: Vec<Expr>, block: &syn::Block) -> Result<Expr> {
        self.scoped(|this| {
            this.declare_items(block)?;
            let mut tail = None;
            for (at, statement) in block.stmts.iter().enumerate() {
                match statement {
                    Stmt::Local(local) => this.local(local, &mut statements)?,
                    Stmt::Expr(expr, None) if at + 1 == block.stmts.len() => tail = Some(this.value(expr)?),
                    Stmt::Expr(expr, _) => statements.push(this.expr(expr)?),
                    Stmt::Macro(it) => {
                        refuse_cfg(&it.attrs)?;
                        let value = this.expand(&it.mac)?;
                        let is_tail = it.semi_token.is_none() && at + 1 == block.stmts.len();
                        if is_tail { tail = Some(value) } else { statements.push(value) }
                    }
                    Stmt::Item(_) => {}
                }
            }
            Ok(Expr::block(statements, tail, block.brace_token.span.close()))
        })
    }
}

/// Where an expression starts. `Spanned` would print all of it to find that, at each level of a deep one.
fn span_of(mut expr: &syn::Expr) -> Span {
    use syn::Expr as Syn;
    loop {
        expr = match expr {
            Syn::Binary(syn::ExprBinary { left: first, .. })
            | Syn::Assign(syn::ExprAssign { left: first, .. })
            | Syn::Cast(syn::ExprCast { expr: first, .. })
            | Syn::MethodCall(syn::ExprMethodCall { receiver: first, .. }) => first,
            Syn::Paren(it) => return it.paren_token.span.join(),
            Syn::If(it) => return it.if_token.span,
            Syn::Match(it) => return it.match_token.span,
            Syn::Block(it) if it.label.is_none() => return it.block.brace_token.span.join(),
            _ => return expr.span(),
        }
    }
}

/// Looks through parentheses, and the invisible ones that `macro_rules` adds.
fn bare(expr: &syn::Expr) -> &syn::Expr {
    match expr {
        syn::Expr::Paren(inner) => bare(&inner.expr),
        syn::Expr::Group(inner) => bare(&inner.expr),
        _ => expr,
    }
}

/// Conditional compilation is not yet applied to what a macro sees, so it would be lost silently.
fn refuse_cfg(attributes: &[syn::Attribute]) -> Result<()> {
    match attributes.iter().find(|it| it.path().is_ident("cfg")) {
        Some(it) => {
            Err(Error::new_spanned(it, "kernel code has no `#[cfg]`: test a `const` made with `cfg!`"))
        }
        None => Ok(()),
    }
}

fn untyped(pattern: &Pat) -> (&Pat, Option<&syn::Type>) {
    if let Pat::Type(typed) = pattern { (&typed.pat, Some(&typed.ty)) } else { (pattern, None) }
}

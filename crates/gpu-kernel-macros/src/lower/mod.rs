//! The front end: turns a function's syntax into the tree, or into one error at the first thing
//! that is outside the kernel language.

mod borrows;
mod branch;
mod call;
mod expr;
mod loops;
mod pattern;
mod rows;
mod scope;

use proc_macro2::{Span, TokenStream};
use syn::spanned::Spanned;
use syn::{Error, Ident, ItemFn, Pat, Path, Result, Stmt};

use self::scope::Meaning;
use crate::signature::{Form, Signature};
use crate::tree::{Body, Expr, Kind, LoopId, VarId, Variable};

struct Lowering<'a> {
    name: &'a Ident,
    type_parameters: Vec<Ident>,
    variables: Vec<Variable>,
    callees: Vec<Path>,
    /// The names in scope, innermost last.
    scope: Vec<(Ident, Meaning)>,
    /// The items of the blocks around, innermost last.
    items: Vec<Vec<scope::Declared>>,
    assumptions: TokenStream,
    /// How many expressions are around the one that is being lowered.
    depth: usize,
    /// What `break` and `continue` can reach, innermost last.
    targets: Vec<loops::Target>,
    loops: LoopId,
}

pub(crate) fn lower(function: &ItemFn, signature: &Signature) -> Result<Body> {
    let mut this = Lowering {
        name: &function.sig.ident,
        type_parameters: function.sig.generics.type_params().map(|it| it.ident.clone()).collect(),
        variables: Vec::new(),
        callees: Vec::new(),
        scope: Vec::new(),
        items: Vec::new(),
        assumptions: TokenStream::new(),
        depth: 0,
        targets: Vec::new(),
        loops: 0,
    };
    for param in &signature.params {
        let mutable = matches!(&param.pattern, Pat::Ident(it) if it.mutability.is_some());
        let id = this.declare(&param.name, mutable || param.form == Form::ElementMut, param.form);
        this.variables[id].ty = Some(param.ty.clone());
    }
    let mut statements = Vec::new();
    for (id, param) in signature.params.iter().enumerate() {
        if !matches!(&param.pattern, Pat::Ident(it) if it.subpat.is_none()) {
            this.destructure(&param.pattern, Kind::Var(id).at(param.pattern.span()), &mut statements)?;
        }
    }
    let root = this.block_after(statements, &function.block)?;
    let body = Body { variables: this.variables, callees: this.callees, root, assumptions: this.assumptions };
    rows::refuse_overlaps(&body)?;
    borrows::check(&body, signature.params.len())?;
    Ok(body)
}

impl Lowering<'_> {
    fn declare(&mut self, name: &Ident, mutable: bool, form: Form) -> VarId {
        let id = self.variables.len();
        self.variables.push(Variable { name: name.clone(), ty: None, mutable, is_late: false, form });
        self.scope.push((name.clone(), Meaning::Variable(id)));
        id
    }

    /// Evaluates `value` into a new variable, and returns that.
    fn temporary(&mut self, value: Expr, statements: &mut Vec<Expr>) -> Expr {
        let (id, span) = (self.variables.len(), value.span);
        let form = Some(self.form(&value)).filter(|form| form.is_view()).unwrap_or(Form::Value);
        self.variables.push(Variable { form, ..Variable::temporary(id, false) });
        statements.push(Expr::bind(id, value));
        Kind::Var(id).at(span)
    }

    /// Evaluates the indices of a place, so that it stays the same place. A bad one fails before the next is evaluated.
    fn pin(&mut self, place: &mut Expr, statements: &mut Vec<Expr>) {
        match &mut place.kind {
            Kind::Field(base, _) => self.pin(base, statements),
            Kind::Index(base, index) => {
                self.pin(base, statements);
                **index = self.temporary((**index).clone(), statements);
                statements.push(Expr::block(vec![place.clone()], None, place.span));
            }
            _ => {}
        }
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
                    Stmt::Macro(statement) => return Err(expr::refuse_macro(&statement.mac)),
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

/// By convention such a name is a type or a constant, not a function or a variable.
fn is_capitalised(name: &Ident) -> bool {
    name.to_string().starts_with(char::is_uppercase)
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

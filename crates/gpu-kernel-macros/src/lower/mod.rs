//! The front end: turns a function's syntax into the tree, or into one error at the first thing
//! that is outside the kernel language.

mod call;
mod expr;
mod loops;
mod pattern;
mod rows;

use proc_macro2::Span;
use syn::spanned::Spanned;
use syn::{Error, Ident, ItemFn, Pat, Path, Result, Stmt};

use crate::signature::{Access, Signature};
use crate::tree::{Body, Expr, Kind, LoopId, VarId, Variable};

struct Lowering<'a> {
    name: &'a Ident,
    variables: Vec<Variable>,
    callees: Vec<Path>,
    /// The names in scope, innermost last.
    scope: Vec<(Ident, Meaning)>,
    /// What `break` and `continue` can reach, innermost last.
    targets: Vec<loops::Target>,
    loops: LoopId,
}

/// What a name that the function itself declares stands for.
#[derive(Clone)]
enum Meaning {
    Variable(VarId),
    /// A `const` item, as a block that declares it again wherever it is used.
    Constant(Box<syn::ItemConst>),
}

pub(crate) fn lower(function: &ItemFn, signature: &Signature) -> Result<Body> {
    let mut this = Lowering {
        name: &function.sig.ident,
        variables: Vec::new(),
        callees: Vec::new(),
        scope: Vec::new(),
        targets: Vec::new(),
        loops: 0,
    };
    for param in &signature.params {
        let mutable = matches!(&param.pattern, Pat::Ident(it) if it.mutability.is_some());
        let id = this.declare(&param.name, mutable || param.access == Access::ElementMut, param.access);
        this.variables[id].ty = Some(param.ty.clone());
    }
    let mut statements = Vec::new();
    for (id, param) in signature.params.iter().enumerate() {
        if !matches!(param.pattern, Pat::Ident(_)) {
            this.destructure(&param.pattern, Kind::Var(id).at(param.pattern.span()), &mut statements)?;
        }
    }
    let root = this.block_after(statements, &function.block)?;
    let body = Body { variables: this.variables, callees: this.callees, root };
    rows::refuse_overlaps(&body).map(|()| body)
}

impl Lowering<'_> {
    fn declare(&mut self, name: &Ident, mutable: bool, access: Access) -> VarId {
        let id = self.variables.len();
        self.variables.push(Variable { name: name.clone(), ty: None, mutable, access });
        self.scope.push((name.clone(), Meaning::Variable(id)));
        id
    }

    /// Evaluates `value` into a new variable, and returns that.
    fn temporary(&mut self, value: Expr, statements: &mut Vec<Expr>) -> Expr {
        let (id, span) = (self.variables.len(), value.span);
        let access = Some(self.access(&value)).filter(|access| access.is_view()).unwrap_or(Access::Value);
        self.variables.push(Variable { access, ..Variable::temporary(id, false) });
        statements.push(Expr::bind(id, value));
        Kind::Var(id).at(span)
    }

    fn meaning(&self, path: &Path) -> Option<&Meaning> {
        let name = path.get_ident()?;
        self.scope.iter().rev().find(|(known, _)| known == name).map(|(_, meaning)| meaning)
    }

    fn access(&self, expr: &Expr) -> Access {
        if let Kind::Var(id) = expr.kind { self.variables[id].access } else { Access::Value }
    }

    /// Runs `lower`, then forgets the names that it declared.
    fn scoped<T>(&mut self, lower: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = self.scope.len();
        let result = lower(self);
        self.scope.truncate(outer);
        result
    }

    fn block(&mut self, block: &syn::Block) -> Result<Expr> {
        self.block_after(Vec::new(), block)
    }

    fn block_after(&mut self, mut statements: Vec<Expr>, block: &syn::Block) -> Result<Expr> {
        self.scoped(|this| {
            for statement in &block.stmts {
                if let Stmt::Item(syn::Item::Const(item)) = statement {
                    this.scope.push((item.ident.clone(), Meaning::Constant(item.clone().into())));
                }
            }
            let mut tail = None;
            for (at, statement) in block.stmts.iter().enumerate() {
                match statement {
                    Stmt::Local(local) => this.local(local, &mut statements)?,
                    Stmt::Expr(expr, None) if at + 1 == block.stmts.len() => tail = Some(this.value(expr)?),
                    Stmt::Expr(expr, _) => statements.push(this.expr(expr)?),
                    Stmt::Macro(statement) => return Err(expr::refuse_macro(&statement.mac)),
                    Stmt::Item(syn::Item::Const(_)) => {}
                    Stmt::Item(item) => {
                        let why = "kernel code can declare only `const` items: move this out of the function";
                        return Err(Error::new_spanned(item, why));
                    }
                }
            }
            Ok(Expr::block(statements, tail, block.brace_token.span.close()))
        })
    }

    /// Host Rust, with the function's own `const` items that it may name declared around it.
    fn on_host(&self, tokens: proc_macro2::TokenStream, span: Span) -> proc_macro2::TokenStream {
        let mut items: Vec<&syn::ItemConst> = Vec::new();
        let mut words = crate::function::words(tokens.clone());
        while let Some(word) = words.pop() {
            if let Some(Meaning::Constant(item)) = self.meaning(&word.into())
                && items.iter().all(|known| known.ident != item.ident)
            {
                words.extend(crate::function::words(quote::quote!(#item)));
                items.push(item);
            }
        }
        if items.is_empty() { tokens } else { quote::quote_spanned!(span=> { #(#items)* #tokens }) }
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

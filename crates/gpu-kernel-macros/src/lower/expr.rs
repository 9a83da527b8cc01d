//! Lowers operators, literals, places and branches.

use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, Error, Expr as Syn, Lit, Member, Result, UnOp};

use super::{Lowering, Meaning, bare, refuse_cfg, span_of};
use crate::names::words;
use crate::signature::{NO_ENUMS, NO_HEAP, sort};
use crate::tree::{Expr, Kind, Reference};

/// The most expressions that may lie one inside the other. Chains of operators, methods and arms do not count.
const DEEPEST: usize = 256;
/// The most operators or methods in a chain before its value so far goes into a variable.
const MOST_CHAINED: usize = 32;

impl Lowering<'_> {
    /// Lowers an expression that is stored or returned, which a view cannot be.
    pub(super) fn value(&mut self, expr: &Syn) -> Result<Expr> {
        let value = self.expr(expr)?;
        if self.form(&value).is_view() {
            let why = "a view of the job's arrays cannot be stored or chosen at run time: \
                       read from it here, or pass it to a helper";
            return Err(Error::new_spanned(expr, why));
        }
        Ok(value)
    }

    pub(super) fn expr(&mut self, expr: &Syn) -> Result<Expr> {
        refuse_cfg(attributes(expr))?;
        if self.depth == DEEPEST {
            let why = format!("kernel code nests at most {DEEPEST} deep: give a part a name, with `let`");
            return Err(Error::new(span_of(expr), why));
        }
        self.depth += 1;
        let lowered = if operand(expr).is_some() { self.chain(expr) } else { self.term(expr) };
        self.depth -= 1;
        lowered
    }

    /// Lowers `a + b - c` or `a.min(b).abs()` from the left, in a loop.
    fn chain(&mut self, mut first: &Syn) -> Result<Expr> {
        let (mut links, mut statements) = (Vec::new(), Vec::new());
        while let Some(inner) = operand(first) {
            links.push(std::mem::replace(&mut first, inner));
        }
        let mut value = self.expr(first)?;
        for (at, link) in links.into_iter().rev().enumerate() {
            if at > 0 && at % MOST_CHAINED == 0 {
                value = self.temporary(value, &mut statements);
            }
            value = match link {
                Syn::Binary(binary) => self.binary(value, binary)?,
                Syn::MethodCall(call) => self.method(value, call)?,
                _ => value,
            };
        }
        Ok(if statements.is_empty() { value } else { Expr::block(statements, Some(value), span_of(first)) })
    }

    fn term(&mut self, expr: &Syn) -> Result<Expr> {
        let span = span_of(expr);
        let refuse = |why: &str| Err(Error::new_spanned(expr, why));
        let kind = match expr {
            Syn::Paren(_) | Syn::Group(_) => return self.expr(bare(expr)),
            Syn::Lit(literal) => match &literal.lit {
                Lit::Int(_) | Lit::Float(_) | Lit::Bool(_) | Lit::Byte(_) => Kind::Const(quote!(#literal)),
                _ => return refuse("kernel code has no text: use numbers, such as `b'a'`"),
            },
            Syn::Const(block) => Kind::Const(self.on_host(quote!(#block), span)),
            Syn::Path(path) => match self.meaning(&path.path) {
                Some(Meaning::Variable(id) | Meaning::Matched(id)) => Kind::Var(id),
                Some(Meaning::Borrowed(place)) => return Ok(place),
                Some(Meaning::Static) => {
                    let reference = self.on_host(quote!(&#path), span);
                    Kind::Const(quote!((*#reference)))
                }
                _ if path.path.is_ident("None") => return refuse(NO_ENUMS),
                _ => Kind::Const(self.on_host(quote!(#path), span)),
            },
            Syn::Unary(unary) => match unary.op {
                UnOp::Deref(_) => return Ok(self.expr(&unary.expr)?.with(Reference::Deref)),
                UnOp::Neg(_) if matches!(bare(&unary.expr), Syn::Lit(_)) => Kind::Const(quote!(#unary)),
                UnOp::Neg(_) => return Ok(Expr::op("neg", [self.expr(&unary.expr)?], span)),
                _ => return Ok(Expr::op("not", [self.expr(&unary.expr)?], span)),
            },
            Syn::Reference(reference) if reference.mutability.is_none() => {
                return Ok(self.expr(&reference.expr)?.with(Reference::Borrow));
            }
            Syn::Reference(_) => {
                return refuse("`&mut` can only be an argument of a helper: assign to the place itself");
            }
            Syn::Binary(binary) => return self.compound(binary),
            Syn::Cast(cast) => return self.cast(cast),
            Syn::Field(field) => Kind::Field(self.expr(&field.base)?.into(), field.member.clone()),
            Syn::Index(index) => Kind::Index(self.expr(&index.expr)?.into(), self.expr(&index.index)?.into()),
            Syn::Array(array) if array.elems.is_empty() => return refuse("devices have no empty arrays"),
            Syn::Array(array) => Kind::Array(self.values(&array.elems)?),
            Syn::Repeat(repeat) => Kind::Repeat(
                self.value(&repeat.expr)?.into(),
                self.on_host(repeat.len.to_token_stream(), span),
            ),
            Syn::Tuple(tuple) if tuple.elems.is_empty() => Kind::Block(Vec::new(), None),
            Syn::Tuple(tuple) => self.numbered(None, &tuple.elems)?,
            Syn::Struct(literal) => {
                literal.fields.iter().try_for_each(|it| refuse_cfg(&it.attrs))?;
                let fields = literal.fields.iter().map(|it| Ok((it.member.clone(), self.value(&it.expr)?)));
                let fields = fields.collect::<Result<_>>()?;
                let base = self.optional(literal.rest.as_deref())?;
                Kind::Record { path: Some(self.host_path(literal.path.clone())), fields, base }
            }
            Syn::Call(call) => return self.call(call),
            Syn::Assign(assign) => {
                let (value, mut statements) = (self.value(&assign.right)?, Vec::new());
                self.assign(&assign.left, value, &mut statements)?;
                Kind::Block(statements, None)
            }
            Syn::Block(block) => match &block.label {
                Some(label) => return self.labelled_block(label, &block.block),
                None => return self.block(&block.block),
            },
            Syn::If(branch) => return self.branches(branch),
            Syn::Match(choice) => return self.choice(choice),
            Syn::Loop(it) => return self.repeat_while(it.label.as_ref(), None, &it.body, span),
            Syn::While(it) => return self.repeat_while(it.label.as_ref(), Some(&it.cond), &it.body, span),
            Syn::ForLoop(it) => return self.repeat_for(it),
            Syn::Break(it) => {
                Kind::Break(self.target(it.label.as_ref(), span)?, self.optional(it.expr.as_deref())?)
            }
            Syn::Continue(it) => Kind::Continue(self.target(it.label.as_ref(), span)?),
            Syn::Return(it) => Kind::Return(self.optional(it.expr.as_deref())?),
            Syn::Closure(_) => return refuse("kernel code has no closures: write a `#[kernel_fn]` helper"),
            Syn::Macro(call) => return Err(refuse_macro(&call.mac)),
            Syn::Range(_) => {
                return refuse("a range can only be what a `for` loop runs over: index one element");
            }
            Syn::Let(_) => {
                return refuse("kernel code has no `if let` or `while let`: use `match` or compare");
            }
            Syn::Try(_) => return refuse(NO_ENUMS),
            Syn::Unsafe(_) | Syn::RawAddr(_) => {
                return refuse(
                    "kernel code has no `unsafe` or pointers: bring your own CUDA or OpenCL for that",
                );
            }
            _ => return refuse("this is outside the kernel language: compute it on the host and pass it in"),
        };
        Ok(kind.at(span))
    }

    fn optional(&mut self, expr: Option<&Syn>) -> Result<Option<Box<Expr>>> {
        expr.map(|expr| self.value(expr).map(Box::new)).transpose()
    }

    fn values<'s>(&mut self, exprs: impl IntoIterator<Item = &'s Syn>) -> Result<Vec<Expr>> {
        exprs.into_iter().map(|expr| self.value(expr)).collect()
    }

    /// A tuple or a tuple struct.
    pub(super) fn numbered<'s>(
        &mut self,
        path: Option<syn::Path>,
        exprs: impl IntoIterator<Item = &'s Syn>,
    ) -> Result<Kind> {
        let fields = self.values(exprs)?.into_iter().enumerate().map(|(at, value)| (Member::from(at), value));
        Ok(Kind::Record { path, fields: fields.collect(), base: None })
    }

    /// `target = value`, or `target op= value`.
    pub(super) fn store(&mut self, target: &Syn, op: Option<&'static str>, mut value: Expr) -> Result<Expr> {
        let mut place = self.expr(target)?;
        let Some(root) = place.root().filter(|_| !self.form(&place).is_view()) else {
            let why = "only a variable, a `&mut` parameter, an element of a `RowMut` or a part of one can be changed";
            return Err(Error::new_spanned(target, why));
        };
        // The indices of `a[a[0]] = …` are worked out first, while `a` is not yet borrowed.
        let mut before = Vec::new();
        if place.indices().iter().any(|index| index.mentions(root)) {
            value = self.temporary(value, &mut before);
            self.pin(&mut place, &mut before);
        }
        before.push(Kind::Assign { place: place.into(), op, value: value.into() }.at(target.span()));
        Ok(Expr::block(before, None, target.span()))
    }

    fn cast(&mut self, cast: &syn::ExprCast) -> Result<Expr> {
        let (span, ty) = (span_of(&cast.expr), self.host_type(sort(&cast.ty)?.1));
        let is_generic = words(quote!(#ty)).iter().any(|word| self.type_parameters.contains(word));
        let mut value = self.expr(&cast.expr)?;
        // Rust takes the type of a literal from the cast around it, through signs and blocks.
        let (mut written, mut lowered) = (bare(&cast.expr), &mut value);
        while let Syn::Block(syn::ExprBlock { label: None, block, .. }) = written
            && let Some(syn::Stmt::Expr(tail, None)) = block.stmts.last()
        {
            (written, lowered) = (bare(tail), lowered.children_mut().pop().expect("the block has a tail"));
        }
        if is_literal(written) && !is_generic {
            *lowered = Kind::Const(quote_spanned!(span=> (#written as #ty))).at(span);
            return Ok(value);
        }
        Ok(Kind::Op { name: "cast", args: vec![value], result: Some(ty.into()) }.at(span))
    }

    fn binary(&mut self, left: Expr, binary: &syn::ExprBinary) -> Result<Expr> {
        let right = self.expr(&binary.right)?;
        Ok(match operator(&binary.op.to_token_stream().to_string()) {
            Some(name) => Expr::op(name, [left, right], binary.op.span()),
            None => Expr::short_circuit(matches!(binary.op, BinOp::And(_)), left, right),
        })
    }

    fn compound(&mut self, binary: &syn::ExprBinary) -> Result<Expr> {
        let op = operator(binary.op.to_token_stream().to_string().trim_end_matches('='));
        if op.is_none() {
            return Err(Error::new(binary.op.span(), "this operator is outside the kernel language"));
        }
        let value = self.expr(&binary.right)?;
        self.store(&binary.left, op, value)
    }
}

/// The left operand or the receiver, if `expr` is a link of a chain.
fn operand(expr: &Syn) -> Option<&Syn> {
    match expr {
        Syn::Binary(binary) => {
            let is_logical = matches!(binary.op, BinOp::And(_) | BinOp::Or(_));
            (is_logical || operator(&binary.op.to_token_stream().to_string()).is_some())
                .then_some(&binary.left)
        }
        Syn::MethodCall(call) => Some(&call.receiver),
        _ => None,
    }
}

fn operator(symbol: &str) -> Option<&'static str> {
    OPERATORS.iter().find(|(known, _)| *known == symbol).map(|(_, name)| *name)
}

#[rustfmt::skip]
const OPERATORS: [(&str, &str); 16] = [
    ("+", "add"), ("-", "sub"), ("*", "mul"), ("/", "div"), ("%", "rem"), ("&", "and"), ("|", "or"), ("^", "xor"),
    ("<<", "shl"), (">>", "shr"), ("==", "eq"), ("!=", "ne"), ("<", "lt"), ("<=", "le"), (">", "gt"), (">=", "ge"),
];

fn is_literal(expr: &Syn) -> bool {
    match bare(expr) {
        Syn::Unary(syn::ExprUnary { op: UnOp::Neg(_) | UnOp::Not(_), expr, .. }) => is_literal(expr),
        other => matches!(other, Syn::Lit(_)),
    }
}

/// The attributes in front of an expression of any kind.
fn attributes(expr: &Syn) -> &[syn::Attribute] {
    macro_rules! of {
        ($($kind:ident)*) => {
            match expr {
                $(Syn::$kind(it) => &it.attrs,)*
                _ => &[],
            }
        };
    }
    of!(Array Assign Binary Block Break Call Cast Const Continue Field ForLoop Group If Index Lit Loop Match MethodCall
        Paren Path Reference Repeat Return Struct Tuple Unary While)
}

pub(super) fn refuse_macro(call: &syn::Macro) -> Error {
    let name = call.path.segments.last().map(|it| it.ident.to_string()).unwrap_or_default();
    let why = match name.as_str() {
        "vec" | "format" => NO_HEAP,
        "print" | "println" | "eprint" | "eprintln" | "dbg" => {
            "kernel code cannot print: return the value, or call the kernel's `item` under a debugger"
        }
        _ if name.contains("assert") || ["panic", "unreachable"].contains(&name.as_str()) => {
            "kernel code cannot panic: return a value that marks the failure"
        }
        _ => "macros are not expanded in kernel code: write the code out, or use a `#[kernel_fn]` helper",
    };
    Error::new_spanned(call, why)
}

//! Lowers operators, literals, places and branches.

use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, Error, Expr as Syn, Lit, Member, Result, UnOp};

use super::meaning::Operand;
use super::{Lowering, Meaning, bare, refuse_cfg, span_of, sugar};
use crate::known;
use crate::names::words;
use crate::signature::{Form, sort};
use crate::tree::{Assignment, Expr, Kind, Reference};

/// The most expressions that may lie one inside the other. Chains of operators, methods and arms do not count.
const DEEPEST: usize = 256;
/// The most operators or methods in a chain before its value so far goes into a variable.
const MOST_CHAINED: usize = 32;

pub(super) const NO_ITERATOR_VALUES: &str = "kernel code cannot store or pass a range or an iterator: \
                                  run over it here, or pass its bounds or a slice";
const NO_FUNCTION_VALUES: &str = "kernel code cannot store a closure, or choose one at run time: \
                                  name it with `let`, call it, or pass it to a helper";

impl Lowering<'_> {
    /// Lowers an expression that is stored or returned, which a view cannot be.
    pub(super) fn value(&mut self, expr: &Syn) -> Result<Expr> {
        let value = self.expr(expr)?;
        self.storable(value, expr)
    }

    fn storable(&self, value: Expr, expr: &Syn) -> Result<Expr> {
        let why = match self.form(&value) {
            Form::Closure => NO_FUNCTION_VALUES,
            _ if value.any(&|it| it.references.last() == Some(&Reference::Mutable)) && self.lends(&value) => {
                "kernel code cannot store a `&mut`, or choose one at run time: keep an index, or copy with `*`"
            }
            form if form.is_view() && !form.is_table() => {
                "a view of the job's arrays cannot be stored or chosen at run time: read from it here, or pass it to a helper"
            }
            _ => return Ok(value),
        };
        Err(Error::new_spanned(expr, why))
    }

    pub(super) fn expr(&mut self, expr: &Syn) -> Result<Expr> {
        let mut statements = Vec::new();
        match self.operand(expr, &mut statements)? {
            Operand::Value(value) if statements.is_empty() => Ok(value),
            Operand::Value(value) => Ok(Expr::block(statements, Some(value), span_of(expr))),
            Operand::Iterator(_) => Err(Error::new_spanned(expr, NO_ITERATOR_VALUES)),
        }
    }

    /// Lowers an expression that may also be an iterator. What must run before it goes to `statements`.
    pub(super) fn operand(&mut self, expr: &Syn, statements: &mut Vec<Expr>) -> Result<Operand> {
        refuse_cfg(attributes(expr))?;
        if self.depth == DEEPEST {
            let why = format!("kernel code nests at most {DEEPEST} deep: give a part a name, with `let`");
            return Err(Error::new(span_of(expr), why));
        }
        self.depth += 1;
        let lowered = match expr {
            _ if left_of(expr).is_some() => self.chain(expr, statements),
            Syn::Paren(_) | Syn::Group(_) => self.operand(bare(expr), statements),
            Syn::Range(range) => self.range(range, statements).map(Operand::Iterator),
            Syn::Path(path) if let Some(Meaning::Iterator(named, within)) = self.meaning(&path.path) => {
                let why = "kernel code can run over an iterator once: write it again here";
                named
                    .take()
                    .filter(|_| within == self.repetition())
                    .map(Operand::Iterator)
                    .ok_or_else(|| Error::new_spanned(path, why))
            }
            _ => self.term(expr).map(Operand::Value),
        };
        self.depth -= 1;
        lowered
    }

    /// Lowers `a + b - c` or `a.min(b).abs()` from the left, in a loop.
    fn chain(&mut self, mut first: &Syn, statements: &mut Vec<Expr>) -> Result<Operand> {
        let mut links = Vec::new();
        while let Some(inner) = left_of(first) {
            links.push(std::mem::replace(&mut first, inner));
        }
        let mut value = self.operand(first, statements)?;
        for (at, link) in links.into_iter().rev().enumerate() {
            value = match (value, link) {
                (Operand::Value(mut value), _) => {
                    if at > 0 && at % MOST_CHAINED == 0 {
                        value = self.temporary(value, statements);
                    }
                    match link {
                        Syn::MethodCall(call) => self.method(value, call, statements)?,
                        Syn::Binary(binary) => Operand::Value(self.binary(value, binary)?),
                        _ => Operand::Value(value),
                    }
                }
                (Operand::Iterator(items), Syn::MethodCall(call)) => self.adapt(items, call, statements)?,
                (Operand::Iterator(_), _) => return Err(Error::new_spanned(link, NO_ITERATOR_VALUES)),
            };
        }
        Ok(value)
    }

    fn term(&mut self, expr: &Syn) -> Result<Expr> {
        let span = span_of(expr);
        let refuse = |why: &str| Err(Error::new_spanned(expr, why));
        let kind = match expr {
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
                Some(Meaning::Closure(_)) => return refuse(NO_FUNCTION_VALUES),
                // As a literal, it needs nothing of the type that it lacks a value of.
                None if is_none(&path.path) => {
                    let path = if self.is_library { known::none() } else { path.path.clone() };
                    Kind::Record { path: Some(path), fields: Vec::new(), base: None }
                }
                _ => Kind::Const(self.on_host(quote!(#path), span)),
            },
            Syn::Unary(unary) => match unary.op {
                UnOp::Deref(_) => return Ok(self.expr(&unary.expr)?.with(Reference::Deref)),
                UnOp::Neg(_) if matches!(bare(&unary.expr), Syn::Lit(_)) => Kind::Const(quote!(#unary)),
                UnOp::Neg(_) => return Ok(Expr::operator("neg", [self.expr(&unary.expr)?], span)),
                _ => return Ok(Expr::operator("not", [self.expr(&unary.expr)?], span)),
            },
            Syn::Reference(reference) if reference.mutability.is_none() => {
                return Ok(self.expr(&reference.expr)?.with(Reference::Borrow));
            }
            Syn::Reference(reference) => return self.mutable_reference(&reference.expr),
            Syn::Binary(binary) => return self.compound(binary),
            Syn::Cast(cast) => return self.cast(cast),
            Syn::Field(field) => return Ok(part_of(self.expr(&field.base)?, &field.member, span)),
            Syn::Index(index) if let Syn::Range(range) = bare(&index.index) => {
                return self.slice(&index.expr, range);
            }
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
                let fields = literal.fields.iter().map(|it| Ok((it.member.clone(), self.field(&it.expr)?)));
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
            Syn::Return(it) => match (self.closure, self.optional(it.expr.as_deref())?) {
                (Some(closure), value) => Kind::Break(closure, value),
                (None, value) => Kind::Return(value),
            },
            Syn::Closure(_) => return refuse(NO_FUNCTION_VALUES),
            Syn::Macro(call) => return self.expand(&call.mac),
            Syn::Try(it) => {
                let value = self.value(&it.expr)?;
                return self.unwrap(value, sugar::Otherwise::Return, it.question_token.span);
            }
            Syn::Unsafe(_) | Syn::RawAddr(_) => {
                return refuse(
                    "kernel code has no `unsafe` or pointers: bring your own CUDA or OpenCL for that",
                );
            }
            _ => return refuse("this is outside the kernel language: compute it on the host and pass it in"),
        };
        Ok(kind.at(span))
    }

    /// The value of a field in a struct literal, where a reference can only be a slice.
    fn field(&mut self, expr: &Syn) -> Result<Expr> {
        let value = self.value(expr)?;
        let is_borrowed = matches!(bare(expr), Syn::Reference(_)) && value.is_place();
        let mut statements = Vec::new();
        let value = if is_borrowed { self.slice_of_all(value, &mut statements) } else { value };
        Ok(if statements.is_empty() { value } else { Expr::block(statements, Some(value), expr.span()) })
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
        // A tuple may hold a `&mut`, as long as it is only named or taken apart.
        let part = |expr: &Syn| match self.expr(expr) {
            Ok(part) if path.is_none() && self.lends(&part) => Ok(part),
            Ok(part) => self.storable(part, expr),
            error => error,
        };
        let fields = exprs
            .into_iter()
            .map(part)
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .enumerate()
            .map(|(at, value)| (Member::from(at), value));
        Ok(Kind::Record { path, fields: fields.collect(), base: None })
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
        Ok(Kind::Operator { name: "cast", args: vec![value], result: Some(ty.into()) }.at(span))
    }

    fn binary(&mut self, left: Expr, binary: &syn::ExprBinary) -> Result<Expr> {
        let right = self.expr(&binary.right)?;
        let (symbol, span) = (binary.op.to_token_stream().to_string(), binary.op.span());
        let Some(&(_, primitive, overloaded, _)) = OPERATORS.iter().find(|it| it.0 == symbol) else {
            return Ok(Expr::short_circuit(matches!(binary.op, BinOp::And(_)), left, right));
        };
        // Only between numbers can `into` take its type from the other operand.
        let converts = |it: &Syn| matches!(bare(it), Syn::MethodCall(call) if call.method == "into");
        Ok(match overloaded {
            "ne" => Expr::op("not", [Expr::operator("eq", [left, right], span)], span),
            "" => Expr::op(primitive, [left, right], span),
            _ if converts(&binary.left) || converts(&binary.right) => {
                Expr::op(primitive, [left, right], span)
            }
            _ => Expr::operator(overloaded, [left, right], span),
        })
    }

    fn compound(&mut self, binary: &syn::ExprBinary) -> Result<Expr> {
        let symbol = binary.op.to_token_stream().to_string();
        let Some(&(.., name)) = OPERATORS.iter().find(|it| it.0 == symbol.trim_end_matches('=')) else {
            return Err(Error::new(binary.op.span(), "this operator is outside the kernel language"));
        };
        let value = self.expr(&binary.right)?;
        self.store(&binary.left, Assignment::Compound(name), value)
    }
}

/// `whole.member`. A tuple that holds a `&mut` is never built, so its part is taken here.
fn part_of(mut whole: Expr, member: &Member, span: proc_macro2::Span) -> Expr {
    if let (Kind::Record { path: None, fields, .. }, Member::Unnamed(at)) = (&mut whole.kind, member)
        && fields
            .iter()
            .all(|(_, part)| !part.any(&|it| it.is_control() || matches!(it.kind, Kind::Call { .. })))
        && fields.iter().any(|(_, part)| part.any(&|it| it.references.contains(&Reference::Mutable)))
        && (at.index as usize) < fields.len()
    {
        return fields.swap_remove(at.index as usize).1;
    }
    Kind::Field(whole.into(), member.clone()).at(span)
}

fn is_none(path: &syn::Path) -> bool {
    let mut names = path.segments.iter().rev().map(|it| &it.ident);
    names.next().is_some_and(|it| it == "None") && names.next().is_none_or(|it| it == "Option")
}

/// The left operand or the receiver, if `expr` is a link of a chain.
fn left_of(expr: &Syn) -> Option<&Syn> {
    match expr {
        Syn::Binary(binary) => {
            let symbol = binary.op.to_token_stream().to_string();
            let is_logical = matches!(binary.op, BinOp::And(_) | BinOp::Or(_));
            (is_logical || OPERATORS.iter().any(|it| it.0 == symbol)).then_some(&binary.left)
        }
        Syn::MethodCall(call) => Some(&call.receiver),
        _ => None,
    }
}

/// Each operator's symbol, its operation on numbers, and its function and its assigning one for any type.
#[rustfmt::skip]
const OPERATORS: [(&str, &str, &str, &str); 16] = [
    ("+", "add", "add", "add_assign"), ("-", "sub", "sub", "sub_assign"), ("*", "mul", "mul", "mul_assign"),
    ("/", "div", "div", "div_assign"), ("%", "rem", "rem", "rem_assign"), ("&", "and", "bitand", "bitand_assign"),
    ("|", "or", "bitor", "bitor_assign"), ("^", "xor", "bitxor", "bitxor_assign"), ("<<", "shl", "shl", "shl_assign"),
    (">>", "shr", "shr", "shr_assign"), ("==", "eq", "eq", ""), ("!=", "ne", "ne", ""),
    ("<", "lt", "", ""), ("<=", "le", "", ""), (">", "gt", "", ""), (">=", "ge", "", ""),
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

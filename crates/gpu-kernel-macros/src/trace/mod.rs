//! Writes the tree as typed Rust that builds the IR when it is run, so that rustc works out the types.

mod call;
mod fields;

use std::cell::LazyCell;
use std::collections::BTreeMap;

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Ident, Type};

pub(crate) use self::fields::field_names;
use self::fields::{field, part, parts};
use crate::names::{local, numbered, parameter, witness};
use crate::scalar::{site, witnesses};
use crate::signature::{Form, Signature};
use crate::tree::{Assignment, Body, Expr, Kind, LoopId, VarId, Variable, is_literal};

/// The id of the block that an inlined function's `return` leaves.
const INLINED: LoopId = LoopId::MAX - 1;

/// What a function becomes in the IR.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    /// A function whose `&[T]` parameters are the job's arrays.
    Kernel,
    Function,
    /// Statements of its caller, as the IR has no closures.
    Inlined,
    /// An expression of its caller. It uses each parameter once, in order.
    Direct,
}

/// About the most nodes that one function traces. The time to optimise a function grows with the square of its length.
const PIECE: usize = 100;

/// Where the value of a branch or a loop goes.
#[derive(Clone)]
enum Destination {
    Nowhere,
    Variable(Ident),
    Caller,
}

struct Trace<'a> {
    variables: &'a [Variable],
    output: &'a Type,
    mode: Mode,
    loops: BTreeMap<LoopId, Destination>,
    temporaries: usize,
    /// The nodes written so far, where a finished piece counts as one.
    nodes: usize,
}

/// The statements that declare the parameters and trace the body. Those of an inlined function fill in `result`, and a
/// direct one is an expression.
pub(crate) fn trace(signature: &Signature, body: &Body, mode: Mode) -> TokenStream {
    let (cx, output) = (local("cx"), &signature.output);
    let mut this =
        Trace { variables: &body.variables, output, mode, loops: BTreeMap::new(), temporaries: 0, nodes: 0 };
    if mode == Mode::Direct {
        return this.value(&body.root);
    }
    let params = signature.params.iter().enumerate().map(|(id, param)| {
        let (passed, name, ty, element) = (parameter(id), this.name(id), &param.ty, &param.element);
        let (variable, mutable) = (numbered(id), body.variables[id].mutable);
        let value = match (param.form, mode) {
            (Form::Closure, _) => quote!(#passed),
            (form, Mode::Inlined) if form.is_table() => quote!(#cx.bind_slice(#passed)),
            (Form::ElementMut, Mode::Inlined) => quote!(#cx.alias(#passed)),
            (Form::Element, Mode::Inlined) if param.is_receiver() => quote!(#cx.alias(#passed)),
            (_, Mode::Inlined) => quote!(#cx.bind("", #mutable, #passed.again())),
            (form, Mode::Function) if form.is_table() => quote!(#cx.slice_parameter::<#element>(#name)),
            (Form::View(_), _) => quote!(#cx.view_parameter::<#ty>(#name)),
            (Form::ElementMut, _) => quote!(#cx.lent_parameter::<#ty>(#name)),
            _ => quote!(#cx.value_parameter::<#ty>(#name, #mutable)),
        };
        quote!(let #variable = #value;)
    });
    let (params, witnesses) = (TokenStream::from_iter(params), witnesses(&body.root));
    let statements = this.flow(&body.root, &this.caller());
    if mode == Mode::Inlined && body.root.any(&|it| matches!(it.kind, Kind::Return(_))) {
        return quote!(#witnesses #params #cx.begin_block(#INLINED); #statements #cx.leave(#INLINED); #cx.end(););
    }
    quote!(#witnesses #params #statements)
}

/// Errors point at the user's code, but a debugger does not take this for a line of it.
fn generated(span: Span) -> Span {
    Span::call_site().located_at(span)
}

/// An expression that runs `code` as a function of its own.
fn piece(code: TokenStream) -> TokenStream {
    quote!(::core::convert::identity(#[cold] #[inline(never)] || { #code })())
}

/// For each variable, the position of the last of `exprs` that mentions it.
fn last_uses<'e>(exprs: impl Iterator<Item = &'e Expr>) -> BTreeMap<VarId, usize> {
    let mut last = BTreeMap::new();
    for (at, expr) in exprs.enumerate() {
        expr.walk(&mut |it| last.extend(it.variable().map(|id| (id, at))));
    }
    last
}

fn camel_case(name: &str) -> String {
    name.split('_').map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}

impl Trace<'_> {
    fn name(&self, id: VarId) -> String {
        let name = &self.variables[id].name;
        if *name == Variable::temporary(id, false).name { String::new() } else { name.unraw().to_string() }
    }

    fn caller(&self) -> Destination {
        if self.mode == Mode::Inlined { Destination::Variable(local("result")) } else { Destination::Caller }
    }

    fn temporary(&mut self) -> Ident {
        self.temporaries += 1;
        local(&format!("t{}", self.temporaries))
    }

    /// Writes one node with all below it, and tells whether that is long enough to be a piece.
    fn counted(&mut self, write: impl FnOnce(&mut Self) -> TokenStream) -> (TokenStream, bool) {
        let before = self.nodes;
        let code = write(self);
        let is_long = self.nodes - before > PIECE;
        self.nodes = 1 + if is_long { before } else { self.nodes };
        (code, is_long)
    }

    /// Statements that trace `expr` and send its value, if it has one, to `to`.
    fn flow(&mut self, expr: &Expr, to: &Destination) -> TokenStream {
        let (code, is_long) = self.counted(|this| this.flow_in_line(expr, to));
        if !is_long || matches!(expr.kind, Kind::Let(..)) {
            return code;
        }
        let piece = piece(code);
        quote!(#piece;)
    }

    fn flow_in_line(&mut self, expr: &Expr, to: &Destination) -> TokenStream {
        let (span, cx) = (generated(expr.span), local("cx"));
        let line = u32::try_from(expr.span.unwrap().line()).unwrap_or(1);
        let statements = match &expr.kind {
            Kind::Block(statements, tail) => {
                let statements = self.statements(statements, tail.as_deref());
                let tail = self.optional(tail.as_deref(), to);
                return quote!({ #statements #tail };);
            }
            Kind::Patterns(..) => return TokenStream::new(),
            Kind::Let(id, value) => {
                let (variable, name) = (numbered(*id), self.name(*id));
                let Variable { ty, mutable, .. } = &self.variables[*id];
                let ty = ty.as_ref().map_or(quote!(_), |ty| quote!(#ty));
                match value.as_deref().map(|value| self.value(value)) {
                    Some(value) => {
                        quote_spanned!(span=> let #variable = #cx.bind::<#ty>(#name, #mutable, #value);)
                    }
                    None => quote_spanned!(span=> let #variable = #cx.declare::<#ty>(#name);),
                }
            }
            Kind::Assign { place, how, value } => {
                let (value, place) = (self.value(value), self.place(place, true));
                match *how {
                    Assignment::Plain => quote_spanned!(span=> #cx.store(#value, #place);),
                    Assignment::Compound(name) => {
                        let name = Ident::new(name, span);
                        quote_spanned!(span=> __lang::operators::#name::trace(#cx, #value, #place);)
                    }
                    Assignment::PutBack(method) => {
                        let method = witness(method);
                        quote_spanned!(span=> if #method.changes() { #cx.store(#value, #place); })
                    }
                }
            }
            Kind::Assert(condition, message) => {
                let (condition, site) = (self.value(condition), site(message, expr.span));
                quote_spanned!(span=> #cx.assert(#condition, &#site);)
            }
            Kind::Stop => quote_spanned!(span=> #cx.stop();),
            Kind::If { condition, then, otherwise } => {
                let (condition, then) = (self.value(condition), self.flow(then, to));
                let otherwise = self.optional(otherwise.as_deref(), to);
                quote_spanned!(span=> #cx.begin_if(#condition); #then #cx.begin_else(); #otherwise #cx.end();)
            }
            Kind::Loop(id, body) => {
                self.loops.insert(*id, to.clone());
                let body = self.flow(body, &Destination::Nowhere);
                let begin = if expr.is_loop() { quote!(begin_loop) } else { quote!(begin_block) };
                quote_spanned!(span=> #cx.#begin(#id); #body #cx.end();)
            }
            Kind::For(it) => {
                let (id, inclusive, counter, name) =
                    (it.id, it.inclusive, numbered(it.counter), self.name(it.counter));
                let (start, end) = (self.value(&it.start), self.value(&it.end));
                let body = self.flow(&it.body, &Destination::Nowhere);
                quote_spanned!(span=> let #counter = #cx.begin_for(#id, #name, #start, #end, #inclusive); #body #cx.end();)
            }
            Kind::Break(id, value) => {
                let to = self.loops.get(id).cloned().unwrap_or(Destination::Nowhere);
                let value = self.optional(value.as_deref(), &to);
                quote_spanned!(span=> #value #cx.leave(#id);)
            }
            Kind::Continue(id) => quote_spanned!(span=> #cx.skip(#id);),
            Kind::Return(value) => {
                let value = self.optional(value.as_deref(), &self.caller());
                let end = if self.mode == Mode::Inlined { quote!(leave(#INLINED)) } else { quote!(finish()) };
                quote_spanned!(span=> #value #cx.#end;)
            }
            Kind::Index(..) if matches!(to, Destination::Nowhere) => {
                let place = self.place(expr, false);
                quote_spanned!(span=> #cx.discard(#place);)
            }
            _ => {
                let (value, output) = (self.value(expr), self.output);
                match to {
                    Destination::Nowhere => quote_spanned!(span=> #cx.discard(#value);),
                    Destination::Variable(to) => quote_spanned!(span=> #cx.store(#value, #cx.place(#to));),
                    Destination::Caller => quote_spanned!(span=> #cx.give::<#output>(#value);),
                }
            }
        };
        // The lines of an inlined function may be those of another file.
        if self.mode == Mode::Inlined { statements } else { quote!(#cx.line(#line); #statements) }
    }

    /// A block's statements. Many are cut into pieces, each of which returns its variables that are used later.
    fn statements(&mut self, statements: &[Expr], tail: Option<&Expr>) -> TokenStream {
        let last_use = LazyCell::new(|| last_uses(statements.iter().chain(tail)));
        let (mut pieces, mut code, mut declared) = (TokenStream::new(), TokenStream::new(), Vec::new());
        let mut before = self.nodes;
        for (at, statement) in statements.iter().enumerate() {
            code.extend(self.flow(statement, &Destination::Nowhere));
            if let Kind::Let(id, _) = statement.kind {
                declared.push(id);
            }
            if self.nodes - before > PIECE {
                let kept = declared.drain(..).filter(|id| last_use.get(id) > Some(&at)).map(numbered);
                let (kept, code) = (quote!((#(#kept,)*)), std::mem::take(&mut code));
                let piece = piece(quote!(#code #kept));
                pieces.extend(quote!(let #kept = #piece;));
                before += 1;
                self.nodes = before;
            }
        }
        quote!(#pieces #code)
    }

    fn optional(&mut self, expr: Option<&Expr>, to: &Destination) -> TokenStream {
        expr.map(|expr| self.flow(expr, to)).unwrap_or_default()
    }

    /// An expression of type `Val<T>`.
    fn value(&mut self, expr: &Expr) -> TokenStream {
        let (code, is_long) = self.counted(|this| this.value_in_line(expr));
        if is_long { piece(code) } else { code }
    }

    fn value_in_line(&mut self, expr: &Expr) -> TokenStream {
        let (span, cx) = (generated(expr.span), local("cx"));
        match &expr.kind {
            Kind::Const(tokens) if is_literal(tokens) => quote_spanned!(span=> #cx.constant(#tokens)),
            Kind::Var(_) if self.mode == Mode::Direct => self.place(expr, false),
            Kind::Const(_) | Kind::Var(_) | Kind::Field(..) | Kind::Index(..) | Kind::Part(..) => {
                let place = self.place(expr, false);
                quote_spanned!(span=> #cx.load(#place))
            }
            Kind::Matches(value, name) => self.name_in_pattern(value, name.clone(), quote!(matches)),
            Kind::Named(value, name) => self.name_in_pattern(value, quote!(#name), quote!(named)),
            Kind::Is(value, path) => {
                let parts = parts(self.place(value, false), path, span);
                quote_spanned!(span=> #parts.is(#cx))
            }
            Kind::Tie(id, value) => {
                let (witness, value) = (witness(*id), self.value(value));
                quote_spanned!(span=> #value.tied(#witness))
            }
            Kind::Op { name: "zeroed", .. } => quote_spanned!(span=> #cx.zeroed()),
            Kind::Op { name: "len", args, .. } => {
                let array = self.place(&args[0], false);
                quote_spanned!(span=> __lang::Counted::trace_count(#cx, #array))
            }
            Kind::Op { name: "slice", args, .. } => {
                let (array, bounds) = (self.place(&args[0], false), self.values(&args[1..]));
                let is_constant = args[0].is_in_constant();
                quote_spanned!(span=> __lang::trace_slice(#cx, #array, #(#bounds),*, #is_constant))
            }
            Kind::Op { name, args, result } | Kind::Operator { name, args, result } => {
                let (function, args) = (Ident::new(name, span), self.values(args));
                let call = if let Kind::Op { .. } = expr.kind {
                    let [apply, op] =
                        [format!("apply{}", args.len()), camel_case(name)].map(|it| Ident::new(&it, span));
                    quote_spanned!(span=> #cx.#apply(__lang::Op::#op, __lang::ops::#function, #(#args),*))
                } else {
                    quote_spanned!(span=> __lang::operators::#function::trace(#cx, #(#args),*))
                };
                result
                    .iter()
                    .fold(call, |call, ty| quote_spanned!(span=> __lang::typed::<__lang::Val<#ty>>(#call)))
            }
            Kind::Array(elements) => {
                let elements = self.values(elements);
                quote_spanned!(span=> #cx.array([#(#elements),*]))
            }
            Kind::Repeat(element, length) => {
                let element = self.value(element);
                quote_spanned!(span=> #cx.repeat::<_, { #length }>(#element))
            }
            Kind::Record { path, fields, base } => self.record(path.as_ref(), fields, base.as_deref(), span),
            Kind::Call { callee, generics, args } => self.call(callee, generics, args, span),
            Kind::Block(statements, Some(tail)) => {
                let (statements, tail) = (self.statements(statements, Some(tail)), self.value(tail));
                quote!(({ #statements #tail }))
            }
            _ => {
                let result = self.temporary();
                let ty = if expr.yields() { quote!(_) } else { quote!(()) };
                let statements = self.flow(expr, &Destination::Variable(result.clone()));
                quote_spanned!(span=> ({ let #result = #cx.declare::<#ty>(""); #statements #cx.collect(#result) }))
            }
        }
    }

    fn values<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) -> Vec<TokenStream> {
        exprs.into_iter().map(|expr| self.value(expr)).collect()
    }

    fn name_in_pattern(&mut self, value: &Expr, name: TokenStream, method: TokenStream) -> TokenStream {
        let ([cx, met, whole], value) = (["cx", "met", "whole"].map(local), self.value(value));
        let arm = quote!(|#met| match #met {
            #name => ::core::option::Option::Some(move || #name),
            _ => ::core::option::Option::None,
        });
        // SAFETY: the inner closure captures nothing but the value.
        quote!((match #value { #whole => unsafe { __lang::Name::new(&#whole, #arm) }.#method(#cx, #whole) }))
    }

    /// A `Val<T>` that names where a value is, and has not read it yet.
    fn place(&mut self, expr: &Expr, is_written: bool) -> TokenStream {
        let (span, cx) = (generated(expr.span), local("cx"));
        match &expr.kind {
            Kind::Var(id) if self.mode == Mode::Direct => {
                let passed = parameter(*id);
                quote_spanned!(span=> #passed.again())
            }
            Kind::Var(id) => {
                let variable = numbered(*id);
                quote_spanned!(span=> #cx.place(#variable))
            }
            Kind::Const(tokens) if !is_literal(tokens) => quote_spanned!(span=> #cx.constant_at(&(#tokens))),
            Kind::Field(base, member) => field(self.place(base, is_written), member, is_written, span),
            Kind::Part(base, path, member) => part(self.place(base, false), path, member, span),
            Kind::Index(base, index) => {
                let (base, index) = (self.place(base, is_written), self.value(index));
                quote_spanned!(span=> __lang::Indexed::trace(#cx, #base, #index))
            }
            _ => self.value(expr),
        }
    }
}

//! Writes the tree as typed Rust that builds the IR when it is run, so that rustc works out the types.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Ident, Member, Type};

use crate::names::{callee, local};
use crate::scalar::numbered;
use crate::signature::{Form, Signature};
use crate::tree::{Body, Expr, Kind, LoopId, VarId, Variable, is_literal};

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
    loops: BTreeMap<LoopId, Destination>,
    temporaries: usize,
    /// The nodes written so far, where a finished piece counts as one.
    nodes: usize,
}

/// The statements that declare the parameters and trace the body.
pub(crate) fn trace(signature: &Signature, body: &Body) -> TokenStream {
    let cx = local("cx");
    let mut this = Trace {
        variables: &body.variables,
        output: &signature.output,
        loops: BTreeMap::new(),
        temporaries: 0,
        nodes: 0,
    };
    let params = signature.params.iter().enumerate().map(|(id, param)| {
        let (variable, name, ty) = (numbered(id), this.name(id), &param.ty);
        let mutable = body.variables[id].mutable;
        match param.form {
            Form::Value | Form::Element => {
                quote!(__lang::admit::<#ty, _>(); let #variable = #cx.value_parameter::<#ty>(#name, #mutable);)
            }
            Form::ElementMut => quote!(__lang::admit::<#ty, _>(); let #variable = #cx.lent_parameter::<#ty>(#name);),
            _ => quote!(let #variable = #cx.view_parameter::<#ty>(#name);),
        }
    });
    let params: TokenStream = params.collect();
    let statements = this.flow(&body.root, &Destination::Caller);
    let output = &signature.output;
    quote!(__lang::admit::<#output, _>(); #params #statements)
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

fn member_name(member: &Member) -> String {
    match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(position) => position.index.to_string(),
    }
}

fn camel_case(name: &str) -> String {
    name.split('_').map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}

impl Trace<'_> {
    fn name(&self, id: VarId) -> String {
        let name = &self.variables[id].name;
        if *name == Variable::temporary(id, false).name { String::new() } else { name.unraw().to_string() }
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
            Kind::Assign { place, op, value } => {
                let (value, place) = (self.value(value), self.place(place, true));
                match op {
                    Some(name) => {
                        let operation = operation(name, span);
                        quote_spanned!(span=> #cx.update(#operation, #value, #place);)
                    }
                    None => quote_spanned!(span=> #cx.store(#value, #place);),
                }
            }
            Kind::If { condition, then, otherwise } => {
                let (condition, then) = (self.value(condition), self.flow(then, to));
                let otherwise = self.optional(otherwise.as_deref(), to);
                quote_spanned!(span=> #cx.begin_if(#condition); #then #cx.begin_else(); #otherwise #cx.end();)
            }
            Kind::Loop(id, body) => {
                self.loops.insert(*id, to.clone());
                let body = self.flow(body, &Destination::Nowhere);
                quote_spanned!(span=> #cx.begin_loop(#id); #body #cx.end();)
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
                let value = self.optional(value.as_deref(), &Destination::Caller);
                quote_spanned!(span=> #value #cx.finish();)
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
        quote!(#cx.line(#line); #statements)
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
            Kind::Const(_) | Kind::Var(_) | Kind::Field(..) | Kind::Index(..) => {
                let place = self.place(expr, false);
                quote_spanned!(span=> #cx.load(#place))
            }
            Kind::Lend(place) => self.place(place, true),
            Kind::Matches(value, name) | Kind::Named(value, name) => {
                let method = if let Kind::Matches(..) = expr.kind { quote!(matches) } else { quote!(named) };
                let (value, met) = (self.value(value), local("met"));
                let arm = quote!(|#met| match #met {
                    #name => ::core::option::Option::Some(move || #name),
                    _ => ::core::option::Option::None,
                });
                // SAFETY: the inner closure captures nothing but the value.
                quote!(#cx.#method(#value, unsafe { __lang::Name::new(#arm) }))
            }
            Kind::Op { name: "len", args, .. } => {
                let array = self.place(&args[0], false);
                quote_spanned!(span=> #cx.length(#array))
            }
            Kind::Op { name, args, result } => {
                let (apply, operation) =
                    (Ident::new(&format!("apply{}", args.len()), span), operation(name, span));
                let args = self.values(args);
                let call = quote_spanned!(span=> #cx.#apply(#operation, #(#args),*));
                match result {
                    Some(ty) => quote_spanned!(span=> __lang::typed::<__lang::Val<#ty>>(#call)),
                    None => call,
                }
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
            Kind::Call { callee: id, generics, args } => {
                let (callee, args) = (callee(*id), self.values(args));
                quote_spanned!(span=> #callee::trace #generics(#cx, #(#args),*))
            }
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

    /// A `Val<T>` that names where a value is, and has not read it yet.
    fn place(&mut self, expr: &Expr, is_written: bool) -> TokenStream {
        let (span, cx) = (generated(expr.span), local("cx"));
        match &expr.kind {
            Kind::Var(id) => {
                let variable = numbered(*id);
                quote_spanned!(span=> #cx.place(#variable))
            }
            Kind::Const(tokens) if !is_literal(tokens) => quote_spanned!(span=> #cx.constant_at(&(#tokens))),
            Kind::Field(base, member) => field(self.place(base, is_written), member, is_written, span),
            Kind::Index(base, index) => {
                let (base, index) = (self.place(base, is_written), self.value(index));
                quote_spanned!(span=> #cx.element(#base, #index))
            }
            _ => self.value(expr),
        }
    }

    fn record(
        &mut self,
        path: Option<&syn::Path>,
        fields: &[(Member, Expr)],
        base: Option<&Expr>,
        span: Span,
    ) -> TokenStream {
        let (cx, record) = (local("cx"), self.temporary());
        let names: Vec<Ident> = fields.iter().map(|_| self.temporary()).collect();
        let members = fields.iter().map(|(member, _)| member);
        let values = self.values(fields.iter().map(|(_, value)| value));
        let rest = base.map(|_| quote!(..__lang::zeroed()));
        // The closure is never called: it gives the type, and ties the fields' types to it.
        let shape = match path {
            Some(path) => quote_spanned!(span=> #path { #(#members: #names.witness(),)* #rest }),
            None => quote_spanned!(span=> (#(#names.witness(),)*)),
        };
        let base = base.map(|base| self.value(base)).map_or(quote!(None), |base| quote!(Some(#base)));
        let places = fields.iter().map(|(member, _)| field(quote!(#cx.place(#record)), member, false, span));
        quote_spanned!(span=> {
            #(let #names = #values;)*
            let #record = #cx.record(|| #shape, ::core::option::Option::#base);
            #(#cx.initialise(#names, #places);)*
            #cx.collect(#record)
        })
    }
}

/// A field that is written may be reached through `DerefMut`, and one that is read through `Deref`.
fn field(base: TokenStream, member: &Member, is_written: bool, span: Span) -> TokenStream {
    let (cx, name, whole) = (local("cx"), member_name(member), local("whole"));
    let borrow = if is_written { quote!(mut) } else { quote!(const) };
    quote_spanned!(span=> #cx.field(#base.probed(), #name, |#whole| &raw #borrow #whole.#member))
}

/// An operation's name in the IR, and its scalar function, which gives its types and folds constants.
fn operation(name: &str, span: Span) -> TokenStream {
    let (variant, function) = (Ident::new(&camel_case(name), span), Ident::new(name, span));
    quote_spanned!(span=> __lang::Op::#variant, __lang::ops::#function)
}

//! Writes the tree as ordinary Rust for one item, with every operator made total.

use std::collections::BTreeSet;

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::{Ident, Lifetime};

use crate::names::{called, local, status_of};
use crate::signature::Form;
use crate::tree::{Expr, For, Kind, LoopId, VarId, Variable};

/// Writes either a whole `item`, or the part of one that a lane runs between two loops.
pub(crate) struct Scalar<'a> {
    variables: &'a [Variable],
    /// In a lane: the variables that are the library's `Slot` of their value.
    slots: BTreeSet<VarId>,
    /// In a lane: the variables that outlive this code, so that their `let` only assigns.
    kept: Option<BTreeSet<VarId>>,
    /// The unrolled loops around the code that is being written.
    unrolled: Vec<LoopId>,
}

/// A variable's name where scopes are flattened, and the user's names could clash.
pub(crate) fn numbered(id: VarId) -> Ident {
    local(&format!("v{id}"))
}

fn label(purpose: &str, id: LoopId) -> Lifetime {
    Lifetime::new(&format!("'{purpose}{id}"), Span::mixed_site())
}

/// The label of the block that a lane leaves when it is suspended.
pub(crate) fn lane_label() -> Lifetime {
    label("lane", 0)
}

impl<'a> Scalar<'a> {
    pub(crate) fn item(variables: &'a [Variable]) -> Self {
        Self { variables, slots: BTreeSet::new(), kept: None, unrolled: Vec::new() }
    }

    pub(crate) fn lane(variables: &'a [Variable], slots: BTreeSet<VarId>, kept: BTreeSet<VarId>) -> Self {
        Self { variables, slots, kept: Some(kept), unrolled: Vec::new() }
    }

    /// The name to declare a variable with.
    pub(crate) fn binding(&self, id: VarId) -> TokenStream {
        let (variable, name) = (&self.variables[id], self.name(id));
        let is_changed = variable.mutable && !(variable.is_late && self.kept.is_none());
        let mutable = variable.form.is_row_mut() || is_changed && variable.form != Form::ElementMut;
        if mutable { quote!(mut #name) } else { quote!(#name) }
    }

    fn name(&self, id: VarId) -> Ident {
        if self.kept.is_some() { numbered(id) } else { self.variables[id].name.clone() }
    }

    fn variable(&self, id: VarId, span: Span) -> TokenStream {
        let mut name = self.name(id);
        name.set_span(name.span().located_at(span));
        let is_reference = self.kept.is_none() && self.variables[id].form == Form::ElementMut;
        if is_reference { quote_spanned!(span=> (*#name)) } else { quote!(#name) }
    }

    /// What is indexed. A slot is, as it stands, so that only one element is moved.
    fn array(&mut self, array: &Expr, otherwise: fn(&mut Self, &Expr) -> TokenStream) -> TokenStream {
        match array.variable() {
            Some(id) => self.variable(id, array.span),
            None => otherwise(self, array),
        }
    }

    /// What a field is read from. A constant is borrowed, as naming it would copy all of it to the stack.
    fn whole(&mut self, whole: &Expr) -> TokenStream {
        let tokens = self.expr(whole);
        if matches!(whole.kind, Kind::Const(_)) { quote_spanned!(whole.span=> *&(#tokens)) } else { tokens }
    }

    /// `array[index]` with no reference to the array, which a packed struct's field does not allow.
    fn element_in_field(
        &mut self,
        array: TokenStream,
        source: &Expr,
        index: &Expr,
        span: Span,
    ) -> TokenStream {
        let mut like = source.clone();
        like.indices().into_iter().for_each(|index| index.kind = Kind::Const(quote!(0)));
        let (cx, like, index) = (local("cx"), self.expr(&like), self.expr(index));
        // Code that cannot be reached has types, but borrows nothing.
        let ty = quote!(if true { ::core::marker::PhantomData } else { loop {} __lang::type_of(#like) });
        quote_spanned!(span=> (#array)[__lang::index_in(#cx, #index, #ty)])
    }

    pub(crate) fn expr(&mut self, expr: &Expr) -> TokenStream {
        let (span, cx) = (expr.span, local("cx"));
        match &expr.kind {
            Kind::Const(tokens) => tokens.clone(),
            Kind::Var(id) => {
                let (variable, read) =
                    (self.variable(*id, span), self.slots.contains(id).then(|| quote!(.get())));
                quote!(#variable #read)
            }
            Kind::Op { name: "len", args, .. } => {
                let array = self.array(&args[0], Self::expr);
                quote_spanned!(span=> __lang::ops::len(#cx, &(#array)))
            }
            Kind::Op { name, args, result } => {
                let (name, args) = (Ident::new(name, span), self.all(args));
                let call = quote_spanned!(span=> __lang::ops::#name(#cx, #(#args),*));
                match result {
                    Some(ty) => quote_spanned!(span=> __lang::typed::<#ty>(#call)),
                    None => call,
                }
            }
            Kind::Field(base, member) => {
                let base = self.whole(base);
                quote_spanned!(span=> (#base).#member)
            }
            Kind::Index(base, index) if base.is_in_field() => {
                let array = self.expr(base);
                self.element_in_field(array, base, index, span)
            }
            Kind::Index(base, index) => {
                let (base, index) = (self.array(base, Self::expr), self.expr(index));
                quote_spanned!(span=> (*__lang::at(#cx, &(#base), #index)))
            }
            Kind::Array(elements) => {
                let elements = self.all(elements);
                quote_spanned!(span=> [#(#elements),*])
            }
            Kind::Repeat(element, length) => {
                let element = self.expr(element);
                quote_spanned!(span=> [#element; #length])
            }
            Kind::Record { path, fields, base } => {
                let members = fields.iter().map(|(member, _)| member);
                let values = self.all(fields.iter().map(|(_, value)| value));
                let base = self.all(base.as_deref());
                match path {
                    Some(path) => quote_spanned!(span=> (#path { #(#members: #values,)* #(..#base)* })),
                    None => quote_spanned!(span=> (#(#values,)*)),
                }
            }
            Kind::Call { callee: id, generics, args } => {
                let lends = args.iter().any(|arg| matches!(arg.kind, Kind::Lend(_)));
                let (callee, args, value) = (called(*id), self.all(args), local("value"));
                let call = quote_spanned!(span=> #callee::item #generics(#cx, #(#args),*));
                // An element of a row is lent through a guard, which must not outlive the call.
                if lends { quote_spanned!(span=> ({ let #value = #call; #value })) } else { call }
            }
            Kind::Lend(place) => {
                let place = self.place(place);
                quote_spanned!(span=> &mut #place)
            }
            Kind::Matches(value, name) => {
                let value = self.expr(value);
                quote!((match (#value) { #[allow(warnings)] #name => true, #[allow(warnings)] _ => false }))
            }
            Kind::Named(value, name) => {
                let (value, other) = (self.expr(value), local("other"));
                quote!((match (#value) { #[allow(warnings)] #name => #name, #[allow(warnings)] #other => #other }))
            }
            Kind::Shared(id) => {
                let (value, status) = (numbered(*id), status_of(*id));
                quote_spanned!(span=> { #cx.absorb(&#status); #value })
            }
            _ => self.control(expr),
        }
    }

    fn control(&mut self, expr: &Expr) -> TokenStream {
        let (span, cx) = (expr.span, local("cx"));
        match &expr.kind {
            Kind::Let(id, value) => {
                let (value, binding, ty) =
                    (self.all(value.as_deref()), self.binding(*id), &self.variables[*id].ty);
                if self.kept.as_ref().is_some_and(|kept| kept.contains(id)) {
                    let name = self.place(&Kind::Var(*id).at(span));
                    return quote_spanned!(span=> #(#name = #value)*);
                }
                let ty = ty.iter();
                quote_spanned!(span=> let #binding #(: #ty)* #(= #value)*)
            }
            Kind::Assign { place: target, op, value } => {
                let (value, place) = (self.expr(value), self.place(target));
                let Some(op) = op.map(|name| Ident::new(name, span)) else {
                    return quote_spanned!(span=> #place = #value);
                };
                let (right, left) = (local("right"), local("left"));
                let in_slot = target.root().is_some_and(|id| self.slots.contains(&id));
                let is_checked = in_slot || target.any(&|it| matches!(it.kind, Kind::Index(..)));
                if is_checked && target.is_in_field() {
                    let new = quote_spanned!(span=> __lang::ops::#op(#cx, ::core::ptr::read_unaligned(#left), #right));
                    // SAFETY: the pointer is to a place that can be written, and lasts as long as the `match`.
                    let update = quote!(unsafe { ::core::ptr::write_unaligned(#left, #new) });
                    quote_spanned!(span=> match (#value, &raw mut #place) { (#right, #left) => #update })
                } else if is_checked {
                    quote_spanned!(span=> match (#value, &mut #place) {
                        (#right, #left) => *#left = __lang::ops::#op(#cx, *#left, #right),
                    })
                } else {
                    quote_spanned!(span=> { let #right = #value; #place = __lang::ops::#op(#cx, #place, #right) })
                }
            }
            Kind::Block(statements, tail) => {
                let statements: Vec<_> =
                    statements.iter().map(|statement| self.statement(statement)).collect();
                let tail = self.all(tail.as_deref());
                quote_spanned!(span=> { #(#statements;)* #(#tail)* })
            }
            Kind::If { condition, then, otherwise } => {
                let (condition, then) = (self.expr(condition), self.expr(then));
                let otherwise = self.all(otherwise.as_deref());
                quote_spanned!(span=> if #condition { #then } #(else { #otherwise })*)
            }
            Kind::Loop(id, body) => {
                let (label, stop, body) = (label("exit", *id), self.stop_if_failed(), self.expr(body));
                quote_spanned!(span=> #label: loop { #stop #body })
            }
            Kind::For(it) => self.repeat_for(it, span),
            Kind::Break(id, value) => {
                let (label, value) = (label("exit", *id), self.all(value.as_deref()));
                quote_spanned!(span=> break #label #((#value))*)
            }
            Kind::Continue(id) if self.unrolled.contains(id) => {
                let label = label("next", *id);
                quote_spanned!(span=> break #label)
            }
            Kind::Continue(id) => {
                let label = label("exit", *id);
                quote_spanned!(span=> continue #label)
            }
            Kind::Return(value) => {
                let value = self.all(value.as_deref());
                quote_spanned!(span=> return #(#value)*)
            }
            Kind::Patterns(id, arms, items) if self.kept.is_none() => {
                let value = self.variable(*id, span);
                let check = items.around(quote_spanned!(span=> match #value { #arms }), span);
                quote_spanned!(span=> #[allow(unused_variables)] let () = if false { #check })
            }
            Kind::Suspend(until) => {
                let (state, label) = (local("state"), lane_label());
                quote!({ #state = #until; break #label })
            }
            _ => TokenStream::new(),
        }
    }

    /// A place on its own has its indices checked, and is not copied.
    fn statement(&mut self, statement: &Expr) -> TokenStream {
        let tokens = self.expr(statement);
        if matches!(statement.kind, Kind::Index(..)) { quote!(let _ = #tokens) } else { tokens }
    }

    fn all<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) -> Vec<TokenStream> {
        exprs.into_iter().map(|expr| self.expr(expr)).collect()
    }

    fn place(&mut self, place: &Expr) -> TokenStream {
        let (span, cx) = (place.span, local("cx"));
        match &place.kind {
            Kind::Field(base, member) => {
                let base = self.place(base);
                quote_spanned!(span=> #base.#member)
            }
            Kind::Index(base, index) if base.is_in_field() => {
                let array = self.place(base);
                self.element_in_field(array, base, index, span)
            }
            Kind::Index(base, index) => {
                let (base, index) = (self.array(base, Self::place), self.expr(index));
                quote_spanned!(span=> (*__lang::at_mut(#cx, &mut #base, #index)))
            }
            Kind::Var(id) if self.slots.contains(id) => {
                let slot = self.variable(*id, span);
                quote_spanned!(span=> (*#slot.whole()))
            }
            _ => self.expr(place),
        }
    }

    /// A failed item goes on with zeros, on which its loops might never end.
    fn stop_if_failed(&self) -> TokenStream {
        let (cx, lane) = (local("cx"), lane_label());
        let stop = if self.kept.is_some() { quote!(break #lane) } else { quote!(return __lang::zeroed()) };
        quote!(if #cx.failed() { #stop; })
    }

    fn repeat_for(&mut self, it: &For, span: Span) -> TokenStream {
        let (exit, counter) = (label("exit", it.id), self.name(it.counter));
        let (start, end) = (self.expr(&it.start), self.expr(&it.end));
        let Some(trips) = it.unrolled() else {
            let (stop, body) = (self.stop_if_failed(), self.expr(&it.body));
            let range = range(start, end, it.inclusive, span);
            return quote_spanned!(span=> #exit: for #counter in #range { #stop #body });
        };
        self.unrolled.push(it.id);
        let (next, body) = (label("next", it.id), self.expr(&it.body));
        self.unrolled.pop();
        let first = format_ident!("{}{}", local("first"), it.id, span = Span::mixed_site());
        let copies = (0..trips).map(|trip| {
            quote_spanned!(span=> #next: { let #counter = __lang::nth(#first, #trip); let () = #body; })
        });
        quote_spanned!(span=> #exit: { let [#first, _] = [#start, #end]; #(#copies;)* })
    }
}

pub(crate) fn range(start: TokenStream, end: TokenStream, inclusive: bool, span: Span) -> TokenStream {
    if inclusive { quote_spanned!(span=> (#start)..=(#end)) } else { quote_spanned!(span=> (#start)..(#end)) }
}

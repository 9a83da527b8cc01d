//! Writes the tree as ordinary Rust for one item, with every operator made total.

mod call;

use std::collections::BTreeSet;

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::{Ident, Lifetime, Type};

pub(crate) use self::call::statically;
use crate::known;
use crate::names::{local, numbered, same_of, status_of, witness};
use crate::signature::Form;
use crate::tree::{Assignment, Expr, For, Kind, LoopId, VarId, Variable};

/// Writes either a whole `item`, or the part of one that a lane runs between two loops.
pub(crate) struct Scalar<'a> {
    variables: &'a [Variable],
    /// The function's result, unless this is in a lane.
    output: Option<&'a Type>,
    /// In a lane: the variables that are the library's `Held` or `Slot` of their value, and whose `let` only assigns.
    cells: BTreeSet<VarId>,
    /// Those of them that are a `Slot`.
    slots: BTreeSet<VarId>,
    /// The unrolled loops around the code that is being written, and the number of closures.
    unrolled: Vec<LoopId>,
    closures: usize,
}

fn label(purpose: &str, id: LoopId) -> Lifetime {
    Lifetime::new(&format!("'{purpose}{id}"), Span::mixed_site())
}

/// The label of the block that a lane leaves when it is suspended.
pub(crate) fn lane_label() -> Lifetime {
    label("lane", 0)
}

/// Any value of the type.
pub(crate) fn stand_in(ty: &Type) -> TokenStream {
    if let Type::Tuple(tuple) = ty {
        let parts = tuple.elems.iter().map(stand_in);
        return quote!((#(#parts,)*));
    }
    quote!(__lang::StandIn::<#ty>(::core::marker::PhantomData).stand_in())
}

/// A message, with the file and the line of `span`.
pub(crate) fn site(message: &str, span: Span) -> TokenStream {
    let (file, line) = (span.unwrap().file(), u32::try_from(span.unwrap().line()).unwrap_or(1));
    quote!(__lang::Site { message: #message, file: #file, line: #line })
}

/// Declares the witnesses that `root` uses.
pub(crate) fn witnesses(root: &Expr) -> TokenStream {
    let mut all = BTreeSet::new();
    root.walk(&mut |it| all.extend(it.witness()));
    let all = all.into_iter().map(witness);
    quote!(#(let #all = __lang::Witness::NEW;)*)
}

/// The value of a method's hidden type, given code that finds it.
pub(crate) fn tied(found: TokenStream, id: Option<usize>) -> TokenStream {
    id.map(witness).map_or(found.clone(), |witness| quote!(#witness.tie(#found)))
}

impl<'a> Scalar<'a> {
    pub(crate) fn item(variables: &'a [Variable], output: &'a Type) -> Self {
        Self { output: Some(output), ..Self::lane(variables, BTreeSet::new(), BTreeSet::new()) }
    }

    pub(crate) fn lane(variables: &'a [Variable], cells: BTreeSet<VarId>, slots: BTreeSet<VarId>) -> Self {
        Self { variables, output: None, cells, slots, unrolled: Vec::new(), closures: 0 }
    }

    fn is_lane(&self) -> bool {
        self.output.is_none()
    }

    /// The name to declare a variable with.
    pub(crate) fn binding(&self, id: VarId) -> TokenStream {
        let (variable, name) = (&self.variables[id], self.name(id));
        let is_changed = variable.mutable && (!variable.is_late || self.is_lane());
        let mutable = variable.form.is_row_mut() || is_changed && variable.form != Form::ElementMut;
        if mutable { quote!(mut #name) } else { quote!(#name) }
    }

    /// Whether a parameter stays the reference that it is passed as.
    pub(crate) fn is_reference(&self, id: VarId) -> bool {
        let variable = &self.variables[id];
        let is_shared_self = variable.form == Form::Element && variable.name == local("self");
        !self.is_lane() && (is_shared_self || matches!(variable.form, Form::ElementMut | Form::Closure))
    }

    fn name(&self, id: VarId) -> Ident {
        if self.is_lane() { numbered(id) } else { self.variables[id].name.clone() }
    }

    fn variable(&self, id: VarId, span: Span) -> TokenStream {
        let mut name = self.name(id);
        name.set_span(name.span().located_at(span));
        if self.is_reference(id) { quote_spanned!(span=> (*#name)) } else { quote!(#name) }
    }

    /// What a field is read from. A constant is borrowed, as naming it would copy all of it to the stack.
    fn whole(&mut self, whole: &Expr) -> TokenStream {
        let tokens = self.expr(whole);
        let is_cell = whole.variable().is_some_and(|id| self.cells.contains(&id));
        let is_place = matches!(whole.kind, Kind::Var(_) | Kind::Field(..)) && !is_cell;
        if is_place { tokens } else { quote_spanned!(whole.span=> *&(#tokens)) }
    }

    pub(crate) fn expr(&mut self, expr: &Expr) -> TokenStream {
        let (span, cx) = (expr.span, local("cx"));
        match &expr.kind {
            Kind::Const(tokens) => tokens.clone(),
            Kind::Var(id) => {
                let (variable, read) =
                    (self.variable(*id, span), self.cells.contains(id).then(|| quote!(.get())));
                quote!(#variable #read)
            }
            Kind::Op { name: "zeroed", .. } => quote!(__lang::zeroed()),
            Kind::Op { name: "len", args, .. } => {
                let array = self.expr(&args[0]);
                quote_spanned!(span=> __lang::Counted::count(&(#array)))
            }
            Kind::Op { name: "slice", args, .. } => {
                let (array, bounds) = (self.borrowed(&args[0]), self.all(&args[1..]));
                quote_spanned!(span=> __lang::Sliced::slice(#array, #(#bounds),*))
            }
            Kind::Op { name, args, result } | Kind::Operator { name, args, result } => {
                let (name, args) = (Ident::new(name, span), self.all(args));
                let call = match expr.kind {
                    Kind::Op { .. } => quote_spanned!(span=> __lang::ops::#name(#cx, #(#args),*)),
                    _ => quote_spanned!(span=> __lang::operators::#name::item(#cx, #(#args),*)),
                };
                result.iter().fold(call, |call, ty| quote_spanned!(span=> __lang::typed::<#ty>(#call)))
            }
            Kind::Field(base, member) => {
                let base = self.whole(base);
                quote_spanned!(span=> (#base).#member)
            }
            Kind::Index(base, index) => self.element(base, index, span),
            Kind::Array(elements) => {
                let elements = self.all(elements);
                quote_spanned!(span=> [#(#elements),*])
            }
            Kind::Repeat(element, length) => {
                let element = self.expr(element);
                quote_spanned!(span=> [#element; #length])
            }
            Kind::Record { path: Some(path), .. } if known::is_none(path) => {
                quote_spanned!(span=> __lang::none())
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
            Kind::Call { callee, generics, args } => self.call(callee, generics, args, span),
            Kind::Tie(id, value) => tied(self.expr(value), Some(*id)),
            Kind::Is(value, path) => self.test(value, quote!(#path { .. })),
            Kind::Matches(value, pattern) => self.test(value, pattern.clone()),
            Kind::Part(whole, path, member) => {
                let (value, part) = (self.expr(whole), local("part"));
                let is_fixed = whole.root().is_none_or(|id| !self.variables[id].mutable);
                // SAFETY: it has been tested, or rustc has seen that no other case is left, and it has not changed since.
                let other = match is_fixed {
                    true => quote!(unsafe { ::core::hint::unreachable_unchecked() }),
                    false => quote!(::core::unreachable!("a guard has changed what was matched")),
                };
                let arms = quote!(#path { #member: #part, .. } => #part, #[allow(warnings)] _ => #other);
                quote_spanned!(span=> (match (#value) { #arms }))
            }
            Kind::Named(value, name) => {
                let (value, other) = (self.expr(value), local("other"));
                quote!((match (#value) { #[allow(warnings)] #name => #name, #[allow(warnings)] #other => #other }))
            }
            Kind::Shared(id, otherwise) => {
                let (value, status, same) = (numbered(*id), status_of(*id), same_of(*id));
                let read = quote_spanned!(span=> { #cx.absorb(&#status); #value });
                let Some(otherwise) = otherwise.as_ref().map(|it| self.expr(it)) else { return read };
                quote!((if let ::core::option::Option::Some(#value) = #same #read else { #otherwise }))
            }
            _ => self.control(expr),
        }
    }

    fn test(&mut self, value: &Expr, pattern: TokenStream) -> TokenStream {
        let value = self.expr(value);
        quote!((match (#value) { #[allow(warnings)] #pattern => true, #[allow(warnings)] _ => false }))
    }

    fn element(&mut self, base: &Expr, index: &Expr, span: Span) -> TokenStream {
        let (cx, index) = (local("cx"), self.expr(index));
        if let Some(slot) = base.variable().filter(|id| self.slots.contains(id)) {
            let slot = self.variable(slot, base.span);
            return quote_spanned!(span=> __lang::Indexed::element_in(&#slot, #cx, #index));
        }
        let array = self.expr(base);
        if !matches!(base.kind, Kind::Field(..)) {
            return quote_spanned!(span=> (*__lang::Indexed::element(&(#array), #cx, #index)));
        }
        // A packed struct allows no reference to a field.
        let [pointer, at] = ["pointer", "at"].map(local);
        let read = quote_spanned!(span=> __lang::Indexed::element_at(#pointer, #cx, #at));
        // SAFETY: it points at a value that lasts as long as the statement, and the front end leaves no effects in the
        // indices of a field that is read.
        quote!((*match (&raw const #array, #index) { (#pointer, #at) => unsafe { #read } }))
    }

    fn assign(&mut self, target: &Expr, how: Assignment, value: &Expr, span: Span) -> TokenStream {
        // An error about the operand is about the user's.
        let mut right = local("right");
        right.set_span(right.span().located_at(value.span));
        let ([cx, left], value) = (["cx", "left"].map(local), self.expr(value));
        let place = self.place(target, matches!(how, Assignment::PutBack(_)));
        let operator = match how {
            Assignment::Plain if let Some(id) = target.variable().filter(|id| self.cells.contains(id)) => {
                let cell = self.variable(id, span);
                return quote_spanned!(span=> { let #right = #value; #cell.set(#right) });
            }
            Assignment::Plain => return quote_spanned!(span=> #place = #value),
            Assignment::PutBack(method) => {
                let method = witness(method);
                return quote_spanned!(span=> if #method.changes() { #place = #value; });
            }
            Assignment::Compound(name) => {
                let name = Ident::new(name, span);
                quote_spanned!(span=> __lang::operators::#name::item)
            }
        };
        let in_cell = target.root().is_some_and(|id| self.cells.contains(&id));
        let is_checked = in_cell || target.any(&|it| matches!(it.kind, Kind::Index(..)));
        if is_checked && target.is_in_field() {
            let new = quote_spanned!(span=> #operator(#cx, ::core::ptr::read_unaligned(#left), #right));
            // SAFETY: the pointer is to a place that can be written, and lasts as long as the `match`.
            let update = quote!(unsafe { ::core::ptr::write_unaligned(#left, #new) });
            quote_spanned!(span=> match (#value, &raw mut #place) { (#right, #left) => #update })
        } else if is_checked {
            quote_spanned!(span=> match (#value, &mut #place) {
                (#right, #left) => *#left = #operator(#cx, *#left, #right),
            })
        } else {
            quote_spanned!(span=> { let #right = #value; #place = #operator(#cx, #place, #right) })
        }
    }

    fn control(&mut self, expr: &Expr) -> TokenStream {
        let (span, cx) = (expr.span, local("cx"));
        match &expr.kind {
            Kind::Let(id, value) if self.cells.contains(id) => {
                let target = Kind::Var(*id).at(span);
                value.iter().map(|value| self.assign(&target, Assignment::Plain, value, span)).collect()
            }
            Kind::Let(id, value) => {
                let (value, binding, ty) =
                    (self.all(value.as_deref()), self.binding(*id), self.variables[*id].ty.iter());
                quote_spanned!(span=> let #binding #(: #ty)* #(= #value)*)
            }
            Kind::Assign { place, how, value } => self.assign(place, *how, value, span),
            Kind::Block(statements, tail) => {
                let statements = Vec::from_iter(statements.iter().map(|statement| self.statement(statement)));
                let tail = self.all(tail.as_deref());
                quote_spanned!(span=> { #(#statements;)* #(#tail)* })
            }
            Kind::If { condition, then, otherwise } => {
                let (condition, then) = (self.expr(condition), self.expr(then));
                let otherwise = self.all(otherwise.as_deref());
                quote_spanned!(span=> if #condition { #then } #(else { #otherwise })*)
            }
            Kind::Loop(id, body) => {
                let stop = expr.is_loop().then(|| self.stop_if_failed());
                let (label, body) = (label("exit", *id), self.expr(body));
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
            Kind::Assert(condition, message) => {
                let (condition, site) = (self.expr(condition), site(message, span));
                quote_spanned!(span=> #cx.assert(#condition, &#site))
            }
            Kind::Stop => self.stop(),
            Kind::Patterns(id, arms, items) if !self.is_lane() => {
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
        let (tokens, is_value) = (self.expr(statement), !statement.is_control());
        if is_value { quote!(let _ = #tokens) } else { tokens }
    }

    fn all<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) -> Vec<TokenStream> {
        exprs.into_iter().map(|expr| self.expr(expr)).collect()
    }

    /// A place to write to. With `is_lenient`, it compiles even if it lies in something that can only be read.
    fn place(&mut self, place: &Expr, is_lenient: bool) -> TokenStream {
        let (span, cx) = (place.span, local("cx"));
        match &place.kind {
            Kind::Field(base, member) => {
                let base = self.place(base, is_lenient);
                quote_spanned!(span=> #base.#member)
            }
            Kind::Index(base, index) if is_lenient => {
                let (base, index) = (self.place(base, true), self.expr(index));
                quote_spanned!(span=> (*__lang::Indexed::changed(&mut #base, #cx, #index)))
            }
            // A packed struct allows no reference to a field.
            Kind::Index(base, index) if base.is_in_field() => {
                let mut like = (**base).clone();
                like.indices().into_iter().for_each(|index| index.kind = Kind::Const(quote!(0)));
                let (array, like, index) = (self.place(base, false), self.expr(&like), self.expr(index));
                // Code that cannot be reached has types, but borrows nothing.
                let ty =
                    quote!(if true { ::core::marker::PhantomData } else { loop {} __lang::type_of(#like) });
                quote_spanned!(span=> (#array)[__lang::index_in(#cx, #index, #ty)])
            }
            Kind::Index(base, index) => {
                let slot = base.variable().filter(|id| self.slots.contains(id));
                let base =
                    if let Some(id) = slot { self.variable(id, span) } else { self.place(base, false) };
                let index = self.expr(index);
                quote_spanned!(span=> (*__lang::IndexedMut::element_mut(&mut #base, #cx, #index)))
            }
            Kind::Var(id) if self.cells.contains(id) => {
                let cell = self.variable(*id, span);
                quote_spanned!(span=> (*#cell.whole()))
            }
            _ => self.expr(place),
        }
    }

    /// In a lane, the plan has taken every stop and loop out of all but closures.
    fn stop(&self) -> TokenStream {
        let value = self.output.filter(|_| self.closures == 0).map_or(quote!(__lang::zeroed()), stand_in);
        quote!(return #value)
    }

    /// A failed item goes on with stand-ins, on which its loops might never end.
    fn stop_if_failed(&self) -> TokenStream {
        let (cx, stop) = (local("cx"), self.stop());
        quote!(if #cx.failed() { #stop; })
    }

    fn repeat_for(&mut self, it: &For, span: Span) -> TokenStream {
        let (exit, counter) = (label("exit", it.id), self.name(it.counter));
        let (start, end) = (self.expr(&it.start), self.expr(&it.end));
        let Some(trips) = it.unrolled else {
            // A loop over a row ends soon enough, and vectorises only if it has one way out.
            let is_over_a_row = it.end.is_row_length(self.variables);
            let (stop, body) = ((!is_over_a_row).then(|| self.stop_if_failed()), self.expr(&it.body));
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

/// Vector loops need everything inlined; a debug build needs its stack frames and its build time.
pub(crate) fn inline() -> TokenStream {
    quote!(#[cfg_attr(not(debug_assertions), inline(always))])
}

pub(crate) fn range(start: TokenStream, end: TokenStream, inclusive: bool, span: Span) -> TokenStream {
    if inclusive { quote_spanned!(span=> (#start)..=(#end)) } else { quote_spanned!(span=> (#start)..(#end)) }
}

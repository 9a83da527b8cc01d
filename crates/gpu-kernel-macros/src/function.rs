//! What kernels, helpers and methods have in common: the three expansions of a body.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Attribute, Ident, ItemFn, Result, parse_quote};

use crate::head::Heads;
use crate::lanes::{can_lift, cuts, done_label, lanes};
use crate::lower::{Context, lower};
use crate::names::{called, callee, local, parameter, witness};
use crate::scalar::{Scalar, inline, site, stand_in, witnesses};
use crate::signature::{Form, Signature};
use crate::trace::{Mode, field_names, trace};
use crate::tree::{Body, Callee, Expr, Kind};
use crate::{generics, known};

/// What a loop and a math function weigh beside other nodes, for the time that the CPU's code takes to optimise.
const LOOP_WEIGHT: usize = 500;
const MATH_WEIGHT: usize = 100;

/// The most nodes in a function that runs in vectors. The time to vectorise grows with the square of their number.
const MOST_IN_VECTORS: usize = 10_000;

/// The functions of `std` that the library has a helper for, by their modules.
const OF_STD: [(&str, &str); 4] =
    [("mem", "swap"), ("mem", "replace"), ("mem", "take"), ("array", "from_fn")];

/// The functions that a glob import of the library brings in, and that a released program may have helpers called.
const EXPORTED: [&str; 8] =
    ["each", "matmul", "max_over", "min_over", "sort", "sort_by_key", "sum_over", "transpose"];

/// What a function is, and so where its expansions are.
#[derive(Clone)]
pub(crate) enum Home {
    Kernel,
    /// On a hidden type that has the function's name.
    Helper,
    /// On a hidden type that is found through the type of the `impl`.
    Method,
    /// Among the items of a trait, which has this path, as `<Self as Trait>`.
    Trait(TokenStream),
}

/// What is around a function.
#[derive(Clone)]
pub(crate) struct Setting {
    /// The path of the library's `lang` module.
    pub(crate) lang: TokenStream,
    pub(crate) home: Home,
    /// Those of the `impl` or the trait.
    pub(crate) generics: syn::Generics,
    pub(crate) is_library: bool,
    pub(crate) is_operator: bool,
}

pub(crate) struct Function {
    pub(crate) syntax: ItemFn,
    pub(crate) signature: Signature,
    pub(crate) body: Body,
    pub(crate) setting: Setting,
}

/// The lints that expansions set off, and the user can do nothing about.
pub(crate) fn allowances() -> TokenStream {
    quote! {
        #[allow(clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
        #[allow(dead_code, private_interfaces, private_bounds, unreachable_pub, missing_debug_implementations)]
        #[allow(unused_parens, unused_braces, unused_labels, unused_mut, unreachable_code, path_statements)]
        #[allow(redundant_semicolons, unused_qualifications, unused_assignments, unreachable_patterns, non_snake_case)]
        #[allow(dangerous_implicit_autorefs, non_camel_case_types, unused_unsafe, irrefutable_let_patterns, non_shorthand_field_patterns)]
    }
}

/// A lint fires in only one of the items that a function becomes, so none can expect it.
pub(crate) fn expect_nothing(attributes: &mut [Attribute]) {
    for attribute in attributes {
        if let syn::Meta::List(list) = &mut attribute.meta
            && list.path.is_ident("expect")
        {
            list.path = parse_quote!(allow);
        }
    }
}

impl Function {
    pub(crate) fn new(syntax: ItemFn, setting: Setting) -> Result<Self> {
        let signature = Signature::parse(&syntax.sig)?;
        let types = signature.generics.type_params().chain(setting.generics.type_params());
        let context = Context {
            name: matches!(setting.home, Home::Kernel | Home::Helper).then_some(&syntax.sig.ident),
            is_library: setting.is_library,
            type_parameters: types.map(|it| it.ident.clone()).chain([format_ident!("Self")]).collect(),
        };
        let body = lower(&syntax.block, &signature, context)?;
        Ok(Self { syntax, signature, body, setting })
    }

    pub(crate) fn name(&self) -> String {
        self.syntax.sig.ident.unraw().to_string()
    }

    /// The attributes whose name is, or is not, among `names`.
    pub(crate) fn attributes(&self, names: &[&str], among: bool) -> Vec<&Attribute> {
        let wanted = |it: &&Attribute| names.iter().any(|name| it.path().is_ident(name)) == among;
        self.syntax.attrs.iter().filter(wanted).collect()
    }

    fn has_attribute(&self, name: &str) -> bool {
        !self.attributes(&[name], true).is_empty()
    }

    fn is_kernel(&self) -> bool {
        matches!(self.setting.home, Home::Kernel)
    }

    pub(crate) fn heads(&self) -> Heads<'_> {
        let (name, lang, is_kernel) = (&self.syntax.sig.ident, &self.setting.lang, self.is_kernel());
        Heads {
            signature: &self.signature,
            name,
            lang,
            is_kernel,
            in_trait: matches!(self.setting.home, Home::Trait(_)),
        }
    }

    /// Whether it has a loop, as the library's `Loops`.
    fn loops(&self) -> TokenStream {
        let is_table = |it: &Expr| it.variable().is_some_and(|id| self.body.variables[id].form.is_view());
        let is_length = |it: &Expr| match &it.kind {
            Kind::Op { name: "len", args, .. } => !is_table(&args[0]),
            Kind::Call { callee: Callee::Method(name, _), args, .. } => name == "len" && !is_table(&args[0]),
            // What an adapter has worked out may be a constant too.
            Kind::Var(id) => *id >= self.signature.params.len() && !self.body.variables[*id].mutable,
            kind => matches!(kind, Kind::Const(_)),
        };
        let is_certain = |it: &Expr| it.is_loop() && !matches!(&it.kind, Kind::For(it) if is_length(&it.end));
        let is_possible = |it: &Expr| it.is_loop() || self.calls_a_method(it);
        match (self.body.root.any_here(&is_certain), self.body.root.any_here(&is_possible)) {
            (true, _) => quote!(__lang::Loops::Yes),
            (_, true) => quote!(__lang::Loops::Maybe),
            _ => quote!(__lang::Loops::No),
        }
    }

    /// Whether it has passes to run in, if it has enough math.
    fn has_cuts(&self) -> bool {
        let is_free = matches!(self.setting.home, Home::Kernel | Home::Helper) && !self.setting.is_library;
        is_free && self.heads().has_lanes() && !cuts(&self.body.root).is_empty()
    }

    /// Whether this node calls a method that may run in lanes.
    fn calls_a_method(&self, expr: &Expr) -> bool {
        expr.witness().is_some() && can_lift(expr, &self.body.variables)
    }

    /// What kernels need to know of the function and the helpers that it calls. Methods are not known until it is traced.
    pub(crate) fn summary(&self) -> TokenStream {
        let tokens = self.syntax.to_token_stream().to_string();
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(tokens);
        let callees = (0..self.body.callees.len()).map(callee);
        let (mut nodes, mut weight, mut math, mut calls) = (0usize, 0, 0, vec![0; callees.len()]);
        self.body.root.walk_unrolled(1, &mut |expr, copies| {
            if let Kind::Call { callee: Callee::Helper(callee), .. } = expr.kind {
                calls[callee] += copies;
            }
            nodes += 1;
            weight += match &expr.kind {
                Kind::Call { callee: Callee::Method(name, _), .. } if known::is_math(name) => {
                    math += copies;
                    copies * MATH_WEIGHT
                }
                _ if expr.is_loop() => LOOP_WEIGHT,
                _ => copies,
            };
        });
        // The loops of one that takes a closure do not run in lanes.
        let loops = if self.signature.has(|form| form == Form::Closure) {
            quote!(__lang::Loops::No)
        } else {
            self.loops()
        };
        let is_method = !matches!(self.setting.home, Home::Kernel | Home::Helper);
        let is_speculated = self.setting.is_operator || is_method && known::is_short(&self.syntax.sig.ident);
        let speculated = is_speculated.then(|| quote!(.speculated()));
        let has_cuts = self.has_cuts();
        quote! {
            __lang::Summary::new(#loops, #hash, #nodes, #weight).with_math(#math, #has_cuts) #speculated
                #(.calling(#callees::HELPERS_MUST_NOT_CALL_EACH_OTHER_IN_A_CIRCLE, #calls))*
        }
    }

    /// The same as a constant.
    fn summary_constant(&self) -> TokenStream {
        let summary = self.summary();
        if matches!(self.setting.home, Home::Kernel | Home::Helper) {
            quote!(__Body::SUMMARY)
        } else {
            quote!((const { #summary }))
        }
    }

    /// Whether the CPU has one copy of it, which runs one item at a time.
    fn is_long(&self) -> bool {
        let mut nodes = 0;
        self.body.root.walk(&mut |_| nodes += 1);
        let is_never = |it: &&Attribute| it.meta.to_token_stream().to_string().contains("never");
        let is_method = matches!(self.setting.home, Home::Method | Home::Trait(_));
        nodes > MOST_IN_VECTORS || is_method && self.attributes(&["inline"], true).iter().any(is_never)
    }

    /// `code` within blocks in which it can name the library, and what the body calls.
    pub(crate) fn scope(&self, inner: impl Fn(TokenStream) -> TokenStream, code: TokenStream) -> TokenStream {
        let lang = &self.setting.lang;
        // `#[kernel_fn]` gives a function's name to a type as well. Importing any other function
        // brings no type, so the name then means the outer one, whose error says what to do.
        let (outer, imports): (Vec<_>, Vec<_>) = (self.body.callees.iter().enumerate())
            .map(|(id, path)| {
                let (callee, called, span) = (callee(id), called(id), path.span());
                let name = Ident::new(&format!("__Name{id}"), span);
                let ends = Vec::from_iter(path.segments.iter().rev().map(|it| &it.ident));
                let of_std = OF_STD.iter().any(|(module, name)| matches!(ends[..], [a, b, ..] if a == name && b == module));
                let outer = if of_std || known::is_of_glam(&ends) { let last = ends[0]; quote!(functions::#last) } else { quote!(PlainFunction) };
                // In an import, rustc finds a name ambiguous if a macro defines it and a glob brings it in too. In a type
                // the user's own wins, so a helper may have the name of a function of the library's.
                let import = match EXPORTED.iter().any(|name| path.is_ident(name)) {
                    true => quote_spanned!(span=> type #name = #path;),
                    false => quote_spanned!(span=> #[allow(unused_imports)] use #path as #name;),
                };
                let import = quote_spanned! {span=>
                    #import
                    type #callee = <#name as __lang::KernelFn<{ <#name as __lang::KernelFn>::MARKED }>>::Body;
                    type #called = <#callee as __lang::Called<{ #callee::HELPERS_MUST_NOT_CALL_EACH_OTHER_IN_A_CIRCLE.is_apart() }>>::Version;
                };
                (quote!(type #name = __lang::#outer;), import)
            })
            .unzip();
        let mut methods = std::collections::BTreeMap::new();
        self.body.root.walk(&mut |it| {
            if let Kind::Call { callee: Callee::Method(name, _), .. } = &it.kind {
                methods.extend((!known::is_short(name)).then(|| (name.to_string(), name.clone())));
            }
        });
        let fallbacks = known::fallbacks(&Vec::from_iter(methods.into_values()), &quote!(__lang));
        let fallbacks = (!fallbacks.is_empty()).then(
            || quote!(mod __kernel_code { use #lang as __lang; #fallbacks } use __kernel_code::KernelMethods as _;),
        );
        let (names, inner) = (field_names(&self.body.root), inner(quote!(#(#imports)* #code)));
        quote! {
            use #lang as __lang;
            #[allow(unused_imports)]
            use __lang::{fallbacks::*, methods::*};
            #names
            #fallbacks
            #(#outer)*
            #inner
        }
    }

    /// `items` in an unnamed scope of their own.
    pub(crate) fn unnamed(&self, items: TokenStream) -> TokenStream {
        let (allowances, lints) = (allowances(), self.attributes(&["allow", "warn", "deny"], true));
        let scope = self.scope(|items| quote!(const _: () = { #items };), items);
        quote!(#allowances #(#lints)* const _: () = { #scope };)
    }

    /// A function with this head and this code. In a trait it has to bring its own scope.
    fn define(&self, attributes: TokenStream, head: TokenStream, code: TokenStream) -> TokenStream {
        // With the user's span, the function's lines are the user's lines to a debugger.
        let span = self.syntax.block.span();
        if !matches!(self.setting.home, Home::Trait(_)) {
            return quote_spanned!(span=> #attributes pub #head { #code });
        }
        let (allowances, lints) = (allowances(), self.attributes(&["allow", "warn", "deny"], true));
        let code = self.scope(|code| quote!({ #code }), code);
        quote_spanned!(span=> #[doc(hidden)] #allowances #(#lints)* #attributes #head { #code })
    }

    /// The functions `item`, `trace` and, if it has that, `lanes`.
    pub(crate) fn expansions(&self, with_lanes: bool) -> TokenStream {
        let (heads, quiet, inline) =
            (self.heads(), quote!(#[allow(warnings, overflowing_literals)]), inline());
        let item = self.define(
            if self.is_long() { quote!(#[inline(never)]) } else { inline.clone() },
            heads.item(),
            self.item(),
        );
        // It is then compiled only where it is used.
        let lazy = (!matches!(self.setting.home, Home::Helper)).then(|| quote!(#[inline]));
        let trace =
            (!self.is_kernel()).then(|| self.define(quote!(#quiet #lazy), heads.trace(), self.trace()));
        let lanes = (with_lanes && heads.has_lanes())
            .then(|| self.define(quote!(#quiet #inline), heads.lanes(), self.lanes(true)));
        quote!(#item #trace #lanes)
    }

    /// The function `may_loop`, with this head.
    pub(crate) fn may_loop(&self, head: TokenStream) -> TokenStream {
        let summary = self.summary_constant();
        let code = quote!(#summary.loops.are_possible());
        let code = if let Home::Trait(_) = self.setting.home {
            self.scope(|code| quote!({ #code }), code)
        } else {
            code
        };
        let allowances = allowances();
        quote!(#[inline(always)] #allowances #head { #code })
    }

    /// The statements that read the parameters of the scalar expansion, and its body.
    fn scalar(&self) -> TokenStream {
        let mut scalar = Scalar::item(&self.body.variables, &self.signature.output);
        let params = self.signature.params.iter().enumerate().map(|(id, param)| {
            let (binding, passed) = (scalar.binding(id), parameter(id));
            match param.form {
                Form::Closure => quote!(let #binding = &mut { #passed };),
                form if form.is_table() || scalar.is_reference(id) => quote!(let #binding = #passed;),
                _ => quote!(let #binding = *#passed;),
            }
        });
        let (params, witnesses) = (TokenStream::from_iter(params), witnesses(&self.body.root));
        let body = scalar.expr(&self.body.root);
        let unit = self.if_admitted(&quote!(()));
        quote!(let _: #unit; #witnesses #params #body)
    }

    fn item(&self) -> TokenStream {
        let (cx, stand_in, body) = (local("cx"), stand_in(&self.signature.output), self.scalar());
        let defer = self.has_attribute("cold").then(|| quote!(if #cx.defer() { return #stand_in; }));
        let assumptions = &self.body.assumptions;
        let assumptions = (!assumptions.is_empty())
            .then(|| quote!(#[allow(warnings)] fn names_mean_what_was_assumed() { #assumptions }));
        quote!(#assumptions #defer #body)
    }

    fn is_generic(&self) -> bool {
        let has_parameters =
            !self.signature.generics.params.is_empty() || !self.setting.generics.params.is_empty();
        has_parameters || self.setting.is_library || matches!(self.setting.home, Home::Trait(_))
    }

    /// `ty`, unless kernel code cannot hold a type in the signature. That is then the one error about it.
    pub(crate) fn if_admitted(&self, ty: &dyn ToTokens) -> TokenStream {
        let checks = self.signature.params.iter().filter(|param| param.form != Form::Closure).map(|param| {
            let is_array = self.is_kernel() && param.form != Form::Value && !param.form.sets("positions");
            (&param.element, is_array)
        });
        let checks = checks
            .chain([(&self.signature.output, self.is_kernel() && !self.signature.returns_no_element())])
            .map(|(ty, is_array)| match is_array {
                true => quote_spanned!(ty.span()=> __lang::admit_element::<#ty>();),
                false => quote_spanned!(ty.span()=> __lang::admit::<#ty>();),
            });
        if self.is_generic() {
            quote!(#ty)
        } else {
            quote!(<#ty as __lang::Provided<{ #(#checks)* true }>>::Same)
        }
    }

    /// A constant that compiles only if `item` does. Its errors are `item`'s own, which rustc prints once.
    /// A constant in a type cannot be generic, so a generic function may get a type error twice.
    fn compiles(&self) -> TokenStream {
        if self.is_generic() {
            return quote!(true);
        }
        let (params, body, output) = (self.heads().item_parameters(), self.scalar(), &self.signature.output);
        let copy = quote_spanned!(self.syntax.block.span()=> |#params| -> #output { #body });
        quote!({ let _ = #copy; true })
    }

    fn mode(&self) -> Mode {
        match self.setting.home {
            Home::Kernel => Mode::Kernel,
            _ if self.signature.has(|form| form == Form::Closure) => Mode::Inlined,
            _ if self.setting.is_library && self.has_attribute("direct") => Mode::Direct,
            _ if self.setting.is_library && self.has_attribute("inline") => Mode::Inlined,
            _ => Mode::Function,
        }
    }

    /// An expression that traces it as a function of the IR, and gives its id.
    pub(crate) fn definition(&self) -> TokenStream {
        let (cx, output, summary) = (local("cx"), &self.signature.output, self.summary_constant());
        let head = site(&self.name(), self.syntax.sig.ident.span());
        let (statements, compiles) = (trace(&self.signature, &self.body, self.mode()), self.compiles());
        // It runs once, and optimising it for speed would take far longer than that.
        quote! {
            #cx.function::<#output, _>(#summary, #head, #[cold] #[inline(never)] |#cx| {
                let #cx: &<__lang::Tracer as __lang::Provided<#compiles>>::Same = #cx;
                #statements
            })
        }
    }

    fn trace(&self) -> TokenStream {
        let ([cx, result], name) = (["cx", "result"].map(local), self.name());
        let (passed, turbofish) =
            ((0..self.signature.params.len()).map(parameter), self.signature.turbofish());
        let function = match self.mode() {
            Mode::Direct => return trace(&self.signature, &self.body, Mode::Direct),
            Mode::Inlined => {
                let (statements, summary) =
                    (trace(&self.signature, &self.body, Mode::Inlined), self.summary_constant());
                return quote!(#cx.inlined(#summary, #name, &|#result| { #statements }));
            }
            _ if matches!(self.setting.home, Home::Helper) => quote!(__Body::define #turbofish(#cx)),
            _ => self.definition(),
        };
        quote!(#cx.call(#function, &[#(#passed.handle()),*]))
    }

    /// Whether it is a function of the IR, which has a `define`.
    pub(crate) fn is_defined(&self) -> bool {
        matches!(self.mode(), Mode::Kernel | Mode::Function)
    }

    /// The code of `lanes`. With no `attempt`, or if that does not finish, it runs `item` for each lane.
    pub(crate) fn lanes(&self, attempt: bool) -> TokenStream {
        let [cx, group, mask, lane, results, own] =
            ["cx", "group", "mask", "lane", "results", "own"].map(local);
        let attempt = (attempt && !self.is_long()).then(|| self.attempt());
        let (inline, turbofish, args) = (inline(), self.signature.turbofish(), self.heads().lane_arguments());
        let (group_type, passed) = (self.if_admitted(&quote!(__lang::Group)), (0..args.len()).map(parameter));
        let item = match &self.setting.home {
            Home::Trait(path) => {
                let name = self.heads().name_of("item");
                quote!(#path::#name)
            }
            _ => quote!(self.item),
        };
        let (output, done) = (&self.signature.output, done_label());
        let (start, end) = match self.is_kernel() {
            true => {
                (quote!(let mut #own = #group.lanes::<#output>(); let #results = &mut #own;), quote!(#own))
            }
            false => (quote!(let #results = #group.checked(#results);), quote!()),
        };
        quote! {
            // SAFETY: this is the code of `item`, which rustc has checked, cut into passes.
            let #group: #group_type = unsafe { __lang::Group::new() };
            #(let #passed = #group.checked(#passed);)*
            #start
            #done: {
                #attempt
                #group.each(#cx, #mask, #results, #inline |#cx, #lane| #item #turbofish(#cx, #(#args),*));
            }
            #end
        }
    }

    /// Two versions in lanes: for helpers that have passes and so run in lanes too, and for those that are inlined.
    fn attempt(&self) -> TokenStream {
        let (root, version) =
            (&self.body.root, |lift_calls| lanes(&self.signature, &self.body, self.is_kernel(), lift_calls));
        let summary = self.summary_constant();
        let if_cut = self.has_cuts().then(|| quote!(if const { #summary.is_cut() }));
        let inlined = (if_cut.is_some() || root.any_here(&Expr::is_loop)).then(|| version(false));
        let inlined = inlined.map(|it| quote!(#if_cut { #it }));
        if !root.any_here(&|it| can_lift(it, &self.body.variables)) {
            return inlined.map(|it| [witnesses(root), it].into_iter().collect()).unwrap_or_default();
        }
        let mut methods = Vec::new();
        root.walk(&mut |it| methods.extend(it.witness().filter(|_| self.calls_a_method(it)).map(witness)));
        let (witnesses, lifted) = (witnesses(root), version(true));
        let lifts = quote!(const { #summary.lifts_helpers });
        quote!(#witnesses if #lifts #(|| #methods.may_loop())* { #lifted } else { #inlined })
    }
}

/// Readies a function as the user wrote it.
pub(crate) fn prepare(
    attributes: &mut [Attribute],
    signature: &mut syn::Signature,
    body: &TokenStream,
    lang: &TokenStream,
) {
    expect_nothing(attributes);
    generics::add_all_twins(&mut signature.generics, lang, body);
}

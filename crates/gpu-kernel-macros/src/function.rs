//! What kernels and helpers have in common: the three expansions of a body, on one hidden type.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Attribute, GenericParam, Ident, ItemFn, Path, Result, Type, parse_quote};

use crate::lanes::{lanes, parameter};
use crate::lower::lower;
use crate::names::{called, callee, local};
use crate::scalar::Scalar;
use crate::signature::{Form, Signature};
use crate::trace::trace;
use crate::tree::{Body, Expr, Kind};

/// What a loop and a math function weigh beside other nodes, for the time that the CPU's code takes to optimise.
const LOOP_WEIGHT: usize = 500;
const MATH_WEIGHT: usize = 100;
const MATH: [&str; 12] =
    ["exp", "exp2", "ln", "log2", "sin", "cos", "tan", "tanh", "erf", "powf", "powi", "atan2"];

/// The most nodes in a function that runs in vectors. The time to vectorise grows with the square of their number.
const MOST_IN_VECTORS: usize = 10_000;

/// Vector loops need everything inlined; a debug build needs its stack frames and its build time.
pub(crate) fn inline() -> TokenStream {
    quote!(#[cfg_attr(not(debug_assertions), inline(always))])
}

pub(crate) struct Function {
    pub(crate) syntax: ItemFn,
    pub(crate) signature: Signature,
    pub(crate) body: Body,
    /// The path of the library's `__private` module.
    pub(crate) library: TokenStream,
    is_kernel: bool,
}

impl Function {
    pub(crate) fn new(mut syntax: ItemFn, root: &Path, is_kernel: bool) -> Result<Self> {
        // A lint fires in only one of the items that the function becomes, so none can expect it.
        for attribute in &mut syntax.attrs {
            if let syn::Meta::List(list) = &mut attribute.meta
                && list.path.is_ident("expect")
            {
                list.path = parse_quote!(allow);
            }
        }
        let signature = Signature::parse(&syntax)?;
        let body = lower(&syntax, &signature)?;
        Ok(Self { syntax, signature, body, library: quote!(#root::__private), is_kernel })
    }

    pub(crate) fn name(&self) -> String {
        self.syntax.sig.ident.unraw().to_string()
    }

    /// The attributes whose name is, or is not, among `names`.
    pub(crate) fn attributes(&self, names: &[&str], among: bool) -> Vec<&Attribute> {
        let wanted = |it: &&Attribute| names.iter().any(|name| it.path().is_ident(name)) == among;
        self.syntax.attrs.iter().filter(wanted).collect()
    }

    /// The function's own generic parameters, as `::<T, N>`.
    pub(crate) fn turbofish(&self) -> TokenStream {
        self.syntax.sig.generics.split_for_impl().1.as_turbofish().to_token_stream()
    }

    /// What kernels need to know of the function and all that it calls. Mutual recursion makes this
    /// constant depend on itself, so its name is for that error.
    fn summary(&self, has_loops: bool) -> TokenStream {
        let tokens = self.syntax.to_token_stream().to_string();
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(tokens);
        let callees = (0..self.body.callees.len()).map(callee);
        let (mut nodes, mut weight, mut calls) = (0usize, 0, vec![0; callees.len()]);
        self.body.root.walk_unrolled(1, &mut |expr, copies| {
            if let Kind::Call { callee, .. } = expr.kind {
                calls[callee] += copies;
            }
            nodes += 1;
            weight += match expr.kind {
                Kind::Op { name, .. } if MATH.contains(&name) => copies * MATH_WEIGHT,
                _ if expr.is_loop() => LOOP_WEIGHT,
                _ => copies,
            };
        });
        quote! {
            pub const HELPERS_MUST_NOT_CALL_EACH_OTHER_IN_A_CIRCLE: __lang::Summary = __lang::Summary::new(#has_loops, #hash, #nodes, #weight)
                #(.calling(#callees::HELPERS_MUST_NOT_CALL_EACH_OTHER_IN_A_CIRCLE, #calls))*;
            const SUMMARY: __lang::Summary = Self::HELPERS_MUST_NOT_CALL_EACH_OTHER_IN_A_CIRCLE;
        }
    }

    /// Whether it has a version in lanes. Rows would be gathered element by element, and a ragged
    /// one would hold up all lanes; and only a kernel's own `&mut` parameters are kept in lanes.
    pub(crate) fn has_lanes(&self) -> bool {
        !self.signature.has(|form| form.is_row() || !self.is_kernel && form == Form::ElementMut)
    }

    /// Whether the CPU has one copy of it, which runs one item at a time.
    fn is_long(&self) -> bool {
        let mut nodes = 0;
        self.body.root.walk(&mut |_| nodes += 1);
        nodes > MOST_IN_VECTORS
    }

    /// A function with the parameters as they were written, which runs one item on the host.
    pub(crate) fn on_host(
        &self,
        head: TokenStream,
        generics: TokenStream,
        bounds: TokenStream,
    ) -> TokenStream {
        let (cx, name, output, turbofish) =
            (local("cx"), self.name(), &self.signature.output, self.turbofish());
        let (library, inline) = (&self.library, inline());
        let params = self.signature.params.iter().map(|param| {
            let (name, written) = (&param.name, &param.written);
            quote!(#name: #written)
        });
        let args = self.signature.params.iter().map(|param| {
            let (name, erased) = (&param.name, !param.form.is_table() && param.form != Form::ElementMut);
            if erased && is_reference(&param.written) { quote!(*#name) } else { quote!(#name) }
        });
        let ident = &self.syntax.sig.ident;
        let body =
            if self.is_kernel { quote!(__Body) } else { quote!(<#ident as #library::lang::KernelFn>::Body) };
        quote! {
            #inline
            #[track_caller]
            #[allow(dead_code, clippy::too_many_arguments)]
            #head #generics(#(#params),*) -> #output #bounds {
                let #cx = &#library::lang::Status::exact();
                #cx.or_panic(#name, #body::item #turbofish(#cx, #(#args),*))
            }
        }
    }

    /// Declares `__Body`, in a scope of its own that it shares with `users`.
    pub(crate) fn expand(&self, users: TokenStream) -> TokenStream {
        let library = &self.library;
        let names: Vec<Ident> = (0..self.body.callees.len()).map(|id| format_ident!("__Name{id}")).collect();
        // `#[kernel_fn]` gives a function's name to a type as well. Importing any other function
        // brings no type, so the name then means the outer one, whose error says what to do.
        let imports = self.body.callees.iter().zip(&names).enumerate().map(|(id, (path, name))| {
            let (callee, called, span) = (callee(id), called(id), path.span());
            let name = Ident::new(&name.to_string(), span);
            // In an import, rustc finds a name ambiguous if a macro defines it and a glob brings it in too. In a type
            // the user's own wins, so a helper may have the name of a function of the library's.
            let import = match path.is_ident("each") {
                true => quote_spanned!(span=> type #name = #path;),
                false => quote_spanned!(span=> #[allow(unused_imports)] use #path as #name;),
            };
            quote_spanned! {span=>
                #import
                type #callee = <#name as __lang::KernelFn<{ <#name as __lang::KernelFn>::MARKED }>>::Body;
                type #called = <#callee as __lang::Called<{ #callee::HELPERS_MUST_NOT_CALL_EACH_OTHER_IN_A_CIRCLE.is_apart() }>>::Version;
            }
        });
        let has_loops = self.body.root.any(&Expr::is_loop);
        let lints = self.attributes(&["allow", "warn", "deny"], true);
        let (summary, item, define) = (self.summary(has_loops), self.item(), self.define());
        let lanes = self.has_lanes().then(|| self.lanes(has_loops));
        let (apart, assumptions) = ((!self.is_kernel).then(|| self.apart()), &self.body.assumptions);
        quote! {
            #[allow(clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
            #[allow(dead_code, private_interfaces, private_bounds, unreachable_pub, missing_debug_implementations)]
            #[allow(unused_parens, unused_braces, unused_labels, unused_mut, unreachable_code, path_statements)]
            #[allow(redundant_semicolons, unused_qualifications, unused_assignments)]
            #(#lints)*
            const _: () = {
                use #library::lang as __lang;
                #[allow(unused_imports)]
                use __lang::{OwnFields as _, UnprobedFields as _};
                #(type #names = __lang::PlainFunction;)*
                const _: () = {
                    #(#imports)*

                    #[doc(hidden)]
                    pub struct __Body;

                    impl __Body {
                        #summary
                        #item
                        #[allow(warnings, overflowing_literals)]
                        #define
                    }

                    #[allow(warnings, overflowing_literals)]
                    impl __Body {
                        #lanes

                        fn names_mean_what_was_assumed() { #assumptions }
                    }

                    #apart

                    #users
                };
            };
        }
    }

    /// The parameters of the scalar expansion, under these names.
    fn parameters(&self, name: impl Fn(usize) -> TokenStream) -> TokenStream {
        let cx = local("cx");
        let params = self.signature.params.iter().enumerate().map(|(id, param)| {
            let (name, ty) = (name(id), &param.ty);
            if param.form == Form::ElementMut { quote!(#name: &mut #ty) } else { quote!(#name: #ty) }
        });
        quote!(#cx: &__lang::Status, #(#params),*)
    }

    /// The parameters and the body of the scalar expansion.
    fn scalar(&self) -> (TokenStream, TokenStream) {
        let mut scalar = Scalar::item(&self.body.variables);
        (self.parameters(|id| scalar.binding(id)), scalar.expr(&self.body.root))
    }

    /// The version of a helper that stays a function of its own.
    fn apart(&self) -> TokenStream {
        let (cx, inline, output, turbofish) =
            (local("cx"), inline(), &self.signature.output, self.turbofish());
        let (generics, _, bounds) = self.syntax.sig.generics.split_for_impl();
        let params = self.parameters(|id| parameter(id).to_token_stream());
        let args = (0..self.signature.params.len()).map(parameter);
        let lanes = self.has_lanes().then(|| self.lanes_after(TokenStream::new()));
        quote! {
            #[doc(hidden)]
            pub struct __Apart;

            #[allow(warnings)]
            impl __Apart {
                #[inline]
                pub fn item #generics(#params) -> #output #bounds {
                    __lang::apart(#inline move || __Body::item #turbofish(#cx, #(#args),*))
                }

                #lanes
            }

            impl __lang::Called<false> for __Body {
                type Version = __Body;
            }

            impl __lang::Called<true> for __Body {
                type Version = __Apart;
            }
        }
    }

    fn item(&self) -> TokenStream {
        let (cx, output) = (local("cx"), &self.signature.output);
        let inline = if self.is_long() { quote!(#[inline(never)]) } else { inline() };
        let (generics, _, bounds) = self.syntax.sig.generics.split_for_impl();
        let is_cold = !self.attributes(&["cold"], true).is_empty();
        let defer = is_cold.then(|| quote!(if #cx.defer() { return __lang::zeroed(); }));
        // With the user's span, the function's lines are the user's lines to a debugger.
        let ((params, body), span) = (self.scalar(), self.syntax.block.span());
        quote_spanned!(span=> #inline pub fn item #generics(#params) -> #output #bounds { #defer #body })
    }

    /// A constant that compiles only if `item` does. Its errors are `item`'s own, which rustc prints once.
    /// A constant in a type cannot be generic, so a generic function may get a type error twice.
    fn compiles(&self) -> TokenStream {
        if !self.syntax.sig.generics.params.is_empty() {
            return quote!(true);
        }
        let ((params, body), span, output) =
            (self.scalar(), self.syntax.block.span(), &self.signature.output);
        let copy = quote_spanned!(span=> |#params| -> #output { #body });
        quote!({ let _ = #copy; true })
    }

    fn define(&self) -> TokenStream {
        let (cx, name, output) = (local("cx"), self.name(), &self.signature.output);
        let (generics, _, bounds) = self.syntax.sig.generics.split_for_impl();
        let at = self.syntax.sig.ident.span().unwrap();
        let (file, line) = (at.file(), u32::try_from(at.line()).unwrap_or(1));
        let (statements, compiles) = (trace(&self.signature, &self.body), self.compiles());
        quote! {
            pub fn define #generics(#cx: &__lang::Tracer) -> __lang::FunctionId #bounds {
                #cx.expect(Self::SUMMARY);
                // It runs once, and optimising it for speed would take far longer than that.
                #cx.function::<#output>(#name, #file, #line, #[cold] #[inline(never)] |#cx| {
                    let #cx: &<__lang::Tracer as __lang::Provided<#compiles>>::Same = #cx;
                    #statements
                })
            }
        }
    }

    fn lanes(&self, has_loops: bool) -> TokenStream {
        if self.is_long() {
            return self.lanes_after(TokenStream::new());
        }
        let version = |lift_calls| lanes(&self.signature, &self.body, self.is_kernel, lift_calls);
        let (lifted, inlined) =
            ((!self.body.callees.is_empty()).then(|| version(true)), has_loops.then(|| version(false)));
        self.lanes_after(quote!(if const { Self::SUMMARY.helpers_loop } { #lifted } else { #inlined }))
    }

    /// The function `lanes`, which runs `item` for each lane unless `attempt` returns.
    fn lanes_after(&self, attempt: TokenStream) -> TokenStream {
        let [cx, mask, lane] = ["cx", "mask", "lane"].map(local);
        let (inline, output, turbofish) = (inline(), &self.signature.output, self.turbofish());
        let mut generics = self.syntax.sig.generics.clone();
        generics.params.insert(0, GenericParam::Lifetime(parse_quote!('__view)));
        let (generics, _, bounds) = generics.split_for_impl();
        let (params, args): (Vec<_>, Vec<_>) = (self.signature.params.iter().enumerate())
            .map(|(id, param)| match (parameter(id), param.ty_for(&quote!('__view))) {
                (name, ty) if param.form == Form::ElementMut => {
                    (quote!(#name: &mut __lang::Lanes<#ty>), quote!(&mut *#name.slot(#lane).whole()))
                }
                (name, ty) => (quote!(#name: impl Fn(usize) -> #ty), quote!(#name(#lane))),
            })
            .unzip();
        quote! {
            #inline
            pub fn lanes #generics(#cx: &__lang::Status, #mask: &__lang::Mask, #(#params),*) -> __lang::Lanes<#output>
            #bounds
            {
                #attempt
                #mask.each(#cx, #inline |#cx, #lane| Self::item #turbofish(#cx, #(#args),*))
            }
        }
    }
}

fn is_reference(ty: &Type) -> bool {
    match ty {
        Type::Group(inner) => is_reference(&inner.elem),
        Type::Paren(inner) => is_reference(&inner.elem),
        ty => matches!(ty, Type::Reference(_)),
    }
}

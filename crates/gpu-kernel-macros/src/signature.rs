//! Checks a function's signature and sorts its parameters by what they give access to.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::spanned::Spanned;
use syn::visit_mut::{VisitMut, visit_type_mut};
use syn::{Error, FnArg, GenericArgument, Generics, Ident, Pat, PathArguments};
use syn::{Result, ReturnType, Type, parse_quote};

use crate::generics;
use crate::names::receiver_type;

/// How a parameter or a variable is written. What follows from that for a job is the library's business.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    Value,
    /// `&T`.
    Element,
    /// `&mut T`.
    ElementMut,
    /// It sees the job's arrays or position, and is not data that can be stored.
    View(&'static View),
    /// `impl Fn(..)`, or a type parameter with that bound.
    Closure,
}

/// What the library calls the parts of one kind of view.
#[derive(PartialEq, Eq)]
pub(crate) struct View {
    /// Its type. That of `&[T]` is empty.
    pub(crate) name: &'static str,
    /// The trait of what a caller passes, if anything.
    pub(crate) takes: Option<&'static str>,
    pub(crate) writes: bool,
    /// The method of `Args` that passes it, and what in `views` gives it to an item on the CPU.
    pub(crate) method: &'static str,
    pub(crate) on_cpu: &'static str,
    /// The field of `Profile` that it sets.
    pub(crate) profile: &'static str,
}

#[rustfmt::skip]
static VIEWS: [View; 6] = [
    View { name: "",       takes: Some("Input"),   writes: false, method: "whole",   on_cpu: "Table",      profile: "" },
    View { name: "Index",  takes: None,            writes: false, method: "index",   on_cpu: "Positions",  profile: "positions" },
    View { name: "Window", takes: Some("Input"),   writes: false, method: "window",  on_cpu: "Windows",    profile: "windows" },
    View { name: "Row",    takes: Some("Rows"),    writes: false, method: "row",     on_cpu: "RowList",    profile: "rows" },
    View { name: "RowMut", takes: Some("RowsMut"), writes: true,  method: "row_mut", on_cpu: "RowListMut", profile: "rows" },
    View { name: "Bins",   takes: Some("InOut"),   writes: true,  method: "bins",    on_cpu: "Counters",   profile: "bins" },
];

impl Form {
    pub(crate) fn is_view(self) -> bool {
        matches!(self, Self::View(_))
    }

    /// Whether it is `&[T]`.
    pub(crate) fn is_table(self) -> bool {
        matches!(self, Self::View(view) if view.name.is_empty())
    }

    pub(crate) fn sets(self, profile: &str) -> bool {
        matches!(self, Self::View(view) if view.profile == profile)
    }

    pub(crate) fn is_row(self) -> bool {
        self.sets("rows")
    }

    pub(crate) fn is_row_mut(self) -> bool {
        self.is_row() && self.writes()
    }

    pub(crate) fn writes(self) -> bool {
        matches!(self, Self::ElementMut | Self::View(View { writes: true, .. }))
    }

    /// Whether it is a view whose type names that of its elements.
    fn has_elements(self) -> bool {
        matches!(self, Self::View(View { takes: Some(_), .. }))
    }
}

pub(crate) struct Param {
    pub(crate) pattern: Pat,
    /// The name in generated signatures: the user's, if the pattern is a name.
    pub(crate) name: Ident,
    pub(crate) form: Form,
    /// The type of the name in the body, where only `&[T]` keeps its reference.
    pub(crate) ty: Type,
    /// The `T` of a view, or else `ty`.
    pub(crate) element: Type,
    /// The `R` of a window, or the rule of bins.
    pub(crate) radius: Option<GenericArgument>,
    /// The parameters of a closure, as they were written. Its `ty` is its result.
    pub(crate) inputs: Vec<Type>,
    pub(crate) is_once: bool,
}

impl Param {
    pub(crate) fn is_receiver(&self) -> bool {
        self.name == "self"
    }

    /// `ty` with its lifetime named, where Rust does not let it be left out.
    pub(crate) fn ty_for(&self, lifetime: &TokenStream, lang: &TokenStream) -> TokenStream {
        let Self { ty, element, radius, .. } = self;
        match self.form {
            form if form.is_table() => quote!(&#lifetime [#element]),
            Form::View(View { name, takes: Some(_), .. }) => {
                let name = format_ident!("{name}");
                quote!(#lang::#name<#lifetime, #element, #radius>)
            }
            _ => quote!(#ty),
        }
    }
}

pub(crate) struct Signature {
    pub(crate) params: Vec<Param>,
    /// With a reference erased, unless it is a slice.
    pub(crate) output: Type,
    /// Those of the expansions, which have none for closures, and a name for the lifetime of the result.
    pub(crate) generics: Generics,
}

impl Signature {
    pub(crate) fn parse(signature: &syn::Signature) -> Result<Self> {
        let unsafety = if let syn::Safety::Unsafe(it) = signature.safety { Some(it.span) } else { None };
        let refused = [
            (signature.asyncness.map(|it| it.span), "cannot be `async`: remove it"),
            (unsafety, "cannot be `unsafe`: every access in it is checked"),
            (signature.abi.as_ref().map(Spanned::span), "cannot have an ABI: remove it"),
        ];
        if let Some((span, why)) = refused.into_iter().find_map(|(span, why)| Some((span?, why))) {
            return Err(Error::new(span, format!("kernel code {why}")));
        }
        let mut signature = signature.clone();
        generics::inline_closures(&mut signature);
        generics::name_anonymous(&mut signature);
        generics::name_result_lifetime(&mut signature);
        let output = match &signature.output {
            ReturnType::Default => parse_quote!(()),
            ReturnType::Type(_, written) => match sort(written)? {
                (Form::Value | Form::Element, ty) => ty,
                (form, ty) if form.is_table() => ty,
                _ => {
                    return Err(Error::new_spanned(
                        written,
                        "kernel code returns values and slices: return a copy",
                    ));
                }
            },
        };
        refuse_inner_references(&output)?;
        let params = signature.inputs.iter().enumerate().map(|(at, arg)| param(at, arg));
        Ok(Self { params: params.collect::<Result<_>>()?, output, generics: signature.generics })
    }

    /// Whether the result is a `bool`, a tuple or an `Option`, which no array can hold.
    pub(crate) fn returns_no_element(&self) -> bool {
        match &self.output {
            Type::Tuple(tuple) => !tuple.elems.is_empty(),
            Type::Path(it) => {
                it.path.is_ident("bool") || it.path.segments.last().is_some_and(|it| it.ident == "Option")
            }
            _ => false,
        }
    }

    pub(crate) fn has(&self, test: impl Fn(Form) -> bool) -> bool {
        self.params.iter().any(|param| test(param.form))
    }

    /// The type and constant parameters, as `::<T, N>`.
    pub(crate) fn turbofish(&self) -> TokenStream {
        let names = generics::names(&self.generics);
        if names.is_empty() { TokenStream::new() } else { quote!(::<#(#names),*>) }
    }
}

fn param(position: usize, arg: &FnArg) -> Result<Param> {
    let (pattern, written): (Pat, _) = match arg {
        FnArg::Typed(arg) => ((*arg.pat).clone(), &*arg.ty),
        FnArg::Receiver(it) => {
            let (mutability, ident) = (it.mutability, Ident::new("self", it.self_token.span));
            let name = syn::PatIdent { attrs: Vec::new(), by_ref: None, mutability, ident, subpat: None };
            (Pat::Ident(name), &receiver_type(it))
        }
    };
    let name = match &pattern {
        Pat::Ident(pattern) => pattern.ident.clone(),
        _ => format_ident!("argument_{position}"),
    };
    if let Some(closure) = generics::closure_bound(written) {
        let inputs = Vec::from_iter(closure.inputs.iter().map(|it| it.ty.clone()));
        if let Some(it) = inputs.iter().find(|it| {
            !sort(it).is_ok_and(|(form, _)| !form.writes() && (form.is_table() || !form.is_view()))
        }) {
            return Err(Error::new_spanned(
                it,
                "a closure that is passed on takes values and `&T`: return what it changes",
            ));
        }
        let ty = if let ReturnType::Type(_, ty) = &closure.output { sort(ty)?.1 } else { parse_quote!(()) };
        let is_once = generics::closure_trait(written).is_some_and(|it| it.ident == "FnOnce");
        return Ok(Param {
            pattern,
            name,
            form: Form::Closure,
            element: ty.clone(),
            ty,
            radius: None,
            inputs,
            is_once,
        });
    }
    let (form, ty) = match written {
        Type::Reference(it) if name == "self" => {
            (if it.mutability.is_some() { Form::ElementMut } else { Form::Element }, (*it.elem).clone())
        }
        _ if name == "self" => (Form::Value, written.clone()),
        _ => sort(written)?,
    };
    refuse_inner_references(&ty)?;
    let mut arguments = type_arguments(&ty).into_iter();
    let (element, radius) = match (form, arguments.next(), arguments.next()) {
        _ if !form.has_elements() => (ty.clone(), None),
        (_, _, None) if form.sets("windows") => {
            return Err(Error::new_spanned(
                ty,
                "give the element type and the radius, as in `Window<f32, 1>`",
            ));
        }
        (_, Some(GenericArgument::Type(element)), radius) => (element, radius),
        _ => return Err(Error::new_spanned(ty, "give the element type, as in `<u32>`")),
    };
    Ok(Param { pattern, name, form, ty, element, radius, inputs: Vec::new(), is_once: false })
}

/// `ty` with no references but slices, and where the first was.
pub(crate) fn erase_references(mut ty: Type) -> (Type, Option<Span>) {
    struct Erase(Option<Span>);

    impl VisitMut for Erase {
        fn visit_type_mut(&mut self, ty: &mut Type) {
            visit_type_mut(self, ty);
            if let Type::Reference(it) = ty
                && (it.mutability.is_some() || !matches!(*it.elem, Type::Slice(_)))
            {
                self.0.get_or_insert(it.and_token.span);
                *ty = (*it.elem).clone();
            }
        }

        fn visit_expr_mut(&mut self, _: &mut syn::Expr) {}
    }

    let mut erase = Erase(None);
    erase.visit_type_mut(&mut ty);
    (ty, erase.0)
}

pub(crate) fn refuse_inner_references(ty: &Type) -> Result<()> {
    let why = "in kernel code only a slice `&[T]` can be part of another type: hold a copy, or an index";
    erase_references(ty.clone()).1.map_or(Ok(()), |span| Err(Error::new(span, why)))
}

/// What stands in the brackets of a slice or of a generic type, less lifetimes.
fn type_arguments(ty: &Type) -> Vec<GenericArgument> {
    match ty {
        Type::Reference(reference) => type_arguments(&reference.elem),
        Type::Slice(slice) => vec![GenericArgument::Type((*slice.elem).clone())],
        Type::Path(path) => match path.path.segments.last().map(|last| &last.arguments) {
            Some(PathArguments::AngleBracketed(list)) => {
                list.args.iter().filter(|it| !matches!(it, GenericArgument::Lifetime(_))).cloned().collect()
            }
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}

/// What a written type gives access to, and the type that is left when references are erased.
pub(crate) fn sort(ty: &Type) -> Result<(Form, Type)> {
    let refuse = |why: &str| Err(Error::new_spanned(ty, why));
    let form = match ty {
        Type::Group(inner) => return sort(&inner.elem),
        Type::Paren(inner) => return sort(&inner.elem),
        Type::Reference(reference) => match (&*reference.elem, reference.mutability.is_some()) {
            (Type::Slice(_), false) => Form::View(&VIEWS[0]),
            (Type::Slice(_), true) => {
                return refuse("items cannot share a `&mut [T]`: use `&mut T`, `RowMut<T>` or `Bins<T>`");
            }
            (target, mutable) => {
                return Ok(match sort(target)? {
                    (Form::Value, ty) if mutable => (Form::ElementMut, ty),
                    (Form::Value, ty) => (Form::Element, ty),
                    view => view,
                });
            }
        },
        Type::Path(path) => {
            let last = path.path.segments.last().map(|it| it.ident.to_string()).unwrap_or_default();
            match last.as_str() {
                name if let Some(view) = VIEWS[1..].iter().find(|view| view.name == name) => Form::View(view),
                "Vec" | "String" | "str" | "Box" => return refuse(NO_HEAP),
                "u128" | "i128" => return refuse("devices have no 128-bit integers: use two `u64`"),
                "char" => return refuse("kernel code has no `char`: use `u32` or `u8`"),
                _ => Form::Value,
            }
        }
        Type::Array(_) | Type::Tuple(_) | Type::Infer(_) | Type::Macro(_) => Form::Value,
        Type::TraitObject(_) => return refuse("kernel code has no `dyn`: use an enum, or a type parameter"),
        _ => {
            return refuse("kernel code works on numbers, `bool`, arrays, slices, tuples, structs and enums");
        }
    };
    Ok((form, ty.clone()))
}

pub(crate) const NO_HEAP: &str = "kernel code cannot allocate: use an array `[T; N]`, or a `&[T]` parameter";
pub(crate) const PRIMITIVES: [&str; 13] =
    ["u8", "u16", "u32", "u64", "usize", "i8", "i16", "i32", "i64", "isize", "f32", "f64", "bool"];

//! Checks a function's signature and sorts its parameters by what they give access to.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::spanned::Spanned;
use syn::{Error, FnArg, GenericArgument, GenericParam, Ident, ItemFn, Pat, PathArguments};
use syn::{Result, ReturnType, Type, parse_quote};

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
    /// The type as the user wrote it.
    pub(crate) written: Type,
    /// The type of the name in the body, where only `&[T]` keeps its reference.
    pub(crate) ty: Type,
    /// The `T` of a view, or else `ty`.
    pub(crate) element: Type,
    /// The `R` of a window.
    pub(crate) radius: Option<GenericArgument>,
}

impl Param {
    /// `ty` with its lifetime named, where Rust does not let it be left out.
    pub(crate) fn ty_for(&self, lifetime: &TokenStream) -> TokenStream {
        let Self { ty, element, radius, .. } = self;
        match self.form {
            form if form.is_table() => quote!(&#lifetime [#element]),
            Form::View(View { name, takes: Some(_), .. }) => {
                let name = format_ident!("{name}");
                quote!(__lang::#name<#lifetime, #element, #radius>)
            }
            _ => quote!(#ty),
        }
    }
}

pub(crate) struct Signature {
    pub(crate) params: Vec<Param>,
    pub(crate) output: Type,
}

impl Signature {
    pub(crate) fn parse(function: &ItemFn) -> Result<Self> {
        let signature = &function.sig;
        let refused = [
            (signature.constness.map(|it| it.span), "cannot be `const`: remove it"),
            (signature.asyncness.map(|it| it.span), "cannot be `async`: remove it"),
            (signature.unsafety.map(|it| it.span), "cannot be `unsafe`: every access in it is checked"),
            (signature.abi.as_ref().map(Spanned::span), "cannot have an ABI: remove it"),
        ];
        if let Some((span, why)) = refused.into_iter().find_map(|(span, why)| Some((span?, why))) {
            return Err(Error::new(span, format!("kernel code {why}")));
        }
        if let Some(it) = signature.generics.params.iter().find(|it| matches!(it, GenericParam::Lifetime(_)))
        {
            return Err(Error::new_spanned(it, "kernel code cannot name lifetimes: leave them out"));
        }
        let output = match &signature.output {
            ReturnType::Default => parse_quote!(()),
            ReturnType::Type(_, ty) => (**ty).clone(),
        };
        if sort(&output)?.0 != Form::Value {
            return Err(Error::new_spanned(output, "kernel code returns values, not references or views"));
        }
        let params = signature.inputs.iter().enumerate().map(|(at, arg)| param(at, arg));
        Ok(Self { params: params.collect::<Result<_>>()?, output })
    }

    pub(crate) fn has(&self, test: impl Fn(Form) -> bool) -> bool {
        self.params.iter().any(|param| test(param.form))
    }
}

fn param(position: usize, arg: &FnArg) -> Result<Param> {
    let FnArg::Typed(arg) = arg else {
        return Err(Error::new_spanned(arg, "kernel code has no methods: write a free function"));
    };
    let name = match &*arg.pat {
        Pat::Ident(pattern) => pattern.ident.clone(),
        _ => format_ident!("argument_{position}"),
    };
    let (form, ty) = sort(&arg.ty)?;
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
    Ok(Param { pattern: (*arg.pat).clone(), name, form, written: (*arg.ty).clone(), ty, element, radius })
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
                "Vec" | "String" | "str" => return refuse(NO_HEAP),
                "Option" | "Result" => return refuse(NO_ENUMS),
                "u128" | "i128" => return refuse("devices have no 128-bit integers: use two `u64`"),
                "char" => return refuse("kernel code has no `char`: use `u32` or `u8`"),
                _ => Form::Value,
            }
        }
        Type::Array(_) | Type::Tuple(_) | Type::Infer(_) | Type::Macro(_) => Form::Value,
        _ => return refuse("kernel code works on numbers, `bool`, arrays, tuples and `Pod` structs"),
    };
    Ok((form, ty.clone()))
}

pub(crate) const NO_HEAP: &str = "kernel code cannot allocate: use an array `[T; N]`, or a `&[T]` parameter";
pub(crate) const NO_ENUMS: &str =
    "kernel code has no `Option`, `Result` or other enums: use a flag or an integer";

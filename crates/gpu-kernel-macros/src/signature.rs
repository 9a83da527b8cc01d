//! Checks a function's signature and sorts its parameters by what they give access to.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::spanned::Spanned;
use syn::{Error, FnArg, GenericArgument, GenericParam, Ident, ItemFn, Pat, PathArguments};
use syn::{Result, ReturnType, Type, parse_quote};

/// What a parameter or a variable stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Value,
    Element,
    ElementMut,
    Table,
    Index,
    Window,
    Row,
    RowMut,
    Bins,
}

impl Access {
    /// Whether it is a view of the job's arrays or position, and not data that can be stored.
    pub(crate) fn is_view(self) -> bool {
        !matches!(self, Self::Value | Self::Element | Self::ElementMut)
    }

    pub(crate) fn is_row(self) -> bool {
        matches!(self, Self::Row | Self::RowMut)
    }
}

pub(crate) struct Param {
    pub(crate) pattern: Pat,
    /// The name in generated signatures: the user's, if the pattern is a name.
    pub(crate) name: Ident,
    pub(crate) access: Access,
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
        match self.access {
            Access::Table => quote!(&#lifetime [#element]),
            Access::Window => quote!(__lang::Window<#lifetime, #element, #radius>),
            Access::Row => quote!(__lang::Row<#lifetime, #element>),
            Access::RowMut => quote!(__lang::RowMut<#lifetime, #element>),
            Access::Bins => quote!(__lang::Bins<#lifetime, #element>),
            Access::Value | Access::Element | Access::ElementMut | Access::Index => quote!(#ty),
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
        if sort(&output)?.0 != Access::Value {
            return Err(Error::new_spanned(output, "kernel code returns values, not references or views"));
        }
        let params = signature.inputs.iter().enumerate().map(|(at, arg)| param(at, arg));
        Ok(Self { params: params.collect::<Result<_>>()?, output })
    }

    pub(crate) fn has(&self, test: impl Fn(Access) -> bool) -> bool {
        self.params.iter().any(|param| test(param.access))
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
    let (access, ty) = sort(&arg.ty)?;
    let mut arguments = type_arguments(&ty).into_iter();
    let (element, radius) = match (access, arguments.next(), arguments.next()) {
        (Access::Value | Access::Element | Access::ElementMut | Access::Index, ..) => (ty.clone(), None),
        (Access::Window, _, None) => {
            return Err(Error::new_spanned(
                ty,
                "give the element type and the radius, as in `Window<f32, 1>`",
            ));
        }
        (_, Some(GenericArgument::Type(element)), radius) => (element, radius),
        _ => return Err(Error::new_spanned(ty, "give the element type, as in `<u32>`")),
    };
    Ok(Param { pattern: (*arg.pat).clone(), name, access, written: (*arg.ty).clone(), ty, element, radius })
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
pub(crate) fn sort(ty: &Type) -> Result<(Access, Type)> {
    let refuse = |why: &str| Err(Error::new_spanned(ty, why));
    let access = match ty {
        Type::Group(inner) => return sort(&inner.elem),
        Type::Paren(inner) => return sort(&inner.elem),
        Type::Reference(reference) => match (&*reference.elem, reference.mutability.is_some()) {
            (Type::Slice(_), false) => Access::Table,
            (Type::Slice(_), true) => {
                return refuse("items cannot share a `&mut [T]`: use `&mut T`, `RowMut<T>` or `Bins<T>`");
            }
            (target, mutable) => {
                return Ok(match sort(target)? {
                    (Access::Value, ty) if mutable => (Access::ElementMut, ty),
                    (Access::Value, ty) => (Access::Element, ty),
                    view => view,
                });
            }
        },
        Type::Path(path) => {
            let last = path.path.segments.last().map(|it| it.ident.to_string()).unwrap_or_default();
            match last.as_str() {
                "Index" => Access::Index,
                "Window" => Access::Window,
                "Row" => Access::Row,
                "RowMut" => Access::RowMut,
                "Bins" => Access::Bins,
                "Vec" | "String" | "str" => return refuse(NO_HEAP),
                "Option" | "Result" => return refuse(NO_ENUMS),
                "u128" | "i128" => return refuse("devices have no 128-bit integers: use two `u64`"),
                "char" => return refuse("kernel code has no `char`: use `u32` or `u8`"),
                _ => Access::Value,
            }
        }
        Type::Array(_) | Type::Tuple(_) | Type::Infer(_) | Type::Macro(_) => Access::Value,
        _ => return refuse("kernel code works on numbers, `bool`, arrays, tuples and `Pod` structs"),
    };
    Ok((access, ty.clone()))
}

pub(crate) const NO_HEAP: &str = "kernel code cannot allocate: use an array `[T; N]`, or a `&[T]` parameter";
pub(crate) const NO_ENUMS: &str =
    "kernel code has no `Option`, `Result` or other enums: use a flag or an integer";

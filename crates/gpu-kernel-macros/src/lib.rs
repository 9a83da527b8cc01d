//! The procedural macros of gpu-kernel. Use them through gpu-kernel, gpu-sched or gpu-mpi.
//!
//! One front end (`lower`) turns a function into a small `tree`. From that, `scalar` writes Rust for
//! one item, `lanes` writes Rust for many items at once, and `trace` writes Rust that builds the IR
//! for devices. A macro sees no types, so all three leave them for rustc to infer.

mod declaration;
mod function;
mod helper;
mod kernel;
mod lanes;
mod lower;
mod names;
mod overwrite;
mod scalar;
mod signature;
mod trace;
mod tree;

use proc_macro::{Delimiter, Group, TokenStream, TokenTree};
use quote::quote;
use syn::parse::Parser;
use syn::spanned::Spanned;
use syn::{Error, Path, Result, parse_quote};

use crate::function::Function;

fn attribute(mut root: Path, is_kernel: bool, options: TokenStream, item: TokenStream) -> TokenStream {
    let mut fast = false;
    let option = syn::meta::parser(|option| {
        match option.path.get_ident() {
            Some(name) if name == "fast" && is_kernel => fast = true,
            Some(name) if name == "crate" => root = option.value()?.parse()?,
            _ if is_kernel => return Err(option.error("the options are `fast` and `crate = path`")),
            _ => return Err(option.error("the only option is `crate = path`; `fast` goes on the kernel")),
        }
        Ok(())
    });
    let options = option.parse(options);
    let syntax = match syn::parse(with_plain_labels(item.clone()).unwrap_or(item)) {
        Ok(syn::Item::Fn(syntax)) => syntax,
        Ok(other) => {
            return Error::new(other.span(), "this attribute goes on a function").into_compile_error().into();
        }
        // syn refuses a few things that rustc takes, such as the pattern `[..0, x]`, and says which.
        Err(error) => return error.into_compile_error().into(),
    };
    let expand = |syntax| -> Result<_> {
        options?;
        let function = Function::new(syntax, &root, is_kernel)?;
        if is_kernel { kernel::expand(&function, fast) } else { Ok(helper::expand(&function)) }
    };
    let (visibility, name) = (syntax.vis.clone(), syntax.sig.ident.clone());
    expand(syntax).unwrap_or_else(|error| stand_in(&visibility, &name, error)).into()
}

/// `tokens` without the invisible brackets that `macro_rules!` puts around a label, which syn cannot parse; or nothing
/// if there are none.
fn with_plain_labels(tokens: TokenStream) -> Option<TokenStream> {
    let mut is_changed = false;
    let tokens = tokens.into_iter().map(|token| {
        let TokenTree::Group(group) = &token else { return token.into() };
        let plain = match &Vec::from_iter(group.stream())[..] {
            [TokenTree::Punct(mark), _] if *mark == '\'' && group.delimiter() == Delimiter::None => {
                Some(group.stream())
            }
            _ => with_plain_labels(group.stream()).map(|inner| {
                let mut plain = Group::new(group.delimiter(), inner);
                plain.set_span(group.span());
                TokenTree::from(plain).into()
            }),
        };
        is_changed |= plain.is_some();
        plain.unwrap_or_else(|| token.into())
    });
    Some(tokens.collect()).filter(|_| is_changed)
}

/// Reports `error`, and declares the function's name as a failed import, so that rustc says nothing
/// more about the places that use it.
fn stand_in(visibility: &syn::Visibility, name: &syn::Ident, error: Error) -> proc_macro2::TokenStream {
    let error = error.into_compile_error();
    let module = quote::format_ident!("__refused_{}", name);
    quote! {
        mod #module { #error }
        #[allow(unused_imports)]
        #visibility use #module::#name;
    }
}

fn derive(mut root: Path, item: TokenStream) -> TokenStream {
    let expand = || {
        let input: syn::DeriveInput = syn::parse(item)?;
        for attribute in input.attrs.iter().filter(|it| it.path().is_ident("c_struct")) {
            attribute.parse_nested_meta(|option| {
                if !option.path.is_ident("crate") {
                    return Err(option.error("the only option is `crate = path`"));
                }
                root = option.value()?.parse()?;
                Ok(())
            })?;
        }
        declaration::expand(&input, &root)
    };
    expand().unwrap_or_else(Error::into_compile_error).into()
}

/// An expansion must name a crate that the user depends on, so each crate that offers the macros
/// re-exports a set of its own.
macro_rules! macros {
    ($root:ident: $kernel:ident, $kernel_fn:ident, $derive:ident as $function:ident) => {
        /// Makes a function that describes one item into a kernel for CPU threads, CUDA and OpenCL.
        ///
        /// Calling the function then describes a job, and `name::item(..)` runs one item on the spot.
        ///
        /// | Parameter | The item gets | The caller passes |
        /// |---|---|---|
        /// | `x: T` | the same value as every item | a value |
        /// | `x: &T`, `x: &mut T` | its own element | an array |
        /// | `x: &[T]` | the whole array | an array |
        /// | `at: Index` | its position | nothing |
        /// | `w: Window<T, R>` | its neighbours within `R` | an array |
        /// | `r: Row<T>`, `r: RowMut<T>` | its own run of elements | an array, or ragged rows |
        /// | `h: Bins<T>` | a table that it can only add to | a mutable array |
        ///
        /// The body is a subset of Rust, which `docs/kernels.md` lists; anything else is a compile
        /// error. It gives the same bits and the same failures on every device: integers wrap, shifts
        /// mask, casts saturate, and a bad index or a division by zero is an error of the job.
        ///
        /// `#[kernel(fast)]` trades the same bits for each device's own math functions and fused
        /// multiply-adds. `#[kernel(crate = path)]` names the library if it has been renamed.
        #[proc_macro_attribute]
        pub fn $kernel(options: TokenStream, item: TokenStream) -> TokenStream {
            attribute(parse_quote!(::$root), true, options, item)
        }

        /// Lets kernels call a function, from any module or crate. Its body is in the kernel language.
        ///
        /// It stays an ordinary function on the host, where it has a kernel's arithmetic and panics
        /// if an item would fail. One of the shape `(T, T) -> T` is also a reduction, for `.reduce`.
        ///
        /// Mark a long, rarely called helper `#[cold]`: the CPU's vector loops then leave it out, and
        /// run the items that do call it again, one by one.
        #[proc_macro_attribute]
        pub fn $kernel_fn(options: TokenStream, item: TokenStream) -> TokenStream {
            attribute(parse_quote!(::$root), false, options, item)
        }

        /// Implements the trait `CStruct`, which gives a `Pod` struct's declaration in C.
        ///
        /// `#[c_struct(crate = path)]` names the library if it has been renamed.
        #[proc_macro_derive($derive, attributes(c_struct))]
        pub fn $function(item: TokenStream) -> TokenStream {
            derive(parse_quote!(::$root), item)
        }
    };
}

macros!(gpu_kernel: kernel, kernel_fn, CStruct as c_struct);
macros!(gpu_sched: sched_kernel, sched_kernel_fn, SchedCStruct as sched_c_struct);
macros!(gpu_mpi: mpi_kernel, mpi_kernel_fn, MpiCStruct as mpi_c_struct);

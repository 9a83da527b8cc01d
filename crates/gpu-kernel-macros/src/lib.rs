//! The procedural macros of gpu-kernel. Use them through gpu-kernel, gpu-sched or gpu-mpi.
//!
//! One front end (`lower`) turns a function into a small `tree`. From that, `scalar` writes Rust for
//! one item, `lanes` writes Rust for many items at once, and `trace` writes Rust that builds the IR
//! for devices. A macro sees no types, so all three leave them for rustc to infer.

mod declaration;
mod function;
mod generics;
mod head;
mod helper;
mod kernel;
mod kernel_type;
mod known;
mod lanes;
mod lower;
mod method;
mod names;
mod overwrite;
mod scalar;
mod signature;
mod trace;
mod traits;
mod tree;

use proc_macro::{Delimiter, Group, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::Parser;
use syn::spanned::Spanned;
use syn::{Error, Item, Path, Result, parse_quote};

use crate::function::{Function, Home, Setting};

fn lang(root: &Path) -> proc_macro2::TokenStream {
    quote!(#root::__private::lang)
}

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
    let (options, lang) = (option.parse(options), lang(&root));
    // syn refuses a few things that rustc takes, such as the pattern `[..0, x]`, and says which.
    let item = match syn::parse::<Item>(with_plain_labels(item.clone()).unwrap_or(item)) {
        Ok(item) => item,
        Err(error) => return error.into_compile_error().into(),
    };
    let expanded = options.and_then(|()| match item.clone() {
        Item::Fn(syntax) if is_kernel => kernel::expand(&free(syntax, Home::Kernel, lang, false)?, fast),
        Item::Fn(syntax) => Ok(helper::expand(&free(syntax, Home::Helper, lang, false)?)),
        _ if is_kernel => Err(Error::new(item.span(), "this attribute goes on a function")),
        Item::Impl(block) if block.trait_.is_some() => traits::implement(block, &lang, false),
        Item::Impl(block) => method::expand(block, &lang, None),
        Item::Trait(block) => traits::declare(block, &lang),
        _ => Err(Error::new(item.span(), "this attribute goes on a function, an `impl` or a trait")),
    });
    let refused = |error: Error| match &item {
        Item::Fn(syntax) => stand_in(&syntax.vis, &syntax.sig.ident, error),
        _ => [error.into_compile_error(), item.to_token_stream()].into_iter().collect(),
    };
    expanded.unwrap_or_else(refused).into()
}

fn free(
    mut syntax: syn::ItemFn,
    home: Home,
    lang: proc_macro2::TokenStream,
    is_library: bool,
) -> Result<Function> {
    function::prepare(&mut syntax.attrs, &mut syntax.sig, &syntax.block.to_token_stream(), &lang);
    Function::new(
        syntax,
        Setting { lang, home, generics: Default::default(), is_operator: false, is_library },
    )
}

/// As `#[kernel_fn]`, for gpu-kernel itself to give kernel code the functions, methods and operators of other crates.
///
/// On `impl Name for Type`, it implements the operator of that name, or else declares a trait that has the methods.
/// Bodies can write `operation!(name(..))`. A function can be marked `#[inline]`, to become statements of its caller in
/// the IR, or, if it is a method that uses each parameter once and in order, `#[direct]`, to become an expression.
#[proc_macro_attribute]
pub fn library(_: TokenStream, item: TokenStream) -> TokenStream {
    let lang = lang(&parse_quote!(::gpu_kernel));
    let expanded = syn::parse::<Item>(item).and_then(|item| match item {
        Item::Fn(syntax) => Ok(helper::expand(&free(syntax, Home::Helper, lang, true)?)),
        Item::Impl(mut block) => match block.trait_.as_ref().and_then(|it| it.0.get_ident()).cloned() {
            Some(name) if name.to_string().ends_with("Methods") => {
                block.trait_ = None;
                method::expand(block, &lang, Some(name))
            }
            _ => traits::implement(block, &lang, true),
        },
        other => Err(Error::new(other.span(), "this attribute goes on a function or an `impl`")),
    });
    expanded.unwrap_or_else(Error::into_compile_error).into()
}

/// Declares, for gpu-kernel itself, the trait whose errors name a common method that a type lacks.
#[proc_macro]
pub fn missing_methods(_: TokenStream) -> TokenStream {
    known::all_fallbacks(&lang(&parse_quote!(::gpu_kernel))).into()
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

fn derive(mut root: Path, attribute: &str, item: TokenStream) -> TokenStream {
    let mut expand = || {
        let (input, mut has_own_eq) = (syn::parse::<syn::DeriveInput>(item.clone())?, false);
        let is_c_struct = attribute == "c_struct";
        for attribute in input.attrs.iter().filter(|it| it.path().is_ident(attribute)) {
            attribute.parse_nested_meta(|option| {
                match option.path.get_ident() {
                    Some(name) if name == "crate" => root = option.value()?.parse()?,
                    Some(name) if name == "own_eq" && !is_c_struct => has_own_eq = true,
                    _ if is_c_struct => return Err(option.error("the only option is `crate = path`")),
                    _ => return Err(option.error("the options are `own_eq` and `crate = path`")),
                }
                Ok(())
            })?;
        }
        if is_c_struct {
            declaration::expand(&input, &root)
        } else {
            kernel_type::expand(&input, &lang(&root), has_own_eq)
        }
    };
    expand().unwrap_or_else(Error::into_compile_error).into()
}

/// An expansion must name a crate that the user depends on, so each crate that offers the macros
/// re-exports a set of its own.
macro_rules! macros {
    ($root:ident: $kernel:ident, $kernel_fn:ident, $derive:ident as $function:ident, $kernel_type:ident as $type_function:ident) => {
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
        /// The body is a subset of Rust, which the page `gpu_sched::language` describes; anything else is a
        /// compile error. It gives the same bits and the same failures on every device: integers wrap, shifts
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
        /// On an `impl` or a trait, it does so for every function there: methods, associated functions and operators.
        /// A marked trait has `Copy` as a supertrait, and each `impl` of it must be marked too.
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
            derive(parse_quote!(::$root), "c_struct", item)
        }

        /// Implements the trait `KernelType`, which lets kernel code use an enum, or a struct that is not `Pod`.
        ///
        /// `#[kernel_type(crate = path)]` names the library if it has been renamed.
        #[proc_macro_derive($kernel_type, attributes(kernel_type))]
        pub fn $type_function(item: TokenStream) -> TokenStream {
            derive(parse_quote!(::$root), "kernel_type", item)
        }
    };
}

macros!(gpu_kernel: kernel, kernel_fn, CStruct as c_struct, KernelType as kernel_type);
macros!(gpu_sched: sched_kernel, sched_kernel_fn, SchedCStruct as sched_c_struct, SchedKernelType as sched_kernel_type);
macros!(gpu_mpi: mpi_kernel, mpi_kernel_fn, MpiCStruct as mpi_c_struct, MpiKernelType as mpi_kernel_type);

//! What the macro assumes of a method from its name. rustc still finds the method, and none of this changes a result.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::Ident;

use crate::names::finder;

/// The methods of numbers and views, by their number of operands. Their receivers are never lent, as those can lie
/// behind a `Deref` with no `DerefMut`, or in a packed struct.
const BY_VALUE: [&str; 4] = [
    "abs signum unsigned_abs count_ones count_zeros leading_zeros trailing_zeros swap_bytes reverse_bits \
     is_power_of_two sqrt recip floor ceil trunc round round_ties_even fract to_bits is_nan is_finite \
     is_infinite is_sign_negative is_sign_positive exp exp2 ln log2 sin cos tan tanh erf len is_empty \
     flat x y z wrapping_neg wrapping_abs checked_neg checked_abs overflowing_neg overflowing_abs exp_m1 log10 \
     ln_1p cbrt asin acos atan sinh cosh asinh acosh atanh sin_cos to_radians to_degrees is_normal is_subnormal \
     next_up next_down",
    "min max rem_euclid div_euclid div_ceil abs_diff saturating_add saturating_sub pow rotate_left \
     rotate_right is_multiple_of copysign powf powi atan2 wrapping_add wrapping_sub wrapping_mul wrapping_div \
     wrapping_rem wrapping_shl wrapping_shr saturating_mul checked_add checked_sub checked_mul checked_div \
     checked_rem checked_div_euclid checked_rem_euclid checked_shl checked_shr checked_pow overflowing_add \
     overflowing_sub overflowing_mul overflowing_div overflowing_rem overflowing_shl overflowing_shr \
     overflowing_pow hypot midpoint",
    "clamp mul_add get add",
    "get3",
];

/// The rounded functions, which are long.
const MATH: &str = "exp exp2 ln log2 sin cos tan tanh erf powf powi atan2 asin acos atan sinh cosh asinh acosh atanh \
                    cbrt log10 ln_1p exp_m1 hypot sin_cos log";

/// Other functions that seldom have a loop, and are best inlined into a lane's code.
const SHORT: &str = "new splat of from_bits width height depth to_radians to_degrees is_some is_none is_ok is_err \
                     unwrap_or then_some ok copied first last dot cross length length_squared length_recip normalize \
                     normalize_or_zero distance distance_squared lerp reflect extend truncate min_element \
                     max_element element_sum to_array from_array norm norm_sqr conj to_f32 from_f32 \
                     w normalize_or try_normalize refract project_onto any_orthonormal_pair element_product \
                     cmpeq cmpne cmplt cmple cmpgt cmpge any all select with_x with_y with_z with_w xy xz yz xyz perp \
                     perp_dot as_vec2 as_vec3 as_ivec2 as_ivec3 as_uvec2 as_uvec3 from_cols transpose mul_vec3 \
                     from_quat from_xyzw conjugate transform_point3 transform_vector3 project_point3 \
                     from_diagonal from_rotation_z from_polar to_polar arg inv scale unscale to_f64 from_f64";

/// The free functions of glam that the library has a helper for.
const OF_GLAM: &str = "vec2 vec3 vec3a vec4 dvec2 dvec3 dvec4 ivec2 ivec3 ivec4 uvec2 uvec3 uvec4 i64vec2 i64vec3 \
                       i64vec4 u64vec2 u64vec3 u64vec4 quat dquat";

fn has(list: &str, name: &Ident) -> bool {
    list.split(' ').any(|known| name == known)
}

pub(crate) fn is_by_value(method: &Ident, operands: usize) -> bool {
    BY_VALUE.get(operands - 1).is_some_and(|list| has(list, method))
}

/// Whether a function is taken for glam's if it is not a helper. `ends` is its path, last name first.
pub(crate) fn is_of_glam(ends: &[&Ident]) -> bool {
    cfg!(feature = "glam") && has(OF_GLAM, ends[0]) && ends.get(1).is_none_or(|module| *module == "glam")
}

pub(crate) fn is_math(method: &Ident) -> bool {
    has(MATH, method)
}

/// Whether a function of this name has no version in lanes.
pub(crate) fn is_short(name: &Ident) -> bool {
    BY_VALUE.iter().chain([&MATH, &SHORT]).any(|list| has(list, name))
}

/// [`fallbacks`] for the names above, which the library declares once.
pub(crate) fn all_fallbacks(lang: &TokenStream) -> TokenStream {
    let names = BY_VALUE.iter().chain([&MATH, &SHORT]).flat_map(|list| list.split(' '));
    let names = std::collections::BTreeSet::from_iter(names);
    fallbacks(&Vec::from_iter(names.into_iter().map(|name| Ident::new(name, Span::call_site()))), lang)
}

/// A trait with the finders of these methods, which rustc tries last, and whose errors say what to do.
pub(crate) fn fallbacks(methods: &[Ident], lang: &TokenStream) -> TokenStream {
    if methods.is_empty() {
        return TokenStream::new();
    }
    let traits =
        Vec::from_iter(methods.iter().map(|name| format_ident!("has_{}", name, span = Span::call_site())));
    let messages = methods.iter().map(|name| format!("kernel code has no method `{name}` for `{{Self}}`"));
    let finders = methods
        .iter()
        .map(|name| finder(&Ident::new(&name.to_string().replace("r#", ""), Span::call_site())));
    quote! {
        #(
            #[diagnostic::on_unimplemented(
                message = #messages,
                note = "for a method of your own, put `#[kernel_fn]` on its `impl` and on its trait, and have that in scope",
                note = "for any other, write a `#[kernel_fn]` helper"
            )]
            #[allow(non_camel_case_types)]
            pub trait #traits { type Method: #lang::Method; }

            // Otherwise rustc would suggest implementing it.
            #[diagnostic::do_not_recommend]
            impl #traits for #lang::NoMethod { type Method = Self; }
        )*
        pub trait KernelMethods {
            type Receiver;
            #(
                fn #finders(&mut self) -> <Self::Receiver as #traits>::Method where Self::Receiver: #traits {
                    #lang::Method::THE
                }
            )*
        }
        impl<__T> KernelMethods for &__T { type Receiver = __T; }
    }
}

/// The `None` that no name of the user's can hide.
pub(crate) fn none() -> syn::Path {
    syn::parse_quote!(::core::option::Option::None)
}

/// Whether `path` is [`none`].
pub(crate) fn is_none(path: &syn::Path) -> bool {
    let names = path.segments.iter().filter(|it| it.arguments.is_none()).map(|it| &it.ident);
    path.leading_colon.is_some() && names.eq(["core", "option", "Option", "None"])
}

//! Lowers calls: built-in methods, associated functions and `#[kernel_fn]` helpers.

use quote::quote;
use syn::spanned::Spanned;
use syn::{Error, Expr as Syn, Ident, PathArguments, Result, Type, parse_quote};

use super::{Lowering, bare, is_capitalised};
use crate::signature::{Form, NO_ENUMS, NO_HEAP};
use crate::tree::{Expr, Kind};

/// The methods whose operation has the same name, by their number of operands.
const METHODS: [&str; 4] = [
    "abs signum unsigned_abs count_ones count_zeros leading_zeros trailing_zeros swap_bytes reverse_bits \
     is_power_of_two sqrt recip floor ceil trunc round round_ties_even fract to_bits is_nan is_finite \
     is_infinite is_sign_negative is_sign_positive exp exp2 ln log2 sin cos tan tanh erf len is_empty \
     flat x y z",
    "min max rem_euclid div_euclid div_ceil abs_diff saturating_add saturating_sub pow rotate_left \
     rotate_right is_multiple_of copysign powf powi atan2",
    "clamp mul_add get",
    "get3",
];

/// The methods whose operation has another name: method, operation, operands.
const RENAMED: [(&str, &str, usize); 11] = [
    ("wrapping_add", "add", 2),
    ("wrapping_sub", "sub", 2),
    ("wrapping_mul", "mul", 2),
    ("wrapping_div", "div", 2),
    ("wrapping_rem", "rem", 2),
    ("wrapping_shl", "shl", 2),
    ("wrapping_shr", "shr", 2),
    ("wrapping_neg", "wrapping_neg", 1),
    ("wrapping_abs", "abs", 1),
    ("into", "from", 1),
    ("add", "add_to_bin", 3),
];

const PRIMITIVES: [&str; 13] =
    ["u8", "u16", "u32", "u64", "usize", "i8", "i16", "i32", "i64", "isize", "f32", "f64", "bool"];

/// The operation behind a method that is given `operands`, the receiver among them.
fn operation(method: &Ident, operands: usize) -> Result<&'static str> {
    let plain = METHODS.iter().zip(1..).flat_map(|(names, n)| names.split(' ').map(move |it| (it, it, n)));
    let why = match plain.chain(RENAMED).find(|(name, ..)| method == name) {
        Some((_, name, expected)) if expected == operands => return Ok(name),
        Some(("get", ..)) => "`get` reads a `Window`, as `w.get(dx, dy)`: index arrays with `a[i]`".into(),
        Some((.., expected)) => format!("`{method}` takes {} argument(s) in kernel code", expected - 1),
        None if ["iter", "into_iter", "map", "sum", "fold"].iter().any(|name| method == name) => {
            "kernel code has no iterators: write a `for` loop".into()
        }
        None => {
            format!("`{method}` is not a method of the kernel language: write it as a `#[kernel_fn]` helper")
        }
    };
    Err(Error::new(method.span(), why))
}

impl Lowering<'_> {
    pub(super) fn method(&mut self, receiver: Expr, call: &syn::ExprMethodCall) -> Result<Expr> {
        let mut args = vec![receiver];
        let name = operation(&call.method, 1 + call.args.len())?;
        for arg in &call.args {
            args.push(self.expr(arg)?);
        }
        let span = call.method.span();
        if name == "is_empty" {
            return Ok(Expr::op("eq", [Expr::op("len", args, span), Kind::Const(quote!(0)).at(span)], span));
        }
        Ok(Expr::op(name, args, span))
    }

    pub(super) fn call(&mut self, call: &syn::ExprCall) -> Result<Expr> {
        let span = call.func.span();
        let refuse = |why: &str| Err(Error::new_spanned(&call.func, why));
        let mut path = match bare(&call.func) {
            Syn::Path(it) if it.qself.is_none() && !self.hides_function(&it.path) => {
                self.host_path(it.path.clone())
            }
            _ => {
                return refuse("kernel code calls `#[kernel_fn]` helpers by name: it has no function values");
            }
        };
        let names: Vec<Ident> = path.segments.iter().map(|segment| segment.ident.clone()).collect();
        match &names[..] {
            [.., last] if ["Some", "Ok", "Err"].iter().any(|name| last == name) => return refuse(NO_ENUMS),
            [.., last] if is_capitalised(last) => return Ok(self.numbered(Some(path), &call.args)?.at(span)),
            [.., owner, _] if ["Vec", "Box", "String"].iter().any(|name| owner == name) => {
                return refuse(NO_HEAP);
            }
            [.., owner, last] if is_capitalised(owner) || PRIMITIVES.iter().any(|name| owner == name) => {
                let owner = path.segments.iter().take(names.len() - 1);
                let colons = path.leading_colon;
                return self.associated(parse_quote!(#colons #(#owner)::*), last, call);
            }
            [only] if only == self.name => return refuse(NO_RECURSION),
            [module, last] if module == "self" && last == self.name => return refuse(NO_RECURSION),
            _ => {}
        }
        let last =
            path.segments.last_mut().map(|last| std::mem::replace(&mut last.arguments, PathArguments::None));
        let callee = self.callees.iter().position(|it| quote!(#it).to_string() == quote!(#path).to_string());
        let callee = callee.unwrap_or_else(|| {
            self.callees.push(path);
            self.callees.len() - 1
        });
        let args = call.args.iter().map(|arg| self.argument(arg)).collect::<Result<_>>()?;
        Ok(Kind::Call { callee, generics: quote!(#last), args }.at(span))
    }

    /// `f32::sqrt(x)`, `u64::from(x)`, `T::of(0.5)` and their like.
    fn associated(&mut self, owner: Type, function: &Ident, call: &syn::ExprCall) -> Result<Expr> {
        let span = function.span();
        let mut args = call.args.iter().map(|arg| self.expr(arg)).collect::<Result<Vec<_>>>()?;
        let constructor = ["from", "from_bits", "of"].into_iter().find(|name| function == name);
        if let (Some(name), 1) = (constructor, args.len()) {
            return Ok(Kind::Op { name, args, result: Some(owner.into()) }.at(span));
        }
        let name = operation(function, args.len()).map_err(|_| {
            let why = "kernel code cannot call this associated function: \
                       use a `#[kernel_fn]` helper, a struct literal or a `const`";
            Error::new_spanned(&call.func, why)
        })?;
        let receiver = Kind::Op { name: "same", args: vec![args.remove(0)], result: Some(owner.into()) };
        args.insert(0, receiver.at(span));
        Ok(Expr::op(name, args, span))
    }

    fn argument(&mut self, arg: &Syn) -> Result<Expr> {
        let (lowered, lent) = match bare(arg) {
            Syn::Reference(reference) if reference.mutability.is_some() => {
                let target = self.expr(&reference.expr)?;
                let lent = !self.form(&target).is_view();
                (target, lent)
            }
            other => {
                let value = self.expr(other)?;
                let lent = matches!(other, Syn::Path(_)) && self.form(&value) == Form::ElementMut;
                (value, lent)
            }
        };
        if lent && lowered.root().is_none() {
            return Err(Error::new_spanned(
                arg,
                "only a variable or a part of one can be lent: add a `let mut`",
            ));
        }
        Ok(if lent { Kind::Lend(lowered.into()).at(arg.span()) } else { lowered })
    }
}

const NO_RECURSION: &str = "kernel code cannot recurse: write a loop, with a local array as its stack";

//! Traces values that are known on the host.

use std::any::Any;

use bytemuck::NoUninit;

use super::{Tracer, Val};
use crate::lang::ir::{Expr, ExprKind, Scalar, Ty};
use crate::lang::number::Value;

/// A value whose bytes can be read, skipping any padding.
///
/// `How` only keeps the implementations apart, as a tuple might one day be `NoUninit`.
#[diagnostic::on_unimplemented(
    message = "kernel code cannot use a constant of type `{Self}`",
    note = "constants are numbers, `bool`, `Pod` arrays and structs, and tuples of those"
)]
pub trait Constant<How>: Value {
    fn write(&self, bytes: &mut [u8]);
}

#[derive(Debug)]
pub struct Whole;

#[diagnostic::do_not_recommend]
impl<T: NoUninit + Value> Constant<Whole> for T {
    fn write(&self, bytes: &mut [u8]) {
        bytes[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(self));
    }
}

macro_rules! tuples {
    ($(($($ty:ident $how:ident $at:tt),*))*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($how, $ty: Constant<$how>),*> Constant<($($how,)*)> for ($($ty,)*) {
            fn write(&self, bytes: &mut [u8]) {
                $(self.$at.write(&mut bytes[std::mem::offset_of!(Self, $at)..]);)*
            }
        }

        #[diagnostic::do_not_recommend]
        impl<$($how, $ty: Constant<$how>,)* const N: usize> Constant<[($($how,)*); N]> for [($($ty,)*); N] {
            fn write(&self, bytes: &mut [u8]) {
                for (position, tuple) in self.iter().enumerate() {
                    <_ as Constant<($($how,)*)>>::write(tuple, &mut bytes[position * size_of_val(tuple)..]);
                }
            }
        }
    )*};
}

tuples!((A P 0, B Q 1) (A P 0, B Q 1, C R 2) (A P 0, B Q 1, C R 2, D S 3));

impl Tracer {
    /// A literal, a `const` or a `const` block.
    pub fn constant<T: Constant<How>, How>(&self, value: T) -> Val<T> {
        self.literal(value).unwrap_or_else(|| {
            let mut bytes = vec![0; size_of::<T>()];
            value.write(&mut bytes);
            Val { known: Some(value), ..self.val(self.table(self.ty::<T>(), bytes)) }
        })
    }

    fn table(&self, ty: Ty, bytes: Vec<u8>) -> Expr {
        let (constants, entry) = (&mut self.program.borrow_mut().constants, (ty, bytes));
        let at = constants.iter().position(|known| *known == entry).unwrap_or_else(|| {
            constants.push(entry);
            constants.len() - 1
        });
        Expr::new(ExprKind::Constant(at), ty)
    }

    /// `value`, if it is a number or a `bool`.
    pub(super) fn literal<T: Value>(&self, value: T) -> Option<Val<T>> {
        let expr = literal(&value, Scalar::of::<T>()?)?;
        Some(Val { known: Some(value), ..self.val(expr) })
    }
}

fn literal(value: &dyn Any, scalar: Scalar) -> Option<Expr> {
    macro_rules! integer {
        ($($ty:ty),*) => {
            None$(.or(value.downcast_ref::<$ty>().map(|&value| value as i128)))*
        };
    }
    let single = value.downcast_ref::<f32>().map(|value| u64::from(value.to_bits()));
    match single.or(value.downcast_ref::<f64>().map(|value| value.to_bits())) {
        Some(bits) => Some(Expr::new(ExprKind::Float(bits), Ty::Scalar(scalar))),
        None => {
            Some(Expr::integer(integer!(bool, u8, u16, u32, u64, usize, i8, i16, i32, i64, isize)?, scalar))
        }
    }
}

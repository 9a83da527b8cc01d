//! Traces values that are known on the host.

use std::any::Any;

use bytemuck::{NoUninit, Zeroable};

use super::{Handle, Tracer, Val};
use crate::lang::ir::{Expr, ExprKind, Scalar, Ty};

/// A value whose bytes can be read, skipping any padding.
///
/// `How` only keeps the implementations apart, as a tuple might one day be `NoUninit`.
#[diagnostic::on_unimplemented(
    message = "kernel code cannot use a constant of type `{Self}`",
    note = "constants are numbers, `bool`, `Pod` arrays and structs, and tuples of those"
)]
pub trait Constant<How>: Copy + 'static {
    fn write(&self, bytes: &mut [u8]);
}

#[derive(Debug)]
pub struct Whole;

#[diagnostic::do_not_recommend]
impl<T: NoUninit + Zeroable> Constant<Whole> for T {
    fn write(&self, bytes: &mut [u8]) {
        bytes[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(self));
    }
}

macro_rules! tuples {
    ($($ty:ident $how:ident $at:tt)*;) => {};
    ($($ty:ident $how:ident $at:tt)*; $next:ident $next_how:ident $next_at:tt $($more:tt)*) => {
        tuples!(@one $($ty $how $at)* $next $next_how $next_at);
        tuples!($($ty $how $at)* $next $next_how $next_at; $($more)*);
    };
    (@one $($ty:ident $how:ident $at:tt)*) => {
        #[diagnostic::do_not_recommend]
        impl<$($how, $ty: Constant<$how>),*> Constant<($($how,)*)> for ($($ty,)*) {
            fn write(&self, bytes: &mut [u8]) {
                $(self.$at.write(&mut bytes[std::mem::offset_of!(Self, $at)..]);)*
            }
        }

        #[diagnostic::do_not_recommend]
        impl<$($how, $ty: Constant<$how>,)* const LEN: usize> Constant<[($($how,)*); LEN]> for [($($ty,)*); LEN] {
            fn write(&self, bytes: &mut [u8]) {
                for (position, tuple) in self.iter().enumerate() {
                    <_ as Constant<($($how,)*)>>::write(tuple, &mut bytes[position * size_of_val(tuple)..]);
                }
            }
        }
    };
}

tuples!(; A Ha 0 B Hb 1 C Hc 2 D Hd 3 E He 4 F Hf 5 G Hg 6 H Hh 7 I Hi 8 J Hj 9 K Hk 10 L Hl 11 M Hm 12 N Hn 13 O Ho 14 P Hp 15);

impl Tracer {
    /// A literal.
    #[inline(never)]
    pub fn constant<T: Constant<How>, How>(&self, value: T) -> Val<T> {
        self.constant_at(&value)
    }

    /// Where a `const`, a `static` or a `const` block is. It may be too large for a stack.
    #[inline(never)]
    pub fn constant_at<T: Constant<How>, How>(&self, value: &T) -> Val<T> {
        self.literal(value).unwrap_or_else(|| {
            let mut bytes = Vec::new();
            if self.measures.is_none() {
                bytes = vec![0; size_of::<T>()];
                value.write(&mut bytes);
            }
            let table = self.table(self.ty::<T>(), bytes);
            Val::new(self.frame().hold(table, true))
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
    pub(super) fn literal<T: 'static>(&self, value: &T) -> Option<Val<T>> {
        Some(Val { is_known: true, ..self.val(literal(value, Scalar::of::<T>()?)?) })
    }

    /// The value of a literal.
    pub(super) fn known<T>(&self, value: &Val<T>) -> Option<T> {
        let bytes = self
            .bytes_of_literal(value.handle)
            .filter(|_| value.is_known && cfg!(target_endian = "little"))?;
        // SAFETY: only a `Val` of a number or a `bool` is a literal, of that type, and these bytes start with its own.
        (size_of::<T>() <= bytes.len()).then(|| unsafe { bytes.as_ptr().cast::<T>().read_unaligned() })
    }

    fn bytes_of_literal(&self, handle: Handle) -> Option<[u8; 8]> {
        let frame = self.frame();
        let expr = frame.peek(handle)?;
        match expr.kind {
            ExprKind::Integer => Some((expr.range.low as u64).to_le_bytes()),
            ExprKind::Float(bits) => Some(bits.to_le_bytes()),
            _ => None,
        }
    }

    /// The literal for a field of a constant, if it is a number or a `bool`.
    pub(super) fn number_in_constant(&self, field: &Expr) -> Option<Expr> {
        let (Ty::Scalar(scalar), ExprKind::Field(whole, offset)) = (field.ty, &field.kind) else {
            return None;
        };
        let ExprKind::Constant(at) = whole.kind else { return None };
        let (program, unused) = (self.program.borrow(), 64 - scalar.bits());
        let bytes = program.constants[at].1.get(*offset..)?.get(..scalar.bits() as usize / 8)?;
        let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        Some(match scalar {
            Scalar::Float(_) => Expr::new(ExprKind::Float(bits), field.ty),
            Scalar::Bool => Expr::integer((bits != 0).into(), scalar),
            Scalar::Unsigned(_) => Expr::integer(bits.into(), scalar),
            Scalar::Signed(_) => Expr::integer(((bits << unused) as i64 >> unused).into(), scalar),
        })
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

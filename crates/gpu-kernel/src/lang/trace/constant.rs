//! Traces values that are known on the host.

use std::any::Any;

use super::{Handle, Tracer, Val};
use crate::lang::bytes::Bytes;
use crate::lang::ir::{Expr, ExprKind, Scalar, Ty};

impl Tracer {
    /// A literal.
    #[inline(never)]
    pub fn constant<T: Bytes<How>, How>(&self, value: T) -> Val<T> {
        self.constant_at(&value)
    }

    /// Where a `const`, a `static` or a `const` block is. It may be too large for a stack.
    #[inline(never)]
    pub fn constant_at<T: Bytes<How>, How>(&self, value: &T) -> Val<T> {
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

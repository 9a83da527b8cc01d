//! Traces values that are known on the host.

use super::{Handle, Tracer, Val};
use crate::lang::bytes::Bytes;
use crate::lang::ir::{Expr, ExprKind, Scalar, Ty};

/// A value that kernel code can take from the host. `How` only keeps the implementations apart.
#[diagnostic::on_unimplemented(
    message = "kernel code cannot use a constant of type `{Self}`",
    note = "constants are numbers, `bool`, `Pod` structs, types that derive `KernelType`, and arrays of those",
    note = "to pass a function on, wrap it in a closure"
)]
pub trait Constant<How> {
    /// Where it is on a device.
    fn trace(&self, cx: &Tracer) -> Val<Self>;
}

/// For a constant that devices are given the bytes of.
#[derive(Debug)]
pub struct Plain<How>(How);

/// For a constant that devices put together, as they lay it out in their own way.
#[derive(Debug)]
pub struct Built<How>(How);

#[diagnostic::do_not_recommend]
impl<T: Bytes<How>, How> Constant<Plain<How>> for T {
    fn trace(&self, cx: &Tracer) -> Val<T> {
        cx.plain(self)
    }
}

#[diagnostic::do_not_recommend]
impl<T: Bytes<How>, How> Constant<Built<How>> for &[T] {
    fn trace(&self, cx: &Tracer) -> Val<Self> {
        let (slice, size) = (cx.slice_of::<T>(), size_of_val(*self));
        if size == 0 {
            return cx.zeroed();
        }
        let mut bytes = vec![0; size];
        self.iter().zip(bytes.chunks_mut(size_of::<T>())).for_each(|(element, bytes)| element.write(bytes));
        let array = cx.aggregate(typeid::of::<[T]>(), std::any::type_name::<[T]>(), size, align_of::<T>());
        let table = cx.sequence(cx.table(array, bytes), Some(self.len()), cx.ty::<T>());
        cx.val(cx.slice_all(table, Some(self.len()), slice))
    }
}

#[diagnostic::do_not_recommend]
impl<T: Constant<Built<How>>, How, const N: usize> Constant<Built<[How; 1]>> for [T; N] {
    fn trace(&self, cx: &Tracer) -> Val<Self> {
        cx.array(self.each_ref().map(|element| element.trace(cx)))
    }
}

#[diagnostic::do_not_recommend]
impl<T: Constant<How>, How> Constant<Built<How>> for Option<T> {
    fn trace(&self, cx: &Tracer) -> Val<Self> {
        let option = cx.new_variant(self.is_some().into());
        if let Some(value) = self {
            cx.initialise(value.trace(cx), cx.variant_field(cx.place(option), 1, "0"));
        }
        cx.collect(option)
    }
}

impl Tracer {
    /// A literal.
    #[inline(never)]
    pub fn constant<T: Bytes<How>, How>(&self, value: T) -> Val<T> {
        self.plain(&value)
    }

    /// Where a `const`, a `static` or a `const` block is. It may be too large for a stack.
    #[inline(never)]
    pub fn constant_at<T: Constant<How>, How>(&self, value: &T) -> Val<T> {
        value.trace(self)
    }

    fn plain<T: Bytes<How>, How>(&self, value: &T) -> Val<T> {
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
    pub(super) fn literal<T>(&self, value: &T) -> Option<Val<T>> {
        let scalar = Scalar::of::<T>()?;
        // SAFETY: a number or a `bool` has no padding.
        let bytes = unsafe { std::slice::from_raw_parts(std::ptr::from_ref(value).cast(), size_of::<T>()) };
        Some(Val { is_known: true, ..self.val(literal(bytes, scalar)) })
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
        let program = self.program.borrow();
        Some(literal(program.constants[at].1.get(*offset..)?.get(..scalar.bits() as usize / 8)?, scalar))
    }
}

fn literal(bytes: &[u8], scalar: Scalar) -> Expr {
    let (bits, unused) =
        (bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)), 64 - scalar.bits());
    match scalar {
        Scalar::Float(_) => Expr::new(ExprKind::Float(bits), Ty::Scalar(scalar)),
        Scalar::Bool => Expr::integer((bits != 0).into(), scalar),
        Scalar::Unsigned(_) => Expr::integer(bits.into(), scalar),
        Scalar::Signed(_) => Expr::integer(((bits << unused) as i64 >> unused).into(), scalar),
    }
}

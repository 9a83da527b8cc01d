//! The types that each operation on numbers takes and gives.

use crate::lang::ir::build::{BOOL, I32, U32};
use crate::lang::ir::{Op, Scalar, Ty};

pub(super) fn is_integer(ty: Ty) -> bool {
    matches!(ty, Ty::Scalar(Scalar::Signed(_) | Scalar::Unsigned(_)))
}

/// Whether `op` of `args` can give `result`.
pub(super) fn allows(op: Op, args: &[Ty], result: Ty) -> bool {
    use Op::*;

    let Some(&t @ Ty::Scalar(scalar)) = args.first() else { return false };
    let (integer, float, unsigned) =
        (is_integer(t), t.is_float(), Ty::Scalar(Scalar::Unsigned(scalar.bits())));
    let is = |takes: &[Ty], gives: Ty| args == takes && result == gives;
    match op {
        Add | Sub | Mul | Div | Rem | RemEuclid | Min | Max => t != BOOL && is(&[t, t], t),
        Clamp => t != BOOL && is(&[t, t, t], t),
        Neg | Abs | Signum => t != BOOL && t != unsigned && is(&[t], t),
        Eq | Ne | Lt | Le | Gt | Ge => is(&[t, t], BOOL),
        And | Or | Xor => !float && is(&[t, t], t),
        Not => !float && is(&[t], t),
        Within => integer && is(&[t], t),
        Cast => args.len() == 1 && (is_integer(result) || result.is_float()),
        Shl | Shr => integer && args.last().is_some_and(|&by| is_integer(by) && is(&[t, by], t)),
        RotateLeft | RotateRight | Pow => integer && is(&[t, U32], t),
        WrappingNeg | SwapBytes | ReverseBits => integer && is(&[t], t),
        UnsignedAbs => integer && is(&[t], unsigned),
        AbsDiff => integer && is(&[t, t], unsigned),
        SaturatingAdd | SaturatingSub | DivEuclid => integer && is(&[t, t], t),
        DivCeil => t == unsigned && is(&[t, t], t),
        IsMultipleOf => t == unsigned && is(&[t, t], BOOL),
        IsPowerOfTwo => t == unsigned && is(&[t], BOOL),
        CountOnes | CountZeros | LeadingZeros | TrailingZeros => integer && is(&[t], U32),
        CountUntil | CountThrough => integer && is(&[t, t], Ty::Scalar(Scalar::USIZE)),
        Sqrt | Recip | Floor | Ceil | Trunc | Round | RoundTiesEven | Fract => float && is(&[t], t),
        Exp | Exp2 | Ln | Log2 | Sin | Cos | Tan | Tanh | Erf => float && is(&[t], t),
        Asin | Acos | Atan | Sinh | Cosh | Asinh | Acosh | Atanh => float && is(&[t], t),
        Cbrt | Log10 | Ln1p | ExpM1 => float && is(&[t], t),
        Copysign | Powf | Atan2 | Hypot => float && is(&[t, t], t),
        Powi => float && is(&[t, I32], t),
        MulAdd => float && is(&[t, t, t], t),
        ToBits => float && is(&[t], unsigned),
        FromBits => is(&[unsigned], Ty::Scalar(Scalar::Float(scalar.bits()))),
        IsNan | IsFinite | IsInfinite | IsSignNegative | IsSignPositive => float && is(&[t], BOOL),
        // The tracer resolves these, or they take a view.
        From | Of | Step | Len | Slice | Get | Get3 | AddToBin => false,
        Flat | X | Y | Z | Width | Height | Depth => false,
    }
}

//! The operations that C lacks, or leaves undefined where the kernel language does not.
//!
//! Each is a small function of `a`, `b` and `c`, written from a template in which `$T` is the type of
//! `a`, `$R` the result's, `$U` the unsigned type as wide as `$T`, and `$W` that or `u32` if it is
//! narrower, which C does not promote to a signed `int`. `$narrow(..)` converts to the result's type.

use std::fmt::Write;

use super::types::scalar_name;
use super::{Dialect, Unit};
use crate::lang::ir::{Interval, Op, Scalar, Ty};

impl Unit<'_> {
    /// The name of the function for `op`, which is declared if this is its first use.
    pub(super) fn intrinsic(&mut self, op: Op, args: &[Scalar], result: Scalar) -> String {
        let key = (op, Ty::Scalar(args[0]), Ty::Scalar(result));
        if let Some(name) = self.intrinsics.get(&key) {
            return name.clone();
        }
        let (operand, returned) = (self.ty(key.1), self.ty(key.2));
        let name = match op {
            Op::Cast => format!("{operand}_as_{returned}"),
            _ => format!("{operand}{}", format!("{op:?}").chars().map(snake).collect::<String>()),
        };
        let parameters = args.iter().zip('a'..).map(|(&ty, name)| match (op, name) {
            // A shift's amount may be of any type, and only its low bits count.
            (Op::Shl | Op::Shr, 'b') => "u32 b".to_owned(),
            _ => format!("{} {name}", scalar_name(ty)),
        });
        let parameters = parameters.collect::<Vec<_>>().join(", ");
        let body = self.body(op, args[0], result).replace("$T", &operand).replace("$R", &returned);
        let body = if body.ends_with(';') { body } else { format!("return $narrow({body});") };
        let body = body.replace("$narrow", &self.narrowing(result));
        let _ = writeln!(self.declarations, "TDM_FN {returned} {name}({parameters}) {{ {body} }}");
        self.intrinsics.insert(key, name.clone());
        name
    }

    /// What goes before an integer in brackets to make it a `result`.
    pub(super) fn narrowing(&mut self, result: Scalar) -> String {
        if result != Scalar::Signed(16) {
            return format!("({})", self.ty(Ty::Scalar(result)));
        }
        if !self.declarations.contains(WRAP_I16) {
            self.declarations.push_str(WRAP_I16);
        }
        "wrap_i16".into()
    }

    pub(super) fn supplies_division_of(&self, ty: Ty) -> bool {
        self.supplies_division && ty == Ty::Scalar(Scalar::Float(32))
    }

    fn body(&mut self, op: Op, operand: Scalar, result: Scalar) -> String {
        let (bits, is_long) = (operand.bits(), operand.bits() == 64);
        let is_float = matches!(operand, Scalar::Float(_)) || op == Op::FromBits;
        let supplied =
            self.supplies_division_of(Ty::Scalar(operand)).then(|| supplied_template(op)).flatten();
        if supplied.is_some() && !self.declarations.contains(ROUNDING) {
            self.declarations.push_str(ROUNDING);
        }
        let usual = || if is_float { self.float_template(op) } else { integer_template(op, operand) };
        let mut text = supplied.unwrap_or_else(usual).to_owned();
        if let Scalar::Unsigned(_) | Scalar::Signed(_) = result {
            let Interval { low, high } = Interval::of(Ty::Scalar(result));
            text =
                text.replace("$MIN", &self.integer(low, result)).replace("$MAX", &self.integer(high, result));
            let suffix = if is_long { "" } else { "f" };
            text = text
                .replace("$LOW", &format!("{low}.0{suffix}"))
                .replace("$HIGH", &format!("{}.0{suffix}", high + 1));
        }
        let wide = |short, long| if is_long { long } else { short };
        let words = [
            (
                "$to_bits",
                self.choose(
                    wide("__float_as_uint", "(u64)__double_as_longlong"),
                    wide("as_uint", "as_ulong"),
                ),
            ),
            (
                "$from_bits",
                self.choose(wide("__uint_as_float", "__longlong_as_double"), wide("as_float", "as_double")),
            ),
            ("$popcount", self.choose(wide("__popc", "__popcll"), "popcount")),
            ("$clz", self.choose(wide("__clz", "__clzll"), "clz")),
            ("$REGISTER", wide("f", "d")),
            ("$FINITE", wide("3.4028235e38f", "1.7976931348623157e308")),
            ("$WIDE_BITS", wide("32", "64")),
            ("$W", wide("u32", "u64")),
            ("$f", self.choose(wide("f", ""), "")),
        ];
        let text = words.into_iter().fold(text, |text, (word, meaning)| text.replace(word, meaning));
        text.replace("$U", &format!("u{bits}")).replace("$BITS", &bits.to_string())
    }

    fn float_template(&self, op: Op) -> &'static str {
        match op {
            Op::Cast => "a >= $HIGH ? $MAX : a > $LOW ? ($R)a : a <= $LOW ? $MIN : 0",
            Op::Rem => "fmod$f(a, b)",
            Op::RemEuclid => "$T r = fmod$f(a, b); return r < 0 ? r + fabs$f(b) : r;",
            Op::Min if self.fast => "fmin$f(a, b)",
            Op::Max if self.fast => "fmax$f(a, b)",
            // These order the zeros, which the compiler's own functions need not.
            Op::Min if self.dialect == Dialect::Cuda => {
                r#"asm("min.$T %0, %0, %1;" : "+$REGISTER"(a) : "$REGISTER"(b)); return a;"#
            }
            Op::Max if self.dialect == Dialect::Cuda => {
                r#"asm("max.$T %0, %0, %1;" : "+$REGISTER"(a) : "$REGISTER"(b)); return a;"#
            }
            Op::Min => "a == b ? $from_bits($to_bits(a) | $to_bits(b)) : a < b || b != b ? a : b",
            Op::Max => "a == b ? $from_bits($to_bits(a) & $to_bits(b)) : a > b || b != b ? a : b",
            Op::Clamp => CLAMP,
            Op::Abs => "fabs$f(a)",
            Op::Signum => "a != a ? a : copysign$f(($T)1, a)",
            Op::Sqrt => "sqrt$f(a)",
            Op::Recip => "($T)1 / a",
            Op::Floor => "floor$f(a)",
            Op::Ceil => "ceil$f(a)",
            Op::Trunc => "trunc$f(a)",
            Op::Round => "round$f(a)",
            Op::RoundTiesEven => "rint$f(a)",
            Op::Fract => "a - trunc$f(a)",
            Op::Copysign => "copysign$f(a, b)",
            Op::MulAdd => "fma$f(a, b, c)",
            Op::ToBits => "$to_bits(a)",
            Op::FromBits => "$from_bits(a)",
            Op::IsNan => "a != a",
            Op::IsFinite => "fabs$f(a) <= $FINITE",
            Op::IsInfinite => "fabs$f(a) > $FINITE",
            Op::IsSignNegative => "$to_bits(a) >> ($BITS - 1)",
            Op::IsSignPositive => "!($to_bits(a) >> ($BITS - 1))",
            // Only a fast kernel leaves these to the device.
            Op::Exp => "exp$f(a)",
            Op::Exp2 => "exp2$f(a)",
            Op::Ln => "log$f(a)",
            Op::Log2 => "log2$f(a)",
            Op::Sin => "sin$f(a)",
            Op::Cos => "cos$f(a)",
            Op::Tan => "tan$f(a)",
            Op::Tanh => "tanh$f(a)",
            Op::Erf => "erf$f(a)",
            Op::Powf => "pow$f(a, b)",
            Op::Atan2 => "atan2$f(a, b)",
            Op::Asin => "asin$f(a)",
            Op::Acos => "acos$f(a)",
            Op::Atan => "atan$f(a)",
            Op::Sinh => "sinh$f(a)",
            Op::Cosh => "cosh$f(a)",
            Op::Asinh => "asinh$f(a)",
            Op::Acosh => "acosh$f(a)",
            Op::Atanh => "atanh$f(a)",
            Op::Cbrt => "cbrt$f(a)",
            Op::Log10 => "log10$f(a)",
            Op::Ln1p => "log1p$f(a)",
            Op::ExpM1 => "expm1$f(a)",
            Op::Hypot => "hypot$f(a, b)",
            // A fast `pow` has no answer for a negative base.
            Op::Powi => {
                "$T r = 1; for (u32 n = b < 0 ? 0u - (u32)b : (u32)b; n; n >>= 1, a *= a) if (n & 1) r *= a; \
                 return b < 0 ? 1 / r : r;"
            }
            _ => unreachable!("`ops` does not let {op:?} take a float, or C has an operator for it"),
        }
    }
}

const ROUNDING: &str = include_str!("rounding.h");

/// For a device that does not round these correctly.
fn supplied_template(op: Op) -> Option<&'static str> {
    match op {
        Op::Div => Some("tdm_divide(a, b)"),
        Op::Recip => Some("tdm_divide(1.0f, a)"),
        Op::Sqrt => Some("tdm_root(a)"),
        _ => None,
    }
}

/// NVIDIA's assembler takes the result of `neg.s16` to be sign-extended, so that `-i16::MIN` widens to
/// 32768. Narrowing in assembly keeps the arithmetic before it in 32 bits.
const WRAP_I16: &str = "#if defined __CUDA_ARCH__ || defined __NV_CL_C_VERSION || defined cl_nv_pragma_unroll
TDM_FN i16 wrap_i16(u32 a) { i32 r; asm(\"cvt.s32.s16 %0, %1;\" : \"=r\"(r) : \"r\"(a)); return (i16)r; }
#else
TDM_FN i16 wrap_i16(u32 a) { return (i16)a; }
#endif
";

const CLAMP: &str = "$T raised = a < b ? b : a; return raised > c ? c : raised;";

fn integer_template(op: Op, operand: Scalar) -> &'static str {
    let signed = matches!(operand, Scalar::Signed(_));
    match op {
        Op::Add => "($W)a + ($W)b",
        Op::Sub => "($W)a - ($W)b",
        Op::Mul => "($W)a * ($W)b",
        Op::Neg | Op::WrappingNeg => "0 - ($W)a",
        Op::Abs | Op::UnsignedAbs => "a < 0 ? 0 - ($W)a : ($W)a",
        Op::Signum => "(a > 0) - (a < 0)",
        // The lowest value divided by -1 overflows.
        Op::Div => "b == -1 ? 0 - ($W)a : ($W)(a / b)",
        Op::Rem => "b == -1 ? 0 : a % b",
        Op::DivEuclid if signed => "b == -1 ? 0 - ($W)a : ($W)(a / b - (a % b >= 0 ? 0 : b > 0 ? 1 : -1))",
        Op::RemEuclid if signed => {
            "$T r = b == -1 ? 0 : a % b; return $narrow(r >= 0 ? ($W)r : b > 0 ? ($W)r + ($W)b : ($W)r - ($W)b);"
        }
        Op::DivEuclid => "a / b",
        Op::RemEuclid => "a % b",
        Op::DivCeil => "a / b + (a % b != 0)",
        Op::Min => "a < b ? a : b",
        Op::Max => "a > b ? a : b",
        Op::Clamp => CLAMP,
        Op::AbsDiff => "a < b ? ($W)b - ($W)a : ($W)a - ($W)b",
        Op::SaturatingAdd if signed => {
            "b > 0 ? (a > $MAX - b ? $MAX : a + b) : (a < $MIN - b ? $MIN : a + b)"
        }
        Op::SaturatingSub if signed => {
            "b < 0 ? (a > $MAX + b ? $MAX : a - b) : (a < $MIN + b ? $MIN : a - b)"
        }
        Op::SaturatingAdd => "a > $MAX - b ? $MAX : a + b",
        Op::SaturatingSub => "a < b ? 0 : a - b",
        Op::Pow => "$W r = 1; for ($W x = ($W)a; b; b >>= 1, x *= x) if (b & 1) r *= x; return $narrow(r);",
        Op::Shl => "($W)a << (b & ($BITS - 1))",
        Op::Shr => "a >> (b & ($BITS - 1))",
        Op::RotateLeft => "($W)($U)a << (b & ($BITS - 1)) | ($W)($U)a >> ((0 - b) & ($BITS - 1))",
        Op::RotateRight => "($W)($U)a >> (b & ($BITS - 1)) | ($W)($U)a << ((0 - b) & ($BITS - 1))",
        Op::IsMultipleOf => "(b ? a % b : a) == 0",
        Op::IsPowerOfTwo => "$popcount(($W)a) == 1",
        Op::CountOnes => "$popcount(($W)($U)a)",
        Op::CountZeros => "$BITS - $popcount(($W)($U)a)",
        Op::LeadingZeros => "$clz(($W)($U)a) - ($WIDE_BITS - $BITS)",
        Op::TrailingZeros => "$popcount(($W)($U)(~($W)a & (($W)a - 1)))",
        Op::SwapBytes => {
            "$W r = 0; for (int at = 0; at < $BITS; at += 8) r = r << 8 | (($W)a >> at & 255); return $narrow(r);"
        }
        Op::ReverseBits => {
            "$W r = ($U)a, mask = ~($W)0; for (int by = $WIDE_BITS / 2; by; by /= 2) \
             { mask ^= mask << by; r = (r >> by & mask) | (r << by & ~mask); } \
             return $narrow(r >> ($WIDE_BITS - $BITS));"
        }
        Op::CountUntil => "a < b ? (u64)b - (u64)a : 0",
        Op::CountThrough => "u64 gap = (u64)b - (u64)a; return a > b ? 0 : gap == $MAX ? gap : gap + 1;",
        _ => unreachable!("`ops` does not let {op:?} take an integer, or C has an operator for it"),
    }
}

fn snake(letter: char) -> String {
    if letter.is_uppercase() { format!("_{}", letter.to_ascii_lowercase()) } else { letter.into() }
}

//! Bounds on integer expressions. They prove checks needless, and show that C's operators cannot overflow.

#[cfg(test)]
mod tests;

use super::{Expr, Op, Scalar, Ty};

/// The integers from `low` to `high`, both included.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Interval {
    pub low: i128,
    pub high: i128,
}

impl Interval {
    pub fn new(low: i128, high: i128) -> Self {
        Self { low, high }
    }

    pub fn point(value: i128) -> Self {
        Self::new(value, value)
    }

    /// All values of a type. For one that is not an integer, more than any integer type holds.
    pub fn of(ty: Ty) -> Self {
        match ty {
            Ty::Scalar(Scalar::Bool) => Self::new(0, 1),
            Ty::Scalar(Scalar::Unsigned(bits)) => Self::new(0, (1 << bits) - 1),
            Ty::Scalar(Scalar::Signed(bits)) => Self::new(-1 << (bits - 1), (1 << (bits - 1)) - 1),
            _ => Self::new(-1 << 65, 1 << 65),
        }
    }

    pub fn contains(self, value: i128) -> bool {
        (self.low..=self.high).contains(&value)
    }

    pub fn within(self, other: Self) -> bool {
        other.contains(self.low) && other.contains(self.high)
    }

    pub fn union(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    /// The bounds of a function that is monotonic in each argument when the other is held.
    fn corners(self, other: Self, apply: impl Fn(i128, i128) -> Option<i128>) -> Option<Self> {
        let row = |a| Some(Self::point(apply(a, other.low)?).union(Self::point(apply(a, other.high)?)));
        Some(row(self.low)?.union(row(self.high)?))
    }

    /// The bounds of an operation's result, if they are known and it does not wrap.
    pub fn after(op: Op, args: &[Expr], ty: Ty) -> Option<Self> {
        let Ty::Scalar(scalar @ (Scalar::Unsigned(_) | Scalar::Signed(_))) = ty else { return None };
        let operand = |at: usize| args.get(at).map(|arg| arg.range);
        let (a, b) = (operand(0)?, operand(1).unwrap_or(Self::point(0)));
        let shift_fits = b.within(Self::new(0, i128::from(scalar.bits()) - 1));
        // A zero divisor ends the item first, so the others are all that count.
        let divisor = Self::new(b.low.max(1), b.high.max(1));
        let range = match op {
            Op::Cast => a,
            Op::Add => a.corners(b, i128::checked_add)?,
            Op::Sub => a.corners(b, i128::checked_sub)?,
            Op::Mul => a.corners(b, i128::checked_mul)?,
            Op::Neg => Self::new(-a.high, -a.low),
            Op::Abs | Op::UnsignedAbs => Self::new(0, a.high.abs().max(a.low.abs())),
            Op::Min => a.corners(b, |a, b| Some(a.min(b)))?,
            Op::Max => a.corners(b, |a, b| Some(a.max(b)))?,
            Op::Clamp => a.corners(b, |a, b| Some(a.max(b)))?.corners(operand(2)?, |a, b| Some(a.min(b)))?,
            Op::Div if b.low >= 0 => a.corners(divisor, i128::checked_div)?,
            Op::DivCeil => a.corners(divisor, |a, b| Some((a + b - 1) / b))?,
            Op::Rem if b.low >= 0 => {
                Self::new(a.low.clamp(1 - divisor.high, 0), a.high.clamp(0, divisor.high - 1))
            }
            Op::RemEuclid if b.low >= 0 => Self::new(0, divisor.high - 1),
            Op::And => Self::new(0, [a, b].iter().filter(|it| it.low >= 0).map(|it| it.high).min()?),
            Op::Or | Op::Xor if a.low >= 0 && b.low >= 0 => {
                Self::new(0, (a.high.max(b.high) as u128 + 1).next_power_of_two() as i128 - 1)
            }
            Op::Shl if shift_fits => a.corners(b, |a, by| a.checked_mul(1 << by))?,
            Op::Shr if shift_fits => a.corners(b, |a, by| Some(a >> by))?,
            Op::CountUntil => a.corners(b, |start, end| Some((end - start).max(0)))?,
            Op::CountThrough => a.corners(b, |start, end| Some((end - start + 1).max(0)))?,
            Op::CountOnes | Op::CountZeros | Op::LeadingZeros | Op::TrailingZeros => {
                let Ty::Scalar(counted) = args[0].ty else { return None };
                Self::new(0, counted.bits().into())
            }
            _ => return None,
        };
        range.within(Self::of(ty)).then_some(range)
    }
}

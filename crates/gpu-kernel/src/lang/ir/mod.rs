//! The typed form of a kernel for devices: structured statements over expressions with no effects.
//!
//! Every check is a statement of its own, so an expression can be written wherever it is used.

mod inlining;
mod interval;
mod nesting;
mod tables;
mod types;
mod validate;
mod walk;

pub use self::inlining::Expansion;
pub use self::interval::Interval;
pub use self::types::{Aggregate, Scalar, Shape, Ty};

/// A kernel with all that it uses.
#[derive(Debug, Default)]
pub struct Program {
    pub aggregates: Vec<Aggregate>,
    /// The type and the bytes of each constant array or struct.
    pub constants: Vec<(Ty, Vec<u8>)>,
    /// Each comes after those that it calls.
    pub functions: Vec<Function>,
    /// Why no device can run it, if so.
    pub problem: Option<String>,
}

#[derive(Debug)]
pub struct Function {
    pub name: &'static str,
    pub file: &'static str,
    pub line: u32,
    pub output: Ty,
    /// The parameters come first.
    pub variables: Vec<Variable>,
    pub parameters: usize,
    pub body: Vec<Statement>,
    pub can_fail: bool,
    /// Roughly its number of operations, with those of its helpers.
    pub cost: usize,
    /// The bytes of its variables, with those of its helpers once for each call.
    pub private_bytes: usize,
}

#[derive(Debug, Clone)]
pub struct Variable {
    /// Empty for one that the user did not name.
    pub name: &'static str,
    /// The element's type, for a view.
    pub ty: Ty,
    pub role: Role,
    pub mutable: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Local,
    /// A `&mut T` parameter.
    Lent,
    Index,
    /// `&[T]` or `Row<T>`.
    Table,
    RowMut,
    Bins,
    Window {
        radius: usize,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Ty,
    /// The values that it can have, if it is an integer.
    pub range: Interval,
}

#[derive(Debug, Clone, PartialEq)]
pub enum ExprKind {
    /// The one value of a type with no bytes.
    Nothing,
    /// An integer, which `range` holds.
    Integer,
    /// The bits of a float.
    Float(u64),
    Constant(usize),
    Variable(usize),
    /// The field at this offset.
    Field(Box<Expr>, usize),
    Element(Box<Expr>, Box<Expr>),
    Op(Op, Vec<Expr>),
    /// `if` the first, the second, `else` the third.
    Select(Box<[Expr; 3]>),
    /// Within an expression, only of a function that changes nothing and cannot fail.
    Call(usize, Vec<Expr>),
}

#[derive(Debug)]
pub struct Statement {
    pub kind: StatementKind,
    /// Its line in the Rust file.
    pub line: u32,
}

#[derive(Debug)]
pub enum StatementKind {
    /// Starts a variable with this value, or with zeros.
    Declare(usize, Option<Expr>),
    Store {
        place: Expr,
        value: Expr,
    },
    /// A call or an addition to a bin, for its effect.
    Perform(Expr),
    Check(Check),
    /// Ends the function if the call before it failed.
    Propagate,
    If {
        condition: Expr,
        then: Vec<Statement>,
        otherwise: Vec<Statement>,
    },
    Loop {
        id: u32,
        counter: Option<Counter>,
        body: Vec<Statement>,
    },
    Break(u32),
    Continue(u32),
    Return(Option<Expr>),
}

/// What must hold, or else the item fails and the function ends.
#[derive(Debug)]
pub enum Check {
    Index { index: Expr, len: Expr },
    Divisor(Expr),
    Offset { offset: Expr, radius: usize },
    Step(Expr),
}

#[derive(Debug)]
pub struct Counter {
    pub variable: usize,
    pub start: Expr,
    /// It does not change during the loop.
    pub end: Expr,
    pub inclusive: bool,
}

/// An operation. Each is defined by the function of the same name in `ops`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
#[rustfmt::skip]
pub enum Op {
    Add, Sub, Mul, Div, Rem, RemEuclid, Min, Max, Clamp, Neg, Abs, Signum,
    Eq, Ne, Lt, Le, Gt, Ge, And, Or, Xor, Not,
    Same, Cast, From, Of,
    Shl, Shr, RotateLeft, RotateRight, Pow, WrappingNeg, UnsignedAbs, AbsDiff, SaturatingAdd, SaturatingSub,
    DivEuclid, DivCeil, IsMultipleOf, IsPowerOfTwo, CountOnes, CountZeros, LeadingZeros, TrailingZeros, SwapBytes, ReverseBits,
    CountUntil, CountThrough, Step,
    Sqrt, Recip, Floor, Ceil, Trunc, Round, RoundTiesEven, Fract, Copysign, MulAdd, ToBits, FromBits,
    IsNan, IsFinite, IsInfinite, IsSignNegative, IsSignPositive,
    Exp, Exp2, Ln, Log2, Sin, Cos, Tan, Tanh, Erf, Powf, Powi, Atan2,
    Len, Flat, X, Y, Z, Get, Get3, AddToBin,
}

impl Expr {
    /// An expression of which nothing is known but its type.
    pub fn new(kind: ExprKind, ty: Ty) -> Self {
        Self { kind: if ty == Ty::Unit { ExprKind::Nothing } else { kind }, ty, range: Interval::of(ty) }
    }

    pub fn integer(value: i128, scalar: Scalar) -> Self {
        Self { kind: ExprKind::Integer, ty: Ty::Scalar(scalar), range: Interval::point(value) }
    }

    pub fn op(op: Op, args: Vec<Expr>, ty: Ty) -> Self {
        let range = Interval::after(op, &args, ty).unwrap_or(Interval::of(ty));
        Self { kind: ExprKind::Op(op, args), ty, range }
    }

    pub fn is_integer(&self, value: i128) -> bool {
        self.kind == ExprKind::Integer && self.range.low == value
    }

    /// The variable that this place is a part of.
    pub fn root(&self) -> Option<usize> {
        match &self.kind {
            ExprKind::Variable(variable) => Some(*variable),
            ExprKind::Field(base, _) | ExprKind::Element(base, _) => base.root(),
            _ => None,
        }
    }
}

//! The types, methods, traits and helpers that the random programs call. It is a module of both `marked` and `plain`,
//! whose `items!` puts `#[kernel_fn]` on each item, or does not.

#![allow(missing_docs, reason = "they mean nothing, and only have to differ from each other")]

use std::ops::*;

use bytemuck::{Pod, Zeroable};
use gpu_kernel::KernelType;

#[derive(Debug, Clone, Copy, Default, PartialEq, Pod, Zeroable, KernelType)]
#[repr(C)]
pub struct Word {
    pub bits: u32,
}

/// Not `Pod`.
#[derive(Debug, Clone, Copy, Default, PartialEq, KernelType)]
pub struct Holder {
    pub is_set: bool,
    pub word: Word,
}

#[derive(Debug, Clone, Copy, PartialEq, KernelType)]
pub struct Both<T>(pub T, pub T);

#[derive(Debug, Clone, Copy, Default, PartialEq, KernelType)]
pub enum Token {
    #[default]
    End,
    Number(u32),
    Span {
        low: u8,
        rest: [i16; 2],
    },
    Nested(Option<Word>, bool),
}

#[derive(Debug, Clone, Copy, KernelType)]
pub struct Cursor<'a> {
    pub rest: &'a [u32],
    pub taken: u32,
}

pub const PRIMES: [u32; 6] = [2, 3, 5, 7, 11, 13];

/// No operator commutes, and none is the same as its assigning form.
macro_rules! operators {
    ($($name:ident $method:ident $assign:ident $assign_method:ident $op:tt,)*) => {
        items! {$(
            #[allow(clippy::suspicious_arithmetic_impl)]
            impl $name for Word {
                type Output = Self;
                fn $method(self, other: Self) -> Self { Self { bits: self.bits $op (other.bits ^ 21) } }
            }

            #[allow(clippy::suspicious_op_assign_impl)]
            impl $assign for Word {
                fn $assign_method(&mut self, other: Self) { self.bits = (*self $op other).bits + 1; }
            }
        )*}
    };
}

operators! {
    Add add AddAssign add_assign +, Sub sub SubAssign sub_assign -, Mul mul MulAssign mul_assign *,
    Div div DivAssign div_assign /, Rem rem RemAssign rem_assign %, Shl shl ShlAssign shl_assign <<,
    Shr shr ShrAssign shr_assign >>, BitAnd bitand BitAndAssign bitand_assign &,
    BitOr bitor BitOrAssign bitor_assign |, BitXor bitxor BitXorAssign bitxor_assign ^,
}

items! {
    impl Word {
        pub const ODD: Self = Self::new(0x9e37_79b9);
        pub const fn new(bits: u32) -> Self { Self { bits } }
        pub fn turned(mut self, by: u32) -> Self { self.bits = self.bits.rotate_left(by); self }
        pub fn peek(&self, salt: u32) -> u32 { self.bits * 3 + salt }
        pub fn stir(&mut self, salt: u32) -> u32 { self.bits = self.peek(salt); self.bits >> 3 }
        pub fn digits(&self) -> u32 { let (mut rest, mut count) = (self.bits, 0); while rest > 0 { rest /= 50; count += 1; } count }

        pub fn draw(&mut self, end: u32) -> u32 {
            for _ in 0..5 {
                let drawn = self.stir(7) % 8;
                if drawn < end { return drawn; }
            }
            end
        }
    }

    impl Neg for Word { type Output = Self; fn neg(self) -> Self { Self::new(7 - self.bits) } }
    impl Not for Word { type Output = Self; fn not(self) -> Self { Self::new(self.bits.swap_bytes()) } }
    impl Mul<Word> for u32 { type Output = Word; fn mul(self, word: Word) -> Word { word.turned(self) } }
    impl From<u32> for Word { fn from(bits: u32) -> Self { Self::new(bits + 9) } }
    impl From<Word> for u32 { fn from(word: Word) -> u32 { word.bits ^ 1 } }
    impl From<u8> for Token { fn from(low: u8) -> Self { Self::Span { low, rest: [-1, low as i16] } } }

    impl<T> Index<usize> for Both<T> where T: Copy {
        type Output = T;
        fn index(&self, at: usize) -> &T {
            match at { 0 => &self.0, 1 => &self.1, _ => panic!("own message 0.") }
        }
    }

    impl<T: Add<Output = T> + Copy> Add for Both<T> {
        type Output = Self;
        fn add(self, other: Self) -> Self { Both(self.0 + other.1, other.0 + self.1) }
    }

    pub fn cubic<T: Add<Output = T> + Mul<Output = T> + Copy>(x: T, y: T) -> T { x * y * x + y }

    pub trait Score {
        const BONUS: u32;
        fn score(&self) -> u32;
        fn raise(&mut self, by: u32);
        fn total(&self) -> u32 { self.score() * 5 + Self::BONUS }
    }

    impl Score for Word {
        const BONUS: u32 = 1;
        fn score(&self) -> u32 { self.bits }
        fn raise(&mut self, by: u32) { *self += by.into(); }
    }

    impl Score for u32 {
        const BONUS: u32 = 2;
        fn score(&self) -> u32 { *self / 3 }
        fn raise(&mut self, by: u32) { for step in 0..by % 4 { *self = *self * 3 + step; } }
        fn total(&self) -> u32 { !*self }
    }

    impl Score for Token {
        const BONUS: u32 = 3;

        fn score(&self) -> u32 {
            match self {
                Self::End => 1,
                Self::Number(number) => *number,
                Self::Span { low, rest: [first, second] } => *low as u32 + (first * 3 + second) as u32,
                Self::Nested(word, flag) => word.map_or(4, u32::from) + *flag as u32,
            }
        }

        fn raise(&mut self, by: u32) { *self = Self::of(self.score() + by); }
    }

    impl<T: Score + Copy> Score for Both<T> {
        const BONUS: u32 = T::BONUS + 10;
        fn score(&self) -> u32 { self.0.total() - self.1.score() }
        fn raise(&mut self, by: u32) { self.0.raise(by); self.1.raise(self.0.score()); }
    }

    pub fn raised<S: Score + Copy>(mut it: S, by: u32) -> u32 { it.raise(by); it.total() + S::BONUS }

    impl Token {
        pub fn of(n: u32) -> Self {
            match n % 4 {
                0 => Self::End,
                1 => Self::Number(n / 4),
                2 => (n as u8).into(),
                _ => Self::Nested(third(n).map(Word::new), n & 4 == 0),
            }
        }
    }

    impl<'a> Cursor<'a> {
        pub fn over(rest: &'a [u32]) -> Self { Self { rest, taken: 0 } }

        pub fn pop(&mut self) -> Option<u32> {
            let first = *self.rest.first()?;
            (self.rest, self.taken) = (&self.rest[1..], self.taken + 1);
            Some(first)
        }
    }

    pub fn third(n: u32) -> Option<u32> { (n % 3 != 1).then_some(n / 3) }
    pub fn narrow(n: u32) -> Result<u32, u8> { if n % 5 == 2 { Err(n as u8) } else { Ok(n % 1000) } }
    pub fn both_narrow(a: u32, b: u32) -> Result<u32, Token> { Ok(narrow(a)? * 3 + narrow(b)?) }
    pub fn note(log: &mut u32, value: u32) { *log = *log * 31 + value + 1; }
    pub fn twice(x: u32, f: impl Fn(u32) -> u32) -> u32 { f(f(x)) }
    pub fn in_turn<F: FnMut(u32) -> u32>(x: u32, mut f: F) -> u32 { f(x) * 3 + f(2) }
    pub fn repeat(times: u32, mut f: impl FnMut(u32)) { for at in 0..times { f(at); } }
    pub fn weigh(all: &[u32]) -> u32 { let mut sum = 1; for x in all { sum = sum * 7 + x; } sum }
    pub fn back_half(all: &[u32]) -> &[u32] { &all[all.len() / 2..] }
}

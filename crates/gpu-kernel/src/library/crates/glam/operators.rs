//! The operators that work part by part, as generic helpers.

use gpu_kernel_macros::library;

use super::super::parts::{Compound, Parts};
use super::each::{map, pick, zip};
use super::kinds::Vector;
// Under other names, as the macro adds a twin to each bound that is named like an operator.
use crate::lang::private::operators::{self as twins, Neg as Negates, Not as Inverts, PartialEq as Compares};

macro_rules! binary {
    ($($name:ident $sign:tt;)*) => {$(
        #[allow(non_snake_case)]
        pub mod $name {
            use super::twins::$name as Operator;
            use super::*;

            #[library]
            pub fn each<A: Parts<Part: Operator<B::Part, Out = V::Part>>, B: Parts, V: Compound>(a: A, b: B) -> V {
                zip(a, b, |a, b| a $sign b)
            }

            #[library]
            #[inline]
            pub fn assign<A: Operator<B, Out = A>, B: Copy>(a: &mut A, b: B) {
                *a = *a $sign b;
            }
        }
    )*};
}

binary! {
    Add +; Sub -; Mul *; Div /; Rem %;
    BitAnd &; BitOr |; BitXor ^; Shl <<; Shr >>;
}

#[library]
pub fn neg<V: Compound<Part: Negates<Out = V::Part>>>(a: V) -> V {
    map(a, |a| -a)
}

#[library]
pub fn not<V: Compound<Part: Inverts<Out = V::Part>>>(a: V) -> V {
    map(a, |a| !a)
}

#[library]
pub fn eq<A: Parts<Part: Compares>>(a: A, b: A) -> bool {
    (a.x() == b.x()) & (a.y() == b.y()) & (a.z() == b.z()) & (a.w() == b.w())
}

#[library]
impl<V: Vector> Index<usize> for V {
    type Output = V::Part;

    #[direct]
    fn index(self, at: usize) -> V::Part {
        pick(self, at)
    }
}

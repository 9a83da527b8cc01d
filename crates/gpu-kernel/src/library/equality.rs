//! `==` for the types that hold others.

use gpu_kernel_macros::library;

#[library]
impl<T: PartialEq, const N: usize> PartialEq for [T; N] {
    fn eq(&self, other: &Self) -> bool {
        for at in 0..N {
            if self[at] != other[at] {
                return false;
            }
        }
        true
    }
}

#[library]
impl<T: PartialEq> PartialEq for Option<T> {
    fn eq(&self, other: &Self) -> bool {
        if let (Some(one), Some(other)) = (*self, *other) {
            one == other
        } else {
            self.is_none() & other.is_none()
        }
    }
}

#[library]
impl<T: PartialEq, E: PartialEq> PartialEq for Result<T, E> {
    fn eq(&self, other: &Self) -> bool {
        self.ok() == other.ok() && self.err() == other.err()
    }
}

macro_rules! tuples {
    ($($ty:ident $at:tt)*; $($next:ident $next_at:tt $($more:tt)*)?) => {
        #[library]
        impl<$($ty: PartialEq),*> PartialEq for ($($ty,)*) {
            #[allow(unused_variables)]
            fn eq(&self, other: &Self) -> bool {
                true $(&& self.$at == other.$at)*
            }
        }

        tuples!(@next $($ty $at)*; $($next $next_at $($more)*)?);
    };
    (@next $($ty:ident $at:tt)*; $next:ident $next_at:tt $($more:tt)*) => {
        tuples!($($ty $at)* $next $next_at; $($more)*);
    };
    (@next $($ty:ident $at:tt)*;) => {};
}

tuples!(; A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7);

//! The values that the host can hand to kernel code: constants, and parameters that are passed by value.

use bytemuck::{NoUninit, Zeroable};

/// A value whose bytes can be read, skipping any padding.
///
/// `How` only keeps the implementations apart, as a tuple might one day be `NoUninit`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be copied to a device, as a kernel's argument or as a constant",
    note = "use numbers, `bool`, structs that derive `bytemuck::Pod`, or arrays and tuples of those; an array of arrays must be `Pod`",
    note = "`KernelType` is not enough for an argument: pass an enum as a number, and convert it in the kernel"
)]
pub trait Bytes<How>: Copy + 'static {
    /// Copies it to the start of `bytes`.
    fn write(&self, bytes: &mut [u8]);
}

/// For a value with no padding.
#[derive(Debug)]
pub struct Whole;

#[diagnostic::do_not_recommend]
impl<T: NoUninit + Zeroable> Bytes<Whole> for T {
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
        impl<$($how, $ty: Bytes<$how>),*> Bytes<($($how,)*)> for ($($ty,)*) {
            fn write(&self, bytes: &mut [u8]) {
                $(self.$at.write(&mut bytes[std::mem::offset_of!(Self, $at)..]);)*
            }
        }

        #[diagnostic::do_not_recommend]
        impl<$($how, $ty: Bytes<$how>,)* const LEN: usize> Bytes<[($($how,)*); LEN]> for [($($ty,)*); LEN] {
            fn write(&self, bytes: &mut [u8]) {
                for (position, tuple) in self.iter().enumerate() {
                    <_ as Bytes<($($how,)*)>>::write(tuple, &mut bytes[position * size_of_val(tuple)..]);
                }
            }
        }
    };
}

tuples!(; A Ha 0 B Hb 1 C Hc 2 D Hd 3 E He 4 F Hf 5 G Hg 6 H Hh 7 I Hi 8 J Hj 9 K Hk 10 L Hl 11 M Hm 12 N Hn 13 O Ho 14 P Hp 15);

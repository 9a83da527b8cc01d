//! An element of a field, which in a packed struct can have any address.

use std::mem::MaybeUninit;
use std::ops::Deref;

use crate::tuning::WIDEST_IN_LANES;

/// Gives an aligned reference to the element. Its size is not that of a `T`, which may be a row of a large table: code
/// that is not optimised has one of these on the stack for every index in its source.
#[derive(Debug)]
pub struct InField<T>(Where<T>);

#[derive(Debug)]
enum Where<T> {
    Small(Room<T>),
    There(*const T),
    Heap(Box<MaybeUninit<T>>),
}

#[derive(Debug)]
#[repr(C)]
struct Room<T>([T; 0], MaybeUninit<[u8; WIDEST_IN_LANES]>);

impl<T: Copy> InField<T> {
    /// Leaves a large element where it is, if that is aligned.
    ///
    /// # Safety
    ///
    /// `element` points at a value, which does not change while the result is there.
    #[inline(always)]
    pub(super) unsafe fn at(element: *const T) -> Self {
        if size_of::<T>() > WIDEST_IN_LANES && element.is_aligned() {
            return Self(Where::There(element));
        }
        // SAFETY: the caller vouches for it.
        unsafe { Self::copied(element) }
    }

    /// # Safety
    ///
    /// `element` points at a value.
    #[inline(always)]
    pub(super) unsafe fn copied(element: *const T) -> Self {
        // SAFETY: the caller vouches for the source, and each use below has new room for a `T`.
        let copy_to = |to: *mut u8| unsafe { to.copy_from_nonoverlapping(element.cast(), size_of::<T>()) };
        if size_of::<T>() > WIDEST_IN_LANES {
            let mut heap = Box::<T>::new_uninit();
            copy_to(heap.as_mut_ptr().cast());
            return Self(Where::Heap(heap));
        }
        let mut room = Room([], MaybeUninit::uninit());
        copy_to(room.1.as_mut_ptr().cast());
        Self(Where::Small(room))
    }
}

impl<T> Deref for InField<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        let element = match &self.0 {
            Where::Small(room) => room.1.as_ptr().cast(),
            Where::There(element) => *element,
            Where::Heap(heap) => heap.as_ptr(),
        };
        // SAFETY: each is aligned, and holds a copy of the element or is vouched for by the caller of `at`.
        unsafe { &*element }
    }
}

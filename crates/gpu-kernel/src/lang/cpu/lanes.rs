//! The variables of a group of items that run their loops together.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use crate::lang::access::{Copied, Counted, Home, Indexed, IndexedMut, WriteBack, within};
use crate::lang::status::Status;
use crate::lang::value::Value;
use crate::tuning::{LANES, WIDEST_IN_LANES};

/// One value for each lane. A value is cut into words, and each word of all the lanes lies together,
/// so that the same field or element of neighbouring lanes is one vector.
#[derive(Debug)]
#[repr(C, align(64))]
pub struct Lanes<T>(MaybeUninit<[T; LANES]>);

/// The size of the words that a `T` is cut into. An array has the same as its elements.
const fn word<T>() -> usize {
    if align_of::<T>() > 8 { 4 } else { align_of::<T>() }
}

impl<T: Copy + 'static> Lanes<T> {
    /// Zero in every lane.
    #[inline(always)]
    pub fn zeroed<How>() -> Self
    where
        T: Value<How>,
    {
        Self(MaybeUninit::zeroed())
    }

    /// Whether a `T` is small enough. If not, the optimiser removes the unused lanes.
    #[inline(always)]
    pub fn fits(&self) -> bool {
        size_of::<T>() <= WIDEST_IN_LANES
    }

    /// One lane's value.
    #[inline(always)]
    pub fn get(&self, lane: usize) -> T {
        Slot::<T>::new(self.0.as_ptr().cast_mut(), lane).get()
    }

    /// Replaces one lane's value.
    #[inline(always)]
    pub fn set(&mut self, lane: usize, value: T) {
        self.slot(lane).put(value);
    }

    /// One lane's value, where it is.
    #[inline(always)]
    pub fn slot(&mut self, lane: usize) -> Slot<'_, T> {
        Slot::new(self.0.as_mut_ptr(), lane)
    }
}

/// The value of one lane, or an element of it. Its words are `LANES` words apart, and make a valid `T`.
#[derive(Debug)]
pub struct Slot<'a, T> {
    first_word: *mut u8,
    borrow: PhantomData<&'a mut T>,
}

impl<T: Copy + 'static> Slot<'_, T> {
    #[inline(always)]
    fn new(lanes: *mut [T; LANES], lane: usize) -> Self {
        assert!(lane < LANES);
        let offset = if size_of::<T>() == 0 { 0 } else { lane * word::<T>() };
        // SAFETY: unless it has no bytes, `lanes` has at least `LANES` words.
        Self { first_word: unsafe { lanes.cast::<u8>().add(offset) }, borrow: PhantomData }
    }

    /// The value.
    #[inline(always)]
    pub fn get(&self) -> T {
        let mut value = MaybeUninit::<T>::uninit();
        // SAFETY: the slot's words are borrowed, and together they are a valid `T`.
        unsafe {
            copy_words::<T>(self.first_word, LANES, value.as_mut_ptr().cast(), 1);
            value.assume_init()
        }
    }

    /// The value, to be changed.
    #[inline(always)]
    pub fn whole(&mut self) -> WriteBack<Slot<'_, T>> {
        WriteBack { value: self.get(), home: Slot { first_word: self.first_word, borrow: PhantomData } }
    }
}

impl<T: Copy + 'static> Home for Slot<'_, T> {
    type Item = T;

    #[inline(always)]
    fn put(&mut self, value: T) {
        // SAFETY: a slot that is written comes from a `&mut Lanes`, and all of its words are replaced.
        unsafe { copy_words::<T>(std::ptr::from_ref(&value).cast(), 1, self.first_word, LANES) }
    }
}

/// Copies the words of a `T`, padding and all, between places whose words are the given number apart.
///
/// # Safety
///
/// Both places have those words, aligned.
#[inline(always)]
unsafe fn copy_words<T>(from: *const u8, from_step: usize, to: *mut u8, to_step: usize) {
    macro_rules! copy {
        ($word:ty) => {
            for at in 0..size_of::<T>() / size_of::<$word>() {
                // SAFETY: the caller vouches for the words, and they are not assumed to be initialised.
                unsafe {
                    *to.cast::<MaybeUninit<$word>>().add(at * to_step) =
                        *from.cast::<MaybeUninit<$word>>().add(at * from_step);
                }
            }
        };
    }
    match const { word::<T>() } {
        1 => copy!(u8),
        2 => copy!(u16),
        4 => copy!(u32),
        _ => copy!(u64),
    }
}

impl<T: Copy + 'static, const N: usize> Slot<'_, [T; N]> {
    #[inline(always)]
    fn part(&self, cx: &Status, index: usize) -> Slot<'_, T> {
        let offset = within::<N>(cx, index) * size_of::<T>() * LANES;
        // SAFETY: the index is below `N`, and each element's words follow those of the one before.
        Slot { first_word: unsafe { self.first_word.add(offset) }, borrow: PhantomData }
    }
}

impl<T, const N: usize> Counted for Slot<'_, [T; N]> {
    #[inline(always)]
    fn count(&self) -> usize {
        N
    }
}

impl<T: Copy + 'static, const N: usize> Indexed for Slot<'_, [T; N]> {
    type Item = T;
    type Element<'a>
        = Copied<T>
    where
        Self: 'a;

    #[inline(always)]
    fn element(&self, cx: &Status, index: usize) -> Copied<T> {
        Copied(self.part(cx, index).get())
    }
}

impl<T: Copy + 'static, const N: usize> IndexedMut for Slot<'_, [T; N]> {
    type ElementMut<'a>
        = WriteBack<Slot<'a, T>>
    where
        Self: 'a;

    #[inline(always)]
    fn element_mut(&mut self, cx: &Status, index: usize) -> WriteBack<Slot<'_, T>> {
        let home = self.part(cx, index);
        WriteBack { value: home.get(), home }
    }
}

//! The variables of a group of items that run their loops together.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use bytemuck::Zeroable;

use crate::lang::status::{Status, within};
use crate::lang::write_back::{Home, WriteBack};
use crate::tuning::{LANES, WIDEST_IN_LANES};

/// One value for each lane. A value is cut into words, and each word of all the lanes lies together,
/// so that the same field or element of neighbouring lanes is one vector.
///
/// A lane that has been given no value holds zeros, which need not be a `T`. Only a [`Group`](super::Group) makes those.
#[derive(Debug)]
#[repr(C, align(64))]
pub struct Lanes<T>(MaybeUninit<[T; LANES]>);

/// The size of the words that a `T` is cut into. An array has the same as its elements.
const fn word<T>() -> usize {
    // Beside a wide tag, an enum often has narrow fields, and two of those in one word would not make a vector.
    let has_tag = size_of::<Option<T>>() == size_of::<T>();
    if align_of::<T>() > 8 || align_of::<T>() == 8 && has_tag { 4 } else { align_of::<T>() }
}

impl<T: Copy> Lanes<T> {
    /// Zero in every lane.
    #[inline(always)]
    pub fn zeroed() -> Self
    where
        T: Zeroable,
    {
        Self::unset()
    }

    #[inline(always)]
    pub(super) fn unset() -> Self {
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
        self.held(lane).get()
    }

    /// Replaces one lane's value.
    #[inline(always)]
    pub fn set(&mut self, lane: usize, value: T) {
        self.keep(lane, Held::new(value));
    }

    /// What is in one lane, which may have no value yet.
    #[inline(always)]
    pub fn held(&self, lane: usize) -> Held<T> {
        Slot::<T>::new(self.0.as_ptr().cast_mut(), lane).held()
    }

    /// What stands for a lane whose old value is of no use. As with [`held`](Self::held), it has none yet.
    #[inline(always)]
    pub fn forgotten(&self) -> Held<T> {
        Held::unset()
    }

    /// Replaces what is in one lane.
    #[inline(always)]
    pub fn keep(&mut self, lane: usize, held: Held<T>) {
        self.slot(lane).keep(held);
    }

    /// Exchanges what is in two lanes.
    #[inline(always)]
    pub fn swap(&mut self, [one, other]: [u8; 2]) {
        let held = [self.held(one.into()), self.held(other.into())];
        self.keep(one.into(), held[1]);
        self.keep(other.into(), held[0]);
    }

    /// One lane's value, where it is.
    #[inline(always)]
    pub fn slot(&mut self, lane: usize) -> Slot<'_, T> {
        Slot::new(self.0.as_mut_ptr(), lane)
    }
}

/// A copy of what is in one lane. A pass copies every lane in and out, whether it runs or not.
#[derive(Debug, Clone, Copy)]
#[repr(transparent)]
pub struct Held<T: Copy>(MaybeUninit<T>);

impl<T: Copy> Held<T> {
    #[inline(always)]
    pub(super) fn unset() -> Self {
        Self(MaybeUninit::zeroed())
    }

    /// With this value.
    #[inline(always)]
    pub fn new(value: T) -> Self {
        Self(MaybeUninit::new(value))
    }

    /// The value.
    #[inline(always)]
    pub fn get(self) -> T {
        // SAFETY: whoever made the `Group` vouches that a lane is read only once it has a value.
        unsafe { self.0.assume_init() }
    }

    /// The value, to be changed.
    #[inline(always)]
    pub fn whole(&mut self) -> &mut T {
        // SAFETY: as for `get`.
        unsafe { self.0.assume_init_mut() }
    }

    /// Gives it a value.
    #[inline(always)]
    pub fn set(&mut self, value: T) {
        *self = Self::new(value);
    }
}

/// What is in one lane, or an element of that. Its words are `LANES` words apart.
#[derive(Debug)]
pub struct Slot<'a, T> {
    first_word: *mut u8,
    borrow: PhantomData<&'a mut T>,
}

impl<T: Copy> Slot<'_, T> {
    #[inline(always)]
    fn new(lanes: *mut [T; LANES], lane: usize) -> Self {
        assert!(lane < LANES);
        let offset = if size_of::<T>() == 0 { 0 } else { lane * word::<T>() };
        // SAFETY: unless it has no bytes, `lanes` has at least `LANES` words.
        Self { first_word: unsafe { lanes.cast::<u8>().add(offset) }, borrow: PhantomData }
    }

    #[inline(always)]
    fn held(&self) -> Held<T> {
        let mut value = MaybeUninit::<T>::uninit();
        // SAFETY: the slot's words are borrowed.
        unsafe { copy_words::<T>(self.first_word, LANES, value.as_mut_ptr().cast(), 1) };
        Held(value)
    }

    #[inline(always)]
    fn keep(&mut self, held: Held<T>) {
        // SAFETY: a slot that is written comes from a `&mut Lanes`.
        unsafe { copy_words::<T>(held.0.as_ptr().cast(), 1, self.first_word, LANES) }
    }

    /// The value.
    #[inline(always)]
    pub fn get(&self) -> T {
        self.held().get()
    }

    /// Gives it a value.
    #[inline(always)]
    pub fn set(&mut self, value: T) {
        self.keep(Held::new(value));
    }

    /// The value, to be changed.
    #[inline(always)]
    pub fn whole(&mut self) -> WriteBack<Slot<'_, T>> {
        WriteBack { value: self.get(), home: Slot { first_word: self.first_word, borrow: PhantomData } }
    }
}

impl<T: Copy> Home for Slot<'_, T> {
    type Item = T;

    #[inline(always)]
    fn put(&mut self, value: T) {
        self.set(value);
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

impl<T: Copy, const N: usize> Slot<'_, [T; N]> {
    #[inline(always)]
    pub(in crate::lang) fn part(&self, cx: &Status, index: usize) -> Slot<'_, T> {
        let offset = within::<N>(cx, index) * size_of::<T>() * LANES;
        // SAFETY: the index is below `N`, and each element's words follow those of the one before.
        Slot { first_word: unsafe { self.first_word.add(offset) }, borrow: PhantomData }
    }
}

//! What the code of a function in lanes is given: its arguments, and the right to have variables.

use std::marker::PhantomData;

use super::mask::Mask;
use super::values::{Held, Lanes};
use crate::lang::status::Status;

/// The promise of one function in lanes that it keeps the rules which rustc has checked for its scalar twin.
#[derive(Debug, Clone, Copy)]
pub struct Group(());

impl Group {
    /// # Safety
    ///
    /// A lane of a variable is read only once it has a value. What is [detached](Self::detached) is used only while it
    /// is there, unless it is an array: a kernel that has a slice of one does not run in lanes.
    #[inline(always)]
    pub unsafe fn new() -> Self {
        Self(())
    }

    /// `parameter`. If the type of `self` does not compile, rustc says no more about that of the result.
    #[inline(always)]
    pub fn checked<T>(self, parameter: T) -> T {
        parameter
    }

    /// A variable with no value in any lane.
    #[inline(always)]
    pub fn lanes<T: Copy>(self) -> Lanes<T> {
        Lanes::unset()
    }

    /// Lets a slice of `place` compile, though each pass has its own copy of that.
    #[inline(always)]
    pub fn detached<'a, T: ?Sized>(self, place: &T) -> &'a T {
        // SAFETY: the maker of `self` vouches for it.
        unsafe { &*std::ptr::from_ref(place) }
    }

    /// Runs a whole function for each running lane.
    #[inline(always)]
    pub fn each<T: Copy>(
        self,
        cx: &Status,
        mask: &Mask,
        results: &mut Lanes<T>,
        mut item: impl FnMut(&Status, usize) -> T,
    ) {
        let mut failed = false;
        for run in mask.runs() {
            for lane in run {
                let (cx, mut result) = (&cx.fresh(), Held::unset());
                if mask[lane] == 0 {
                    result.set(item(cx, lane));
                }
                results.keep(lane, result);
                failed |= cx.failed();
            }
        }
        cx.give_up_if(failed);
    }
}

/// An argument of a helper in lanes. Which kind it is, is a constant once the helper is inlined.
#[derive(Debug)]
pub enum Arg<'a, T> {
    /// One value for all lanes.
    Same(&'a T),
    /// One for each.
    Each(&'a Lanes<T>),
    /// One for each, which the helper may change.
    Lent(&'a mut Lanes<T>),
}

impl<'a, T: Copy> Arg<'a, T> {
    /// The one value if there is one, or else the lanes.
    #[inline(always)]
    pub fn either(same: &'a Option<T>, lanes: &'a Lanes<T>) -> Self {
        if let Some(value) = same { Self::Same(value) } else { Self::Each(lanes) }
    }

    /// The value, if all lanes are known to have the same.
    #[inline(always)]
    pub fn same(&self) -> Option<T> {
        if let Self::Same(value) = self { Some(**value) } else { None }
    }

    /// What is in one lane.
    #[inline(always)]
    pub fn held(&self, lane: usize) -> Held<T> {
        match self {
            Self::Same(value) => Held::new(**value),
            Self::Each(lanes) => lanes.held(lane),
            Self::Lent(lanes) => lanes.held(lane),
        }
    }

    /// The lanes of a `&mut` parameter.
    #[inline(always)]
    pub fn lent(&mut self) -> &mut Lanes<T> {
        if let Self::Lent(lanes) = self { lanes } else { unreachable!("only `Lent` is passed as `&mut`") }
    }

    /// Its type, to find a method with.
    #[inline(always)]
    pub fn ty(&self) -> PhantomData<T> {
        PhantomData
    }
}

/// What is passed for a `&[T]`.
pub trait AsSlice<'a, T>: Copy {
    /// The slice.
    fn as_slice(self) -> &'a [T];
}

impl<'a, 'b: 'a, T> AsSlice<'a, T> for &'b [T] {
    #[inline(always)]
    fn as_slice(self) -> &'a [T] {
        self
    }
}

impl<'a, T: Copy, const N: usize> AsSlice<'a, T> for [T; N] {
    fn as_slice(self) -> &'a [T] {
        unreachable!("a kernel that passes an array for a slice does not run in lanes")
    }
}

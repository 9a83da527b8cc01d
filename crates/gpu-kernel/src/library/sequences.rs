//! The methods of arrays, slices and rows.

use gpu_kernel_macros::library;

use crate::lang::private::{Counted, Indexed};

#[library]
impl<A: Counted> CountedMethods for A {
    #[direct]
    fn len(&self) -> usize {
        operation!(len(self))
    }

    #[direct]
    fn is_empty(&self) -> bool {
        operation!(len(self)) == 0
    }
}

#[library]
impl<T: Copy, A: Counted + Indexed<Item = T>> SequenceMethods for A {
    #[inline]
    fn get(&self, index: usize) -> Option<T> {
        if index < self.len() { Some(self[operation!(within(index))]) } else { None }
    }

    #[inline]
    fn first(&self) -> Option<T> {
        self.get(0)
    }

    #[inline]
    fn last(&self) -> Option<T> {
        self.get(self.len() - 1)
    }

    #[inline]
    fn contains(&self, wanted: &T) -> bool
    where
        T: PartialEq,
    {
        for at in 0..self.len() {
            if self[at] == *wanted {
                return true;
            }
        }
        false
    }

    /// It tries the same elements as that of `std` does, for a test that changes something or does not partition them.
    fn partition_point(&self, mut is_before: impl FnMut(&T) -> bool) -> usize {
        let (mut first, mut len) = (0, self.len());
        if len == 0 {
            return 0;
        }
        while len > 1 {
            let middle = first + len / 2;
            if is_before(&self[operation!(within(middle))]) {
                first = middle;
            }
            len -= len / 2;
        }
        first + is_before(&self[operation!(within(first))]) as usize
    }
}

#[library]
impl<T: Copy, const N: usize> ArrayMethods for [T; N] {
    fn map<U: Copy>(self, mut function: impl FnMut(T) -> U) -> [U; N] {
        std::array::from_fn(|at| function(self[at]))
    }

    #[inline]
    fn swap(&mut self, one: usize, other: usize) {
        (self[one], self[other]) = (self[other], self[one]);
    }

    #[inline]
    fn fill(&mut self, value: T) {
        *self = [value; N];
    }
}

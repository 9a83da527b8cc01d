//! Lends a copy of what cannot be borrowed as a `&mut`, and writes it back afterwards.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};

/// A place that cannot be borrowed as a `&mut`.
pub trait Home {
    type Item: Copy;

    fn put(&mut self, value: Self::Item);
}

/// A copy of what is in a [`Home`], which is written back at the end of the statement.
#[derive(Debug)]
pub struct WriteBack<H: Home> {
    pub(super) home: H,
    pub(super) value: H::Item,
}

impl<H: Home> Deref for WriteBack<H> {
    type Target = H::Item;

    #[inline(always)]
    fn deref(&self) -> &H::Item {
        &self.value
    }
}

impl<H: Home> DerefMut for WriteBack<H> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut H::Item {
        &mut self.value
    }
}

impl<H: Home> Drop for WriteBack<H> {
    #[inline(always)]
    fn drop(&mut self) {
        self.home.put(self.value);
    }
}

impl<T: Copy> Home for Option<&Cell<T>> {
    type Item = T;

    #[inline(always)]
    fn put(&mut self, value: T) {
        if let Some(cell) = self {
            cell.set(value);
        }
    }
}

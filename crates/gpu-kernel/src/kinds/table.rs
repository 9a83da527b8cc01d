//! `x: &[T]`: an array of which every item may read any element.

use std::slice;

use bytemuck::Pod;

use super::kind::{Kind, Source};
use crate::access::Access;
use crate::args::{Args, Input, Operand};
use crate::lang::At;

impl<'a> Args<'a> {
    /// `x: &[T]`.
    pub fn whole<A: Input + ?Sized>(&mut self, name: &'static str, array: &'a A) {
        self.array(Operand::read(name, array, Access::Whole));
    }
}

pub(super) struct TableKind;

impl Kind for TableKind {}

/// `x: &[T]`.
#[derive(Debug, Clone, Copy)]
pub struct Table<'a, T>(&'a [T]);

impl<'a, T: Pod> Table<'a, T> {
    /// Borrows the array.
    #[inline(always)]
    pub unsafe fn new(source: Source) -> Self {
        // SAFETY: the whole array is held, and nothing writes it during the call.
        Self(unsafe { slice::from_raw_parts(source.elements(), source.arg.len) })
    }

    /// The whole array.
    #[inline(always)]
    pub fn get(self, _: At) -> &'a [T] {
        self.0
    }
}

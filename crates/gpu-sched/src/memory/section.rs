//! A run of a store's elements, which jobs see as a whole array.

use std::ops::Range;
use std::sync::Arc;

use gpu_kernel::__runtime::{Memory, Operand, RawArray};
use gpu_kernel::Shape;
use gpu_mem::raw::Span;

use super::context::Context;
use super::store::Store;
use crate::{Error, Result};

/// All of an array, or what a view of one covers: for a box, from its first element to its last.
#[derive(Debug)]
pub(crate) struct Section {
    pub store: Arc<Store>,
    pub elements: Range<usize>,
}

impl Section {
    pub fn whole(store: Arc<Store>) -> Arc<Self> {
        Arc::new(Self { elements: 0..store.len, store })
    }

    /// A new array of zeros, for the scheduler `owner`.
    pub fn zeroed<T>(owner: u64, shape: Shape) -> Result<Arc<Self>> {
        let size = size_of::<T>();
        let fits = |len: &usize| len.checked_mul(size).is_some_and(|bytes| isize::try_from(bytes).is_ok());
        let too_large = || Error::array(format!("an array of {shape} elements of {size} bytes is too large"));
        let len = shape.items().filter(fits).ok_or_else(too_large)?;
        Ok(Self::whole(Store::zeroed(owner, len, size, align_of::<T>())))
    }

    /// That of an operand, if it is a scheduler's array.
    pub fn of(operand: &Operand) -> Option<&Self> {
        Self::of_memory(&operand.memory)
    }

    pub fn of_memory(memory: &Memory) -> Option<&Self> {
        if let Memory::Resident(memory) = memory { memory.downcast_ref() } else { None }
    }

    /// It as an array with no shape.
    pub fn array(self: &Arc<Self>) -> RawArray {
        RawArray::flat(Memory::Resident(self.clone()), self.elements.len())
    }

    /// Some of its own elements, as the store counts them.
    pub fn in_store(&self, own: Range<usize>) -> Range<usize> {
        self.elements.start + own.start..self.elements.start + own.end
    }

    /// The address of its first element in the host copy.
    pub fn host(&self) -> Result<*mut u8> {
        Ok(self.store.host()?.wrapping_add(self.elements.start * self.store.size))
    }

    pub fn is_on_host(&self) -> bool {
        self.store.is_on_host(&self.elements)
    }

    /// Its memory on a device, if there is room for all of it there and, if that matters, it is `valid`.
    pub fn held_on(&self, context: &Arc<Context>, valid: bool) -> Option<Span> {
        self.store.held_on(context, &self.elements, valid)
    }
}

//! Where a run of an operand's elements is while a device's items use it.

use gpu_mem::raw::Span;

use super::operand::{Footprint, Operand};
use crate::error::Error;

/// A run of an operand's elements in a device's memory.
#[derive(Debug, Clone)]
pub struct DeviceView {
    /// Its bytes.
    pub span: Span,
    /// The index of its first element. Like a footprint, the run may go round the array's end.
    pub first: usize,
}

impl DeviceView {
    /// What a launch gets for `footprint`, and the index of its first element. That is the whole array if the footprint
    /// goes round its end and this view does not.
    pub(crate) fn part(&self, operand: &Operand, footprint: Footprint) -> Result<(Span, usize), Error> {
        let is_whole = self.first == 0 && footprint.first + footprint.count > operand.len;
        let Footprint { first, count } = if is_whole { (0..operand.len).into() } else { footprint };
        let start = if count == 0 { 0 } else { (first + operand.len - self.first) % operand.len };
        Ok((self.span.slice(start * operand.size..(start + count) * operand.size)?, first))
    }
}

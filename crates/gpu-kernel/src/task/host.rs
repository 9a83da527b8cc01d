//! Runs a range of a task's items on the calling thread.

use std::ops::Range;
use std::ptr;

use gpu_sys::FloatMode;
use smallvec::SmallVec;

use super::{Access, Body, Param, Partial, Task};
use crate::abi::{EdgeRule, Frame, HostArg};
use crate::error::Error;

/// A run of an operand's elements in host memory.
#[derive(Debug, Clone, Copy)]
pub struct HostView {
    /// The address of element `first`, aligned for the element type.
    pub ptr: *mut u8,
    /// 0 for the whole array. Like a [`Footprint`](super::Footprint), the run may go round the array's end.
    pub first: usize,
}

// SAFETY: a view is only an address; `Task::run_host` states what its use needs.
unsafe impl Send for HostView {}
// SAFETY: as above.
unsafe impl Sync for HostView {}

const UNUSED: HostArg = HostArg {
    ptr: ptr::null_mut(),
    first: 0,
    len: 0,
    row: 0,
    offsets: ptr::null(),
    first_offset: 0,
    edges: EdgeRule::Clamp,
    outside: ptr::null(),
};

impl Task<'_> {
    /// Runs `items` on this thread, and adds their share of a reduction to `partial`.
    ///
    /// # Errors
    ///
    /// [`Error::Item`] for the lowest failing item of the range, or [`Error::Reduction`].
    ///
    /// # Panics
    ///
    /// If the closure of a custom kernel does.
    ///
    /// # Safety
    ///
    /// `items` lies within the task and starts on a granule. There is one view per operand, and each holds
    /// the footprint of `items`, initialised. A view that goes round the array's end holds the footprint
    /// in one piece; any other holds it at its plain place. During the call nothing else writes these
    /// footprints, or reads those that are written.
    pub unsafe fn run_host(
        &self,
        items: Range<usize>,
        views: &[HostView],
        partial: &mut Partial,
    ) -> Result<(), Error> {
        if items.is_empty() {
            return Ok(());
        }
        let _mode = FloatMode::standard();
        let generated = match &self.body {
            Body::Generated(generated) => generated,
            // SAFETY: the caller's promise is the same.
            Body::Custom(custom) => return unsafe { custom.run_host(self, items, views) },
        };
        let args: SmallVec<[HostArg; 8]> =
            self.params.iter().map(|param| self.host_arg(param, views)).collect();
        let out = generated.destination.map_or(ptr::null_mut(), |operand| {
            let first = self.operands[operand].place_in_whole(views[operand].first);
            views[operand].ptr.wrapping_add((items.start - first) * generated.output_size)
        });
        // SAFETY: `Call::new` was promised arguments that match the kernel, and `Args::check` fitted them to
        // the domain. The caller vouches for the memory, and the borrows keep the destination apart.
        unsafe { (generated.run)(&Frame { domain: self.domain(), args: &args }, items, out, partial) }
    }

    fn host_arg(&self, param: &Param, views: &[HostView]) -> HostArg {
        let at = match param {
            Param::Array(at) => *at,
            Param::Value(bytes) => {
                return HostArg { ptr: self.values[bytes.clone()].as_ptr().cast_mut(), ..UNUSED };
            }
            Param::Index => return UNUSED,
        };
        let operand = &self.operands[at];
        let first = operand.place_in_whole(views[at].first);
        let arg = HostArg { ptr: views[at].ptr, first, len: operand.whole, ..UNUSED };
        match operand.access {
            Access::Row { len } => HostArg { row: len, ..arg },
            Access::Ragged { offsets } => {
                HostArg { offsets: views[offsets].ptr.cast(), first_offset: views[offsets].first, ..arg }
            }
            Access::Window { edges, .. } => {
                let outside = operand.outside.map_or(ptr::null(), |start| self.values[start..].as_ptr());
                HostArg { edges, outside, ..arg }
            }
            Access::Own | Access::Whole | Access::Offsets | Access::Bins => arg,
        }
    }
}

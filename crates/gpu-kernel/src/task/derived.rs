//! The tasks that a scheduler runs around another: to pack its boxes, and to merge its tables.

use std::sync::atomic::{AtomicU64, Ordering};

use gpu_kernel_macros::kernel;

use super::body::Body;
use super::checked::Task;
use crate::access::Access;
use crate::args::{Args, Code, Operand, RawArray};
use crate::destination::Destination;
use crate::error::Error;

#[kernel]
fn add_bins32(more: &u32, bin: &mut u32) {
    *bin += *more;
}

#[kernel]
fn add_bins64(more: &u64, bin: &mut u64) {
    *bin += *more;
}

#[kernel]
fn merge_claims(more: &u64, claim: &mut u64) {
    *claim = (*claim).max(*more);
}

impl Operand {
    /// Another array of its element type, with one element for each item.
    fn alike(&self, RawArray { memory, len, shape, pitch }: RawArray, writes: bool) -> Self {
        let (access, companion, is_overwritten) = (Access::Own, None, false);
        let array = Self { memory, len, whole: len, origin: 0, shape, pitch, ..self.clone() };
        Self { access, reads: true, writes, companion, is_overwritten, ..array }
    }

    /// The task that copies a box to a dense array, or back.
    ///
    /// # Safety
    ///
    /// It [needs packing](Self::needs_packing), and `dense` has as many elements of its type. Both stay alive and free of
    /// conflicting use for as long as the task is used.
    pub unsafe fn packing(&self, dense: RawArray, back: bool) -> Result<Task<'static>, Error> {
        let copy = self.pitch.expect("only a box is packed").copy;
        let (from, to) = if back { (dense, self.array()) } else { (self.array(), dense) };
        let mut args = Args::default();
        args.array(self.alike(from, false));
        let to = args.operand(Self { reads: false, is_overwritten: true, ..self.alike(to, true) });
        Task::new(args, Body::Generated(copy, Destination::Array(to)), &[])
    }

    /// The task that merges one table of this [accumulated](Self::is_accumulated) operand into another.
    ///
    /// # Safety
    ///
    /// Both have elements of its type, and stay alive and free of conflicting use for as long as the task is used.
    pub unsafe fn merging(&self, from: RawArray, into: RawArray) -> Result<Task<'static>, Error> {
        // Wrapping addition is the same for signed and unsigned integers.
        let code = match (self.access, self.size) {
            (Access::Claims, _) => Code::of::<merge_claims>(),
            (_, 4) => Code::of::<add_bins32>(),
            _ => Code::of::<add_bins64>(),
        };
        let mut args = Args::default();
        args.array(self.alike(from, false));
        args.array(self.alike(into, true));
        Task::new(args, Body::Generated(code, Destination::Nothing), &[])
    }

    /// The same on this thread, for `len` elements in host memory.
    ///
    /// # Safety
    ///
    /// Both are aligned and initialised. Nothing else uses them meanwhile, but that threads may share a table of claims.
    pub unsafe fn merge(&self, from: *const u8, into: *mut u8, len: usize) {
        unsafe fn each<T: Copy>(from: *const u8, into: *mut u8, len: usize, merge: impl Fn(T, *mut T)) {
            // SAFETY: the caller vouches for both tables.
            (0..len).for_each(|at| unsafe { merge(*from.cast::<T>().add(at), into.cast::<T>().add(at)) });
        }
        // SAFETY: as above.
        unsafe {
            match (self.access, self.size) {
                (Access::Claims, _) => {
                    each(from, into, len, |more, to| {
                        _ = AtomicU64::from_ptr(to).fetch_max(more, Ordering::Relaxed)
                    });
                }
                (_, 4) => each(from, into, len, |more: u32, to| *to = more.wrapping_add(*to)),
                _ => each(from, into, len, |more: u64, to| *to = more.wrapping_add(*to)),
            }
        }
    }
}

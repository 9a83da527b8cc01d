//! The tasks that a scheduler runs around another: to pack its boxes, and to merge its tables.

use gpu_kernel_macros::kernel;

use super::body::Body;
use super::checked::Task;
use crate::access::{Access, Rule};
use crate::args::{Args, Code, Operand, RawArray};
use crate::destination::Destination;
use crate::error::Error;
use crate::lang::{Counter, Table};

#[kernel]
fn add_bins<T: Counter>(more: &T, bin: &mut T) {
    *bin += *more;
}

#[kernel]
fn raise_bins<T: Counter>(more: &T, bin: &mut T) {
    *bin = (*bin).max(*more);
}

impl Operand {
    /// Another array of its element type, with one element for each item.
    pub(crate) fn alike(&self, RawArray { memory, len, shape, pitch }: RawArray, writes: bool) -> Self {
        let (access, companion, is_overwritten) = (Access::Own, None, false);
        let array = Self { memory, len, whole: len, origin: 0, shape, pitch, ..self.clone() };
        Self {
            access,
            reads: true,
            writes,
            companion,
            is_overwritten,
            staged: None,
            is_atomic: false,
            ..array
        }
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
        let to = args.operand(self.alike(to, true).overwritten());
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
            (Access::Bins(Rule::Sum), 4) => Code::of::<add_bins<u32>>(),
            (Access::Bins(Rule::Sum), _) => Code::of::<add_bins<u64>>(),
            (_, 4) => Code::of::<raise_bins<u32>>(),
            _ => Code::of::<raise_bins<u64>>(),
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
    /// Both are aligned and initialised. Nothing else uses them meanwhile, but that threads may share `into` if it is atomic.
    pub unsafe fn merge(&self, from: *const u8, into: *mut u8, len: usize) {
        #[inline(always)]
        unsafe fn each<T: Copy + Into<u64>>(rule: Rule, from: *const u8, into: Table, len: usize) {
            for at in 0..len {
                // SAFETY: the caller vouches for both tables.
                unsafe {
                    let more = (*from.cast::<T>().add(at)).into();
                    if more != 0 || !into.is_atomic {
                        into.merge(rule, size_of::<T>(), at, more);
                    }
                }
            }
        }
        let into = Table {
            cells: into,
            planes: bytemuck::Zeroable::zeroed(),
            is_plain: false,
            is_atomic: self.is_atomic,
        };
        // SAFETY: as above.
        unsafe {
            match (self.access, self.size) {
                (Access::Bins(Rule::Sum), 4) => each::<u32>(Rule::Sum, from, into, len),
                (Access::Bins(Rule::Sum), _) => each::<u64>(Rule::Sum, from, into, len),
                (_, 4) => each::<u32>(Rule::Max, from, into, len),
                _ => each::<u64>(Rule::Max, from, into, len),
            }
        }
    }
}

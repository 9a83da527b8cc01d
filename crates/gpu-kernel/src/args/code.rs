//! A `#[kernel]`, as a table of functions.

use std::any::{TypeId, type_name};
use std::ops::Range;

use crate::abi::{Fault, Frame};
use crate::lang::private::Loops;
use crate::lang::{Define, Kernel, Passes, Storing, passes_of};

/// Everything about a kernel that depends on its types.
#[derive(Debug)]
pub(crate) struct Code {
    pub name: &'static str,
    /// Tells kernels apart within this process.
    pub id: TypeId,
    /// These two tell them apart in every process of one program.
    pub path: fn() -> &'static str,
    pub hash: u64,
    pub fast: bool,
    /// Whether it has a loop, so that storing its results is likely to cost less than running it twice.
    pub is_costly: bool,
    /// Whether it surely has no loop, and no row whose length could vary.
    pub is_straight: bool,
    pub has_much_math: bool,
    pub passes: fn() -> Passes,
    pub output_size: usize,
    pub output_align: usize,
    /// [`Kernel::run`] by [`Storing`].
    pub run: unsafe fn(&Frame<'_>, Range<usize>, *mut u8) -> Result<(), Fault>,
    pub define: Define,
}

impl Code {
    pub fn of<K: Kernel>() -> &'static Self {
        const {
            &Self {
                name: K::NAME,
                id: TypeId::of::<K>(),
                path: type_name::<K>,
                hash: K::HASH,
                fast: K::PROFILE.fast,
                is_costly: matches!(K::PROFILE.loops, Loops::Yes),
                is_straight: !K::PROFILE.loops.are_possible() && !K::PROFILE.rows,
                has_much_math: K::PROFILE.has_much_math,
                passes: passes_of::<K>,
                output_size: size_of::<K::Returned>(),
                output_align: align_of::<K::Returned>(),
                // SAFETY: the caller's promise is that of `Kernel::run`.
                run: |frame, items, out| unsafe { K::run(frame, items, Storing(out.cast())) },
                define: K::define,
            }
        }
    }
}

impl PartialEq for Code {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for Code {}

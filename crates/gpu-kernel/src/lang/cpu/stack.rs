//! Gives a kernel with large variables a stack that holds them, whichever thread runs it.
//!
//! Only rustc knows the types of a kernel's variables, so their size is learnt by tracing it, once.

use std::any::TypeId;
use std::cell::RefCell;
use std::collections::BTreeMap;

use parking_lot::RwLock;

use crate::error::Cause;
use crate::lang::kernel::Kernel;
use crate::lang::trace::{FunctionId, Measure, Passes, Tracer, Unmeasured};
use crate::mapping::Reach;
use crate::tuning::{
    LANES, MOST_BYTES_IN_LANES, SHORT_SOURCE_NODES, SMALL_STACK_BYTES, SPARE_STACK_BYTES,
    STACK_BYTES_PER_NODE, STACK_COPIES,
};

static KNOWN: RwLock<BTreeMap<TypeId, &'static Measure>> = RwLock::new(BTreeMap::new());

thread_local! {
    /// The kernels that this thread ran last, latest first. The links of a chain take turns, and must not meet at the lock.
    static RECENT: RefCell<[Option<(TypeId, &'static Measure)>; 32]> = const { RefCell::new([None; 32]) };
}

#[inline]
pub(super) fn measured<K: Kernel>() -> Result<&'static Measure, Cause> {
    recent(TypeId::of::<K>()).map_or_else(|| look_up(TypeId::of::<K>(), K::define), Ok)
}

/// The reach of each parameter, or none if the kernel cannot be traced.
#[inline]
pub(crate) fn reaches<K: Kernel>() -> &'static [Reach] {
    measured::<K>().map_or(&[], |kernel| kernel.reaches)
}

#[inline]
pub(crate) fn passes_of<K: Kernel>() -> Passes {
    measured::<K>().map_or(Passes::None, |kernel| kernel.passes)
}

#[inline]
pub(super) fn fits_lanes(kernel: &Measure) -> bool {
    kernel.bytes <= MOST_BYTES_IN_LANES
}

/// The size of the stack that it needs, if any thread's will not do.
#[inline]
pub(super) fn own_stack(kernel: &Measure) -> Option<usize> {
    let copies = if fits_lanes(kernel) { STACK_COPIES + 2 * LANES } else { STACK_COPIES };
    (kernel.bytes > SMALL_STACK_BYTES)
        .then(|| kernel.bytes.saturating_mul(copies).saturating_add(SPARE_STACK_BYTES))
}

#[inline]
fn recent(id: TypeId) -> Option<&'static Measure> {
    RECENT.with_borrow(|recent| Some(recent.iter().flatten().find(|known| known.0 == id)?.1))
}

/// It never waits for the lock, which in a forked process may be held for good.
fn look_up(id: TypeId, define: fn(&Tracer) -> FunctionId) -> Result<&'static Measure, Cause> {
    let known = KNOWN.try_read().and_then(|known| known.get(&id).copied());
    let kernel = known.map_or_else(|| measure(define).map(|it| &*Box::leak(Box::new(it))), Ok)?;
    KNOWN.try_write().map(|mut known| known.insert(id, kernel));
    RECENT.with_borrow_mut(|recent| {
        recent.rotate_right(1);
        recent[0] = Some((id, kernel));
    });
    Ok(kernel)
}

fn measure(define: fn(&Tracer) -> FunctionId) -> Result<Measure, Cause> {
    let mut outcome = Tracer::measure(define, SHORT_SOURCE_NODES);
    loop {
        let nodes = match outcome {
            Ok(kernel) => return Ok(kernel),
            Err(Unmeasured::Recursion(function)) => return Err(Cause::Recursion { function }),
            // Methods further down may yet need more.
            Err(Unmeasured::Nodes(nodes)) => nodes.saturating_mul(2),
        };
        let bytes = nodes.saturating_mul(STACK_BYTES_PER_NODE).saturating_add(SPARE_STACK_BYTES);
        // SAFETY: the work holds only a function and a number.
        outcome = unsafe { run_on(bytes, &mut || Tracer::measure(define, nodes)) }?;
    }
}

/// Runs `work` on a new stack of this size, and waits for it.
///
/// # Safety
///
/// `work` could run on any thread.
pub(super) unsafe fn run_on<R: Send>(bytes: usize, work: &mut dyn FnMut() -> R) -> Result<R, Cause> {
    struct Work<'a, R>(&'a mut dyn FnMut() -> R);
    // SAFETY: the caller vouches for it, and this thread touches nothing until the other has ended.
    unsafe impl<R> Send for Work<'_, R> {}

    let work = Work(work);
    let run = move || {
        let (_mode, work) = (gpu_sys::FloatMode::standard(), work);
        work.0()
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().name("tandem-stack".into()).stack_size(bytes);
        let thread = thread.spawn_scoped(scope, run).map_err(|_| Cause::Stack { bytes })?;
        Ok(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stack_that_the_system_refuses_is_an_error() {
        let bytes = isize::MAX as usize / 2;
        // SAFETY: the work holds nothing.
        let results = [bytes, SPARE_STACK_BYTES].map(|bytes| unsafe { run_on(bytes, &mut || 7) });
        assert_eq!(results, [Err(Cause::Stack { bytes }), Ok(7)]);
    }
}

//! Runs a range of a task's items on the calling thread.

use std::ops::Range;

use gpu_sys::FloatMode;
use smallvec::SmallVec;

use super::body::Body;
use super::chain::{Chain, Room};
use super::checked::Task;
use crate::abi::{Frame, HostArg};
use crate::args::{Args, Code, HostView, Param};
use crate::destination::{Destination, Partial};
use crate::error::Error;
use crate::kinds::{Argument, Kind};
use crate::tuning::LEAST_MATH_PREFETCHED;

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
    /// footprints, or reads those that are written, but that threads may share bins that are atomic. No operand needs
    /// packing. If the task [looks back](Self::looks_back), the views hold all that any item reads, and other threads may
    /// run other items on them.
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
        let args = &self.args;
        let (code, destination) = match &self.body {
            Body::Generated(code, destination) => (*code, *destination),
            // SAFETY: the caller's promise is the same.
            Body::Handwritten(kernel) => return unsafe { kernel.run_host(args, items, views) },
        };
        let total = args.total().filter(|&at| self.footprint(at, items.clone()).count > 0);
        // SAFETY: as above.
        unsafe {
            if args.links.is_empty() {
                run_kernel((code, args), destination, items, views, partial)
            } else {
                run_chain((code, args), destination, items, views, partial)
            }
        }?;
        if let Some(at) = total {
            let root = self.root(std::mem::take(partial))?.unwrap_or_default();
            // SAFETY: the view holds the one element, which is of the root's type.
            unsafe { views[at].ptr.copy_from_nonoverlapping(root.as_ptr(), root.len()) };
        }
        Ok(())
    }
}

/// # Safety
///
/// As for [`Task::run_host`].
#[inline(always)]
unsafe fn run_kernel(
    call @ (code, args): (&Code, &Args<'_>),
    destination: Destination,
    items: Range<usize>,
    views: &[HostView],
    partial: &mut Partial,
) -> Result<(), Error> {
    let mut host_args = SmallVec::<[_; 8]>::new();
    list_host_args(args, args.params.iter().copied(), views, &mut host_args);
    let mut inputs = SmallVec::<[_; 4]>::new();
    if code.has_much_math && args.items >= LEAST_MATH_PREFETCHED {
        inputs.extend(args.inputs(views));
    }
    let frame =
        Frame { domain: args.shape.domain(), args: &host_args, is_mapped: args.is_mapped(), inputs: &inputs };
    // SAFETY: `Call::new` was promised arguments that match the kernel, and `Args::check` fitted them to
    // the domain. The caller vouches for the memory, and the borrows keep the destination apart.
    unsafe {
        destination.run_host(call, Some(&frame), items, views, partial, &mut |items, out| {
            (code.run)(&frame, items, out).map_err(|fault| Error::item(code.name, fault.item, fault.cause))
        })
    }
}

#[inline(always)]
fn list_host_args<const N: usize>(
    args: &Args<'_>,
    params: impl Iterator<Item = Param>,
    views: &[HostView],
    host_args: &mut SmallVec<[HostArg; N]>,
) {
    for (at, param) in params.enumerate() {
        host_args.push(HostArg::UNUSED);
        args.access(param).on_host(Argument { args, param }, views, &mut host_args[at]);
    }
}

/// It is a function of its own so that other jobs do not pay for its large stack frame.
///
/// # Safety
///
/// As for [`Task::run_host`].
#[inline(never)]
unsafe fn run_chain(
    call @ (_, args): (&Code, &Args<'_>),
    destination: Destination,
    items: Range<usize>,
    views: &[HostView],
    partial: &mut Partial,
) -> Result<(), Error> {
    let mut host_args = SmallVec::<[_; 32]>::new();
    list_host_args(args, args.all_params(), views, &mut host_args);
    let mut room = Room::new();
    let mut chain = Chain::new(call, views, &mut host_args, &mut room);
    // SAFETY: as in `run_kernel`, for each link. A link is only passed for a `&T` of the type that it returns.
    unsafe {
        destination.run_host(call, None, items, views, partial, &mut |items, out| chain.run(items, out))
    }
}

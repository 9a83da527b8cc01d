//! A sort as a kernel that was written by hand.

use std::ops::Range;

use gpu_mem::Queue;
use gpu_mem::raw::Span;

use super::runs::{Runs, Spare};
use super::{cpu, device};
use crate::args::{Args, DeviceView, HostView};
use crate::entry::launches;
use crate::error::Error;
use crate::order::Order;
use crate::program::{Function, Source};
use crate::shape::Shape;
use crate::task::Handwritten;
use crate::tuning::SORT_THREADS;

pub(crate) const NAME: &str = "sort";

impl Runs {
    /// For `len` keys in all, and values of this size and alignment. It sorts them in place by all of their bytes.
    pub fn new(order: Order, key_size: usize, (value_size, align): (usize, usize), len: usize) -> Self {
        let index_size = if u32::try_from(len).is_ok() { size_of::<u32>() } else { size_of::<u64>() };
        let source = device::source(key_size, value_size, align, index_size);
        Self { order, key_size, value_size, index_size, digits: 0..key_size, spare: Spare::None, source }
    }
}

impl Handwritten for Runs {
    fn name(&self) -> &str {
        NAME
    }

    fn source(&self) -> &Source {
        &self.source
    }

    fn entry_points(&self) -> Vec<&str> {
        device::ENTRY_POINTS.into()
    }

    fn is_exact(&self) -> bool {
        self.digits.len() == self.key_size
    }

    fn work_group(&self) -> Shape {
        SORT_THREADS[0].into()
    }

    unsafe fn run_host(&self, args: &Args<'_>, items: Range<usize>, views: &[HostView]) -> Result<(), Error> {
        let columns = self.sizes().count();
        for run in launches(items, args.granule) {
            let start = |at: usize| {
                let (first, HostView { ptr, first: held }) =
                    (args.footprint(at, run.clone()).first, views[at]);
                ptr.wrapping_add(first.wrapping_sub(held).wrapping_mul(args.operands[at].size))
            };
            let side = |first: usize| [start(first), start(first + columns - 1)];
            let (from, room) = (side(0), (self.spare == Spare::Room).then(|| side(columns)));
            let to = if self.spare == Spare::Target { side(columns) } else { from };
            // SAFETY: each is the start of this run's footprint, which the caller vouches for.
            unsafe { cpu::sort(self, from, to, room, args.footprint(0, run.clone()).count) }.map_err(
                |bytes| {
                    gpu_mem::Error::Invalid(format!(
                        "cannot allocate {bytes} bytes of host memory to sort in"
                    ))
                },
            )?;
        }
        Ok(())
    }

    unsafe fn launch(
        &self,
        functions: &[Function],
        queue: &Queue,
        args: &Args<'_>,
        items: Range<usize>,
        views: &[DeviceView],
        started: &mut bool,
    ) -> Result<(), Error> {
        let runs = launches(items, args.granule).map(|run| {
            let span = |(at, view): (usize, &DeviceView)| {
                Ok(view.part(&args.operands[at], args.footprint(at, run.clone()))?.0)
            };
            views.iter().enumerate().map(span).collect::<Result<Vec<Span>, Error>>()
        });
        // SAFETY: the functions are of its source, and the caller vouches for the views.
        unsafe { device::sort(self, functions, queue, &runs.collect::<Result<Vec<_>, _>>()?, started) }
    }
}

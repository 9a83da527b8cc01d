//! Runs a chain on the CPU: block by block, each link in turn, with the values between them in the first-level cache.

use std::mem::MaybeUninit;
use std::ops::Range;

use gpu_mem::__private::streaming::prefetch;
use smallvec::SmallVec;

use crate::abi::{Frame, HostArg};
use crate::access::Access;
use crate::args::{Args, Code, HostView, Param};
use crate::error::Error;
use crate::tuning::{CHAIN_BLOCK_BYTES, CHAIN_BLOCK_ITEMS, CHAIN_PREFETCH_BLOCKS};

const LINE: usize = 64;

/// Room for the values of a block. They go to the heap only if those of a single item do not fit the stack's part.
pub(super) struct Room {
    stack: MaybeUninit<[u8; CHAIN_BLOCK_BYTES]>,
    heap: Vec<u8>,
}

impl Room {
    #[inline]
    pub fn new() -> Self {
        Self { stack: MaybeUninit::uninit(), heap: Vec::new() }
    }
}

pub(super) struct Chain<'t> {
    args: &'t Args<'t>,
    last: &'t Code,
    /// Those of each link in turn, and then of the last.
    host_args: &'t mut [HostArg],
    /// Where each link puts the values of a block.
    values: SmallVec<[*mut u8; 16]>,
    /// The places in `host_args` that read those.
    readers: SmallVec<[usize; 16]>,
    /// For each array that items read in order, where that of item 0 would be and the size of an element.
    streams: SmallVec<[(*const u8, usize); 8]>,
    block: usize,
}

impl<'t> Chain<'t> {
    pub fn new(
        (last, args): (&'t Code, &'t Args<'t>),
        views: &[HostView],
        host_args: &'t mut [HostArg],
        room: &'t mut Room,
    ) -> Self {
        let codes = || args.links.iter().map(|link| link.code);
        let align = |code: &Code| code.output_align.max(LINE);
        let (size, slack) =
            (codes().map(|code| code.output_size).sum::<usize>(), codes().map(align).sum::<usize>());
        let fitting = CHAIN_BLOCK_BYTES.saturating_sub(slack) / size.max(1);
        let block = 1 << fitting.clamp(1, CHAIN_BLOCK_ITEMS).ilog2();
        let mut next = room.stack.as_mut_ptr().cast::<u8>();
        if fitting == 0 {
            room.heap.reserve(size + slack);
            next = room.heap.as_mut_ptr();
        }
        let values: SmallVec<[_; 16]> = SmallVec::from_iter(codes().map(|code| {
            let start = next.wrapping_add(next.addr().wrapping_neg() % align(code));
            next = start.wrapping_add(block * code.output_size);
            start
        }));

        let mut readers = SmallVec::new();
        for (at, param) in args.all_params().enumerate() {
            if let Param::Link(link) = param {
                host_args[at].ptr = values[link];
                readers.push(at);
            }
        }
        let streams = args
            .operands
            .iter()
            .zip(views)
            .filter(|(it, _)| it.access == Access::Own && it.reads && it.mapping.is_none());
        let streams = streams.map(|(it, view)| {
            (view.ptr.wrapping_sub(it.place_in_whole(view.first) * it.size).cast_const(), it.size)
        });
        Self { args, last, host_args, values, readers, streams: streams.collect(), block }
    }

    /// Fails with the lowest failing item, and with the first link that fails in it.
    ///
    /// # Safety
    ///
    /// As for [`Kernel::run`](crate::Kernel) of the last link, with the arguments of all links.
    pub unsafe fn run(&mut self, items: Range<usize>, out: *mut u8) -> Result<(), Error> {
        let (domain, is_mapped) = (self.args.shape.domain(), self.args.is_mapped());
        let share = self.block.div_ceil(self.values.len() + 1);
        let mut start = items.start;
        while start < items.end {
            let (mut end, mut failure) = (items.end.min(start + self.block), None);
            self.readers.iter().for_each(|&at| self.host_args[at].first = start);
            let inner = self
                .args
                .links
                .iter()
                .zip(&self.values)
                .map(|(link, &to)| (link.code, link.params.len(), to));
            let to = out.wrapping_add((start - items.start) * self.last.output_size);
            let (mut rest, mut ahead) = (&*self.host_args, start + CHAIN_PREFETCH_BLOCKS * self.block);
            for (code, count, to) in inner.chain([(self.last, self.args.params.len(), to)]) {
                self.streams.iter().for_each(|&(array, size)| {
                    prefetch(array.wrapping_add(ahead * size), (share * size).min(CHAIN_BLOCK_BYTES))
                });
                let args;
                ((args, rest), ahead) = (rest.split_at(count), ahead + share);
                let frame = Frame { domain, args, is_mapped, inputs: &[] };
                // SAFETY: the caller vouches for the arrays and for `out`. Each link has aligned room of its own for a
                // block, and the earlier ones have filled theirs up to `end`.
                if let Err(fault) = unsafe { (code.run)(&frame, start..end, to) } {
                    // The later links may yet fail in a lower item.
                    (end, failure) = (fault.item, Some((code.name, fault)));
                }
            }
            if let Some((link, fault)) = failure {
                return Err(Error::item(link, fault.item, fault.cause));
            }
            start = end;
        }
        Ok(())
    }
}

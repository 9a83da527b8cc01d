//! What, of a task, decides the code that a device compiles for it.

use std::hash::{Hash, Hasher};

use smallvec::SmallVec;

use crate::abi::{EdgeRule, ItemSource};
use crate::task::{Access, Generated, Operand, Param, Task};

/// Work-group memory that every OpenCL 1.2 device has. Bins get up to half, and a reduction the rest.
const LOCAL_BYTES: usize = 32 << 10;
/// The largest result that can be reduced on a device.
pub(super) const LARGEST_RESULT: usize = 2 << 10;
/// A launch has at most this many items, so that offsets, and positions on shorter axes, fit 32 bits.
pub(crate) const LONGEST_LAUNCH: usize = 1 << 30;
/// A band of rows may end beyond its launch, and its offsets must still fit 31 bits.
const WIDEST_COLUMNS: usize = 1 << 24;

/// How an entry point passes one parameter to the item.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Slot {
    Value,
    Index,
    Own {
        reads: bool,
        writes: bool,
    },
    Whole,
    Window {
        radius: usize,
        edges: EdgeRule,
    },
    Row {
        writes: bool,
    },
    Ragged {
        writes: bool,
    },
    /// `local` is the room for a copy in work-group memory, in elements, or 0 for none.
    Bins {
        wide: bool,
        local: usize,
    },
}

impl Slot {
    fn needs_position(&self) -> bool {
        matches!(self, Self::Index | Self::Window { .. })
    }
}

/// One specialisation of a generated kernel.
#[derive(Debug, Clone)]
pub(crate) struct Variant {
    pub(super) kernel: Generated,
    pub(super) slots: SmallVec<[Slot; 8]>,
    /// A bit for each axis that is longer than 1, if the kernel can tell.
    pub(super) axes: u8,
    /// Whether finding a position needs 64-bit division.
    pub(super) wide: bool,
    /// Whether a value or an array's element has no bytes, which C cannot express.
    pub(super) sizeless: bool,
    /// The arrays that are more aligned than their type says, by parameter or else the destination.
    pub(super) alignments: SmallVec<[(Option<usize>, usize); 1]>,
    /// Whether it is a stencil whose threads may take their items down a column.
    columns: bool,
    /// The bytes of an item's own elements, and those of the narrowest.
    own_bytes: usize,
    narrowest: usize,
}

/// How a launch's items are dealt to threads.
#[derive(Debug, Clone, Copy)]
pub(super) struct Tile {
    pub threads: usize,
    /// Items per thread.
    pub each: usize,
    /// Whether a thread's items lie one below another.
    pub columns: bool,
}

impl Tile {
    /// A power of two.
    pub fn items(self) -> usize {
        self.threads * self.each
    }
}

impl Variant {
    pub(super) fn new(kernel: Generated, task: &Task<'_>) -> Self {
        let operands = task.operands();
        let room = |len: usize| len.max(256).next_power_of_two();
        let bins = operands.iter().filter(|operand| operand.access == Access::Bins);
        let bins_bytes =
            bins.fold(0usize, |sum, bins| sum.saturating_add(room(bins.len).saturating_mul(bins.size)));
        let local = bins_bytes <= LOCAL_BYTES / 2;
        let slot = |param: &Param| match *param {
            Param::Value(_) => Slot::Value,
            Param::Index => Slot::Index,
            Param::Array(at) => {
                let (operand, writes) = (&operands[at], operands[at].writes);
                match operand.access {
                    Access::Own => Slot::Own { reads: operand.reads, writes },
                    Access::Whole | Access::Offsets => Slot::Whole,
                    Access::Window { radius, edges } => Slot::Window { radius, edges },
                    Access::Row { .. } => Slot::Row { writes },
                    Access::Ragged { .. } => Slot::Ragged { writes },
                    Access::Bins => Slot::Bins {
                        wide: operand.size == 8,
                        local: if local { room(operand.len) } else { 0 },
                    },
                }
            }
        };
        let slots: SmallVec<_> = task.params.iter().map(slot).collect();
        let placed = slots.iter().any(Slot::needs_position);
        let stencil = slots.iter().any(|slot| matches!(slot, Slot::Window { .. }));
        let [width, height, depth] = task.domain();
        let axes = u8::from(width > 1) | u8::from(height > 1) << 1 | u8::from(depth > 1) << 2;
        let own = operands.iter().filter(|operand| operand.access == Access::Own).map(|operand| operand.size);
        let arrays = task.params.iter().enumerate().filter_map(|(n, param)| match *param {
            Param::Array(at) => Some((Some(n), at)),
            _ => None,
        });
        let arrays = arrays.chain(task.destination().map(|at| (None, at)));
        Self {
            alignments: arrays.filter_map(|(n, at)| Some((n, wider_alignment(&operands[at])?))).collect(),
            kernel,
            slots,
            axes: if placed { axes } else { 1 },
            wide: placed && axes > 1 && width.max(height) > LONGEST_LAUNCH,
            sizeless: operands.iter().any(|operand| operand.size == 0)
                || task.params.iter().any(|param| matches!(param, Param::Value(bytes) if bytes.is_empty())),
            columns: stencil
                && axes & 3 == 3
                && width.max(height) <= WIDEST_COLUMNS
                && kernel.reduction.is_none(),
            own_bytes: own.clone().sum(),
            narrowest: own.min().unwrap_or(4),
        }
    }

    pub(super) fn is_reduction(&self) -> bool {
        self.kernel.reduction.is_some()
    }

    pub(super) fn is_placed(&self) -> bool {
        self.slots.iter().any(Slot::needs_position)
    }

    pub(super) fn has_local_bins(&self) -> bool {
        self.slots.iter().any(|slot| matches!(slot, Slot::Bins { local: 1.., .. }))
    }

    pub(super) fn needs_atomics64(&self, item: &ItemSource) -> bool {
        can_fail(item) || self.slots.iter().any(|slot| matches!(slot, Slot::Bins { wide: true, .. }))
    }

    /// A short item needs several loads in flight per thread to fill the memory bus. A long one gets a
    /// thread of its own, which balances uneven items best.
    pub(super) fn tile(&self, item: &ItemSource, most_threads: usize) -> Tile {
        let threads = 1 << most_threads.clamp(2, 256).ilog2();
        let each = if item.costly || self.own_bytes > 64 || threads < 32 {
            1
        } else if self.columns {
            8
        } else {
            // 16 bytes from each array are fastest. A fold has barriers to wait at, so it takes twice that.
            let bytes = if self.is_reduction() { 32 } else { 16 };
            1 << (bytes / self.narrowest.max(1)).clamp(1, 8).ilog2()
        };
        if !self.is_reduction() {
            return Tile { threads, each, columns: self.columns && each > 1 };
        }
        // The tile is padded by one place in 32.
        let free = LOCAL_BYTES - if self.has_local_bins() { LOCAL_BYTES / 2 } else { 0 };
        let room = 1 << (free * 32 / 33 / self.kernel.output_size.max(1)).max(2).ilog2();
        let each = each.min(room / threads).max(1);
        Tile { threads: threads.min(room), each, columns: false }
    }
}

/// An element such as `[u8; 4]` can be loaded in one instruction if it is aligned to its size. It is in all
/// memory of ours, but a caller's slice may start anywhere.
fn wider_alignment(operand: &Operand) -> Option<usize> {
    let align = Some(1 << operand.size.trailing_zeros().min(4)).filter(|&align| align > operand.align)?;
    match &operand.memory {
        #[cfg(feature = "cudarc")]
        crate::job::Memory::Device(span) if span.cuda_ptr().is_some_and(|at| at % align as u64 != 0) => None,
        _ => Some(align),
    }
}

pub(super) fn can_fail(item: &ItemSource) -> bool {
    item.can_fail || item.combine_can_fail
}

impl PartialEq for Variant {
    fn eq(&self, other: &Self) -> bool {
        (self.kernel.id, &self.slots, self.axes, self.wide, self.sizeless, self.columns)
            == (other.kernel.id, &other.slots, other.axes, other.wide, other.sizeless, other.columns)
            && self.alignments == other.alignments
    }
}

impl Eq for Variant {}

impl Hash for Variant {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.kernel.id, self.axes).hash(state);
    }
}

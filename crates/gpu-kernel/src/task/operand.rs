//! An array of a task, and which of its elements a range of items touches.

use std::any::TypeId;
use std::ops::Range;

use bytemuck::Pod;

use super::Task;
use crate::abi::EdgeRule;
use crate::job::{Memory, RawArray, Shape};

/// One array of a task. No operand that is written overlaps another operand.
#[derive(Debug, Clone)]
pub struct Operand {
    /// The parameter's name, for messages.
    pub name: &'static str,
    /// Where the caller has it.
    pub memory: Memory,
    /// How many elements `memory` holds: all of the array's, unless the task [holds](Task::hold) a part.
    pub len: usize,
    /// The size of an element in bytes. It may be 0.
    pub size: usize,
    /// The alignment of an element in bytes.
    pub align: usize,
    /// Which elements an item touches.
    pub access: Access,
    /// Whether the old contents matter. If not, items write all of their footprint.
    pub reads: bool,
    /// Whether items change it.
    pub writes: bool,
    /// The length of the whole array, and the place in it of the first element that `memory` holds.
    pub(crate) whole: usize,
    pub(crate) origin: usize,
    pub(crate) shape: Option<Shape>,
    pub(crate) element: TypeId,
    /// Where a constant edge's bytes start among the task's values.
    pub(crate) outside: Option<usize>,
}

impl Operand {
    /// An operand that is only read.
    pub(crate) fn new<T: Pod>(name: &'static str, array: RawArray, access: Access) -> Self {
        let RawArray { memory, len, shape } = array;
        let (size, align, element) = (size_of::<T>(), align_of::<T>(), TypeId::of::<T>());
        Self {
            name,
            memory,
            len,
            size,
            align,
            access,
            reads: true,
            writes: false,
            whole: len,
            origin: 0,
            shape,
            element,
            outside: None,
        }
    }

    /// Whether every item may read all of it, so that each worker needs the whole.
    pub fn is_table(&self) -> bool {
        self.access == Access::Whole
    }

    /// Whether items only add to it. Whoever runs them may pass a zeroed table, and add that to the real one later.
    pub fn is_accumulated(&self) -> bool {
        self.access == Access::Bins
    }

    /// Whether the footprints of neighbouring ranges overlap a little.
    pub fn has_halo(&self) -> bool {
        matches!(self.access, Access::Window { .. })
    }

    /// # Safety
    ///
    /// The operand's access is [`Access::Offsets`], and the slice that it was made from is still borrowed.
    pub(crate) unsafe fn offsets(&self) -> &[usize] {
        let Memory::Host(address) = self.memory else { unreachable!("offsets are made from a slice") };
        // SAFETY: `Args::row_access` took the address and the length from a `&[usize]`.
        unsafe { std::slice::from_raw_parts(address.cast(), self.len) }
    }
}

/// Which elements of an array an item touches.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// Its own.
    Own,
    /// Any, to read.
    Whole,
    /// Its neighbours, to read.
    Window {
        /// How far they reach along each axis.
        radius: usize,
        /// What lies beyond the domain.
        edges: EdgeRule,
    },
    /// Its own run of equal length.
    Row {
        /// The length of a run.
        len: usize,
    },
    /// Its own run, between two offsets.
    Ragged {
        /// Which operand holds the offsets.
        offsets: usize,
    },
    /// Its own and the next: the `usize` offsets of ragged rows, always in host memory.
    Offsets,
    /// Any, to add to with wrapping. Elements have 4 or 8 bytes. Whoever runs the task may pass a zeroed
    /// table and add it to the real one later; on the host, each thread needs its own.
    Bins,
}

/// A run of an array's elements. That of a wrapping window may pass the end and go on from element 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Footprint {
    /// The first element.
    pub first: usize,
    /// How many there are: at most the array's length.
    pub count: usize,
}

impl Footprint {
    /// The run in an array of `len` elements, as two plain ranges. The second is empty unless it wraps.
    pub fn ranges(self, len: usize) -> [Range<usize>; 2] {
        let end = self.first + self.count;
        [self.first..end.min(len), 0..end.saturating_sub(len)]
    }
}

impl From<Range<usize>> for Footprint {
    fn from(range: Range<usize>) -> Self {
        Self { first: range.start, count: range.len() }
    }
}

impl Task<'_> {
    /// The elements of an operand that `items` touch, counted from the start of its memory.
    ///
    /// # Panics
    ///
    /// If there is no such operand, or `items` is not within the task.
    pub fn footprint(&self, operand: usize, items: Range<usize>) -> Footprint {
        assert!(items.start <= items.end && items.end <= self.items, "{items:?} of {} items", self.items);
        let operand = &self.operands[operand];
        operand.locate(match operand.access {
            Access::Own => items.into(),
            Access::Whole | Access::Bins => (0..operand.len).into(),
            Access::Row { len } => (items.start * len..items.end * len).into(),
            Access::Offsets => (items.start..items.end + 1).into(),
            Access::Ragged { offsets } => {
                // SAFETY: the task still borrows the offsets.
                let offsets = unsafe { self.operands[offsets].offsets() };
                (offsets[items.start]..offsets[items.end]).into()
            }
            Access::Window { .. } if items.is_empty() || items.len() == self.items => items.into(),
            Access::Window { radius, edges } => window(self.domain(), radius, edges, items),
        })
    }
}

/// Whatever the edge rule, a neighbour lies within `radius` slabs along the outermost axis, counted round
/// the end if it wraps. Clamping and mirroring never move a coordinate further than its offset does, so
/// there it also lies within `radius` steps along every axis, which matters for a range that starts or ends
/// inside a slab.
fn window(domain: [usize; 3], radius: usize, edges: EdgeRule, items: Range<usize>) -> Footprint {
    let [width, height, depth] = domain;
    let len = width * height * depth;
    let slab = if depth > 1 {
        width * height
    } else if height > 1 {
        width
    } else {
        1
    };
    let (start, end) = (items.start / slab * slab, items.end.next_multiple_of(slab));
    let halo = radius.saturating_mul(slab).min(len);
    if edges == EdgeRule::Wrap {
        let count = (end - start).saturating_add(halo).saturating_add(halo);
        return if count >= len {
            (0..len).into()
        } else {
            Footprint { first: (start + len - halo) % len, count }
        };
    }
    let step =
        usize::from(width > 1) + usize::from(height > 1) * width + usize::from(depth > 1) * width * height;
    let reach = radius.saturating_mul(step).min(len);
    let first = start.saturating_sub(halo).max(items.start.saturating_sub(reach));
    (first..(end + halo).min(items.end + reach).min(len)).into()
}

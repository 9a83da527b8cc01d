//! One array of a call, and the runs of its elements that items touch.

use std::any::TypeId;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use bytemuck::Pod;

use super::array::{Input, Memory, Pitch, RawArray};
use super::code::Code;
use crate::access::Access;
use crate::digits::Planes;
use crate::mapping::{Mapping, Reach};
use crate::order::Order;
use crate::shape::Shape;
use crate::tuning::{ITEMS_PER_PRIVATE_BIN, LARGEST_PRIVATE_BINS_BYTES, MOST_BINS_ALWAYS_PRIVATE};

/// One array of a task. No operand that is written overlaps another operand.
#[derive(Debug, Clone)]
pub struct Operand {
    /// The parameter's name, for messages.
    pub name: &'static str,
    /// Where the caller has it.
    pub memory: Memory,
    /// How many elements `memory` holds: all of the array's, unless the task [holds](crate::__runtime::Task::hold) a part.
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
    /// An earlier operand that this one is read through: the offsets of ragged rows.
    pub(crate) companion: Option<usize>,
    /// The kernel whose parameter it is, if that is an inner link of a chain.
    pub(crate) link: Option<&'static Code>,
    /// The address of the borrowed value that gave it, or 0 if that is not known.
    pub(crate) lender: usize,
    /// How its rows lie, if it is a box that has yet to be given a mapping, or to be packed.
    pub(crate) pitch: Option<Pitch>,
    /// How a window follows the items, if it is on a grid of its own.
    pub(crate) regrid: Option<Box<Regrid>>,
    /// What those two come to, once the task has been checked. The array is then all from its first element to its last.
    pub(crate) mapping: Option<Box<Mapping>>,
    pub(crate) reach: Reach,
    /// The host's copy of offsets.
    pub(crate) on_host: HostView,
    /// Whether the items themselves have no use for the old contents, which the gaps of a box may yet have.
    pub(crate) is_overwritten: bool,
    /// Whether all threads add to one table of these bins, atomically.
    pub is_atomic: bool,
    /// For bins that have yet to be given a table of integers in place of the caller's array: how their numbers order.
    pub(crate) staged: Option<&'static Order>,
    /// For a table that has the digits of floats.
    pub(crate) planes: Option<Box<Planes>>,
    pub(crate) share: Option<Arc<Share>>,
    /// For offsets: the host's copy has only one of every two to this power, and the last.
    pub(crate) sampled: u8,
    /// Of offsets: the length of their longest row. It only guides how threads are dealt out.
    pub(crate) longest_row: u32,
}

/// The elements that each tile of items has, in an array that a destination or a custom kernel uses.
#[derive(Debug)]
pub(crate) enum Share {
    /// One for each item. The last item also has any that follow.
    Items,
    /// One for each tile of so many items, `from` that element on, and `extra` beyond it, as far as there are any.
    Tiles { tile: usize, from: usize, extra: usize },
    /// `each` for every run of so many items.
    Runs { items: usize, each: usize },
    /// From one of these starts to the next, and `margin` more on each side.
    Listed { tile: usize, starts: Vec<usize>, margin: usize },
}

impl Share {
    /// The first `len` elements, for a task that is run in one piece, or that looks back.
    pub fn first(len: usize) -> Self {
        Self::Listed { tile: usize::MAX, starts: vec![0, len], margin: 0 }
    }
}

/// The item at `p` looks around the element at `origin + p * step / repeat`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Regrid {
    pub origin: Option<Shape>,
    pub step: usize,
    pub repeat: usize,
}

impl Operand {
    /// An operand that is only read.
    pub(crate) fn new<T: Pod>(name: &'static str, array: RawArray, access: Access) -> Self {
        let RawArray { memory, len, shape, pitch } = array;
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
            companion: None,
            link: None,
            lender: 0,
            pitch,
            regrid: None,
            mapping: None,
            reach: if let Access::Window { radius, .. } = access { Reach::all(radius) } else { Reach::NONE },
            on_host: HostView { ptr: std::ptr::null_mut(), first: 0 },
            is_overwritten: false,
            is_atomic: false,
            staged: None,
            planes: None,
            share: None,
            sampled: 0,
            longest_row: 0,
        }
    }

    pub(crate) fn read<A: Input + ?Sized>(name: &'static str, array: &A, access: Access) -> Self {
        Self::new::<A::Item>(name, array.__read(), access).lent_by(array)
    }

    /// One that a destination reads.
    pub(crate) fn shared<T: Pod>(name: &'static str, array: RawArray, share: Share) -> Self {
        Self { share: Some(share.into()), ..Self::new::<T>(name, array, Access::Share) }
    }

    /// It, with all that the items touch replaced.
    pub(crate) fn overwritten(self) -> Self {
        Self { reads: false, is_overwritten: true, writes: true, ..self }
    }

    pub(crate) fn lent_by<A: ?Sized>(self, lender: &A) -> Self {
        Self { lender: std::ptr::from_ref(lender).addr(), ..self }
    }

    /// Whether every item may read all of it, so that each worker needs the whole.
    pub fn is_table(&self) -> bool {
        self.access == Access::Whole
    }

    /// Whether items only add to it. Whoever runs them may pass a zeroed table, and add that to the real one later.
    pub fn is_accumulated(&self) -> bool {
        self.access.is_accumulated()
    }

    /// Whether it is bins that are better shared by the threads that run so many items than made for each.
    #[inline]
    pub(crate) fn is_worth_sharing(&self, items: usize) -> bool {
        let is_large =
            || self.len > items / ITEMS_PER_PRIVATE_BIN || self.len * self.size > LARGEST_PRIVATE_BINS_BYTES;
        self.is_accumulated() && self.len > MOST_BINS_ALWAYS_PRIVATE && is_large()
    }

    /// The array as the caller gave it, if it has no mapping.
    pub fn array(&self) -> RawArray {
        RawArray { memory: self.memory.clone(), len: self.len, shape: self.shape, pitch: self.pitch }
    }

    /// Whether it is a box that its items can only use as a dense copy.
    pub fn needs_packing(&self) -> bool {
        self.pitch.is_some()
    }

    /// Whether it has one element for each item, in the job's shape.
    #[inline]
    pub fn has_job_shape(&self) -> bool {
        matches!(self.access, Access::Own | Access::Window { .. }) && self.regrid.is_none()
    }

    /// Where each item's element is, if not at the item's own number.
    pub fn mapping(&self) -> Option<&Mapping> {
        self.mapping.as_deref()
    }

    /// Whether different items touch different parts of it.
    pub fn is_split(&self) -> bool {
        !matches!(self.access, Access::Whole | Access::Bins(_) | Access::Total)
    }

    /// Whether items change their own elements in place, so that running one twice would differ from running it once.
    pub fn is_updated(&self) -> bool {
        self.writes && self.reads && !self.is_overwritten && !self.is_accumulated()
    }

    /// Whether its old contents matter only where items do not write, as between the rows of a box.
    pub fn has_gaps(&self) -> bool {
        self.reads && self.is_overwritten
    }

    /// Whether the footprints of neighbouring ranges overlap a little.
    pub fn has_halo(&self) -> bool {
        matches!(self.access, Access::Window { .. })
    }

    pub(crate) fn title(&self) -> Name {
        Name(self.name, self.link.map(|link| link.name))
    }

    /// Whether both only read the same elements for each item, constant edges aside.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        let facts = |it: &Self| {
            let layout = (it.pitch.map(|pitch| pitch.distances), it.regrid.as_deref().copied());
            (it.access, it.len, it.element, it.shape, it.companion, layout)
        };
        let is_one_lender = self.lender != 0 && self.lender == other.lender;
        !self.writes
            && !other.writes
            && facts(self) == facts(other)
            && self.memory.starts_with(&other.memory, is_one_lender)
    }

    /// A run of the whole array, counted from the start of what is held.
    pub(crate) fn locate(&self, run: Footprint) -> Footprint {
        let first = if run.first < self.origin { run.first + self.whole } else { run.first };
        Footprint { first: first - self.origin, ..run }
    }

    /// The run of memory that holds a run of its elements in row-major order.
    #[inline]
    pub(crate) fn stored(&self, run: Footprint) -> Footprint {
        let Some(mapping) = &self.mapping else { return run };
        let Some(last) = run.count.checked_sub(1) else { return (0..0).into() };
        let elements = mapping.extent.iter().product::<usize>();
        let [first, last] = [run.first, (run.first + last) % elements].map(|at| mapping.offset_of(at));
        Footprint { first, count: (last + self.whole - first) % self.whole + 1 }
    }

    /// Where an element of what is held lies in the whole array.
    pub(crate) fn place_in_whole(&self, held: usize) -> usize {
        let (place, wraps) = (self.origin + held, self.origin + self.len > self.whole);
        if wraps && place >= self.whole { place - self.whole } else { place }
    }
}

/// A parameter's name in backquotes, or a phrase such as "the destination" as it is, and the link that it is of.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Name(pub &'static str, pub Option<&'static str>);

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.contains(' ') { f.write_str(self.0) } else { write!(f, "`{}`", self.0) }?;
        self.1.map_or(Ok(()), |link| write!(f, " of `{link}`"))
    }
}

/// A run of an operand's elements in host memory.
#[derive(Debug, Clone, Copy)]
pub struct HostView {
    /// The address of element `first`, aligned for the element type.
    pub ptr: *mut u8,
    /// 0 for the whole array. Like a [`Footprint`], the run may go round the array's end.
    pub first: usize,
}

// SAFETY: a view is only an address; `Task::run_host` states what its use needs.
unsafe impl Send for HostView {}
// SAFETY: as above.
unsafe impl Sync for HostView {}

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

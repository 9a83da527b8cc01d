//! The parameters of a hand-written kernel: what each is, and what it comes to for a piece.

use std::any::{TypeId, type_name};
use std::ops::Range;

use bytemuck::Pod;

use crate::access::{Access, EdgeRule, Rule};
use crate::args::{Args, Param};
use crate::shape::Shape;

/// A number that depends on the piece being run, for [`Declaration::number`](super::Declaration::number).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Quantity {
    /// How many items the piece has: the `n` of `if (i < n)`. It is at most 2^30.
    Count,
    /// The flat index of the piece's first item.
    First,
    /// The piece's length along the job's outermost axis: its rows, in two dimensions.
    Slabs,
    /// The job's innermost length.
    Width,
    /// The job's second length, or 1.
    Height,
    /// The job's third length, or 1.
    Depth,
    /// The length of this parameter's whole array, or of one row if it has equal rows.
    Len(&'static str),
    /// The index, in this parameter's whole array, of the first element that the piece gets.
    Start(&'static str),
}

/// What a [`Custom`](super::Custom) kernel does with an array, and so which part of it a piece gets.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Use {
    /// Each item reads its own element: `&T`.
    Read,
    /// Each item writes all of its own element, and does not read it first.
    Write,
    /// Each item reads and writes its own element: `&mut T`.
    Update,
    /// Any item reads any element: `&[T]`.
    Whole,
    /// Each item reads the elements within this radius of its own that lie inside the job: `Window`. The
    /// piece gets its halo too, so its own elements begin at `First - Start(name)`.
    Window(usize),
    /// Each item reads its own row of equal length: `Row`.
    Row,
    /// Each item reads and writes its own row of equal length: `RowMut`.
    RowMut,
    /// Each item reads its own row of a [`Ragged`](crate::Ragged), which begins at `offset - Start(name)`.
    Ragged,
    /// Each item reads and writes its own row of a [`Ragged`](crate::Ragged).
    RaggedMut,
    /// Items add to any element, and a device does so atomically: `Bins`. Elements are integers of 32 or 64
    /// bits. The table that a piece gets may hold anything, so nothing else can be read from it.
    Bins,
    /// The items of each step along the job's outermost axis read their own equal part: for a product of matrices, a row of
    /// the left one for each row of the result.
    Slab,
    /// Each work-group writes all of its own element, or its own equal part, and does not read it first.
    WriteGroup,
    /// Any item writes any element, and reads only what has been written. One that none writes may hold anything afterwards.
    /// It needs [`unsplit`](super::Declaration::unsplit).
    WriteAll,
    /// Any item reads and writes any element. It needs [`unsplit`](super::Declaration::unsplit).
    UpdateAll,
}

impl Use {
    /// The access that it names, and whether items write.
    pub(super) fn meaning(self) -> (Access, bool) {
        match self {
            Self::Read => (Access::Own, false),
            Self::Write | Self::Update => (Access::Own, true),
            Self::Whole => (Access::Whole, false),
            Self::Window(radius) => (Access::Window { radius, edges: EdgeRule::Clamp }, false),
            Self::Row | Self::RowMut => (Access::Row, self == Self::RowMut),
            Self::Ragged | Self::RaggedMut => (Access::Ragged { narrow: false }, self == Self::RaggedMut),
            Self::Bins => (Access::Bins(Rule::Sum), true),
            Self::Slab => (Access::Share, false),
            Self::WriteGroup | Self::WriteAll | Self::UpdateAll => (Access::Share, true),
        }
    }

    /// Whether the old contents matter.
    pub(super) fn reads(self) -> bool {
        !matches!(self, Self::Write | Self::WriteGroup | Self::WriteAll)
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Element {
    pub id: TypeId,
    pub name: &'static str,
    pub size: usize,
}

impl Element {
    pub fn of<T: Pod>() -> Self {
        Self { id: TypeId::of::<T>(), name: type_name::<T>(), size: size_of::<T>() }
    }

    /// The largest value of an integer type of 32 or 64 bits.
    pub fn largest(self) -> Option<u64> {
        let integers = [
            (TypeId::of::<i32>(), i32::MAX as u64),
            (TypeId::of::<u32>(), u32::MAX.into()),
            (TypeId::of::<i64>(), i64::MAX as u64),
            (TypeId::of::<u64>(), u64::MAX),
            (TypeId::of::<isize>(), isize::MAX as u64),
            (TypeId::of::<usize>(), usize::MAX as u64),
        ];
        integers.into_iter().find(|(id, _)| *id == self.id).map(|(_, largest)| largest)
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Kind {
    Value { element: Element },
    Array { element: Element, used: Use },
    Number { element: Element, quantity: Quantity },
    Offsets,
    Local { bytes: usize },
}

/// One parameter of the device kernels.
#[derive(Debug, Clone, Copy)]
pub(super) struct Declared {
    pub name: &'static str,
    pub kind: Kind,
}

impl Declared {
    /// Whether the caller passes it.
    pub fn is_argument(&self) -> bool {
        matches!(self.kind, Kind::Value { .. } | Kind::Array { .. })
    }
}

/// A kernel's name, and its parameters in the order in which the device kernels take them.
#[derive(Debug)]
pub(super) struct Signature {
    pub name: String,
    pub params: Vec<Declared>,
}

impl Signature {
    pub fn arguments(&self) -> impl Iterator<Item = &Declared> {
        self.params.iter().filter(|param| param.is_argument())
    }

    /// The use of each array, with its place among the task's parameters.
    pub fn uses(&self) -> impl Iterator<Item = (usize, Use)> {
        self.arguments().enumerate().filter_map(|(at, param)| match param.kind {
            Kind::Array { used, .. } => Some((at, used)),
            _ => None,
        })
    }

    /// The argument called `name`, with its place among the task's parameters.
    pub fn argument(&self, name: &str) -> Result<(usize, &Declared), String> {
        let found = self.arguments().enumerate().find(|(_, param)| param.name == name);
        found.ok_or_else(|| format!("it has no parameter called `{name}`"))
    }

    pub fn operand(&self, name: &str, args: &Args<'_>) -> Result<usize, String> {
        match args.params[self.argument(name)?.0] {
            Param::Array(operand) => Ok(operand),
            _ => Err(format!("`{name}` is a value, not an array")),
        }
    }

    pub fn offsets(&self, name: &str, args: &Args<'_>) -> Result<usize, String> {
        let offsets = args.operands[self.operand(name, args)?].companion;
        offsets.ok_or_else(|| format!("`{name}` has no offsets, as it is not ragged"))
    }

    pub fn quantity(
        &self,
        quantity: Quantity,
        args: &Args<'_>,
        items: &Range<usize>,
    ) -> Result<usize, String> {
        Ok(match quantity {
            Quantity::Count => items.len(),
            Quantity::First => items.start,
            Quantity::Slabs => items.len().div_ceil(slab(args.shape)),
            Quantity::Width => args.shape.domain()[0],
            Quantity::Height => args.shape.domain()[1],
            Quantity::Depth => args.shape.domain()[2],
            Quantity::Start(name) => {
                let at = self.operand(name, args)?;
                args.operands[at].place_in_whole(args.footprint(at, items.clone()).first)
            }
            Quantity::Len(name) => {
                let operand = &args.operands[self.operand(name, args)?];
                operand.whole / if operand.access == Access::Row { args.items.max(1) } else { 1 }
            }
        })
    }
}

/// The items in one step along the job's outermost axis.
pub(super) fn slab(shape: Shape) -> usize {
    shape.dims()[1..].iter().fold(1usize, |slab, &len| slab.saturating_mul(len)).max(1)
}

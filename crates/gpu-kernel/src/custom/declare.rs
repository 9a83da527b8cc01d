//! Declares a hand-written kernel's parameters, and what it does with them.

use std::any::{TypeId, type_name};
use std::fmt;
use std::sync::Arc;

use bytemuck::Pod;

use super::{Custom, Piece, Source};
use crate::error::Error;
use crate::job::Shape;

/// A number that depends on the piece being run, for [`Declaration::number`].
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

/// What a [`Custom`] kernel does with an array, and so which part of it a piece gets.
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
}

impl Use {
    pub(super) fn writes(self) -> bool {
        matches!(self, Self::Write | Self::Update | Self::RowMut | Self::RaggedMut | Self::Bins)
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

pub(super) type Cpu = Box<dyn Fn(&Piece<'_>) -> Result<(), Error> + Send + Sync>;

/// A [`Custom`] kernel in the making. Declare its parameters in the order in which the device kernels take them.
#[must_use]
pub struct Declaration {
    pub(super) name: String,
    pub(super) source: Source,
    pub(super) params: Vec<Declared>,
    pub(super) work_group: Shape,
    pub(super) items_per_group: Option<usize>,
    pub(super) cpu: Option<Cpu>,
}

impl Declaration {
    /// The next parameter is a value that the caller passes.
    pub fn value<T: Pod>(self, name: &'static str) -> Self {
        self.param(name, Kind::Value { element: Element::of::<T>() })
    }

    /// The next parameter points at the piece's part of an array that the caller passes.
    pub fn array<T: Pod>(self, name: &'static str, used: Use) -> Self {
        self.param(name, Kind::Array { element: Element::of::<T>(), used })
    }

    /// The next parameter is a number that describes the piece, as `T`: an integer of 32 or 64 bits. A job in
    /// which it might not fit is an error.
    pub fn number<T: Pod>(self, quantity: Quantity) -> Self {
        self.param("", Kind::Number { element: Element::of::<T>(), quantity })
    }

    /// The next parameter points at the piece's `usize` offsets of the ragged array called `name`.
    pub fn offsets(self, name: &'static str) -> Self {
        self.param(name, Kind::Offsets)
    }

    /// Each work-group gets this much local memory: as the next parameter in OpenCL, and as
    /// `extern __shared__` memory, with no parameter, in CUDA. Several follow one another there.
    pub fn local_memory(self, bytes: usize) -> Self {
        self.param("", Kind::Local { bytes })
    }

    /// Sets the threads of a work-group, 256 by default. With one length, threads are numbered along the flat
    /// index. With as many as the job has axes, they are laid over its shape, with `x` innermost, and every
    /// piece is made of whole rows or planes.
    pub fn work_group(mut self, threads: impl Into<Shape>) -> Self {
        self.work_group = threads.into();
        self
    }

    /// Sets how many items a one-dimensional work-group runs, if not one per thread.
    pub fn items_per_group(mut self, items: usize) -> Self {
        self.items_per_group = Some(items);
        self
    }

    /// Gives the CPU version. It is called from many threads, each with a piece of its own. Without one, only
    /// devices run the kernel.
    pub fn cpu(mut self, run: impl Fn(&Piece<'_>) -> Result<(), Error> + Send + Sync + 'static) -> Self {
        self.cpu = Some(Box::new(run));
        self
    }

    /// Ends the declaration. Running the kernel is safe from here on.
    ///
    /// # Errors
    ///
    /// If the declaration contradicts itself.
    ///
    /// # Safety
    ///
    /// The device kernels take the declared parameters, with Rust's layout. For all arguments that a caller
    /// could pass, they end, have no undefined behaviour, and touch only what each [`Use`] allows. The last
    /// work-group of a piece may have more threads than items: those must touch no array of their own.
    pub unsafe fn build(self) -> Result<Custom, Error> {
        self.check().map_err(|problem| Error::arguments(&self.name, problem))?;
        Ok(Custom(Arc::new(self)))
    }

    fn param(mut self, name: &'static str, kind: Kind) -> Self {
        self.params.push(Declared { name, kind });
        self
    }

    fn check(&self) -> Result<(), String> {
        let group = self.work_group;
        if group.items().is_none_or(|threads| threads == 0 || threads > 1 << 16) {
            return Err(format!("no device has a work-group of {group} threads"));
        }
        if let Some(items) =
            self.items_per_group.filter(|items| group.dims().len() > 1 || !(1..=1 << 30).contains(items))
        {
            return Err(format!("a work-group of {group} threads cannot be given {items} items"));
        }
        let arguments = || self.params.iter().filter(|param| param.is_argument());
        for Declared { name, kind } in &self.params {
            match kind {
                Kind::Number { element, .. } | Kind::Array { element, used: Use::Bins }
                    if element.largest().is_none() =>
                {
                    return Err(format!(
                        "numbers and bins are integers of 32 or 64 bits, not {}",
                        element.name
                    ));
                }
                Kind::Value { .. } | Kind::Array { .. }
                    if arguments().filter(|other| other.name == *name).count() > 1 =>
                {
                    return Err(format!("two parameters are called `{name}`"));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Declaration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Declaration")
            .field("name", &self.name)
            .field("params", &self.params)
            .finish_non_exhaustive()
    }
}

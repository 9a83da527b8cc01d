//! Declares a hand-written kernel's parameters, and what it does with them.

use std::fmt;

use bytemuck::Pod;

use super::piece::Piece;
use super::signature::{Declared, Element, Kind, Quantity, Signature, Use};
use crate::error::Error;
use crate::program::Source;
use crate::shape::Shape;

pub(super) type Cpu = Box<dyn Fn(&Piece<'_>) -> Result<(), Error> + Send + Sync>;

/// A [`Custom`](super::Custom) kernel in the making. Declare its parameters in the order in which the device kernels take them.
#[must_use]
pub struct Declaration {
    pub(super) signature: Signature,
    pub(super) source: Source,
    pub(super) work_group: Shape,
    pub(super) items_per_group: Option<usize>,
    pub(super) is_unsplit: bool,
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

    /// Makes each job one launch on one worker, with true ids and whole arrays, which any kernel can run under. It has at
    /// most 2^30 items, and its arrays must fit the device.
    pub fn unsplit(mut self) -> Self {
        self.is_unsplit = true;
        self
    }

    /// Gives the CPU version. It is called from many threads, each with a piece of its own. Without one, only
    /// devices run the kernel.
    pub fn cpu(mut self, run: impl Fn(&Piece<'_>) -> Result<(), Error> + Send + Sync + 'static) -> Self {
        self.cpu = Some(Box::new(run));
        self
    }

    fn param(mut self, name: &'static str, kind: Kind) -> Self {
        self.signature.params.push(Declared { name, kind });
        self
    }

    pub(super) fn check_itself(&self) -> Result<(), String> {
        let group = self.work_group;
        if group.items().is_none_or(|threads| threads == 0 || threads > 1 << 16) {
            return Err(format!("no device has a work-group of {group} threads"));
        }
        if let Some(items) =
            self.items_per_group.filter(|items| group.dims().len() > 1 || !(1..=1 << 30).contains(items))
        {
            return Err(format!("a work-group of {group} threads cannot be given {items} items"));
        }
        let arguments = || self.signature.params.iter().filter(|param| param.is_argument());
        for Declared { name, kind } in &self.signature.params {
            match kind {
                Kind::Number { element, .. } | Kind::Array { element, used: Use::Bins }
                    if element.largest().is_none() =>
                {
                    return Err(format!(
                        "numbers and bins are integers of 32 or 64 bits, not {}",
                        element.name
                    ));
                }
                Kind::Array { used: used @ (Use::WriteAll | Use::UpdateAll), .. } if !self.is_unsplit => {
                    return Err(format!("`{name}` is declared as {used:?}, which needs `.unsplit()`"));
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
            .field("name", &self.signature.name)
            .field("params", &self.signature.params)
            .finish_non_exhaustive()
    }
}

//! A task, and what it tells of itself.

use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::Range;

use bytemuck::Pod;
use gpu_sys::FloatMode;
use smallvec::SmallVec;

use super::body::Body;
use crate::args::{Args, Footprint, Memory, Operand, Param};
use crate::destination::Partial;
use crate::error::Error;
use crate::kinds::{Argument, Kind};
use crate::shape::Shape;

/// A job whose arguments fit together. Any range of its items can run anywhere, given the range's
/// [footprint](Self::footprint) in each operand.
#[derive(Debug, Clone)]
pub struct Task<'a> {
    pub(crate) body: Body,
    pub(crate) args: Args<'a>,
    /// The value of the job if it has no items.
    empty: SmallVec<[u8; 16]>,
    role: Role,
}

/// What a task is to its job.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// One of the passes over the job's items, which can be cancelled and count towards its progress. The report
    /// describes the first.
    Pass {
        /// From 0.
        number: u8,
        /// How many there are.
        of: u8,
    },
    /// It prepares or finishes those, and runs to its end.
    Serving,
}

impl Role {
    /// That of one `half` of it, from 0.
    pub(crate) fn halved(self, half: u8) -> Self {
        let Self::Pass { number, of } = self else { return self };
        Self::Pass { number: 2 * number + half, of: 2 * of }
    }
}

impl Args<'_> {
    /// See [`Task::footprint`].
    pub(crate) fn footprint(&self, at: usize, items: Range<usize>) -> Footprint {
        assert!(items.start <= items.end && items.end <= self.items, "{items:?} of {} items", self.items);
        let operand = &self.operands[at];
        let items = if operand.share.is_some() { items } else { self.with_overlap(items) };
        operand.locate(operand.access.footprint(Argument::of_operand(self, at), items))
    }
}

impl<'a> Task<'a> {
    #[inline]
    pub(crate) fn new(mut args: Args<'a>, body: Body, empty: &[u8]) -> Result<Self, Error> {
        let checked = args.check(matches!(body, Body::Generated(..))).and_then(|()| match &body {
            Body::Generated(..) => {
                args.operands.iter_mut().for_each(|it| it.is_atomic = it.is_worth_sharing(args.items));
                Ok(())
            }
            Body::Handwritten(kernel) => kernel.fit(&mut args),
        });
        checked.map_err(|problem| Error::arguments(body.name(), problem))?;
        Ok(Self { body, args, empty: empty.into(), role: Role::Pass { number: 0, of: 1 } })
    }

    pub(crate) fn with_role(self, role: Role) -> Self {
        Self { role, ..self }
    }

    /// What it is to its job.
    pub fn role(&self) -> Role {
        self.role
    }

    /// The kernel's name. A chain has that of its last link.
    pub fn name(&self) -> &str {
        self.body.name()
    }

    /// Names the code that is run, the same in every process of one program.
    pub fn key(&self) -> u64 {
        let mut hasher = foldhash::quality::FixedState::default().build_hasher();
        match &self.body {
            Body::Generated(code, _) => ((code.path)(), code.hash).hash(&mut hasher),
            Body::Handwritten(kernel) => (kernel.name(), kernel.source()).hash(&mut hasher),
        }
        if let Some(reduction) = self.body.reduction() {
            (reduction.path)().hash(&mut hasher);
        }
        if let Some(tiled) = self.body.tiled() {
            ((tiled.tiler.path)(), tiled.step).hash(&mut hasher);
        }
        if !self.args.links.is_empty() {
            self.args.links.iter().for_each(|link| ((link.code.path)(), link.code.hash).hash(&mut hasher));
            for (at, param) in self.args.all_params().enumerate() {
                // An array that several links read is one operand, so which they share is part of the code.
                match param {
                    Param::Link(link) => (at, true, link).hash(&mut hasher),
                    Param::Array(operand) => (at, false, operand).hash(&mut hasher),
                    Param::Value { .. } | Param::Index => {}
                }
            }
        }
        hasher.finish()
    }

    /// How many items there are.
    pub fn items(&self) -> usize {
        self.args.items
    }

    /// How they are arranged.
    pub fn shape(&self) -> Shape {
        self.args.shape
    }

    /// Width, height and depth.
    pub fn domain(&self) -> [usize; 3] {
        self.args.shape.domain()
    }

    /// The arrays. Views are given in this order.
    pub fn operands(&self) -> &[Operand] {
        &self.args.operands
    }

    /// The bytes of the arguments that are not arrays.
    pub fn values(&self) -> &[u8] {
        &self.args.values
    }

    /// The elements of an operand that `items` touch, counted from the start of its memory.
    ///
    /// # Panics
    ///
    /// If there is no such operand, or `items` is not within the task.
    pub fn footprint(&self, operand: usize, items: Range<usize>) -> Footprint {
        self.args.footprint(operand, items)
    }

    /// Every piece must start at a multiple of this.
    pub fn granule(&self) -> usize {
        match &self.body {
            Body::Generated(..) => self.args.granule,
            Body::Handwritten(kernel) => kernel.granule(&self.args),
        }
    }

    /// Whether it is a scan or a filter of one pass, which only one worker may run. A device takes it as one piece. The CPU's
    /// threads should take one granule at a time, in order, and may then read the footprints of earlier items too.
    pub fn looks_back(&self) -> bool {
        self.args.relay.is_some()
    }

    /// Whether no item can take much longer than another, since none has a loop.
    pub fn has_like_items(&self) -> bool {
        let has_straight_links = self.args.links.iter().all(|link| link.code.is_straight);
        matches!(&self.body, Body::Generated(code, _) if code.is_straight && has_straight_links)
    }

    /// Whether it is a custom kernel that was declared `unsplit`.
    pub fn is_unsplit(&self) -> bool {
        matches!(&self.body, Body::Handwritten(kernel) if kernel.is_unsplit())
    }

    /// False for a custom kernel that has no CPU version.
    pub fn runs_on_host(&self) -> bool {
        match &self.body {
            Body::Generated(..) => true,
            Body::Handwritten(kernel) => kernel.runs_on_host(),
        }
    }

    /// Whether its device code was written by hand, and so takes each array as a bare pointer.
    pub fn is_custom(&self) -> bool {
        matches!(self.body, Body::Handwritten(_))
    }

    /// Whether a piece with all of its items puts the value of its reduction in an operand, and not in its partial.
    pub fn stores_its_value(&self) -> bool {
        self.args.total().is_some_and(|at| self.footprint(at, 0..self.items()).count > 0)
    }

    /// Whether a window can be read along an axis that the job does not have, where there is only the edge.
    pub fn reads_a_missing_axis(&self) -> bool {
        let missing = self.shape().dims().len() - 1..2;
        let reads = |it: &Operand| missing.clone().any(|axis| it.reach.low[axis] != it.reach.high[axis]);
        !self.is_custom() && self.operands().iter().any(reads)
    }

    /// Whether its results are merged into one value, or it gives a total.
    pub fn is_reduction(&self) -> bool {
        self.body.reduction().is_some() || self.body.tiled().is_some_and(|tiled| tiled.total_size().is_some())
    }

    /// Replaces an operand's memory by some that holds only `run` of the array, in one piece, as one process of several
    /// does. Items keep their numbers. Footprints and views count from the start of what is held, so whoever splits the
    /// task sees a short array.
    ///
    /// # Safety
    ///
    /// `memory` holds `run.count` initialised elements of the operand's type, and for as long as the task is
    /// used it stays alive and free of conflicting use. Only items whose footprints lie within `run` are
    /// run. A box that needs packing is held as a dense array.
    pub unsafe fn hold(&mut self, operand: usize, memory: Memory, run: Footprint) {
        let operand = &mut self.args.operands[operand];
        (operand.memory, operand.origin, operand.len, operand.pitch) = (memory, run.first, run.count, None);
    }

    /// The same share of the reduction in the fewest nodes. If the combine function fails it is left as it
    /// was, and [`finish`](Self::finish) fails in the same way.
    pub fn condense(&self, partial: Partial) -> Partial {
        let Some(reduction) = self.body.reduction() else { return partial };
        let _mode = FloatMode::standard();
        (reduction.merged)(&partial).unwrap_or(partial)
    }

    /// The job's value, from the partial results of all its items. `V` is that of the job.
    ///
    /// # Errors
    ///
    /// If the combine function fails, or `partial` misses an item or has one twice.
    pub fn finish<V: Pod>(&self, partial: Partial) -> Result<V, Error> {
        Ok(bytemuck::pod_read_unaligned(self.root(partial)?.as_deref().unwrap_or(&self.empty)))
    }

    /// The bytes of the root of its reduction, if it has one and has items.
    #[inline]
    pub(crate) fn root(&self, partial: Partial) -> Result<Option<Vec<u8>>, Error> {
        let Some(reduction) = self.body.reduction().filter(|_| self.items() > 0) else { return Ok(None) };
        let _mode = FloatMode::standard();
        let bytes = (reduction.root)(partial, self.items())
            .map_err(|cause| Error::Reduction { kernel: self.name().to_owned(), cause })?
            .ok_or_else(|| Error::arguments(self.name(), "its pieces do not cover each item exactly once"))?;
        Ok(Some(bytes))
    }
}

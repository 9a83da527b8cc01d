//! A checked job with its types erased: what the scheduler splits.

mod compare;
mod generated;
mod host;
mod operand;
mod part;
mod partial;
mod streaming;

use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::Pod;
use gpu_sys::FloatMode;
use smallvec::SmallVec;

pub(crate) use self::generated::Generated;
pub use self::host::HostView;
pub use self::operand::{Access, Footprint, Operand};
pub use self::partial::Partial;
pub(crate) use self::partial::{Node, tiling};
use crate::custom::Custom;
use crate::error::Error;
use crate::job::{Args, Shape};

/// One parameter of a kernel.
#[derive(Debug, Clone)]
pub(crate) enum Param {
    /// These of the task's value bytes.
    Value(Range<usize>),
    /// This operand.
    Array(usize),
    /// The item's position.
    Index,
}

/// The code that a task runs.
#[derive(Debug, Clone)]
pub(crate) enum Body {
    Generated(Generated),
    Custom(Custom),
}

/// A job whose arguments fit together. Any range of its items can run anywhere, given the range's
/// [footprint](Self::footprint) in each operand.
#[derive(Debug, Clone)]
pub struct Task<'a> {
    pub(crate) body: Body,
    pub(crate) params: SmallVec<[Param; 8]>,
    pub(crate) values: SmallVec<[u8; 64]>,
    operands: Vec<Operand>,
    shape: Shape,
    items: usize,
    /// The value of the job if it has no items.
    empty: SmallVec<[u8; 16]>,
    borrow: PhantomData<&'a ()>,
}

impl Body {
    fn name(&self) -> &str {
        match self {
            Self::Generated(generated) => generated.name,
            Self::Custom(custom) => custom.name(),
        }
    }
}

impl Task<'_> {
    #[inline]
    pub(crate) fn new(mut args: Args<'_>, body: Body, empty: &[u8]) -> Result<Self, Error> {
        let (shape, items) = args.check().map_err(|problem| Error::arguments(body.name(), problem))?;
        let Args { params, operands, values, .. } = args;
        let task =
            Self { body, params, values, operands, shape, items, empty: empty.into(), borrow: PhantomData };
        if let Body::Custom(custom) = &task.body {
            custom.check(&task).map_err(|problem| Error::arguments(task.name(), problem))?;
        }
        Ok(task)
    }

    /// The kernel's name.
    pub fn name(&self) -> &str {
        self.body.name()
    }

    /// Names the code that is run, the same in every process of one program.
    pub fn key(&self) -> u64 {
        match &self.body {
            Body::Generated(generated) => generated.key(),
            Body::Custom(custom) => custom.key(),
        }
    }

    /// How many items there are.
    pub fn items(&self) -> usize {
        self.items
    }

    /// How they are arranged.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// Width, height and depth.
    pub fn domain(&self) -> [usize; 3] {
        self.shape.domain()
    }

    /// The arrays. Views are given in this order.
    pub fn operands(&self) -> &[Operand] {
        &self.operands
    }

    /// The bytes of the arguments that are not arrays.
    pub fn values(&self) -> &[u8] {
        &self.values
    }

    /// The operand that takes the kernel's returned values.
    pub(crate) fn destination(&self) -> Option<usize> {
        match &self.body {
            Body::Generated(generated) => generated.destination,
            Body::Custom(_) => None,
        }
    }

    /// Every piece must start at a multiple of this. It is 1 except for custom kernels.
    pub fn granule(&self) -> usize {
        match &self.body {
            Body::Generated(_) => 1,
            Body::Custom(custom) => custom.granule(self),
        }
    }

    /// False for a custom kernel that has no CPU version.
    pub fn runs_on_host(&self) -> bool {
        match &self.body {
            Body::Generated(_) => true,
            Body::Custom(custom) => custom.runs_on_host(),
        }
    }

    /// Whether its device code was written by hand, and so takes each array as a bare pointer.
    pub fn is_custom(&self) -> bool {
        matches!(self.body, Body::Custom(_))
    }

    /// Whether its results are merged into one value.
    pub fn is_reduction(&self) -> bool {
        matches!(&self.body, Body::Generated(generated) if generated.reduction.is_some())
    }

    /// The job's value, from the partial results of all its items. `V` is that of the job.
    ///
    /// # Errors
    ///
    /// If the combine function fails, or `partial` misses an item or has one twice.
    pub fn finish<V: Pod>(&self, partial: Partial) -> Result<V, Error> {
        let root = match &self.body {
            Body::Generated(Generated { reduction: Some(tree), .. }) if self.items > 0 => tree.root,
            _ => return Ok(bytemuck::pod_read_unaligned(&self.empty)),
        };
        let _mode = FloatMode::standard();
        let bytes = root(partial, self.items)
            .map_err(|cause| Error::Reduction { kernel: self.name().to_owned(), cause })?
            .ok_or_else(|| Error::arguments(self.name(), "its pieces do not cover each item exactly once"))?;
        Ok(bytemuck::pod_read_unaligned(&bytes))
    }
}

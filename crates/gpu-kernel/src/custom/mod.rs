//! Hand-written CUDA C, PTX and OpenCL C: as a job that can be split ([`Custom`]), or launched on one device
//! as it is ([`Function`]).

mod call;
mod declare;
mod launch;
mod piece;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;
use std::sync::Arc;

pub use self::call::CustomCall;
pub use self::declare::{Declaration, Quantity, Use};
use self::declare::{Declared, Kind};
pub use self::piece::Piece;
use crate::device::{LONGEST_LAUNCH, launches};
use crate::error::Error;
pub use crate::program::{Arg, Function, Source};
use crate::task::{Access, HostView, Param, Task};

/// A hand-written kernel that the scheduler can split.
///
/// Each piece is launched as if it were the whole problem: thread ids start at zero, each array starts at the
/// piece's part of it, and [`Quantity::Count`] is the piece's length. So a kernel can be split unmodified if it
/// uses its global id only to index its own elements and to compare with the count, and its work-groups do
/// not depend on one another. One that needs its true position adds [`Quantity::First`].
///
/// ```
/// use gpu_kernel::Launcher;
/// use gpu_kernel::custom::{Custom, Quantity, Source, Use};
///
/// let source = Source::new()
///     .cuda(r#"extern "C" __global__ void saxpy(int n, float a, const float* x, float* y) {
///         int i = blockIdx.x * blockDim.x + threadIdx.x;
///         if (i < n) y[i] += a * x[i];
///     }"#)
///     .opencl("kernel void saxpy(int n, float a, global const float* x, global float* y) {
///         int i = get_global_id(0);
///         if (i < n) y[i] += a * x[i];
///     }");
/// let declared = Custom::declare("saxpy", source)
///     .number::<i32>(Quantity::Count)
///     .value::<f32>("a")
///     .array::<f32>("x", Use::Read)
///     .array::<f32>("y", Use::Update)
///     .cpu(|piece| {
///         let a = piece.value::<f32>("a")?;
///         for (y, x) in piece.write::<f32>("y")?.iter_mut().zip(piece.read::<f32>("x")?) {
///             *y += a * x;
///         }
///         Ok(())
///     });
/// // SAFETY: both kernels take these parameters, and thread `i < n` touches only `x[i]` and `y[i]`.
/// let saxpy = unsafe { declared.build() }?;
///
/// let (x, mut y) = (vec![1.0f32; 100], vec![2.0f32; 100]);
/// Launcher::new(&gpu_mem::Device::open("cpu")?).run(saxpy.call().value(3.0f32).read(&x).write(&mut y))?;
/// assert_eq!(y, [5.0; 100]);
/// # Ok::<(), gpu_kernel::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Custom(Arc<Declaration>);

impl Custom {
    /// Starts to declare the kernel of `source` that is called `name`.
    pub fn declare(name: impl Into<String>, source: Source) -> Declaration {
        let (name, work_group) = (name.into(), 256.into());
        Declaration { name, source, params: Vec::new(), work_group, items_per_group: None, cpu: None }
    }

    /// Starts a job: pass the values and arrays next.
    pub fn call<'a>(&self) -> CustomCall<'a> {
        CustomCall::new(self.clone())
    }

    pub(crate) fn name(&self) -> &str {
        &self.0.name
    }

    pub(crate) fn source(&self) -> &Source {
        &self.0.source
    }

    pub(crate) fn key(&self) -> u64 {
        BuildHasherDefault::<DefaultHasher>::default().hash_one((self.name(), self.source()))
    }

    pub(crate) fn has_code_of(&self, other: &Self) -> bool {
        let code = |Self(declared): &'_ Self| (declared.name.clone(), declared.work_group);
        Arc::ptr_eq(&self.0, &other.0) || code(self) == code(other) && self.source() == other.source()
    }

    pub(crate) fn runs_on_host(&self) -> bool {
        self.0.cpu.is_some()
    }

    /// The items of a work-group, or of one layer of them, so that only the job's last group is cut short.
    pub(crate) fn granule(&self, task: &Task<'_>) -> usize {
        match self.0.work_group.dims() {
            &[threads] => self.0.items_per_group.unwrap_or(threads),
            dims => dims[0].saturating_mul(slab(task)),
        }
    }

    /// Checks what could not be checked without the job's shape.
    pub(crate) fn check(&self, task: &Task<'_>) -> Result<(), String> {
        let (group, shape) = (self.0.work_group, task.shape());
        if group.dims().len() > 1 && group.dims().len() != shape.dims().len() {
            return Err(format!("its work-group is {group}, but the job's shape is {shape}"));
        }
        if self.granule(task) > LONGEST_LAUNCH {
            return Err(format!("one layer of {group} work-groups over {shape} has more than 2^30 items"));
        }
        for Declared { name, kind } in &self.0.params {
            match *kind {
                Kind::Offsets => drop(self.offsets(name, task)?),
                Kind::Number { element, quantity } => {
                    let whole = 0..task.items().min(LONGEST_LAUNCH);
                    let most = match quantity {
                        Quantity::First => task.items(),
                        Quantity::Start(name) => task.operands()[self.operand(name, task)?].len,
                        _ => self.quantity(quantity, task, &whole)?,
                    };
                    if element.largest().is_none_or(|largest| most as u64 > largest) {
                        return Err(format!(
                            "{quantity:?} reaches {most}, which does not fit {}",
                            element.name
                        ));
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// # Safety
    ///
    /// As for [`Task::run_host`].
    pub(crate) unsafe fn run_host(
        &self,
        task: &Task<'_>,
        items: Range<usize>,
        views: &[HostView],
    ) -> Result<(), Error> {
        let run = self.0.cpu.as_ref().ok_or_else(|| Error::Unsupported {
            kernel: self.name().to_owned(),
            device: "cpu".to_owned(),
            reason: "it has no CPU version".to_owned(),
        })?;
        // SAFETY: the caller vouches for the views, and each piece has a part of `items` to itself.
        self.pieces(task, items).try_for_each(|items| run(&unsafe { Piece::new(self, task, items, views) }))
    }

    /// Cuts `items` so that every count fits 31 bits.
    fn pieces(&self, task: &Task<'_>, items: Range<usize>) -> impl Iterator<Item = Range<usize>> + use<> {
        let granule = self.granule(task);
        launches(items, LONGEST_LAUNCH / granule * granule)
    }

    fn arguments(&self) -> impl Iterator<Item = &Declared> {
        self.0.params.iter().filter(|param| param.is_argument())
    }

    /// The argument called `name`, with its place among the task's parameters.
    fn argument(&self, name: &str) -> Result<(usize, &Declared), String> {
        let found = self.arguments().enumerate().find(|(_, param)| param.name == name);
        found.ok_or_else(|| format!("it has no parameter called `{name}`"))
    }

    fn operand(&self, name: &str, task: &Task<'_>) -> Result<usize, String> {
        match task.params[self.argument(name)?.0] {
            Param::Array(operand) => Ok(operand),
            _ => Err(format!("`{name}` is a value, not an array")),
        }
    }

    fn offsets(&self, name: &str, task: &Task<'_>) -> Result<usize, String> {
        match task.operands()[self.operand(name, task)?].access {
            Access::Ragged { offsets } => Ok(offsets),
            _ => Err(format!("`{name}` has no offsets, as it is not ragged")),
        }
    }

    fn quantity(&self, quantity: Quantity, task: &Task<'_>, items: &Range<usize>) -> Result<usize, String> {
        Ok(match quantity {
            Quantity::Count => items.len(),
            Quantity::First => items.start,
            Quantity::Slabs => items.len().div_ceil(slab(task)),
            Quantity::Width => task.domain()[0],
            Quantity::Height => task.domain()[1],
            Quantity::Depth => task.domain()[2],
            Quantity::Start(name) => {
                let at = self.operand(name, task)?;
                task.operands()[at].place_in_whole(task.footprint(at, items.clone()).first)
            }
            Quantity::Len(name) => {
                let operand = &task.operands()[self.operand(name, task)?];
                if let Access::Row { len } = operand.access { len } else { operand.whole }
            }
        })
    }
}

/// The items in one step along the job's outermost axis.
fn slab(task: &Task<'_>) -> usize {
    task.shape().dims()[1..].iter().fold(1usize, |slab, &len| slab.saturating_mul(len)).max(1)
}

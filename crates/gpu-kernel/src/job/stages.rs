//! Jobs as lists of stages. Each says which tasks it is made of, and a [`Runner`] decides where they run.

use std::marker::PhantomData;

use bytemuck::Pod;

use super::ready::{IntoJob, Job};
use crate::access::Access;
use crate::args::{Args, Code, LentMut, Operand, Output, RawArray};
use crate::destination::{Destination, Partial, Placed, claim, finish_scatter};
use crate::error::Error;
use crate::identity::constant;
use crate::lang::Kernel;
use crate::shape::Shape;
use crate::task::{Body, Task};

/// Anything that can be run: a [`Job`], a call of a kernel that returns nothing, or what `scatter`, `store`, `argmin`,
/// `argmax` and the reductions of tuples give. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "this cannot be run as it is",
    label = "not a job",
    note = "a kernel that returns a value needs a destination: add `.write(&mut out)`, or a reduction such as `.sum()`",
    note = "for a `bool` add `.count()`, and for a `(usize, T)` add `.scatter(&mut out)`"
)]
#[must_use = "a job does nothing until it is run"]
pub trait Runnable<'a> {
    /// What running it gives: the value of a reduction, or `()`.
    type Value;

    #[doc(hidden)]
    fn __run<R: Runner>(self, runner: &mut R) -> Result<Self::Value, R::Error>;
}

/// What runs the stages of a job: a `Launcher`, a scheduler or a cluster.
pub trait Runner {
    /// Its own errors.
    type Error: From<Error>;

    /// Whether a task's items are all this process's.
    const HAS_ALL_ITEMS: bool = true;

    /// Runs or queues a task. The first is the job's own, and the others only finish it.
    fn stage(&mut self, task: &Task<'_>) -> Result<Partial, Self::Error>;

    /// An array of zeros, which lasts as long as the runner and the result both do.
    fn scratch<T: Pod>(&mut self, shape: Shape) -> Result<RawArray, Self::Error>;

    /// Whether a device took data with it, which running the earlier stages again might bring back.
    fn is_loss(_: &Self::Error) -> bool {
        false
    }
}

#[diagnostic::do_not_recommend]
impl<'a, J: IntoJob<'a>> Runnable<'a> for J {
    type Value = J::Value;

    #[inline]
    fn __run<R: Runner>(self, runner: &mut R) -> Result<J::Value, R::Error> {
        let task = self.into_job().into_task()?;
        let partial = runner.stage(&task)?;
        Ok(task.finish(partial)?)
    }
}

/// A reduction whose value is not `Pod`.
pub(super) struct Decoded<'a, V> {
    pub job: Job<'a>,
    pub decode: fn(&[u8]) -> V,
    pub empty: V,
}

#[diagnostic::do_not_recommend]
impl<'a, V> Runnable<'a> for Decoded<'a, V> {
    type Value = V;

    fn __run<R: Runner>(self, runner: &mut R) -> Result<V, R::Error> {
        let task = self.job.into_task()?;
        let partial = runner.stage(&task)?;
        Ok(task.root(partial)?.map_or(self.empty, |root| (self.decode)(&root)))
    }
}

impl<'a, V: Pod> Job<'a, V> {
    /// Puts the value of a reduction in an array of one element, which later kernels can read as a `&[T]`.
    ///
    /// If one device runs all of the job, the value never leaves it, and a batch goes on without waiting.
    ///
    /// ```
    /// use gpu_kernel::{Launcher, each};
    ///
    /// let device = gpu_mem::Device::open("cpu")?;
    /// let mut total = device.zeros::<u32>(1)?;
    /// Launcher::new(&device).run(each(&[1, 2, 3]).sum().store(&mut total))?;
    /// assert_eq!(total.to_vec()?, [6]);
    /// # Ok::<(), gpu_kernel::Error>(())
    /// ```
    pub fn store<A: Output<Item = V> + ?Sized>(
        self,
        array: &'a mut A,
    ) -> impl Runnable<'a, Value = ()> + use<'a, V, A> {
        Store { job: self, array }
    }
}

struct Store<'a, V, A: ?Sized> {
    job: Job<'a, V>,
    array: &'a mut A,
}

#[diagnostic::do_not_recommend]
impl<'a, V: Pod, A: Output<Item = V> + ?Sized> Runnable<'a> for Store<'a, V, A> {
    type Value = ();

    fn __run<R: Runner>(mut self, runner: &mut R) -> Result<(), R::Error> {
        let array = self.array.__write();
        if array.len != 1 {
            let problem = format!("its value is stored in an array of one element, not of {}", array.len);
            return Err(Error::arguments(self.job.body.name(), problem).into());
        }
        if R::HAS_ALL_ITEMS && self.job.body.reduction().is_some() {
            let total = Operand::new::<V>("the total", array, Access::Total);
            self.job.args.operand(Operand { reads: false, writes: true, ..total });
        }
        let task = self.job.into_task()?;
        let partial = runner.stage(&task)?;
        if partial.is_empty() && task.stores_its_value() {
            return Ok(());
        }
        let value = task.finish::<V>(partial)?;
        drop(task);
        constant(value).write(self.array).__run(runner)
    }
}

/// `destination::scatter` says what its two stages do.
pub(super) struct Scatter<'a, K, P: Placed> {
    pub args: Args<'a>,
    pub target: LentMut<'a, P::Value>,
    pub kernel: PhantomData<fn() -> K>,
}

impl<K: Kernel, P: Placed> Scatter<'_, K, P> {
    fn attempt<R: Runner>(&mut self, runner: &mut R) -> Result<(), R::Error> {
        let (mut args, target) = (self.args.clone(), self.target.__write());
        let (shape, ..) = args.extent().map_err(|problem| Error::arguments(K::NAME, problem))?;
        let (values, claims) = (
            runner.scratch::<P::Value>(shape)?,
            runner.scratch::<u64>(target.shape.unwrap_or(target.len.into()))?,
        );
        // SAFETY: they are new, and the runner outlives this call.
        let (mut values, mut claims) =
            unsafe { (LentMut::<P::Value>::new(values), LentMut::<u64>::new(claims)) };
        args.then(Code::of::<K>());
        args.index();
        args.array(Operand {
            writes: true,
            ..Operand::new::<u64>("the claims", claims.__write(), Access::Claims)
        });
        let destination = Destination::Array(args.destination(&mut values));
        runner.stage(&Task::new(args, Body::Generated(claim::<K, P>(), destination), &[])?)?;
        finish_scatter(&claims, &values, &mut self.target).__run(runner)
    }
}

#[diagnostic::do_not_recommend]
impl<'a, K: Kernel, P: Placed> Runnable<'a> for Scatter<'a, K, P> {
    type Value = ();

    fn __run<R: Runner>(mut self, runner: &mut R) -> Result<(), R::Error> {
        match self.attempt(runner) {
            // Writing the same values again does no harm.
            Err(error) if R::is_loss(&error) && !K::WRITES => self.attempt(runner),
            outcome => outcome,
        }
    }
}

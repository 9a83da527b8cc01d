//! Reductions whose value is not returned as it is: those that are decoded, and those that are stored.

use bytemuck::Pod;

use super::bins::run_pass;
use super::ready::{Job, sealed};
use super::runnable::Runnable;
use super::runner::Runner;
use super::stages::Stages;
use crate::access::Access;
use crate::args::{Operand, Output};
use crate::error::Error;
use crate::identity::constant;

/// A reduction whose value is not `Pod`.
#[derive(Debug)]
#[must_use = "a job does nothing until it is run"]
pub struct Decoded<'a, V> {
    pub(super) job: Job<'a>,
    pub(super) decode: fn(&[u8]) -> V,
    pub(super) empty: V,
}

impl<V> sealed::Sealed for Decoded<'_, V> {}

#[diagnostic::do_not_recommend]
impl<'a, V> Runnable<'a> for Decoded<'a, V> {
    type Value = V;

    fn __run<R: Runner>(self, runner: &mut R) -> Result<V, R::Error> {
        let task = self.job.into_task()?;
        let partial = run_pass(runner, &task)?;
        Ok(task.root(partial)?.map_or(self.empty, |root| (self.decode)(&root)))
    }
}

impl<'a, V: Pod> Job<'a, V> {
    /// Puts the value of a reduction in an array of one element, which later kernels can read as a `&[T]`.
    ///
    /// If one device runs all of the job as one piece, a value of up to 64 bytes never leaves it, and a batch goes on
    /// without waiting.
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

impl<V, A: ?Sized> sealed::Sealed for Store<'_, V, A> {}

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
        let partial = run_pass(runner, &task)?;
        if partial.is_empty() && task.stores_its_value() {
            return Ok(());
        }
        let value = task.finish::<V>(partial)?;
        drop(task);
        runner.serve(constant(value).write(self.array))
    }
}

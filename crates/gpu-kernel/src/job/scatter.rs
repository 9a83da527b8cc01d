//! The stages of a scatter. `destination::scatter` says what each does.

use std::marker::PhantomData;

use super::bins::run_pass;
use super::ready::sealed;
use super::runnable::Runnable;
use super::runner::Runner;
use super::stages::Stages;
use crate::access::{Access, Rule};
use crate::args::{Args, Code, LentMut, Operand, Output};
use crate::destination::{Claim, Destination, Placed, claim, finish_scatter};
use crate::error::Error;
use crate::lang::Kernel;
use crate::shape::Shape;
use crate::task::{Body, Task};

pub(super) struct Scatter<'a, K, P: Placed> {
    pub args: Args<'a>,
    pub target: LentMut<'a, P::Value>,
    pub kernel: PhantomData<fn() -> K>,
}

impl<K, P: Placed> sealed::Sealed for Scatter<'_, K, P> {}

#[diagnostic::do_not_recommend]
impl<'a, K: Kernel, P: Placed> Runnable<'a> for Scatter<'a, K, P> {
    type Value = ();

    fn __run<R: Runner>(self, runner: &mut R) -> Result<(), R::Error> {
        let (shape, items, _) = self.args.extent().map_err(|problem| Error::arguments(K::NAME, problem))?;
        if u32::try_from(items).is_ok() {
            self.run::<R, u32>(runner, shape)
        } else {
            self.run::<R, u64>(runner, shape)
        }
    }
}

impl<K: Kernel, P: Placed> Scatter<'_, K, P> {
    fn run<R: Runner, C: Claim>(mut self, runner: &mut R, shape: Shape) -> Result<(), R::Error> {
        // Writing the same values again does no harm.
        runner.attempt(!K::WRITES, |runner| {
            let (mut args, target) = (self.args.clone(), self.target.__write());
            let mut values = runner.zeros::<P::Value>(shape)?;
            let mut claims = runner.zeros::<C>(target.shape.unwrap_or(target.len.into()))?;
            args.then(Code::of::<K>());
            args.index();
            args.array(Operand {
                writes: true,
                ..Operand::new::<C>("the claims", claims.__write(), Access::Bins(Rule::Max))
            });
            let destination = Destination::Array(args.destination(&mut values));
            let task = Task::new(args, Body::Generated(claim::<K, P, C>(), destination), &[])?;
            if K::WRITES { run_pass(runner, &task) } else { runner.run_in_place(&task) }?;
            runner.serve(finish_scatter(&claims, &values, &mut self.target))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Index, Launcher, kernel};

    #[kernel]
    fn fold_over(at: Index) -> (usize, u16) {
        (at.flat() % 3, at.flat() as u16)
    }

    /// Only a job of over 2^32 items comes to them by itself.
    #[test]
    fn wide_claims_give_the_highest_item_too() {
        let (launcher, mut out, mut args) =
            (Launcher::new(&gpu_mem::Device::open("cpu").unwrap()), [9u16; 4], Args::default());
        args.index();
        args.over = Some(8.into());
        // SAFETY: the array outlives the job, and nothing else uses it meanwhile.
        let target = unsafe { LentMut::new(out.__write()) };
        let job = Scatter::<fold_over, (usize, u16)> { args, target, kernel: PhantomData };
        job.run::<_, u64>(&mut &launcher, 8.into()).unwrap();
        assert_eq!(out, [6, 7, 5, 9]);
    }
}

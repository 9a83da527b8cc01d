//! The stages of a scatter. `destination::scatter` says what each does.

use std::marker::PhantomData;

use super::bins::run_pass;
use super::ready::sealed;
use super::runnable::Runnable;
use super::runner::Runner;
use super::stages::Stages;
use crate::access::{Access, Rule};
use crate::args::{Args, Code, LentMut, Operand, Output};
use crate::destination::{Destination, Placed, claim, finish_scatter};
use crate::error::Error;
use crate::lang::Kernel;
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

    fn __run<R: Runner>(mut self, runner: &mut R) -> Result<(), R::Error> {
        // Writing the same values again does no harm.
        runner.attempt(!K::WRITES, |runner| {
            let (mut args, target) = (self.args.clone(), self.target.__write());
            let (shape, ..) = args.extent().map_err(|problem| Error::arguments(K::NAME, problem))?;
            let mut values = runner.zeros::<P::Value>(shape)?;
            let mut claims = runner.zeros::<u64>(target.shape.unwrap_or(target.len.into()))?;
            args.then(Code::of::<K>());
            args.index();
            args.array(Operand {
                writes: true,
                ..Operand::new::<u64>("the claims", claims.__write(), Access::Bins(Rule::Max))
            });
            let destination = Destination::Array(args.destination(&mut values));
            let task = Task::new(args, Body::Generated(claim::<K, P>(), destination), &[])?;
            if K::WRITES { run_pass(runner, &task) } else { runner.run_in_place(&task) }?;
            runner.serve(finish_scatter(&claims, &values, &mut self.target))
        })
    }
}

//! The call in front of a tiled destination.

use std::sync::Arc;

use bytemuck::Pod;

use super::bins::run_pass;
use super::runner::Runner;
use super::stages::Stages;
use crate::access::Access;
use crate::args::{Args, Code, Input, LentMut, Operand, Output, Param};
use crate::destination::{Carry, Destination, Tiled, keep, split};
use crate::error::Error;
use crate::identity::each;
use crate::lang::{Kernel, Passes};
use crate::shape::Shape;
use crate::task::{Body, Role, Task};

/// Its items may be run more than once, so it changes nothing.
#[derive(Clone)]
pub(super) struct Front<'a> {
    args: Args<'a>,
    code: &'static Code,
    /// What the passes over its items are to the job, all together.
    pub role: Role,
    pub items: usize,
}

const ONLY_PASS: Role = Role::Pass { number: 0, of: 1 };

impl<'a> Front<'a> {
    /// The elements of some scratch.
    pub fn of<T: Pod>(scratch: &LentMut<'static, T>, role: Role) -> Self {
        Self::reading(
            Code::of::<each<T>>(),
            [Operand::new::<T>("element", scratch.__read(), Access::Own)],
            role,
        )
    }

    fn reading<const N: usize>(code: &'static Code, arrays: [Operand; N], role: Role) -> Self {
        let (mut args, items) = (Args::default(), arrays[0].len);
        arrays.into_iter().for_each(|array| args.array(array));
        Self { args, code, role, items }
    }

    /// A call of `K`. If that should run only once, its results are stored first.
    pub fn values<K: Kernel, R: Runner>(runner: &mut R, args: &Args<'a>) -> Result<Self, R::Error> {
        let (front, shape) = Self::call::<K>(args)?;
        if !K::WRITES && !front.is_costly() {
            return Ok(front);
        }
        let values = front.store::<K::Output, R>(runner, shape)?;
        Ok(Self::of(&values, ONLY_PASS.halved(1)))
    }

    /// The same for one that returns an `Option<T>`. If it is fast, two devices might not keep the same items.
    pub fn options<K: Kernel, T: Pod, R: Runner>(runner: &mut R, args: &Args<'a>) -> Result<Self, R::Error> {
        let (mut front, shape) = Self::call::<K>(args)?;
        if !K::WRITES && !front.is_costly() && !args.codes(front.code).any(|code| code.fast) {
            return Ok(front);
        }
        let flags = Operand::new::<u8>("flag", runner.zeros::<u8>(shape)?.__write(), Access::Own);
        front.args.then(std::mem::replace(&mut front.code, split::<K, T>()));
        front.args.array(flags.clone().overwritten());
        let values = Operand::new::<T>("value", front.store::<T, R>(runner, shape)?.__read(), Access::Own);
        Ok(Self::reading(Code::of::<keep<T>>(), [flags, values], ONLY_PASS.halved(1)))
    }

    fn call<K: Kernel>(args: &Args<'a>) -> Result<(Self, Shape), Error> {
        let (shape, items, _) = args.extent().map_err(|problem| Error::arguments(K::NAME, problem))?;
        Ok((Self { args: args.clone(), code: Code::of::<K>(), role: ONLY_PASS, items }, shape))
    }

    fn is_costly(&self) -> bool {
        self.args.codes(self.code).any(|code| code.is_costly || (code.passes)() != Passes::None)
    }

    fn store<T: Pod, R: Runner>(self, runner: &mut R, shape: Shape) -> Result<LentMut<'static, T>, R::Error> {
        let (mut args, mut values) = (self.args, runner.zeros::<T>(shape)?);
        let at = args.operand(Operand::new::<T>("the results", values.__write(), Access::Own).overwritten());
        let task = Task::new(args, Body::Generated(self.code, Destination::Array(at)), &[])?;
        run_pass(runner, &task.with_role(ONLY_PASS.halved(0)))?;
        Ok(values)
    }

    /// The task of one step, given the arrays and the values that it lists.
    pub fn task(
        &self,
        tiled: Tiled,
        role: Role,
        arrays: impl IntoIterator<Item = Operand>,
        values: &[&[u8]],
    ) -> Result<Task<'a>, Error> {
        let mut args = self.args.clone();
        let arrays = Vec::from_iter(arrays.into_iter().map(|array| Param::Array(args.operand(array))));
        args.extras = arrays.into_iter().chain(values.iter().map(|bytes| args.value_of(bytes))).collect();
        args.relay = (tiled.carry() == Carry::LookBack).then(Arc::default);
        args.overlap = tiled.overlap();
        args.granule = tiled.places_on_host() - args.overlap;
        Ok(Task::new(args, Body::Generated(self.code, Destination::Tiled(tiled)), &[])?.with_role(role))
    }
}

/// The number of items of a call of `K`, if `check` finds nothing wrong with it.
pub(super) fn items_of<K: Kernel>(
    args: &Args<'_>,
    check: impl FnOnce(usize) -> Result<(), String>,
) -> Result<usize, Error> {
    args.extent()
        .and_then(|(_, items, _)| check(items).map(|()| items))
        .map_err(|problem| Error::arguments(K::NAME, problem))
}

//! What this crate's jobs do with a runner. They keep their tasks on one thread, and their scratch within one run.

use bytemuck::{Pod, Zeroable};

use super::ready::IntoJob;
use super::runner::Runner;
use crate::args::{Input, LentMut};
use crate::destination::Partial;
use crate::entry::LONGEST_LAUNCH;
use crate::identity::each;
use crate::shape::Shape;
use crate::task::{Role, Task};

pub(super) trait Stages: Runner + Sized {
    #[inline]
    fn run(&mut self, task: &Task<'_>) -> Result<Partial, Self::Error> {
        // SAFETY: the task stays on this thread.
        unsafe { self.stage(task) }
    }

    fn try_whole(&mut self, task: &Task<'_>) -> Result<Option<Partial>, Self::Error> {
        // SAFETY: the task stays on this thread.
        if task.items() > 0 { unsafe { self.whole(task) } } else { Ok(None) }
    }

    /// Runs a task where its arrays are, with no planning if that is one place.
    fn run_in_place(&mut self, task: &Task<'_>) -> Result<Partial, Self::Error> {
        let ran = if task.items() <= LONGEST_LAUNCH { self.try_whole(task)? } else { None };
        ran.map_or_else(|| self.run(task), Ok)
    }

    /// Runs a job that only serves the user's.
    fn serve<'a, J: IntoJob<'a>>(&mut self, job: J) -> Result<J::Value, Self::Error> {
        let task = job.into_job().into_task()?.with_role(Role::Serving);
        let partial = self.run_in_place(&task)?;
        Ok(if self.only_compiles() { Zeroable::zeroed() } else { task.finish(partial)? })
    }

    fn zeros<T: Pod>(&mut self, shape: impl Into<Shape>) -> Result<LentMut<'static, T>, Self::Error> {
        // SAFETY: it is new, and the runner outlives the run.
        Ok(unsafe { LentMut::new(self.scratch::<T>(shape.into())?) })
    }

    /// The array itself, or a copy of it if it is a box.
    fn dense<'a, T: Pod>(&mut self, array: &LentMut<'a, T>) -> Result<LentMut<'a, T>, Self::Error> {
        let raw = array.__read();
        if raw.pitch.is_none() {
            // SAFETY: the job uses this in place of the array.
            return Ok(unsafe { LentMut::new(raw) });
        }
        let mut copy = self.zeros(raw.len)?;
        self.serve(each(array).write(&mut copy))?;
        Ok(copy)
    }

    /// Has each process `look` at its part of an array, given the index of its first element, and adds up the `len` numbers
    /// that they make of it.
    fn tally<A: Input + ?Sized>(
        &mut self,
        array: &A,
        len: usize,
        look: impl FnOnce(usize, &[u8], &mut [u64]),
    ) -> Result<Vec<u64>, Self::Error> {
        let (array, mut numbers) = (array.__read(), vec![0; len]);
        assert!(array.pitch.is_none(), "a box is packed before the host looks at it");
        // SAFETY: the array is borrowed for longer than the part lives.
        unsafe {
            let part = self.part(&array, size_of::<A::Item>(), false)?;
            look(part.first.unwrap_or(0), part.bytes(), &mut numbers);
            part.first.inspect(|_| self.add_up(&mut numbers));
        }
        Ok(numbers)
    }

    /// All of an array of unsigned integers, on every process.
    fn gather<A: Input + ?Sized>(&mut self, array: &A) -> Result<Vec<usize>, Self::Error> {
        let numbers = self.tally(array, array.len(), |first, bytes, numbers| {
            for (number, bytes) in numbers[first..].iter_mut().zip(bytes.chunks_exact(size_of::<A::Item>())) {
                *number = bytes
                    .try_into()
                    .map_or_else(|_| bytemuck::pod_read_unaligned::<u32>(bytes).into(), u64::from_ne_bytes);
            }
        })?;
        Ok(numbers.into_iter().map(|number| number as usize).collect())
    }

    /// Runs the stages of a job. If they can be `repeated`, they are once more after a device has taken their data.
    fn attempt<V>(
        &mut self,
        repeated: bool,
        mut stages: impl FnMut(&mut Self) -> Result<V, Self::Error>,
    ) -> Result<V, Self::Error> {
        // What is lost from here on is this job's own.
        self.settle()?;
        match stages(self) {
            Err(error) if repeated && Self::is_loss(&error) => stages(self),
            outcome => outcome,
        }
    }
}

impl<R: Runner> Stages for R {}

//! A launch that is kept, so that a loop can repeat it at little more than the driver's own cost.

use std::any::TypeId;
use std::borrow::Cow;

use gpu_mem::Queue;

use super::{DeviceKernel, DeviceView, Loaded};
use crate::error::Error;
use crate::job::Shape;
use crate::program::{Grid, RawArg};
use crate::task::{Access, Body, Operand, Task};

/// All of a task's items on one set of views, which it keeps alive.
#[derive(Debug)]
pub struct Replay {
    kernel: DeviceKernel,
    grid: Grid,
    args: Vec<RawArg<'static>>,
    /// The arguments that are among the task's values: which, and where they start there.
    values: Vec<(usize, usize)>,
    /// Apart from the views and the values, these decide the launch.
    code: TypeId,
    shape: Shape,
    operands: Vec<(Access, usize, Option<usize>)>,
}

fn outline(operand: &Operand) -> (Access, usize, Option<usize>) {
    (operand.access, operand.len, operand.outside)
}

impl DeviceKernel {
    /// `None` unless the task, whose kernel this is, takes one launch and has nothing to read back.
    pub fn replay(&self, task: &Task<'_>, views: &[DeviceView]) -> Option<Replay> {
        let (Loaded::Generated(compiled), Body::Generated(generated)) = (&*self.0, &task.body) else {
            return None;
        };
        compiled.in_one_launch(task, views, |grid, args| {
            let start = |arg: &RawArg<'_>| match arg {
                RawArg::Bytes(bytes) => task.values.element_offset(bytes.first()?),
                _ => None,
            };
            Replay {
                kernel: self.clone(),
                grid,
                args: args.iter().map(RawArg::to_owned).collect(),
                values: args.iter().enumerate().filter_map(|(at, arg)| Some((at, start(arg)?))).collect(),
                code: generated.id,
                shape: task.shape(),
                operands: task.operands().iter().map(outline).collect(),
            }
        })
    }
}

impl Replay {
    /// Whether `task` differs from the first in nothing but its values and its memory.
    pub fn suits(&self, task: &Task<'_>) -> bool {
        matches!(&task.body, Body::Generated(generated) if generated.id == self.code)
            && task.shape() == self.shape
            && task.operands().iter().map(outline).eq(self.operands.iter().copied())
    }

    /// Queues it with the values of `task`.
    ///
    /// # Safety
    ///
    /// It [suits](Self::suits) the task, and its views are the task's as [`DeviceKernel::launch`] requires.
    pub unsafe fn launch(&mut self, queue: &Queue, task: &Task<'_>) -> Result<(), Error> {
        for &(at, start) in &self.values {
            if let RawArg::Bytes(Cow::Owned(bytes)) = &mut self.args[at] {
                let end = start + bytes.len();
                bytes.copy_from_slice(&task.values[start..end]);
            }
        }
        let Loaded::Generated(compiled) = &*self.kernel.0 else { unreachable!("only these are replayed") };
        // SAFETY: these are the arguments that the task would be launched with.
        unsafe { compiled.run.enqueue(queue, self.grid, &self.args, &mut false) }.map(drop)
    }
}

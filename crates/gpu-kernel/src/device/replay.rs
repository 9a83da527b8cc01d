//! A launch whose arguments are kept. Working them out again would add a third to the driver's own cost.

use std::borrow::Cow;
use std::sync::Arc;

use gpu_mem::Queue;

use super::kernel::{DeviceKernel, Program};
use super::launch::Compiled;
use crate::args::{DeviceView, Operand, Param};
use crate::error::Error;
use crate::mapping::Mapping;
use crate::program::{Grid, RawArg};
use crate::shape::Shape;
use crate::task::{Body, Task};

/// All of a task's items on one set of views, which it keeps alive.
#[derive(Debug)]
pub struct Replay {
    kernel: Arc<Compiled>,
    grid: Grid,
    args: Vec<RawArg<'static>>,
    /// The arguments that are among the task's values: which, and where they start there.
    values: Vec<(usize, usize)>,
    /// Apart from the views and the values, these decide the launch.
    program: Program,
    shape: Shape,
    params: Vec<Param>,
    operands: Vec<Outline>,
}

type Outline = (usize, Option<usize>, Option<Mapping>);

fn outline(operand: &Operand) -> Outline {
    (operand.len, operand.outside, operand.mapping().copied())
}

impl Replay {
    /// `None` unless the task, whose kernel this is, takes one launch and has nothing to read back.
    pub fn new(kernel: &DeviceKernel, task: &Task<'_>, views: &[DeviceView]) -> Option<Self> {
        let (Some(kernel), Body::Generated(_, destination)) = (kernel.generated(), &task.body) else {
            return None;
        };
        // The offsets of ragged rows decide the launch too, and may change.
        if task.operands().iter().any(|operand| operand.companion.is_some()) {
            return None;
        }
        let start = |arg: &RawArg<'_>| match arg {
            RawArg::Bytes(bytes) => task.args.values.element_offset(bytes.first()?),
            _ => None,
        };
        kernel.only_launch((&task.args, *destination), views, |grid, args| Self {
            kernel: kernel.clone(),
            grid,
            args: args.iter().map(RawArg::to_owned).collect(),
            values: args.iter().enumerate().filter_map(|(at, arg)| Some((at, start(arg)?))).collect(),
            program: task.program(),
            shape: task.shape(),
            params: task.args.all_params().collect(),
            operands: task.operands().iter().map(outline).collect(),
        })
    }

    /// Whether `task` differs from the first in nothing but its values and its memory.
    pub fn suits(&self, task: &Task<'_>) -> bool {
        task.shape() == self.shape
            && task.operands().iter().map(outline).eq(self.operands.iter().copied())
            && task.args.all_params().eq(self.params.iter().copied())
            && task.program() == self.program
    }

    /// Queues it with the values of `task`. After an error it has not begun, unless the device is lost.
    ///
    /// # Safety
    ///
    /// It [suits](Self::suits) the task, and its views are the task's as [`DeviceKernel::launch`] requires.
    pub unsafe fn launch(&mut self, queue: &Queue, task: &Task<'_>) -> Result<(), Error> {
        for &(at, start) in &self.values {
            if let RawArg::Bytes(Cow::Owned(bytes)) = &mut self.args[at] {
                let end = start + bytes.len();
                bytes.copy_from_slice(&task.args.values[start..end]);
            }
        }
        // SAFETY: these are the arguments that the task would be launched with.
        unsafe { self.kernel.run.enqueue(queue, self.grid, &self.args, &mut false) }.map(drop)
    }
}

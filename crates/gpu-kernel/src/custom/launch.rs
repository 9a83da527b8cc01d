//! Launches a hand-written kernel on a piece, as if the piece were the whole problem.

use std::ops::Range;

use gpu_mem::Queue;

use super::declare::Kind;
use super::{Custom, slab};
use crate::device::DeviceView;
use crate::error::Error;
use crate::program::{Function, Grid, RawArg};
use crate::task::{Param, Task};

impl Custom {
    /// What the device lacks for this kernel's work-groups, if anything.
    pub(crate) fn lack(&self, device: &gpu_sys::DeviceInfo) -> Option<String> {
        let (group, most) = (self.0.work_group, device.max_work_group_size);
        (group.items() > Some(most))
            .then(|| format!("its work-groups have at most {most} threads, not {group}"))
    }

    /// # Safety
    ///
    /// As for [`DeviceKernel::launch`](crate::device::DeviceKernel::launch).
    pub(crate) unsafe fn launch(
        &self,
        function: &Function,
        queue: &Queue,
        task: &Task<'_>,
        items: Range<usize>,
        views: &[DeviceView],
        started: &mut bool,
    ) -> Result<(), Error> {
        let invalid = |problem| Error::arguments(self.name(), problem);
        for items in self.pieces(task, items) {
            let array = |operand: usize| -> Result<_, Error> {
                Ok(RawArg::pointer(
                    views[operand].footprint(task, operand, &items)?,
                    task.operands()[operand].writes,
                ))
            };
            let mut halves = Vec::new();
            for param in &self.0.params {
                let Kind::Number { quantity, .. } = param.kind else { continue };
                let number = self.quantity(quantity, task, &items).map_err(invalid)?;
                halves.push((number as u64, (number as u32).to_ne_bytes()));
            }
            let (mut numbers, mut passed, mut args) = (halves.iter(), task.params.iter(), Vec::new());
            for param in &self.0.params {
                args.extend(match param.kind {
                    Kind::Value { .. } | Kind::Array { .. } => match passed.next() {
                        Some(Param::Value(bytes)) => Some(RawArg::bytes(&task.values[bytes.clone()])),
                        Some(&Param::Array(operand)) => Some(array(operand)?),
                        _ => unreachable!("the call was checked against the declaration"),
                    },
                    Kind::Number { element, .. } => numbers.next().map(|(wide, narrow)| {
                        if element.size == 8 { RawArg::Word(*wide) } else { RawArg::bytes(narrow) }
                    }),
                    Kind::Offsets => Some(array(self.offsets(param.name, task).map_err(invalid)?)?),
                    Kind::Local { bytes } => Some(RawArg::Local(bytes)),
                });
            }
            // SAFETY: the arguments are the declared ones, and whoever built the kernel vouched for it.
            unsafe { function.enqueue(queue, self.grid(task, items.len()), &args, started) }?;
        }
        Ok(())
    }

    fn grid(&self, task: &Task<'_>, items: usize) -> Grid {
        let (threads, rank) = (self.0.work_group.domain(), self.0.work_group.dims().len());
        if rank == 1 {
            return Grid::line(items.div_ceil(self.granule(task)), threads[0]);
        }
        let mut extent = task.domain();
        extent[rank - 1] = items / slab(task);
        Grid { groups: std::array::from_fn(|axis| extent[axis].div_ceil(threads[axis])), threads, rank }
    }
}

//! A task's program, before and after it is compiled.

use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use gpu_mem::{Device, Queue};

use super::launch::Compiled;
use super::limits::Limits;
use super::receipt::Receipt;
use super::source;
use super::variant::Variant;
use crate::args::DeviceView;
use crate::destination::Destination;
use crate::error::Error;
use crate::lang::c::Dialect;
use crate::program::Function;
use crate::task::{Body, Handwritten, Task};

/// The code that a device needs for a task. Tasks with equal programs can share a [`DeviceKernel`].
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Program(Code);

#[derive(Debug, Clone)]
#[expect(clippy::large_enum_variant, reason = "one is made for every job, so it must not allocate")]
enum Code {
    Generated(Variant),
    Custom(Arc<dyn Handwritten>),
}

impl PartialEq for Code {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Generated(one), Self::Generated(other)) => one == other,
            (Self::Custom(one), Self::Custom(other)) => {
                Arc::ptr_eq(one, other)
                    || (one.name(), one.work_group(), one.source())
                        == (other.name(), other.work_group(), other.source())
            }
            _ => false,
        }
    }
}

impl Eq for Code {}

impl Hash for Code {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Generated(variant) => variant.hash(state),
            Self::Custom(custom) => custom.name().hash(state),
        }
    }
}

impl Task<'_> {
    /// The code that a device needs for it.
    pub fn program(&self) -> Program {
        Program(match &self.body {
            Body::Generated(code, destination) => {
                Code::Generated(Variant::new(code, *destination, &self.args))
            }
            Body::Handwritten(custom) => Code::Custom(custom.clone()),
        })
    }
}

impl Program {
    /// The whole C program that a GPU would compile, or `None` for a custom kernel.
    pub fn source(&self, dialect: Dialect) -> Option<String> {
        match &self.0 {
            Code::Generated(variant) => Some(
                source::write(variant, dialect, &Limits::USUAL).map_or_else(source::refusal, |it| it.text),
            ),
            Code::Custom(_) => None,
        }
    }

    pub(crate) fn compile(&self, device: &Device) -> Result<DeviceKernel, Error> {
        // A compiler folds constants.
        let _mode = gpu_sys::FloatMode::standard();
        let loaded = match &self.0 {
            Code::Generated(variant) => Loaded::Generated(Arc::new(Compiled::new(device, variant)?)),
            Code::Custom(custom) => {
                let (group, most) = (custom.work_group(), device.info().max_work_group_size);
                if group.items() > Some(most) {
                    let lack = format!("its work-groups have at most {most} threads, not {group}");
                    return Err(Error::unsupported(custom.name(), device, lack));
                }
                Loaded::Custom(custom.compile(device)?)
            }
        };
        Ok(DeviceKernel(Arc::new(loaded)))
    }
}

/// A [`Program`], compiled for one device.
#[derive(Debug, Clone)]
pub struct DeviceKernel(Arc<Loaded>);

#[derive(Debug)]
enum Loaded {
    Generated(Arc<Compiled>),
    Custom(Vec<Function>),
}

impl DeviceKernel {
    pub(super) fn generated(&self) -> Option<&Arc<Compiled>> {
        if let Loaded::Generated(compiled) = &*self.0 { Some(compiled) } else { None }
    }

    /// Whether an item has a loop, so that there is no telling how long a launch takes.
    pub fn is_long(&self) -> bool {
        self.generated().is_some_and(|compiled| compiled.is_long)
    }

    /// Whether an item can fail, so that a launch has a status to read back.
    pub fn can_fail(&self) -> bool {
        matches!(&*self.0, Loaded::Generated(compiled) if compiled.can_fail)
    }

    /// Queues `items`, however many, and the read-back of their status and reduction. It does not wait.
    ///
    /// # Errors
    ///
    /// If a view does not hold its footprint in one piece, or the device fails. If some items may have been
    /// queued by then, `started` has been set.
    ///
    /// # Safety
    ///
    /// The kernel was compiled from this task's program. `items` lies within the task and starts on a granule, and
    /// is all of it if it [looks back](Task::looks_back). There is one view per operand, aligned for its elements and
    /// initialised if it is read. No other thread is queueing a conflicting use of the footprints.
    pub unsafe fn launch(
        &self,
        queue: &Queue,
        task: &Task<'_>,
        items: Range<usize>,
        views: &[DeviceView],
        started: &mut bool,
    ) -> Result<Receipt, Error> {
        // SAFETY: the caller's promise is the same.
        unsafe {
            match (&*self.0, &task.body) {
                (Loaded::Generated(compiled), Body::Generated(_, Destination::Tiled(tiled))) => {
                    compiled.launch_tiles(queue, (&task.args, *tiled), items, views, started)
                }
                (Loaded::Generated(compiled), Body::Generated(_, destination)) => {
                    compiled.launch(queue, (&task.args, *destination), items, views, started)
                }
                (Loaded::Custom(functions), Body::Handwritten(custom)) => custom
                    .launch(functions, queue, &task.args, items, views, started)
                    .map(|()| Receipt::default()),
                _ => unreachable!("the kernel is of another task"),
            }
        }
    }
}

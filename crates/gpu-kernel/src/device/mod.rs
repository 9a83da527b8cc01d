//! Tasks on one device: the code that each needs, and launching a range of its items.

mod entry;
mod launch;
mod limits;
mod plan;
mod receipt;
mod variant;

use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use gpu_mem::raw::Span;
use gpu_mem::{Device, Queue};

use self::launch::Compiled;
pub(crate) use self::plan::launches;
pub use self::receipt::Receipt;
pub(crate) use self::variant::LONGEST_LAUNCH;
use self::variant::Variant;
use crate::abi::Dialect;
use crate::custom::Custom;
use crate::error::Error;
use crate::program::Function;
use crate::task::{Body, Footprint, Task};

/// The code that a device needs for a task. Tasks with equal programs can share a [`DeviceKernel`].
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Program(Code);

#[derive(Debug, Clone)]
#[expect(clippy::large_enum_variant, reason = "one is made for every job, so it must not allocate")]
enum Code {
    Generated(Variant),
    Custom(Custom),
}

impl PartialEq for Code {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Generated(one), Self::Generated(other)) => one == other,
            (Self::Custom(one), Self::Custom(other)) => one.has_code_of(other),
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
            Body::Generated(generated) => Code::Generated(Variant::new(*generated, self)),
            Body::Custom(custom) => Code::Custom(custom.clone()),
        })
    }
}

impl Program {
    /// The whole C program that a GPU would compile, or `None` for a custom kernel.
    pub fn source(&self, dialect: Dialect) -> Option<String> {
        match &self.0 {
            Code::Generated(variant) => Some(launch::source(variant, dialect, |_| 256).0),
            Code::Custom(_) => None,
        }
    }

    pub(crate) fn compile(&self, device: &Device) -> Result<DeviceKernel, Error> {
        // A compiler folds constants.
        let _mode = gpu_sys::FloatMode::standard();
        let loaded = match &self.0 {
            Code::Generated(variant) => Loaded::Generated(Box::new(Compiled::new(device, variant)?)),
            Code::Custom(custom) => match custom.lack(device.info()) {
                Some(lack) => return Err(Error::unsupported(custom.name(), device, lack)),
                None => Loaded::Custom(Function::compile(device, custom.source(), custom.name())?),
            },
        };
        Ok(DeviceKernel(Arc::new(loaded)))
    }
}

/// A run of an operand's elements in a device's memory.
#[derive(Debug, Clone)]
pub struct DeviceView {
    /// Its bytes.
    pub span: Span,
    /// The index of its first element. Like a footprint, the run may go round the array's end.
    pub first: usize,
}

impl DeviceView {
    /// The elements that a launch of `items` gets: their footprint, or the whole array if the footprint
    /// goes round its end and this view does not.
    pub(crate) fn elements(&self, task: &Task<'_>, operand: usize, items: &Range<usize>) -> Footprint {
        let (footprint, len) = (task.footprint(operand, items.clone()), task.operands()[operand].len);
        if self.first == 0 && footprint.first + footprint.count > len { (0..len).into() } else { footprint }
    }

    /// The part of the view that `items` touch.
    pub(crate) fn footprint(
        &self,
        task: &Task<'_>,
        operand: usize,
        items: &Range<usize>,
    ) -> Result<Span, Error> {
        let (footprint, operand) = (self.elements(task, operand, items), &task.operands()[operand]);
        if footprint.count == 0 {
            return Ok(self.span.slice(..0)?);
        }
        let start = (footprint.first + operand.len - self.first) % operand.len;
        Ok(self.span.slice(start * operand.size..(start + footprint.count) * operand.size)?)
    }
}

/// A [`Program`], compiled for one device.
#[derive(Debug, Clone)]
pub struct DeviceKernel(Arc<Loaded>);

#[derive(Debug)]
enum Loaded {
    Generated(Box<Compiled>),
    Custom(Function),
}

impl DeviceKernel {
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
    /// The kernel was compiled from this task's program. `items` lies within the task and starts on a granule.
    /// There is one view per operand, aligned for its elements and initialised if it is read. No other thread
    /// is queueing a conflicting use of the footprints.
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
                (Loaded::Generated(compiled), _) => compiled.launch(queue, task, items, views, started),
                (Loaded::Custom(function), Body::Custom(custom)) => {
                    custom.launch(function, queue, task, items, views, started).map(|()| Receipt::default())
                }
                (Loaded::Custom(_), Body::Generated(_)) => unreachable!("the kernel is of another task"),
            }
        }
    }
}

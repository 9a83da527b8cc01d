//! The code that a task runs: a `#[kernel]` with a destination, or one that was written by hand.

use std::fmt::Debug;
use std::ops::Range;
use std::sync::Arc;

use gpu_mem::{Device, Queue};

use crate::args::{Args, Code, DeviceView, HostView};
use crate::destination::{Destination, Reduction, Tiled};
use crate::error::Error;
use crate::program::{Function, Module, Source};
use crate::shape::Shape;

#[derive(Debug, Clone)]
pub(crate) enum Body {
    /// In a chain, this is the last link.
    Generated(&'static Code, Destination),
    Handwritten(Arc<dyn Handwritten>),
}

impl Body {
    pub fn name(&self) -> &str {
        match self {
            Self::Generated(code, _) => code.name,
            Self::Handwritten(kernel) => kernel.name(),
        }
    }

    pub fn reduction(&self) -> Option<&'static Reduction> {
        match self {
            Self::Generated(_, Destination::Reduction(reduction)) => Some(reduction),
            _ => None,
        }
    }

    pub fn tiled(&self) -> Option<Tiled> {
        if let Self::Generated(_, Destination::Tiled(tiled)) = self { Some(*tiled) } else { None }
    }
}

/// What a task needs of a kernel that was written by hand.
pub(crate) trait Handwritten: Debug + Send + Sync {
    fn name(&self) -> &str;

    fn source(&self) -> &Source;

    /// The kernels of the source that it launches.
    fn entry_points(&self) -> Vec<&str> {
        vec![self.name()]
    }

    /// Those, for one device.
    fn compile(&self, device: &Device) -> Result<Vec<Function>, Error> {
        let module = Module::compile(device, self.name(), self.source())?;
        self.entry_points().into_iter().map(|name| module.function(name)).collect()
    }

    /// Whether every device must give the same bits.
    fn is_exact(&self) -> bool {
        true
    }

    fn work_group(&self) -> Shape;

    fn runs_on_host(&self) -> bool {
        true
    }

    fn is_unsplit(&self) -> bool {
        false
    }

    /// Every piece starts at a multiple of this.
    fn granule(&self, args: &Args<'_>) -> usize {
        args.granule
    }

    /// Works out and checks what depends on the job's shape.
    fn fit(&self, _: &mut Args<'_>) -> Result<(), String> {
        Ok(())
    }

    /// # Safety
    ///
    /// As for `Task::run_host`.
    unsafe fn run_host(&self, args: &Args<'_>, items: Range<usize>, views: &[HostView]) -> Result<(), Error>;

    /// # Safety
    ///
    /// As for `DeviceKernel::launch`.
    unsafe fn launch(
        &self,
        functions: &[Function],
        queue: &Queue,
        args: &Args<'_>,
        items: Range<usize>,
        views: &[DeviceView],
        started: &mut bool,
    ) -> Result<(), Error>;
}

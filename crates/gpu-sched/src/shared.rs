//! What all clones of a scheduler, and all of its jobs, share.

use std::sync::Arc;
use std::time::Duration;

use gpu_kernel::__runtime::Task;
use gpu_mem::gpu_sys::process;

use crate::device::Devices;
use crate::plan_cache::PlanCache;
use crate::threads::CpuPool;
use crate::trace::Trace;
use crate::{Error, Result};

pub(crate) struct Shared {
    /// Tells this scheduler's arrays from another's.
    pub id: u64,
    /// Tells the process that made it from a forked child.
    pub generation: u32,
    /// How many devices come before the CPU in the list, if it is there.
    pub cpu_place: Option<usize>,
    /// By worker.
    pub shares: Option<Vec<f64>>,
    pub deadline: Option<Duration>,
    pub verify: bool,
    /// Whether the host does without most of the offsets that are on a device.
    pub samples_offsets: bool,
    pub trace: Option<Arc<Trace>>,
    pub pool: Arc<CpuPool>,
    pub devices: Arc<Devices>,
    pub plans: PlanCache,
}

impl Shared {
    pub fn has_cpu_for(&self, task: &Task<'_>) -> bool {
        self.cpu_place.is_some() && task.runs_on_host()
    }

    /// A forked child has none of the parent's other threads, which may have held any of the scheduler's locks.
    pub fn check_process(&self) -> Result<()> {
        if self.generation == process::generation() {
            return Ok(());
        }
        Err(Error::Forked)
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        if self.check_process().is_err() {
            return std::mem::forget((self.pool.clone(), self.devices.clone(), self.trace.take()));
        }
        self.devices.threads.close();
        self.plans.save_all();
    }
}

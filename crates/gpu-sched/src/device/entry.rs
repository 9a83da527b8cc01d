//! One device's standing over time: unopened, ready for some kernels, or resting after a failure.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use gpu_kernel::__runtime::{DeviceKernel, Program};
use gpu_mem::{Api, Device, DeviceInfo};
use parking_lot::Mutex;

use super::open::OpenDevice;
use super::workspace::Limits;
use crate::tuning::{FIRST_REST, LONGEST_REST};

/// An open device, and a kernel compiled for it.
#[derive(Clone)]
pub(crate) struct Ready {
    pub device: Arc<OpenDevice>,
    pub kernel: DeviceKernel,
}

/// A device's readiness for a kernel, or why it takes no part for now.
pub(crate) type Standing = Result<Ready, Cow<'static, str>>;

#[derive(Debug, Default)]
struct State {
    device: Option<Arc<OpenDevice>>,
    preparing: HashSet<Program>,
    /// Kernels that it cannot run, and why.
    refused: HashMap<Program, String>,
    /// Failures since its last success, the last of them, and when it may be tried again.
    strikes: u32,
    failure: Option<(String, Instant)>,
}

impl State {
    fn is_resting(&self) -> bool {
        self.failure.as_ref().is_some_and(|(_, until)| Instant::now() < *until)
    }

    fn ready(&self, program: &Program) -> Option<Ready> {
        let device = self.device.as_ref().filter(|device| device.context.is_up() && !self.is_resting())?;
        Some(Ready { kernel: device.launcher.compiled(program)?, device: device.clone() })
    }
}

#[derive(Debug)]
pub(crate) struct Entry {
    pub info: &'static DeviceInfo,
    pub name: &'static str,
    /// Names it in the cost cache.
    pub id: u64,
    /// The caller's own instance of the device, if the builder was given one.
    given: Option<Device>,
    state: Mutex<State>,
    /// Held while the device is being opened.
    opening: Mutex<()>,
}

/// A device's name, made once per process so that a report can have it for nothing.
fn name(info: &DeviceInfo) -> &'static str {
    static NAMES: Mutex<BTreeMap<(Api, usize), &str>> = Mutex::new(BTreeMap::new());
    NAMES.lock().entry((info.api, info.index)).or_insert_with(|| info.name().leak())
}

impl Entry {
    pub fn new(info: &'static DeviceInfo, given: Option<Device>) -> Self {
        let id = BuildHasherDefault::<DefaultHasher>::default().hash_one((
            info.name(),
            &info.model,
            &info.driver_version,
        ));
        Self { info, name: name(info), id, given, state: Mutex::default(), opening: Mutex::new(()) }
    }

    /// The device, if it is open and has not been lost.
    pub fn device(&self) -> Option<Arc<OpenDevice>> {
        self.state.lock().device.clone().filter(|device| device.context.is_up())
    }

    /// Never waits for the driver.
    pub fn standing(&self, program: &Program) -> Standing {
        let state = self.state.lock();
        if let Some(ready) = state.ready(program) {
            return Ok(ready);
        }
        Err(match (state.refused.get(program), &state.failure) {
            (Some(reason), _) => reason.clone().into(),
            (_, Some((failure, _))) => format!("it failed, and will be tried again: {failure}").into(),
            _ if state.preparing.contains(program) => "it was still starting, or compiling the kernel".into(),
            _ => "this kernel has not had enough work yet to be worth compiling".into(),
        })
    }

    pub fn is_preparing(&self, program: &Program) -> bool {
        self.state.lock().preparing.contains(program)
    }

    /// Whether it needs preparing for `program`. If so, the caller must `prepare` it or `give_up`.
    pub(super) fn begin(&self, program: &Program, insist: bool) -> bool {
        let mut state = self.state.lock();
        if let Some((_, until)) = state.failure.as_mut().filter(|_| insist) {
            *until = Instant::now();
        }
        let settled =
            state.is_resting() || state.ready(program).is_some() || state.refused.contains_key(program);
        !settled && state.preparing.insert(program.clone())
    }

    pub(super) fn prepare(
        &self,
        program: &Program,
        worker: usize,
        limits: Limits,
        closing: impl Fn() -> bool,
    ) {
        let compiled = match self.open(worker, limits) {
            Ok(device) if !closing() => {
                // Building the source can run the user's code, such as a `Deref` of a struct in the kernel.
                let compile = AssertUnwindSafe(|| device.launcher.compile(program).map(drop));
                let panicked = |_| Err(gpu_kernel::Error::custom("building the kernel's source panicked"));
                catch_unwind(compile).unwrap_or_else(panicked).map_err(|error| (device, error))
            }
            _ => Ok(()),
        };
        match compiled {
            Ok(()) => {}
            Err((device, gpu_kernel::Error::Device(error))) => {
                self.strike(device.context.classify(error).to_string())
            }
            Err((_, error)) => {
                tracing::info!(device = %self.info, %error, "sits out");
                self.state.lock().refused.insert(program.clone(), error.to_string());
            }
        }
        self.state.lock().preparing.remove(program);
    }

    pub(super) fn give_up(&self, program: &Program, reason: String) {
        self.strike(reason);
        self.state.lock().preparing.remove(program);
    }

    /// The open device. One that was lost, or that stopped answering and has come back, is opened afresh.
    pub(super) fn open(&self, worker: usize, limits: Limits) -> Result<Arc<OpenDevice>, ()> {
        let _opening = self.opening.lock();
        let old = self.state.lock().device.clone();
        match old {
            Some(device) if device.context.is_up() => return Ok(device),
            Some(device) if device.context.is_silent() => {
                self.strike("it has still not finished the work that passed the deadline".into());
                return Err(());
            }
            _ => self.state.lock().device = None,
        }
        drop(old);
        let device = self.given.clone().map_or_else(|| Device::open(self.name), Ok);
        let opened = device.map_err(Into::into).and_then(|device| OpenDevice::new(device, worker, limits));
        self.state.lock().device = opened.as_ref().ok().cloned();
        opened
            .and_then(|device| device.context.check().map(|()| device))
            .map_err(|error| self.strike(format!("cannot open it: {error}")))
    }

    /// Records a failure, and rests the device.
    pub fn strike(&self, failure: String) {
        tracing::warn!(device = %self.info, failure, "a device failed");
        let mut state = self.state.lock();
        let rest =
            state.strikes.checked_sub(1).map_or(Duration::ZERO, |more| FIRST_REST * (1 << more.min(10)));
        state.strikes = state.strikes.saturating_add(1);
        state.failure = Some((failure, Instant::now() + rest.min(LONGEST_REST)));
    }

    /// Records that it has done its part of a job.
    pub fn succeeded(&self) {
        let mut state = self.state.lock();
        (state.strikes, state.failure) = (0, None);
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        // Freeing a queue waits for its work, which on a silent device may be for ever.
        std::mem::forget(self.state.get_mut().device.take_if(|device| device.context.is_silent()));
    }
}

//! Injected faults, for testing how a program copes with a failing device.
//!
//! The faults wrap the real back end: every call that is not made to fail reaches the driver.
//!
//! ```
//! use gpu_mem::Device;
//! use gpu_mem::faults::{Call, Fault, Faults};
//!
//! let faults = Faults::new();
//! let device = Device::builder().faults(&faults).open("cpu")?;
//! let buffer = device.upload(&[1, 2, 3])?;
//! faults.inject(Call::Download, 0, Fault::Lose);
//! assert!(buffer.to_vec().unwrap_err().is_device_lost());
//! drop((buffer, device));
//! assert_eq!(faults.live_allocations(), 0);
//! # Ok::<(), gpu_mem::Error>(())
//! ```

mod wrappers;

use std::sync::Arc;
use std::time::{Duration, Instant};

use gpu_sys::Failure;
use parking_lot::{Condvar, Mutex};

pub(crate) use self::wrappers::Faulty;

/// A kind of call that can be made to fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Call {
    /// All of the kinds below, counted together.
    Any,
    /// Opening the device, or making a queue.
    Open,
    /// Building a kernel, in gpu-kernel.
    Compile,
    /// Allocating device or pinned memory that the pool did not have.
    Allocate,
    /// A copy from the host.
    Upload,
    /// A copy to the host.
    Download,
    /// A kernel launch, a fill or a copy on the device. When this fails, the work was refused and has not run.
    Submit,
    /// The host learning that work has ended. The work has really run when this fails.
    Wait,
}

/// What happens to the chosen call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// It fails, and the device stays usable.
    Fail,
    /// It fails for lack of memory.
    OutOfMemory,
    /// It and every later call fail as on a lost device, until [`Faults::heal`].
    Lose,
    /// For this long, or until [`Faults::heal`], work is accepted but none is seen to end, and calls that open,
    /// compile or allocate block.
    Stall(Duration),
}

/// A plan of faults and a count of calls, shared by its clones and by the devices opened with it.
#[derive(Clone, Debug, Default)]
pub struct Faults(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    state: Mutex<State>,
    healed: Condvar,
}

#[derive(Debug, Default)]
struct State {
    calls: [u64; Call::Wait as usize + 1],
    planned: Vec<(Call, u64, Fault)>,
    fired: u64,
    lost: bool,
    stall: Option<(Instant, Duration)>,
    live: u64,
}

impl State {
    fn stalled_for(&self) -> Option<Duration> {
        self.stall.and_then(|(since, length)| length.checked_sub(since.elapsed()))
    }
}

impl Faults {
    /// A plan with no faults, which only counts.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets `after` more calls of one kind pass, and gives the next one `fault`.
    pub fn inject(&self, call: Call, after: u64, fault: Fault) {
        let mut state = self.0.state.lock();
        let at = state.calls[call as usize].saturating_add(after);
        state.planned.push((call, at, fault));
    }

    /// Drops the faults that have not fired, and ends a loss or a stall.
    pub fn heal(&self) {
        let mut state = self.0.state.lock();
        (state.lost, state.stall) = (false, None);
        state.planned.clear();
        self.0.healed.notify_all();
    }

    /// How many calls of one kind have been made.
    pub fn calls(&self, call: Call) -> u64 {
        self.0.state.lock().calls[call as usize]
    }

    /// How many of the injected faults have happened.
    pub fn fired(&self) -> u64 {
        self.0.state.lock().fired
    }

    /// How many device and pinned allocations the driver still holds, those cached by a pool included.
    pub fn live_allocations(&self) -> u64 {
        self.0.state.lock().live
    }

    /// Counts a call, and fails it or holds it up if that is planned.
    pub(crate) fn check(&self, call: Call) -> gpu_sys::Result<()> {
        let mut state = self.0.state.lock();
        let (calls, mut failure) = (state.calls, None);
        state.calls[Call::Any as usize] += 1;
        state.calls[call as usize] += u64::from(call != Call::Any);
        let due = |&mut (kind, at, _): &mut (Call, u64, Fault)| {
            (kind == call || kind == Call::Any) && calls[kind as usize] == at
        };
        for (.., fault) in state.planned.extract_if(.., due).collect::<Vec<_>>() {
            state.fired += 1;
            match fault {
                Fault::Fail => failure = Some(Failure::Other),
                Fault::OutOfMemory => failure = Some(Failure::OutOfMemory),
                Fault::Lose => state.lost = true,
                Fault::Stall(length) => state.stall = Some((Instant::now(), length)),
            }
        }
        match state.lost.then_some(Failure::DeviceLost).or(failure) {
            None => Ok(()),
            Some(failure) => {
                let name = format!("{failure:?} at {call:?} {}", calls[call as usize]);
                Err(gpu_sys::Error::__injected(name, failure))
            }
        }
    }

    /// As [`Faults::check`], for a call that does not return while the device is stalled.
    pub(crate) fn check_blocking(&self, call: Call) -> gpu_sys::Result<()> {
        self.check(call)?;
        let mut state = self.0.state.lock();
        while let Some(rest) = state.stalled_for() {
            self.0.healed.wait_for(&mut state, rest);
        }
        Ok(())
    }

    fn is_stalled(&self) -> bool {
        self.0.state.lock().stalled_for().is_some()
    }

    /// Counts one allocation for as long as the result lives.
    pub(crate) fn count_allocation(&self) -> Live {
        self.0.state.lock().live += 1;
        Live(self.clone())
    }
}

pub(crate) struct Live(Faults);

impl Drop for Live {
    fn drop(&mut self) {
        self.0.0.state.lock().live -= 1;
    }
}

//! Counting the threads that are inside a driver, and keeping them out once the process exits or has forked.
#![allow(dead_code, reason = "which parts are used depends on the back ends and on the target")]

use std::cell::Cell;
use std::collections::BTreeMap;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use crate::{Error, FloatMode, Result};

/// How long an exit waits for the drivers, and then how long other threads wait for the process to be gone.
const PATIENCE: Duration = Duration::from_secs(5);
const NAP: Duration = Duration::from_micros(200);

/// The flags below, and above them the number of threads inside a driver. In one word, a thread that enters either
/// is counted before `EXITING` is set or sees it.
static STATE: AtomicUsize = AtomicUsize::new(0);
const STARTED: usize = 1;
const EXITING: usize = 2;
const FORKED: usize = 4;
const ONE_THREAD: usize = 8;

/// When the drivers became idle for the exit.
static STOPPED_AT: OnceLock<Instant> = OnceLock::new();

thread_local! {
    /// How many [`Call`]s this thread holds. It has no destructor, so it still works while the thread ends.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

/// This thread's leave to call a driver. It also keeps the default floating-point mode, which the threads that a
/// driver starts inherit, and in which its compiler folds constants.
#[derive(Debug)]
#[must_use]
pub struct Call(FloatMode);

impl Call {
    /// Fails in a forked child. Once another thread is exiting, it blocks: an error would have the caller panic, or
    /// exit with a code of its own. It fails only if the exit seems to be waiting for this thread.
    #[inline]
    pub fn enter() -> Result<Self> {
        Self::try_enter().ok_or_else(refusal)
    }

    /// Never blocks. It is for releasing an object, which may as well be left to the end of the process.
    #[inline]
    pub fn try_enter() -> Option<Self> {
        check_not_forked().ok()?;
        if DEPTH.get() == 0 {
            if STATE.load(Ordering::Relaxed) & STARTED == 0 {
                STATE.fetch_or(STARTED, Ordering::AcqRel);
            }
            if STATE.fetch_add(ONE_THREAD, Ordering::AcqRel) & EXITING != 0 {
                STATE.fetch_sub(ONE_THREAD, Ordering::Release);
                return None;
            }
        }
        DEPTH.set(DEPTH.get() + 1);
        Some(Self(FloatMode::standard()))
    }
}

impl Drop for Call {
    #[inline]
    fn drop(&mut self) {
        if DEPTH.replace(DEPTH.get() - 1) == 1 {
            STATE.fetch_sub(ONE_THREAD, Ordering::Release);
        }
    }
}

#[cold]
fn refusal() -> Error {
    if let Err(forked) = check_not_forked() {
        return forked;
    }
    while STOPPED_AT.get().is_none_or(|at| at.elapsed() < PATIENCE) {
        std::thread::sleep(PATIENCE / 100);
    }
    Error::Stopped("the process is exiting, and only the thread that ends it can still use the drivers")
}

/// Fails if this process was forked from one that had started a driver. Call it before taking a lock that guards a
/// driver's objects: a thread of the parent may have held it.
#[inline]
pub fn check_not_forked() -> Result<()> {
    if STATE.load(Ordering::Relaxed) & FORKED == 0 {
        return Ok(());
    }
    Err(Error::Stopped(
        "this process was forked after a driver had started, and drivers do not survive that; fork before the first \
         use of a device, or start a new program",
    ))
}

pub(super) fn note_fork() {
    if STATE.load(Ordering::Relaxed) & STARTED != 0 {
        STATE.fetch_or(FORKED, Ordering::Relaxed);
    }
}

/// Starts a driver, once. It is one call, so that neither an exit nor a fork leaves `cell` half made unnoticed.
pub(crate) fn start_once<T>(cell: &OnceLock<Result<T>>, start: impl FnOnce() -> Result<T>) -> Result<&T> {
    let started = match cell.get() {
        Some(started) => started,
        None => Call::enter().map(|_call| cell.get_or_init(start))?,
    };
    started.as_ref().map_err(Error::clone)
}

/// Keeps other threads out of the drivers, and says whether the drivers became idle in time.
pub(super) fn stop() -> bool {
    let (before, start) = (STATE.fetch_or(EXITING, Ordering::AcqRel), Instant::now());
    if before & FORKED != 0 {
        // A call that was under way at the fork never ends here.
        return before < ONE_THREAD;
    }
    if before & EXITING != 0 {
        return true;
    }
    // This thread stays inside for good, so the program's own exit handlers can use the drivers.
    if DEPTH.replace(DEPTH.get() + 1) != 0 {
        // A driver is ending the process, and may hold its own locks.
        STOPPED_AT.get_or_init(Instant::now);
        return true;
    }
    let comes_true = |is_true: &mut dyn FnMut() -> bool| loop {
        match is_true() {
            false if start.elapsed() < PATIENCE => std::thread::sleep(NAP),
            answer => break answer,
        }
    };
    let is_idle = comes_true(&mut || STATE.load(Ordering::Acquire) < ONE_THREAD)
        && std::mem::take(&mut *queues()).values_mut().all(|is_idle| comes_true(is_idle));
    STOPPED_AT.get_or_init(Instant::now);
    is_idle
}

type IsIdle = Box<dyn FnMut() -> bool + Send>;

/// The live queues. It is only locked under a [`Call`].
fn queues() -> MutexGuard<'static, BTreeMap<usize, IsIdle>> {
    static QUEUES: Mutex<BTreeMap<usize, IsIdle>> = Mutex::new(BTreeMap::new());
    QUEUES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Has an exit wait for a queue's work, which a driver runs, and may even compile, on threads of its own.
#[derive(Debug)]
pub(crate) struct Watch(usize);

impl Watch {
    /// An exit asks `is_idle` until it says yes.
    pub fn new(_: &Call, is_idle: impl FnMut() -> bool + Send + 'static) -> Self {
        static IDS: AtomicUsize = AtomicUsize::new(0);
        let id = IDS.fetch_add(1, Ordering::Relaxed);
        queues().insert(id, Box::new(is_idle));
        Self(id)
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        if let Some(_call) = Call::try_enter() {
            let _unlocked_first = queues().remove(&self.0);
        }
    }
}

/// A value of another crate's whose destructor calls a driver. It is leaked when that is no longer allowed.
#[derive(Clone, Debug)]
pub(crate) struct Guarded<T>(ManuallyDrop<T>);

impl<T> Guarded<T> {
    pub fn new(value: T) -> Self {
        Self(ManuallyDrop::new(value))
    }
}

impl<T> Deref for Guarded<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> Drop for Guarded<T> {
    fn drop(&mut self) {
        if let Some(_call) = Call::try_enter() {
            // SAFETY: the field is not used again.
            unsafe { ManuallyDrop::drop(&mut self.0) };
        }
    }
}

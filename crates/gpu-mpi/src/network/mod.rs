//! The ranks' connection: starting and ending MPI, and ending the whole job on a panic.

mod consensus;
mod messages;

use std::cell::Cell;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::thread;

use mpi::Threading;
use mpi::environment::{self, Universe};
use mpi::topology::{Communicator, SimpleCommunicator};

use crate::{Error, Result};

/// The exit code of a job that a panic ends: Rust's own.
const PANICKED: i32 = 101;

/// A communicator that nothing else sends on. Only the thread that made it calls MPI.
pub(crate) struct Network {
    communicator: ManuallyDrop<SimpleCommunicator>,
    pub rank: usize,
    pub ranks: usize,
    /// A rank that all know to have left. Nothing more is sent.
    left: Cell<Option<usize>>,
    /// MPI itself, if this started it. Dropping it waits for every rank.
    _universe: Option<Universe>,
    _one_thread: PhantomData<*const ()>,
}

impl Network {
    pub fn start() -> Result<Self> {
        let (universe, _) = mpi::initialize_with_threading(Threading::Funneled).ok_or_else(|| {
            unusable(
                "it can start only once in a process; give `ClusterBuilder::adopt` a communicator instead",
            )
        })?;
        Ok(Self::over(universe.world().duplicate(), Some(universe)))
    }

    pub fn adopt(communicator: &SimpleCommunicator) -> Result<Self> {
        check_running()?;
        let mut is_main = 0;
        // SAFETY: MPI is running, any thread may ask this, and the flag outlives the call.
        unsafe { mpi::ffi::MPI_Is_thread_main(&mut is_main) };
        if is_main == 0 && environment::threading_support() < Threading::Multiple {
            return Err(unusable(
                "only the thread that started it may call it; start it with `Threading::Multiple`",
            ));
        }
        Ok(Self::over(communicator.duplicate(), None))
    }

    fn over(communicator: SimpleCommunicator, universe: Option<Universe>) -> Self {
        Self {
            rank: communicator.rank() as usize,
            ranks: communicator.size() as usize,
            communicator: ManuallyDrop::new(communicator),
            left: Cell::new(None),
            _universe: universe,
            _one_thread: PhantomData,
        }
    }

    /// The ranks that share this one's memory, in the same order.
    pub fn machine(&self) -> Self {
        Self::over(self.communicator.split_shared(self.communicator.rank()), None)
    }

    /// Begins a call that every rank makes. Keep the guard until it returns.
    pub fn enter(&self) -> Result<Entered<'_>> {
        check_running()?;
        self.left.get().map_or_else(|| Ok(Entered(self)), |rank| Err(Error::Left { rank }))
    }

    fn abort_if_panicking(&self) {
        if thread::panicking() {
            self.communicator.abort(PANICKED);
        }
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        // Whoever lent the communicator may have ended MPI, which freed it.
        if check_running().is_ok() {
            self.abort_if_panicking();
            self.leave();
            // SAFETY: it is not used again.
            unsafe { ManuallyDrop::drop(&mut self.communicator) };
        }
    }
}

/// Ends the job if a panic passes it. Even a panic that is caught later has left the other ranks waiting
/// in the middle of a call.
pub(crate) struct Entered<'a>(&'a Network);

impl Drop for Entered<'_> {
    fn drop(&mut self) {
        if check_running().is_ok() {
            self.0.abort_if_panicking();
        }
    }
}

fn check_running() -> Result<()> {
    if environment::is_initialized() && !environment::is_finalized() {
        return Ok(());
    }
    Err(unusable("it is not running; keep the `Universe` for as long as the cluster"))
}

fn unusable(problem: &str) -> Error {
    Error::Mpi { problem: problem.into() }
}

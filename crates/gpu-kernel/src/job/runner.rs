//! Jobs are lists of stages. Each says which tasks it is made of, and a [`Runner`] decides where they run.

use bytemuck::Pod;
use gpu_mem::raw::Span;

use crate::args::{Memory, RawArray};
use crate::destination::Partial;
use crate::error::Error;
use crate::shape::Shape;
use crate::task::Task;

/// What runs the stages of a job: a `Launcher`, a scheduler or a cluster. The defaults are those of one thread.
///
/// # Safety
///
/// Each method does what it says, and none keeps a task's borrowed memory in use after it has returned.
pub unsafe trait Runner {
    /// Its own errors.
    type Error: From<Error>;

    /// Whether a task's items are all this process's.
    const HAS_ALL_ITEMS: bool = true;

    /// Runs or queues a task.
    ///
    /// # Safety
    ///
    /// No other thread is running the task, or a clone of it.
    unsafe fn stage(&mut self, task: &Task<'_>) -> Result<Partial, Self::Error>;

    /// Runs a task as one piece, if one worker has its arrays or is the only one. `None` if there is no such worker, or it
    /// has failed and lost nothing that the task only reads.
    ///
    /// # Safety
    ///
    /// As for [`stage`](Self::stage).
    unsafe fn whole(&mut self, _: &Task<'_>) -> Result<Option<Partial>, Self::Error> {
        Ok(None)
    }

    /// Waits for the stages that it has queued.
    fn settle(&mut self) -> Result<(), Self::Error> {
        Ok(())
    }

    /// A new array of zeros, which lasts as long as the runner and the result both do.
    fn scratch<T: Pod>(&mut self, shape: Shape) -> Result<RawArray, Self::Error>;

    /// The same, of which every process has all.
    fn table<T: Pod>(&mut self, len: usize) -> Result<RawArray, Self::Error> {
        self.scratch::<T>(len.into())
    }

    /// This process's part of an array in host memory: with its elements of `size` bytes, or else to be `overwritten`.
    ///
    /// # Safety
    ///
    /// The array has no gaps, and is borrowed for that use for as long as the result is used.
    unsafe fn part(
        &mut self,
        array: &RawArray,
        size: usize,
        overwritten: bool,
    ) -> Result<HostPart, Self::Error> {
        // SAFETY: the caller's promise is the same.
        Ok(unsafe { HostPart::of(array, size, overwritten) }?)
    }

    /// Replaces each number by its sum over the processes.
    fn add_up(&mut self, _: &mut [u64]) {}

    /// Calls `work` with each number below `count`, on any threads.
    fn for_each(&mut self, count: usize, work: &(dyn Fn(usize) + Sync)) {
        (0..count).for_each(work);
    }

    /// Makes the same moves in each column, by way of the host. If that fails, none has been made or data was lost.
    ///
    /// # Safety
    ///
    /// The arrays have no gaps, and are borrowed. The moves lie within them, and fill each target exactly once.
    unsafe fn exchange(&mut self, columns: &[Column], moves: &[Move]) -> Result<(), Self::Error> {
        if self.only_compiles() {
            return Ok(());
        }
        // SAFETY: the caller vouches for the arrays, and for the moves.
        unsafe {
            let sources = columns
                .iter()
                .map(|it| self.part(&it.from, it.size, false))
                .collect::<Result<Vec<_>, _>>()?;
            let targets =
                columns.iter().map(|it| self.part(&it.to, it.size, true)).collect::<Result<Vec<_>, _>>()?;
            self.for_each(moves.len(), &|at| {
                let Move { from, to, len } = moves[at];
                for ((source, target), &Column { size, .. }) in sources.iter().zip(&targets).zip(columns) {
                    target
                        .start()
                        .add(to * size)
                        .copy_from_nonoverlapping(source.start().add(from * size), len * size);
                }
            });
            Ok(targets.into_iter().try_for_each(|target| target.write_back())?)
        }
    }

    /// Whether the host has all of an array, and keeps it if a piece that changes it on a device fails.
    fn is_backed_up(&self, array: &RawArray) -> bool {
        matches!(array.memory, Memory::Host(_))
    }

    /// The most bytes that a piece which cannot be cut should need.
    fn largest_piece(&self) -> usize {
        usize::MAX
    }

    /// The most bytes that an array should have of which every worker needs all.
    fn largest_table(&self) -> usize {
        usize::MAX
    }

    /// Whether it runs nothing, so that no stage gives a value.
    fn only_compiles(&self) -> bool {
        false
    }

    /// Whether a device took data with it, which running the earlier stages again might bring back.
    fn is_loss(_: &Self::Error) -> bool {
        false
    }
}

/// An array, and another of the same elements to fill from it.
#[derive(Debug, Clone)]
#[allow(missing_docs)]
pub struct Column {
    pub from: RawArray,
    pub to: RawArray,
    /// The bytes of an element.
    pub size: usize,
}

/// So many elements, from one place to another.
#[derive(Debug, Clone, Copy)]
#[allow(missing_docs)]
pub struct Move {
    pub from: usize,
    pub to: usize,
    pub len: usize,
}

/// One process's part of an array, in host memory that may not be aligned.
#[derive(Debug)]
pub struct HostPart {
    /// The index of its first element, if other processes have the rest.
    pub first: Option<usize>,
    bytes: *mut [u8],
    /// If it stands for a buffer on a device: its memory, and that buffer.
    copy: Option<(Vec<u8>, Span)>,
}

// SAFETY: it is only an address, whose uses are unsafe.
unsafe impl Sync for HostPart {}

impl HostPart {
    /// One that is already in host memory.
    pub fn new(first: Option<usize>, bytes: *mut [u8]) -> Self {
        Self { first, bytes, copy: None }
    }

    /// [`Runner::part`], for the caller's own memory and for buffers.
    ///
    /// # Safety
    ///
    /// As for that.
    pub unsafe fn of(array: &RawArray, size: usize, overwritten: bool) -> Result<Self, Error> {
        let bytes = |start: *mut u8| std::ptr::slice_from_raw_parts_mut(start, array.len * size);
        let span = match &array.memory {
            &Memory::Host(start) => return Ok(Self::new(None, bytes(start))),
            Memory::Device(span) => span,
            Memory::Resident(_) => {
                return Err(Error::arguments("a job", "it has an `Array` of another scheduler"));
            }
        };
        let full = || gpu_mem::Error::Invalid(format!("cannot allocate {} bytes of host memory", span.len()));
        let mut copy = bytemuck::allocation::try_zeroed_vec(span.len()).map_err(|()| full())?;
        if !overwritten {
            // SAFETY: the copy is as long, and outlives the wait.
            unsafe { span.device().queue().download_raw(span, copy.as_mut_ptr()) }?.wait()?;
        }
        Ok(Self { first: None, bytes: bytes(copy.as_mut_ptr()), copy: Some((copy, span.clone())) })
    }

    /// The address of its first element.
    pub fn start(&self) -> *mut u8 {
        self.bytes.cast()
    }

    /// # Safety
    ///
    /// Its array is still borrowed, and nothing writes it meanwhile.
    pub(super) unsafe fn bytes(&self) -> &[u8] {
        // SAFETY: the caller vouches for them.
        if self.bytes.is_empty() { &[] } else { unsafe { &*self.bytes } }
    }

    /// # Safety
    ///
    /// Its array is still borrowed mutably.
    unsafe fn write_back(self) -> Result<(), Error> {
        if let Some((copy, span)) = &self.copy {
            // SAFETY: the copy is as long, and outlives the wait.
            unsafe { span.device().queue().upload_raw(copy.as_ptr(), span) }?.wait()?;
        }
        Ok(())
    }
}

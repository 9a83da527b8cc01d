//! An array: which elements of which store it is, and whose.

use std::fmt;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock, Weak};

use bytemuck::Pod;
use gpu_kernel::__runtime::{Pitch, RawArray, Resident};
use gpu_kernel::{Runnable, Shape};

use crate::memory::{Block, Section};
use crate::shared::Shared;
use crate::{Control, Error, Result, run};

/// An array of one to three dimensions that stays wherever it was last used.
///
/// It knows which of its parts are valid on the host and on each device, and a job moves only what it
/// lacks. The host reaches it through guards. Threads can share one for reading.
///
/// ```
/// use gpu_sched::{Array, Scheduler, Window, kernel};
///
/// #[kernel]
/// fn diffuse(t: Window<f32, 1>) -> f32 {
///     0.25 * (t.get(-1, 0) + t.get(1, 0) + t.get(0, -1) + t.get(0, 1))
/// }
///
/// let sched = Scheduler::new()?;
/// let (height, width) = (8, 8);
/// let initial = vec![3.0; height * width];
/// let mut now: Array<f32> = sched.array_from([height, width], &initial)?;
/// let mut next: Array<f32> = sched.zeros([height, width])?;
/// for _ in 0..1000 {
///     sched.run(diffuse(&now).write(&mut next))?; // only the halo rows travel
///     std::mem::swap(&mut now, &mut next);
/// }
/// let result: Vec<f32> = now.to_vec()?;
/// assert_eq!(result, initial);
/// # Ok::<(), gpu_sched::Error>(())
/// ```
pub struct Array<T> {
    pub(super) section: Arc<Section>,
    pub(super) resident: Resident<T>,
    shape: Shape,
    pub(super) scheduler: Weak<Shared>,
    /// For a box with gaps: its elements side by side, once the host has asked for them.
    pub(super) packed: OnceLock<Block>,
    /// For offsets that were checked on a device: one of every two to some power, the last, and that power.
    pub(super) samples: OnceLock<(Block, u8)>,
}

impl<T: Pod> Array<T> {
    pub(crate) fn zeros(scheduler: Weak<Shared>, owner: u64, shape: Shape) -> Result<Self> {
        let section = Section::zeroed::<T>(owner, shape)?;
        // A lack of memory is an error here, and not in some later job.
        section.host()?;
        // SAFETY: the section is new, and of this shape.
        Ok(unsafe { Self::new(scheduler, section, shape, None) })
    }

    /// # Safety
    ///
    /// The section holds `T`s, and runs from the first element of this shape and pitch to the last. While the result lives,
    /// nothing else writes them. If it is ever borrowed mutably, nothing else reads them either.
    pub(super) unsafe fn new(
        scheduler: Weak<Shared>,
        section: Arc<Section>,
        shape: Shape,
        pitch: Option<Pitch>,
    ) -> Self {
        let array =
            RawArray { len: shape.items().unwrap_or(0), shape: Some(shape), pitch, ..section.array() };
        Self {
            // SAFETY: the caller's promise is the same.
            resident: unsafe { Resident::new(array) },
            section,
            shape,
            scheduler,
            packed: OnceLock::new(),
            samples: OnceLock::new(),
        }
    }

    /// Its lengths, outermost first.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// How many elements it has.
    pub fn len(&self) -> usize {
        self.resident.array().len
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The elements from one row to the next, and from one plane to the next.
    pub(super) fn distances(&self) -> [usize; 2] {
        let [_, height, width] = padded(self.shape.dims(), 1);
        self.resident.array().pitch.map_or([width, width.saturating_mul(height)], |pitch| pitch.distances)
    }

    /// Forgets what is known of its elements, which are about to change.
    pub(super) fn will_change(&mut self) {
        self.section.store.sorted.store(0, Ordering::Relaxed);
        self.section.store.longest_row.store(0, Ordering::Relaxed);
        self.packed.take();
        self.samples.take();
    }
}

/// `[z, y, x]`, with `missing` for the axes that `axes` lack.
pub(super) fn padded(axes: &[usize], missing: usize) -> [usize; 3] {
    std::array::from_fn(|at| (at + axes.len()).checked_sub(3).map_or(missing, |at| axes[at]))
}

/// Has an array's scheduler run a job, unless that job `moves` no bytes.
pub(super) fn run_on<'a>(scheduler: &Weak<Shared>, moves: usize, job: impl Runnable<'a>) -> Result<()> {
    if moves == 0 {
        return Ok(());
    }
    let shared = scheduler
        .upgrade()
        .ok_or_else(|| Error::array("this needs the array's scheduler, which has been dropped"))?;
    run::run(&shared, job, Control::new()).map(drop)
}

impl<T> fmt::Debug for Array<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Array").field("shape", &self.shape).finish_non_exhaustive()
    }
}

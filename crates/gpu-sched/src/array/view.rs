//! Parts of an array that stand wherever an array can.

use std::marker::PhantomData;
use std::ops::{self, Bound, Deref, RangeBounds};
use std::sync::Arc;

use bytemuck::Pod;
use gpu_kernel::__runtime::Pitch;
use gpu_kernel::{Input, Shape};
use gpu_mem::__private::resolve;

use super::handle::{Array, padded};
use crate::memory::Section;
use crate::{Error, Result};

/// What a view covers: a range of the outermost axis, or an array of ranges, outermost first. Axes that are left out
/// are covered whole. The trait is sealed.
pub trait Region: sealed::Region {}

mod sealed {
    pub trait Region {
        fn bounds(&self) -> impl Iterator<Item = (super::Bound<usize>, super::Bound<usize>)>;
    }
}

macro_rules! ranges {
    ($($range:ty),*) => {$(
        impl Region for $range {}

        impl sealed::Region for $range {
            fn bounds(&self) -> impl Iterator<Item = (Bound<usize>, Bound<usize>)> {
                std::iter::once((self.start_bound().cloned(), self.end_bound().cloned()))
            }
        }
    )*};
}

ranges!(ops::Range<usize>, ops::RangeInclusive<usize>, ops::RangeFrom<usize>, ops::RangeFull);
ranges!(ops::RangeTo<usize>, ops::RangeToInclusive<usize>);

impl<R: RangeBounds<usize>, const N: usize> Region for [R; N] {}

impl<R: RangeBounds<usize>, const N: usize> sealed::Region for [R; N] {
    fn bounds(&self) -> impl Iterator<Item = (Bound<usize>, Bound<usize>)> {
        self.iter().map(|range| (range.start_bound().cloned(), range.end_bound().cloned()))
    }
}

/// A part of an [`Array`], to read. It derefs to an array of its own shape, whose positions count from its corner.
///
/// ```
/// use gpu_sched::{Scheduler, each};
///
/// let sched = Scheduler::new()?;
/// let grid = sched.array_from([2, 3], &[1, 2, 3, 4, 5, 6])?;
/// assert_eq!(sched.run(each(&grid.view(1..)?).sum())?.value, 15);
/// assert_eq!(grid.view([0..2, 1..3])?.to_vec()?, [2, 3, 5, 6]);
/// # Ok::<(), gpu_sched::Error>(())
/// ```
#[derive(Debug)]
pub struct View<'a, T>(Array<T>, PhantomData<&'a Array<T>>);

/// A part of an [`Array`], to read and to write.
///
/// ```
/// let sched = gpu_sched::Scheduler::new()?;
/// let mut grid = sched.zeros::<u8>([2, 3])?;
/// grid.view_mut([0..2, 0..1])?.fill(7)?;
/// assert_eq!(grid.to_vec()?, [7, 0, 0, 7, 0, 0]);
/// # Ok::<(), gpu_sched::Error>(())
/// ```
///
/// Nothing else can use the array meanwhile:
///
/// ```compile_fail,E0502
/// let sched = gpu_sched::Scheduler::new()?;
/// let mut line = sched.zeros::<u8>(4)?;
/// line.view_mut(..2)?.copy_from(&line.view(1..3)?)?;
/// # Ok::<(), gpu_sched::Error>(())
/// ```
#[derive(Debug)]
pub struct ViewMut<'a, T>(pub(super) Array<T>, PhantomData<&'a mut Array<T>>);

impl<T: Pod> Array<T> {
    /// A range of the outermost axis, or a box such as `[0..depth, 1..height - 1, 0..1]`. Nothing is copied.
    ///
    /// # Errors
    ///
    /// If the region has more axes than the array, or does not lie within it.
    pub fn view(&self, region: impl Region) -> Result<View<'_, T>> {
        // SAFETY: the view borrows the array, and gives out no `&mut Array`.
        Ok(View(unsafe { self.part(&region) }?, PhantomData))
    }

    /// The same, to change.
    ///
    /// # Errors
    ///
    /// As for [`view`](Self::view).
    pub fn view_mut(&mut self, region: impl Region) -> Result<ViewMut<'_, T>> {
        self.will_change();
        // SAFETY: the view borrows the array mutably.
        Ok(ViewMut(unsafe { self.part(&region) }?, PhantomData))
    }

    /// # Safety
    ///
    /// As for [`Array::new`], in what it says of the elements' use.
    unsafe fn part(&self, region: &impl Region) -> Result<Self> {
        let whole = self.shape();
        let (rank, mut corner, mut lens) = (whole.dims().len(), [0; 3], padded(whole.dims(), 1));
        for (axis, bounds) in region.bounds().enumerate() {
            let refused =
                |why| Error::array(format!("cannot view axis {axis} of an array of shape {whole}: {why}"));
            let &len = whole.dims().get(axis).ok_or_else(|| refused("there is no such axis".into()))?;
            let range = resolve(bounds, len).map_err(|error| refused(error.to_string()))?;
            (corner[3 - rank + axis], lens[3 - rank + axis]) = (range.start, range.len());
        }
        let shape = [Shape::from(lens[2]), [lens[1], lens[2]].into(), lens.into()][rank - 1];
        let distances @ [row, plane] = self.distances();
        let offset = |[z, y, x]: [usize; 3]| z * plane + y * row + x;
        let covered = if lens.contains(&0) {
            0..0
        } else {
            offset(corner)..offset(corner) + offset(lens.map(|len| len - 1)) + 1
        };
        let pitch = (shape.items() != Some(covered.len())).then(|| Pitch::of::<T>(distances));
        let section = Section { store: self.section.store.clone(), elements: self.section.in_store(covered) };
        // SAFETY: the box lies within the array, and the caller vouches for its use.
        Ok(unsafe { Self::new(self.scheduler.clone(), Arc::new(section), shape, pitch) })
    }
}

impl<T: Pod> ViewMut<'_, T> {
    /// Sets every element.
    ///
    /// # Errors
    ///
    /// As for [`Array::fill`].
    pub fn fill(&mut self, value: T) -> Result<()> {
        self.0.fill(value)
    }

    /// Replaces the elements with those of an array, a view, a slice or a buffer.
    ///
    /// # Errors
    ///
    /// As for [`Array::copy_from`].
    pub fn copy_from(&mut self, source: &(impl Input<Item = T> + ?Sized)) -> Result<()> {
        self.0.copy_from(source)
    }

    /// A part of this part.
    ///
    /// # Errors
    ///
    /// As for [`Array::view`].
    pub fn view_mut(&mut self, region: impl Region) -> Result<ViewMut<'_, T>> {
        self.0.view_mut(region)
    }
}

impl<T> Deref for View<'_, T> {
    type Target = Array<T>;

    fn deref(&self) -> &Array<T> {
        &self.0
    }
}

impl<T> Deref for ViewMut<'_, T> {
    type Target = Array<T>;

    fn deref(&self) -> &Array<T> {
        &self.0
    }
}

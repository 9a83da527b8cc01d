//! Arrays of which each rank holds a part.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use bytemuck::Pod;
use gpu_kernel::__runtime::{Memory, RawArray};
use gpu_sched::{Array, Input, Output, ReadGuard, Shape, WriteGuard};

use crate::Result;
use crate::cuts::Cuts;
use crate::error::Failure;

/// An array of one to three dimensions, cut among the ranks along its outermost axis.
///
/// Jobs see the whole array, with global indices. A rank's own part stays on its devices between jobs, as a
/// scheduler's `Array` does. None of these methods involves the other ranks.
///
/// ```no_run
/// let cluster = gpu_mpi::Cluster::new()?;
/// let squares = cluster.array_from_fn(1000, |i| (i * i) as u64)?;
/// for (i, square) in squares.part().zip(squares.host_part()?.iter()) {
///     assert_eq!(*square, (i * i) as u64);
/// }
/// # Ok::<(), gpu_mpi::Error>(())
/// ```
pub struct DistributedArray<T> {
    pub(crate) layout: Layout,
    pub(crate) local: Array<T>,
}

/// Which array it is, and where its elements are.
#[derive(Clone, Debug)]
pub(crate) struct Layout {
    /// Its cluster's number in this process, and its own, which is the same on every rank.
    pub cluster: u64,
    pub serial: u64,
    pub shape: Shape,
    pub len: usize,
    pub cuts: Cuts,
    pub rank: usize,
}

impl Layout {
    pub fn own(&self) -> Range<usize> {
        self.cuts.of(self.rank)
    }

    /// Fails unless the array, which is called `name`, is that cluster's.
    pub fn check(&self, cluster: u64, name: &str) -> Result<(), Failure> {
        if self.cluster == cluster {
            Ok(())
        } else {
            Err(Failure::new(format!("{name} belongs to another cluster")))
        }
    }
}

impl<T: Pod> DistributedArray<T> {
    /// The whole array's lengths, outermost first.
    pub fn shape(&self) -> Shape {
        self.layout.shape
    }

    /// How many elements the whole array has.
    pub fn len(&self) -> usize {
        self.layout.len
    }

    /// Whether the whole array has no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The flat indices of this rank's elements. There may be none.
    pub fn part(&self) -> Range<usize> {
        self.layout.own()
    }

    /// Brings this rank's part to the host, to read.
    ///
    /// # Errors
    ///
    /// If a device failed with the only copy of some of it.
    pub fn host_part(&self) -> Result<ReadGuard<'_, T>> {
        self.local.host().map_err(|error| Failure::from(error).on(self.layout.rank))
    }

    /// Brings this rank's part to the host, to change.
    ///
    /// # Errors
    ///
    /// As for [`host_part`](Self::host_part).
    pub fn host_part_mut(&mut self) -> Result<WriteGuard<'_, T>> {
        self.local.host_mut().map_err(|error| Failure::from(error).on(self.layout.rank))
    }

    fn raw(layout: &Layout, local: RawArray, elements: *mut dyn Elements) -> RawArray {
        let part = Arc::new(Part { layout: layout.clone(), memory: local.memory, elements });
        RawArray { shape: Some(layout.shape), ..RawArray::flat(Memory::Resident(part), layout.len) }
    }
}

macro_rules! operands {
    ($($ty:ty),*; $($exclusive:ty),*) => {
        $(
            // SAFETY: only `Cluster::run` knows this kind of memory, and it gives each item the elements that it touches.
            unsafe impl<T: Pod> Input for $ty {
                type Item = T;

                fn __read(&self) -> RawArray {
                    DistributedArray::<T>::raw(&self.layout, self.local.__read(), (&raw const self.local).cast_mut())
                }
            }

            impl<T> gpu_kernel::__runtime::Length for $ty {
                fn len(&self) -> usize {
                    self.layout.len
                }
            }
        )*
        $(
            // SAFETY: as above.
            unsafe impl<T: Pod> Output for $exclusive {
                type Item = T;

                fn __write(&mut self) -> RawArray {
                    DistributedArray::<T>::raw(&self.layout, self.local.__write(), &raw mut self.local)
                }
            }
        )*
    };
}

operands!(DistributedArray<T>, &DistributedArray<T>, &mut DistributedArray<T>; DistributedArray<T>, &mut DistributedArray<T>);

impl<T> fmt::Debug for DistributedArray<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("DistributedArray");
        fields.field("shape", &self.layout.shape).field("part", &self.layout.own()).finish_non_exhaustive()
    }
}

/// A distributed array as an operand of a job, which borrows it.
pub(crate) struct Part {
    pub layout: Layout,
    /// This rank's elements, for the scheduler.
    pub memory: Memory,
    /// The same, for the host.
    pub elements: *mut dyn Elements,
}

impl Part {
    /// That of some memory, if it is a distributed array.
    pub fn of(memory: &Memory) -> Option<&Self> {
        if let Memory::Resident(memory) = memory { memory.downcast_ref() } else { None }
    }
}

// SAFETY: the pointer stands for a borrowed `Array`, which is `Send` and `Sync`.
unsafe impl Send for Part {}
// SAFETY: as above.
unsafe impl Sync for Part {}

/// An `Array` whose element type is not known.
pub(crate) trait Elements {
    /// Zeroed room for `len` such elements.
    fn room(&self, len: usize) -> Result<Box<dyn Room>, Failure>;
    fn copy_out(&self, elements: Range<usize>, bytes: &mut [u8]) -> Result<(), Failure>;
    fn copy_in(&mut self, elements: Range<usize>, bytes: &[u8]) -> Result<(), Failure>;
}

impl<T: Pod> Elements for Array<T> {
    fn room(&self, len: usize) -> Result<Box<dyn Room>, Failure> {
        Ok(Box::new(zeroed::<T>(len)?))
    }

    fn copy_out(&self, elements: Range<usize>, bytes: &mut [u8]) -> Result<(), Failure> {
        bytes.copy_from_slice(bytemuck::cast_slice(&self.host_range(elements)?));
        Ok(())
    }

    fn copy_in(&mut self, elements: Range<usize>, bytes: &[u8]) -> Result<(), Failure> {
        bytemuck::cast_slice_mut(self.__overwrite(elements)?).copy_from_slice(bytes);
        Ok(())
    }
}

/// Host memory that is aligned for some element type.
pub(crate) trait Room {
    fn bytes(&mut self) -> &mut [u8];
    /// Its address, which stays valid until `bytes` is called.
    fn address(&mut self) -> *mut u8;
}

impl<T: Pod> Room for Vec<T> {
    fn bytes(&mut self) -> &mut [u8] {
        bytemuck::cast_slice_mut(self)
    }

    fn address(&mut self) -> *mut u8 {
        self.as_mut_ptr().cast()
    }
}

pub(crate) fn zeroed<T: Pod>(len: usize) -> Result<Vec<T>, Failure> {
    bytemuck::allocation::try_zeroed_vec(len).map_err(|()| {
        Failure::new(format!("cannot allocate {len} elements of {} bytes in host memory", size_of::<T>()))
    })
}

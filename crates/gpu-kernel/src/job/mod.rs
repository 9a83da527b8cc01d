//! Jobs: a kernel with its arguments, its extent and the destination of its results.

mod number;

use std::fmt;
use std::marker::PhantomData;

use bytemuck::Pod;

pub use self::number::Number;
use crate::access::Edges;
use crate::args::{Args, Code, Output};
pub use crate::args::{Memory, RawArray};
use crate::destination::{Destination, Reduction};
use crate::error::Error;
use crate::kinds::PerItem;
use crate::lang::{Combine, Kernel, Max, Min, Sum};
use crate::shape::Shape;
use crate::task::{Body, Task};

/// A kernel with its arguments: what calling a `#[kernel]` function returns.
///
/// Nothing runs yet. Give it an extent if its arrays do not, and a destination if it returns a value.
///
/// ```
/// use gpu_kernel::{Index, Launcher, kernel};
///
/// #[kernel]
/// fn column(at: Index) -> usize {
///     at.x()
/// }
///
/// let (launcher, mut columns) = (Launcher::new(&gpu_mem::Device::open("cpu")?), [0; 6]);
/// launcher.run(column().over([2, 3]).write(&mut columns))?;
/// assert_eq!((columns, launcher.run(column().over([2, 3]).max())?), ([0, 1, 2, 0, 1, 2], 2));
/// # Ok::<(), gpu_kernel::Error>(())
/// ```
///
/// A call that returns a value can be passed, by reference, for another kernel's `&T`. Such a chain is one pass over the
/// items, and the values between its links are never stored.
///
/// ```
/// use gpu_kernel::{Launcher, kernel};
///
/// #[kernel]
/// fn gap(a: &f32, b: &f32) -> f32 {
///     *a - *b
/// }
///
/// #[kernel]
/// fn square(x: &f32) -> f32 {
///     *x * *x
/// }
///
/// let launcher = Launcher::new(&gpu_mem::Device::open("cpu")?);
/// assert_eq!(launcher.run(square(&gap(&[4.0, 6.0], &[1.0, 2.0])).sum())?, 25.0);
/// # Ok::<(), gpu_kernel::Error>(())
/// ```
///
/// A kernel that changes its arguments can only be the last link:
///
/// ```compile_fail,E0080
/// use gpu_kernel::{each, kernel};
///
/// #[kernel]
/// fn take(x: &mut u32) -> u32 {
///     let old = *x;
///     *x = 0;
///     old
/// }
///
/// let _ = each(&take(&mut [1, 2])).sum();
/// ```
#[must_use = "a kernel call does nothing until it is run"]
pub struct Call<'a, K> {
    args: Args<'a>,
    kernel: PhantomData<fn() -> K>,
}

impl<'a, K: Kernel> Call<'a, K> {
    /// # Safety
    ///
    /// `args` has one argument for each of `K`'s parameters, of its kind, radius and element type.
    #[doc(hidden)]
    pub unsafe fn new(args: Args<'a>) -> Self {
        Self { args, kernel: PhantomData }
    }

    /// Sets the items: `n`, `[height, width]` or `[depth, height, width]`.
    pub fn over(mut self, shape: impl Into<Shape>) -> Self {
        self.args.over = Some(shape.into());
        self
    }

    /// Sets what every `Window` of this kernel reads beyond its edges. The inner links of a chain keep their own.
    pub fn edges(mut self, edges: Edges<K::Cell>) -> Self {
        self.args.edges(None, edges);
        self
    }

    /// Sets the edges of the one `Window` parameter called `name`.
    pub fn edges_of<T: Pod>(mut self, name: &str, edges: Edges<T>) -> Self {
        self.args.edges(Some(name), edges);
        self
    }

    /// Writes each item's result to its place in `array`.
    pub fn write(self, array: &'a mut (impl Output<Item = K::Output> + ?Sized)) -> Job<'a> {
        self.ending_in(|args| Destination::Array(args.destination(array)), ())
    }

    /// Adds up the results, in pairs. Integers wrap, a NaN makes the sum NaN, and no items give zero.
    pub fn sum(self) -> Job<'a, K::Output>
    where
        K::Output: Number,
    {
        self.reduce::<Sum>(bytemuck::Zeroable::zeroed())
    }

    /// Finds the lowest result. NaNs are skipped unless all are NaN, `-0.0` is below `0.0`, and no items
    /// give the type's highest value (infinity, for floats).
    pub fn min(self) -> Job<'a, K::Output>
    where
        K::Output: Number,
    {
        self.reduce::<Min>(number::Sealed::__HIGHEST)
    }

    /// Finds the highest result: the mirror image of [`min`](Self::min).
    pub fn max(self) -> Job<'a, K::Output>
    where
        K::Output: Number,
    {
        self.reduce::<Max>(number::Sealed::__LOWEST)
    }

    /// Merges the results with `C`, a `#[kernel_fn]` of the shape `(T, T) -> T`. No items give `empty`,
    /// which is not used otherwise.
    ///
    /// Neighbours are merged in pairs, then the pairs in pairs, and so on, with the lower items always on
    /// the left. So `C` need not commute, and the result does not depend on how the job was split.
    pub fn reduce<C: Combine<K::Output>>(self, empty: K::Output) -> Job<'a, K::Output> {
        self.ending_in(|_| Destination::Reduction(Reduction::of::<K::Output, C>()), empty)
    }

    #[inline(always)]
    fn ending_in<V: Pod>(
        mut self,
        destination: impl FnOnce(&mut Args<'a>) -> Destination,
        empty: V,
    ) -> Job<'a, V> {
        self.args.share_operands();
        let destination = destination(&mut self.args);
        Job::new(self.args, Body::Generated(Code::of::<K>(), destination), empty)
    }
}

// SAFETY: the link returns a `K::Output` for each item, and changes nothing.
unsafe impl<K: Kernel> PerItem for Call<'_, K> {
    type Item = K::Output;

    fn __pass<'a>(&'a self, _: &'static str, args: &mut Args<'a>) {
        const {
            assert!(
                !K::WRITES,
                "a kernel that changes its arguments cannot be passed to another: write its values to an array first"
            );
        }
        args.link(Code::of::<K>(), &self.args);
    }
}

impl<K> fmt::Debug for Call<'_, K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call").field("kernel", &std::any::type_name::<K>()).finish_non_exhaustive()
    }
}

/// Work that is ready to run, and gives a `V` when it has. It borrows its arrays until then.
///
/// ```
/// use gpu_kernel::{Job, Launcher, kernel};
///
/// #[kernel]
/// fn product(x: &f32, y: &f32) -> f32 {
///     *x * *y
/// }
///
/// fn dot<'a>(x: &'a [f32], y: &'a [f32]) -> Job<'a, f32> {
///     product(x, y).sum()
/// }
///
/// assert_eq!(Launcher::new(&gpu_mem::Device::open("cpu")?).run(dot(&[1.0, 2.0], &[3.0, 4.0]))?, 11.0);
/// # fn generic<K: gpu_kernel::Kernel<Output: gpu_kernel::Number>>(call: gpu_kernel::Call<'_, K>) -> Job<'_, K::Output> { call.sum() }
/// # Ok::<(), gpu_kernel::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "a job does nothing until it is run"]
pub struct Job<'a, V = ()> {
    args: Args<'a>,
    body: Body,
    empty: V,
}

impl<'a, V: Pod> Job<'a, V> {
    pub(crate) fn new(args: Args<'a>, body: Body, empty: V) -> Self {
        Self { args, body, empty }
    }

    /// Checks the arguments and erases the types. [`Task::finish`] gives the `V`.
    #[doc(hidden)]
    pub fn into_task(self) -> Result<Task<'a>, Error> {
        Task::new(self.args, self.body, bytemuck::bytes_of(&self.empty))
    }
}

/// Something that can be run: a [`Job`], or a call of a kernel that returns nothing.
pub trait IntoJob<'a>: sealed::Sealed {
    /// What running it gives: the value of a reduction, or `()`.
    type Value: Pod;

    /// Makes the job.
    fn into_job(self) -> Job<'a, Self::Value>;
}

pub(crate) mod sealed {
    pub trait Sealed {}
}

impl<V> sealed::Sealed for Job<'_, V> {}

impl<'a, V: Pod> IntoJob<'a> for Job<'a, V> {
    type Value = V;

    fn into_job(self) -> Self {
        self
    }
}

impl<K> sealed::Sealed for Call<'_, K> {}

impl<'a, K: Kernel<Output = ()>> IntoJob<'a> for Call<'a, K> {
    type Value = ();

    fn into_job(self) -> Job<'a> {
        self.ending_in(|_| Destination::Nothing, ())
    }
}

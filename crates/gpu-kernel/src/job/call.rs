//! A call of a kernel, and the destinations that make a job of it.

use std::fmt;
use std::marker::PhantomData;

use bytemuck::Pod;

use super::ready::{IntoJob, Job, sealed};
use super::reduced::Decoded;
use super::runnable::Runnable;
use super::scatter::Scatter;
use crate::access::Edges;
use crate::args::{Args, Code, InOut, Output};
use crate::destination::{BuiltIn, Count, Destination, Merges, Placed, Rank, Reduce, Reduction, With};
use crate::error::Error;
use crate::kinds::PerItem;
use crate::lang::{Combine, Kernel, Max, Merge, Min, Number, Sum, Tuple, reaches};
use crate::order::Ranked;
use crate::shape::Shape;
use crate::task::Body;

/// Marks the [`Call`] of a kernel that returns nothing, or what an array can hold.
#[derive(Debug)]
pub enum Plain {}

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
///
/// `R` is what the kernel returns if that is a `bool`, a tuple or an `Option`. No array can hold those, so they have
/// destinations of their own.
#[must_use = "a kernel call does nothing until it is run"]
pub struct Call<'a, K, R = Plain> {
    args: Args<'a>,
    kernel: PhantomData<fn() -> (K, R)>,
}

impl<'a, K: Kernel, R> Call<'a, K, R> {
    /// # Safety
    ///
    /// `args` has one argument for each of `K`'s parameters, of its kind, radius and element type. `K` returns an
    /// `R`, or its `Output` if `R` is `Plain`.
    #[doc(hidden)]
    pub unsafe fn new(mut args: Args<'a>) -> Self {
        if K::PROFILE.windows {
            args.limit_reaches(reaches::<K>());
        }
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

    /// Has the item at `p` look around element `step * p` of the window called `name`, along every axis.
    ///
    /// This, [`repeat_of`](Self::repeat_of) and [`origin_of`](Self::origin_of) put a window on a grid of its own, so
    /// it no longer gives the job its shape. Together they make the centre `origin + p * step / repeat`. That may lie
    /// beyond the array by up to the window's radius, as it does on a staggered grid.
    ///
    /// ```
    /// use gpu_kernel::{Launcher, Window, kernel};
    ///
    /// #[kernel]
    /// fn pair(w: Window<u32, 1>) -> u32 {
    ///     w.get(0, 0) + w.get(1, 0)
    /// }
    ///
    /// let (launcher, mut coarse) = (Launcher::new(&gpu_mem::Device::open("cpu")?), [0; 2]);
    /// launcher.run(pair(&[1, 2, 30, 40]).step_of("w", 2).over(2).write(&mut coarse))?;
    /// assert_eq!(coarse, [3, 70]);
    /// # Ok::<(), gpu_kernel::Error>(())
    /// ```
    pub fn step_of(mut self, name: &str, step: usize) -> Self {
        self.args.regrid(name, |grid| grid.step = step);
        self
    }

    /// Has the item at `p` look around element `p / repeat` of the window called `name`, along every axis.
    pub fn repeat_of(mut self, name: &str, repeat: usize) -> Self {
        self.args.regrid(name, |grid| grid.repeat = repeat);
        self
    }

    /// Has the item at `p` look around element `p + origin` of the window called `name`. The origin is `x`, `[y, x]` or
    /// `[z, y, x]`, as the job's shape is.
    pub fn origin_of(mut self, name: &str, origin: impl Into<Shape>) -> Self {
        self.args.regrid(name, |grid| grid.origin = Some(origin.into()));
        self
    }

    /// The shape of its items, before it has a destination.
    #[doc(hidden)]
    pub fn __shape(&self) -> Result<Shape, Error> {
        Ok(self.args.extent().map_err(|problem| Error::arguments(K::NAME, problem))?.0)
    }

    /// Writes each item's value to the element of `array` that it names, as a loop over the items would: the highest
    /// item wins, and elements that none names stay as they are. The kernel returns a `(usize, T)`, or an `Option` of one.
    ///
    /// A place beyond the array fails the item, and the array is then unchanged. The job takes time and memory for each
    /// item and for each element of `array`, so pass a view if the places are few and near each other.
    ///
    /// ```
    /// use gpu_kernel::{Launcher, kernel};
    ///
    /// #[kernel]
    /// fn place(slot: &u32, value: &f32) -> (usize, f32) {
    ///     (*slot as usize, *value)
    /// }
    ///
    /// let mut out = [9.0; 3];
    /// Launcher::new(&gpu_mem::Device::open("cpu")?).run(place(&[2, 0, 2], &[1.0, 2.0, 3.0]).scatter(&mut out))?;
    /// assert_eq!(out, [2.0, 9.0, 3.0]);
    /// # Ok::<(), gpu_kernel::Error>(())
    /// ```
    pub fn scatter<A>(self, array: &'a mut A) -> impl Runnable<'a, Value = ()> + use<'a, K, R, A>
    where
        R: Placed,
        A: InOut<Item = R::Value> + ?Sized,
    {
        Scatter::<K, R> { args: self.into_args(), target: array.as_output(), kernel: PhantomData }
    }

    /// Adds up the results, in pairs. Integers wrap, a NaN makes the sum NaN, and no items give zero.
    ///
    /// For a [`Number`] this gives a [`Job`]. Each part of a tuple is reduced by itself, in one pass.
    ///
    /// ```
    /// use gpu_kernel::{Launcher, kernel};
    ///
    /// #[kernel]
    /// fn tally(x: &f32) -> (u8, [f32; 2]) {
    ///     (1, [*x, *x * *x])
    /// }
    ///
    /// let launcher = Launcher::new(&gpu_mem::Device::open("cpu")?);
    /// assert_eq!(launcher.run(tally(&[1.0, 2.0]).sum())?, (2, [3.0, 5.0]));
    /// # Ok::<(), gpu_kernel::Error>(())
    /// ```
    pub fn sum(self) -> <R as Reducing<K::Output>>::Job<'a>
    where
        R: Reducible<K::Output>,
    {
        R::__reduce::<K, Sum>(self)
    }

    /// Finds the lowest result, or the lowest of each part. NaNs are skipped unless all are NaN, `-0.0` is below `0.0`,
    /// and no items give the type's highest value (infinity, for floats).
    pub fn min(self) -> <R as Reducing<K::Output>>::Job<'a>
    where
        R: Reducible<K::Output>,
    {
        R::__reduce::<K, Min>(self)
    }

    /// Finds the highest result: the mirror image of [`min`](Self::min).
    pub fn max(self) -> <R as Reducing<K::Output>>::Job<'a>
    where
        R: Reducible<K::Output>,
    {
        R::__reduce::<K, Max>(self)
    }

    pub(super) fn into_args(mut self) -> Args<'a> {
        self.args.share_operands();
        self.args
    }

    /// `Q` must take what the kernel returns.
    #[inline(always)]
    fn reduced<Q: Reduce, V: Pod>(self, empty: V) -> Job<'a, V> {
        self.ending_in(|_| Destination::Reduction(Reduction::of::<K, Q>()), empty)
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

impl<'a, K: Kernel> Call<'a, K> {
    /// Writes each item's result to its place in `array`.
    pub fn write(self, array: &'a mut (impl Output<Item = K::Output> + ?Sized)) -> Job<'a> {
        self.ending_in(|args| Destination::Array(args.destination(array)), ())
    }

    /// Merges the results with `C`, a free `#[kernel_fn]` of the shape `(T, T) -> T`. No items give `empty`,
    /// which is not used otherwise.
    ///
    /// Neighbours are merged in pairs, then the pairs in pairs, and so on, with the lower items always on
    /// the left. So `C` need not commute, and the result does not depend on how the job was split.
    pub fn reduce<C: Combine<K::Output>>(self, empty: K::Output) -> Job<'a, K::Output> {
        self.reduced::<With<K::Output, C>, _>(empty)
    }

    /// Finds the item with the lowest result, and that result: the one that [`min`](Self::min) gives. Among equals it
    /// is the lowest item, and no items give `None`.
    ///
    /// ```
    /// use gpu_kernel::{Launcher, each};
    ///
    /// let launcher = Launcher::new(&gpu_mem::Device::open("cpu")?);
    /// assert_eq!(launcher.run(each(&[4.0, f32::NAN, 2.0, 2.0]).argmin())?, Some((2, 2.0)));
    /// # Ok::<(), gpu_kernel::Error>(())
    /// ```
    pub fn argmin(self) -> impl Runnable<'a, Value = Option<(usize, K::Output)>>
    where
        K::Output: Ranked,
    {
        self.ranked::<false>()
    }

    /// Finds the item with the highest result, as [`argmin`](Self::argmin) finds that with the lowest.
    pub fn argmax(self) -> impl Runnable<'a, Value = Option<(usize, K::Output)>>
    where
        K::Output: Ranked,
    {
        self.ranked::<true>()
    }

    fn ranked<const HIGHEST: bool>(self) -> Decoded<'a, Option<(usize, K::Output)>>
    where
        K::Output: Ranked,
    {
        Decoded {
            job: self.reduced::<Rank<K::Output, HIGHEST>, _>(()),
            decode: Rank::<_, HIGHEST>::decode,
            empty: None,
        }
    }
}

impl<'a, K: Kernel> Call<'a, K, bool> {
    /// Counts the items that return `true`.
    ///
    /// ```
    /// use gpu_kernel::{Launcher, kernel};
    ///
    /// #[kernel]
    /// fn is_even(x: &u32) -> bool {
    ///     *x % 2 == 0
    /// }
    ///
    /// assert_eq!(Launcher::new(&gpu_mem::Device::open("cpu")?).run(is_even(&[2, 3, 4]).count())?, 2);
    /// # Ok::<(), gpu_kernel::Error>(())
    /// ```
    pub fn count(self) -> Job<'a, usize> {
        self.reduced::<Count, _>(0)
    }
}

/// The last parameter of a [`Call`] that has `sum`, `min` and `max`, if its kernel's `Output` is `T`.
#[diagnostic::on_unimplemented(
    message = "a `{Self}` cannot be summed or compared by the built-in reductions",
    note = "they take numbers, and arrays, glam's vectors and tuples of them",
    note = "for a `bool` write `.count()`, and for an `Option<(usize, T)>` write `.scatter(&mut out)`",
    note = "to leave items out, return what changes nothing: zero for `.sum()`, or the lowest value for `.max()`"
)]
pub trait Reducible<T>: Reducing<T> {
    #[doc(hidden)]
    fn __reduce<K: Kernel<Output = T>, M: Merge>(call: Call<'_, K, Self>) -> Self::Job<'_>;
}

/// What those would give. It has no bounds of note, or rustc would say only that there is no such method.
pub trait Reducing<T>: Sized {
    /// The job.
    type Job<'a>;
}

impl<T> Reducing<T> for Plain {
    type Job<'a> = Job<'a, T>;
}

impl<R: Copy> Reducing<()> for R {
    type Job<'a> = Decoded<'a, R>;
}

impl<T: Number> Reducible<T> for Plain {
    #[inline(always)]
    fn __reduce<K: Kernel<Output = T>, M: Merge>(call: Call<'_, K>) -> Job<'_, T> {
        call.reduced::<BuiltIn<T, M>, _>(M::of_nothing())
    }
}

#[diagnostic::do_not_recommend]
impl<R: Tuple> Reducible<()> for R {
    fn __reduce<K: Kernel<Output = ()>, M: Merge>(call: Call<'_, K, R>) -> Decoded<'_, R> {
        Decoded {
            job: call.reduced::<BuiltIn<R, M>, _>(()),
            decode: BuiltIn::<R, M>::read,
            empty: M::of_nothing(),
        }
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

impl<K, R> fmt::Debug for Call<'_, K, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call").field("kernel", &std::any::type_name::<K>()).finish_non_exhaustive()
    }
}

impl<K> sealed::Sealed for Call<'_, K> {}

/// Only `Plain`. As a bound it can say why a call's results cannot be collected.
#[diagnostic::on_unimplemented(
    message = "this kernel returns `{Self}`, which no array can hold",
    note = "return a number, an array such as `[u32; 2]`, or a `Pod` struct; pack a sort's key into one integer",
    note = "to keep the values of an `Option`, run `.filter(&mut out)`"
)]
pub trait Storable: Sized {
    #[doc(hidden)]
    fn __plain<K>(call: Call<'_, K, Self>) -> Call<'_, K>;
}

#[diagnostic::do_not_recommend]
impl Storable for Plain {
    fn __plain<K>(call: Call<'_, K>) -> Call<'_, K> {
        call
    }
}

/// Only `()`. As a bound it can say what a call lacks, which an equation of types cannot.
#[diagnostic::on_unimplemented(
    message = "this kernel returns a `{Self}`, so it needs a destination",
    label = "not a job yet",
    note = "add `.write(&mut out)`, or a reduction such as `.sum()`"
)]
pub trait Nothing {}

#[diagnostic::do_not_recommend]
impl Nothing for () {}

impl<'a, K: Kernel<Output: Nothing>> IntoJob<'a> for Call<'a, K> {
    type Value = ();

    fn into_job(self) -> Job<'a> {
        self.ending_in(|_| Destination::Nothing, ())
    }
}

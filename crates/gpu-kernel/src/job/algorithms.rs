//! The destinations of a call that take its results in order: scans, filters and sums of segments.

use std::marker::PhantomData;

use bytemuck::{Pod, Zeroable};

use super::call::Call;
use super::offsets::Bounds;
use super::runnable::Runnable;
use super::scan::{Filter, Scan};
use super::segments::Segments;
use crate::args::{Input, LentMut, Offset, Output};
use crate::destination::{BuiltIn, Tiler, With};
use crate::lang::{Combine, Kernel, Number, Sum};

impl<'a, K: Kernel> Call<'a, K> {
    /// Writes to `out[i]` the sum of the results of the items `0..=i`, and gives the last of those, or zero.
    ///
    /// Each has pairwise accuracy, and depends only on those items. Integers wrap.
    ///
    /// ```
    /// use gpu_kernel::{Launcher, each};
    ///
    /// let (launcher, mut sums) = (Launcher::new(&gpu_mem::Device::open("cpu")?), [0; 3]);
    /// assert_eq!(launcher.run(each(&[1, 2, 3]).prefix_sum(&mut sums))?, 6);
    /// assert_eq!(sums, [1, 3, 6]);
    /// # Ok::<(), gpu_kernel::Error>(())
    /// ```
    pub fn prefix_sum(
        self,
        out: &'a mut (impl Output<Item = K::Output> + ?Sized),
    ) -> impl Runnable<'a, Value = K::Output>
    where
        K::Output: Number,
    {
        self.summed(LentMut::of(out), false)
    }

    /// The same for the items `0..i`, so that `out[0]` is zero. If `out` has one more element than there are items, that
    /// gets the total, which makes it the offsets of ragged rows.
    ///
    /// ```
    /// use gpu_kernel::{Launcher, each};
    ///
    /// let (launcher, mut offsets) = (Launcher::new(&gpu_mem::Device::open("cpu")?), [0u32; 4]);
    /// assert_eq!(launcher.run(each(&[2, 0, 3]).prefix_sum_exclusive(&mut offsets))?, 5);
    /// assert_eq!(offsets, [0, 2, 2, 5]);
    /// # Ok::<(), gpu_kernel::Error>(())
    /// ```
    pub fn prefix_sum_exclusive(
        self,
        out: &'a mut (impl Output<Item = K::Output> + ?Sized),
    ) -> impl Runnable<'a, Value = K::Output>
    where
        K::Output: Number,
    {
        self.summed(LentMut::of(out), true)
    }

    fn summed(self, out: LentMut<'a, K::Output>, exclusive: bool) -> Scan<'a, K, K::Output>
    where
        K::Output: Number,
    {
        let tiler = Tiler::scan::<_, BuiltIn<K::Output, Sum>>();
        Scan {
            args: self.into_args(),
            out,
            tiler,
            exclusive,
            value: |total| total.unwrap_or(Zeroable::zeroed()),
        }
    }

    /// Writes to `out[i]` the results of the items `0..=i` merged with `C`, a `#[kernel_fn]` of the shape `(T, T) -> T`.
    /// The lower items are always on the left, so `C` need not commute.
    ///
    /// ```
    /// use gpu_kernel::{Launcher, each, kernel_fn};
    ///
    /// /// `x * first[0] + first[1]`, and then the same for `second`.
    /// #[kernel_fn]
    /// fn compose(first: [f32; 2], second: [f32; 2]) -> [f32; 2] {
    ///     [first[0] * second[0], first[1] * second[0] + second[1]]
    /// }
    ///
    /// let (launcher, mut steps) = (Launcher::new(&gpu_mem::Device::open("cpu")?), [[0.0; 2]; 2]);
    /// launcher.run(each(&[[2.0, 1.0], [3.0, 4.0]]).scan::<compose>(&mut steps))?;
    /// assert_eq!(steps, [[2.0, 1.0], [6.0, 7.0]]);
    /// # Ok::<(), gpu_kernel::Error>(())
    /// ```
    pub fn scan<C: Combine<K::Output>>(
        self,
        out: &'a mut (impl Output<Item = K::Output> + ?Sized),
    ) -> impl Runnable<'a, Value = ()> {
        let tiler = Tiler::scan::<_, With<K::Output, C>>();
        Scan::<K, ()> { args: self.into_args(), out: LentMut::of(out), tiler, exclusive: false, value: drop }
    }

    /// Writes to `sums[s]` the sum of the results of the items `bounds[s]..bounds[s + 1]`, with the bits that
    /// [`sum`](Self::sum) would give for those alone. The bounds are `usize` or `u32`, and never fall.
    ///
    /// ```
    /// use gpu_kernel::{Launcher, each};
    ///
    /// let (launcher, mut sums) = (Launcher::new(&gpu_mem::Device::open("cpu")?), [0; 3]);
    /// launcher.run(each(&[1, 2, 30]).sum_segments(&[0u32, 2, 2, 3], &mut sums))?;
    /// assert_eq!(sums, [3, 0, 30]);
    /// # Ok::<(), gpu_kernel::Error>(())
    /// ```
    pub fn sum_segments(
        self,
        bounds: &'a (impl Input<Item: Offset> + ?Sized),
        sums: &'a mut (impl Output<Item = K::Output> + ?Sized),
    ) -> impl Runnable<'a, Value = ()>
    where
        K::Output: Number,
    {
        Segments::<K> { args: self.into_args(), bounds: Bounds::new(bounds), sums: LentMut::of(sums) }
    }
}

impl<'a, K: Kernel, T: Pod> Call<'a, K, Option<T>> {
    /// Writes the values of the items that return one to the start of `out`, in order, and gives their number. The other
    /// elements stay as they are. It is an error if `out` is too short.
    ///
    /// ```
    /// use gpu_kernel::{Launcher, kernel};
    ///
    /// #[kernel]
    /// fn positive(x: &f32) -> Option<f32> {
    ///     (*x > 0.0).then_some(*x)
    /// }
    ///
    /// let (launcher, mut kept) = (Launcher::new(&gpu_mem::Device::open("cpu")?), [9.0; 3]);
    /// assert_eq!(launcher.run(positive(&[1.0, -2.0, 3.0]).filter(&mut kept))?, 2);
    /// assert_eq!(kept, [1.0, 3.0, 9.0]);
    /// # Ok::<(), gpu_kernel::Error>(())
    /// ```
    pub fn filter(self, out: &'a mut (impl Output<Item = T> + ?Sized)) -> impl Runnable<'a, Value = usize> {
        Filter::<K, T> { args: self.into_args(), out: LentMut::of(out), kernel: PhantomData }
    }
}

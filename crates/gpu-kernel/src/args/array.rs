//! What a kernel's array parameters accept.

use std::any::Any;
use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::Pod;
use gpu_mem::raw::Span;

use super::code::Code;
use crate::shape::Shape;

/// An array that a job can read: a slice, a `Vec`, anything of gpu-mem's that can be read, or the
/// scheduler's `Array` or a view of one. It has `len` and `is_empty`. It is not for other crates to implement.
///
/// # Safety
///
/// The memory described holds that many `Item`s, which nothing writes while `self` is borrowed.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot read a `{Self}` as an array",
    note = "a parameter `&T` is each item's own element; for one value that all items share, declare `T` and pass it by value",
    note = "only a call with no destination can stand for an array, and only for a `&T`: otherwise write it to an array first",
    note = "an `impl InOut` is read as `&x.as_input()`"
)]
pub unsafe trait Input: Length {
    /// The element type.
    type Item: Pod;

    #[doc(hidden)]
    fn __read(&self) -> RawArray;
}

/// An array that a job can write: the mutable forms of what [`Input`] covers. It is not for other
/// crates to implement.
///
/// # Safety
///
/// The memory described holds that many `Item`s, which nothing else touches while `self` is borrowed.
pub unsafe trait Output {
    /// The element type.
    type Item: Pod;

    #[doc(hidden)]
    fn __write(&mut self) -> RawArray;
}

/// An array that a job can both read and write: any [`Output`] but a write-only buffer.
/// It has `len` and `is_empty`.
///
/// ```
/// use gpu_kernel::{InOut, Launcher, Result, each, kernel};
///
/// #[kernel]
/// fn subtract(x: &mut f32, amount: f32) {
///     *x -= amount;
/// }
///
/// fn centre(launcher: &Launcher, x: &mut impl InOut<Item = f32>) -> Result<()> {
///     let mean = launcher.run(each(&x.as_input()).sum())? / x.len() as f32;
///     launcher.run(subtract(x, mean))
/// }
///
/// let mut x = [1.0, 3.0];
/// centre(&Launcher::new(&gpu_mem::Device::open("cpu")?), &mut x)?;
/// assert_eq!(x, [-1.0, 1.0]);
/// # Ok::<(), gpu_kernel::Error>(())
/// ```
pub trait InOut: sealed::InOut + Length {
    /// The element type.
    type Item: Pod;

    /// It as an [`Input`].
    fn as_input(&self) -> Lent<'_, Self::Item> {
        Lent(self.__as_read(), PhantomData)
    }

    /// It as an [`Output`].
    fn as_output(&mut self) -> LentMut<'_, Self::Item> {
        LentMut(self.update(), PhantomData)
    }
}

impl<A: Output + Input<Item = <A as Output>::Item> + ?Sized> InOut for A {
    type Item = <A as Output>::Item;
}

impl<A: Output + Input<Item = <A as Output>::Item> + ?Sized> sealed::InOut for A {
    fn __as_read(&self) -> RawArray {
        self.__read()
    }

    fn update(&mut self) -> RawArray {
        self.__write()
    }
}

/// An array with its type and lifetime erased.
#[derive(Debug, Clone)]
pub struct RawArray {
    /// Where it is.
    pub memory: Memory,
    /// Its length in elements.
    pub len: usize,
    /// Its shape, if it carries one.
    pub shape: Option<Shape>,
    /// How its rows lie, if there are gaps between them. It then has a shape.
    pub pitch: Option<Pitch>,
}

impl RawArray {
    /// One with no shape and no gaps.
    pub fn flat(memory: Memory, len: usize) -> Self {
        Self { memory, len, shape: None, pitch: None }
    }
}

/// The layout of a box within a larger array.
#[derive(Debug, Clone, Copy)]
pub struct Pitch {
    /// The elements from one row to the next, and from one plane to the next.
    pub distances: [usize; 2],
    /// The kernel that copies its elements.
    pub(crate) copy: &'static Code,
}

/// Where an array is.
#[derive(Debug, Clone)]
pub enum Memory {
    /// At this host address, which is aligned. It is valid for as long as the job's borrow lasts.
    Host(*mut u8),
    /// In a gpu-mem buffer, which the job borrows.
    Device(Span),
    /// Wherever the scheduler keeps it.
    Resident(Arc<dyn Any + Send + Sync>),
}

impl Memory {
    /// Whether both begin at the same byte. A cluster describes its array anew for each use, so for resident memory it
    /// is enough that one value lent both.
    pub(super) fn starts_with(&self, other: &Self, is_one_lender: bool) -> bool {
        let start = |span: &Span| {
            let start = (span.device().clone(), span.host_ptr());
            #[cfg(feature = "cudarc")]
            let start = (start, span.cuda_ptr());
            #[cfg(feature = "opencl")]
            let start = (start, span.cl_mem());
            start
        };
        match (self, other) {
            (Self::Host(one), Self::Host(other)) => one == other,
            (Self::Device(one), Self::Device(other)) => start(one) == start(other),
            (Self::Resident(one), Self::Resident(other)) => is_one_lender || Arc::ptr_eq(one, other),
            _ => false,
        }
    }
}

// SAFETY: the address stands for a borrowed slice of `Pod`s, which is `Send` and `Sync`.
unsafe impl Send for Memory {}
// SAFETY: as above.
unsafe impl Sync for Memory {}

/// The methods that a generic [`Input`] or [`InOut`] has. It cannot be imported, so it hides no method of a slice.
pub trait Length {
    /// The number of elements.
    fn len(&self) -> usize;

    /// Whether there are no elements.
    fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

/// An array that is borrowed for reading, whatever its type.
#[derive(Debug)]
pub struct Lent<'a, T>(RawArray, PhantomData<&'a [T]>);

/// An array that is borrowed for reading and writing, whatever its type.
#[derive(Debug)]
pub struct LentMut<'a, T>(RawArray, PhantomData<&'a mut [T]>);

/// What a scheduler's `Array` shows of itself through gpu-mem's `Source`.
#[derive(Debug)]
pub struct Resident<T>(pub(super) RawArray, PhantomData<fn() -> T>);

impl<'a, T> Lent<'a, T> {
    pub(crate) fn of(array: &'a (impl Input<Item = T> + ?Sized)) -> Self {
        Self(array.__read(), PhantomData)
    }
}

impl<'a, T> LentMut<'a, T> {
    /// Only a job may use the result, as the array may be one that cannot be read.
    pub(crate) fn of(array: &'a mut (impl Output<Item = T> + ?Sized)) -> Self {
        Self(array.__write(), PhantomData)
    }

    /// # Safety
    ///
    /// As for [`Output`], for as long as the result lives.
    pub(crate) unsafe fn new(array: RawArray) -> Self {
        Self(array, PhantomData)
    }
}

impl<T> Resident<T> {
    /// # Safety
    ///
    /// As for [`Input`], whenever the result is borrowed.
    pub unsafe fn new(array: RawArray) -> Self {
        Self(array, PhantomData)
    }

    /// What it was made from.
    pub fn array(&self) -> &RawArray {
        &self.0
    }
}

macro_rules! lent {
    ($($name:ident)*) => {$(
        #[diagnostic::do_not_recommend]
        // SAFETY: it borrows the array that it describes.
        unsafe impl<T: Pod> Input for $name<'_, T> {
            type Item = T;

            fn __read(&self) -> RawArray {
                self.0.clone()
            }
        }

        impl<T> Length for $name<'_, T> {
            fn len(&self) -> usize {
                self.0.len
            }
        }
    )*};
}

lent!(Lent LentMut);

#[diagnostic::do_not_recommend]
// SAFETY: it borrows the array that it describes, mutably.
unsafe impl<T: Pod> Output for LentMut<'_, T> {
    type Item = T;

    fn __write(&mut self) -> RawArray {
        self.0.clone()
    }
}

pub(super) mod sealed {
    use super::RawArray;

    pub trait InOut {
        fn __as_read(&self) -> RawArray;
        fn update(&mut self) -> RawArray;
    }
}

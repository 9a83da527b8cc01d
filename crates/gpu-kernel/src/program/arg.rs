//! The arguments of a launch.

use std::borrow::Cow;
use std::marker::PhantomData;

use bytemuck::Pod;
use gpu_mem::raw::Span;
use gpu_mem::{Queue, Slice, SliceMut};

/// One argument of [`Function::launch`](super::Function::launch).
#[derive(Debug)]
pub struct Arg<'a>(pub(super) RawArg<'a>, PhantomData<&'a mut ()>);

impl<'a> Arg<'a> {
    /// A parameter that is passed by value.
    pub fn value<T: Pod>(value: &'a T) -> Self {
        Self(RawArg::bytes(bytemuck::bytes_of(value)), PhantomData)
    }

    /// A pointer to elements that the kernel only reads.
    pub fn read<T: Pod>(slice: Slice<'a, T>) -> Self {
        Self(RawArg::pointer(slice.span(), false), PhantomData)
    }

    /// A pointer to elements that the kernel may write.
    pub fn write<T: Pod, A: gpu_mem::Writable>(slice: SliceMut<'a, T, A>) -> Self {
        Self(RawArg::pointer(slice.span(), true), PhantomData)
    }

    /// Local memory for each work-group: a `local` pointer in OpenCL, and `extern __shared__` memory, which
    /// is no parameter, in CUDA.
    pub fn local(bytes: usize) -> Self {
        Self(RawArg::Local(bytes), PhantomData)
    }
}

#[derive(Debug, Clone)]
pub(crate) enum RawArg<'a> {
    Word(u64),
    Bytes(Cow<'a, [u8]>),
    Array {
        span: Span,
        writes: bool,
        /// Whether OpenCL takes it as a buffer and a byte offset, as generated kernels do.
        #[cfg_attr(not(feature = "opencl"), allow(dead_code, reason = "only OpenCL asks"))]
        with_offset: bool,
    },
    Local(usize),
}

impl<'a> RawArg<'a> {
    pub fn bytes(bytes: &'a [u8]) -> Self {
        Self::Bytes(bytes.into())
    }

    pub fn to_owned(&self) -> RawArg<'static> {
        match self.clone() {
            Self::Word(word) => RawArg::Word(word),
            Self::Bytes(bytes) => RawArg::Bytes(bytes.into_owned().into()),
            Self::Array { span, writes, with_offset } => RawArg::Array { span, writes, with_offset },
            Self::Local(bytes) => RawArg::Local(bytes),
        }
    }

    /// An array of a hand-written kernel.
    pub fn pointer(span: Span, writes: bool) -> Self {
        Self::Array { span, writes, with_offset: false }
    }

    /// An array of a generated kernel.
    pub fn array(span: Span, writes: bool) -> Self {
        Self::Array { span, writes, with_offset: true }
    }

    /// Its span, if it is an array that is written, or one that is not.
    pub fn span(&self, written: bool) -> Option<&Span> {
        match self {
            Self::Array { span, writes, .. } if *writes == written => Some(span),
            _ => None,
        }
    }
}

/// Memory for a launch's own use. It is cut from a power of two of bytes, so that the pool has it.
pub(crate) fn scratch(queue: &Queue, bytes: usize) -> gpu_mem::Result<Span> {
    Span::allocate(queue.device(), bytes.next_power_of_two())?.slice(..bytes)
}

//! Access flags as types.

use crate::device::Mode;

mod sealed {
    use super::Mode;

    pub trait Sealed {
        const MODE: Mode;
    }
}

/// What may be done with a buffer: [`ReadWrite`], [`ReadOnly`] or [`WriteOnly`].
pub trait Access: sealed::Sealed + Send + Sync + 'static {}

/// [`ReadWrite`] or [`ReadOnly`].
pub trait Readable: Access {}

/// [`ReadWrite`] or [`WriteOnly`].
pub trait Writable: Access {}

/// The buffer can be read and written.
#[derive(Debug)]
pub enum ReadWrite {}

/// The buffer can only be read. OpenCL kernels receive a `CL_MEM_READ_ONLY` object.
///
/// ```compile_fail,E0599
/// let mut frozen = gpu_mem::Device::open("cpu")?.zeros::<u8>(4)?.freeze()?;
/// frozen.fill(1)?;
/// # Ok::<(), gpu_mem::Error>(())
/// ```
#[derive(Debug)]
pub enum ReadOnly {}

/// The buffer can only be written. OpenCL kernels receive a `CL_MEM_WRITE_ONLY` object.
///
/// ```compile_fail,E0599
/// let output = gpu_mem::Device::open("cpu")?.zeros::<u8>(4)?.into_write_only()?;
/// output.to_vec()?;
/// # Ok::<(), gpu_mem::Error>(())
/// ```
#[derive(Debug)]
pub enum WriteOnly {}

macro_rules! access {
    ($name:ident: $($allows:ident),+) => {
        impl sealed::Sealed for $name {
            const MODE: Mode = Mode::$name;
        }
        impl Access for $name {}
        $(impl $allows for $name {})+
    };
}

access!(ReadWrite: Readable, Writable);
access!(ReadOnly: Readable);
access!(WriteOnly: Writable);

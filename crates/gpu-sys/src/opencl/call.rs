//! Calls into the OpenCL library that name themselves in the error.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use cl3::OpenClRuntime;
use cl3::error_codes::*;

use crate::process::Call;
use crate::{Error, Failure, Result};

/// Calls an OpenCL function with its C signature, in an `unsafe` block of the caller's.
///
/// `cl!(clFlush(queue))` is for functions that return a code. `cl!(new clCreateBuffer(..))` is for those
/// that return an object: it adds the last argument, where they store their code.
#[doc(hidden)]
#[macro_export]
macro_rules! cl {
    ($name:ident($($arg:expr),* $(,)?)) => {
        $crate::opencl::enter().and_then(|(library, _turn)| match library.$name($($arg),*) {
            Some(code) => $crate::opencl::check(stringify!($name), code),
            None => Err($crate::opencl::missing(stringify!($name))),
        })
    };
    (new $name:ident($($arg:expr),* $(,)?)) => {
        $crate::opencl::enter().and_then(|(library, _turn)| {
            let mut code = 0;
            match library.$name($($arg,)* &mut code) {
                Some(object) => $crate::opencl::check(stringify!($name), code).map(|()| object),
                None => Err($crate::opencl::missing(stringify!($name))),
            }
        })
    };
}

/// Set for Oclgrind, which is not thread-safe.
pub(super) static ONE_AT_A_TIME: AtomicBool = AtomicBool::new(false);

/// The library, and what a thread holds while it calls it: the turn, if the driver takes one call at a time.
///
/// # Safety
/// The library's methods are C functions although they are not marked unsafe: each call must follow the
/// OpenCL specification.
#[inline]
pub unsafe fn enter() -> Result<(&'static OpenClRuntime, impl Sized)> {
    static TURN: Mutex<()> = Mutex::new(());
    let call = Call::enter()?;
    let library = cl3::load_library().as_ref().map_err(|error| Error::Unavailable {
        what: "OpenCL",
        reason: format!("the ICD loader did not load ({error})"),
        remedy: "install it (`ocl-icd-libopencl1` on Debian) and a driver, or set OPENCL_DYLIB_PATH",
    })?;
    let serial = ONE_AT_A_TIME.load(Ordering::Relaxed);
    Ok((library, (serial.then(|| TURN.lock().unwrap_or_else(PoisonError::into_inner)), call)))
}

/// The error for an entry point that the library lacks.
pub fn missing(call: &'static str) -> Error {
    let reason = "the OpenCL library does not have it".into();
    Error::Unavailable { what: call, reason, remedy: "install a newer ICD loader" }
}

/// Turns the code that `call` returned into a result.
#[inline]
pub fn check(call: &'static str, code: i32) -> Result<()> {
    if code == CL_SUCCESS {
        return Ok(());
    }
    Err(Error::Call { call, code, name: error_text(code).into(), failure: failure(call, code) })
}

fn failure(call: &str, code: i32) -> Failure {
    const NVIDIA_ILLEGAL_ACCESS: i32 = -9999;
    match code {
        CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_HOST_MEMORY => Failure::OutOfMemory,
        // From a wait, this is how NVIDIA reports a kernel's fault; from a launch, too many registers.
        CL_OUT_OF_RESOURCES if matches!(call, "clFinish" | "clWaitForEvents" | "clGetEventInfo") => {
            Failure::DeviceLost
        }
        CL_DEVICE_NOT_AVAILABLE
        | CL_INVALID_COMMAND_QUEUE
        | CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
        | NVIDIA_ILLEGAL_ACCESS => Failure::DeviceLost,
        _ => Failure::Other,
    }
}

/// Reads a property of any length through `get(size, value, size_out)`, the tail of every `clGet*Info`.
pub(super) fn bytes(get: impl Fn(usize, *mut std::ffi::c_void, *mut usize) -> Result<()>) -> Result<Vec<u8>> {
    let mut size = 0;
    get(0, std::ptr::null_mut(), &mut size)?;
    let mut data = vec![0u8; size];
    if size > 0 {
        get(size, data.as_mut_ptr().cast(), std::ptr::null_mut())?;
    }
    Ok(data)
}

/// Reads an integer or handle property in the same way.
pub(crate) fn value<T: Default>(
    get: impl FnOnce(usize, *mut std::ffi::c_void, *mut usize) -> Result<()>,
) -> Result<T> {
    let mut value = T::default();
    get(size_of::<T>(), (&raw mut value).cast(), std::ptr::null_mut())?;
    Ok(value)
}

/// Makes `$type`, whose `raw` field owns one reference to an OpenCL object, shareable and released on drop.
macro_rules! owns_handle {
    ($type:ident, $handle:ty, $release:ident) => {
        impl $type {
            /// The driver's handle, valid while `self` lives.
            pub fn raw(&self) -> $handle {
                self.raw
            }
        }

        // SAFETY: OpenCL calls are thread-safe, apart from setting a kernel's arguments, which takes `&mut`.
        unsafe impl Send for $type {}
        // SAFETY: as for `Send`.
        unsafe impl Sync for $type {}

        impl Drop for $type {
            fn drop(&mut self) {
                let Some(_call) = $crate::process::Call::try_enter() else { return };
                // SAFETY: this value owns one reference. A destructor has nobody to tell of a failure.
                let _ = unsafe { $crate::cl!($release(self.raw)) };
            }
        }
    };
}
pub(super) use owns_handle;

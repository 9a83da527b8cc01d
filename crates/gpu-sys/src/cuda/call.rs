//! Calls into the CUDA driver that return an error where cudarc would panic.

use std::ffi::{CStr, c_char};
use std::sync::OnceLock;

use cudarc::driver::sys;

use crate::{Error, Failure, Result};

/// Calls a CUDA driver function, in an `unsafe` block of the caller's, and names it in the error.
///
/// `cu!(cuInit(0))` takes the signature from cudarc. `cu!(extern cuName(a => A, b => B))` is for entry points
/// that cudarc lacks, or has only under some of its version features.
#[doc(hidden)]
#[macro_export]
macro_rules! cu {
    (@infer $arg:expr) => { _ };
    ($name:ident($($arg:expr),* $(,)?)) => {{
        static FOUND: ::std::sync::OnceLock<$crate::Result<unsafe extern "C" fn()>> = ::std::sync::OnceLock::new();
        // A macro's arguments may return early, so they are not put in a closure.
        match $crate::process::Call::enter() {
            Ok(_call) => match FOUND.get_or_init(|| $crate::cuda::symbol(stringify!($name))) {
                Ok(entry) => {
                    let declared: unsafe fn($($crate::cu!(@infer $arg)),*) -> _ = $crate::cudarc::driver::sys::$name;
                    $crate::cuda::check(stringify!($name), $crate::cuda::Signature::apply(declared, *entry)($($arg),*))
                }
                Err(missing) => Err(missing.clone()),
            },
            Err(stopped) => Err(stopped),
        }
    }};
    (extern $name:ident($($arg:expr => $type:ty),* $(,)?)) => {{
        type Entry = unsafe extern "C" fn($($type),*) -> u32;
        static FOUND: ::std::sync::OnceLock<$crate::Result<Entry>> = ::std::sync::OnceLock::new();
        match $crate::process::Call::enter() {
            Ok(_call) => match FOUND.get_or_init(|| $crate::cuda::symbol(stringify!($name))) {
                Ok(entry) => $crate::cuda::check(stringify!($name), entry($($arg),*)),
                Err(missing) => Err(missing.clone()),
            },
            Err(stopped) => Err(stopped),
        }
    }};
}

/// Gives an entry point the parameters that cudarc declares for it, and a plain integer as its result.
/// cudarc's result is an enum, which cannot hold the codes of a driver newer than its bindings.
pub trait Signature {
    /// The entry point's type.
    type Entry;

    /// # Safety
    /// `entry` must be the function that `self` declares.
    unsafe fn apply(self, entry: unsafe extern "C" fn()) -> Self::Entry;
}

macro_rules! signatures {
    () => {
        signatures!(@one);
    };
    ($first:ident $($rest:ident)*) => {
        signatures!(@one $first $($rest)*);
        signatures!($($rest)*);
    };
    (@one $($arg:ident)*) => {
        impl<$($arg),*> Signature for unsafe fn($($arg),*) -> sys::CUresult {
            type Entry = unsafe extern "C" fn($($arg),*) -> u32;

            unsafe fn apply(self, entry: unsafe extern "C" fn()) -> Self::Entry {
                // SAFETY: the caller vouches for the parameters, and a `CUresult` is a 32-bit integer.
                unsafe { std::mem::transmute::<unsafe extern "C" fn(), Self::Entry>(entry) }
            }
        }
    };
}

signatures!(A B C D E F G H I J K L);

pub(super) const NOT_READY: i32 = 600;

fn is_present() -> bool {
    static PRESENT: OnceLock<bool> = OnceLock::new();
    // SAFETY: loading NVIDIA's driver library runs only its own initialisers.
    *PRESENT.get_or_init(|| unsafe {
        // cudarc's check would unload the library again, and cuda-gdb attaches only to its first load.
        std::mem::forget(libloading::Library::new("libcuda.so.1"));
        sys::is_culib_present()
    })
}

/// Looks up a driver entry point.
///
/// # Safety
/// `F` must be a function pointer type, and the entry point's own if it is called.
pub unsafe fn symbol<F: Copy>(name: &'static str) -> Result<F> {
    if !is_present() {
        return Err(Error::Unavailable {
            what: "CUDA",
            reason: "the driver library (libcuda.so.1, nvcuda.dll) was not found".into(),
            remedy: "install NVIDIA's driver; start a container with `--gpus all`",
        });
    }
    // SAFETY: the library is present, so `culib` does not panic; it is never unloaded; `F` is the caller's promise.
    unsafe { sys::culib().get::<F>(name.as_bytes()) }.map(|entry| *entry).map_err(|_| Error::Unavailable {
        what: name,
        reason: "the CUDA driver is too old to have it".into(),
        remedy: "update NVIDIA's driver",
    })
}

/// Turns the code that `call` returned into a result.
#[inline]
pub fn check(call: &'static str, code: u32) -> Result<()> {
    if code == 0 { Ok(()) } else { Err(error(call, code)) }
}

#[cold]
pub(super) fn error(call: &'static str, code: u32) -> Error {
    type GetName = unsafe extern "C" fn(u32, *mut *const c_char) -> u32;
    let mut text = std::ptr::null();
    // SAFETY: this is `cuGetErrorName`'s signature, and on success it stores a static C string.
    let name = unsafe {
        match symbol::<GetName>("cuGetErrorName") {
            Ok(get) if get(code, &mut text) == 0 && !text.is_null() => CStr::from_ptr(text).to_string_lossy(),
            _ => "an unknown error".into(),
        }
    };
    Error::Call { call, code: code as i32, name: name.into_owned(), failure: failure(code) }
}

fn failure(code: u32) -> Failure {
    match code {
        2 => Failure::OutOfMemory,
        // Shut down, unavailable, uncorrectable ECC or NVLink errors, and the faults that poison a context.
        4 | 46 | 214 | 220 | 226 | 700 | 702 | 709 | 710 | 714..=719 | 721 | 911 | 999 => Failure::DeviceLost,
        _ => Failure::Other,
    }
}

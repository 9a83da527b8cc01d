//! Keeping `OCL_ICD_FILENAMES` whole.
//!
//! The loader in NVIDIA's toolkit splits that list where it lies in the environment, by writing a NUL over
//! each colon. Every process started afterwards would find only the first driver.

use std::ffi::{CStr, c_char};

unsafe extern "C" {
    fn getenv(name: *const c_char) -> *mut c_char;
}

/// Runs the loader's `start`, and then puts back the colons that it overwrote.
pub(super) fn kept_whole<T>(start: impl FnOnce() -> T) -> T {
    // SAFETY: the name is a C string. Whoever changes the environment vouches that nobody is reading it.
    let list = unsafe { getenv(c"OCL_ICD_FILENAMES".as_ptr()) };
    if list.is_null() {
        return start();
    }
    // SAFETY: `getenv` gave a C string.
    let before = unsafe { CStr::from_ptr(list) }.to_owned();
    let started = start();
    // SAFETY: as for the first call. If the list is still where it was, its memory is as long as before, and
    // only bytes that the loader has just written are written again.
    unsafe {
        if getenv(c"OCL_ICD_FILENAMES".as_ptr()) == list {
            for (at, &byte) in before.as_bytes().iter().enumerate().rev() {
                if byte == b':' && *list.add(at) == 0 {
                    *list.add(at) = byte as c_char;
                }
            }
        }
    }
    started
}

//! Checking a handle that safe code may have made up, before a driver follows it.
//!
//! opencl3 lets safe code wrap any address as a queue, and OpenCL has no call that tests one: the loader jumps through
//! the table that the object's first word points to. So that table is compared with the drivers' own, by reads
//! that cannot fault.

use std::ffi::c_void;

use cl3::platform::CL_PLATFORM_EXTENSIONS;

use super::call::bytes;
use super::device::{devices, handles};
use crate::error::c_text;
use crate::{Error, Result, cl};

/// Fails unless `raw` is laid out as an object of one of the drivers, other than a platform or a device.
pub(super) fn check(what: &str, raw: *mut c_void) -> Result<()> {
    let known = (0..devices()?.len()).map(handles).collect::<Result<Vec<_>>>()?;
    let is_plausible = |platform: *mut c_void| -> Result<bool> {
        // SAFETY: the platform is the loader's, and `bytes` passes room for as much as it says.
        let extensions = bytes(|n, to, len| unsafe {
            cl!(clGetPlatformInfo(platform, CL_PLATFORM_EXTENSIONS, n, to, len))
        })?;
        // Only this extension says how objects are laid out.
        let has_tables = c_text(&extensions).split_whitespace().any(|name| name == "cl_khr_icd");
        Ok(!has_tables || entry_point(raw)? == entry_point(platform)?)
    };
    if !raw.is_null() && !known.iter().any(|&(platform, device)| raw == platform || raw == device) {
        for &(platform, _) in &known {
            if is_plausible(platform)? {
                return Ok(());
            }
        }
    }
    Err(Error::Invalid(format!("{raw:p} is not a live OpenCL {what}")))
}

/// The function that `clGetCommandQueueInfo` would jump to.
fn entry_point(object: *mut c_void) -> Result<Option<usize>> {
    const OFFSET: usize = 12 * size_of::<usize>();
    let entry = |table: usize| word_at(table.wrapping_add(OFFSET));
    word_at(object.expose_provenance())
        .and_then(|table| table.map_or(Ok(None), entry))
        .map_err(|error| Error::Invalid(format!("cannot check an OpenCL handle: {error}")))
}

/// `None` if the address cannot be read.
#[cfg(unix)]
fn word_at(address: usize) -> std::io::Result<Option<usize>> {
    use std::io::Read;
    use std::os::fd::AsRawFd;

    let ((mut from, to), mut word) = (std::io::pipe()?, [0; size_of::<usize>()]);
    // SAFETY: the kernel does the reading, and answers a bad address with an error.
    let written =
        unsafe { libc::write(to.as_raw_fd(), std::ptr::with_exposed_provenance(address), word.len()) };
    if usize::try_from(written) != Ok(word.len()) {
        return Ok(None);
    }
    from.read_exact(&mut word)?;
    Ok(Some(usize::from_ne_bytes(word)))
}

/// Elsewhere nothing is read, so all tables compare as equal.
#[cfg(not(unix))]
fn word_at(_address: usize) -> std::io::Result<Option<usize>> {
    Ok(None)
}

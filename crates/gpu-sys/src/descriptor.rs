//! The handle by which one API's allocation reaches another.

/// A file descriptor, which is closed unless a driver takes it over. Only Linux's drivers give one out.
#[derive(Debug)]
pub struct Descriptor(pub(crate) i32);

impl Descriptor {
    /// Notes that a driver has imported it, and now owns it.
    pub(crate) fn imported(self) {
        std::mem::forget(self);
    }
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        // SAFETY: it is open, and nothing else owns it.
        #[cfg(unix)]
        drop(unsafe { <std::os::fd::OwnedFd as std::os::fd::FromRawFd>::from_raw_fd(self.0) });
    }
}

//! Making a context current again, off Linux. WGL checks its handles. A CGL context is a pointer, and is retained meanwhile.

use gpu_sys::gl::Binding;

#[cfg(target_os = "macos")]
#[link(name = "OpenGL", kind = "framework")]
unsafe extern "C" {
    fn CGLRetainContext(context: *mut std::ffi::c_void) -> *mut std::ffi::c_void;
    fn CGLReleaseContext(context: *mut std::ffi::c_void);
}

/// A context that was current.
#[derive(Debug)]
pub(super) struct Displaced {
    pub binding: Binding,
}

impl Displaced {
    /// What is current on this thread now.
    pub fn current() -> Option<Self> {
        let binding = Binding::current()?;
        // SAFETY: a current context is alive.
        #[cfg(target_os = "macos")]
        let _ = unsafe { CGLRetainContext(binding.context) };
        Some(Self { binding })
    }

    /// Makes it current, or nothing if there was none or it is gone.
    pub fn restore(displaced: Option<Self>) {
        // SAFETY: the handles are checked or retained, and the second call passes none.
        let _ = unsafe {
            Binding::make_current(displaced.as_ref().map(|it| it.binding))
                .or_else(|_| Binding::make_current(None))
        };
    }
}

#[cfg(target_os = "macos")]
impl Drop for Displaced {
    fn drop(&mut self) {
        // SAFETY: this value retained it.
        unsafe { CGLReleaseContext(self.binding.context) };
    }
}

//! A GL context, ours or the caller's, and the facts about it that decide a route.

use std::any::Any;
use std::ffi::{CStr, c_void};
use std::rc::Rc;

use gpu_sys::gl::glow::{self, HasContext};
use gpu_sys::gl::{Binding, Functions};

use super::current::Entry;
use super::scratch::Scratch;
use crate::route::{GlFacts, Identity};
use crate::{Error, Result};

#[derive(Debug)]
pub(crate) struct Context {
    pub(crate) binding: Binding,
    pub(crate) functions: Functions,
    pub(crate) facts: GlFacts,
    #[cfg(feature = "opencl")]
    pub(crate) opencl: super::GlSharing,
    pub(super) scratch: Scratch,
    /// glutin's objects, which destroy the context; `None` for the caller's.
    native: Option<Box<dyn Any>>,
}

impl Context {
    /// # Safety
    /// The handles in `binding` must stay alive for as long as the result, and the context must never be
    /// current on another thread. `load` must return null or that context's entry points.
    pub(super) unsafe fn new(
        binding: Binding,
        load: impl FnMut(&CStr) -> *const c_void,
        native: Option<Box<dyn Any>>,
    ) -> Result<Rc<Self>> {
        // SAFETY: the caller vouches for the handles and the loader, and the context is current for the queries.
        let (functions, name, uuid) = unsafe {
            let _current = Entry::new(binding)?;
            let functions = Functions::load(load)?;
            let (name, uuid) =
                (functions.glow().get_parameter_string(glow::RENDERER), functions.device_uuid());
            (functions, name, uuid)
        };
        let facts = GlFacts {
            software: ["llvmpipe", "softpipe", "SWR", "Software"].iter().any(|word| name.contains(word)),
            identity: Identity { name: format!("OpenGL ({name})"), uuid },
            system: binding.system,
            imports: functions.has_extension("GL_EXT_memory_object_fd"),
        };
        Ok(Rc::new(Self {
            binding,
            functions,
            facts,
            #[cfg(feature = "opencl")]
            opencl: Default::default(),
            scratch: Scratch::default(),
            native,
        }))
    }

    /// Adopts the context that is current on this thread.
    ///
    /// # Safety
    /// As for [`Context::new`].
    pub(crate) unsafe fn adopt(load: impl FnMut(&CStr) -> *const c_void) -> Result<Rc<Self>> {
        let binding = Binding::current().ok_or_else(|| Error::NoGlContext {
            system: "the caller",
            reason: "no GL context is current on this thread".into(),
            remedy: "make yours current first, or use `headless_gl`",
        })?;
        // SAFETY: the caller's promise.
        unsafe { Self::new(binding, load, None) }
    }

    /// Makes the context current for an operation of ours.
    pub(crate) fn enter(&self) -> Result<Entered<'_>> {
        // SAFETY: `new` was promised live handles, and the result borrows `self`.
        Ok(Entered { _entry: unsafe { Entry::new(self.binding) }?, functions: &self.functions })
    }

    /// Orders the shaders' writes before later copies and, if `wait`, blocks until GL's work has ended.
    pub(crate) fn settle(&self, wait: bool) -> Result<()> {
        let gl = self.enter()?;
        let version = gl.glow().version();
        // SAFETY: the context is current, and has barriers from 4.2 on.
        unsafe {
            if (version.major, version.minor) >= (4, 2) {
                gl.memory_barrier(glow::ALL_BARRIER_BITS)?;
            }
            if wait {
                gl.checked("glFinish", |gl| gl.finish())?;
            }
        }
        Ok(())
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        for buffer in self.scratch.take() {
            // SAFETY: the context is current, and the buffer is ours.
            let _ = self.enter().map(|gl| unsafe { gl.glow().delete_buffer(buffer) });
        }
        #[cfg(feature = "opencl")]
        std::mem::take(&mut self.opencl).close(self.native.take());
        drop(self.native.take());
    }
}

/// The entry points of a context that is current.
pub(crate) struct Entered<'a> {
    _entry: Entry,
    functions: &'a Functions,
}

impl std::ops::Deref for Entered<'_> {
    type Target = Functions;

    fn deref(&self) -> &Functions {
        self.functions
    }
}

/// Keeps a bridge's GL context current on this thread, and restores the previous one when dropped.
///
/// ```no_run
/// use gpu_interop::glow::{self, HasContext};
///
/// # let device = gpu_mem::Device::open("opencl:0")?;
/// let bridge = gpu_interop::Bridge::builder().opencl(&device).headless_gl().build()?;
/// let current = bridge.gl()?;
/// println!("{}", unsafe { current.glow().get_parameter_string(glow::RENDERER) });
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
#[must_use = "the context is current only while this lives"]
pub struct CurrentGl {
    // Declared first, so that it leaves while the context is alive.
    _entry: Entry,
    context: Rc<Context>,
}

impl CurrentGl {
    pub(crate) fn new(context: &Rc<Context>) -> Result<Self> {
        // SAFETY: the result keeps the context alive, and neither can leave this thread.
        Ok(Self { _entry: unsafe { Entry::new(context.binding) }?, context: context.clone() })
    }

    /// The context's entry points.
    pub fn glow(&self) -> &glow::Context {
        self.context.functions.glow()
    }
}

//! Choosing a bridge's APIs and routes.

use std::ffi::{CStr, c_void};
use std::marker::PhantomData;

use gpu_mem::{Api, Device};

use crate::allocate::Ends;
use crate::route::Policy;
use crate::{Bridge, Error, NoGl, Result, Route, WithGl, gl};

/// The choices for a [`Bridge`]: two or three APIs, and which routes will do.
#[derive(Debug)]
#[must_use]
pub struct BridgeBuilder<G = NoGl> {
    cuda: Option<Device>,
    opencl: Option<Device>,
    gl: Option<gl::Source>,
    policy: Policy,
    threads: PhantomData<G>,
}

impl Bridge<NoGl> {
    /// Starts a bridge with no APIs.
    pub fn builder() -> BridgeBuilder {
        BridgeBuilder { cuda: None, opencl: None, gl: None, policy: Policy::default(), threads: PhantomData }
    }
}

impl BridgeBuilder<NoGl> {
    /// Adds a GL context of the bridge's own, through EGL, with no display. It is on the same GPU as the
    /// other APIs if EGL offers that, or else on another GPU, or else on a software renderer.
    pub fn headless_gl(self) -> BridgeBuilder<WithGl> {
        self.with_gl(gl::Source::Headless)
    }

    /// Adds a GL context of the bridge's own, through GLX on the X server that `DISPLAY` names, with no window.
    pub fn glx(self) -> BridgeBuilder<WithGl> {
        self.with_gl(gl::Source::Glx)
    }

    /// Adds the EGL, GLX, WGL or CGL context that is current on this thread. `load` finds its entry points, as glutin's
    /// `get_proc_address` does.
    ///
    /// # Safety
    /// `load` must return null or the entry point that it is asked for. The context, its display and its
    /// present surfaces must outlive the bridge, all that it makes, and clones of its guards' devices. For
    /// that time the context must not be made current on another thread.
    pub unsafe fn current_gl(self, load: impl FnMut(&CStr) -> *const c_void) -> BridgeBuilder<WithGl> {
        // SAFETY: the caller's promise.
        self.with_gl(gl::Source::Callers(unsafe { gl::Context::adopt(load) }))
    }

    fn with_gl(self, source: gl::Source) -> BridgeBuilder<WithGl> {
        let Self { cuda, opencl, policy, .. } = self;
        BridgeBuilder { cuda, opencl, gl: Some(source), policy, threads: PhantomData }
    }
}

impl<G> BridgeBuilder<G> {
    /// Adds a CUDA device.
    #[cfg(feature = "cudarc")]
    pub fn cuda(self, device: &Device) -> Self {
        Self { cuda: Some(device.clone()), ..self }
    }

    /// Adds an OpenCL device.
    #[cfg(feature = "opencl")]
    pub fn opencl(self, device: &Device) -> Self {
        Self { opencl: Some(device.clone()), ..self }
    }

    /// Accepts this route alone: where it is closed, there is an error.
    pub fn route(mut self, route: Route) -> Self {
        self.policy.only = Some(route);
        self
    }

    /// Gives an error where the bridge would otherwise stage through the host.
    pub fn require_zero_copy(mut self) -> Self {
        self.policy.zero_copy = true;
        self
    }

    /// Opens the GL context, if there is to be one, and finds the best route.
    pub fn build(self) -> Result<Bridge<G>> {
        let Self { cuda, opencl, gl, policy, threads } = self;
        for (device, api) in [(&cuda, Api::Cuda), (&opencl, Api::OpenCl)] {
            if let Some(device) = device.as_ref().filter(|device| device.info().api != api) {
                return Err(Error::Invalid(format!("{device} was given as the bridge's {api} device")));
            }
        }
        let apis = [cuda.is_some(), opencl.is_some(), gl.is_some()].into_iter().filter(|&has| has).count();
        if apis < 2 {
            return Err(Error::Invalid(format!(
                "a bridge needs two of CUDA, OpenCL and OpenGL, and has {apis}"
            )));
        }
        let near = cuda.iter().chain(&opencl).find_map(|device| device.info().uuid);
        let ends = Ends::new(cuda, opencl, gl.map(|source| source.open(near)).transpose()?, policy)?;
        Ok(Bridge { routing: ends.best_route()?, ends, threads })
    }
}

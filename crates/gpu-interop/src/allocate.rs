//! Setting up an allocation on the best route that works.

use std::rc::Rc;

use gpu_mem::Device;
use gpu_sys::sharing::Shape;

use crate::allocation::{Allocation, Parts, Side};
use crate::route::{Facts, Policy, identity};
use crate::{Closed, Error, Result, Route, Routing, gl};

/// A bridge's devices and context.
#[derive(Debug)]
pub(crate) struct Ends {
    #[cfg_attr(not(feature = "cudarc"), expect(dead_code, reason = "it is always `None`"))]
    cuda: Option<Device>,
    pub(crate) opencl: Option<Device>,
    pub(crate) gl: Option<Rc<gl::Context>>,
    /// The CUDA device that allocates for a bridge that has none of its own, once it is needed.
    #[cfg(feature = "cudarc")]
    twin: std::sync::OnceLock<Device>,
    facts: Facts,
    policy: Policy,
}

impl Ends {
    pub(crate) fn new(
        cuda: Option<Device>,
        opencl: Option<Device>,
        gl: Option<Rc<gl::Context>>,
        policy: Policy,
    ) -> Result<Self> {
        let mut facts = Facts { gl: gl.as_ref().map(|gl| gl.facts.clone()), ..Facts::default() };
        facts.cuda = cuda.as_ref().map(|device| identity(device.info()));
        #[cfg(feature = "opencl")]
        {
            facts.opencl = opencl.as_ref().map(|device| crate::opencl::facts(device.info()));
        }
        #[cfg(feature = "cudarc")]
        {
            facts.exporter =
                crate::cuda::exporter(cuda.as_ref(), opencl.as_ref()).map(crate::cuda::facts).transpose()?;
        }
        Ok(Self {
            cuda,
            opencl,
            gl,
            #[cfg(feature = "cudarc")]
            twin: Default::default(),
            facts,
            policy,
        })
    }

    pub(crate) fn best_route(&self) -> Result<Routing> {
        self.first_that_works("memory", |_| Ok(())).map(|(routing, ())| routing)
    }

    /// Tries each open route in turn, and keeps the reason of each that is closed or fails.
    fn first_that_works<T>(
        &self,
        what: impl ToString,
        mut attempt: impl FnMut(Route) -> Result<T>,
    ) -> Result<(Routing, T)> {
        let (mut closed, mut no_room) = (Vec::new(), None);
        for &route in Route::ALL {
            let reason = match self.policy.refusal(route).or_else(|| self.facts.admit(route).err()) {
                Some(reason) => reason,
                None => match attempt(route) {
                    Ok(made) => return Ok((Routing { taken: route, closed }, made)),
                    Err(error) if error.is_device_lost() => return Err(error),
                    Err(error) => {
                        let reason = error.to_string();
                        no_room = Some(error).filter(Error::is_out_of_memory);
                        reason
                    }
                },
            };
            closed.push(Closed { route, reason });
        }
        Err(no_room.unwrap_or_else(|| Error::NoRoute { what: what.to_string(), closed }))
    }

    pub(crate) fn allocate(&self, shape: Shape) -> Result<Allocation> {
        let (routing, parts) = self.first_that_works(shape, |route| {
            let new_object =
                || self.gl.as_ref().map(|gl| gl::Object::new(gl, shape).map(Rc::new)).transpose();
            match route {
                Route::ExternalMemory => self.external_memory(shape),
                Route::GlObject => self.gl_object(new_object()?.ok_or(Error::NotInBridge("OpenGL"))?),
                // The devices go first because their errors say more about a size that does not fit.
                Route::HostStaged => Ok(self.host_staged(shape)?.with_gl(new_object()?)),
            }
        })?;
        Ok(Allocation::new(routing, parts, None))
    }

    /// Shares an object of the caller's.
    pub(crate) fn share(&self, object: gl::Object) -> Result<Allocation> {
        let object = Rc::new(object);
        let (routing, parts) = self.first_that_works(object.shape, |route| match route {
            Route::ExternalMemory => {
                Err(Error::Invalid("GL cannot export the storage of an existing object".into()))
            }
            Route::GlObject => self.gl_object(object.clone()),
            Route::HostStaged => Ok(self.host_staged(object.shape)?.with_gl(Some(object.clone()))),
        })?;
        Ok(Allocation::new(routing, parts, Some(Side::Gl)))
    }

    #[cfg(feature = "cudarc")]
    fn external_memory(&self, shape: Shape) -> Result<Parts> {
        let exporter = match self.cuda.as_ref().or(self.twin.get()) {
            Some(device) => device,
            None => {
                let twin =
                    crate::cuda::exporter(None, self.opencl.as_ref()).ok_or(Error::NotInBridge("CUDA"))?;
                let opened = Device::open(&twin.name())?;
                self.twin.get_or_init(|| opened)
            }
        };
        let memory = crate::cuda::export(exporter, shape)?;
        let mut parts = Parts::new(shape, true);
        parts.exported = Some(memory.clone());
        if let Some(device) = &self.cuda {
            parts.cuda = Some(crate::cuda::over_exported(device, &memory, shape)?);
        }
        #[cfg(feature = "opencl")]
        if let Some(device) = &self.opencl {
            parts.opencl =
                Some(crate::opencl::import(device, crate::error::on(exporter, memory.export())?, shape)?);
        }
        parts.gl =
            self.gl.as_ref().map(|gl| gl::Object::over(gl, &memory, shape).map(Rc::new)).transpose()?;
        if let Shape::Image(_) = shape {
            parts.check_tiling()?;
        }
        Ok(parts)
    }

    #[cfg(not(feature = "cudarc"))]
    fn external_memory(&self, _: Shape) -> Result<Parts> {
        Err(Error::NotInBridge("CUDA"))
    }

    fn gl_object(&self, object: Rc<gl::Object>) -> Result<Parts> {
        let _current = object.context.enter()?;
        object.context.settle(true)?;
        let mut parts = Parts::new(object.shape, true).with_gl(Some(object.clone()));
        #[cfg(feature = "cudarc")]
        if let Some(device) = &self.cuda {
            parts.cuda = Some(crate::cuda::register(device, &object)?);
        }
        #[cfg(feature = "opencl")]
        if let Some(device) = &self.opencl {
            parts.opencl = Some(crate::opencl::wrap(device, &object)?);
        }
        Ok(parts)
    }

    fn host_staged(&self, shape: Shape) -> Result<Parts> {
        let mut parts = Parts::new(shape, false);
        #[cfg(feature = "cudarc")]
        if let Some(device) = &self.cuda {
            parts.cuda = Some(crate::view::View::own(device, shape, crate::cuda::image)?);
        }
        #[cfg(feature = "opencl")]
        if let Some(device) = &self.opencl {
            parts.opencl = Some(crate::view::View::own(device, shape, crate::opencl::image)?);
        }
        Ok(parts)
    }
}

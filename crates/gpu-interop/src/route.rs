//! The routes, and which of them the facts about the devices leave open. No driver is called here.

use std::fmt;

use gpu_sys::Uuid;
use gpu_sys::gl::WindowSystem;

/// A way for several APIs to see the same contents. The best comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Route {
    /// A CUDA allocation, exported as a file descriptor and imported by OpenCL and GL.
    ExternalMemory,
    /// A GL buffer or texture, registered with CUDA and wrapped by OpenCL.
    GlObject,
    /// One allocation for each API, copied through pinned host memory when the contents have changed.
    HostStaged,
}

impl Route {
    /// Every route, the best first.
    pub const ALL: &'static [Self] = &[Self::ExternalMemory, Self::GlObject, Self::HostStaged];

    /// Whether all the APIs use one allocation.
    pub fn is_zero_copy(self) -> bool {
        self != Self::HostStaged
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::ExternalMemory => "external memory",
            Self::GlObject => "GL object",
            Self::HostStaged => "host staged",
        })
    }
}

/// A route that was not taken, and why.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Closed {
    /// The route.
    pub route: Route,
    /// What stood in the way, with the devices' names and any remedy.
    pub reason: String,
}

impl fmt::Display for Closed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is closed: {}", self.route, self.reason)
    }
}

/// The route that was taken, and why the better ones were not. It prints as one line for each.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Routing {
    /// The route in use.
    pub taken: Route,
    /// The better routes, the best first.
    pub closed: Vec<Closed>,
}

impl fmt::Display for Routing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.taken, if self.taken.is_zero_copy() { " (zero-copy)" } else { "" })?;
        self.closed.iter().try_for_each(|closed| write!(f, "\n  {closed}"))
    }
}

/// Which routes the caller accepts.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Policy {
    pub(crate) only: Option<Route>,
    pub(crate) zero_copy: bool,
}

impl Policy {
    pub(crate) fn refusal(self, route: Route) -> Option<String> {
        match self.only {
            Some(only) if only != route => Some(format!("the caller asked for {only}")),
            _ if self.zero_copy && !route.is_zero_copy() => Some("the caller requires zero-copy".into()),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Identity {
    pub(crate) name: String,
    pub(crate) uuid: Option<Uuid>,
}

#[derive(Clone, Debug)]
pub(crate) struct CudaFacts {
    pub(crate) identity: Identity,
    pub(crate) exports: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct OpenClFacts {
    pub(crate) identity: Identity,
    pub(crate) imports: bool,
    pub(crate) lists_gl_sharing: bool,
    /// NVIDIA's driver shares with GLX and WGL contexts, whether it lists the extension or not, and with no others.
    pub(crate) nvidia: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct GlFacts {
    pub(crate) identity: Identity,
    pub(crate) software: bool,
    pub(crate) system: WindowSystem,
    pub(crate) imports: bool,
}

/// What is known about a bridge's devices before anything is allocated.
#[derive(Clone, Debug, Default)]
pub(crate) struct Facts {
    pub(crate) cuda: Option<Identity>,
    pub(crate) opencl: Option<OpenClFacts>,
    pub(crate) gl: Option<GlFacts>,
    /// The CUDA device that would allocate: the bridge's own, or else the same GPU as its OpenCL device.
    pub(crate) exporter: Option<CudaFacts>,
}

fn require(holds: bool, reason: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(reason()) }
}

fn not_different(a: &Identity, b: &Identity) -> Result<(), String> {
    match (a.uuid, b.uuid) {
        (Some(first), Some(second)) if first != second => Err(format!(
            "{} is device {first} and {} is device {second}; open both on the same GPU",
            a.name, b.name
        )),
        _ => Ok(()),
    }
}

fn same(a: &Identity, b: &Identity) -> Result<(), String> {
    require(a.uuid.is_some() && b.uuid.is_some(), || {
        format!(
            "no UUID shows {} and {} to be the same GPU; use the GPU's own driver for both",
            a.name, b.name
        )
    })?;
    not_different(a, b)
}

impl Facts {
    /// Whether `route` is worth trying, or why not.
    pub(crate) fn admit(&self, route: Route) -> Result<(), String> {
        match route {
            Route::ExternalMemory => self.admit_external_memory(),
            Route::GlObject => self.admit_gl_object(),
            Route::HostStaged => Ok(()),
        }
    }

    /// Requires GL to render on the GPU of `other`, as far as the facts tell.
    fn beside(gl: &GlFacts, other: &Identity) -> Result<(), String> {
        require(!gl.software, || {
            format!(
                "{} is a software renderer and cannot reach the memory of {}; install the GPU's own GL driver \
                 (in a container, set NVIDIA_DRIVER_CAPABILITIES=all)",
                gl.identity.name, other.name
            )
        })?;
        not_different(&gl.identity, other)
    }

    fn admit_external_memory(&self) -> Result<(), String> {
        let Some(CudaFacts { identity: cuda, exports }) = &self.exporter else {
            let name = self.opencl.as_ref().map_or("the bridge's", |opencl| &opencl.identity.name);
            return Err(format!("it needs CUDA to allocate, and no CUDA device is the same GPU as {name}"));
        };
        require(*exports, || format!("{} cannot export memory as a file descriptor", cuda.name))?;
        if let Some(OpenClFacts { identity: opencl, imports, .. }) = &self.opencl {
            same(opencl, cuda)?;
            require(*imports, || {
                let (opencl, cuda) = (&opencl.name, &cuda.name);
                format!(
                    "{opencl} lacks cl_khr_external_memory_opaque_fd to import from {cuda}; update the driver"
                )
            })?;
        }
        self.gl.as_ref().map_or(Ok(()), |gl| {
            Self::beside(gl, cuda)?;
            require(gl.imports, || {
                let (gl, cuda) = (&gl.identity.name, &cuda.name);
                format!("{gl} lacks GL_EXT_memory_object_fd to import from {cuda}; update the driver")
            })?;
            same(&gl.identity, cuda)
        })
    }

    fn admit_gl_object(&self) -> Result<(), String> {
        let gl = self.gl.as_ref().ok_or("the bridge has no GL context")?;
        require(gl.system != WindowSystem::Cgl, || "objects are not shared under CGL".into())?;
        if let Some(opencl) = &self.opencl {
            let (name, renderer) = (&opencl.identity.name, &gl.identity.name);
            Self::beside(gl, &opencl.identity)?;
            require(opencl.lists_gl_sharing || opencl.nvidia, || {
                format!(
                    "{name} lacks cl_khr_gl_sharing to share with {renderer}; use the GPU's own OpenCL driver"
                )
            })?;
            require(gl.system != WindowSystem::Egl || !opencl.nvidia, || {
                format!("{name} shares with {renderer} only under GLX, and the context is EGL's; use `glx`")
            })?;
            if !opencl.lists_gl_sharing {
                same(&gl.identity, &opencl.identity)?;
            }
        }
        self.cuda.as_ref().map_or(Ok(()), |cuda| Self::beside(gl, cuda))
    }
}

pub(crate) fn identity(info: &gpu_mem::DeviceInfo) -> Identity {
    Identity { name: info.to_string(), uuid: info.uuid }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn identity(name: &str, uuid: u8) -> Identity {
        Identity { name: name.into(), uuid: (uuid != 0).then_some(Uuid([uuid; 16])) }
    }

    /// One NVIDIA GPU through all three APIs, under GLX.
    fn nvidia() -> Facts {
        Facts {
            cuda: Some(identity("CU", 1)),
            exporter: Some(CudaFacts { identity: identity("CU", 1), exports: true }),
            opencl: Some(OpenClFacts {
                identity: identity("CL", 1),
                imports: true,
                lists_gl_sharing: false,
                nvidia: true,
            }),
            gl: Some(GlFacts {
                identity: identity("GFX", 1),
                software: false,
                system: WindowSystem::Glx,
                imports: true,
            }),
        }
    }

    /// Checks both zero-copy routes after `change`: no words mean open, and otherwise the reason has them all.
    #[track_caller]
    fn expect(change: impl FnOnce(&mut Facts), external: &[&str], gl_object: &[&str]) {
        let mut facts = nvidia();
        change(&mut facts);
        for (route, words) in [(Route::ExternalMemory, external), (Route::GlObject, gl_object)] {
            let reason = facts.admit(route).err();
            assert_eq!(reason.is_none(), words.is_empty(), "{route}: {reason:?}");
            assert!(words.iter().all(|word| reason.as_ref().unwrap().contains(word)), "{route}: {reason:?}");
        }
        assert_eq!(facts.admit(Route::HostStaged), Ok(()));
    }

    fn gl(facts: &mut Facts) -> &mut GlFacts {
        facts.gl.as_mut().unwrap()
    }

    fn opencl(facts: &mut Facts) -> &mut OpenClFacts {
        facts.opencl.as_mut().unwrap()
    }

    #[test]
    fn one_gpu_opens_what_its_apis_allow() {
        expect(|_| {}, &[], &[]);
        expect(|facts| facts.gl = None, &[], &["no GL context"]);
        expect(|facts| gl(facts).system = WindowSystem::Egl, &[], &["CL", "GFX", "only under GLX"]);
        expect(|facts| (gl(facts).system, facts.opencl) = (WindowSystem::Egl, None), &[], &[]);
        expect(
            |facts| (gl(facts).system, gl(facts).imports) = (WindowSystem::Wgl, false),
            &["GL_EXT_memory_object_fd"],
            &[],
        );
        expect(
            |facts| (gl(facts).system, facts.exporter) = (WindowSystem::Cgl, None),
            &["needs CUDA"],
            &["CGL"],
        );
    }

    #[test]
    fn another_device_closes_both_and_is_named() {
        let other_gpu = ["GFX", "02020202", "01010101", "same GPU"];
        expect(|facts| gl(facts).identity = identity("GFX", 2), &other_gpu, &other_gpu);
        expect(|facts| gl(facts).software = true, &["GFX", "CU", "software"], &["GFX", "CL", "software"]);
        expect(|facts| opencl(facts).identity = identity("CL", 2), &["CL", "CU"], &["CL", "GFX"]);
        expect(|facts| gl(facts).identity = identity("GFX", 0), &["no UUID"], &["no UUID"]);
    }

    #[test]
    fn a_driver_that_does_not_list_gl_sharing_is_never_asked_to_share() {
        let pocl = OpenClFacts {
            identity: identity("PoCL", 0),
            imports: false,
            lists_gl_sharing: false,
            nvidia: false,
        };
        expect(|facts| facts.opencl = Some(pocl), &["PoCL", "CU"], &["PoCL", "GFX", "cl_khr_gl_sharing"]);
    }

    #[test]
    fn another_vendor_shares_gl_objects_without_cuda() {
        let amd = OpenClFacts {
            identity: identity("AMD", 0),
            imports: false,
            lists_gl_sharing: true,
            nvidia: false,
        };
        let change =
            |facts: &mut Facts| *facts = Facts { opencl: Some(amd), gl: facts.gl.take(), ..Facts::default() };
        expect(change, &["no CUDA device", "AMD"], &[]);
    }

    #[test]
    fn a_missing_extension_closes_external_memory_alone() {
        expect(|facts| opencl(facts).imports = false, &["cl_khr_external_memory_opaque_fd"], &[]);
        expect(|facts| gl(facts).imports = false, &["GL_EXT_memory_object_fd"], &[]);
        expect(|facts| facts.exporter.as_mut().unwrap().exports = false, &["cannot export"], &[]);
    }

    #[test]
    fn the_policy_refuses_what_the_caller_ruled_out() {
        let accepted =
            |policy: Policy| Vec::from_iter(Route::ALL.iter().map(|&route| policy.refusal(route).is_none()));
        assert_eq!(accepted(Policy::default()), [true, true, true]);
        assert_eq!(accepted(Policy { only: None, zero_copy: true }), [true, true, false]);
        assert_eq!(accepted(Policy { only: Some(Route::GlObject), zero_copy: false }), [false, true, false]);
        assert_eq!(accepted(Policy { only: Some(Route::HostStaged), zero_copy: true }), [false; 3]);
    }
}

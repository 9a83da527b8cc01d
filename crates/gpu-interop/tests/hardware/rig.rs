//! The combinations of APIs, window system and route that the tests run on.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex};

use gpu_interop::{Bridge, BridgeBuilder, Route, WithGl};
use gpu_mem::Device;
use testkit::{Api, Need, Result, Suite, Test};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    OpenCl,
    Cuda,
    Gl,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum System {
    Egl,
    Glx,
}

#[derive(Clone, Copy, Debug)]
pub struct Rig {
    name: &'static str,
    /// Whether the devices are one NVIDIA GPU. Otherwise the first OpenCL device will do.
    pub nvidia: bool,
    pub sides: &'static [Side],
    pub system: System,
    pub route: Route,
}

const fn rig(name: &'static str, nvidia: bool, sides: &'static [Side], system: System, route: Route) -> Rig {
    Rig { name, nvidia, sides, system, route }
}

const THREE: &[Side] = &[Side::OpenCl, Side::Cuda, Side::Gl];
const NO_OPENCL: &[Side] = &[Side::Cuda, Side::Gl];
const NO_CUDA: &[Side] = &[Side::OpenCl, Side::Gl];

pub const EGL: Rig = rig("egl_staged_no_cuda", false, NO_CUDA, System::Egl, Route::HostStaged);
pub const GLX: Rig = rig("glx_staged_no_cuda", false, NO_CUDA, System::Glx, Route::HostStaged);
pub const NVIDIA: Rig = rig("egl_external", true, THREE, System::Egl, Route::ExternalMemory);

pub const ALL: [Rig; 9] = [
    EGL,
    GLX,
    NVIDIA,
    rig("egl_external_no_cuda", true, NO_CUDA, System::Egl, Route::ExternalMemory),
    rig("egl_external_no_opencl", true, NO_OPENCL, System::Egl, Route::ExternalMemory),
    rig("egl_object_no_opencl", true, NO_OPENCL, System::Egl, Route::GlObject),
    rig("egl_staged", true, THREE, System::Egl, Route::HostStaged),
    rig("glx_external", true, THREE, System::Glx, Route::ExternalMemory),
    rig("glx_object", true, THREE, System::Glx, Route::GlObject),
];

/// Opens a device. A GPU stays open, because making its context again for each test takes a second.
pub fn open(device: &testkit::Device) -> Result<Device> {
    static KEPT: LazyLock<Mutex<HashMap<String, Device>>> = LazyLock::new(Mutex::default);
    let opened = Device::open(&device.name)?;
    if device.is_gpu && !testkit::checked() {
        KEPT.lock()?.insert(device.name.clone(), opened.clone());
    }
    Ok(opened)
}

impl Rig {
    pub fn listed(self, api: Api) -> Option<&'static testkit::Device> {
        let gpu = testkit::devices().iter().find(|device| device.api == Api::Cuda).map(|cuda| cuda.uuid);
        testkit::devices()
            .iter()
            .find(|device| device.api == api && (!self.nvidia || Some(device.uuid) == gpu))
    }

    pub fn device(self, api: Api) -> Result<Device> {
        open(self.listed(api).ok_or("the rig has no such device")?)
    }

    /// Registers `body` as a test of this rig.
    pub fn test<'a>(self, suite: &'a mut Suite, name: &str, body: fn(Self) -> Result) -> &'a mut Test {
        let test = suite.once(&format!("{name}::{}", self.name), move || body(self));
        test.needs(if self.system == System::Egl { Need::Egl } else { Need::Glx });
        if self.nvidia {
            test.needs(Need::Cuda).needs(Need::Nvrtc);
        }
        if (self.system, self.route) == (System::Glx, Route::GlObject) {
            // CUDA can refuse GLX's objects in a process that has used EGL.
            test.isolated();
        }
        if self.sides.contains(&Side::OpenCl) {
            // Each checker sees one API, so they get the rigs with CUDA and GL alone.
            test.needs(Need::OpenCl).needs(Need::Unchecked);
            test.only_if(!self.nvidia || self.listed(Api::OpenCl).is_some(), "no NVIDIA GPU under OpenCL");
        }
        test
    }

    /// A builder with the rig's CUDA and OpenCL devices alone.
    pub fn devices(self) -> Result<BridgeBuilder> {
        self.sides.iter().try_fold(Bridge::builder(), |builder, side| {
            Ok(match side {
                Side::OpenCl => builder.opencl(&self.device(Api::OpenCl)?),
                Side::Cuda => builder.cuda(&self.device(Api::Cuda)?),
                Side::Gl => builder,
            })
        })
    }

    pub fn with_gl(self, builder: BridgeBuilder) -> BridgeBuilder<WithGl> {
        if self.system == System::Egl { builder.headless_gl() } else { builder.glx() }
    }

    pub fn bridge(self) -> Result<Bridge> {
        Ok(self.with_gl(self.devices()?).route(self.route).build()?)
    }

    /// An endless walk over the sides that takes every ordered pair within seven steps.
    pub fn walk(self) -> impl Iterator<Item = Side> {
        let order: &[usize] = if self.sides.len() == 3 { &[0, 1, 2, 0, 2, 1] } else { &[0, 1] };
        order.iter().cycle().map(move |&at| self.sides[at])
    }
}

/// Compares whole arrays, and reports a difference briefly.
pub fn same<T: PartialEq + std::fmt::Debug>(
    seen: &[T],
    expected: &[T],
    when: impl std::fmt::Debug,
) -> Result {
    if seen == expected {
        return Ok(());
    }
    let wrong = || seen.iter().zip(expected).enumerate().filter(|(_, (a, b))| a != b);
    let (count, first, len, wanted) = (wrong().count(), wrong().next(), seen.len(), expected.len());
    Err(format!(
        "{when:?}: {count} of {len} (expected {wanted}) differ; (index, (seen, expected)) = {first:?}"
    )
    .into())
}

/// Requires a failure whose message has all of `words`.
#[track_caller]
pub fn refused<T>(result: gpu_interop::Result<T>, words: &[&str]) -> gpu_interop::Error {
    let error = result.err().expect("the call should fail");
    assert!(words.iter().all(|word| error.to_string().contains(word)), "{words:?} are not all in: {error}");
    error
}

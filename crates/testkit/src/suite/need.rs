//! What a test can ask of the machine, and whether this machine has it.

use std::env;

use crate::device::{self, Api, Device};
use crate::variables;

/// Something without which a test is skipped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// A CUDA device.
    Cuda,
    /// An OpenCL device.
    OpenCl,
    /// Real GPUs: all of the test's devices, or for a test that is handed none, any on the machine.
    Gpu,
    /// Double precision on the test's devices.
    F64,
    /// At least this many CUDA and OpenCL devices.
    Accelerators(usize),
    /// At least this much memory on each of the test's devices.
    MemoryGiB(u64),
    /// NVIDIA's run-time compiler, which works without a GPU.
    Nvrtc,
    /// The EGL loader.
    Egl,
    /// The GL loader and an X display.
    Glx,
    /// Open MPI's `mpirun`, and what gives it a private network.
    Mpi,
    /// This program on the `PATH`.
    Program(&'static str),
    /// No Oclgrind or compute-sanitizer: the test is too large for them, or faults on purpose.
    Unchecked,
    /// No earlier device is of the same model and API: the test is long, and a twin would add nothing to it.
    NoTwin,
}

/// Whether this process runs under Oclgrind or compute-sanitizer, where tests should be small.
pub fn checked() -> bool {
    env::var_os(variables::CHECKER).is_some()
}

impl Need {
    /// Whether a test that is handed no device would have this.
    pub fn is_met(self) -> bool {
        self.check(&[]).is_ok()
    }

    /// Says why a test on `devices` cannot have this.
    pub(super) fn check(self, devices: &[&Device]) -> Result<(), String> {
        let unless = |met: bool, why: &str| if met { Ok(()) } else { Err(why.to_owned()) };
        let any = |api| device::devices().iter().any(|device| device.api == api);
        match self {
            Self::Cuda => unless(any(Api::Cuda), "no CUDA device"),
            Self::OpenCl => unless(any(Api::OpenCl), "no OpenCL device"),
            Self::Gpu if devices.is_empty() => unless(device::devices().iter().any(|d| d.is_gpu), "no GPU"),
            Self::Gpu => unless(devices.iter().all(|device| device.is_gpu), "not a GPU"),
            Self::F64 => unless(devices.iter().all(|device| device.has_f64), "no f64"),
            Self::Accelerators(count) => unless(
                device::accelerators().len() >= count,
                &format!("needs {count} CUDA or OpenCL devices"),
            ),
            Self::MemoryGiB(size) => unless(
                devices.iter().all(|device| device.memory >= size << 30),
                &format!("needs {size} GiB of device memory"),
            ),
            Self::Nvrtc => gpu_sys::nvrtc::version().map(drop).map_err(|error| error.to_string()),
            Self::Egl => library("libEGL.so.1"),
            Self::Glx => unless(env::var_os("DISPLAY").is_some(), "no X display").and(library("libGL.so.1")),
            Self::Mpi => {
                ["mpirun", "unshare", "ip"].into_iter().try_for_each(|it| Self::Program(it).check(devices))
            }
            Self::Program(name) => unless(which::which(name).is_ok(), &format!("{name} is not installed")),
            Self::Unchecked => unless(!checked(), "not for checkers"),
            Self::NoTwin => {
                let first = |own: &Device| {
                    device::devices().iter().find(|it| (it.api, &it.model) == (own.api, &own.model))
                };
                unless(
                    devices.iter().all(|own| first(own).is_none_or(|it| it.name == own.name)),
                    "its twin runs this",
                )
            }
        }
    }

    /// Whether `required`, the value of [`variables::REQUIRE`], promises this.
    pub(super) fn is_promised_by(self, required: &str) -> bool {
        let driver = match self {
            Self::Cuda => "cuda",
            Self::OpenCl | Self::Accelerators(..=2) => "opencl",
            Self::Nvrtc => "nvrtc",
            Self::Egl => "egl",
            Self::Glx => "glx",
            Self::Mpi => "mpi",
            Self::Program(name) => name,
            _ => return false,
        };
        required.split(',').any(|name| name.trim() == driver)
    }
}

fn library(name: &str) -> Result<(), String> {
    // SAFETY: only the system's GL loaders are named here, and their initialisers have no preconditions.
    let library = unsafe { libloading::Library::new(name) }.map_err(|_| format!("no {name}"))?;
    // GL loaders register thread-local destructors, so they must stay mapped.
    std::mem::forget(library);
    Ok(())
}

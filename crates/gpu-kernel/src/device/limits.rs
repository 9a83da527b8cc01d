//! What a device has room for, so that a kernel past a limit is refused before any compiler runs.

use std::ops::RangeInclusive;

use gpu_mem::Device;
use gpu_sys::{Api, DeviceKind};

use crate::lang::c::{Features, Text};
use crate::tuning::{GROUP_STACK_BYTES, GROUP_THREADS, THREAD_PRIVATE_BYTES, USUAL_CONSTANT_BYTES};

const POCL: &str = "Portable Computing Language";
/// A checker, which should see the code that a GPU runs.
pub(super) const OCLGRIND: &str = "Oclgrind";
/// Those for which NVIDIA's compiler was seen to make a reciprocal by the same steps as `tdm_reciprocal`. A later GPU's estimates
/// may need others.
const SHORTCUT_ARCHITECTURES: RangeInclusive<(u32, u32)> = (7, 5)..=(12, 1);

#[derive(Debug, Clone, Copy)]
pub(super) struct Limits {
    /// The bytes of all arguments of a launch.
    pub parameters: usize,
    /// The bytes of all constants in the source.
    pub constants: usize,
    pub allocation: u64,
    pub threads: usize,
    pub is_gpu: bool,
    /// Whether threads should work together, in teams or to stage rows. On a CPU that gains nothing, and its barriers take
    /// long to compile.
    pub cooperates: bool,
    pub has_f64: bool,
    pub features: Features,
    /// Whether a work-group that has begun goes on while others wait for it. CUDA promises that, and in PoCL each has a
    /// thread of the system to itself. OpenCL does not.
    pub groups_progress: bool,
}

impl Limits {
    /// Those of an ordinary GPU.
    pub const USUAL: Self = Self {
        parameters: 4096,
        constants: USUAL_CONSTANT_BYTES,
        allocation: u64::MAX,
        threads: GROUP_THREADS,
        is_gpu: true,
        cooperates: true,
        has_f64: true,
        features: Features { atomics64: true, exact_division: true, shortcuts: true },
        groups_progress: true,
    };

    pub fn of(device: &Device) -> Self {
        let (info, atomics) = (device.info(), ["cl_khr_int64_base_atomics", "cl_khr_int64_extended_atomics"]);
        let listed = Self {
            allocation: info.max_allocation,
            threads: info.max_work_group_size,
            is_gpu: info.kind == DeviceKind::Gpu,
            cooperates: info.kind == DeviceKind::Gpu || info.platform == OCLGRIND,
            has_f64: info.f64,
            features: Features {
                atomics64: info.api != Api::OpenCl || atomics.iter().all(|name| info.has_extension(name)),
                exact_division: info.correctly_rounded_divide,
                shortcuts: info.compute_capability.is_some_and(|it| SHORTCUT_ARCHITECTURES.contains(&it)),
            },
            groups_progress: info.api == Api::Cuda
                || info.kind == DeviceKind::Cpu && info.platform == POCL && !info.is_modelled,
            ..Self::USUAL
        };
        match device.native() {
            #[cfg(feature = "cudarc")]
            gpu_mem::raw::NativeContext::Cuda(_) => {
                // CUDA 12.1 raised the limit from Volta on. The driver has no query for it.
                let is_raised = info.api_version >= (12, 1)
                    && info.compute_capability >= Some((7, 0))
                    && gpu_sys::nvrtc::version().is_ok_and(|version| version >= (12, 1));
                Self { parameters: if is_raised { 32_764 } else { 4096 }, ..listed }
            }
            #[cfg(feature = "opencl")]
            gpu_mem::raw::NativeContext::OpenCl(context) => {
                use gpu_sys::cl3::device::{
                    CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE, CL_DEVICE_MAX_PARAMETER_SIZE,
                };

                let ask = |which| {
                    let mut answer = 0u64;
                    let (to, unused) = ((&raw mut answer).cast(), std::ptr::null_mut());
                    // SAFETY: the device is the context's, and neither answer is longer than `answer`.
                    let asked =
                        unsafe { gpu_sys::cl!(clGetDeviceInfo(context.device(), which, 8, to, unused)) };
                    asked.ok().and_then(|()| usize::try_from(answer).ok())
                };
                Self {
                    parameters: ask(CL_DEVICE_MAX_PARAMETER_SIZE).unwrap_or(listed.parameters),
                    constants: ask(CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE).unwrap_or(listed.constants),
                    ..listed
                }
            }
            _ => listed,
        }
    }

    /// The most threads of a work-group, if the variables of each take from `least` to `most` bytes, as the compiler
    /// pleases.
    pub fn threads_with(&self, least: usize, most: usize) -> Result<usize, String> {
        // A GPU's driver reports what does not fit after all, but a CPU's would crash.
        let (needed, room) =
            if self.is_gpu { (least, THREAD_PRIVATE_BYTES) } else { (most, GROUP_STACK_BYTES / 2) };
        if needed > room {
            return Err(format!(
                "an item's variables take {needed} bytes, and the device has room for {room}"
            ));
        }
        Ok(if self.is_gpu { self.threads } else { self.threads.min(GROUP_STACK_BYTES / needed.max(1)) })
    }

    /// Whether it can run `text`, with this many bytes of parameters and in the largest table.
    pub fn allow(&self, text: &Text, parameters: usize, table: usize) -> Result<(), String> {
        Err(if text.needs_f64 && !self.has_f64 {
            "the kernel uses f64, which the device lacks".into()
        } else if text.needs_atomics64 && !self.features.atomics64 {
            "`Min` and `Max` bins of 64 bits need 64-bit atomics, which the device lacks".into()
        } else if parameters > self.parameters {
            let room = self.parameters;
            format!(
                "its arguments take {parameters} bytes, and the device has room for {room}: pass large values as a `&[T]`"
            )
        } else if table as u64 > self.allocation {
            format!("a constant takes {table} bytes, and the device allocates at most {}", self.allocation)
        } else {
            return Ok(());
        })
    }
}

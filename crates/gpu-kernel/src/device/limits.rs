//! What a device has room for, so that a kernel past a limit is refused before any compiler runs.

use gpu_mem::Device;
use gpu_sys::{DeviceInfo, DeviceKind};

use crate::tuning::{GROUP_STACK_BYTES, THREAD_PRIVATE_BYTES, USUAL_CONSTANT_BYTES};

#[derive(Debug, Clone, Copy)]
pub(super) struct Limits {
    /// The bytes of all arguments of a launch.
    pub parameters: usize,
    /// The bytes of all constants in the source.
    pub constants: usize,
}

impl Limits {
    /// Those of any GPU.
    pub const USUAL: Self = Self { parameters: 4096, constants: USUAL_CONSTANT_BYTES };

    pub fn of(device: &Device) -> Self {
        match device.native() {
            #[cfg(feature = "cudarc")]
            gpu_mem::raw::NativeContext::Cuda(context) => {
                // CUDA 12.1 raised the limit from Volta on. The driver has no query for it.
                let info = context.info();
                let is_raised = info.api_version >= (12, 1)
                    && info.compute_capability >= Some((7, 0))
                    && gpu_sys::nvrtc::version().is_ok_and(|version| version >= (12, 1));
                Self { parameters: if is_raised { 32_764 } else { 4096 }, ..Self::USUAL }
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
                    parameters: ask(CL_DEVICE_MAX_PARAMETER_SIZE).unwrap_or(Self::USUAL.parameters),
                    constants: ask(CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE).unwrap_or(Self::USUAL.constants),
                }
            }
            _ => Self::USUAL,
        }
    }
}

/// How many threads of a work-group have room for `bytes` of variables each.
pub(super) fn most_threads(info: &DeviceInfo, bytes: usize) -> usize {
    let room = if info.kind == DeviceKind::Gpu { usize::MAX } else { GROUP_STACK_BYTES / bytes.max(1) };
    info.max_work_group_size.min(room)
}

/// Why a thread cannot have its variables, which take from `least` to `most` bytes as the compiler pleases.
pub(super) fn lack_of_private_memory(info: &DeviceInfo, least: usize, most: usize) -> Option<String> {
    // A GPU's driver reports what does not fit after all, but a CPU's would crash.
    let (needed, room) = if info.kind == DeviceKind::Gpu {
        (least, THREAD_PRIVATE_BYTES)
    } else {
        (most, GROUP_STACK_BYTES / 2)
    };
    (needed > room)
        .then(|| format!("an item's variables take {needed} bytes, and the device has room for {room}"))
}

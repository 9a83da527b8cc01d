//! The devices that tests run on.

use std::env;
use std::sync::OnceLock;

use gpu_sys::{DeviceInfo, DeviceKind};
use serde::{Deserialize, Serialize};

use crate::variables;

/// How a device is reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    /// The host's own threads.
    Cpu,
    /// CUDA.
    Cuda,
    /// OpenCL.
    OpenCl,
}

impl Api {
    /// The word for it in device names.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Cuda => "cuda",
            Self::OpenCl => "opencl",
        }
    }
}

/// What a test knows of a device without opening it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Device {
    /// The name that opens it, such as `cuda:0`.
    pub name: String,
    /// The product name.
    pub model: String,
    /// How it is reached.
    pub api: Api,
    /// Whether it is a real GPU.
    pub is_gpu: bool,
    /// Whether it computes in `f64`.
    pub has_f64: bool,
    /// The words in which a kernel is refused for something that it lacks.
    pub lacks: Vec<String>,
    /// Its memory, in bytes.
    pub memory: u64,
    /// Its identity across APIs, if the driver gives one.
    pub uuid: Option<[u8; 16]>,
}

impl Device {
    fn new(info: &DeviceInfo) -> Self {
        let has_atomics =
            info.api != gpu_sys::Api::OpenCl || info.has_extension("cl_khr_int64_extended_atomics");
        let features = [
            (info.f64, "uses f64"),
            (info.denormals, "flushes denormals"),
            (info.correctly_rounded_divide, "cannot round division"),
            (has_atomics, "need 64-bit atomics"),
        ];
        Self {
            name: info.name(),
            model: info.model.clone(),
            api: match info.api {
                gpu_sys::Api::Cuda => Api::Cuda,
                gpu_sys::Api::OpenCl => Api::OpenCl,
                _ => Api::Cpu,
            },
            is_gpu: info.kind == DeviceKind::Gpu,
            has_f64: info.f64,
            lacks: features.into_iter().filter(|(has, _)| !has).map(|(_, words)| words.into()).collect(),
            memory: info.memory,
            uuid: info.uuid.map(|uuid| uuid.0),
        }
    }

    #[cfg(test)]
    pub(crate) fn host() -> Self {
        Self::new(&gpu_sys::devices(gpu_sys::Api::Cpu).unwrap()[0])
    }
}

/// Every device, the host first. In a child process this wakes no driver.
pub fn devices() -> &'static [Device] {
    static DEVICES: OnceLock<Vec<Device>> = OnceLock::new();
    DEVICES.get_or_init(|| match env::var(variables::INVENTORY) {
        Ok(json) => serde_json::from_str(&json).expect("the parent process wrote the inventory"),
        Err(_) => gpu_sys::inventory().devices.iter().map(Device::new).collect(),
    })
}

/// Every CUDA and OpenCL device.
pub fn accelerators() -> Vec<&'static Device> {
    devices().iter().filter(|device| device.api != Api::Cpu).collect()
}

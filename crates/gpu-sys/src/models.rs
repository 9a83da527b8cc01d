//! `TANDEM_MODEL`: hides what a device has beyond some other GPU, to show what would run there.
//!
//! The figures are those that the makers' drivers report.

use crate::{Api, DeviceInfo, Error, Result};

const VARIABLE: &str = "TANDEM_MODEL";

#[derive(Clone, Copy)]
struct Model {
    name: &'static str,
    api: Api,
    version: (u32, u32),
    f64: bool,
    denormals: bool,
    exact_division: bool,
    atomics64: bool,
    shares_host_memory: bool,
    threads: usize,
    local_memory: u64,
}

const RDNA: Model = Model {
    name: "amd-rdna",
    api: Api::OpenCl,
    version: (2, 0),
    f64: true,
    denormals: true,
    exact_division: true,
    atomics64: true,
    shares_host_memory: false,
    threads: 256,
    local_memory: 64 << 10,
};

const POLARIS: Model = Model {
    name: "amd-polaris",
    version: (1, 2),
    denormals: false,
    exact_division: false,
    local_memory: 32 << 10,
    ..RDNA
};

const MODELS: [Model; 5] = [
    RDNA,
    POLARIS,
    Model {
        name: "intel-xe",
        version: (3, 0),
        f64: false,
        exact_division: false,
        shares_host_memory: true,
        threads: 512,
        ..RDNA
    },
    Model {
        name: "apple",
        f64: false,
        atomics64: false,
        shares_host_memory: true,
        exact_division: true,
        ..POLARIS
    },
    Model {
        name: "jetson",
        api: Api::Cuda,
        version: (u32::MAX, 0),
        shares_host_memory: true,
        threads: 1024,
        ..RDNA
    },
];

/// Has the devices pose as the model that the variable names, if it is one of their interface.
pub(crate) fn apply(devices: &mut [DeviceInfo]) -> Result<()> {
    let Some(name) = std::env::var_os(VARIABLE).filter(|name| !name.is_empty()) else { return Ok(()) };
    let model = MODELS.iter().find(|model| model.name == name).ok_or_else(|| Error::Unavailable {
        what: VARIABLE,
        reason: format!("`{}` is none of {}", name.display(), MODELS.map(|model| model.name).join(", ")),
        remedy: "correct it or unset it",
    })?;
    for device in devices.iter_mut().filter(|device| device.api == model.api) {
        device.model += &format!(", as {}", model.name);
        device.api_version = device.api_version.min(model.version);
        device.f64 &= model.f64;
        device.denormals &= model.denormals;
        device.correctly_rounded_divide &= model.exact_division;
        device.max_work_group_size = device.max_work_group_size.min(model.threads);
        device.local_memory = device.local_memory.min(model.local_memory);
        device.extensions.retain(|name| {
            (model.f64 || name != "cl_khr_fp64") && (model.atomics64 || !name.starts_with("cl_khr_int64_"))
        });
        (device.shares_host_memory, device.has_watchdog, device.is_modelled) =
            (model.shares_host_memory, true, true);
    }
    Ok(())
}

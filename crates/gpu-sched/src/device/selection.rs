//! Which devices a scheduler uses: a list of names, or the default.

use gpu_mem::gpu_sys;
use gpu_mem::{Api, DeviceInfo, DeviceKind};

use crate::{Error, Result};

/// The devices of a list such as `cpu,cuda,opencl:1`, in its order. Only the drivers named are started.
pub(crate) fn listed(list: &str) -> Result<Vec<Option<&'static DeviceInfo>>> {
    let mut chosen = Vec::new();
    for name in list.split(',').map(str::trim) {
        for device in
            named(name).map_err(|problem| Error::settings(format!("`{name}` in `{list}`: {problem}")))?
        {
            if chosen.contains(&device) {
                let name = device.map_or("cpu".into(), DeviceInfo::name);
                return Err(Error::settings(format!("`{list}` names {name} twice")));
            }
            chosen.push(device);
        }
    }
    Ok(chosen)
}

/// `None` stands for the CPU threads.
fn named(name: &str) -> Result<Vec<Option<&'static DeviceInfo>>, String> {
    let all = |api| usable(api).map(|all| all.iter().map(Some).collect());
    match name {
        "cpu" => Ok(vec![None]),
        "cuda" => all(Api::Cuda),
        "opencl" => all(Api::OpenCl),
        _ if name.starts_with("cuda:") || name.starts_with("opencl:") => {
            let device = gpu_mem::__private::find(name).map_err(|problem| problem.to_string())?;
            usable(device.api).map(|_| vec![Some(device)])
        }
        _ => Err("a device is `cpu`, `cuda`, `cuda:N`, `opencl` or `opencl:N`".into()),
    }
}

/// The devices of an API. Another crate may have turned on a back end of gpu-sys that this one lacks.
fn usable(api: Api) -> Result<&'static [DeviceInfo], String> {
    let built = [(Api::Cuda, cfg!(feature = "cudarc")), (Api::OpenCl, cfg!(feature = "opencl"))];
    if !built.contains(&(api, true)) {
        return Err(format!("gpu-sched was built without the `{api}` feature"));
    }
    gpu_sys::devices(api).map_err(|problem| problem.to_string())
}

/// Every GPU and accelerator once, and notes on what was left out or is missing. It starts all drivers.
pub(crate) fn default() -> (Vec<&'static DeviceInfo>, Vec<String>) {
    let (mut found, mut notes) = (Vec::new(), Vec::new());
    for api in [Api::Cuda, Api::OpenCl] {
        match usable(api) {
            Ok(devices) => found.extend(devices),
            Err(problem) => notes.push(problem),
        }
    }
    // Without a compiler for it, CUDA must not displace the same GPU's OpenCL.
    #[cfg(feature = "cudarc")]
    found.retain(|device: &&DeviceInfo| {
        let gpu = device.compute_capability.filter(|_| device.api == Api::Cuda);
        let problem = gpu.and_then(|gpu| gpu_sys::nvrtc::supports(gpu).err());
        problem.map(|problem| notes.push(format!("{device} is left out: {problem}"))).is_none()
    });
    let mut used: Vec<&DeviceInfo> = Vec::new();
    for device in found {
        match used.iter().find(|other| other.is_same_hardware(device)) {
            Some(twin) => notes.push(format!("{device} is left out: it is {} again", twin.name())),
            None if device.kind == DeviceKind::Cpu => {
                notes.push(format!("{device} is left out: it would compete with the CPU threads"));
            }
            None => used.push(device),
        }
    }
    (used, notes)
}

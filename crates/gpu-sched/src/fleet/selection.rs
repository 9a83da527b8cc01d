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
    let (api, index) = name.split_once(':').map_or((name, None), |(api, index)| (api, Some(index)));
    let (api, index) = match (api, index.map(str::parse::<usize>).transpose()) {
        ("cpu", Ok(None)) => return Ok(vec![None]),
        ("cuda", Ok(index)) => (Api::Cuda, index),
        ("opencl", Ok(index)) => (Api::OpenCl, index),
        _ => return Err("a device is `cpu`, `cuda`, `cuda:N`, `opencl` or `opencl:N`".into()),
    };
    let all = gpu_sys::devices(api).map_err(|problem| problem.to_string())?;
    match index.map(|index| all.get(index)) {
        None => Ok(all.iter().map(Some).collect()),
        Some(Some(device)) => Ok(vec![Some(device)]),
        Some(None) => {
            let found: Vec<_> = all.iter().map(ToString::to_string).collect();
            Err(format!("there is no such device, only {}", found.join(", ")))
        }
    }
}

/// Every GPU and accelerator once, and notes on what was left out or is missing. It starts all drivers.
pub(crate) fn default() -> (Vec<&'static DeviceInfo>, Vec<String>) {
    let (mut found, mut notes) = (Vec::new(), Vec::new());
    // Without its compiler, CUDA must not displace the same GPU's OpenCL.
    #[cfg(feature = "cuda")]
    let compiler = gpu_sys::devices(Api::Cuda).and_then(|_| gpu_sys::nvrtc::version().map(drop));
    #[cfg(not(feature = "cuda"))]
    let compiler = Ok(());
    for devices in [compiler.and_then(|()| gpu_sys::devices(Api::Cuda)), gpu_sys::devices(Api::OpenCl)] {
        match devices {
            Ok(devices) => found.extend(devices),
            Err(problem) => notes.push(problem.to_string()),
        }
    }
    let mut used: Vec<&DeviceInfo> = Vec::new();
    for device in found {
        match used.iter().find(|other| device.uuid.is_some() && other.uuid == device.uuid) {
            Some(twin) => notes.push(format!("{device} is left out: it is {} again", twin.name())),
            None if device.kind == DeviceKind::Cpu => {
                notes.push(format!("{device} is left out: it would compete with the CPU threads"));
            }
            None => used.push(device),
        }
    }
    (used, notes)
}

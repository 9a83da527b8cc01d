//! The list of devices, and of the reasons why an interface has none.

use std::sync::OnceLock;

use crate::{Api, DeviceInfo, Error, Result};

/// Every device of the machine.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Inventory {
    /// The host, then the CUDA devices, then the OpenCL devices.
    pub devices: Vec<DeviceInfo>,
    /// One [`Error::Unavailable`] for each library that cannot be used, with the remedy.
    pub problems: Vec<Error>,
}

/// Starts every driver and lists what it offers.
pub fn inventory() -> Inventory {
    let mut found = Inventory { devices: Vec::new(), problems: Vec::new() };
    for api in [Api::Cpu, Api::Cuda, Api::OpenCl] {
        match devices(api) {
            Ok(devices) => found.devices.extend_from_slice(devices),
            Err(problem) => found.problems.push(problem),
        }
    }
    #[cfg(feature = "cudarc")]
    if devices(Api::Cuda).is_ok() {
        found.problems.extend(crate::nvrtc::version().err());
    }
    found
}

/// The devices of one interface, never none. Only that interface's driver is started, once per process.
pub fn devices(api: Api) -> Result<&'static [DeviceInfo]> {
    static HOST: OnceLock<DeviceInfo> = OnceLock::new();
    match api {
        Api::Cpu => Ok(std::slice::from_ref(HOST.get_or_init(crate::host::describe))),
        #[cfg(feature = "cudarc")]
        Api::Cuda => crate::cuda::devices(),
        #[cfg(not(feature = "cudarc"))]
        Api::Cuda => Err(left_out("CUDA", "build with the `cuda` feature")),
        #[cfg(feature = "opencl")]
        Api::OpenCl => crate::opencl::devices(),
        #[cfg(not(feature = "opencl"))]
        Api::OpenCl => Err(left_out("OpenCL", "build with the `opencl` feature")),
    }
}

#[cfg(not(all(feature = "cudarc", feature = "opencl")))]
fn left_out(what: &'static str, remedy: &'static str) -> Error {
    Error::Unavailable { what, reason: "this program was built without it".into(), remedy }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_interface_has_devices_or_a_remedy() {
        for api in [Api::Cpu, Api::Cuda, Api::OpenCl] {
            match devices(api) {
                Ok(found) => {
                    assert!(!found.is_empty());
                    assert!(
                        found.iter().enumerate().all(|(i, d)| d.index == i && d.api == api && d.memory > 0)
                    );
                }
                Err(problem) => assert!(matches!(problem, Error::Unavailable { .. }), "{problem}"),
            }
        }
    }
}

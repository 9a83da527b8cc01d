//! Finding and describing OpenCL devices.

use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::Ordering;

use cl3::device::*;
use cl3::error_codes::CL_PLATFORM_NOT_FOUND_KHR;
use cl3::platform::CL_PLATFORM_NAME;
use cl3::types::{cl_device_id, cl_platform_id};

use super::call::{self, ONE_AT_A_TIME};
use super::driver_list;
use crate::error::c_text;
use crate::info::{cores_per_multiprocessor, pci_address};
use crate::{Api, DeviceInfo, DeviceKind, Error, Result, Uuid, cl};

const INSTALL_A_DRIVER: &str = "install your GPU's OpenCL driver, or `pocl-opencl-icd` for the CPU; NVIDIA's needs \
                                the line `libnvidia-opencl.so.1` in /etc/OpenCL/vendors/nvidia.icd";

#[derive(Default)]
struct Found {
    infos: Vec<DeviceInfo>,
    handles: Vec<(cl_platform_id, cl_device_id)>,
}

// SAFETY: platforms and root devices live as long as the process, and any thread may use them.
unsafe impl Send for Found {}
// SAFETY: as for `Send`.
unsafe impl Sync for Found {}

/// PoCL's first enumeration races with itself, so there is one per process.
fn found() -> Result<&'static Found> {
    static FOUND: OnceLock<Result<Found>> = OnceLock::new();
    crate::process::start_once(&FOUND, || driver_list::kept_whole(enumerate))
}

pub(crate) fn info(index: usize) -> Result<&'static DeviceInfo> {
    crate::info::pick(Api::OpenCl, devices()?, index)
}

pub(crate) fn devices() -> Result<&'static [DeviceInfo]> {
    Ok(&found()?.infos)
}

/// The platform and device handles of `opencl:index`.
pub fn handles(index: usize) -> Result<(cl_platform_id, cl_device_id)> {
    info(index)?;
    Ok(found()?.handles[index])
}

pub(super) fn index_of(device: cl_device_id) -> Result<usize> {
    let index = found()?.handles.iter().position(|handles| handles.1 == device);
    index.ok_or_else(|| Error::Invalid("the OpenCL device is a sub-device, or older than OpenCL 1.2".into()))
}

fn list<T>(get: impl Fn(u32, *mut *mut T, *mut u32) -> Result<()>) -> Result<Vec<*mut T>> {
    let mut count = 0;
    get(0, null_mut(), &mut count)?;
    let mut handles = vec![null_mut(); count as usize];
    if count > 0 {
        get(count, handles.as_mut_ptr(), null_mut())?;
    }
    Ok(handles)
}

fn enumerate() -> Result<Found> {
    let unavailable = |reason| Error::Unavailable { what: "OpenCL", reason, remedy: INSTALL_A_DRIVER };
    // SAFETY: `list` passes room for as many handles as it says.
    let platforms = match list(|room, out, count| unsafe { cl!(clGetPlatformIDs(room, out, count)) }) {
        Err(Error::Call { code: CL_PLATFORM_NOT_FOUND_KHR, .. }) => Vec::new(),
        Err(error @ Error::Call { .. }) => return Err(unavailable(error.to_string())),
        other => other?,
    };
    let (mut found, mut reason) = (Found::default(), "no driver (ICD) is registered".to_owned());
    // One broken platform or device must not hide the others.
    for platform in platforms {
        // SAFETY: the platform is the loader's, and `bytes` passes room for as much as it says.
        let name = call::bytes(|n, to, len| unsafe {
            cl!(clGetPlatformInfo(platform, CL_PLATFORM_NAME, n, to, len))
        });
        let name = c_text(&name.unwrap_or_default());
        ONE_AT_A_TIME.fetch_or(name == "Oclgrind", Ordering::Relaxed);
        reason = format!("the platform {name} has no device");
        // SAFETY: as above.
        let devices =
            list(|n, to, count| unsafe { cl!(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, n, to, count)) });
        for device in devices.unwrap_or_default() {
            match describe(Properties(device), &name, found.infos.len()) {
                Ok(info) if info.api_version < (1, 2) => {
                    reason = format!("{} is older than OpenCL 1.2", info.model)
                }
                Ok(info) => {
                    found.infos.push(info);
                    found.handles.push((platform, device));
                }
                Err(error) => reason = format!("a device of {name} did not answer: {error}"),
            }
        }
    }
    crate::models::apply(&mut found.infos)?;
    if found.infos.is_empty() { Err(unavailable(reason)) } else { Ok(found) }
}

struct Properties(cl_device_id);

impl Properties {
    fn value<T: Default>(&self, which: u32) -> Result<T> {
        // SAFETY: the device is the platform's, and `value` passes room for as much as it says.
        call::value(|n, to, len| unsafe { cl!(clGetDeviceInfo(self.0, which, n, to, len)) })
    }

    /// By the standard extension, or else by NVIDIA's or AMD's.
    fn pci_address(&self, has: impl Fn(&str) -> bool) -> Option<[u32; 4]> {
        const DOMAIN_NV: u32 = 0x400A;
        const PCIE_AMD: u8 = 1;
        if has("cl_khr_pci_bus_info") {
            self.value(CL_DEVICE_PCI_BUS_INFO_KHR).ok()
        } else if has("cl_nv_device_attribute_query") {
            let [domain, bus, slot] = [DOMAIN_NV, CL_DEVICE_PCI_BUS_ID_NV, CL_DEVICE_PCI_SLOT_ID_NV]
                .map(|it| self.value::<u32>(it).ok());
            Some([domain.unwrap_or(0), bus?, slot? >> 3, slot? & 7])
        } else if has("cl_amd_device_attribute_query") {
            let [kind, .., bus, device, function] = self.value::<[u8; 24]>(CL_DEVICE_TOPOLOGY_AMD).ok()?;
            (kind == PCIE_AMD).then(|| [0, bus, device, function].map(u32::from))
        } else {
            None
        }
    }

    fn text(&self, which: u32) -> Result<String> {
        // SAFETY: the device is the platform's, and `bytes` passes room for as much as it says.
        call::bytes(|n, to, len| unsafe { cl!(clGetDeviceInfo(self.0, which, n, to, len)) })
            .map(|text| c_text(&text))
    }
}

/// Reads `OpenCL 3.0 CUDA` as `(3, 0)`.
fn parse_version(text: &str) -> Option<(u32, u32)> {
    let (major, minor) = text.split_whitespace().nth(1)?.split_once('.')?;
    Some((major.parse().ok()?, minor.parse().ok()?))
}

fn describe(device: Properties, platform: &str, index: usize) -> Result<DeviceInfo> {
    let extensions: Vec<String> =
        device.text(CL_DEVICE_EXTENSIONS)?.split_whitespace().map(String::from).collect();
    let has = |name: &str| extensions.iter().any(|listed| listed == name);
    let kind = match device.value::<u64>(CL_DEVICE_TYPE)? & !CL_DEVICE_TYPE_DEFAULT {
        CL_DEVICE_TYPE_CPU => DeviceKind::Cpu,
        CL_DEVICE_TYPE_GPU => DeviceKind::Gpu,
        _ => DeviceKind::Other,
    };
    let compute_capability = match has("cl_nv_device_attribute_query") {
        true => Some((
            device.value(CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV)?,
            device.value(CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV)?,
        )),
        false => None,
    };
    let compute_units: u32 = device.value(CL_DEVICE_MAX_COMPUTE_UNITS)?;
    let cores_each =
        if kind == DeviceKind::Cpu { Some(1) } else { compute_capability.and_then(cores_per_multiprocessor) };
    let uuid = has("cl_khr_device_uuid").then(|| device.value(CL_DEVICE_UUID_KHR)).and_then(Result::ok);
    let single: u64 = device.value(CL_DEVICE_SINGLE_FP_CONFIG)?;
    Ok(DeviceInfo {
        api: Api::OpenCl,
        index,
        model: device.text(CL_DEVICE_NAME)?,
        vendor: device.text(CL_DEVICE_VENDOR)?,
        platform: platform.to_owned(),
        kind,
        uuid: uuid.filter(|bytes| *bytes != [0; 16]).map(Uuid),
        pci_address: device.pci_address(has).map(pci_address),
        memory: device.value(CL_DEVICE_GLOBAL_MEM_SIZE)?,
        shares_host_memory: device.value::<u32>(CL_DEVICE_HOST_UNIFIED_MEMORY).is_ok_and(|it| it != 0),
        // Only NVIDIA's driver tells. The others' GPUs have one on every desktop system.
        has_watchdog: kind == DeviceKind::Gpu
            && (compute_capability.is_none() || device.value(CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV) != Ok(0u32)),
        max_allocation: device.value(CL_DEVICE_MAX_MEM_ALLOC_SIZE)?,
        base_alignment: device.value::<u32>(CL_DEVICE_MEM_BASE_ADDR_ALIGN)? as usize / 8,
        compute_units,
        cores: cores_each.map(|cores| cores * compute_units),
        api_version: parse_version(&device.text(CL_DEVICE_VERSION)?).unwrap_or_default(),
        driver_version: device.text(CL_DRIVER_VERSION)?,
        compute_capability,
        f64: has("cl_khr_fp64"),
        denormals: single & CL_FP_DENORM != 0,
        correctly_rounded_divide: single & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0,
        max_work_group_size: device.value(CL_DEVICE_MAX_WORK_GROUP_SIZE)?,
        local_memory: device.value(CL_DEVICE_LOCAL_MEM_SIZE)?,
        extensions,
        is_modelled: false,
    })
}

#[cfg(test)]
mod tests {
    use super::parse_version;

    #[test]
    fn versions_are_read_whatever_follows_them() {
        assert_eq!(parse_version("OpenCL 3.0 CUDA"), Some((3, 0)));
        assert_eq!(parse_version("OpenCL 1.2 (Oclgrind 21.10)"), Some((1, 2)));
        assert_eq!(parse_version("OpenCL"), None);
    }
}

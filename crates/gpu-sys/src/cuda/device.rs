//! Finding and describing CUDA devices.

use std::sync::OnceLock;

use cudarc::driver::sys::{CUdevice, CUdevice_attribute::*};

use crate::error::c_text;
use crate::info::{cores_per_multiprocessor, pci_address};
use crate::{Api, DeviceInfo, DeviceKind, Error, Result, Uuid, cu};

const OLDEST_DRIVER: (u32, u32) = (12, 0);

pub(crate) fn info(index: usize) -> Result<&'static DeviceInfo> {
    crate::info::pick(Api::Cuda, devices()?, index)
}

pub(crate) fn devices() -> Result<&'static [DeviceInfo]> {
    static FOUND: OnceLock<Result<Vec<DeviceInfo>>> = OnceLock::new();
    Ok(crate::process::start_once(&FOUND, || enumerate().map_err(explain))?)
}

fn explain(error: Error) -> Error {
    let remedy = match &error {
        Error::Call { code: 100, .. } => "check `nvidia-smi` and CUDA_VISIBLE_DEVICES",
        Error::Call { code: 34, .. } => "take the CUDA toolkit's `stubs` folder off the library path",
        Error::Call { code: 803 | 804, .. } => {
            "the driver's library and kernel module differ: reboot or reinstall it"
        }
        Error::Call { .. } => "check that `nvidia-smi` works",
        _ => return error,
    };
    Error::Unavailable { what: "CUDA", reason: error.to_string(), remedy }
}

fn enumerate() -> Result<Vec<DeviceInfo>> {
    let (mut version, mut count) = (0, 0);
    // SAFETY: each call only stores an integer.
    unsafe {
        cu!(cuInit(0))?;
        cu!(cuDriverGetVersion(&mut version))?;
        cu!(cuDeviceGetCount(&mut count))?;
    }
    let version @ (major, minor) = (version as u32 / 1000, version as u32 % 1000 / 10);
    if version < OLDEST_DRIVER {
        let reason = format!("the driver supports only CUDA {major}.{minor}");
        return Err(Error::Unavailable {
            what: "CUDA",
            reason,
            remedy: "install NVIDIA's driver 525 or later",
        });
    }
    if count == 0 {
        super::check("cuDeviceGetCount", 100)?;
    }
    let mut devices = (0..count).map(|ordinal| describe(ordinal, version)).collect::<Result<Vec<_>>>()?;
    crate::models::apply(&mut devices).map(|()| devices)
}

fn describe(ordinal: i32, api_version: (u32, u32)) -> Result<DeviceInfo> {
    let (mut device, mut name, mut uuid, mut memory) = (0, [0u8; 256], [0u8; 16], 0);
    // SAFETY: each output has the size that its call writes.
    unsafe {
        cu!(cuDeviceGet(&mut device, ordinal))?;
        cu!(cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32, device))?;
        cu!(extern cuDeviceGetUuid_v2(&mut uuid => *mut [u8; 16], device => CUdevice))?;
        cu!(cuDeviceTotalMem_v2(&mut memory, device))?;
    }
    let attribute = |which| {
        let mut value = 0;
        // SAFETY: the call stores one integer.
        unsafe { cu!(cuDeviceGetAttribute(&mut value, which, device)) }.map(|()| value as u32)
    };
    let capability = (
        attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
        attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
    );
    let compute_units = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
    Ok(DeviceInfo {
        api: Api::Cuda,
        index: ordinal as usize,
        model: c_text(&name),
        vendor: "NVIDIA Corporation".into(),
        platform: String::new(),
        kind: DeviceKind::Gpu,
        uuid: Some(Uuid(uuid)),
        pci_address: Some(pci_address([
            attribute(CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID)?,
            attribute(CU_DEVICE_ATTRIBUTE_PCI_BUS_ID)?,
            attribute(CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID)?,
            0,
        ])),
        memory: memory as u64,
        shares_host_memory: attribute(CU_DEVICE_ATTRIBUTE_INTEGRATED)? != 0,
        has_watchdog: attribute(CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT)? != 0,
        max_allocation: memory as u64,
        base_alignment: 256,
        compute_units,
        cores: cores_per_multiprocessor(capability).map(|cores| cores * compute_units),
        api_version,
        driver_version: format!("CUDA {}.{}", api_version.0, api_version.1),
        compute_capability: Some(capability),
        f64: true,
        denormals: true,
        correctly_rounded_divide: true,
        max_work_group_size: attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)? as usize,
        local_memory: attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?.into(),
        extensions: Vec::new(),
        is_modelled: false,
    })
}

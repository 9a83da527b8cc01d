//! The host described as a device.

use crate::{Api, DeviceInfo, DeviceKind};

pub(crate) fn describe() -> DeviceInfo {
    let threads = std::thread::available_parallelism().map_or(1, |n| n.get() as u32);
    let cpu = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let memory = std::fs::read_to_string("/proc/meminfo").unwrap_or_default();
    // Where the system does not say, the allocator alone decides what fits.
    let memory = field(&memory, "MemTotal")
        .and_then(|text| text.strip_suffix(" kB")?.parse::<u64>().ok())
        .map_or(isize::MAX as u64, |kib| kib * 1024);
    DeviceInfo {
        api: Api::Cpu,
        index: 0,
        model: field(&cpu, "model name").unwrap_or(std::env::consts::ARCH).to_owned(),
        vendor: field(&cpu, "vendor_id").unwrap_or_default().to_owned(),
        platform: String::new(),
        kind: DeviceKind::Cpu,
        uuid: None,
        memory,
        max_allocation: memory,
        base_alignment: 4096,
        compute_units: threads,
        cores: Some(threads),
        api_version: (0, 0),
        driver_version: String::new(),
        compute_capability: None,
        f64: true,
        denormals: true,
        correctly_rounded_divide: true,
        max_work_group_size: 1,
        local_memory: 0,
        extensions: Vec::new(),
    }
}

fn field<'a>(table: &'a str, key: &str) -> Option<&'a str> {
    let mut rows = table.lines().filter_map(|line| line.split_once(':'));
    rows.find(|(name, _)| name.trim() == key).map(|(_, value)| value.trim())
}

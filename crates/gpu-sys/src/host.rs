//! The host described as a device.

use sysinfo::{CpuRefreshKind, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::{Api, DeviceInfo, DeviceKind};

/// What host memory is aligned to, and sized in, for a device to use it in place. Intel and AMD ask for 4 KiB, and Apple for
/// one of its larger pages.
pub const PAGE: usize = if cfg!(target_vendor = "apple") { 16 << 10 } else { 4 << 10 };

/// The bytes of host memory that this process may use, within the limits of its cgroup.
#[derive(Clone, Copy, Debug)]
pub struct Memory {
    /// In all.
    pub total: u64,
    /// Those that are free now, or only cache files.
    pub left: u64,
}

impl Memory {
    /// Asks the system. `None` if it does not say.
    pub fn now() -> Option<Self> {
        let (mut system, process) = (System::new().ok()?, sysinfo::get_current_pid().ok()?);
        system.refresh_memory();
        let nothing = ProcessRefreshKind::nothing().without_tasks();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[process]), false, nothing);
        let (mut total, mut left) = (system.total_memory(), system.available_memory());
        if let Some(group) = system.process(process).and_then(sysinfo::Process::cgroup_limits) {
            total = total.min(group.total_memory);
            left = left.min(total.saturating_sub(group.rss));
        }
        (total > 0).then_some(Self { total, left })
    }
}

pub(crate) fn describe() -> DeviceInfo {
    let threads = std::thread::available_parallelism().map_or(1, |n| n.get() as u32);
    let system =
        System::new_with_specifics(sysinfo::RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
    let cpu = system.as_ref().ok().and_then(|system| system.cpus().first());
    // Where the system does not say, the allocator alone decides what fits.
    let memory = Memory::now().map_or(isize::MAX as u64, |memory| memory.total);
    DeviceInfo {
        api: Api::Cpu,
        index: 0,
        model: cpu
            .map(|it| it.brand())
            .filter(|it| !it.is_empty())
            .unwrap_or(std::env::consts::ARCH)
            .to_owned(),
        vendor: cpu.map_or("", |it| it.vendor_id()).to_owned(),
        platform: String::new(),
        kind: DeviceKind::Cpu,
        uuid: None,
        pci_address: None,
        memory,
        shares_host_memory: true,
        has_watchdog: false,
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
        is_modelled: false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn this_process_takes_up_some_of_the_memory() {
        let Memory { total, left } = Memory::now().unwrap();
        assert!(0 < left && left < total && total < 1 << 50, "{left} of {total}");
    }
}

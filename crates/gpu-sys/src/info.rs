//! The facts known about one device.

use std::fmt;

/// The interface through which a device is reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Api {
    /// The host's own threads and memory.
    Cpu,
    /// NVIDIA's driver API.
    Cuda,
    /// OpenCL 1.2 to 3.0.
    OpenCl,
}

impl fmt::Display for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Cpu => "cpu",
            Self::Cuda => "cuda",
            Self::OpenCl => "opencl",
        })
    }
}

/// The sort of hardware behind a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceKind {
    /// The host's processor, directly or through a driver such as PoCL.
    Cpu,
    /// A graphics processor.
    Gpu,
    /// Another accelerator, or a simulator.
    Other,
}

/// A device's identity, which is the same in every API that reaches it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Uuid(pub [u8; 16]);

impl fmt::Display for Uuid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (i, byte) in self.0.iter().enumerate() {
            write!(f, "{}{byte:02x}", if matches!(i, 4 | 6 | 8 | 10) { "-" } else { "" })?;
        }
        Ok(())
    }
}

/// What a driver says about one device. Sizes are in bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The interface that reaches it.
    pub api: Api,
    /// Its position among that interface's devices.
    pub index: usize,
    /// The product, such as `NVIDIA H100`.
    pub model: String,
    /// The maker's name.
    pub vendor: String,
    /// The OpenCL platform's name; empty for other interfaces.
    pub platform: String,
    /// The sort of hardware.
    pub kind: DeviceKind,
    /// Its identity across interfaces, if the driver gives one.
    pub uuid: Option<Uuid>,
    /// Its place on the PCI bus, such as `0000:01:00.0`, if the driver gives one.
    #[doc(hidden)]
    pub pci_address: Option<String>,
    /// The size of its memory. The host's is what this process may use.
    pub memory: u64,
    /// Whether that memory is the host's, as with integrated graphics.
    #[doc(hidden)]
    pub shares_host_memory: bool,
    /// Whether the system may reset it if a kernel runs for long, as it does with a GPU that drives a display.
    #[doc(hidden)]
    pub has_watchdog: bool,
    /// The largest single allocation.
    pub max_allocation: u64,
    /// The alignment of every allocation, and the one an OpenCL sub-buffer needs.
    pub base_alignment: usize,
    /// Multiprocessors on an NVIDIA GPU, hardware threads on a CPU.
    pub compute_units: u32,
    /// The cores that the compute units stand for, where that is known.
    pub cores: Option<u32>,
    /// The CUDA version that the driver supports, or the device's OpenCL version; `(0, 0)` for the host.
    pub api_version: (u32, u32),
    /// The driver's own version text.
    pub driver_version: String,
    /// The architecture of an NVIDIA GPU, through either interface.
    pub compute_capability: Option<(u32, u32)>,
    /// Whether it computes in `f64`.
    pub f64: bool,
    /// Whether `f32` denormals are kept.
    pub denormals: bool,
    /// Whether `f32` division and square root can be correctly rounded.
    pub correctly_rounded_divide: bool,
    /// The most items in a work-group, or threads in a block.
    pub max_work_group_size: usize,
    /// The local (shared) memory of one work-group.
    pub local_memory: u64,
    /// The OpenCL extensions it lists.
    pub extensions: Vec<String>,
    /// Whether `TANDEM_MODEL` has made it pose as another device.
    #[doc(hidden)]
    pub is_modelled: bool,
}

impl DeviceInfo {
    /// The name that selects this device: `cpu`, `cuda:0`, `opencl:1`.
    pub fn name(&self) -> String {
        match self.api {
            Api::Cpu => self.api.to_string(),
            api => format!("{api}:{}", self.index),
        }
    }

    /// Whether their UUIDs or PCI addresses show that both are one piece of hardware, perhaps through two drivers.
    #[doc(hidden)]
    pub fn is_same_hardware(&self, other: &Self) -> bool {
        match self.uuid.zip(other.uuid) {
            Some((ours, theirs)) if ours == theirs => true,
            // The parts of one card have one address. Only NVIDIA's drivers agree with one another on UUIDs.
            Some(_) if (self.api, &self.platform) == (other.api, &other.platform) => false,
            Some(_) if self.compute_capability.is_some() && other.compute_capability.is_some() => false,
            _ => self.pci_address.is_some() && self.pci_address == other.pci_address,
        }
    }

    /// Whether the device lists an OpenCL extension.
    pub fn has_extension(&self, name: &str) -> bool {
        self.extensions.iter().any(|listed| listed == name)
    }
}

impl fmt::Display for DeviceInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.name(), self.model)
    }
}

#[cfg(any(feature = "cudarc", feature = "opencl"))]
pub(crate) fn pci_address([domain, bus, device, function]: [u32; 4]) -> String {
    format!("{domain:04x}:{bus:02x}:{device:02x}.{function:x}")
}

/// The `f32` cores in one NVIDIA multiprocessor.
#[cfg(any(feature = "cudarc", feature = "opencl"))]
pub(crate) fn cores_per_multiprocessor(compute_capability: (u32, u32)) -> Option<u32> {
    match compute_capability {
        (3, _) => Some(192),
        (6, 0) | (7, _) | (8, 0) => Some(64),
        (5..=12, _) => Some(128),
        _ => None,
    }
}

/// The device at `index` among `all` of one interface.
#[cfg(any(feature = "cudarc", feature = "opencl"))]
pub(crate) fn pick(api: Api, all: &[DeviceInfo], index: usize) -> crate::Result<&DeviceInfo> {
    all.get(index).ok_or_else(|| {
        crate::Error::Invalid(format!("there is no {api}:{index}; {api} has {} device(s)", all.len()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hardware_is_known_by_its_uuid_or_else_its_address() {
        let device = |uuid: u8, address: &str, is_nvidia: bool| DeviceInfo {
            uuid: (uuid > 0).then_some(Uuid([uuid; 16])),
            pci_address: (!address.is_empty()).then(|| address.into()),
            compute_capability: is_nvidia.then_some((6, 1)),
            ..crate::host::describe()
        };
        for (one, other, are_same) in [
            (device(1, "", true), device(1, "a", true), true),
            (device(1, "a", true), device(0, "a", true), true),
            (device(1, "a", true), device(2, "a", true), false),
            (device(1, "a", false), device(2, "a", false), false),
            (device(1, "a", false), DeviceInfo { api: Api::OpenCl, ..device(2, "a", false) }, true),
            (device(0, "a", false), device(0, "b", false), false),
            (device(0, "", false), device(0, "", false), false),
        ] {
            assert_eq!(
                [one.is_same_hardware(&other), other.is_same_hardware(&one)],
                [are_same; 2],
                "{one:?} {other:?}"
            );
        }
    }

    #[test]
    fn a_uuid_prints_in_the_usual_groups() {
        let uuid = Uuid(std::array::from_fn(|i| i as u8 * 17));
        assert_eq!(uuid.to_string(), "00112233-4455-6677-8899-aabbccddeeff");
    }
}

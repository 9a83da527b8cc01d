//! What can go wrong, shaped by what the caller can do about it.

use std::fmt;

use gpu_sys::{DeviceInfo, Failure};

/// The result of a memory operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A refused or failed operation. The device stays usable after all but [`Error::DeviceLost`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No device has this name.
    #[error("there is no device `{name}`: {reason}")]
    #[non_exhaustive]
    UnknownDevice {
        /// The name asked for.
        name: String,
        /// The names that would work, or why the interface has no devices and how to mend that.
        reason: String,
    },
    /// The size in bytes is beyond the address space.
    #[error("{len} elements of {element} bytes are more than the address space holds")]
    #[non_exhaustive]
    Overflow {
        /// The number of elements.
        len: usize,
        /// The size of one.
        element: usize,
    },
    /// The allocation would not fit even on an empty device.
    #[error("cannot allocate {} on {device}: its largest allocation is {}; split the data", Bytes(*requested), Bytes(*largest))]
    #[non_exhaustive]
    NeverFits {
        /// The device.
        device: String,
        /// The bytes asked for.
        requested: u64,
        /// The most that one allocation can have.
        largest: u64,
    },
    /// There is no room now, even after the pool gave back what it had cached.
    #[error("cannot allocate {} on {device}: {}; drop some buffers or ask for less", Bytes(*requested), Free(*free))]
    #[non_exhaustive]
    OutOfMemory {
        /// The device.
        device: String,
        /// The bytes asked for.
        requested: u64,
        /// The bytes that were free, where that is known.
        free: Option<u64>,
    },
    /// The allocation would pass the limit that the device was opened with.
    #[error(
        "cannot allocate {} on {device}: {} of its limit of {} is in use; drop some buffers or raise the limit",
        Bytes(*requested), Bytes(*used), Bytes(*limit)
    )]
    #[non_exhaustive]
    OverLimit {
        /// The device.
        device: String,
        /// The bytes asked for.
        requested: u64,
        /// The bytes already allocated.
        used: u64,
        /// The limit.
        limit: u64,
    },
    /// A range does not lie within what it was taken from.
    #[error("the range {start}..{end} is out of bounds for a length of {len}")]
    #[non_exhaustive]
    OutOfBounds {
        /// The range's start.
        start: usize,
        /// The range's end.
        end: usize,
        /// The length that it had to fit.
        len: usize,
    },
    /// The two sides of a copy differ in length.
    #[error("cannot copy {from} elements into {to}")]
    #[non_exhaustive]
    LengthMismatch {
        /// The source's length.
        from: usize,
        /// The destination's length.
        to: usize,
    },
    /// The bytes do not divide into aligned elements of the new type.
    #[error("{bytes} bytes at offset {offset} are not whole elements of {element} bytes aligned to {align}")]
    #[non_exhaustive]
    Cast {
        /// The size of the range.
        bytes: usize,
        /// Where it starts in its allocation.
        offset: usize,
        /// The new type's size.
        element: usize,
        /// The new type's alignment.
        align: usize,
    },
    /// The memory belongs to another [`Device`](crate::Device) than the queue.
    #[error("memory of {memory} was given to a queue of {queue}; copy it there first")]
    #[non_exhaustive]
    WrongDevice {
        /// The memory's device.
        memory: String,
        /// The queue's device.
        queue: String,
    },
    /// The request makes no sense for this device or these arguments.
    #[error("{0}")]
    Invalid(String),
    /// The device has failed for good, and the contents of its memory are gone.
    #[error("{device} is lost: {cause}")]
    #[non_exhaustive]
    DeviceLost {
        /// The device.
        device: String,
        /// What the driver said.
        cause: gpu_sys::Error,
    },
    /// A driver call failed.
    #[error("on {device}: {cause}")]
    #[non_exhaustive]
    Driver {
        /// The device.
        device: String,
        /// What the driver said.
        cause: gpu_sys::Error,
    },
}

impl Error {
    /// Whether a smaller request, or the same one after freeing memory, may succeed.
    pub fn is_out_of_memory(&self) -> bool {
        match self {
            Self::NeverFits { .. } | Self::OutOfMemory { .. } | Self::OverLimit { .. } => true,
            Self::Driver { cause, .. } => cause.failure() == Failure::OutOfMemory,
            _ => false,
        }
    }

    /// Whether the device has failed for good.
    pub fn is_device_lost(&self) -> bool {
        matches!(self, Self::DeviceLost { .. })
    }

    /// Classifies the failure of a driver call made on `device`.
    pub fn driver(device: &DeviceInfo, cause: gpu_sys::Error) -> Self {
        let device = device.to_string();
        match cause.failure() {
            Failure::DeviceLost => Self::DeviceLost { device, cause },
            _ => Self::Driver { device, cause },
        }
    }

    /// Classifies the failure of a call that was to allocate `bytes`.
    pub(crate) fn allocation(
        device: &DeviceInfo,
        bytes: usize,
        free: Option<u64>,
        cause: gpu_sys::Error,
    ) -> Self {
        match cause.failure() {
            Failure::OutOfMemory => {
                Self::OutOfMemory { device: device.to_string(), requested: bytes as u64, free }
            }
            _ => Self::driver(device, cause),
        }
    }

    pub(crate) fn host_is_full(bytes: usize) -> Self {
        Self::OutOfMemory { device: "the host".into(), requested: bytes as u64, free: None }
    }
}

/// Fails in a child that was forked after `device`'s driver had started. It comes before any lock of the device's is
/// taken, since the thread that held one at the fork is not there to release it.
#[inline]
pub(crate) fn check_not_forked(device: &DeviceInfo) -> Result<()> {
    match gpu_sys::process::check_not_forked() {
        Err(cause) if device.api != gpu_sys::Api::Cpu => Err(Error::driver(device, cause)),
        _ => Ok(()),
    }
}

/// The size of `len` elements.
pub(crate) fn bytes_of<T>(len: usize) -> Result<usize> {
    let element = size_of::<T>();
    len.checked_mul(element)
        .filter(|&bytes| bytes <= isize::MAX as usize)
        .ok_or(Error::Overflow { len, element })
}

/// The error of a call that consumes a value, with the value, unchanged. `?` turns it into an [`Error`].
pub struct Rejected<V>(Box<(V, Error)>);

impl<V> Rejected<V> {
    pub(crate) fn new(value: V, error: Error) -> Self {
        Self(Box::new((value, error)))
    }

    /// Why the call failed.
    pub fn error(&self) -> &Error {
        &self.0.1
    }

    /// Takes the value back.
    pub fn into_inner(self) -> V {
        self.0.0
    }
}

impl<V> From<Rejected<V>> for Error {
    fn from(rejected: Rejected<V>) -> Self {
        rejected.0.1
    }
}

impl<V> fmt::Debug for Rejected<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Rejected").field(self.error()).finish()
    }
}

impl<V> fmt::Display for Rejected<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.error().fmt(f)
    }
}

impl<V> std::error::Error for Rejected<V> {}

struct Bytes(u64);

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let power = self.0.max(1).ilog2() / 10;
        let unit = ["bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][power as usize];
        match 1u64 << (10 * power) {
            one if self.0.is_multiple_of(one) => write!(f, "{} {unit}", self.0 / one),
            one => write!(f, "{:.2} {unit}", self.0 as f64 / one as f64),
        }
    }
}

struct Free(Option<u64>);

impl fmt::Display for Free {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some(free) => write!(f, "{} free", Bytes(free)),
            None => f.write_str("it is out of memory"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Bytes;

    #[test]
    fn sizes_print_in_the_unit_that_suits_them() {
        let printed = [0, 1023, 1536, 96 << 30, u64::MAX].map(|bytes| Bytes(bytes).to_string());
        assert_eq!(printed, ["0 bytes", "1023 bytes", "1.50 KiB", "96 GiB", "16.00 EiB"]);
    }
}

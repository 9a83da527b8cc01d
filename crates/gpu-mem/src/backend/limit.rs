//! A cap on the bytes that an allocator may have out at one time.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use gpu_sys::DeviceInfo;

use super::{Allocator, Memory};
use crate::{Error, Result};

/// A count of allocated bytes, kept under the memory's size and under the user's limit.
#[derive(Debug)]
pub(crate) struct Budget {
    info: &'static DeviceInfo,
    limit: Option<u64>,
    used: AtomicU64,
}

/// Bytes taken from a budget, and given back on drop.
pub(crate) struct Charge(Arc<Budget>, u64);

impl Budget {
    pub fn new(info: &'static DeviceInfo, limit: Option<u64>) -> Arc<Self> {
        Arc::new(Self { info, limit, used: AtomicU64::new(0) })
    }

    pub fn limit(&self) -> Option<u64> {
        self.limit
    }

    pub fn remaining(&self) -> u64 {
        self.ceiling() - self.used.load(Relaxed)
    }

    /// The memory's size counts too, because OpenCL drivers and the host promise more than they have.
    fn ceiling(&self) -> u64 {
        self.info.memory.min(self.limit.unwrap_or(u64::MAX))
    }

    pub fn charge(self: &Arc<Self>, bytes: usize) -> Result<Charge> {
        let (requested, device) = (bytes as u64, || self.info.to_string());
        let after = |used: u64| used.checked_add(requested).filter(|&after| after <= self.ceiling());
        if requested > self.info.max_allocation {
            return Err(Error::NeverFits { device: device(), requested, largest: self.info.max_allocation });
        }
        match (self.used.fetch_update(Relaxed, Relaxed, after), self.limit) {
            (Ok(_), _) => Ok(Charge(self.clone(), requested)),
            (Err(used), Some(limit)) if limit <= self.info.memory => {
                Err(Error::OverLimit { device: device(), requested, used, limit })
            }
            (Err(used), _) => {
                Err(Error::OutOfMemory { device: device(), requested, free: Some(self.ceiling() - used) })
            }
        }
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.0.used.fetch_sub(self.1, Relaxed);
    }
}

/// An allocator that charges device memory and mapped host memory to a budget each.
pub(crate) struct Limited {
    pub inner: Box<dyn Allocator>,
    pub device: Arc<Budget>,
    pub host: Arc<Budget>,
    /// The bytes that are left, where a driver would grant more than that.
    pub room: Box<dyn Fn() -> Option<u64> + Send + Sync>,
}

/// Asking for the room takes longer than a smaller allocation does.
const LEAST_CHECKED: usize = 16 << 20;

impl Allocator for Limited {
    fn allocate(&self, bytes: usize) -> Result<Memory> {
        let (charge, requested) = (self.device.charge(bytes)?, bytes as u64);
        if let free @ Some(left) = (bytes >= LEAST_CHECKED).then(&self.room).flatten()
            && left < requested
        {
            return Err(Error::OutOfMemory { device: self.device.info.to_string(), requested, free });
        }
        Ok(self.inner.allocate(bytes)?.carrying(charge))
    }

    fn allocate_mapped(&self, bytes: usize) -> Result<Memory> {
        let charge = self.host.charge(bytes)?;
        Ok(self.inner.allocate_mapped(bytes)?.carrying(charge))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_driver_would_grant_beyond_the_room_is_refused() {
        let budget = Budget::new(crate::device::find("cpu").unwrap(), None);
        let (inner, room) = (Box::new(crate::backend::host::Host), Box::new(|| Some(LEAST_CHECKED as u64)));
        let limited = Limited { inner, device: budget.clone(), host: budget.clone(), room };
        assert!(limited.allocate(LEAST_CHECKED).is_ok());
        assert!(limited.allocate(LEAST_CHECKED + 1).is_err_and(|error| error.is_out_of_memory()));
        assert_eq!(budget.remaining(), budget.ceiling());
    }
}

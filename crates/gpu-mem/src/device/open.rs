//! Opening a device by name, or around a context or queue of the caller's.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use gpu_sys::process::PerProcess;
use gpu_sys::{Api, DeviceInfo};
use parking_lot::Mutex;

use super::{Device, Shared, Staging, timeline};
use crate::backend::{Budget, Limited, NativeContext, Stream};
use crate::error::check_not_forked;
use crate::faults::{Call, Faults, Faulty};
use crate::pool::Pool;
use crate::{Error, Result};

/// Options for a device of its own, with its own pools and queues. Made by [`Device::builder`].
///
/// ```
/// let device = gpu_mem::Device::builder().memory_limit(1 << 20).open("cpu")?;
/// assert!(device.zeros::<u8>(2 << 20).unwrap_err().is_out_of_memory());
/// # Ok::<(), gpu_mem::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct DeviceBuilder {
    memory_limit: Option<u64>,
    pinned_limit: Option<u64>,
    faults: Option<Faults>,
}

impl DeviceBuilder {
    /// Caps the bytes of device memory, live and cached together.
    pub fn memory_limit(self, bytes: u64) -> Self {
        Self { memory_limit: Some(bytes), ..self }
    }

    /// Caps the bytes of pinned and mapped host memory. The staging rings, of 128 MiB at most, do not count.
    pub fn pinned_limit(self, bytes: u64) -> Self {
        Self { pinned_limit: Some(bytes), ..self }
    }

    /// Wraps the back end in a plan of injected faults.
    pub fn faults(self, faults: &Faults) -> Self {
        Self { faults: Some(faults.clone()), ..self }
    }

    /// Opens `cpu`, `cuda:N` or `opencl:N`. Devices of one name share the driver's context.
    pub fn open(self, name: &str) -> Result<Device> {
        static CONTEXTS: Live<NativeContext> = Live::new();
        let info = find(name)?;
        let context = CONTEXTS.get_or_make(info, || {
            NativeContext::new(info).map(Arc::new).map_err(|e| Error::driver(info, e))
        })?;
        self.build(info, context, None)
    }

    /// Makes a device whose default queue is the caller's cudarc stream.
    ///
    /// # Safety
    /// As for [`Queue::cuda_stream`](crate::Queue::cuda_stream). For the legacy default stream that goes for
    /// every blocking stream as well.
    #[cfg(feature = "cudarc")]
    pub unsafe fn adopt_cuda_stream(
        self,
        stream: Arc<gpu_sys::cudarc::driver::CudaStream>,
    ) -> Result<Device> {
        // SAFETY: the caller promises not to capture it.
        let stream = unsafe { gpu_sys::cuda::Stream::from_cudarc(stream) }.map_err(not_adopted)?;
        let context = stream.context().clone();
        self.build(context.info(), Arc::new(NativeContext::Cuda(context)), Some(Box::new(stream)))
    }

    /// Makes a device in the context of the caller's in-order opencl3 queue, which becomes its default queue.
    /// A wrapper around a null, dangling or made-up handle gives an error, as far as OpenCL lets that be told.
    #[cfg(feature = "opencl")]
    pub fn adopt_opencl_queue(self, queue: &gpu_sys::opencl3::command_queue::CommandQueue) -> Result<Device> {
        // SAFETY: `retain` refuses an address that is no driver's object. What is left is a forgery of one, on which
        // the wrapper's own `Drop` and every one of its safe methods would fail in the same way.
        let queue = unsafe { gpu_sys::opencl::Queue::retain(queue.get()) }.map_err(not_adopted)?;
        let context = queue.context().clone();
        self.build(context.info(), Arc::new(NativeContext::OpenCl(context)), Some(Box::new(queue)))
    }

    /// Makes a device, with a new queue, in the caller's context.
    pub fn adopt_context(self, context: NativeContext) -> Result<Device> {
        let info = match &context {
            NativeContext::Host => find("cpu")?,
            #[cfg(feature = "cudarc")]
            NativeContext::Cuda(context) => context.info(),
            #[cfg(feature = "opencl")]
            NativeContext::OpenCl(context) => context.info(),
        };
        self.build(info, Arc::new(context), None)
    }

    fn build(
        self,
        info: &'static DeviceInfo,
        context: Arc<NativeContext>,
        stream: Option<Box<dyn Stream>>,
    ) -> Result<Device> {
        let (host, failed) = (find("cpu")?, |cause| Error::driver(info, cause));
        let mut allocator = context.allocator().map_err(failed)?;
        if let Some(faults) = &self.faults {
            faults.check_blocking(Call::Open).map_err(failed)?;
            allocator = Box::new(Faulty { inner: allocator, faults: faults.clone(), info });
        }
        let (budget, pinned_budget) =
            (Budget::new(info, self.memory_limit), Budget::new(host, self.pinned_limit));
        let stream = stream.map_or_else(|| context.stream(), Ok).map_err(failed)?;
        let native = context.clone();
        Ok(Device(Arc::new(Shared {
            timeline: timeline(stream, info, self.faults.as_ref()),
            staging: Staging::default(),
            pool: Pool::new(self.memory_limit.is_some(), info.memory / 4),
            pinned_pool: Pool::new(self.pinned_limit.is_some(), host.memory / 16),
            allocator: Box::new(Limited {
                inner: allocator,
                device: budget.clone(),
                host: pinned_budget.clone(),
                room: Box::new(move || native.room(info)),
            }),
            budget,
            pinned_budget,
            faults: self.faults,
            context,
            info,
        })))
    }
}

#[cfg(any(feature = "cudarc", feature = "opencl"))]
fn not_adopted(cause: gpu_sys::Error) -> Error {
    Error::Invalid(format!("cannot adopt the queue: {cause}"))
}

/// The device that everyone who opens `name` with no options shares.
pub(super) fn shared(name: &str) -> Result<Device> {
    static DEVICES: Live<Shared> = Live::new();
    DEVICES.get_or_make(find(name)?, || Ok(Device::builder().open(name)?.0)).map(Device)
}

/// The device called `name`.
pub fn find(name: &str) -> Result<&'static DeviceInfo> {
    let unknown = |reason: String| Error::UnknownDevice { name: name.into(), reason };
    let (api, index) = match name.split_once(':').map(|(api, index)| (api, index.parse::<usize>())) {
        None if name == "cpu" => (Api::Cpu, 0),
        Some(("cuda", Ok(index))) => (Api::Cuda, index),
        Some(("opencl", Ok(index))) => (Api::OpenCl, index),
        _ => return Err(unknown("a name is `cpu`, `cuda:N` or `opencl:N`".into())),
    };
    let devices = gpu_sys::devices(api).map_err(|problem| unknown(problem.to_string()))?;
    devices.get(index).ok_or_else(|| {
        unknown(format!(
            "there is only {}",
            devices.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
        ))
    })
}

/// One value for each device, for as long as somebody else holds it. Each has its own lock, so that one
/// driver's slow start does not hold up another's.
struct Live<T>(PerProcess<Slots<T>>);

type Slots<T> = Mutex<BTreeMap<(Api, usize), Slot<T>>>;
type Slot<T> = Arc<Mutex<Weak<T>>>;

impl<T: Send + Sync> Live<T> {
    const fn new() -> Self {
        Self(PerProcess::new())
    }

    fn get_or_make(&self, info: &DeviceInfo, make: impl FnOnce() -> Result<Arc<T>>) -> Result<Arc<T>> {
        check_not_forked(info)?;
        let slot = self.0.get().lock().entry((info.api, info.index)).or_default().clone();
        let mut slot = slot.lock();
        let value = slot.upgrade().map_or_else(make, Ok)?;
        *slot = Arc::downgrade(&value);
        Ok(value)
    }
}

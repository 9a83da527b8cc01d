//! An OpenCL context and the one device that it is used with.

use std::ptr::null_mut;
use std::sync::Arc;

use cl3::context::CL_CONTEXT_PLATFORM;
use cl3::types::{cl_context, cl_context_properties, cl_device_id, cl_platform_id};

use super::call::owns_handle;
use super::device::{handles, index_of};
use crate::{DeviceInfo, Result, cl};

/// A counted reference to a context.
///
/// ```
/// use gpu_sys::opencl::{Context, Queue};
///
/// match Context::new(0) {
///     Ok(context) => Queue::new(&context)?.finish()?,
///     Err(problem) => println!("{problem}"),
/// }
/// # Ok::<(), gpu_sys::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Context(Arc<Owned>);

#[derive(Debug)]
struct Owned {
    raw: cl_context,
    platform: cl_platform_id,
    device: cl_device_id,
    info: &'static DeviceInfo,
}

owns_handle!(Owned, cl_context, clReleaseContext);

impl Context {
    /// Makes a context for `opencl:index`.
    pub fn new(index: usize) -> Result<Self> {
        // SAFETY: there are no properties to vouch for.
        unsafe { Self::with_properties(index, &[]) }
    }

    /// Makes a context with further keys and values, given without the platform and the closing zero.
    ///
    /// # Safety
    /// Each handle among the values must be valid for its key, and outlive the context.
    pub unsafe fn with_properties(index: usize, more: &[cl_context_properties]) -> Result<Self> {
        let (info, (platform, device)) = (super::device::info(index)?, handles(index)?);
        let properties = [&[CL_CONTEXT_PLATFORM, platform as cl_context_properties], more, &[0]].concat();
        // SAFETY: the list ends in zero and the caller vouches for its values; there is one device.
        let raw = unsafe { cl!(new clCreateContext(properties.as_ptr(), 1, &device, None, null_mut())) }?;
        Ok(Self(Arc::new(Owned { raw, platform, device, info })))
    }

    /// Takes a reference of its own to the caller's context.
    ///
    /// # Safety
    /// `raw` must be a live context that includes `device`.
    pub unsafe fn retain(raw: cl_context, device: cl_device_id) -> Result<Self> {
        let index = index_of(device)?;
        let (info, (platform, _)) = (super::device::info(index)?, handles(index)?);
        // SAFETY: the caller vouches for the context.
        unsafe { cl!(clRetainContext(raw)) }?;
        Ok(Self(Arc::new(Owned { raw, platform, device, info })))
    }

    /// The driver's handle.
    pub fn raw(&self) -> cl_context {
        self.0.raw()
    }

    /// The driver's handle of the device.
    pub fn device(&self) -> cl_device_id {
        self.0.device
    }

    /// The driver's handle of the platform.
    pub fn platform(&self) -> cl_platform_id {
        self.0.platform
    }

    /// The facts about the device.
    pub fn info(&self) -> &'static DeviceInfo {
        self.0.info
    }
}

impl PartialEq for Context {
    fn eq(&self, other: &Self) -> bool {
        self.raw() == other.raw() && self.device() == other.device()
    }
}

impl Eq for Context {}

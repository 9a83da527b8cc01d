//! Building OpenCL programs and launching their kernels.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use cl3::error_codes::{CL_BUILD_PROGRAM_FAILURE, CL_INVALID_BUILD_OPTIONS};
use cl3::kernel::{CL_KERNEL_NUM_ARGS, CL_KERNEL_WORK_GROUP_SIZE};
use cl3::program::{CL_PROGRAM_BINARIES, CL_PROGRAM_BINARY_SIZES, CL_PROGRAM_BUILD_LOG, CL_PROGRAM_DEVICES};
use cl3::types::{cl_kernel, cl_mem, cl_program};

use super::call::{bytes, owns_handle, value};
use super::{Context, Queue};
use crate::error::{c_string, c_text};
use crate::{Error, Result, cl};

/// A program built for a context's device.
#[derive(Debug)]
pub struct Program {
    raw: cl_program,
    context: Context,
}

owns_handle!(Program, cl_program, clReleaseProgram);

impl Program {
    /// Builds OpenCL C. Rejected source gives [`Error::Compile`] with the compiler's log.
    pub fn from_source(context: &Context, source: &str, options: &str) -> Result<Self> {
        let source = c_string("source", source)?;
        // SAFETY: there is one string, and it ends in NUL.
        let raw = unsafe { cl!(new clCreateProgramWithSource(context.raw(), 1, &source.as_ptr(), null())) }?;
        Self { raw, context: context.clone() }.build(options)
    }

    /// Builds what [`Program::binary`] gave.
    ///
    /// # Safety
    /// The binary must be whole: drivers trust its contents.
    pub unsafe fn from_binary(context: &Context, binary: &[u8], options: &str) -> Result<Self> {
        let (device, len, data) = (context.device(), binary.len(), binary.as_ptr());
        // SAFETY: there is one device and one binary of the stated length, which the caller vouches for.
        let raw = unsafe {
            cl!(new clCreateProgramWithBinary(context.raw(), 1, &device, &len, &data, null_mut()))
        }?;
        Self { raw, context: context.clone() }.build(options)
    }

    fn build(self, options: &str) -> Result<Self> {
        let (options, device) = (c_string("option list", options)?, self.context.device());
        // SAFETY: the program is alive and there is one device; with no callback, the call blocks.
        match unsafe { cl!(clBuildProgram(self.raw, 1, &device, options.as_ptr(), None, null_mut())) } {
            Ok(()) => Ok(self),
            Err(error @ Error::Call { code: CL_BUILD_PROGRAM_FAILURE | CL_INVALID_BUILD_OPTIONS, .. }) => {
                // SAFETY: the program is alive, and `bytes` passes room for as much as it says.
                let log = bytes(|n, to, len| unsafe {
                    cl!(clGetProgramBuildInfo(self.raw, device, CL_PROGRAM_BUILD_LOG, n, to, len))
                })?;
                Err(Error::Compile { compiler: "OpenCL", log: format!("{error}\n{}", c_text(&log)) })
            }
            Err(error) => Err(error),
        }
    }

    /// The built code, for a cache.
    pub fn binary(&self) -> Result<Vec<u8>> {
        // An adopted context may have several devices, and the lists have an entry for each.
        let words = |which| -> Result<Vec<usize>> {
            // SAFETY: the program is alive, and `bytes` passes room for as much as it says.
            let list = bytes(|n, to, len| unsafe { cl!(clGetProgramInfo(self.raw, which, n, to, len)) })?;
            Ok(list.as_chunks().0.iter().map(|&word| usize::from_ne_bytes(word)).collect())
        };
        let mut binaries: Vec<Vec<u8>> =
            words(CL_PROGRAM_BINARY_SIZES)?.into_iter().map(|n| vec![0; n]).collect();
        let mut targets: Vec<*mut u8> = binaries.iter_mut().map(Vec::as_mut_ptr).collect();
        let (size, to) = (size_of_val(&targets[..]), targets.as_mut_ptr().cast());
        // SAFETY: each target has the size that the driver asked for.
        unsafe { cl!(clGetProgramInfo(self.raw, CL_PROGRAM_BINARIES, size, to, null_mut())) }?;
        let mut by_device = words(CL_PROGRAM_DEVICES)?.into_iter().zip(binaries);
        let ours =
            by_device.find(|(device, binary)| *device == self.context.device().addr() && !binary.is_empty());
        ours.map(|(_, binary)| binary).ok_or_else(|| Error::Invalid("the driver gives out no binary".into()))
    }

    /// Makes a kernel object, with arguments of its own.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let name = c_string("kernel name", name)?;
        // SAFETY: the program is alive, and the name ends in NUL.
        let raw = unsafe { cl!(new clCreateKernel(self.raw, name.as_ptr())) }?;
        Ok(Kernel { raw, context: self.context.clone() })
    }
}

/// A kernel and its current arguments. It keeps its program alive.
#[derive(Debug)]
pub struct Kernel {
    raw: cl_kernel,
    context: Context,
}

owns_handle!(Kernel, cl_kernel, clReleaseKernel);

impl Kernel {
    /// The most items that a work-group of this kernel may have.
    pub fn max_work_group_size(&self) -> Result<usize> {
        let device = self.context.device();
        // SAFETY: the kernel is alive, and `value` passes room for as much as it says.
        value(|n, to, len| unsafe {
            cl!(clGetKernelWorkGroupInfo(self.raw, device, CL_KERNEL_WORK_GROUP_SIZE, n, to, len))
        })
    }

    /// The number of parameters.
    pub fn parameter_count(&self) -> Result<u32> {
        // SAFETY: the kernel is alive, and `value` passes room for as much as it says.
        value(|n, to, len| unsafe { cl!(clGetKernelInfo(self.raw, CL_KERNEL_NUM_ARGS, n, to, len)) })
    }

    /// Sets an argument that is passed by value.
    ///
    /// # Safety
    /// The parameter must not be a pointer, image or sampler: the driver would take the bytes for a handle.
    pub unsafe fn set_bytes(&mut self, index: u32, value: &[u8]) -> Result<()> {
        // SAFETY: the caller vouches for the parameter's kind.
        unsafe { self.set(index, value.len(), value.as_ptr().cast()) }
    }

    /// Sets a buffer or image argument.
    ///
    /// # Safety
    /// `mem` must be null, or alive until the last launch that uses it has been queued.
    pub unsafe fn set_mem(&mut self, index: u32, mem: cl_mem) -> Result<()> {
        // SAFETY: the caller vouches for the object.
        unsafe { self.set(index, size_of::<cl_mem>(), (&raw const mem).cast()) }
    }

    /// Sets the size of a `local` pointer argument.
    pub fn set_local(&mut self, index: u32, bytes: usize) -> Result<()> {
        // SAFETY: with no value, the driver reads nothing.
        unsafe { self.set(index, bytes, null()) }
    }

    unsafe fn set(&mut self, index: u32, size: usize, value: *const c_void) -> Result<()> {
        // SAFETY: the kernel is alive and ours alone, and the caller vouches for the value.
        unsafe { cl!(clSetKernelArg(self.raw, index, size, value)) }
    }

    /// Queues the kernel over one to three dimensions. With no `local` size, the driver picks one.
    ///
    /// # Safety
    /// The memory that the kernel touches must stay valid, and free of conflicting use, until it ends.
    pub unsafe fn launch(&self, queue: &Queue, global: &[usize], local: Option<&[usize]>) -> Result<()> {
        if let Some(local) = local.filter(|local| local.len() != global.len()) {
            return Err(Error::Invalid(format!("the sizes {global:?} and {local:?} differ in dimensions")));
        }
        let (rank, global, local) =
            (global.len() as u32, global.as_ptr(), local.map_or(null(), <[_]>::as_ptr));
        // SAFETY: both lists have `rank` sizes, and the caller vouches for what the kernel does.
        unsafe {
            cl!(clEnqueueNDRangeKernel(
                queue.raw(),
                self.raw,
                rank,
                null(),
                global,
                local,
                0,
                null(),
                null_mut()
            ))
        }
    }
}

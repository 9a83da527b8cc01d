//! OpenCL images, and memory objects over imported allocations and GL objects.

use std::ffi::{CStr, c_void};
use std::ptr::{null, null_mut};

use cl3::memory::{
    CL_FLOAT, CL_MEM_CONTEXT, CL_MEM_OBJECT_BUFFER, CL_MEM_OBJECT_IMAGE2D, CL_MEM_READ_WRITE, CL_MEM_TYPE,
    CL_R, CL_RGBA, CL_UNORM_INT8,
};
use cl3::types::{
    cl_command_queue, cl_context_properties, cl_device_id, cl_event, cl_image_desc, cl_image_format, cl_mem,
};

use super::{Descriptor, Shape, Texels};
use crate::gl::{Binding, WindowSystem};
use crate::opencl::{Context, Mem, Queue, check, enter, value};
use crate::process::Call;
use crate::{Error, Result, cl};

fn describe(texels: Texels) -> (cl_image_format, cl_image_desc) {
    let format = cl_image_format {
        image_channel_order: if texels.format.channels() == 1 { CL_R } else { CL_RGBA },
        image_channel_data_type: if texels.format.is_float() { CL_FLOAT } else { CL_UNORM_INT8 },
    };
    let size = cl_image_desc {
        image_type: CL_MEM_OBJECT_IMAGE2D,
        image_width: texels.width,
        image_height: texels.height,
        // SAFETY: the other fields are integers and a pointer, which a plain 2-D image leaves at zero.
        ..unsafe { std::mem::zeroed() }
    };
    (format, size)
}

/// Makes an uninitialised image.
pub fn image(context: &Context, texels: Texels) -> Result<Mem> {
    let (format, size) = describe(texels);
    // SAFETY: the driver checks the description, and we own the reference that it returns.
    unsafe {
        cl!(new clCreateImage(context.raw(), CL_MEM_READ_WRITE, &format, &size, null_mut()))
            .map(|raw| Mem::from_raw(raw))
    }
}

/// Queues a copy of the whole image from packed rows at a byte offset in a buffer, or to them if `inward`
/// is false.
///
/// # Safety
/// Both objects must be of the queue's context, and free of conflicting use until the copy ends.
pub unsafe fn copy_image(
    queue: &Queue,
    (image, texels): (cl_mem, Texels),
    (buffer, at): (cl_mem, usize),
    inward: bool,
) -> Result<()> {
    let (origin, region) = ([0; 3], [texels.width, texels.height, 1]);
    let (queue, origin, region) = (queue.raw(), origin.as_ptr(), region.as_ptr());
    // SAFETY: the caller vouches for the objects, and the driver checks the sizes.
    unsafe {
        if inward {
            cl!(clEnqueueCopyBufferToImage(queue, buffer, image, at, origin, region, 0, null(), null_mut()))
        } else {
            cl!(clEnqueueCopyImageToBuffer(queue, image, buffer, origin, region, at, 0, null(), null_mut()))
        }
    }
}

/// Makes a buffer or image over the allocation behind `fd`.
///
/// # Safety
/// The device must list `cl_khr_external_memory_opaque_fd`, and `fd` must be an opaque descriptor of an
/// allocation on it that holds `shape`.
pub unsafe fn import(context: &Context, fd: Descriptor, shape: Shape) -> Result<Mem> {
    const OPAQUE_FD: u64 = 0x2060;
    let properties = [OPAQUE_FD, fd.0 as u64, 0];
    let (context, properties, flags) = (context.raw(), properties.as_ptr(), CL_MEM_READ_WRITE);
    // SAFETY: the list ends in zero, and the caller vouches for the descriptor.
    let raw = unsafe {
        match shape {
            Shape::Buffer(bytes) => {
                cl!(new clCreateBufferWithProperties(context, properties, flags, bytes, null_mut()))
            }
            Shape::Image(texels) => {
                let (format, size) = describe(texels);
                cl!(new clCreateImageWithProperties(context, properties, flags, &format, &size, null_mut()))
            }
        }
    }?;
    fd.imported();
    // SAFETY: we own the reference that the call returned.
    Ok(unsafe { Mem::from_raw(raw) })
}

/// Makes a buffer or image over the GL buffer or 2-D texture `name`.
///
/// # Safety
/// The driver must really share with GL: PoCL ends the process here. `context` must have been made with
/// [`gl_properties`] of the current GL context, and the object must keep its storage until the result is dropped.
pub unsafe fn wrap_gl(context: &Context, name: u32, shape: Shape) -> Result<Mem> {
    let (context, flags) = (context.raw(), CL_MEM_READ_WRITE);
    // SAFETY: the caller vouches for the driver and the object; we own the reference that the call returns.
    unsafe {
        match shape {
            Shape::Buffer(_) => cl!(new clCreateFromGLBuffer(context, flags, name)),
            Shape::Image(_) => cl!(new clCreateFromGLTexture(context, flags, glow::TEXTURE_2D, 0, name)),
        }
        .map(|raw| Mem::from_raw(raw))
    }
}

/// The context properties that ask for sharing with a GL context.
pub fn gl_properties(gl: Binding) -> [cl_context_properties; 4] {
    const GL_CONTEXT: cl_context_properties = 0x2008;
    let display = match gl.system {
        WindowSystem::Egl => 0x2009,
        WindowSystem::Glx => 0x200A,
        WindowSystem::Wgl => 0x200B,
        WindowSystem::Cgl => 0x200C,
    };
    [GL_CONTEXT, gl.context as _, display, gl.display as _]
}

/// Whether `context` was made to share with `gl`.
pub fn shares_with(context: &Context, gl: Binding) -> Result<bool> {
    let properties =
        context_info::<[[cl_context_properties; 2]; 32]>(context, cl3::context::CL_CONTEXT_PROPERTIES)?;
    Ok(properties.iter().any(|pair| gl_properties(gl).starts_with(pair)))
}

/// How many references the driver counts to `context`.
pub fn references(context: &Context) -> Result<u32> {
    context_info(context, cl3::context::CL_CONTEXT_REFERENCE_COUNT)
}

fn context_info<T: Default>(context: &Context, which: u32) -> Result<T> {
    // SAFETY: the context is alive, and `value` passes room for as much as it says.
    value(|n, to, len| unsafe { cl!(clGetContextInfo(context.raw(), which, n, to, len)) })
}

/// Whether `mem` is a buffer, and not an image or a pipe, of `context`.
pub fn is_buffer_of(mem: &Mem, context: &Context) -> Result<bool> {
    Ok(mem.property::<u32>(CL_MEM_TYPE)? == CL_MEM_OBJECT_BUFFER
        && mem.property::<usize>(CL_MEM_CONTEXT)? == context.raw().addr())
}

/// Whether the context's device is the one that `gl` renders on.
///
/// # Safety
/// The device must list `cl_khr_gl_sharing`, and the handles in `gl` must be alive.
pub unsafe fn renders_gl(context: &Context, gl: Binding) -> Result<bool> {
    type Ask = unsafe extern "C" fn(*const cl_context_properties, u32, usize, *mut c_void, *mut usize) -> i32;
    const CURRENT_DEVICE: u32 = 0x2006;
    let platform = [cl3::context::CL_CONTEXT_PLATFORM, context.platform() as _];
    let properties = [&platform[..], &gl_properties(gl), &[0]].concat();
    let (mut device, _call): (cl_device_id, _) = (null_mut(), Call::enter()?);
    // SAFETY: this is the extension's signature; the list ends in zero, and there is room for one device.
    let code = unsafe {
        let ask = std::mem::transmute::<*mut c_void, Ask>(extension(context, c"clGetGLContextInfoKHR")?);
        ask(properties.as_ptr(), CURRENT_DEVICE, size_of_val(&device), (&raw mut device).cast(), null_mut())
    };
    check("clGetGLContextInfoKHR", code).map(|()| device == context.device())
}

/// Finds an extension's entry point. The ICD loader does not export these.
fn extension(context: &Context, name: &'static CStr) -> Result<*mut c_void> {
    // SAFETY: the platform is the loader's, and the name is a C string.
    let entry =
        unsafe { enter()?.0.clGetExtensionFunctionAddressForPlatform(context.platform(), name.as_ptr()) };
    entry.filter(|entry| !entry.is_null()).ok_or_else(|| Error::Unavailable {
        what: name.to_str().unwrap_or_default(),
        reason: format!("the platform {} does not have it", context.info().platform),
        remedy: "update the OpenCL driver",
    })
}

type Enqueue =
    unsafe extern "C" fn(cl_command_queue, u32, *const cl_mem, u32, *const cl_event, *mut cl_event) -> i32;

/// The pair of commands by which OpenCL takes a foreign object and gives it back.
#[derive(Clone, Copy, Debug)]
pub struct Turns(Option<[(&'static str, Enqueue); 2]>);

impl Turns {
    /// The commands for objects from [`wrap_gl`].
    pub const GL: Self = Self(None);

    /// The commands for objects from [`import`].
    pub fn imported(context: &Context) -> Result<Self> {
        let find = |name: &'static CStr| {
            // SAFETY: both commands have this signature, and the address is not null.
            let entry = unsafe { std::mem::transmute::<*mut c_void, Enqueue>(extension(context, name)?) };
            Ok((name.to_str().unwrap_or_default(), entry))
        };
        let acquire = find(c"clEnqueueAcquireExternalMemObjectsKHR")?;
        Ok(Self(Some([acquire, find(c"clEnqueueReleaseExternalMemObjectsKHR")?])))
    }

    /// Queues the command that takes `mem`, or the one that gives it back if `take` is false.
    ///
    /// # Safety
    /// `mem` must be of this kind and of the queue's context. No other API may use it in between.
    pub unsafe fn enqueue(self, queue: &Queue, mem: &Mem, take: bool) -> Result<()> {
        let (queue, mem, _call) = (queue.raw(), &mem.raw(), Call::enter()?);
        // SAFETY: the list holds one live object, for which the caller vouches.
        unsafe {
            match (self.0, take) {
                (Some([(call, entry), _]), true) | (Some([_, (call, entry)]), false) => {
                    check(call, entry(queue, 1, mem, 0, null(), null_mut()))
                }
                (None, true) => cl!(clEnqueueAcquireGLObjects(queue, 1, mem, 0, null(), null_mut())),
                (None, false) => cl!(clEnqueueReleaseGLObjects(queue, 1, mem, 0, null(), null_mut())),
            }
        }
    }
}

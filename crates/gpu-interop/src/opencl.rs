//! OpenCL's view on each route.

use std::sync::Arc;

use gpu_mem::raw::{NativeContext, NativeQueue, Span};
use gpu_mem::{Buffer, Device, DeviceInfo};
use gpu_sys::opencl::{Context, Mem, Queue};
use gpu_sys::opencl3::types::cl_mem;
use gpu_sys::sharing::opencl::{self as sharing, Turns};
use gpu_sys::sharing::{Shape, Texels};

use crate::error::on;
use crate::route::{OpenClFacts, identity};
use crate::view::{Image, Link, Memory, View, submit, wrong_api};
use crate::{Error, OpenCl, Result, TextureGuard, gl};

fn context(device: &Device) -> gpu_sys::Result<&Context> {
    if let NativeContext::OpenCl(context) = device.native() { Ok(context) } else { Err(wrong_api("OpenCL")) }
}

fn command_queue(queue: NativeQueue<'_>) -> gpu_sys::Result<&Queue> {
    if let NativeQueue::OpenCl(queue) = queue { Ok(queue) } else { Err(wrong_api("OpenCL")) }
}

pub(crate) fn facts(info: &DeviceInfo) -> OpenClFacts {
    OpenClFacts {
        identity: identity(info),
        imports: info.has_extension("cl_khr_external_memory_opaque_fd"),
        lists_gl_sharing: info.has_extension("cl_khr_gl_sharing"),
        // PoCL can drive an NVIDIA GPU too, so the platform counts and not the vendor.
        nvidia: info.platform.starts_with("NVIDIA"),
    }
}

#[derive(Debug)]
struct OpenClImage(Arc<Mem>, Texels);

impl Image for OpenClImage {
    unsafe fn copy(&self, queue: NativeQueue<'_>, rows: &Span, inward: bool) -> gpu_sys::Result<()> {
        let rows = rows.cl_mem().ok_or_else(|| wrong_api("OpenCL"))?;
        // SAFETY: the caller vouches for the rows, and the image is OpenCL's for this turn.
        unsafe { sharing::copy_image(command_queue(queue)?, (self.0.raw(), self.1), rows, inward) }
    }
}

pub(crate) fn image(device: &Device, texels: Texels) -> gpu_sys::Result<Box<dyn Image>> {
    Ok(Box::new(OpenClImage(Arc::new(sharing::image(context(device)?, texels)?), texels)))
}

/// Imports the allocation behind `fd`, which the route's checks have shown to be on this device.
#[cfg(feature = "cudarc")]
pub(crate) fn import(device: &Device, fd: gpu_sys::sharing::Descriptor, shape: Shape) -> Result<View> {
    let context = on(device, context(device))?;
    let turns = on(device, Turns::imported(context))?;
    // SAFETY: the route is open only if the device lists the extension, and the allocation was made for `shape`.
    Ok(foreign(device, on(device, unsafe { sharing::import(context, fd, shape) })?, shape, turns))
}

/// Wraps a GL object, whose context must be current, on `device` or its twin that shares with that context.
pub(crate) fn wrap(device: &Device, object: &gl::Object) -> Result<View> {
    let device = object.context.opencl.device(device, &object.context)?;
    // SAFETY: the route is open only on drivers that share; the context shares with the object's; and an
    // allocation drops its views before its GL object.
    let mem = context(&device)
        .and_then(|context| unsafe { sharing::wrap_gl(context, object.name.get(), object.shape) });
    Ok(foreign(&device, on(&device, mem)?, object.shape, Turns::GL))
}

fn foreign(device: &Device, mem: Mem, shape: Shape, turns: Turns) -> View {
    let mem = Arc::new(mem);
    let memory = match shape {
        Shape::Buffer(bytes) => {
            // SAFETY: the object has these bytes and the span keeps it alive; hand-offs order its other uses.
            Memory::Buffer(unsafe { Span::from_foreign(device, mem.raw().cast(), bytes, mem.clone()) })
        }
        Shape::Image(texels) => Memory::Image(Box::new(OpenClImage(mem.clone(), texels))),
    };
    View::new(device, shape, Some(memory), Some(Box::new(Borrowed { mem, turns, held: false })))
}

/// Memory of another API, which OpenCL acquires for each of its turns.
#[derive(Debug)]
struct Borrowed {
    mem: Arc<Mem>,
    turns: Turns,
    held: bool,
}

impl Borrowed {
    fn hold(&mut self, device: &Device, memory: Option<&Memory>, held: bool) -> Result<()> {
        if self.held != held {
            // SAFETY: the commands suit the object and touch nothing else, and no guard is alive.
            unsafe {
                submit(device, memory, |queue| self.turns.enqueue(command_queue(queue)?, &self.mem, held))
            }?;
            self.held = held;
        }
        Ok(())
    }
}

impl Link for Borrowed {
    fn acquire(&mut self, device: &Device, memory: &mut Option<Memory>) -> Result<()> {
        self.hold(device, memory.as_ref(), true)
    }

    fn release(&mut self, device: &Device, memory: &mut Option<Memory>) -> Result<()> {
        self.hold(device, memory.as_ref(), false)
    }
}

impl gl::GlSharing {
    /// `like` itself if it shares with `gl`, or else the same device in a context that does.
    fn device(&self, like: &Device, gl: &gl::Context) -> Result<Device> {
        if let Some((device, _)) = self.0.get() {
            return Ok(device.clone());
        }
        let (given, renderer) = (on(like, context(like))?, &gl.facts.identity);
        if on(like, sharing::shares_with(given, gl.binding))? {
            return Ok(like.clone());
        }
        let known_same = renderer.uuid.is_some() && renderer.uuid == like.info().uuid;
        // SAFETY: the route is open without a matching UUID only if the device lists the extension. The GL
        // context is alive, and stays so for as long as the new context: see `close`.
        let (counted, adopted) = unsafe {
            if !known_same && !on(like, sharing::renders_gl(given, gl.binding))? {
                return Err(Error::Invalid(format!(
                    "{} does not render on {like}; open both on the same GPU",
                    renderer.name
                )));
            }
            let made =
                on(like, Context::with_properties(like.info().index, &sharing::gl_properties(gl.binding)))?;
            let adopted = on(like, Context::retain(made.raw(), made.device()))?;
            (made, adopted)
        };
        let device = Device::builder().adopt_context(NativeContext::OpenCl(adopted))?;
        Ok(self.0.get_or_init(|| (device, counted)).0.clone())
    }
}

/// Views the caller's buffer.
///
/// # Safety
/// `mem` must be a live memory object, initialised, and not written while the result lives.
pub(crate) unsafe fn borrow_buffer(device: &Device, mem: cl_mem) -> Result<Buffer<u8>> {
    // SAFETY: the caller vouches for the object, which is checked to be a buffer of this size and context.
    unsafe {
        let mem = on(device, Mem::retain(mem))?;
        if !on(device, context(device).and_then(|context| sharing::is_buffer_of(&mem, context)))? {
            return Err(Error::Invalid(format!(
                "the cl_mem is not a buffer in the context of {device}; build the bridge on a device that adopts its queue"
            )));
        }
        let bytes = on(device, mem.size())?;
        Ok(Buffer::from_span(Span::from_foreign(device, mem.raw().cast(), bytes, mem), bytes))
    }
}

/// The handle is valid while the guard lives, for work on [`TextureGuard::queue`].
impl TextureGuard<'_, OpenCl> {
    /// The image: a kernel's `image2d_t`. The texture counts as changed.
    pub fn image(&mut self) -> Result<cl_mem> {
        *self.changed = true;
        self.image_for_reading()
    }

    /// The image, for work that only reads it.
    pub fn image_for_reading(&self) -> Result<cl_mem> {
        Ok(self.view.image::<OpenClImage>()?.0.raw())
    }
}

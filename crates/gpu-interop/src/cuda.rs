//! CUDA's view on each route.

use std::ptr::without_provenance_mut;
use std::sync::{Arc, OnceLock};

use gpu_mem::raw::{NativeContext, NativeQueue, Span};
use gpu_mem::{Api, Device, DeviceInfo};
use gpu_sys::cuda::{Context, Stream};
use gpu_sys::cudarc::driver::sys::{CUarray, CUsurfObject};
use gpu_sys::sharing::{self, Array, Exportable, GraphicsResource, Shape, Surface, Texels};

use crate::error::on;
use crate::route::{CudaFacts, identity};
use crate::view::{Image, Link, Memory, View, submit, wrong_api};
use crate::{Cuda, Error, Result, TextureGuard, gl};

fn context(device: &Device) -> gpu_sys::Result<&Context> {
    if let NativeContext::Cuda(context) = device.native() { Ok(context) } else { Err(wrong_api("CUDA")) }
}

fn stream(queue: NativeQueue<'_>) -> gpu_sys::Result<&Stream> {
    if let NativeQueue::Cuda(stream) = queue { Ok(stream) } else { Err(wrong_api("CUDA")) }
}

/// The device that allocates external memory: the bridge's own, or else the same GPU as its OpenCL device.
pub(crate) fn exporter(cuda: Option<&Device>, opencl: Option<&Device>) -> Option<&'static DeviceInfo> {
    cuda.map(Device::info).or_else(|| {
        let uuid = opencl?.info().uuid?;
        gpu_sys::devices(Api::Cuda).ok()?.iter().find(|info| info.uuid == Some(uuid))
    })
}

pub(crate) fn facts(info: &DeviceInfo) -> Result<CudaFacts> {
    let exports =
        Exportable::is_supported(info.index).map_err(|cause| gpu_mem::Error::driver(info, cause))?;
    Ok(CudaFacts { identity: identity(info), exports })
}

#[derive(Debug)]
struct CudaImage {
    // Declared first, so that it is destroyed before the array.
    surface: OnceLock<Surface>,
    array: Array,
}

impl CudaImage {
    fn boxed(array: Array) -> Box<dyn Image> {
        Box::new(Self { surface: OnceLock::new(), array })
    }
}

impl Image for CudaImage {
    unsafe fn copy(&self, queue: NativeQueue<'_>, rows: &Span, inward: bool) -> gpu_sys::Result<()> {
        // SAFETY: the caller vouches for the rows, and the view waits for the queue before the array goes.
        unsafe { self.array.copy(stream(queue)?, rows.cuda_ptr().ok_or_else(|| wrong_api("CUDA"))?, inward) }
    }
}

pub(crate) fn image(device: &Device, texels: Texels) -> gpu_sys::Result<Box<dyn Image>> {
    Array::new(context(device)?, texels).map(CudaImage::boxed)
}

/// Allocates zeros that other APIs can import.
pub(crate) fn export(device: &Device, shape: Shape) -> Result<Arc<Exportable>> {
    // NVIDIA's tiles are 64 bytes wide and at most 256 rows high. GL and OpenCL cannot be asked what they need.
    let bytes = match shape {
        Shape::Buffer(bytes) => bytes,
        Shape::Image(texels) => {
            texels.row_bytes().next_multiple_of(512).saturating_mul(texels.height.next_multiple_of(256))
        }
    };
    let allocate = || on(device, context(device).and_then(|context| Exportable::new(context, bytes)));
    let memory = Arc::new(match allocate() {
        Err(error) if error.is_out_of_memory() && device.trim() > 0 => allocate(),
        other => other,
    }?);
    // SAFETY: nothing else knows of the memory yet.
    unsafe { device.queue().fill_raw(&span(device, &memory, memory.bytes()), &[0; 4]) }?.wait()?;
    Ok(memory)
}

fn span(device: &Device, memory: &Arc<Exportable>, bytes: usize) -> Span {
    // SAFETY: the memory has at least these bytes and the span keeps it alive; hand-offs order its other uses.
    unsafe {
        Span::from_foreign(device, without_provenance_mut(memory.ptr() as usize), bytes, memory.clone())
    }
}

pub(crate) fn over_exported(device: &Device, exported: &Arc<Exportable>, shape: Shape) -> Result<View> {
    let memory = match shape {
        Shape::Buffer(bytes) => Memory::Buffer(span(device, exported, bytes)),
        Shape::Image(texels) => {
            // SAFETY: `export` made the memory on this device for this image.
            let array = context(device).and_then(|context| unsafe { Array::over(context, exported, texels) });
            Memory::Image(CudaImage::boxed(on(device, array)?))
        }
    };
    Ok(View::new(device, shape, Some(memory), None))
}

/// Registers a GL object, whose context must be current.
pub(crate) fn register(device: &Device, object: &gl::Object) -> Result<View> {
    // NVIDIA's driver can refuse objects of one window system once it has registered those of the other.
    static FIRST_WAS_GLX: OnceLock<bool> = OnceLock::new();
    let (context, renderer) = (on(device, context(device))?, &object.context.facts.identity);
    let known_same = renderer.uuid.is_some() && renderer.uuid == device.info().uuid;
    if !known_same && !sharing::renders_gl(context).unwrap_or(false) {
        return Err(Error::Invalid(format!(
            "{} does not render on {device}; open both on the same GPU",
            renderer.name
        )));
    }
    // SAFETY: the object has this shape, and an allocation drops its views before its GL object.
    let registered = unsafe { GraphicsResource::register(context, object.name.get(), object.shape) };
    let glx = object.context.binding.system == gpu_sys::gl::WindowSystem::Glx;
    let resource = on(device, registered).map_err(|error| match FIRST_WAS_GLX.get() {
        Some(&first) if first != glx && !error.is_device_lost() && !error.is_out_of_memory() => Error::Invalid(format!(
            "{error}, after this process registered objects under {}; use one of EGL and GLX in a process",
            if first { "GLX" } else { "EGL" }
        )),
        _ => error,
    })?;
    FIRST_WAS_GLX.get_or_init(|| glx);
    let link = Mapping { resource, shape: object.shape };
    Ok(View::new(device, object.shape, None, Some(Box::new(link))))
}

/// A GL object that is mapped for each of CUDA's turns, perhaps at another address each time.
#[derive(Debug)]
struct Mapping {
    resource: GraphicsResource,
    shape: Shape,
}

impl Mapping {
    fn map(&mut self, device: &Device) -> Result<Memory> {
        // SAFETY: GL has given the object up. The span is dropped before the object is unmapped, and the empty
        // write makes every queue that uses it wait for the map.
        unsafe {
            submit(device, None, |queue| self.resource.map(stream(queue)?))?;
            let memory = match self.shape {
                Shape::Buffer(bytes) => {
                    let start = without_provenance_mut(on(device, self.resource.ptr(bytes))? as usize);
                    Memory::Buffer(Span::from_foreign(device, start, bytes, ()))
                }
                Shape::Image(texels) => {
                    Memory::Image(CudaImage::boxed(on(device, self.resource.array(texels))?))
                }
            };
            submit(device, Some(&memory), |_| Ok(()))?;
            Ok(memory)
        }
    }
}

impl Link for Mapping {
    fn acquire(&mut self, device: &Device, memory: &mut Option<Memory>) -> Result<()> {
        *memory = Some(self.map(device).inspect_err(|_| drop(self.release(device, &mut None)))?);
        Ok(())
    }

    fn release(&mut self, device: &Device, memory: &mut Option<Memory>) -> Result<()> {
        if self.resource.is_mapped() {
            // SAFETY: the empty write puts every use of the memory before the wait, and then none is left.
            unsafe {
                submit(device, memory.as_ref(), |_| Ok(()))?;
                device.queue().finish()?;
                *memory = None;
                submit(device, None, |queue| self.resource.unmap(stream(queue)?))?;
            }
        }
        Ok(())
    }
}

/// The handles are valid while the guard lives, for work on [`TextureGuard::queue`].
impl TextureGuard<'_, Cuda> {
    /// The array, for copies and texture objects. The texture counts as changed.
    pub fn array(&mut self) -> Result<CUarray> {
        *self.changed = true;
        self.array_for_reading()
    }

    /// The array, for work that only reads it.
    pub fn array_for_reading(&self) -> Result<CUarray> {
        Ok(self.view.image::<CudaImage>()?.array.raw())
    }

    /// A surface of the array: a kernel's `cudaSurfaceObject_t`. The texture counts as changed.
    pub fn surface(&mut self) -> Result<CUsurfObject> {
        *self.changed = true;
        self.surface_for_reading()
    }

    /// The surface, for kernels that only read it.
    pub fn surface_for_reading(&self) -> Result<CUsurfObject> {
        let image = self.view.image::<CudaImage>()?;
        if let Some(surface) = image.surface.get() {
            return Ok(surface.raw());
        }
        // SAFETY: the array is valid in this turn, and the image drops the surface first.
        let made = on(self.device(), unsafe { Surface::new(&image.array) })?;
        Ok(image.surface.get_or_init(|| made).raw())
    }
}

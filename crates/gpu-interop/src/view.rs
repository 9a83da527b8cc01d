//! An allocation as CUDA or OpenCL sees it, whatever the route.

use std::any::Any;
use std::fmt::Debug;

use gpu_mem::raw::{NativeQueue, Span};
use gpu_mem::{Buffer, Device};
use gpu_sys::sharing::{Shape, Texels};

use crate::error::on;
use crate::{Error, Result};

/// A CUDA array or an OpenCL image. All its work goes on the device's default queue.
pub(crate) trait Image: Any + Debug + Send + Sync {
    /// Queues a copy from packed `rows`, or to them if `inward` is false.
    ///
    /// # Safety
    /// The queue and the rows must be of the image's device, and the rows must be of its size.
    unsafe fn copy(&self, queue: NativeQueue<'_>, rows: &Span, inward: bool) -> gpu_sys::Result<()>;
}

#[derive(Debug)]
pub(crate) enum Memory {
    Buffer(Span),
    Image(Box<dyn Image>),
}

/// The calls by which an API takes memory of another and gives it back.
pub(crate) trait Link: Debug + Send + Sync {
    /// Takes the memory, ahead of any later use of it on any queue.
    fn acquire(&mut self, device: &Device, memory: &mut Option<Memory>) -> Result<()>;

    /// Queues the end of this API's turn on the default queue, behind every use of the memory.
    fn release(&mut self, device: &Device, memory: &mut Option<Memory>) -> Result<()>;
}

/// Queues `work` on the default queue as a write of `memory`.
///
/// # Safety
/// `work` must touch no other memory of gpu-mem's, and nothing else may be queueing a use of this.
pub(crate) unsafe fn submit(
    device: &Device,
    memory: Option<&Memory>,
    work: impl FnOnce(NativeQueue<'_>) -> gpu_sys::Result<()>,
) -> Result<()> {
    let span = if let Some(Memory::Buffer(span)) = memory { Some(span) } else { None };
    // SAFETY: the caller's promise.
    unsafe { device.queue().submit([], span, work) }?;
    Ok(())
}

/// The error for a context, queue or span of another API, which the builder's checks rule out.
pub(crate) fn wrong_api(api: &str) -> gpu_sys::Error {
    gpu_sys::Error::Invalid(format!("the device is not {api}'s"))
}

#[derive(Debug)]
pub(crate) struct View {
    pub(crate) shape: Shape,
    /// `None` while a mapped object is not mapped.
    memory: Option<Memory>,
    link: Option<Box<dyn Link>>,
    pub(crate) device: Device,
}

impl View {
    pub(crate) fn new(
        device: &Device,
        shape: Shape,
        memory: Option<Memory>,
        link: Option<Box<dyn Link>>,
    ) -> Self {
        Self { shape, memory, link, device: device.clone() }
    }

    /// Allocates zeros that no other API sees.
    pub(crate) fn own(
        device: &Device,
        shape: Shape,
        image: fn(&Device, Texels) -> gpu_sys::Result<Box<dyn Image>>,
    ) -> Result<Self> {
        let memory = match shape {
            Shape::Buffer(bytes) => Memory::Buffer(Span::allocate(device, bytes)?),
            Shape::Image(texels) => Memory::Image(on(device, image(device, texels))?),
        };
        let mut this = Self::new(device, shape, Some(memory), None);
        this.overwrite(|rows| Ok(rows.fill(0)?))?;
        Ok(this)
    }

    pub(crate) fn acquire(&mut self) -> Result<()> {
        self.link.as_mut().map_or(Ok(()), |link| link.acquire(&self.device, &mut self.memory))
    }

    /// Gives the memory up, and waits until no work of this API touches it.
    pub(crate) fn release(&mut self) -> Result<()> {
        if let Some(link) = &mut self.link {
            link.release(&self.device, &mut self.memory)?;
        }
        self.device.queue().finish()?;
        if let Some(Memory::Buffer(span)) = &self.memory {
            span.wait()?;
        }
        Ok(())
    }

    fn memory(&self) -> Result<&Memory> {
        self.memory
            .as_ref()
            .ok_or_else(|| Error::Invalid(format!("{} is not mapped on {}", self.shape, self.device)))
    }

    /// The image, which must be an `I`.
    pub(crate) fn image<I: Image>(&self) -> Result<&I> {
        let image = if let Memory::Image(image) = self.memory()? {
            (&**image as &dyn Any).downcast_ref()
        } else {
            None
        };
        image.ok_or_else(|| Error::Invalid(format!("{} is not an image of {}", self.shape, self.device)))
    }

    /// The buffer itself, or room for the image's packed rows. It must not outlive this API's turn, and an
    /// image's rows must be written before they are read.
    fn linear(&self) -> Result<Buffer<u8>> {
        let span = match self.memory()? {
            Memory::Buffer(span) => span.clone(),
            Memory::Image(_) => Span::allocate(&self.device, self.shape.bytes())?,
        };
        // SAFETY: the span has this many bytes, and the callers make one buffer of it at a time.
        Ok(unsafe { Buffer::from_span(span, self.shape.bytes()) })
    }

    /// The contents as a buffer: the memory itself, or a copy of the image.
    pub(crate) fn rows(&self) -> Result<Buffer<u8>> {
        let rows = self.linear()?;
        // SAFETY: the rows are new, of this device and of the image's size.
        unsafe { self.copy_image(&rows.span(), false) }?;
        Ok(rows)
    }

    /// Replaces the contents with what `write` puts in every byte of a buffer.
    pub(crate) fn overwrite(&mut self, write: impl FnOnce(&mut Buffer<u8>) -> Result<()>) -> Result<()> {
        let mut rows = self.linear()?;
        write(&mut rows)?;
        // SAFETY: the rows are ours, of this device and of the image's size.
        unsafe { self.copy_image(&rows.span(), true) }
    }

    /// Whether one driver call can copy between the image and `rows`.
    pub(crate) fn reaches(&self, rows: &Span) -> bool {
        // NVIDIA's OpenCL computes the offsets of some commands in 32 bits, and drivers may assume whole texels.
        #[cfg(feature = "opencl")]
        if let (Some((_, offset @ 1..)), Shape::Image(texels)) = (rows.cl_mem(), self.shape)
            && (!offset.is_multiple_of(texels.format.texel_bytes()) || offset + rows.len() > 1 << 30)
        {
            return false;
        }
        *rows.device() == self.device
    }

    /// Copies an image from `rows`, or to them if `inward` is false. A buffer is its own rows.
    ///
    /// # Safety
    /// The rows must be of the image's size, and borrowed as their use here requires.
    pub(crate) unsafe fn copy_image(&self, rows: &Span, inward: bool) -> Result<()> {
        let Memory::Image(image) = self.memory()? else { return Ok(()) };
        let (reads, writes) = if inward { (Some(rows), None) } else { (None, Some(rows)) };
        // SAFETY: `submit` checks the rows' device, and the caller vouches for the rest.
        unsafe { self.device.queue().submit(reads, writes, |queue| image.copy(queue, rows, inward)) }?;
        Ok(())
    }
}

impl Drop for View {
    fn drop(&mut self) {
        // A span waits for its own uses; an image's are all on this queue.
        if let Some(Memory::Image(_)) = self.memory {
            let _ = self.device.queue().finish();
        }
    }
}

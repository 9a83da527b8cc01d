//! Exchanging buffers with other array libraries through DLPack.

use std::fmt::Display;

use bytemuck::Pod;
use dlpark::ffi::{DLDevice, DLDeviceType};
use dlpark::metadata::Dynamic;
use dlpark::versioned::Dlpack;
use dlpark::{DlpackElement, DlpackFlags};
use gpu_sys::Api;

use crate::device::Mode;
use crate::error::bytes_of;
use crate::raw::Span;
use crate::{Buffer, Device, Error, Readable, Rejected, Result};

fn refused(why: impl Display) -> Error {
    Error::Invalid(format!("cannot exchange this DLPack tensor: {why}"))
}

fn dl_device(device: &Device) -> DLDevice {
    let device_type = match device.info().api {
        Api::Cuda => DLDeviceType::CUDA,
        Api::OpenCl => DLDeviceType::OPENCL,
        _ => DLDeviceType::CPU,
    };
    DLDevice { device_type, device_id: device.info().index as i32 }
}

/// The stride of a side of 1 is never used, and producers give it any value.
fn is_compact(shape: &[i64], strides: &[i64]) -> bool {
    let mut sides = shape.iter().zip(strides).rev().filter(|(side, _)| **side != 1);
    sides
        .try_fold(1i64, |step, (&side, &stride)| (stride == step).then(|| step.saturating_mul(side)))
        .is_some()
}

impl<T: Pod + DlpackElement, A: Readable> Buffer<T, A> {
    /// Hands the buffer over as a row-major tensor of the given shape, with no copy.
    ///
    /// This waits for the buffer's queued work, so the consumer may use any stream; its own work must have
    /// ended when it drops the tensor. A frozen buffer gives a read-only tensor.
    ///
    /// ```
    /// let device = gpu_mem::Device::open("cpu")?;
    /// let tensor = device.upload(&[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0])?.into_dlpack(&[2, 3])?;
    /// assert_eq!(tensor.validate()?.shape(), [2, 3]);
    /// // SAFETY: nothing else uses the tensor's memory.
    /// let back: gpu_mem::Buffer<f32> = unsafe { gpu_mem::Buffer::from_dlpack(&device, tensor) }?;
    /// assert_eq!(back.slice(4..)?.to_vec()?, [5.0, 6.0]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn into_dlpack(self, shape: &[usize]) -> Result<Dlpack, Rejected<Self>> {
        self.export(shape).map_err(|error| Rejected::new(self, error))
    }

    fn export(&self, shape: &[usize]) -> Result<Dlpack> {
        if shape.iter().try_fold(1usize, |len, &side| len.checked_mul(side)) != Some(self.len()) {
            return Err(refused(format_args!("the shape {shape:?} does not hold {} elements", self.len())));
        }
        let shape =
            shape.iter().map(|&side| i64::try_from(side)).collect::<Result<Vec<_>, _>>().map_err(refused)?;
        self.wait()?;
        // Consumers of pointers commonly ignore the offset, so it is used only where the handle is no pointer.
        let (device, address) = (dl_device(self.device()), self.span().address());
        let (data, offset) = if device.device_type == DLDeviceType::OPENCL {
            (address.handle, address.offset)
        } else {
            (address.flat(), 0)
        };
        let flags = if A::MODE == Mode::ReadOnly { DlpackFlags::READ_ONLY } else { DlpackFlags::empty() };
        let mut tensor = Dynamic::compact(shape).initialize(Box::new(self.span())).map_err(refused)?;
        tensor.set_data(data.cast()).set_byte_offset(offset as u64).set_device(device).set_dtype(T::DTYPE);
        tensor.set_flags(flags).map_err(refused)?;
        // SAFETY: the description matches the span, which the tensor owns and the buffer gives up.
        Ok(unsafe { tensor.finish() })
    }

    /// Takes over a compact, row-major tensor of `device`, with no copy. A read-only tensor can only become a
    /// [`ReadOnly`](crate::ReadOnly) buffer.
    ///
    /// # Safety
    /// The memory must be initialised and belong to the device's context, and the producer's work on it must
    /// have ended. While the buffer lives, nothing else may write it, or read it while the buffer is written.
    /// A buffer made from a read-only tensor must not be thawed and written.
    pub unsafe fn from_dlpack(device: &Device, tensor: Dlpack) -> Result<Self, Rejected<Dlpack>> {
        let (data, offset, len) = match Self::locate(device, &tensor) {
            Ok(found) => found,
            Err(error) => return Err(Rejected::new(tensor, error)),
        };
        if len == 0 {
            // An empty tensor has no address.
            return device
                .zeros::<T>(0)
                .and_then(|empty| empty.with_access())
                .map_err(|error| Rejected::new(tensor, error));
        }
        let (end, tensor) = (offset + len * size_of::<T>(), std::sync::Arc::new(tensor));
        // SAFETY: the tensor keeps the memory alive, `locate` checked its layout, and the caller vouches for the rest.
        let buffer: Buffer<T> = unsafe {
            Buffer::from_span(Span::from_foreign(device, data, end, tensor.clone()).part(offset..end), len)
        };
        let outcome = buffer.with_access();
        drop(buffer);
        outcome.map_err(|error| {
            Rejected::new(
                std::sync::Arc::into_inner(tensor).expect("the only buffer has been dropped"),
                error,
            )
        })
    }

    /// The tensor's handle, byte offset and element count, if it can be a buffer of this type on `device`.
    fn locate(device: &Device, tensor: &Dlpack) -> Result<(*mut u8, usize, usize)> {
        let view = tensor.validate().map_err(refused)?;
        let (data, offset) = (view.data_ptr().cast_mut().cast::<u8>(), view.byte_offset() as usize);
        let (place, ours) = (<(u32, i32)>::from(view.device()), <(u32, i32)>::from(dl_device(device)));
        let start = if device.info().api == Api::OpenCl { offset } else { data.addr().wrapping_add(offset) };
        if place != ours {
            Err(refused(format_args!("its device is {place:?}, and {device} is {ours:?}")))
        } else if !view.dtype().is::<T>() {
            Err(refused(format_args!(
                "its elements are {:?}, not {}",
                view.dtype(),
                std::any::type_name::<T>()
            )))
        } else if view.num_elements() > 0
            && view.strides().is_some_and(|steps| !is_compact(view.shape(), steps))
        {
            Err(refused(format_args!(
                "the strides {:?} are not compact and row-major",
                view.strides().unwrap_or(&[])
            )))
        } else if tensor.flags().contains(DlpackFlags::READ_ONLY) && A::MODE != Mode::ReadOnly {
            Err(refused("it is read-only; ask for a `Buffer<T, ReadOnly>`"))
        } else if !start.is_multiple_of(align_of::<T>())
            || offset.checked_add(bytes_of::<T>(view.num_elements())?).is_none()
        {
            Err(refused(format_args!("its elements at offset {offset} are misaligned or out of range")))
        } else {
            Ok((data, offset, view.num_elements()))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::is_compact;

    #[test]
    fn only_the_strides_of_longer_sides_matter() {
        assert!(is_compact(&[2, 3], &[3, 1]) && is_compact(&[1, 3], &[1, 1]) && is_compact(&[3, 1], &[1, 9]));
        assert!(!is_compact(&[2, 3], &[1, 2]) && !is_compact(&[2, 1, 3], &[4, 3, 1]));
    }
}

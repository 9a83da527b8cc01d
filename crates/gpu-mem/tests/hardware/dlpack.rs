//! DLPack export and import.

use gpu_mem::dlpark::DlpackFlags;
use gpu_mem::dlpark::ffi::{DLDataType, DLDevice};
use gpu_mem::dlpark::metadata::Dynamic;
use gpu_mem::{Buffer, Device, ReadOnly};
use testkit::{On, Result, Suite};

use crate::each;

pub fn register(suite: &mut Suite) {
    each(suite, On::All, "dlpack::round_trip", round_trip);
    suite.once("dlpack::foreign_layouts", foreign_layouts);
}

fn round_trip(device: &Device) -> Result {
    let frozen = device.upload(&[1i32, 2, 3, 4, 5, 6])?.freeze()?;
    let tensor =
        frozen.into_dlpack(&[4, 2]).err().expect("eight is not six").into_inner().into_dlpack(&[2, 3])?;
    assert_eq!((tensor.validate()?.strides(), tensor.flags()), (Some(&[3, 1][..]), DlpackFlags::READ_ONLY));
    // SAFETY: the tensor is this device's, and nothing else uses it.
    let back = unsafe {
        let tensor = Buffer::<i32>::from_dlpack(device, tensor).expect_err("it is read-only").into_inner();
        let tensor =
            Buffer::<f32, ReadOnly>::from_dlpack(device, tensor).expect_err("it holds i32").into_inner();
        Buffer::<i32, ReadOnly>::from_dlpack(device, tensor)?
    };
    assert_eq!((back.to_vec()?, device.stats().live), (vec![1, 2, 3, 4, 5, 6], 24));
    drop(back);
    assert_eq!(device.stats().live, 0);
    Ok(())
}

fn foreign_layouts() -> Result {
    let import = |stride: i64, offset: u64, place: DLDevice| -> Result<Vec<u32>> {
        let mut values = vec![1u32, 2, 3, 4];
        let data = values.as_mut_ptr().cast();
        let mut tensor = Dynamic::new([2i64], [stride]).initialize(Box::new(values))?;
        tensor.set_data(data).set_byte_offset(offset).set_device(place).set_dtype(DLDataType::of::<u32>());
        // SAFETY: the tensor owns the vector, and each layout tried stays within it.
        Ok(unsafe { Buffer::<u32>::from_dlpack(&Device::open("cpu")?, tensor.finish()) }?.to_vec()?)
    };
    let mut empty = Dynamic::new([0i64], [1i64]).initialize(Box::new(()))?;
    empty.set_device(DLDevice::CPU).set_dtype(DLDataType::of::<u32>());
    // SAFETY: the tensor has no elements.
    let empty = unsafe { Buffer::<u32>::from_dlpack(&Device::open("cpu")?, empty.finish()) }?;
    assert!(empty.span().host_ptr().is_some_and(|ptr| !ptr.is_null()));
    assert_eq!(import(1, 4, DLDevice::CPU)?, [2, 3]);
    assert!(import(2, 0, DLDevice::CPU).unwrap_err().to_string().contains("strides [2]"));
    assert!(import(1, 1, DLDevice::CPU).unwrap_err().to_string().contains("misaligned"));
    assert!(import(1, 0, DLDevice::cuda(0)).unwrap_err().to_string().contains("its device"));
    Ok(())
}

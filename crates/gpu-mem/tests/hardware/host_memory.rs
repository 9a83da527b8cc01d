//! Pinned and mapped host memory.

use gpu_mem::{Api, Device, DeviceKind, Pinned};
use testkit::{On, Result, Suite};

use crate::kernel::{Step, step};
use crate::ordering::Busy;
use crate::{assert_same, each, fresh, pattern};

pub fn register(suite: &mut Suite) {
    each(suite, On::All, "host_memory::pinned", |device| {
        round_trip(&[device], Pinned::zeros([device], LEN)?)
    });
    each(suite, On::All, "host_memory::write_combined", |device| {
        round_trip(&[device], Pinned::write_combined([device], LEN)?)
    });
    each(suite, On::All, "host_memory::pinned_in_place", pinned_in_place);
    each(suite, On::All, "host_memory::mapped", mapped);
    suite.each_pair(On::Accelerators, On::Accelerators, "host_memory::pinned_for_two", |a, b| {
        let devices = [&fresh(&a.name)?, &fresh(&b.name)?];
        let pinned = Pinned::zeros(devices, LEN)?;
        // Of two OpenCL GPUs, only the first has it pinned.
        round_trip(&devices[..if devices.into_iter().all(is_opencl_gpu) { 1 } else { 2 }], pinned)
    });
}

const LEN: usize = 50_001;

fn is_opencl_gpu(device: &Device) -> bool {
    device.info().api == Api::OpenCl && device.info().kind != DeviceKind::Cpu
}

fn round_trip(devices: &[&Device], mut pinned: Pinned<u32>) -> Result {
    let values = pattern(LEN, 4);
    for device in devices {
        let inner = pinned[3..].as_ptr().cast();
        assert!(device.is_pinned(inner, (LEN - 3) * 4) && !device.is_pinned(inner, 1 << 30));
        assert!(!device.is_pinned(values.as_ptr().cast(), 4));
        pinned.copy_from_slice(&values);
        let buffer = device.upload(&pinned[1..])?;
        buffer.read(&mut pinned[..LEN - 1])?;
        assert_same(&pinned[..LEN - 1], &values[1..]);
    }
    let address = pinned.as_ptr().cast();
    drop(pinned);
    devices[0].trim();
    assert!(!devices[0].is_pinned(address, 4));
    Ok(())
}

fn pinned_in_place(device: &Device) -> Result {
    let values = pattern(LEN, 5);
    let address = values.as_ptr();
    // Small neighbours share a page.
    let small = [Pinned::from_vec([device], vec![1u8; 5])?, Pinned::from_vec([device], vec![2u8; 5])?];
    assert_eq!(device.upload(&small[1])?.to_vec()?, [2; 5]);
    let pinned = Pinned::from_vec([device], values)?;
    assert_eq!(device.is_pinned(address.cast(), LEN * 4), !is_opencl_gpu(device));
    let mut buffer = device.zeros(LEN)?;
    let values = device.queue().start_upload(pinned, &mut buffer)?.wait()?.into_vec();
    assert_eq!(values.as_ptr(), address);
    assert!(!device.is_pinned(address.cast(), 4));
    assert_same(&buffer.to_vec()?, &values);
    Ok(())
}

fn mapped(device: &Device) -> Result {
    let (mut input, mut output) = (device.mapped::<u32>(1001)?, device.mapped::<u32>(1001)?);
    assert!(input.host_mut()?.as_ptr().addr().is_multiple_of(4096));
    assert_same(output.host_mut()?, &[0; 1001]);
    let mut kernel = Step::new(device)?;
    for round in 0..3 {
        let values = pattern(1001, round);
        input.host_mut()?.copy_from_slice(&values);
        let busy = Busy::start(device)?;
        kernel.launch(&busy.queue, input.as_slice(), output.as_slice_mut(), 1)?;
        assert_same(output.host_mut()?, &values.iter().map(|&value| step(value, 1)).collect::<Vec<_>>());
    }
    output.fill(3)?;
    output.slice_mut(1..3)?.write(&[4, 5])?;
    input.write(&output)?;
    assert_eq!(input.host_mut()?[..4], [3, 4, 5, 3]);
    assert_eq!(input.slice(..4)?.to_vec()?, [3, 4, 5, 3]);
    Ok(())
}

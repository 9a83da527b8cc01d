//! Failing every call in turn.

use std::time::Duration;

use gpu_mem::faults::{Call, Fault, Faults};
use gpu_mem::{Device, Error};
use testkit::{On, Result, Suite};

use crate::{assert_same, each, pattern};

pub fn register(suite: &mut Suite) {
    each(suite, On::All, "faults::every_call", every_call);
    each(suite, On::All, "faults::no_room_trims_and_retries", no_room_trims_and_retries);
    each(suite, On::All, "faults::stall", stall);
}

fn workload(name: &str, faults: &Faults) -> gpu_mem::Result<()> {
    let device = Device::builder().faults(faults).open(name)?;
    let (values, queue) = (pattern(100, 6), device.new_queue()?);
    let (input, mut output) = (device.upload(&values)?, device.zeros(100)?);
    queue.copy(&input, &mut output)?;
    assert_same(&queue.start_download(&output, device.pinned(100)?)?.wait()?, &values);
    assert_same(&output.to_vec()?, &values);
    Ok(())
}

fn every_call(device: &Device) -> Result {
    let (name, counted) = (device.info().name(), Faults::new());
    workload(&name, &counted)?;
    for kind in [Call::Open, Call::Allocate, Call::Upload, Call::Download, Call::Submit, Call::Wait] {
        assert!(counted.calls(kind) > 0, "no {kind:?} was counted");
    }
    for after in 0..counted.calls(Call::Any) {
        for fault in [Fault::Fail, Fault::OutOfMemory, Fault::Lose] {
            let faults = Faults::new();
            faults.inject(Call::Any, after, fault);
            let error = workload(&name, &faults).expect_err("the fault is reported");
            let kind = (error.is_out_of_memory(), error.is_device_lost());
            assert_eq!(kind, (fault == Fault::OutOfMemory, fault == Fault::Lose), "call {after}: {error}");
            assert_eq!((faults.fired(), faults.live_allocations()), (1, 0), "call {after}: {error}");
        }
    }
    Ok(())
}

fn no_room_trims_and_retries(device: &Device) -> Result {
    let faults = Faults::new();
    let device = Device::builder().faults(&faults).open(&device.info().name())?;
    drop(device.zeros::<u8>(10)?);
    faults.inject(Call::Allocate, 0, Fault::OutOfMemory);
    let kept = device.zeros::<u8>(5000)?;
    assert_eq!((faults.fired(), faults.live_allocations(), device.stats().cached), (1, 1, 0));
    faults.inject(Call::Allocate, 0, Fault::OutOfMemory);
    assert!(matches!(device.zeros::<u8>(9000), Err(Error::OutOfMemory { requested: 9000, .. })));
    assert_same(&kept.to_vec()?, &[0; 5000]);
    Ok(())
}

fn stall(device: &Device) -> Result {
    let faults = Faults::new();
    let device = Device::builder().faults(&faults).open(&device.info().name())?;
    let mut buffer = device.zeros::<u8>(10)?;
    faults.inject(Call::Submit, 0, Fault::Stall(Duration::MAX));
    let event = device.queue().fill(&mut buffer, 1)?;
    assert!(!event.wait_timeout(Duration::from_millis(5))?);

    let mut context = std::task::Context::from_waker(std::task::Waker::noop());
    let [mut abandoned, mut awaited] = [(); 2].map(|()| Box::pin(event.clone().into_future()));
    assert!(
        abandoned.as_mut().poll(&mut context).is_pending()
            && awaited.as_mut().poll(&mut context).is_pending()
    );
    drop(abandoned);
    faults.heal();
    pollster::block_on(awaited)?;
    assert_eq!(buffer.to_vec()?, [1; 10]);
    Ok(())
}

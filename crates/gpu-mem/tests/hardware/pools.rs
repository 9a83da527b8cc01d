//! Reuse, statistics and limits.

use gpu_mem::raw::Span;
use gpu_mem::{Device, Error};
use testkit::{Need, On, Result, Suite};

use crate::{assert_same, each};

pub fn register(suite: &mut Suite) {
    each(suite, On::All, "pools::reuse_hides_old_bytes", reuse_hides_old_bytes);
    each(suite, On::All, "pools::limits", limits);
    each(suite, On::Accelerators, "pools::real_exhaustion", real_exhaustion)
        .alone()
        .needs(Need::Gpu)
        .needs(Need::Unchecked);
}

fn reuse_hides_old_bytes(device: &Device) -> Result {
    drop(device.upload(&[0xFFu8; 4096])?);
    device.pinned::<u8>(4096)?.fill(0xFF);
    assert_same(&device.zeros::<u8>(4000)?.to_vec()?, &[0; 4000]);
    assert_same(&device.pinned::<u8>(4000)?, &[0; 4000]);
    for stats in [device.stats(), device.pinned_stats()] {
        assert_eq!((stats.live, stats.peak, stats.cached, stats.hits, stats.misses), (0, 4096, 4096, 1, 1));
    }
    assert_eq!((device.trim(), device.trim(), device.stats().cached), (8192, 0, 0));
    Ok(())
}

fn limits(device: &Device) -> Result {
    let device = Device::builder().memory_limit(1000).pinned_limit(500).open(&device.info().name())?;
    let (kept, cached) = (device.upload(&[7u8; 600])?, device.zeros::<u8>(300)?);
    let error = device.zeros::<u8>(101).unwrap_err();
    assert!(matches!(error, Error::OverLimit { requested: 101, used: 900, limit: 1000, .. }), "{error}");
    drop(cached);
    assert_eq!(device.available_memory(), 400);
    let last = device.zeros::<u8>(400)?;
    assert_eq!((device.stats().cached, last.len(), kept.to_vec()?), (0, 400, vec![7; 600]));

    let pinned = device.pinned::<u8>(400)?;
    assert!(matches!(device.mapped::<u8>(200), Err(Error::OverLimit { used: 400, limit: 500, .. })));
    drop(pinned);
    assert_eq!(device.mapped::<u8>(500)?.len(), 500);
    Ok(())
}

fn real_exhaustion(device: &Device) -> Result {
    let (size, mut held) = (device.info().memory as usize / 8, Vec::new());
    let error = loop {
        match Span::allocate(device, size) {
            Ok(span) => held.push(span),
            Err(error) => break error,
        }
    };
    assert!(matches!(error, Error::OutOfMemory { .. }), "after {} blocks: {error}", held.len());
    held.truncate(1);
    assert_eq!(device.zeros::<u8>(size + 1)?.slice(size..)?.to_vec()?, [0]);
    Ok(())
}

//! Transfers between the host and a device, and between two devices.

use gpu_mem::__private::copy_parallel;
use gpu_mem::Device;
use testkit::{Group, Result};

use crate::driver::Bare;

fn size(group: &Group) -> usize {
    if group.quick() { 128 << 20 } else { 1 << 30 }
}

/// Repeats with a period that no chunk size shares.
fn tile() -> Vec<u8> {
    (0..=250).collect::<Vec<u8>>().repeat(4096)
}

fn marked(bytes: usize) -> Vec<u8> {
    let mut values = tile().repeat(bytes.div_ceil(tile().len()));
    values.truncate(bytes);
    values
}

fn check(values: &[u8]) -> Result {
    let tile = tile();
    let intact = values.chunks(tile.len()).all(|chunk| tile.starts_with(chunk));
    if intact { Ok(()) } else { Err("the copies changed the data".into()) }
}

pub fn host_and_device(group: &mut Group, device: &Device) -> Result {
    let (id, bytes) = (device.info().name(), size(group));
    // Every contestant moves the same bytes, so they can share the plain vector.
    let mut state = (device.zeros::<u8>(bytes)?, marked(bytes), device.pinned::<u8>(bytes)?);
    copy_parallel(&state.1, &mut state.2)?;
    let bare = Bare::new(device, &state.1)?;
    for (up, what) in [(true, "upload"), (false, "download")] {
        let name = format!("{id} {what} {} MiB", bytes >> 20);
        let times = group
            .race(&name, &mut state)
            .rounds(if up { 5 } else { 3 })
            // An upload from plain memory may return before its last chunk arrives, so each turn waits.
            .enter("pinned", |(buffer, _, pinned)| {
                Ok(if up { buffer.write(pinned) } else { buffer.read(pinned) }?)
            })
            .enter("plain", |(buffer, plain, ..)| {
                Ok(if up { buffer.write(plain).and(buffer.wait()) } else { buffer.read(plain) }?)
            })
            // SAFETY: the peer's pinned and device memory have `bytes` bytes.
            .enter("driver, pinned", |_| unsafe { bare.copy(up, bare.pinned(), bytes) })
            // SAFETY: so has the vector.
            .enter("driver, pageable", |(_, plain, _)| unsafe { bare.copy(up, plain.as_mut_ptr(), bytes) })
            .run();
        group.at_least(&format!("{name}: pinned / driver"), times.speedup("pinned", "driver, pinned"), 0.97);
        let (staged, label) =
            (times.speedup("plain", "driver, pageable"), format!("{name}: plain slice / driver"));
        if up {
            group.at_least(&label, staged, 4.0)
        } else {
            group.note(&label, staged, "x")
        }
        for contestant in ["pinned", "plain"] {
            group.note(
                &format!("{name}: {contestant}"),
                times.seconds(contestant).map(|t| bytes as f64 / t / 1e9),
                "GB/s",
            );
        }
    }
    let (mut buffer, mut plain, mut pinned) = state;
    buffer.fill(0)?;
    buffer.write(&plain)?;
    pinned.fill(0);
    buffer.read(&mut pinned)?;
    buffer.fill(0)?;
    buffer.write(&pinned)?;
    plain.fill(0);
    buffer.read(&mut plain)?;
    drop((buffer, pinned));
    device.trim();
    check(&plain)
}

pub fn between(group: &mut Group, first: &Device, second: &Device) -> Result {
    let expected = marked(size(group) / 4);
    for (from, to) in [(first, second), (second, first)] {
        let (src, mut dst) = (from.upload(&expected)?, to.zeros(expected.len())?);
        let name = format!("{} to {}, {} MiB", from.info().name(), to.info().name(), expected.len() >> 20);
        let times = group
            .race(&name, &mut dst)
            .rounds(5)
            .enter("write", |dst| Ok(dst.write(&src).and(dst.wait())?))
            .run();
        group.note(&name, times.seconds("write").map(|t| expected.len() as f64 / t / 1e9), "GB/s");
        check(&dst.to_vec()?)?;
    }
    Ok(())
}

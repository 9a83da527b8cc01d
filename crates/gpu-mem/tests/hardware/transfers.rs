//! Staged, pitched and cross-device copies.

use gpu_mem::{Device, Error, Pitch};
use testkit::{On, Result, Suite};

use crate::{assert_same, each, fresh, pattern};

pub fn register(suite: &mut Suite) {
    each(suite, On::All, "transfers::staged", staged);
    each(suite, On::All, "transfers::threads_share_the_ring", threads_share_the_ring);
    each(suite, On::All, "transfers::pitched", |device| pitched(device, device));
    each(suite, On::All, "transfers::pitched_bounds", pitched_bounds);
    each(suite, On::All, "transfers::between_instances", |device| {
        between(device, &fresh(&device.info().name())?)
    });
    each(suite, On::All, "transfers::to_and_from_the_host", |device| {
        between(device, &fresh("cpu")?)?;
        between(&fresh("cpu")?, device)
    });
    suite.each_pair(On::Accelerators, On::Accelerators, "transfers::between", |a, b| {
        between(&fresh(&a.name)?, &fresh(&b.name)?)
    });
}

/// Elements enough to go round a ring more than once, and to end in a partial chunk.
fn many() -> usize {
    if testkit::checked() { 1_100_011 } else { 5_000_011 }
}

fn staged(device: &Device) -> Result {
    for len in [1, 16_385, many()] {
        let (values, mut buffer) = (pattern(len, 1), device.zeros(len + 1)?);
        buffer.slice_mut(1..)?.write(&values)?;
        assert_same(&buffer.to_vec()?, &[&[0], &values[..]].concat());
    }
    Ok(())
}

fn threads_share_the_ring(device: &Device) -> Result {
    let len = many() / 4;
    let values = pattern(len, 0);
    let round_trip = |skip: usize| -> gpu_mem::Result<()> {
        let (queue, mut buffer, mut back) =
            (device.new_queue()?, device.zeros(len - skip)?, vec![0; len - skip]);
        queue.copy(&values[skip..], &mut buffer)?;
        queue.copy(&buffer, &mut back)?;
        assert_same(&back, &values[skip..]);
        Ok(())
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..6).map(|skip| scope.spawn(move || round_trip(skip))).collect();
        Ok(threads.into_iter().try_for_each(|thread| thread.join().unwrap())?)
    })
}

fn between(from: &Device, to: &Device) -> Result {
    for len in [3, many()] {
        let values = pattern(len, 2);
        let (src, mut dst) = (from.upload(&values)?, to.zeros(len + 1)?);
        dst.slice_mut(2..)?.write(&src.slice(1..)?)?;
        assert_same(&dst.to_vec()?, &[&[0, 0], &values[1..]].concat());
        from.new_queue()?.copy(&src, &mut dst.slice_mut(..len)?)?;
        assert_same(&dst.slice(..len)?.to_vec()?, &values);
    }
    pitched(from, to)
}

fn pitched(a: &Device, b: &Device) -> Result {
    let (from, to, extent) =
        (Pitch::planes(5, 7).at([1, 2, 3]), Pitch::planes(4, 6).at([0, 1, 1]), [2, 3, 4]);
    let (values, mut expected) = (pattern(3 * 5 * 7, 3), vec![0; 2 * 4 * 6]);
    for (z, y, x) in (0..24).map(|i| (i / 12, i / 4 % 3, i % 4)) {
        expected[(z * 4 + y + 1) * 6 + x + 1] = values[((z + 1) * 5 + y + 2) * 7 + x + 3];
    }
    let (src, queue) = (a.upload(&values)?, b.queue());
    let (mut from_device, mut from_host) = (b.zeros(48)?, b.zeros(48)?);
    let (mut downloaded, mut on_host) = (vec![0; 48], vec![0; 48]);
    queue.copy_pitched(&src, from, &mut from_device, to, extent)?;
    queue.copy_pitched(&values, from, &mut from_host, to, extent)?;
    queue.copy_pitched(&values, from, &mut on_host, to, extent)?;
    a.queue().copy_pitched(&src, from, &mut downloaded, to, extent)?;
    let mut joined = b.upload(&[&values[..], &[0; 48]].concat())?;
    let (front, mut back) = joined.split_at_mut(values.len())?;
    queue.copy_pitched(&front, from, &mut back, to, extent)?;
    for found in [from_device.to_vec()?, from_host.to_vec()?, on_host, downloaded, back.to_vec()?] {
        assert_same(&found, &expected);
    }

    // A column of odd-sized pixels, at an odd offset, ending on the array's last byte.
    let image = a.upload(&std::array::from_fn::<_, 10, _>(|i| [i as u8; 3]))?;
    let mut column = b.zeros::<[u8; 3]>(3)?;
    queue.copy_pitched(&image.slice(1..)?, Pitch::rows(3).at([0, 2]), &mut column, Pitch::rows(1), [3, 1])?;
    assert_eq!(column.to_vec()?, [[3; 3], [6; 3], [9; 3]]);

    // A buffer that ends before its last row would, from a pool that has no larger block to give.
    let (exact, mut ends) = (fresh(&a.info().name())?, [0u8; 2]);
    exact.queue().copy_pitched(
        &exact.upload(&[1, 2, 3, 4])?,
        Pitch::rows(3),
        &mut ends,
        Pitch::rows(1),
        [2, 1],
    )?;
    assert_eq!(ends, [1, 4]);
    Ok(())
}

fn pitched_bounds(device: &Device) -> Result {
    let (src, mut dst, queue) = (device.upload(&[1u32; 12])?, device.zeros::<u32>(12)?, device.queue());
    let huge = usize::MAX;
    for (from, extent) in [
        (Pitch::rows(4).at([0, 3]), [1, 2]),
        (Pitch::rows(4).at([2, 0]), [2, 1]),
        (Pitch::rows(4).at([huge, 0]), [1, 1]),
        (Pitch::rows(huge), [2, 1]),
        (Pitch::rows(huge).at([2, 0]), [1, 1]),
        (Pitch::rows(0), [1, 1]),
    ] {
        let outcome = queue.copy_pitched(&src, from, &mut dst, Pitch::rows(4), extent);
        assert!(matches!(outcome, Err(Error::OutOfBounds { .. })), "{from:?} {extent:?}");
    }
    assert!(
        queue.copy_pitched(&src, Pitch::planes(huge, 2), &mut dst, Pitch::planes(2, 2), [2, 1, 1]).is_err()
    );
    queue.copy_pitched(&src, Pitch::rows(4), &mut dst, Pitch::rows(4), [0, 4])?;
    queue.copy_pitched(&src, Pitch::rows(huge), &mut dst, Pitch::rows(huge).at([0, 11]), [1, 1])?;
    assert_eq!(dst.to_vec()?, [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1]);
    Ok(())
}

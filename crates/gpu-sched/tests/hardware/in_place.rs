//! A device that shares the host's memory uses whole pages of it where they are.

use gpu_sched::gpu_mem::faults::{Call, Fault};
use gpu_sched::{Report, kernel};
use testkit::{Device, Need, On, Result, Suite};

use crate::builder;
use crate::faults::faulty;

pub fn register(suite: &mut Suite) {
    for (on, model) in [(On::OpenCl, "intel-xe"), (On::Cuda, "jetson")] {
        let test =
            suite.each(on, "in_place::pinned_arrays_are_not_copied", pinned).env("TANDEM_MODEL", model);
        test.needs(Need::NoTwin).needs(Need::Unchecked);
    }
}

#[kernel]
fn add(a: &u32, b: &u32) -> u32 {
    a.wrapping_add(*b)
}

#[kernel]
fn double(x: &mut u32) {
    *x *= 2;
}

fn moved(report: &Report) -> [u64; 2] {
    report.devices().iter().fold([0; 2], |[up, down], it| [up + it.uploaded(), down + it.downloaded()])
}

fn pinned(device: &Device) -> Result {
    let ((faults, opened), len) = (faulty(device)?, 1 << 25);
    let sched = builder().devices("cpu").device(&opened).shares(&[0.0, 1.0]).build()?;
    let (mut a, mut b, mut out) =
        (sched.pinned::<u32>(len)?, sched.pinned::<u32>(len)?, sched.pinned::<u32>(len)?);
    a.iter_mut().zip(&mut b[..]).zip(0..).for_each(|((a, b), at)| (*a, *b) = (at, 2 * at));
    let (bytes, is_multiple) = (4 * len as u64, |values: &[u32], factor: u32| {
        values.iter().zip(0..).all(|(&it, at)| it == factor * at)
    });

    // The first pieces are too small to be worth it, and on a busy machine so are many more.
    let report = sched.run(add(&a, &b).write(&mut out))?.report;
    assert!(is_multiple(&out, 3));
    assert!(moved(&report)[0] < 2 * bytes && moved(&report)[1] < bytes, "{report}");
    // Two buffers over the same pages are undefined, and a piece that updates must be able to run again.
    let report = sched.run(add(&a, &a).write(&mut out))?.report;
    assert!(is_multiple(&out, 2) && moved(&report)[0] >= bytes, "{report}");
    let (half, rest) = (len / 2, len / 4);
    let report = sched.run(add(&a[..half], &a[rest..][..half]).write(&mut b[..half]))?.report;
    assert!(b[..half].iter().zip(0..).all(|(&it, at)| it as usize == 2 * at + rest));
    assert!(moved(&report)[0] >= bytes / 2, "{report}");
    b.copy_from_slice(&out[..]);
    let report = sched.run(double(&mut out))?.report;
    assert!(is_multiple(&out, 4) && moved(&report) == [bytes; 2], "{report}");

    // Only part of this array stays on the device, which may take pieces beyond that part from the one thread.
    let small = builder().devices("cpu").threads(1).device(&opened).memory_limit(bytes * 3 / 4).build()?;
    let mut kept = small.zeros::<u32>(len)?;
    for _ in 0..3 {
        small.run(add(&a, &a).write(&mut kept))?;
        assert!(is_multiple(&kept.host()?, 2));
    }

    faults.inject(Call::Wait, 9, Fault::Fail);
    sched.run(add(&a, &b).write(&mut out))?;
    assert!(is_multiple(&out, 3) && faults.fired() == 1);
    Ok(())
}

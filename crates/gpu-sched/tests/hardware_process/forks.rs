//! A forked child gets errors from its parent's drivers, and never hangs or harms the parent.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use gpu_kernel::Launcher;
use gpu_mem::Device;
use gpu_sched::{Error, Scheduler};
use testkit::{Need, On, Result, Suite};

use crate::double;

/// Large enough for the copy threads.
const LEN: usize = 1 << 19;

pub fn register(suite: &mut Suite) {
    suite
        .each(On::Accelerators, "forks::after_the_driver_started", |device| {
            let (name, device, stop) = (&device.name, Device::open(&device.name)?, AtomicBool::new(false));
            let (launcher, x) = (Launcher::new(&device), vec![1u32; LEN]);
            let job = || launcher.run(double(&x).sum());
            job()?;
            let fork = || {
                let (buffer, pinned, queue) =
                    (device.upload(&x)?, device.pinned::<u32>(LEN)?, device.new_queue()?);
                let mut owned = Some((queue.record()?, buffer, pinned, queue, device.mapped::<u8>(64)?));
                in_a_child(|| {
                    let (event, buffer, _pinned, queue, mut mapped) =
                        owned.take().ok_or("it was just made")?;
                    is_refused(Device::open(name));
                    is_refused(device.new_queue());
                    is_refused(device.zeros::<u32>(LEN));
                    is_refused(device.pinned::<u32>(LEN));
                    is_refused(device.mapped::<u32>(LEN));
                    is_refused(buffer.to_vec());
                    is_refused(mapped.host_mut());
                    is_refused(queue.record());
                    is_refused(queue.finish());
                    is_refused(event.wait());
                    is_refused(job());
                    assert_eq!(device.trim(), 0);
                    let cpu = Device::open("cpu")?;
                    assert!(cpu.upload(&x)?.to_vec()? == x && cpu.pinned::<u8>(3)?[..] == [0; 3]);
                    Ok(())
                })?;
                assert!(owned.ok_or("only the child took it")?.1.to_vec()? == x);
                Ok(())
            };
            // These threads hold locks and staging slots at the moment of a fork.
            thread::scope(|scope| {
                for _ in 0..2 {
                    scope.spawn(|| {
                        while !stop.load(Ordering::Relaxed) {
                            assert_eq!(job().expect("the parent is unharmed"), 2 * LEN as u32);
                        }
                    });
                }
                let forked = catch_unwind(AssertUnwindSafe(|| (0..20).try_for_each(|_| fork())));
                stop.store(true, Ordering::Relaxed);
                forked.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
        })
        .isolated()
        .needs(Need::Unchecked);
    suite
        .each(On::Accelerators, "forks::before_any_driver_started", |device| {
            let (x, parent) = (vec![1u32; LEN], gpu_sys::process::generation());
            Device::open("cpu")?.upload(&x)?;
            in_a_child(|| {
                assert_ne!(gpu_sys::process::generation(), parent);
                assert_eq!(
                    Launcher::new(&Device::open(&device.name)?).run(double(&x).sum())?,
                    2 * LEN as u32
                );
                Ok(())
            })?;
            assert_eq!(gpu_sys::process::generation(), parent);
            Ok(())
        })
        .isolated()
        .needs(Need::Unchecked);
    suite
        .each(On::Accelerators, "forks::a_child_needs_a_scheduler_of_its_own", |device| {
            let (x, builder) = (vec![1u32; LEN], Scheduler::builder().cost_cache(None));
            let sum = |sched: &Scheduler| sched.run(double(&x).sum()).map(|done| done.value as usize);
            let both = builder.clone().devices(&format!("cpu,{}", device.name)).shares(&[1.0, 1.0]);
            let mut parents = Some(both.build()?);
            assert_eq!(parents.as_ref().map(sum), Some(Ok(2 * LEN)));
            in_a_child(|| {
                let parents = parents.take().ok_or("it was just made")?;
                assert!(matches!(sum(&parents), Err(Error::Forked)));
                assert!(parents.pinned::<u8>(1).is_err() && parents.warm(double(&x).sum()).is_err());
                drop(parents);
                let own = builder.build()?;
                own.warm(double(&x).sum())?;
                assert_eq!([sum(&own)?, sum(&own)?], [2 * LEN; 2]);
                Ok(())
            })?;
            assert_eq!(parents.as_ref().map(sum), Some(Ok(2 * LEN)));
            Ok(())
        })
        .isolated()
        .needs(Need::Unchecked);
}

#[track_caller]
fn is_refused<T>(result: Result<T, impl ToString>) {
    let error = result.err().expect("the call succeeded").to_string();
    assert!(error.contains("forked"), "{error}");
}

/// Runs `body` in a forked child, which then exits as any process does.
fn in_a_child(body: impl FnOnce() -> Result) -> Result {
    let mut status = 0;
    // SAFETY: the child runs only what is under test, and the alarm ends it if that hangs.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(60);
            let passed = catch_unwind(AssertUnwindSafe(|| body().expect("the child failed"))).is_ok();
            std::process::exit(i32::from(!passed));
        }
        assert_eq!(libc::waitpid(child, &mut status, 0), child);
    }
    if status == 0 { Ok(()) } else { Err(format!("the child's wait status is {status:#x}").into()) }
}

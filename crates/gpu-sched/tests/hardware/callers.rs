//! Many callers on one device, and processes that end early.

use std::sync::atomic::{AtomicUsize, Ordering};

use gpu_sched::gpu_mem::faults::Call;
use gpu_sched::{Cancel, Control, Error, Index, Scheduler, kernel};
use rayon::prelude::*;
use testkit::{Need, On, Result, Suite};

use crate::faults::faulty;
use crate::jobs::{Kind, look_up, noise, scramble, scrambled, total};
use crate::{beside_cpu, builder};

#[kernel]
fn mix(at: Index) -> u32 {
    (at.flat() as u32) * 2_654_435_761
}

pub fn register(suite: &mut Suite) {
    let name = |name: &str| format!("callers::{name}");
    suite
        .each(
            On::Accelerators,
            &name("threads_and_rayon_share_a_scheduler"),
            threads_and_rayon_share_a_scheduler,
        )
        .needs(Need::Unchecked);
    suite
        .each(On::Accelerators, &name("small_jobs_pass_an_endless_one"), small_jobs_pass_an_endless_one)
        .needs(Need::Unchecked);
    suite
        .once(&name("short_processes_exit_cleanly"), short_processes_exit_cleanly)
        .needs(Need::OpenCl)
        .needs(Need::Unchecked)
        .timeout(300);
    suite
        .each(On::Accelerators, &name("a_device_joins_a_running_job"), a_device_joins_a_running_job)
        .needs(Need::Unchecked);
    suite.once(&name("a_bad_variable_is_named"), a_bad_variable_is_named);
    suite.program("two_shares", |_| Ok(Scheduler::builder().shares(&[1.0, 1.0]).build().map(drop)?));
    suite.program("short_process", short_process);
}

fn threads_and_rayon_share_a_scheduler(device: &testkit::Device) -> Result {
    let sched = beside_cpu(device, [1.0, 2.0]).memory_limit(40_000).build()?;
    let values = noise(3000, 1);
    let mut shared = sched.zeros::<u32>(3000)?;
    sched.run(scramble(&values, 0).write(&mut shared))?;
    let expected = total(values.iter().map(|&x| scrambled(scrambled(x, 0), 1)));
    let one = |turn: usize| -> Result<(), Error> {
        Kind::ALL[turn % Kind::ALL.len()].run(&sched, [17, 19])?;
        assert!(sched.run(look_up(&[9u32; 9], &[0u32; 9]).sum()).is_err());
        let mut own = sched.zeros::<u32>(3000)?;
        sched.run(scramble(&shared, 1).write(&mut own))?;
        assert_eq!(total(own.to_vec()?), expected);
        assert_eq!(shared.host_range(turn * 30..)?[0], scrambled(values[turn * 30], 0));
        Ok(())
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..6).map(|_| scope.spawn(|| (0..12).try_for_each(one))).collect();
        (0..72).into_par_iter().try_for_each(one)?;
        threads.into_iter().try_for_each(|thread| thread.join().unwrap())
    })?;
    Ok(())
}

fn small_jobs_pass_an_endless_one(device: &testkit::Device) -> Result {
    let (sched, cancel, seen) =
        (builder().devices(&device.name).build()?, Cancel::new(), AtomicUsize::new(0));
    // Compiling beside that job takes long, so only the first kind is left to it.
    Kind::ALL[1..].iter().try_for_each(|kind| kind.run(&sched, [5, 5]).map(drop))?;
    std::thread::scope(|scope| {
        let endless = scope.spawn(|| {
            let control =
                Control::new().cancel(&cancel).progress(|now| seen.store(now.done, Ordering::Relaxed));
            sched.run_with(mix().over(1 << 60).sum(), control).map(drop)
        });
        while seen.load(Ordering::Relaxed) == 0 && !endless.is_finished() {
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        let small = Kind::ALL.iter().try_for_each(|kind| kind.run(&sched, [5, 5]).map(drop));
        cancel.cancel();
        let outcome = endless.join().unwrap();
        assert!(matches!(outcome, Err(Error::Cancelled { done: 1.., .. })), "{outcome:?}");
        Ok(small?)
    })
}

fn a_device_joins_a_running_job(device: &testkit::Device) -> Result {
    let ((faults, opened), cancel) = (faulty(device)?, Cancel::new());
    let sched = builder().devices("cpu").device(&opened).build()?;
    // Only a piece's result is downloaded. If the device never joins, the test runs out of time.
    let watch = |_| {
        if faults.calls(Call::Download) > 0 {
            cancel.cancel();
        }
    };
    let outcome = sched.run_with(mix().over(1 << 60).sum(), Control::new().cancel(&cancel).progress(watch));
    assert!(matches!(outcome, Err(Error::Cancelled { done: 1.., .. })), "{outcome:?}");
    Ok(())
}

fn a_bad_variable_is_named() -> Result {
    for (list, problem) in [("cpu,tpu", "`tpu`"), ("cpu,cpu", "twice"), ("cpu", "2 shares for 1")] {
        let said =
            String::from_utf8(testkit::program("two_shares").env("TANDEM_DEVICES", list).output()?.stderr)?;
        assert!(said.contains("TANDEM_DEVICES") && said.contains(problem), "{said}");
    }
    Ok(())
}

/// Runs one job and returns. The larger one ends while the driver is still starting or compiling.
fn short_process(arguments: &[String]) -> Result {
    let items: usize = arguments[0].parse()?;
    let done = Scheduler::new()?.run(mix().over(items).sum())?;
    assert!(done.report.devices()[1].name().starts_with("opencl"), "TANDEM_DEVICES was ignored");
    assert_eq!(done.value, ((items * (items - 1) / 2) as u32).wrapping_mul(2_654_435_761));
    Ok(())
}

fn short_processes_exit_cleanly() -> Result {
    let software = testkit::accelerators().into_iter().find(|device| !device.is_gpu);
    let devices = format!("cpu,{}", software.map_or("opencl:0", |device| &device.name));
    let exit = |turn: usize| {
        let mut process = testkit::program("short_process");
        process
            .arg(if turn.is_multiple_of(10) { "8000000" } else { "100" })
            .env("TANDEM_DEVICES", &devices)
            .env("TANDEM_CACHE", "");
        process.output().ok().filter(|output| output.status.success()).ok_or(turn)
    };
    let failed: Vec<usize> = (0..200).into_par_iter().filter_map(|turn| exit(turn).err()).collect();
    assert_eq!(failed, [0usize; 0]);
    Ok(())
}

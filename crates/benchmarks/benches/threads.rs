//! Why driver calls and staging copies have threads of their own: the same steps on rayon's pool, idle and busy.

use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::thread;

use benchmarks::arrays::Arrays;
use benchmarks::work::Work;
use gpu_sched::Scheduler;
use gpu_sched::gpu_mem::__private::copy_parallel;
use rayon::prelude::*;
use testkit::{Bench, Group, Result};

const OWN: &str = "threads of its own";
const POOL: &str = "rayon's pool";

fn main() -> ExitCode {
    let mut bench = Bench::new("threads");
    for callers in [0, 1, 2] {
        bench.group(&format!("threads::beside_{callers}_callers"), |group| beside(group, callers));
    }
    bench.finish()
}

/// Runs the races while other threads keep giving the CPU jobs.
fn beside(group: &mut Group, callers: usize) -> Result {
    let (sched, stop) = (Scheduler::builder().devices("cpu").build()?, AtomicBool::new(false));
    let arrays = (0..callers).map(|_| Arrays::plain(Work::BlackScholes, benchmarks::size(26)));
    let arrays = arrays.collect::<Result<Vec<_>>>()?;
    thread::scope(|scope| {
        for mut arrays in arrays {
            let (sched, stop) = (&sched, &stop);
            scope.spawn(move || {
                while !stop.load(Ordering::Relaxed) {
                    sched.run(arrays.job()).expect("the job runs on the CPU");
                }
            });
        }
        races(group, &format!("beside {callers} callers"));
        stop.store(true, Ordering::Relaxed);
    });
    Ok(())
}

fn races(group: &mut Group, beside: &str) {
    let ((ask, asked), (answer, answered)) = (mpsc::channel(), mpsc::channel());
    let own_answer = answer.clone();
    thread::spawn(move || asked.iter().try_for_each(|()| own_answer.send(())));
    group
        .race(&format!("Reaching a thread to feed a device, {beside}"), &mut ())
        .rounds(51)
        .enter(OWN, |()| Ok(ask.send(()).map(|()| answered.recv())??))
        .enter(POOL, |()| {
            let answer = answer.clone();
            rayon::spawn(move || _ = answer.send(()));
            Ok(answered.recv()?)
        })
        .run();

    let from: Vec<u8> = (0..32usize << 20).map(|at| (at % 251) as u8).collect();
    group
        .race(&format!("Staging a piece of 32 MiB, {beside}"), &mut vec![0; from.len()])
        .rounds(21)
        .before(|to| {
            to.fill(0);
            Ok(())
        })
        .check(|to| if *to == from { Ok(()) } else { Err("a wrong copy".into()) })
        .enter(OWN, |to| Ok(copy_parallel(&from, to)?))
        .enter(POOL, |to| {
            let parts = to.par_chunks_mut(128 << 10).zip(from.par_chunks(128 << 10));
            parts.for_each(|(to, from)| to.copy_from_slice(from));
            Ok(())
        })
        .run();
}

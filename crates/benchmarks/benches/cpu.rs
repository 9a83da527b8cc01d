//! The CPU alone, in a default release build, against rayon, OpenMP and PoCL.

use std::process::ExitCode;

use benchmarks::arrays::Arrays;
use benchmarks::ours::{self, CPU};
use benchmarks::peers::openmp::OpenMp;
use benchmarks::peers::pocl::Pocl;
use benchmarks::peers::threads;
use benchmarks::work::Work;
use benchmarks::{size, time};
use gpu_sched::Scheduler;
use testkit::{Bench, Group, Result};

const RAYON: &str = "rayon, native";
const OPENMP: &str = "OpenMP, -ffast-math";
const POCL: [&str; 2] = ["PoCL", "PoCL, float16"];

fn main() -> ExitCode {
    let mut bench = Bench::new("cpu");
    for (work, power) in [(Work::Triad, 28), (Work::BlackScholes, 25), (Work::Mandelbrot, 22)] {
        bench.group(&format!("cpu::{}", work.name()), |group| race(group, work, size(power)));
    }
    bench.finish()
}

fn race(group: &mut Group, work: Work, items: usize) -> Result {
    let sched = Scheduler::builder().devices("cpu").build()?;
    let title = format!("{}, CPU only", work.title(items));
    let mut arrays = Arrays::plain(work, items)?;
    let mut race = arrays.race(group, &title).enter_timed(CPU, ours::contestant(&sched, ours::ONCE)).enter(
        RAYON,
        |arrays| {
            threads::native(arrays.slices());
            Ok(())
        },
    );
    // These two fuse multiplies and adds, which would change Mandelbrot's step counts.
    if work != Work::Mandelbrot {
        race = race.enter_with(POCL[0], Pocl::scalar(work), |pocl, arrays| pocl.run(arrays.slices()));
        race = race.enter_with(OPENMP, OpenMp::new(work), |openmp, arrays| {
            time(1, || {
                openmp.run(arrays.slices());
                Ok(())
            })
        });
    }
    if work == Work::BlackScholes {
        let vectors = Pocl::black_scholes_in_vectors();
        race = race.headline().enter_with(POCL[1], vectors, |pocl, arrays| pocl.run(arrays.slices()));
    }
    let times = race.run();

    let targets: &[(&str, &[&str], f64)] = match work {
        Work::Triad => &[("OpenMP", &[OPENMP], 0.97)],
        Work::BlackScholes => &[("rayon", &[RAYON], 3.0), ("PoCL", &POCL, 1.0)],
        _ => &[("rayon", &[RAYON], 5.0)],
    };
    for &(peer, contestants, bound) in targets {
        group.at_least(&format!("{title}: over {peer}"), times.speedup_over_best(CPU, contestants), bound);
    }
    let peers =
        Vec::from_iter(times.contestants.iter().map(|it| it.name.as_str()).filter(|&name| name != CPU));
    group.note(&format!("{title}: over the strongest peer"), times.speedup_over_best(CPU, &peers), "×");
    Ok(())
}

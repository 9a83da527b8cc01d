//! Large jobs that start and end in host memory, where splitting over the CPU and a GPU pays.

mod denoise;
mod fixed;

use std::process::ExitCode;

use benchmarks::arrays::Arrays;
use benchmarks::ours::{self, CPU, DEFAULT, GPU, Ours};
use benchmarks::peers::cudarc::PlainCudarc;
use benchmarks::peers::external::External;
use benchmarks::peers::openmp::OpenMp;
use benchmarks::peers::pipeline::{Pipeline, SHARES, Split};
use benchmarks::peers::threads;
use benchmarks::work::Work;
use benchmarks::{size, time};
use gpu_sched::Scheduler;
use testkit::{Bench, Figure, Group, Result};

use crate::fixed::{ByHand, CpuHalf};

const FIXED: [&str; 3] =
    ["best split by hand, OpenMP", "best split by hand, our CPU loop", "Tandem, best fixed shares"];
const PYTORCH: &str = "PyTorch";
const CUPY: &str = "CuPy";
const CUDARC: &str = "plain cudarc";
const RAYON: &str = "rayon, native";
const FOUR_THREADS: &str = "Tandem, 4 threads";
const STARPU: [&str; 2] = ["StarPU, dmda", "StarPU, lws"];
const BY_HAND: [&str; 2] = ["CUDA by hand, pipelined", "CUDA by hand, mapped"];

fn main() -> ExitCode {
    let mut bench = Bench::new("split");
    bench.group("alone::triad", alone);
    for work in [Work::Triad, Work::Transcendental] {
        bench.group(&format!("pinned::{}", work.name()), |group| pinned(group, work));
        bench.group(&format!("vec::{}", work.name()), |group| plain(group, work));
    }
    bench.group("costly::mandelbrot", mandelbrot);
    bench.group("costly::denoise", denoise::race);
    bench.finish()
}

/// Splitting against our own single devices.
fn alone(group: &mut Group) -> Result {
    let (ours, items) = (Ours::new()?, size(28));
    let title = format!("{}, pinned", Work::Triad.title(items));
    let mut arrays = Arrays::new(Work::Triad, || Ok(ours.default.pinned(items)?))?;
    let times = ours.enter(arrays.race(group, &title), ours::ONCE).run();
    let speedup = times.seconds(GPU).zip(times.speedup_over_best(DEFAULT, &[CPU, GPU]), |_, speedup| speedup);
    group.at_least(&format!("{title}: over our faster device alone"), speedup, 1.15);
    ours.explain(&mut arrays)
}

fn pinned(group: &mut Group, work: Work) -> Result {
    let (ours, items) = (Ours::new()?, size(28));
    let title = format!("{}, pinned", work.title(items));
    let pytorch = External::pytorch(work, items);
    let mut arrays = Arrays::new(work, || Ok(ours.default.pinned(items)?))?;
    let pytorch = pytorch.and_then(External::ready);

    let with_openmp =
        OpenMp::new(work).map_err(Into::into).and_then(|it| ByHand::new(&mut arrays, CpuHalf::OpenMp(it)));
    let with_ours = ByHand::new(&mut arrays, CpuHalf::Ours(Scheduler::builder().devices("cpu").build()?));
    let our_shares = fixed::by_tandem(&mut arrays);
    let four_threads = Scheduler::builder().threads(4).build()?;

    let mut race = ours
        .enter(arrays.race(group, &title).headline(), ours::ONCE)
        .enter_with(FIXED[0], with_openmp, ByHand::run)
        .enter_with(FIXED[1], with_ours, ByHand::run)
        .enter_with(FIXED[2], our_shares, |sched, arrays| time(1, || Ok(sched.run(arrays.job())?)))
        .enter_with(PYTORCH, pytorch, External::run_beside);
    if work == Work::Triad {
        // Debian's StarPU uses at most 4 cores, and reaches the GPU through OpenCL.
        race = race.enter_timed(FOUR_THREADS, ours::contestant(&four_threads, ours::ONCE));
        for (name, policy) in STARPU.into_iter().zip(["dmda", "lws"]) {
            race = race.enter_with(
                name,
                External::starpu(items, policy).and_then(External::ready),
                External::run_beside,
            );
        }
    }
    let times = race.run();

    group.at_least(
        &format!("{title}: over the best fixed split"),
        times.speedup_over_best(DEFAULT, &FIXED),
        1.0,
    );
    group.note(&format!("{title}: the GPU alone, over PyTorch"), times.speedup(GPU, PYTORCH), "×");
    if work == Work::Triad {
        group.at_least(&format!("{title}: over StarPU"), times.speedup_over_best(DEFAULT, &STARPU), 1.2);
        group.at_least(&format!("{title}: over PyTorch"), times.speedup(DEFAULT, PYTORCH), 2.0);
        group.note("Over StarPU, both on 4 cores", times.speedup_over_best(FOUR_THREADS, &STARPU), "×");
    }
    ours.explain(&mut arrays)
}

fn plain(group: &mut Group, work: Work) -> Result {
    let (ours, items) = (Ours::new()?, size(28));
    let title = format!("{}, Vec", work.title(items));
    let cupy = External::cupy(work, items);
    let mut arrays = Arrays::plain(work, items)?;
    let times = ours
        .enter(arrays.race(group, &title).headline(), ours::ONCE)
        .enter(RAYON, |arrays| {
            threads::native(arrays.slices());
            Ok(())
        })
        .enter_with(CUDARC, PlainCudarc::new(work), |peer, arrays| time(1, || peer.run(arrays.slices())))
        .enter_with(CUPY, cupy.and_then(External::ready), External::run_beside)
        .run();
    for peer in [CUDARC, CUPY] {
        group.at_least(&format!("{title}: over {peer}"), times.speedup(DEFAULT, peer), 10.0);
        // The default scheduler keeps these jobs on the CPU, so this is the ratio on equal hardware.
        group.note(&format!("{title}: the GPU alone, over {peer}"), times.speedup(GPU, peer), "×");
    }
    let speedup = times.speedup_over_best(DEFAULT, &[RAYON, CPU, GPU]);
    group.at_least(&format!("{title}: over the best of rayon and our devices alone"), speedup, 0.97);
    ours.explain(&mut arrays)
}

fn mandelbrot(group: &mut Group) -> Result {
    let (ours, items, work) = (Ours::new()?, size(26), Work::Mandelbrot);
    let title = format!("{}, pinned", work.title(items));
    let pipelines = [(); 2].map(|()| Pipeline::new(work));
    if let Err(why) = &pipelines[0] {
        group.at_least(&format!("{title}: over CUDA by hand"), Figure::NotRun(why.to_string()), 0.95);
        return Ok(());
    }
    let mut arrays = Arrays::new(work, || Ok(ours.default.pinned(items)?))?;
    let mut race = ours.enter(arrays.race(group, &title), ours::ONCE);
    for ((name, mapped), pipeline) in BY_HAND.into_iter().zip([false, true]).zip(pipelines) {
        race = race.enter_with(name, pipeline, move |pipeline, arrays| {
            time(1, || {
                pipeline.run(arrays.slices(), Split { share: SHARES, mapped }, |_| {
                    Err("the GPU left some items".into())
                })
            })
        });
    }
    let times = race.run();
    group.at_least(&format!("{title}: over CUDA by hand"), times.speedup_over_best(DEFAULT, &BY_HAND), 0.95);
    ours.explain(&mut arrays)
}

//! What only a new process shows: start-up time, empty caches and peak memory.
//!
//! Each measurement runs this program again as `--child ROLE ITEMS`, which prints its figures.

use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;
use std::{env, fs};

use benchmarks::arrays::{Arrays, input};
use benchmarks::ours::{self, CPU, DEFAULT};
use benchmarks::peers::cuda::Gpu;
use benchmarks::peers::pipeline::MapKernel;
use benchmarks::peers::threads;
use benchmarks::work::Work;
use benchmarks::{size, time};
use gpu_sched::Scheduler;
use testkit::{Bench, Group, Result};

const RAYON: &str = "rayon";
const MIB: f64 = (1 << 20) as f64;

fn main() -> Result<ExitCode> {
    if let [flag, role, items] = &env::args().skip(1).collect::<Vec<_>>()[..]
        && flag == "--child"
    {
        match (role.as_str(), items.parse()?) {
            ("first", items) => first_job(items)?,
            ("growing", items) => growing_jobs(items)?,
            (role, items) => small_job(items, role == RAYON)?,
        }
        return Ok(ExitCode::SUCCESS);
    }
    let mut bench = Bench::new("process");
    bench.group("process::small", small);
    bench.group("process::cold", cold);
    bench.group("process::memory", memory);
    Ok(bench.finish())
}

/// Runs a child, and returns the numbers that it printed.
fn child(role: &str, items: usize, prepare: impl FnOnce(&mut Command) -> &mut Command) -> Result<Vec<f64>> {
    let mut command = Command::new(env::current_exe()?);
    let output =
        prepare(command.args(["--child", role, &items.to_string()])).stderr(Stdio::inherit()).output()?;
    if !output.status.success() {
        return Err(format!("the child ended with {}", output.status).into());
    }
    Ok(String::from_utf8(output.stdout)?.split_whitespace().map(str::parse).collect::<Result<_, _>>()?)
}

fn small(group: &mut Group) -> Result {
    let title = format!("{}, a whole process", Work::Triad.title(1 << 12));
    let times = group
        .race(&title, &mut ())
        .rounds(31)
        .enter(DEFAULT, |()| child(DEFAULT, 1 << 12, |command| command).map(drop))
        .enter(RAYON, |()| child(RAYON, 1 << 12, |command| command).map(drop))
        .run();
    let extra = times.seconds(DEFAULT).zip(times.seconds(RAYON), |ours, rayon| (ours - rayon) * 1e3);
    group.at_most(&format!("{title}: ms more than rayon"), extra, 5.0);
    Ok(())
}

/// Prepares and checks on one thread, so that each library pays for starting its own.
fn small_job(items: usize, with_rayon: bool) -> Result {
    let inputs = [0, 1].map(|which| (0..items).map(|index| input(which, index)).collect()).into();
    let mut arrays =
        Arrays { work: Work::Triad, inputs, out: vec![f32::NAN; items], checked_elsewhere: false };
    if with_rayon {
        threads::par_iter(arrays.slices());
    } else {
        Scheduler::new()?.run(arrays.job())?;
    }
    let right = (0..items).all(|i| arrays.out[i] == input(0, i) + 3.0 * input(1, i));
    if right { Ok(()) } else { Err("wrong result".into()) }
}

fn cold(group: &mut Group) -> Result {
    let items = size(28);
    let title = format!("{}, the first job, empty caches", Work::BlackScholes.title(items));
    let run = |devices: Option<&str>| {
        let caches = tempfile::tempdir()?;
        let seconds = child("first", items, |command| {
            let folders =
                ["TANDEM_CACHE", "XDG_CACHE_HOME", "CUDA_CACHE_PATH"].map(|key| (key, caches.path()));
            command.envs(folders).envs(devices.map(|devices| ("TANDEM_DEVICES", devices)))
        })?;
        Ok(Duration::from_secs_f64(seconds[0]))
    };
    let rounds = if group.quick() { 3 } else { 7 };
    let times = group
        .race(&title, &mut ())
        .warm_ups(0)
        .rounds(rounds)
        .enter_timed(DEFAULT, |()| run(None))
        .enter_timed(CPU, |()| run(Some("cpu")))
        .run();
    group.at_least(&format!("{title}: over the CPU alone"), times.speedup(DEFAULT, CPU), 0.9);
    Ok(())
}

/// Prints the seconds from making the scheduler to the end of its first job.
fn first_job(items: usize) -> Result {
    let mut arrays = Arrays::new(Work::BlackScholes, || Ok(vec![0.0; items]))?;
    let mut sched = None;
    println!("{}", time(1, || Ok(sched.insert(Scheduler::new()?).run(arrays.job())?))?.as_secs_f64());
    arrays.check()
}

fn memory(group: &mut Group) -> Result {
    // The three arrays may take three quarters of the machine's memory.
    let fits = 1 << (testkit::devices()[0].memory / 16).ilog2();
    let largest = size(if group.quick() { 29 } else { 31 }).min(fits);
    let figures = child("growing", largest, |command| command)?;
    let (&extra, per_item) = figures.split_last().ok_or("the child printed nothing")?;
    for (halvings, nanoseconds) in per_item.iter().enumerate() {
        group.note(
            &format!("{}, Vec", Work::Triad.title(largest >> halvings)),
            *nanoseconds * 1e3,
            "ps an item",
        );
    }
    let title = format!("{}, Vec", Work::Triad.title(largest));
    group.at_most(&format!("{title}: MiB of host memory beyond the arrays"), extra / MIB, 512.0);
    let growth = per_item[0] / per_item[per_item.len() - 1];
    let smallest = (largest >> (per_item.len() - 1)).ilog2();
    group.at_most(&format!("{title}: time an item, over that at 2^{smallest}"), growth, 1.1);
    Ok(())
}

/// Prints the nanoseconds an item, from `largest` items down by halves, then the peak of the bytes that
/// neither the arrays nor a bare driver and compiler account for.
fn growing_jobs(largest: usize) -> Result {
    let mut arrays = Arrays::plain(Work::Triad, largest)?;
    let _driver = Gpu::open().and_then(|gpu| Ok((MapKernel::new(&gpu, Work::Triad, 1)?, gpu)));
    let before = resident_bytes("VmRSS:")?;
    let sched = Scheduler::new()?;
    for power in (size(27).min(largest).ilog2()..=largest.ilog2()).rev() {
        arrays.truncate(1 << power);
        let mut run = ours::contestant(&sched, ours::ONCE);
        let mut times = (0..5).map(|_| run(&mut arrays)).collect::<Result<Vec<_>>>()?;
        arrays.check()?;
        times.sort();
        println!("{}", times[2].as_secs_f64() * 1e9 / arrays.items() as f64);
    }
    println!("{}", resident_bytes("VmHWM:")? - before);
    Ok(())
}

fn resident_bytes(field: &str) -> Result<f64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next());
    Ok(kibibytes.ok_or(format!("the kernel does not report {field}"))?.parse::<f64>()? * 1024.0)
}

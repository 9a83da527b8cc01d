//! A stencil on four ranks of this machine, against one process with the same cores, and the ranks' memory.
//!
//! Each contestant is this program started again. Its first rank prints what it measured.

#[path = "../examples/cluster_heat/heat.rs"]
mod heat;

use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};
use std::{env, fs};

use gpu_mpi::gpu_sched::Scheduler;
use gpu_mpi::mpi::collective::{CommunicatorCollectives, SystemOperation};
use gpu_mpi::mpi::topology::Communicator;
use gpu_mpi::{Cluster, mpi};
use testkit::{Bench, Group, Need, Result, Suite};

const RANKS: usize = 4;
/// Set in a contestant's process.
const CONTESTANT: &str = "TANDEM_BENCH_CONTESTANT";

/// What a run is asked for: the plate's height and width, the steps, and the threads of all ranks together.
type Setting = [usize; 4];

/// What it found: the seconds per step, the checksum, and the most memory that a rank took, over its share.
type Finding = (f64, u64, f64);

fn main() -> ExitCode {
    if env::var_os(CONTESTANT).is_some() {
        let mut suite = Suite::new();
        suite.program("alone", alone);
        suite.program("ranks", ranks);
        return suite.run();
    }
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let threads = (cores / RANKS).max(1) * RANKS;
    let mut bench = Bench::new("cluster");
    let height = if bench.quick() { 4096 } else { 16384 };
    bench.group("cpu", |group| {
        let Some((speedup, memory)) = race(group, "CPU threads", [height, 16384, 60, threads], "cpu", 3)?
        else {
            return Ok(());
        };
        let name = "stencil on 4 CPU ranks / one process";
        if cores < RANKS {
            group.not_run(name, "it needs 4 cores")
        } else {
            group.at_least(name, speedup, 0.9)
        }
        group.at_most("a rank's peak memory / its share of the arrays", memory, 1.1);
        Ok(())
    });
    bench.group("latency", |group| race(group, "a tiny plate", [16, 256, 2000, threads], "cpu", 1).map(drop));
    bench.group("gpu", |group| {
        match testkit::accelerators().into_iter().find(|device| device.is_gpu) {
            Some(gpu) => _ = race(group, "one GPU", [height, 16384, 400, threads], &gpu.name, 1)?,
            None => group.not_run("one GPU rank and 3 CPU ranks", "no GPU"),
        }
        Ok(())
    });
    bench.finish()
}

/// Races one process on `device` against four ranks, of which the first is on `device` and the others on the
/// CPU. Gives the ranks' speed-up and their memory.
fn race(
    group: &mut Group,
    name: &str,
    setting: Setting,
    device: &str,
    rounds: usize,
) -> Result<Option<(testkit::Figure, f64)>> {
    if !Need::Mpi.is_met() {
        group.not_run(name, "mpirun is not installed");
        return Ok(None);
    }
    let start = |mut command: Command, findings: &mut Vec<Finding>| -> Result<Duration> {
        let output =
            command.env(CONTESTANT, "1").arg(serde_json::to_string(&setting)?).arg(device).output()?;
        let finding: Finding = serde_json::from_slice(&output.stdout)
            .map_err(|_| format!("{}: {}", output.status, String::from_utf8_lossy(&output.stderr)))?;
        eprint!("{}", String::from_utf8_lossy(&output.stderr));
        findings.push(finding);
        if finding.1 != findings[0].1 {
            return Err(format!("the checksums differ: {:x} and {:x}", finding.1, findings[0].1).into());
        }
        Ok(Duration::from_secs_f64(finding.0))
    };
    let ([height, width, ..], mut findings) = (setting, Vec::new());
    let times = group
        .race(&format!("{name}: a step of {height} × {width}"), &mut findings)
        .warm_ups(0)
        .rounds(rounds)
        .enter_timed("one process", |findings| start(testkit::program("alone"), findings))
        .enter_timed("4 ranks", |findings| start(testkit::mpirun(RANKS, "ranks"), findings))
        .run();
    for who in ["one process", "4 ranks"] {
        let rate = times.seconds(who).map(|seconds| (height * width) as f64 / seconds / 1e9);
        group.note(&format!("{name}, {who}"), rate, "G cells/s");
    }
    let memory = findings.iter().map(|finding| finding.2).fold(f64::NAN, f64::max);
    Ok(Some((times.speedup("4 ranks", "one process"), memory)))
}

/// Times the last three quarters of the steps, when memory has been touched and devices have started.
fn timed(steps: usize, run: impl FnOnce(&mut dyn FnMut()) -> Result<u64>) -> Result<(f64, u64)> {
    let mut ends = Vec::with_capacity(steps);
    let checksum = run(&mut || ends.push(Instant::now()))?;
    Ok(((ends[steps - 1] - ends[steps / 4]).as_secs_f64() / (steps - 1 - steps / 4) as f64, checksum))
}

fn alone(words: &[String]) -> Result {
    let [height, width, steps, threads]: Setting = serde_json::from_str(&words[0])?;
    let sched = Scheduler::builder().devices(&words[1]).threads(threads).build()?;
    let (seconds, checksum) =
        timed(steps, |stepped| Ok(heat::alone(&sched, [height, width], steps, stepped)?))?;
    println!("{}", serde_json::to_string(&(seconds, checksum, 0.0))?);
    Ok(())
}

fn ranks(words: &[String]) -> Result {
    let [height, width, steps, threads]: Setting = serde_json::from_str(&words[0])?;
    let (universe, _) =
        mpi::initialize_with_threading(mpi::Threading::Funneled).ok_or("MPI did not start")?;
    let world = universe.world();
    let before = resident_bytes("VmRSS")?;
    let device = if world.rank() == 0 { &words[1] } else { "cpu" };
    let cluster = Cluster::builder().devices(device).threads(threads / RANKS).adopt(&world)?;

    // Where the system keeps no high-water mark, the figure at the last step has to do.
    let (mut step, mut peak) = (0, Ok(0.0));
    let (seconds, checksum) = timed(steps, |stepped| {
        Ok(heat::on_cluster(&cluster, [height, width], steps, || {
            step += 1;
            stepped();
            if step == steps {
                peak = resident_bytes("VmHWM").or_else(|_| resident_bytes("VmRSS"));
            }
        })?)
    })?;
    let share = cluster.shares()[cluster.rank()] * (2 * height * width * size_of::<f32>()) as f64;
    let mut memory = 0.0;
    world.all_reduce_into(&((peak? - before) / share), &mut memory, SystemOperation::max());
    if cluster.rank() == 0 {
        eprintln!("the shares are {:.3?}", cluster.shares());
        println!("{}", serde_json::to_string(&(seconds, checksum, memory))?);
    }
    Ok(())
}

fn resident_bytes(field: &str) -> Result<f64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix(field)).ok_or(format!("no {field}"))?;
    Ok(line.trim_matches(|letter: char| !letter.is_ascii_digit()).parse::<f64>()? * 1024.0)
}

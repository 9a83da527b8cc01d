//! Tandem as a contestant: its default scheduler, and the single devices that it should never lose to.

use std::env;
use std::time::{Duration, Instant};

use gpu_sched::{Job, Scheduler};
use testkit::{Race, Result};

use crate::arrays::{Arrays, HostArray};

/// The default scheduler.
pub const DEFAULT: &str = "Tandem";
/// A scheduler with only the CPU threads.
pub const CPU: &str = "Tandem, CPU alone";
/// A scheduler with only the GPU.
pub const GPU: &str = "Tandem, GPU alone";

/// The turn of a contestant that runs its job once.
pub const ONCE: Duration = Duration::ZERO;

/// The runs after which a scheduler has tried its choices for a job.
const SETTLING_RUNS: usize = 10;
const SETTLING_TIME: Duration = Duration::from_secs(3);

/// The name of the GPU.
pub fn gpu() -> Result<String, String> {
    let first = || testkit::devices().iter().find(|device| device.is_gpu).map(|device| device.name.clone());
    env::var("TANDEM_BENCH_GPU").ok().or_else(first).ok_or("no GPU".into())
}

/// Starts `sched`'s drivers, compiles the job that `job` makes of `state`, and lets the split settle.
pub fn warm<S>(sched: &Scheduler, state: &mut S, job: impl Fn(&mut S) -> Job<'_>) -> Result {
    sched.warm(job(state))?;
    let began = Instant::now();
    let mut runs = (0..SETTLING_RUNS).take_while(|_| began.elapsed() < SETTLING_TIME);
    runs.try_for_each(|_| Ok(sched.run(job(state)).map(drop)?))
}

/// A contestant that gives the mean of the runs on `sched` that fill `turn`. It warms up before its first is timed.
pub fn contestant<A: HostArray>(
    sched: &Scheduler,
    turn: Duration,
) -> impl FnMut(&mut Arrays<A>) -> Result<Duration> {
    let mut is_warm = false;
    move |arrays| {
        if !std::mem::replace(&mut is_warm, true) {
            warm(sched, arrays, Arrays::job)?;
            arrays.poison();
        }
        crate::time_filling(turn, || Ok(sched.run(arrays.job())?))
    }
}

/// The three schedulers.
#[derive(Debug)]
pub struct Ours {
    /// With no settings.
    pub default: Scheduler,
    cpu: Scheduler,
    gpu: Result<Scheduler, String>,
}

impl Ours {
    /// Builds them.
    pub fn new() -> Result<Self> {
        let only = |devices: &str| Scheduler::builder().devices(devices).build();
        let gpu = match gpu() {
            Ok(name) => Ok(only(&name)?),
            Err(why) => Err(why),
        };
        Ok(Self { default: Scheduler::new()?, cpu: only("cpu")?, gpu })
    }

    /// Enters all three, each timed over the runs that fill `turn`.
    pub fn enter<'a, A: HostArray>(
        &'a self,
        race: Race<'a, Arrays<A>>,
        turn: Duration,
    ) -> Race<'a, Arrays<A>> {
        self.all().into_iter().fold(race, |race, (name, sched)| match sched {
            Ok(sched) => race.enter_timed(name, contestant(sched, turn)),
            Err(why) => race.absent(name, why),
        })
    }

    /// Each with its name, or why there is none.
    pub fn all(&self) -> [(&'static str, Result<&Scheduler, &String>); 3] {
        [(DEFAULT, Ok(&self.default)), (CPU, Ok(&self.cpu)), (GPU, self.gpu.as_ref())]
    }

    /// Prints how the default scheduler splits the job by now.
    pub fn explain<A: HostArray>(&self, arrays: &mut Arrays<A>) -> Result {
        println!("{}\n", self.default.run(arrays.job())?.report);
        Ok(())
    }
}

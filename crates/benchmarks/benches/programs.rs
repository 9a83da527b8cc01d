//! Whole programs beside the same on rayon and in PyTorch: their times, their lines, and whether runs agree.

use std::collections::{BTreeMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::process::ExitCode;
use std::time::Duration;

use benchmarks::ours::{CPU, DEFAULT, GPU, Ours};
use benchmarks::programs::{Program, Run};
use benchmarks::size;
use testkit::{Bench, Group, Result};

const RAYON: &str = "rayon";
const PYTORCH: [&str; 2] = ["PyTorch", "PyTorch, torch.compile"];

fn main() -> ExitCode {
    let mut bench = Bench::new("programs");
    bench.group("programs::fluid", |group| race(group, &Program::fluid(size(20), 20)));
    bench.group("programs::plasma", |group| race(group, &Program::plasma(size(22), 50)));
    bench.group("programs::multigrid", |group| race(group, &Program::multigrid(size(24), 8)));
    bench.group("programs::conjugate_gradient", |group| {
        race(group, &Program::conjugate_gradient(size(22), 200))
    });
    bench.finish()
}

/// Checks each run's end, and keeps a hash of it.
struct Ends<'a> {
    program: &'a Program,
    expected: Vec<u8>,
    hasher: RandomState,
    seen: BTreeMap<&'static str, HashSet<u64>>,
}

impl Ends<'_> {
    fn take(&mut self, name: &'static str, (time, end): Run) -> Result<Duration> {
        self.program.compare(&end, &self.expected)?;
        self.seen.entry(name).or_default().insert(self.hasher.hash_one(end));
        Ok(time)
    }
}

fn race(group: &mut Group, program: &Program) -> Result {
    let (ours, title) = (Ours::new()?, program.title());
    let mut ends =
        Ends { program, expected: program.on_rayon()?.1, hasher: RandomState::new(), seen: BTreeMap::new() };
    // The default scheduler starts its drivers in the background, and PyTorch compiles on its first runs.
    let mut race = group.race(&title, &mut ends).headline().warm_ups(2);
    for (name, sched) in ours.all() {
        race = race.enter_with(name, sched, move |sched, ends| ends.take(name, program.in_tandem(sched)?));
    }
    race = race.enter_timed(RAYON, |ends| ends.take(RAYON, program.on_rayon()?));
    for (name, mode) in PYTORCH.into_iter().zip(["eager", "compiled"]) {
        race =
            race.enter_with(name, program.in_pytorch(mode), move |peer, ends| ends.take(name, peer.run()?));
    }
    let times = race.run();

    group.note(&format!("{title}: the CPU alone, over rayon"), times.speedup(CPU, RAYON), "×");
    group.note(&format!("{title}: over PyTorch"), times.speedup_over_best(DEFAULT, &PYTORCH), "×");
    for (name, lines) in [DEFAULT, RAYON, PYTORCH[0]].into_iter().zip(program.lines()) {
        group.note(&format!("{title}: lines, {name}"), lines as f64, "");
    }
    let of_ours = [DEFAULT, CPU, GPU].iter().filter_map(|name| ends.seen.remove(name)).flatten();
    group.at_most(
        &format!("{title}: different ends, over all of Tandem's runs"),
        HashSet::<u64>::from_iter(of_ours).len() as f64,
        1.0,
    );
    for (name, seen) in ends.seen {
        group.note(&format!("{title}: different ends, {name}"), seen.len() as f64, "");
    }
    Ok(())
}

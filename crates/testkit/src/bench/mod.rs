//! A benchmark program: selectable groups of races, and the targets that their times should meet.

mod race;
pub mod report;

use std::env;
use std::fmt::Display;
use std::process::ExitCode;
use std::time::Duration;

pub use race::Race;
use report::{Bound, Measurements, Note, Target};
pub use report::{Figure, Times};

use crate::Result;
use crate::journal::{Entry, Journal, Outcome};

/// A benchmark program.
///
/// Its command line takes `--quick`, `--list`, and words that select the groups whose names contain them.
/// An error or a wrong result fails it. A missed target is reported and does not, since that depends on the
/// machine.
///
/// ```no_run
/// let mut bench = testkit::Bench::new("sorting");
/// bench.group("numbers", |group| {
///     let mut numbers = Vec::new();
///     let times = group
///         .race("a million", &mut numbers)
///         .before(|numbers| Ok(*numbers = (0..1_000_000).rev().collect()))
///         .check(|numbers| if numbers.is_sorted() { Ok(()) } else { Err("not sorted".into()) })
///         .enter("unstable", |numbers| Ok(numbers.sort_unstable()))
///         .enter("stable", |numbers| Ok(numbers.sort()))
///         .run();
///     group.at_least("unstable / stable", times.speedup("unstable", "stable"), 1.0);
///     Ok(())
/// });
/// bench.finish();
/// ```
#[derive(Debug)]
pub struct Bench {
    name: String,
    flags: Vec<String>,
    filters: Vec<String>,
    journal: Journal,
    entries: Vec<Entry>,
}

impl Bench {
    /// Reads the command line.
    pub fn new(name: &str) -> Self {
        let (flags, filters) = env::args().skip(1).partition(|word| word.starts_with("--"));
        Self { name: name.to_owned(), flags, filters, journal: Journal::from_env(), entries: Vec::new() }
    }

    /// Whether the user asked for a short run.
    pub fn quick(&self) -> bool {
        self.has_flag("--quick")
    }

    fn has_flag(&self, flag: &str) -> bool {
        self.flags.iter().any(|word| word == flag)
    }

    /// Runs `body` if the command line selects it, and prints its times. A failure spares the other groups.
    pub fn group(&mut self, name: &str, body: impl FnOnce(&mut Group) -> Result) {
        let selected = self.filters.is_empty() || self.filters.iter().any(|word| name.contains(word));
        if !selected || self.journal.finished().iter().any(|label| label == name) {
            return;
        }
        println!("\n## {}: {name}\n", self.name);
        if self.has_flag("--list") {
            return;
        }
        let quick = self.quick();
        let limit = Duration::from_secs(if quick { 180 } else { 3600 });
        let entry = self.journal.watch(Entry { name: name.to_owned(), ..Entry::default() }, limit, |entry| {
            body(&mut Group { quick, measurements: &mut entry.measurements })?;
            entry.measurements.failure().map_or(Ok(()), |why| Err(why.into()))
        });
        println!("{}({:.1} s)", entry.measurements.table(), entry.seconds);
        if let Outcome::Failed(why) = &entry.outcome {
            println!("FAILED: {why}");
        }
        self.entries.push(entry);
    }

    /// Prints the table of targets, unless `cargo xtask` will print it from the journal.
    pub fn finish(self) -> ExitCode {
        if env::var_os(crate::variables::JOURNAL).is_none() {
            println!("\n{}", report::target_table(self.entries.iter().flat_map(|e| &e.measurements.targets)));
        }
        ExitCode::from(u8::from(self.entries.iter().any(|entry| entry.outcome.is_failure())))
    }
}

/// Collects the measurements of one part of a benchmark.
#[derive(Debug)]
pub struct Group<'a> {
    quick: bool,
    measurements: &'a mut Measurements,
}

impl Group<'_> {
    /// Whether the user asked for a short run.
    pub fn quick(&self) -> bool {
        self.quick
    }

    /// Begins a race whose contestants share `state`.
    pub fn race<'a, S>(&'a mut self, name: &str, state: &'a mut S) -> Race<'a, S> {
        Race::new(name, state, &mut self.measurements.races, if self.quick { 5 } else { 9 })
    }

    /// Records a target: `figure` should be `bound` or more.
    pub fn at_least(&mut self, name: &str, figure: impl Into<Figure>, bound: f64) {
        self.measurements.targets.push(Target::new(name, figure.into(), Bound::AtLeast(bound)));
    }

    /// Records a target: `figure` should be `bound` or less.
    pub fn at_most(&mut self, name: &str, figure: impl Into<Figure>, bound: f64) {
        self.measurements.targets.push(Target::new(name, figure.into(), Bound::AtMost(bound)));
    }

    /// Records a figure that has no target.
    pub fn note(&mut self, name: &str, figure: impl Into<Figure>, unit: &str) {
        self.measurements.notes.push(Note {
            name: name.to_owned(),
            figure: figure.into(),
            unit: unit.to_owned(),
        });
    }

    /// Records that something could not be measured on this machine.
    pub fn not_run(&mut self, name: &str, why: impl Display) {
        self.note(name, Figure::NotRun(why.to_string()), "");
    }
}

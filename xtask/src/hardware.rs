//! Running the hardware suites, plainly or under a checker, and their table of tests and devices.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use rayon::iter::{ParallelBridge, ParallelIterator};
use testkit::journal::{Entry, Outcome};
use testkit::{table, variables};

use crate::display::Display;
use crate::programs::Program;
use crate::supervisor::{self, Supervisor};

const OCLGRIND_LIBRARY: &str = "/usr/lib/oclgrind/liboclgrind-rt.so";

/// Past this many processes for one suite, failures are too common to be worth a new process each.
const FRESH_PROCESSES: usize = 8;

/// A suite that is dealt out has at least this many parts. Two would seldom take equally long.
const LEAST_PARTS: usize = 6;

#[derive(Clone, Debug, Default, clap::Args)]
pub struct Options {
    /// Run the CUDA tests under compute-sanitizer. Any finding or leak fails.
    #[arg(long, conflicts_with = "oclgrind")]
    pub sanitize: bool,
    /// With --sanitize, look for races in shared memory instead.
    #[arg(long, requires = "sanitize")]
    pub races: bool,
    /// Run the OpenCL tests on the Oclgrind simulator instead of a GPU. Any finding fails.
    #[arg(long)]
    pub oclgrind: bool,
    /// Only the tests whose names, such as copies::fill::cuda:0, contain one of these.
    #[arg(long, value_delimiter = ',')]
    pub filter: Vec<String>,
    /// Leave out the tests whose names contain one of these.
    #[arg(long, value_delimiter = ',')]
    pub skip: Vec<String>,
    /// Count a test as hung after this many seconds, even if it allows itself more.
    #[arg(long, value_name = "SECONDS")]
    pub timeout: Option<u64>,
    /// Deal each suite's tests to several processes, and run this many side by side.
    #[arg(long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// Write every result to this file.
    #[arg(long, value_name = "FILE")]
    pub json: Option<PathBuf>,
}

/// The entries of each suite, by its name.
pub type Results = BTreeMap<String, Vec<Entry>>;

/// The `test-hw` task.
pub fn run(suites: &[Program], options: &Options) -> Result<()> {
    let display = Display::start_if_needed()?;
    let results = run_suites(suites, options, display.as_ref().map(Display::variable).as_slice())?;
    if let Some(path) = &options.json {
        fs::write(path, serde_json::to_vec_pretty(&results)?)
            .with_context(|| format!("cannot write {path:?}"))?;
    }
    for (suite, entries) in &results {
        println!("\n## {suite}\n\n{}", device_table(entries));
    }
    if !options.oclgrind {
        let row = |d: &testkit::Device| {
            vec![d.name.clone(), d.model.clone(), if d.is_gpu { "yes" } else { "" }.into()]
        };
        println!(
            "{}",
            table::render(&["device", "model", "GPU"], &devices()?.iter().map(row).collect::<Vec<_>>())
        );
    }
    conclude(&results)?;
    let gpu_ran = results.values().flatten().any(|entry| entry.on_gpu && entry.outcome == Outcome::Passed);
    ensure!(
        gpu_ran || options.oclgrind,
        "no test ran on a GPU; `cargo xtask test` is for machines without one"
    );
    Ok(())
}

/// The devices as the suites number them. It takes a process with their environment to tell.
fn devices() -> Result<Vec<testkit::Device>> {
    let mut command = Command::new(std::env::current_exe()?);
    Ok(serde_json::from_str(&crate::process::read(command.arg("inventory").envs(pocl_settings()))?)?)
}

fn pocl_settings() -> impl Iterator<Item = (&'static str, &'static str)> {
    variables::POCL.into_iter().filter(|(key, _)| std::env::var_os(key).is_none())
}

pub fn has_oclgrind() -> bool {
    Path::new(OCLGRIND_LIBRARY).exists()
}

/// Runs every suite to its end, with `environment` added.
pub fn run_suites(
    suites: &[Program],
    options: &Options,
    environment: &[(&str, OsString)],
) -> Result<Results> {
    ensure!(
        !options.oclgrind || has_oclgrind(),
        "{OCLGRIND_LIBRARY} is missing: install the package oclgrind"
    );
    let jobs = options.jobs.map_or(1, NonZeroUsize::get);
    let run = |suite, part: Option<&str>| Ok((suite, run_part(suite, part, options, environment)?));
    let mut parts = Vec::new();
    if jobs > 1 {
        let (count, mut suites) = (jobs.max(LEAST_PARTS), Vec::from_iter(suites));
        // The longest starts first, so that the others even out the end.
        suites.sort_by_key(|suite| suite.name != "gpu-sched/hardware");
        let dealt =
            suites.into_iter().flat_map(|suite| (0..count).map(move |index| (suite, index))).par_bridge();
        let dealt = dealt.map(|(suite, index)| run(suite, Some(&format!("{index}/{count}"))));
        let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs).build()?;
        parts = pool.install(|| dealt.collect::<Result<_>>())?;
    }
    for suite in suites {
        parts.push(run(suite, (jobs > 1).then_some(variables::ALONE))?);
    }
    let mut results = Results::new();
    for (suite, entries) in parts {
        results.entry(suite.name.clone()).or_default().extend(entries);
    }
    results.values_mut().for_each(|entries| entries.sort_by_cached_key(Entry::label));
    Ok(results)
}

/// Runs a part of a suite, or all of it, to its end. What a part prints is held back until then.
fn run_part(
    suite: &Program,
    part: Option<&str>,
    options: &Options,
    environment: &[(&str, OsString)],
) -> Result<Vec<Entry>> {
    let held = part.map(|_| tempfile::NamedTempFile::new()).transpose()?;
    if held.is_none() {
        println!("\n     Running {}", suite.name);
    }
    let filters = if options.filter.is_empty() { &[String::new()] } else { &options.filter[..] };
    let logs = tempfile::tempdir()?;
    let mut supervisor = Supervisor::new(options.timeout)?;
    for filter in filters {
        supervisor.run(|process| {
            let mut command = launcher(&suite.path, options, &logs.path().join(process.to_string()));
            command.arg(filter).args(options.skip.iter().map(|name| format!("--skip={name}")));
            command.envs(pocl_settings()).envs(environment.iter().cloned());
            command.envs(part.map(|part| (variables::PART, part)));
            command.envs((process < FRESH_PROCESSES).then_some((variables::STOP_AFTER_GPU_FAILURE, "1")));
            if let Some(file) = held.as_ref().map(tempfile::NamedTempFile::as_file) {
                command.stdout(file.try_clone()?).stderr(file.try_clone()?);
            }
            Ok(command)
        })?;
    }
    if let Some((held, part)) = held.zip(part) {
        let mut stdout = io::stdout().lock();
        writeln!(stdout, "\n     Ran {}, part {part}", suite.name)?;
        io::copy(&mut File::open(&held)?, &mut stdout)?;
    }
    let mut entries = supervisor.into_entries();
    entries.extend(findings(logs.path())?);
    Ok(entries)
}

/// The command that starts `program` under the chosen checker.
fn launcher(program: &Path, options: &Options, log: &Path) -> Command {
    if options.sanitize {
        let mut command = Command::new("compute-sanitizer");
        let tool: &[_] =
            if options.races { &["--tool=racecheck"] } else { &["--tool=memcheck", "--leak-check=full"] };
        command.args(tool).args(["--target-processes=all", "--error-exitcode=99"]);
        // Tests provoke errors such as running out of memory, and the libraries check every result.
        command.args(["--report-api-errors=no", "--require-cuda-init=no"]);
        command.arg(program).env(variables::CHECKER, variables::SANITIZER);
        return command;
    }
    let mut command = Command::new(program);
    if options.oclgrind {
        // The `oclgrind` program does not reach a loader that is opened at run time.
        command.env("OPENCL_DYLIB_PATH", OCLGRIND_LIBRARY).env(variables::CHECKER, variables::OCLGRIND);
        command.env("OCLGRIND_LOG", log).envs([("OCLGRIND_CHECK_API", "1"), ("OCLGRIND_DATA_RACES", "1")]);
    }
    command
}

/// A failure for each Oclgrind log that is not empty, since findings leave the exit code alone.
fn findings(logs: &Path) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for file in fs::read_dir(logs)? {
        let log = String::from_utf8_lossy(&fs::read(file?.path())?).into_owned();
        if !log.trim().is_empty() {
            let outcome = Outcome::Failed(log.lines().take(60).collect::<Vec<_>>().join("\n"));
            entries.push(Entry { name: "(Oclgrind's log)".into(), outcome, ..Entry::default() });
        }
    }
    Ok(entries)
}

/// Prints the failures and the totals, and fails unless something passed and nothing failed.
pub fn conclude(results: &Results) -> Result<()> {
    let failed: usize =
        results.iter().map(|(suite, entries)| supervisor::print_failures(suite, entries)).sum();
    let entries = || results.values().flatten();
    let passed = entries().filter(|entry| entry.outcome == Outcome::Passed).count();
    let on_gpus = entries().filter(|entry| entry.outcome == Outcome::Passed && entry.on_gpu).count();
    let skipped = entries().count() - passed - failed;
    let seconds: f64 = entries().map(|entry| entry.seconds).sum();
    println!(
        "\nIn all: passed {passed} (on GPUs {on_gpus}), failed {failed}, skipped {skipped}, in {seconds:.0} s"
    );
    ensure!(failed == 0, "hardware tests failed");
    ensure!(passed > 0, "no hardware test ran");
    Ok(())
}

/// A row for each test and a column for each device. A test of a pair has a row for each first device.
fn device_table(entries: &[Entry]) -> String {
    const NO_DEVICE: &str = "once";
    let mut columns = BTreeSet::new();
    let mut rows: Vec<(String, BTreeMap<&str, &str>)> = Vec::new();
    for entry in entries {
        let (column, others) =
            entry.devices.split_last().map_or((NO_DEVICE, &[][..]), |(last, rest)| (last, rest));
        let name = if others.is_empty() {
            entry.name.clone()
        } else {
            format!("{}, {} with", entry.name, others.join("+"))
        };
        let cell = match entry.outcome {
            Outcome::Passed => "ok",
            Outcome::Skipped(_) => "skipped",
            Outcome::Hung => "HUNG",
            Outcome::Failed(_) | Outcome::Crashed => "FAILED",
        };
        columns.insert(column);
        match rows.iter_mut().find(|row| row.0 == name) {
            Some(row) => row.1.extend([(column, cell)]),
            None => rows.push((name, BTreeMap::from([(column, cell)]))),
        }
    }
    let line = |(name, cells): &(String, BTreeMap<&str, &str>)| {
        let cells = columns.iter().map(|column| cells.get(column).copied().unwrap_or_default().to_owned());
        [name.clone()].into_iter().chain(cells).collect()
    };
    let header: Vec<&str> = ["test"].into_iter().chain(columns.iter().copied()).collect();
    table::render(&header, &rows.iter().map(line).collect::<Vec<_>>())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(name: &str, devices: &[&str], outcome: Outcome) -> Entry {
        Entry {
            name: name.into(),
            devices: devices.iter().map(|&d| d.into()).collect(),
            outcome,
            ..Entry::default()
        }
    }

    #[test]
    fn tests_are_rows_and_devices_are_columns() {
        let table = device_table(&[
            entry("fill", &["cpu"], Outcome::Passed),
            entry("fill", &["cuda:0"], Outcome::Hung),
            entry("copy", &["cpu", "cuda:0"], Outcome::Skipped("no f64".into())),
        ]);
        let expected = "| test           | cpu | cuda:0  |\n\
                        | -------------- | --- | ------- |\n\
                        | fill           | ok  | HUNG    |\n\
                        | copy, cpu with |     | skipped |\n";
        assert_eq!(table, expected);
    }

    #[test]
    fn skips_alone_are_no_success() {
        let results = |entries| Results::from([("suite".to_owned(), entries)]);
        let skipped = entry("a", &[], Outcome::Skipped("no GPU".into()));
        assert!(conclude(&results(vec![skipped.clone()])).is_err());
        assert!(conclude(&results(vec![skipped, entry("b", &[], Outcome::Passed)])).is_ok());
    }

    #[test]
    fn only_a_log_with_text_is_a_finding() {
        let logs = tempfile::tempdir().unwrap();
        fs::write(logs.path().join("0"), "").unwrap();
        fs::write(logs.path().join("0.1"), "Invalid write of size 4").unwrap();
        let outcomes: Vec<_> =
            findings(logs.path()).unwrap().into_iter().map(|entry| entry.outcome).collect();
        assert_eq!(outcomes, [Outcome::Failed("Invalid write of size 4".into())]);
    }
}

//! Running a test or benchmark program to its end, through any crashes and hangs.
//!
//! The program keeps a journal and skips what that already lists, so starting it again makes it go on after
//! the entry that stopped it.

use std::fs;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use testkit::journal::{self, Entry, Outcome};
use testkit::variables;

use crate::process;

/// How long a program may take to start or to exit. Within an entry it enforces its own limit.
const BETWEEN_ENTRIES: Duration = Duration::from_secs(120);

/// The journal of one program, over all its processes.
#[derive(Debug)]
pub struct Supervisor {
    folder: tempfile::TempDir,
    limit: Option<Duration>,
    entries: Vec<Entry>,
    /// How many of `entries` come from the journal.
    seen: usize,
    processes: usize,
}

impl Supervisor {
    /// An entry that takes longer than `limit_seconds` counts as hung.
    pub fn new(limit_seconds: Option<u64>) -> Result<Self> {
        let limit = limit_seconds.map(Duration::from_secs);
        Ok(Self { folder: tempfile::tempdir()?, limit, entries: Vec::new(), seen: 0, processes: 0 })
    }

    /// Runs `command(n)` as process number `n`, until one succeeds or gets no further.
    pub fn run(&mut self, command: impl Fn(usize) -> Result<Command>) -> Result<()> {
        let path = self.folder.path().join("journal");
        loop {
            let mut command = command(self.processes)?;
            self.processes += 1;
            let child = command.env(variables::JOURNAL, &path).spawn();
            let mut child =
                child.with_context(|| format!("cannot start `{}`", process::describe(&command)))?;
            let status = self.wait(&mut child, &path)?;
            let ending =
                status.map_or(Outcome::Hung, |s| Outcome::Failed(format!("the process ended with {s}")));

            let mut new = journal::read(&path)?.split_off(self.seen);
            self.seen += new.len();
            if let Some(last) = new.last_mut().filter(|last| last.outcome == Outcome::Crashed) {
                last.outcome = ending.clone();
            }
            let explained = new.iter().any(|entry| entry.outcome.is_failure());
            self.entries.extend(new);
            if !explained {
                if !status.is_some_and(|status| status.success()) {
                    self.entries.push(Entry {
                        name: "(start or exit)".into(),
                        outcome: ending,
                        ..Entry::default()
                    });
                }
                return Ok(());
            }
        }
    }

    pub fn into_entries(self) -> Vec<Entry> {
        self.entries
    }

    /// The exit status, or `None` if the child had to be killed.
    fn wait(&self, child: &mut Child, journal: &Path) -> Result<Option<ExitStatus>> {
        let (mut size, mut changed, mut limit) = (0, Instant::now(), Some(BETWEEN_ENTRIES));
        loop {
            if let Some(status) = child.try_wait()? {
                return Ok(Some(status));
            }
            let now = fs::metadata(journal).map_or(0, |file| file.len());
            // A line that is still being written is read at the next turn.
            if now != size
                && let Ok(entries) = journal::read(journal)
            {
                let within_entry =
                    entries.len() > self.seen && entries[entries.len() - 1].outcome == Outcome::Crashed;
                limit = if within_entry { self.limit } else { Some(BETWEEN_ENTRIES) };
                (size, changed) = (now, Instant::now());
            }
            if limit.is_some_and(|limit| changed.elapsed() > limit) {
                child.kill()?;
                child.wait()?;
                return Ok(None);
            }
            thread::sleep(Duration::from_millis(100));
        }
    }
}

/// Prints why each failed entry of `program` failed, and returns their number.
pub fn print_failures(program: &str, entries: &[Entry]) -> usize {
    let failures = entries.iter().filter(|entry| entry.outcome.is_failure());
    failures
        .inspect(|entry| match &entry.outcome {
            Outcome::Failed(why) => println!("FAILED {program} {}: {why}", entry.label()),
            _ => println!("FAILED {program} {}: it ran past its time limit", entry.label()),
        })
        .count()
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    /// Supervises a shell script for each process, in which `note N` appends the `N`th of `lines`.
    fn outcomes(lines: &[(&str, Outcome)], scripts: &[&str]) -> Vec<(String, Outcome)> {
        let lines = lines.iter().map(|(name, outcome)| {
            serde_json::to_string(&Entry {
                name: (*name).into(),
                outcome: outcome.clone(),
                ..Entry::default()
            })
            .unwrap()
        });
        let lines: Vec<_> = lines.collect();
        let mut supervisor = Supervisor::new(Some(2)).unwrap();
        let command = |process: usize| {
            let mut command = Command::new("sh");
            let note = format!("note() {{ echo \"$1\" >> \"${}\"; }}", variables::JOURNAL);
            command.args(["-c", &format!("{note}; {}", scripts[process]), "sh"]).args(&lines);
            Ok(command)
        };
        supervisor.run(command).unwrap();
        supervisor.into_entries().into_iter().map(|entry| (entry.name, entry.outcome)).collect()
    }

    #[test]
    fn a_crash_and_a_hang_lose_no_other_result() {
        let lines = [
            ("a", Outcome::Passed),
            ("b", Outcome::Crashed),
            ("c", Outcome::Crashed),
            ("d", Outcome::Passed),
        ];
        let found = outcomes(&lines, &["note $1; note $2; exit 7", "note $3; exec sleep 600", "note $4"]);
        let crash = Outcome::Failed("the process ended with exit status: 7".into());
        let expected = [("a", Outcome::Passed), ("b", crash), ("c", Outcome::Hung), ("d", Outcome::Passed)];
        assert_eq!(found, expected.map(|(name, outcome)| (name.to_owned(), outcome)));
    }

    #[test]
    fn a_bad_exit_after_passing_tests_is_a_failure() {
        let found = outcomes(&[("a", Outcome::Passed)], &["note $1; exit 99"]);
        assert_eq!(found.iter().map(|(_, outcome)| outcome.is_failure()).collect::<Vec<_>>(), [false, true]);
    }
}

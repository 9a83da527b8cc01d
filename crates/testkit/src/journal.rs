//! An append-only record of what a test or benchmark program has started and finished.
//!
//! Each entry is one line of JSON, written at once. So a crash loses nothing, the entry that was started
//! and not finished names the culprit, and a new process can go on from the next one.

use std::any::Any;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{env, thread};

use serde::{Deserialize, Serialize};

use crate::report::Measurements;
use crate::{hang, variables};

/// How a test or a benchmark group ended.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// It started and never reported back: the process died.
    #[default]
    Crashed,
    /// It ran to the end without complaint.
    Passed,
    /// It did not run, for this reason.
    Skipped(String),
    /// It returned this error, or panicked with this message.
    Failed(String),
    /// It ran past its time limit.
    Hung,
}

impl Outcome {
    /// Whether this outcome fails the run.
    pub fn is_failure(&self) -> bool {
        !matches!(self, Self::Passed | Self::Skipped(_))
    }
}

/// One test on one set of devices, or one benchmark group.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// The test or group.
    pub name: String,
    /// The devices that a test was handed. A missing kind of device shows as `cuda` or `opencl`.
    pub devices: Vec<String>,
    /// Whether a GPU takes part.
    pub on_gpu: bool,
    /// How it ended.
    pub outcome: Outcome,
    /// How long it took.
    pub seconds: f64,
    /// What a benchmark group measured.
    pub measurements: Measurements,
}

impl Entry {
    /// The name and the devices, unique within one program.
    pub fn label(&self) -> String {
        if self.devices.is_empty() {
            self.name.clone()
        } else {
            format!("{}::{}", self.name, self.devices.join("+"))
        }
    }
}

/// Reads the last word on each entry. A journal that does not exist is empty.
pub fn read(path: &Path) -> io::Result<Vec<Entry>> {
    let text = match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        text => text?,
    };
    let mut entries: Vec<Entry> = Vec::new();
    for line in text.lines() {
        let entry: Entry = serde_json::from_str(line)?;
        entries.pop_if(|last| last.label() == entry.label());
        entries.push(entry);
    }
    Ok(entries)
}

/// The writing end. Without a file it still enforces time limits.
#[derive(Clone, Debug)]
pub(crate) struct Journal(Option<PathBuf>);

impl Journal {
    pub(crate) fn from_env() -> Self {
        Self(env::var_os(variables::JOURNAL).map(PathBuf::from))
    }

    /// The labels that earlier processes have dealt with.
    pub(crate) fn finished(&self) -> Vec<String> {
        let entries = self.0.iter().flat_map(|path| read(path).expect("the journal is readable"));
        entries.map(|entry| entry.label()).collect()
    }

    pub(crate) fn append(&self, entry: &Entry) {
        let Some(path) = &self.0 else { return };
        let line = serde_json::to_string(entry).expect("an entry is plain data") + "\n";
        let file = OpenOptions::new().create(true).append(true).open(path);
        file.and_then(|mut file| file.write_all(line.as_bytes())).expect("the journal is writable");
    }

    /// Runs `work` and records its outcome. Past `limit` it aborts the process, the only way to stop a
    /// thread that is stuck in a driver.
    pub(crate) fn watch(
        &self,
        mut entry: Entry,
        limit: Duration,
        work: impl FnOnce(&mut Entry) -> crate::Result,
    ) -> Entry {
        self.append(&entry);
        let hung = Entry { outcome: Outcome::Hung, seconds: limit.as_secs_f64(), ..entry.clone() };
        let start = Instant::now();
        let result = thread::scope(|scope| {
            let (_running, ended) = mpsc::channel::<()>();
            scope.spawn(move || {
                if ended.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) {
                    self.append(&hung);
                    hang::abort(&format!("{} is still running after {limit:?}", hung.label()));
                }
            });
            attempt(|| work(&mut entry))
        });
        entry.seconds = start.elapsed().as_secs_f64();
        entry.outcome = result.map_or_else(Outcome::Failed, |()| Outcome::Passed);
        self.append(&entry);
        entry
    }
}

/// Runs `work`, and turns an error with its causes, or a panic, into text.
pub(crate) fn attempt<T>(work: impl FnOnce() -> crate::Result<T>) -> Result<T, String> {
    let result = panic::catch_unwind(AssertUnwindSafe(work)).map_err(|payload| panic_message(&*payload))?;
    result.map_err(|error| {
        let causes = std::iter::successors(Some(&*error), |error| error.source());
        causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
    })
}

fn panic_message(payload: &(dyn Any + Send)) -> String {
    let text =
        payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
    format!("panicked: {}", text.unwrap_or("(no message)"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_errors_panics_and_unfinished_entries() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("journal");
        let journal = Journal(Some(path.clone()));
        let entry = |name: &str| Entry { name: name.into(), ..Entry::default() };
        let limit = Duration::from_secs(600);
        journal.watch(entry("a"), limit, |_| Ok(()));
        journal.watch(entry("b"), limit, |_| Err("no luck".into()));
        journal.watch(entry("c"), limit, |_| panic!("{} apples", 3));
        journal.append(&entry("d"));

        let outcomes: Vec<_> = read(&path).unwrap().into_iter().map(|entry| entry.outcome).collect();
        let failed = |text: &str| Outcome::Failed(text.into());
        assert_eq!(
            outcomes,
            [Outcome::Passed, failed("no luck"), failed("panicked: 3 apples"), Outcome::Crashed]
        );
        assert_eq!(journal.finished(), ["a", "b", "c", "d"]);
    }
}

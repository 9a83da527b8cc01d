//! What a job did: who ran which items, how fast, and why the others sat out.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::time::Duration;

use crate::plan::Strategy;

pub(crate) const UNOPTIMISED: &str =
    "built without optimisation, so the CPU is many times slower: use --release";

/// A finished job.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Done<V> {
    /// The result of a reduction, or `()`.
    pub value: V,
    /// How the job was run.
    pub report: Report,
}

/// How a job was run. It prints as a table, and serialises with the `serde` feature.
///
/// ```
/// use gpu_sched::{Index, Scheduler, kernel};
///
/// #[kernel]
/// fn one(_at: Index) -> u32 {
///     1
/// }
///
/// let report = Scheduler::new()?.run(one().over(500).sum())?.report;
/// assert_eq!(report.devices().iter().map(|device| device.items()).sum::<usize>(), 500);
/// println!("{report}");
/// # Ok::<(), gpu_sched::Error>(())
/// ```
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Report {
    pub(crate) kernel: String,
    pub(crate) items: usize,
    pub(crate) elapsed: Duration,
    pub(crate) reason: Reason,
    pub(crate) devices: Vec<DeviceReport>,
    pub(crate) notes: Cow<'static, [&'static str]>,
}

impl Report {
    /// The kernel's name.
    pub fn kernel(&self) -> &str {
        &self.kernel
    }

    /// How many items the job had.
    pub fn items(&self) -> usize {
        self.items
    }

    /// How long it took, transfers included.
    pub fn elapsed(&self) -> Duration {
        self.elapsed
    }

    /// Why it was split as it was.
    pub fn reason(&self) -> Reason {
        self.reason
    }

    /// The CPU threads and each device that the scheduler has found, in the order that they were listed.
    pub fn devices(&self) -> &[DeviceReport] {
        &self.devices
    }

    /// What else is worth knowing: missing drivers, devices that are left out by default, and likely mistakes.
    pub fn notes(&self) -> impl Iterator<Item = &str> {
        self.notes.iter().copied()
    }

    /// Counts in the time, the bytes and the failures of a stage that only served this one.
    pub(crate) fn absorb(&mut self, other: Self) {
        self.elapsed += other.elapsed;
        for theirs in other.devices {
            if let Some(ours) = self.devices.iter_mut().find(|ours| ours.name == theirs.name) {
                (ours.uploaded, ours.downloaded) =
                    (ours.uploaded + theirs.uploaded, ours.downloaded + theirs.downloaded);
                ours.failure = ours.failure.take().or(theirs.failure);
            }
        }
    }
}

/// The part that the CPU threads, or one device, took in a job.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct DeviceReport {
    pub(crate) name: &'static str,
    pub(crate) model: &'static str,
    pub(crate) items: usize,
    pub(crate) ranges: Vec<Range<usize>>,
    pub(crate) busy: Duration,
    pub(crate) uploaded: u64,
    pub(crate) downloaded: u64,
    pub(crate) sat_out: Option<Cow<'static, str>>,
    pub(crate) failure: Option<String>,
}

impl DeviceReport {
    pub(crate) fn idle(name: &'static str, model: &'static str) -> Self {
        Self {
            name,
            model,
            items: 0,
            ranges: Vec::new(),
            busy: Duration::ZERO,
            uploaded: 0,
            downloaded: 0,
            sat_out: None,
            failure: None,
        }
    }

    /// The name that selects it: `cpu`, `cuda:0`, `opencl:1`.
    pub fn name(&self) -> &str {
        self.name
    }

    /// What hardware it is.
    pub fn model(&self) -> &str {
        self.model
    }

    /// How many items it ran.
    pub fn items(&self) -> usize {
        self.items
    }

    /// Which items it ran, as flat indices, in order.
    pub fn ranges(&self) -> &[Range<usize>] {
        &self.ranges
    }

    /// How long it worked on them, transfers included.
    pub fn busy(&self) -> Duration {
        self.busy
    }

    /// The bytes of arrays copied to it.
    pub fn uploaded(&self) -> u64 {
        self.uploaded
    }

    /// The bytes of arrays copied from it.
    pub fn downloaded(&self) -> u64 {
        self.downloaded
    }

    /// Why it ran no items, if it ran none.
    pub fn sat_out(&self) -> Option<&str> {
        self.sat_out.as_deref()
    }

    /// How it failed during the job, if it did. The others ran what it left.
    pub fn failure(&self) -> Option<&str> {
        self.failure.as_deref()
    }
}

/// Why a job was split as it was.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub enum Reason {
    /// It was over before waking a thread would have paid.
    Small,
    /// The builder fixed the shares.
    FixedShares,
    /// No other worker was ready, or none would have made it faster.
    Alone,
    /// Some workers were being measured, together or alone.
    Measuring,
    /// The shares follow the measured rates.
    Balanced,
    /// Its arrays stayed where they were.
    Resident,
    /// It was not run: this is the report of [`Scheduler::warm`](crate::Scheduler::warm).
    Warmed,
}

impl From<Strategy> for Reason {
    fn from(strategy: Strategy) -> Self {
        match strategy {
            Strategy::Fixed => Self::FixedShares,
            Strategy::Alone => Self::Alone,
            Strategy::Trial | Strategy::Probe => Self::Measuring,
            Strategy::Balanced => Self::Balanced,
            Strategy::Kept => Self::Resident,
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Small => "too small to share",
            Self::FixedShares => "fixed shares",
            Self::Alone => "started on the fastest ready worker alone",
            Self::Measuring => "measuring the workers",
            Self::Balanced => "split by measured rates",
            Self::Resident => "the arrays stayed where they were",
            Self::Warmed => "compiled, not run",
        })
    }
}

/// A quantity with three digits and a decimal prefix.
struct Scaled(f64);

impl fmt::Display for Scaled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let step = (self.0.max(1.0).log10() / 3.0).min(4.0) as usize;
        let value = self.0 / 1000f64.powi(step as i32);
        let decimals = if step == 0 { 0 } else { 2 - (value.log10() as usize).min(2) };
        write!(f, "{value:.decimals$} {}", ["", "k", "M", "G", "T"][step])
    }
}

impl fmt::Display for DeviceReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({}): ", self.name, self.model)?;
        match &self.sat_out {
            Some(why) => write!(f, "sat out: {why}")?,
            None if self.items == 0 => write!(f, "ready")?,
            None => {
                let rate = Scaled(self.items as f64 / self.busy.as_secs_f64().max(1e-9));
                write!(f, "{} items in {:.1?}, {rate}items/s", self.items, self.busy)?;
            }
        }
        if self.uploaded + self.downloaded > 0 {
            write!(f, ", {}B up, {}B down", Scaled(self.uploaded as f64), Scaled(self.downloaded as f64))?;
        }
        self.failure.iter().try_for_each(|failure| write!(f, "; failed: {failure}"))
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {} items in {:.1?} ({})", self.kernel, self.items, self.elapsed, self.reason)?;
        for device in &self.devices {
            write!(f, "\n  {:5.1}%  {device}", 100.0 * device.items as f64 / self.items.max(1) as f64)?;
        }
        self.notes().try_for_each(|note| write!(f, "\n  note: {note}"))?;
        if cfg!(unoptimised) {
            write!(f, "\n  warning: {UNOPTIMISED}")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantities_have_three_digits() {
        let shown = [0.0, 999.0, 1234.0, 56.78e6, 123.4e9].map(|value| Scaled(value).to_string());
        assert_eq!(shown, ["0 ", "999 ", "1.23 k", "56.8 M", "123 G"]);
    }
}

//! What a benchmark measured, and its tables.

use serde::{Deserialize, Serialize};

use crate::table;

/// A measured number, or why there is none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Figure {
    /// The number.
    Value(f64),
    /// The machine lacks something, such as a GPU or a peer.
    NotRun(String),
    /// A contestant gave an error or a wrong result. This fails the benchmark.
    Failed(String),
}

impl Figure {
    /// The number, if there is one.
    pub fn value(&self) -> Option<f64> {
        if let Self::Value(value) = *self { Some(value) } else { None }
    }

    /// Applies `f` to the number.
    pub fn map(self, f: impl FnOnce(f64) -> f64) -> Self {
        self.value().map_or(self, |value| f(value).into())
    }

    /// Combines two numbers, or passes on the reason why one is missing.
    pub fn zip(self, other: Self, f: impl FnOnce(f64, f64) -> f64) -> Self {
        match (self, other) {
            (Self::Value(a), Self::Value(b)) => f(a, b).into(),
            (failed @ Self::Failed(_), _) | (_, failed @ Self::Failed(_)) => failed,
            (Self::Value(_), missing) | (missing, _) => missing,
        }
    }

    fn show(&self, number: impl FnOnce(f64) -> String) -> String {
        // The JSON has the whole reason.
        let brief =
            |why: &str| why.chars().take_while(|c| !"\n(;".contains(*c)).take(100).collect::<String>();
        match self {
            Self::Value(value) => number(*value),
            Self::NotRun(why) => format!("not run: {}", brief(why)),
            Self::Failed(why) => format!("FAILED: {}", brief(why)),
        }
    }
}

impl From<f64> for Figure {
    fn from(value: f64) -> Self {
        if value.is_finite() { Self::Value(value) } else { Self::Failed(format!("the figure is {value}")) }
    }
}

/// One contestant's times in a race.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    /// The contestant.
    pub name: String,
    /// The median of the samples.
    pub median: Figure,
    /// The seconds of each timed round, in the order run.
    pub samples: Vec<f64>,
}

/// The result of a race.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Times {
    /// What all contestants did.
    pub name: String,
    /// Whether the chart shows it.
    pub headline: bool,
    /// The contestants, in the order entered.
    pub contestants: Vec<Timing>,
}

impl Times {
    /// The contestant's median time.
    pub fn seconds(&self, name: &str) -> Figure {
        let found = self.contestants.iter().find(|timing| timing.name == name);
        found.map_or_else(|| Figure::Failed(format!("{name} is not in {}", self.name)), |t| t.median.clone())
    }

    /// How many times as fast `ours` is as `peer`.
    pub fn speedup(&self, ours: &str, peer: &str) -> Figure {
        self.speedup_over_best(ours, &[peer])
    }

    /// How many times as fast `ours` is as the fastest of those `peers` that could run.
    pub fn speedup_over_best(&self, ours: &str, peers: &[&str]) -> Figure {
        let best = peers.iter().map(|peer| self.seconds(peer)).reduce(|best, next| match (best, next) {
            (Figure::NotRun(_), other) | (other, Figure::NotRun(_)) => other,
            (best, next) => best.zip(next, f64::min),
        });
        best.unwrap_or(Figure::NotRun("no peers".into())).zip(self.seconds(ours), |best, ours| best / ours)
    }
}

/// The side of a number on which a target lies.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Bound {
    /// This or more.
    AtLeast(f64),
    /// This or less.
    AtMost(f64),
}

/// A figure and the bound that it should meet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Target {
    /// What is compared.
    pub name: String,
    /// The goal.
    pub bound: Bound,
    /// The measurement.
    pub figure: Figure,
    /// Whether the figure meets the goal, if there is a figure.
    pub holds: Option<bool>,
}

impl Target {
    pub(super) fn new(name: &str, figure: Figure, bound: Bound) -> Self {
        let holds = figure.value().map(|value| match bound {
            Bound::AtLeast(bound) => value >= bound,
            Bound::AtMost(bound) => value <= bound,
        });
        Self { name: name.to_owned(), bound, figure, holds }
    }
}

/// A figure that has no target.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Note {
    /// What was measured.
    pub name: String,
    /// The measurement.
    pub figure: Figure,
    /// Its unit.
    pub unit: String,
}

/// Everything that one group measured.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Measurements {
    /// The times.
    pub races: Vec<Times>,
    /// The goals.
    pub targets: Vec<Target>,
    /// Other figures.
    pub notes: Vec<Note>,
}

impl Measurements {
    /// The first error or wrong result.
    pub(super) fn failure(&self) -> Option<String> {
        let timings = self.races.iter().flat_map(|race| &race.contestants).map(|t| (&t.name, &t.median));
        let targets = self.targets.iter().map(|target| (&target.name, &target.figure));
        let notes = self.notes.iter().map(|note| (&note.name, &note.figure));
        timings.chain(targets).chain(notes).find_map(|(name, figure)| match figure {
            Figure::Failed(why) => Some(format!("{name}: {why}")),
            _ => None,
        })
    }

    /// The times and the notes.
    pub fn table(&self) -> String {
        let mut rows = Vec::new();
        for race in &self.races {
            for (place, timing) in race.contestants.iter().enumerate() {
                let extreme = |pick| timing.samples.iter().copied().reduce(pick).map(duration);
                let range = extreme(f64::min as fn(f64, f64) -> f64).zip(extreme(f64::max));
                rows.push(vec![
                    if place == 0 { race.name.clone() } else { String::new() },
                    timing.name.clone(),
                    timing.median.show(duration),
                    range.map(|(least, most)| format!("{least} to {most}")).unwrap_or_default(),
                ]);
            }
        }
        for note in &self.notes {
            let figure = note.figure.show(|value| format!("{} {}", number(value), note.unit));
            rows.push(vec![note.name.clone(), String::new(), figure, String::new()]);
        }
        if rows.is_empty() { String::new() } else { table::render(&["work", "by", "median", "range"], &rows) }
    }
}

/// The table of goals, figures and verdicts.
pub fn target_table<'a>(targets: impl IntoIterator<Item = &'a Target>) -> String {
    let row = |target: &Target| {
        let goal = match target.bound {
            Bound::AtLeast(bound) => format!("≥ {bound}"),
            Bound::AtMost(bound) => format!("≤ {bound}"),
        };
        let verdict = target.holds.map_or("", |holds| if holds { "holds" } else { "MISSED" });
        vec![target.name.clone(), goal, target.figure.show(number), verdict.to_owned()]
    };
    table::render(
        &["target", "goal", "measured", "verdict"],
        &targets.into_iter().map(row).collect::<Vec<_>>(),
    )
}

/// At least three significant digits.
pub fn number(value: f64) -> String {
    let decimals = [100.0, 10.0, 1.0].iter().take_while(|&&step| value.abs() < step).count();
    format!("{value:.decimals$}")
}

/// Seconds in the unit that suits them.
pub fn duration(seconds: f64) -> String {
    let (scale, unit) = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")]
        .into_iter()
        .find(|&(scale, _)| seconds >= scale)
        .unwrap_or((1e-9, "ns"));
    format!("{} {unit}", number(seconds / scale))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_peer_is_among_those_that_ran_and_a_failure_spreads() {
        let timing = |name: &str, median| Timing { name: name.into(), median, samples: Vec::new() };
        let (absent, wrong) = (Figure::NotRun("no GPU".into()), Figure::Failed("wrong".into()));
        let contestants = vec![
            timing("ours", 2.0.into()),
            timing("slow", 8.0.into()),
            timing("fast", 3.0.into()),
            timing("absent", absent.clone()),
            timing("wrong", wrong.clone()),
        ];
        let times = Times { name: "race".into(), headline: false, contestants };
        assert_eq!(times.speedup_over_best("ours", &["absent", "slow", "fast"]), Figure::Value(1.5));
        assert_eq!(times.speedup("ours", "absent"), absent);
        assert_eq!(times.speedup_over_best("ours", &["fast", "wrong", "absent"]), wrong);
    }

    #[test]
    fn a_target_without_a_figure_has_no_verdict() {
        let holds = |figure, bound| Target::new("t", figure, bound).holds;
        assert_eq!(holds(0.97.into(), Bound::AtLeast(0.97)), Some(true));
        assert_eq!(holds(1.2.into(), Bound::AtMost(1.1)), Some(false));
        assert_eq!(holds(f64::INFINITY.into(), Bound::AtLeast(1.0)), None);
    }

    #[test]
    fn durations_keep_three_digits() {
        assert_eq!([1.5, 0.0334, 300e-6, 7e-9].map(duration), ["1.50 s", "33.4 ms", "300 µs", "7.00 ns"]);
    }
}

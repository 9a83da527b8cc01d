//! Timing several ways of doing the same work, fairly.

use std::fmt;
use std::time::{Duration, Instant};

use super::report::{Figure, Times, Timing};
use crate::Result;
use crate::journal::attempt;

type Step<'a, S, T = ()> = Box<dyn FnMut(&mut S) -> Result<T> + 'a>;

struct Contestant<'a, S> {
    name: String,
    /// The work, or the figure of a contestant that is out.
    work: Result<Step<'a, S, Duration>, Figure>,
    samples: Vec<f64>,
    /// Its shortest turn, warm-ups included.
    shortest: f64,
}

/// Contestants that take turns at the same work on the same state.
///
/// Turns are interleaved, and each round starts with the next contestant and goes the other way, so that
/// neither a machine's drift nor the last contestant's leavings favour one. One that fails drops out and the others go on.
#[must_use = "a race does nothing until it is run"]
pub struct Race<'a, S> {
    name: String,
    headline: bool,
    state: &'a mut S,
    results: &'a mut Vec<Times>,
    warm_ups: usize,
    rounds: usize,
    /// A contestant this many times slower than another takes no more turns.
    hopeless: f64,
    before: Step<'a, S>,
    check: Step<'a, S>,
    contestants: Vec<Contestant<'a, S>>,
}

impl<'a, S> Race<'a, S> {
    pub(super) fn new(name: &str, state: &'a mut S, results: &'a mut Vec<Times>, rounds: usize) -> Self {
        Self {
            name: name.to_owned(),
            headline: false,
            state,
            results,
            warm_ups: 1,
            rounds,
            hopeless: f64::INFINITY,
            before: Box::new(|_| Ok(())),
            check: Box::new(|_| Ok(())),
            contestants: Vec::new(),
        }
    }

    /// Puts this race in the chart.
    pub fn headline(mut self) -> Self {
        self.headline = true;
        self
    }

    /// The number of timed rounds: by default 9, or 5 with `--quick`.
    pub fn rounds(mut self, rounds: usize) -> Self {
        self.rounds = rounds;
        self
    }

    /// The number of rounds before the timed ones: by default 1.
    pub fn warm_ups(mut self, rounds: usize) -> Self {
        self.warm_ups = rounds;
        self
    }

    /// Retires a contestant whose every turn, a warm-up among them, took `factor` times another's slowest
    /// timed one. It keeps the times that it has.
    pub fn retire_beyond(mut self, factor: f64) -> Self {
        self.hopeless = factor;
        self
    }

    /// Runs, untimed, before every turn: the place to poison the output.
    pub fn before(mut self, step: impl FnMut(&mut S) -> Result + 'a) -> Self {
        self.before = Box::new(step);
        self
    }

    /// Runs, untimed, after every turn. An error disqualifies the contestant.
    pub fn check(mut self, step: impl FnMut(&mut S) -> Result + 'a) -> Self {
        self.check = Box::new(step);
        self
    }

    /// Adds a contestant that is timed by the wall clock.
    pub fn enter(self, name: &str, mut work: impl FnMut(&mut S) -> Result + 'a) -> Self {
        self.enter_timed(name, move |state| {
            let start = Instant::now();
            work(state)?;
            Ok(start.elapsed())
        })
    }

    /// Adds a contestant that times itself.
    pub fn enter_timed(self, name: &str, work: impl FnMut(&mut S) -> Result<Duration> + 'a) -> Self {
        self.add(name, Ok(Box::new(work)))
    }

    /// Lists a contestant that cannot run here.
    pub fn absent(self, name: &str, why: impl fmt::Display) -> Self {
        self.add(name, Err(Figure::NotRun(why.to_string())))
    }

    /// Adds a contestant that times itself with `gear`, or lists it as absent if there is none.
    pub fn enter_with<G: 'a>(
        self,
        name: &str,
        gear: Result<G, impl fmt::Display>,
        mut work: impl FnMut(&mut G, &mut S) -> Result<Duration> + 'a,
    ) -> Self {
        match gear {
            Ok(mut gear) => self.enter_timed(name, move |state| work(&mut gear, state)),
            Err(why) => self.absent(name, why),
        }
    }

    fn add(mut self, name: &str, work: Result<Step<'a, S, Duration>, Figure>) -> Self {
        self.contestants.push(Contestant {
            name: name.to_owned(),
            work,
            samples: Vec::new(),
            shortest: f64::INFINITY,
        });
        self
    }

    /// Runs all rounds, and adds the times to the group's report.
    pub fn run(mut self) -> Times {
        let count = self.contestants.len();
        for round in 0..self.warm_ups + self.rounds {
            let timed = self.contestants.iter().filter_map(|c| c.samples.iter().copied().reduce(f64::max));
            let limit = self.hopeless * timed.fold(f64::INFINITY, f64::min);
            for turn in 0..count {
                let step = if round % 2 == 0 { turn } else { count - turn };
                let contestant = &mut self.contestants[(round + step) % count];
                let Ok(work) = &mut contestant.work else { continue };
                if contestant.shortest > limit {
                    continue;
                }
                let result = attempt(|| {
                    (self.before)(self.state)?;
                    let time = work(self.state)?;
                    (self.check)(self.state)?;
                    Ok(time)
                });
                match result {
                    Ok(time) => {
                        contestant.shortest = contestant.shortest.min(time.as_secs_f64());
                        contestant.samples.extend((round >= self.warm_ups).then_some(time.as_secs_f64()));
                    }
                    Err(why) => {
                        eprintln!("{}, {}: {why}", self.name, contestant.name);
                        contestant.work = Err(Figure::Failed(why));
                        contestant.samples.clear();
                    }
                }
            }
        }
        let timing = |Contestant { name, work, samples, .. }| Timing {
            name,
            median: work.err().unwrap_or_else(|| median(&samples)),
            samples,
        };
        let times = Times {
            name: self.name,
            headline: self.headline,
            contestants: self.contestants.into_iter().map(timing).collect(),
        };
        self.results.push(times.clone());
        times
    }
}

impl<S> fmt::Debug for Race<'_, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Race").field("name", &self.name).finish_non_exhaustive()
    }
}

fn median(samples: &[f64]) -> Figure {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    match sorted.len() {
        0 => Figure::NotRun("no timed rounds".into()),
        len => f64::midpoint(sorted[(len - 1) / 2], sorted[len / 2]).into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn turns_rotate_warm_ups_do_not_count_and_a_wrong_result_disqualifies() {
        let mut seconds = [100, 3, 1, 8].into_iter();
        let mut order = String::new();
        let times = Race::new("race", &mut order, &mut Vec::new(), 3)
            .check(|order| if order.ends_with('c') { Err("wrong".into()) } else { Ok(()) })
            .enter_timed("a", |order| {
                order.push('a');
                Ok(Duration::from_secs(seconds.next().ok_or("too many rounds")?))
            })
            .enter("b", |order| {
                order.push('b');
                Ok(())
            })
            .enter("c", |order| {
                order.push('c');
                Ok(())
            })
            .run();
        assert_eq!(order, "abcbaabab");
        assert_eq!(times.seconds("a"), Figure::Value(3.0));
        assert_eq!(times.seconds("c"), Figure::Failed("wrong".into()));
    }

    #[test]
    fn only_a_contestant_that_is_always_far_behind_retires() {
        let (mut state, mut results) = ((), Vec::new());
        let mut race = Race::new("race", &mut state, &mut results, 3).retire_beyond(3.0);
        for (name, seconds) in [("fast", [1, 1, 1, 1]), ("spiked", [2, 9, 2, 2]), ("slow", [9, 9, 9, 9])] {
            let mut seconds = seconds.into_iter().map(Duration::from_secs);
            race = race.enter_timed(name, move |()| Ok(seconds.next().ok_or("too many rounds")?));
        }
        let turns: Vec<_> = race.run().contestants.iter().map(|timing| timing.samples.len()).collect();
        assert_eq!(turns, [3, 3, 1]);
    }
}

//! What has been learned about one kernel at one size, in a form that survives bad measurements.
//!
//! Noise only ever makes a run slower. So an estimate is the lower median of the last few samples,
//! a sample far *better* than the estimate replaces all others at once, and whatever has not been
//! measured for a while is forgotten, which makes [`choose`](super::choose) try it again.

use smallvec::SmallVec;

use crate::tuning::{
    FIRST_REVIEW, GOOD_NEWS, LONGEST_REVIEW, REVIEW_SECONDS, SAMPLES_KEPT, SHORTEST_REVIEW_SECONDS,
};

/// The latest few measurements of one quantity.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Samples {
    values: SmallVec<[f64; SAMPLES_KEPT]>,
    /// Their lower median, which every plan asks for many times.
    estimate: Option<f64>,
    /// Whether none has been added since the last review.
    stale: bool,
}

impl Samples {
    fn new(values: SmallVec<[f64; SAMPLES_KEPT]>, stale: bool) -> Self {
        let mut sorted = SmallVec::<[f64; SAMPLES_KEPT]>::from_slice(&values);
        sorted.sort_by(f64::total_cmp);
        Self { estimate: sorted.len().checked_sub(1).map(|last| sorted[last / 2]), values, stale }
    }

    pub fn push(&mut self, value: f64) {
        if !(value.is_finite() && value > 0.0) {
            return;
        }
        if self.estimate().is_some_and(|estimate| value < GOOD_NEWS * estimate) {
            self.values.fill(value);
        }
        if self.values.len() == SAMPLES_KEPT {
            self.values.remove(0);
        }
        self.values.push(value);
        *self = Self::new(std::mem::take(&mut self.values), false);
    }

    pub fn estimate(&self) -> Option<f64> {
        self.estimate
    }

    /// Whether there is more to go on than a first run, which pays for cold caches and page faults.
    pub fn is_settled(&self) -> bool {
        self.values.len() >= 2
    }

    fn review(&mut self) {
        if std::mem::replace(&mut self.stale, true) {
            *self = Self::new(SmallVec::new(), true);
        }
    }

    fn encode(&self, words: &mut Vec<u64>) {
        words.push((self.values.len() as u64) << 1 | u64::from(self.stale));
        words.extend(self.values.iter().map(|value| value.to_bits()));
    }

    fn decode(words: &mut impl Iterator<Item = u64>) -> Option<Self> {
        let head = words.next().filter(|head| head >> 1 <= SAMPLES_KEPT as u64)?;
        let mut value = || words.next().map(f64::from_bits).filter(|value| (1e-18..1e9).contains(value));
        Some(Self::new((0..head >> 1).map(|_| value()).collect::<Option<_>>()?, head & 1 == 1))
    }
}

/// One worker's costs per item.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Record {
    id: u64,
    /// While others worked beside it, latency apart.
    pub shared: Samples,
    /// With the job to itself, everything included.
    pub alone: Samples,
}

/// The learned costs of one kernel, at one size and with its arrays in one kind of memory.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct History {
    records: Vec<Record>,
    /// How much longer a split takes than its workers' own costs explain.
    pub(super) friction: Samples,
    runs: u32,
    seconds_since_review: f64,
}

impl History {
    pub(super) fn record(&self, id: u64) -> Option<&Record> {
        self.records.iter().find(|record| record.id == id)
    }

    pub(super) fn record_mut(&mut self, id: u64) -> &mut Record {
        let known = self.records.iter().position(|record| record.id == id);
        let at = known.unwrap_or_else(|| {
            self.records.push(Record { id, ..Record::default() });
            self.records.len() - 1
        });
        &mut self.records[at]
    }

    /// Folds in a job that worker `id` had to itself.
    pub fn learn_alone(&mut self, id: u64, per_item: f64, elapsed: f64) {
        self.record_mut(id).alone.push(per_item);
        self.count_run(elapsed);
    }

    pub(super) fn count_run(&mut self, elapsed: f64) {
        self.runs = self.runs.wrapping_add(1);
        self.seconds_since_review += elapsed;
        let period = self.runs.min(LONGEST_REVIEW).next_power_of_two().max(FIRST_REVIEW);
        let is_affordable =
            self.runs <= LONGEST_REVIEW || self.seconds_since_review > SHORTEST_REVIEW_SECONDS;
        if (self.runs.is_multiple_of(period) && is_affordable) || self.seconds_since_review > REVIEW_SECONDS {
            self.seconds_since_review = 0.0;
            self.friction.review();
            for record in &mut self.records {
                record.shared.review();
                record.alone.review();
            }
        }
    }

    /// The history as plain numbers, for the cost cache.
    pub fn encode(&self) -> Vec<u64> {
        let mut words = vec![self.runs.into(), self.seconds_since_review as u64];
        self.friction.encode(&mut words);
        for record in &self.records {
            words.push(record.id);
            record.shared.encode(&mut words);
            record.alone.encode(&mut words);
        }
        words
    }

    /// The reverse of [`encode`](Self::encode); `None` if the numbers cannot have come from it.
    pub fn decode(mut words: impl Iterator<Item = u64>) -> Option<Self> {
        let mut history = Self {
            runs: words.next()?.try_into().ok()?,
            seconds_since_review: words.next()? as f64,
            friction: Samples::decode(&mut words)?,
            records: Vec::new(),
        };
        while let Some(id) = words.next() {
            let (shared, alone) = (Samples::decode(&mut words)?, Samples::decode(&mut words)?);
            history.records.push(Record { id, shared, alone });
        }
        Some(history)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn samples(values: &[f64]) -> Samples {
        let mut samples = Samples::default();
        values.iter().for_each(|&value| samples.push(value));
        samples
    }

    #[test]
    fn spikes_are_ignored_and_good_news_is_believed() {
        assert_eq!(samples(&[1.0, 50.0, 1.1, 90.0, 1.0]).estimate(), Some(1.1));
        assert_eq!(samples(&[9.0, 9.0, 9.0, 9.0, 1.0]).estimate(), Some(1.0));
        assert_eq!(samples(&[f64::NAN, 0.0, -1.0]).estimate(), None);
    }

    #[test]
    fn short_jobs_forget_after_more_runs_than_long_ones() {
        let runs_remembered = |seconds| {
            let mut history =
                History { friction: samples(&[1.2]), runs: LONGEST_REVIEW, ..History::default() };
            (1..).find(|_| {
                history.count_run(seconds);
                history.friction.estimate().is_none()
            })
        };
        assert_eq!(runs_remembered(1e-2), Some(2 * LONGEST_REVIEW));
        assert!(runs_remembered(2e-5).is_some_and(|runs| runs > 10_000));
    }

    #[test]
    fn decoding_reverses_encoding_and_refuses_nonsense() {
        let mut history = History { friction: samples(&[1.2]), runs: 7, ..History::default() };
        history.record_mut(42).alone = samples(&[3e-9, 4e-9]);
        let mut words = history.encode();
        assert_eq!(History::decode(words.iter().copied()), Some(history));
        assert_eq!(History::decode(words[..words.len() - 1].iter().copied()), None);
        *words.last_mut().unwrap() = f64::NAN.to_bits();
        assert_eq!(History::decode(words.into_iter()), None);
    }
}

//! Sets of indices, kept as ranges.

use std::ops::Range;
use std::sync::OnceLock;

use rangemap::RangeSet;

/// Ranges that neither touch nor are empty. A call costs a search, and a step for each range that it meets.
#[derive(Clone, Debug, Default)]
pub(crate) struct Ranges {
    set: RangeSet<usize>,
    /// The set as a list, from when one is asked for until the next change.
    list: OnceLock<Vec<Range<usize>>>,
}

impl PartialEq for Ranges {
    fn eq(&self, other: &Self) -> bool {
        self.set == other.set
    }
}

impl Eq for Ranges {}

impl From<Range<usize>> for Ranges {
    fn from(range: Range<usize>) -> Self {
        Self::from_iter([range])
    }
}

impl FromIterator<Range<usize>> for Ranges {
    fn from_iter<I: IntoIterator<Item = Range<usize>>>(ranges: I) -> Self {
        Self { set: ranges.into_iter().filter(|range| !range.is_empty()).collect(), list: OnceLock::new() }
    }
}

impl Ranges {
    /// Every range, in order.
    pub fn as_slice(&self) -> &[Range<usize>] {
        self.list.get_or_init(|| self.set.iter().cloned().collect())
    }

    /// How many indices there are.
    pub fn count(&self) -> usize {
        self.set.iter().map(Range::len).sum()
    }

    pub fn contains(&self, range: &Range<usize>) -> bool {
        range.is_empty() || self.set.get(&range.start).is_some_and(|held| range.end <= held.end)
    }

    pub fn insert(&mut self, range: Range<usize>) {
        if !self.contains(&range) {
            self.list.take();
            self.set.insert(range);
        }
    }

    pub fn remove(&mut self, range: &Range<usize>) {
        if !range.is_empty() {
            self.list.take();
            self.set.remove(range.clone());
        }
    }

    /// The parts of `range` that are in the set.
    pub fn within(&self, range: &Range<usize>) -> Self {
        self.set.overlapping(range).map(|held| held.start.max(range.start)..held.end.min(range.end)).collect()
    }

    /// The parts of `range` that are not.
    pub fn gaps(&self, range: &Range<usize>) -> Self {
        self.set.gaps(range).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_a_table_of_flags() {
        let mut random = fastrand::Rng::with_seed(2);
        let (mut set, mut flags) = (Ranges::default(), [false; 40]);
        let members = |set: &Ranges| set.as_slice().iter().cloned().flatten().collect::<Vec<_>>();
        for _ in 0..5000 {
            let start = random.usize(0..=40);
            let range = start..random.usize(start..=40.min(start + 12));
            let flagged = |wanted: bool| range.clone().filter(|&at| flags[at] == wanted).collect::<Vec<_>>();
            assert_eq!(members(&set.within(&range)), flagged(true));
            assert_eq!(members(&set.gaps(&range)), flagged(false));
            assert_eq!(set.contains(&range), flagged(false).is_empty());
            let insert = random.bool();
            flags[range.clone()].fill(insert);
            if insert {
                set.insert(range)
            } else {
                set.remove(&range)
            }
            assert!(set.as_slice().windows(2).all(|pair| pair[0].end < pair[1].start));
        }
    }

    /// Calls that each walked the whole set would take many minutes here.
    #[test]
    fn many_scattered_ranges() {
        const COUNT: usize = 100_000;
        let mut starts: Vec<usize> = (0..COUNT).map(|at| 4 * at).collect();
        fastrand::Rng::with_seed(3).shuffle(&mut starts);
        let (mut host, mut device) = (Ranges::default(), Ranges::from(0..4 * COUNT));
        for range in starts.into_iter().map(|start| start..start + 2) {
            assert_eq!(host.gaps(&range), device.within(&range));
            device.remove(&range);
            host.insert(range);
        }
        assert_eq!((host.count(), host.as_slice().len()), (2 * COUNT, COUNT));
        assert_eq!(host.gaps(&(0..4 * COUNT)), device);
    }
}

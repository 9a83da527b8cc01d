//! Sets of indices, kept as ranges.

use std::ops::Range;

use rangemap::RangeSet;

/// Ranges that neither touch nor are empty. A call costs a search, and a step for each range that it meets.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Ranges(RangeSet<usize>);

impl From<Range<usize>> for Ranges {
    fn from(range: Range<usize>) -> Self {
        Self::from_iter([range])
    }
}

impl FromIterator<Range<usize>> for Ranges {
    fn from_iter<I: IntoIterator<Item = Range<usize>>>(ranges: I) -> Self {
        Self(ranges.into_iter().filter(|range| !range.is_empty()).collect())
    }
}

impl Ranges {
    /// Every range, in order.
    pub fn iter(&self) -> impl Iterator<Item = &Range<usize>> {
        self.0.iter()
    }

    /// From the first index to the last, unless there is none.
    pub fn span(&self) -> Option<Range<usize>> {
        Some(self.0.first()?.start..self.0.last()?.end)
    }

    /// How many indices there are.
    pub fn count(&self) -> usize {
        self.0.iter().map(Range::len).sum()
    }

    pub fn contains(&self, range: &Range<usize>) -> bool {
        range.is_empty() || self.0.get(&range.start).is_some_and(|held| range.end <= held.end)
    }

    pub fn insert(&mut self, range: Range<usize>) {
        if !self.contains(&range) {
            self.0.insert(range);
        }
    }

    pub fn remove(&mut self, range: &Range<usize>) {
        if !range.is_empty() {
            self.0.remove(range.clone());
        }
    }

    /// The parts of `range` that are in the set.
    pub fn within(&self, range: &Range<usize>) -> Self {
        self.0.overlapping(range).map(|held| held.start.max(range.start)..held.end.min(range.end)).collect()
    }

    /// The parts of `range` that are not.
    pub fn gaps(&self, range: &Range<usize>) -> Self {
        self.0.gaps(range).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_a_table_of_flags() {
        let mut random = fastrand::Rng::with_seed(2);
        let (mut set, mut flags) = (Ranges::default(), [false; 40]);
        let members = |set: &Ranges| set.iter().cloned().flatten().collect::<Vec<_>>();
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
            assert!(set.iter().is_sorted_by(|a, b| a.end < b.start));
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
        assert_eq!((host.count(), host.iter().count()), (2 * COUNT, COUNT));
        assert_eq!(host.gaps(&(0..4 * COUNT)), device);
    }
}

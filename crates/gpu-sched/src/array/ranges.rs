//! Sets of indices, kept as ranges.

use std::ops::Range;

use smallvec::SmallVec;

/// Sorted ranges that neither touch nor are empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Ranges(SmallVec<[Range<usize>; 2]>);

impl From<Range<usize>> for Ranges {
    fn from(range: Range<usize>) -> Self {
        Self(Some(range).into_iter().filter(|range| !range.is_empty()).collect())
    }
}

impl Ranges {
    pub fn as_slice(&self) -> &[Range<usize>] {
        &self.0
    }

    /// How many indices there are.
    pub fn count(&self) -> usize {
        self.0.iter().map(Range::len).sum()
    }

    pub fn contains(&self, range: &Range<usize>) -> bool {
        range.is_empty() || self.0.iter().any(|held| held.start <= range.start && range.end <= held.end)
    }

    pub fn insert(&mut self, mut range: Range<usize>) {
        if self.contains(&range) {
            return;
        }
        let first = self.0.partition_point(|held| held.end < range.start);
        let last = self.0.partition_point(|held| held.start <= range.end);
        for held in self.0.drain(first..last) {
            range = range.start.min(held.start)..range.end.max(held.end);
        }
        self.0.insert(first, range);
    }

    pub fn remove(&mut self, range: &Range<usize>) {
        let first = self.0.partition_point(|held| held.end <= range.start);
        let last = self.0.partition_point(|held| held.start < range.end);
        if first < last && !range.is_empty() {
            let ends = [self.0[first].start..range.start, range.end..self.0[last - 1].end];
            self.0.drain(first..last);
            self.0.insert_many(first, ends.into_iter().filter(|end| !end.is_empty()));
        }
    }

    /// The parts of `range` that are in the set.
    pub fn within(&self, range: &Range<usize>) -> Self {
        let clipped = self.0.iter().map(|held| held.start.max(range.start)..held.end.min(range.end));
        Self(clipped.filter(|part| !part.is_empty()).collect())
    }

    /// The parts of `range` that are not.
    pub fn gaps(&self, range: &Range<usize>) -> Self {
        let mut gaps = Self::from(range.clone());
        self.0.iter().for_each(|held| gaps.remove(held));
        gaps
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_a_table_of_flags() {
        let mut random = fastrand::Rng::with_seed(2);
        let (mut set, mut flags) = (Ranges::default(), [false; 40]);
        let members = |set: &Ranges| set.0.iter().cloned().flatten().collect::<Vec<_>>();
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
            assert!(set.0.windows(2).all(|pair| pair[0].end < pair[1].start));
        }
    }
}

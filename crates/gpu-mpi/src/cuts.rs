//! Which rank has which elements of an array, or which items of a job.

use std::ops::Range;
use std::sync::Arc;

use gpu_sched::Shape;

/// One run of flat indices for each rank, in order and without gaps. Any may be empty.
#[derive(Clone, Debug)]
pub(crate) struct Cuts(Arc<[usize]>);

impl Cuts {
    /// Cuts the outermost axis of a shape of `len` elements in proportion to `shares`.
    pub fn new(shape: Shape, len: usize, shares: &[f64]) -> Self {
        let (rows, total, mut before) = (shape.dims()[0], shares.iter().sum::<f64>(), 0.0);
        let ends = shares.iter().map(|share| {
            before += share;
            let row = if before < total { (before / total * rows as f64).round() as usize } else { rows };
            row.min(rows) * (len / rows.max(1))
        });
        Self(std::iter::once(0).chain(ends).collect())
    }

    /// Moves every cut. `moved` keeps them in order, and leaves 0 where it is.
    pub fn map(&self, moved: impl Fn(usize) -> usize) -> Self {
        Self(self.0.iter().map(|&cut| moved(cut)).collect())
    }

    pub fn of(&self, rank: usize) -> Range<usize> {
        self.0[rank]..self.0[rank + 1]
    }

    /// The ranks that have some of `range`, with what each has.
    pub fn owners(&self, range: Range<usize>) -> impl Iterator<Item = (usize, Range<usize>)> {
        let first = self.0.partition_point(|&cut| cut <= range.start) - 1;
        let ranks = (first..self.0.len() - 1).take_while(move |&rank| self.0[rank] < range.end);
        ranks.filter_map(move |rank| Some((rank, overlap(&self.of(rank), &range)?)))
    }
}

/// What two ranges share, if anything.
pub(crate) fn overlap(a: &Range<usize>, b: &Range<usize>) -> Option<Range<usize>> {
    Some(a.start.max(b.start)..a.end.min(b.end)).filter(|shared| !shared.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_rows_are_dealt_in_proportion() {
        let cuts = Cuts::new([8, 10].into(), 80, &[1.0, 0.0, 3.0, 0.0]);
        assert_eq!([0, 1, 2, 3].map(|rank| cuts.of(rank)), [0..20, 20..20, 20..80, 80..80]);
        assert_eq!(cuts.owners(15..25).collect::<Vec<_>>(), [(0, 15..20), (2, 20..25)]);
        assert_eq!(cuts.owners(80..80).count(), 0);
    }

    #[test]
    fn every_element_has_one_owner() {
        let mut random = fastrand::Rng::with_seed(8);
        for _ in 0..500 {
            let mut shares: Vec<f64> =
                (0..random.usize(..9)).map(|_| f64::from(random.u8(..4)) / 3.0).collect();
            shares.insert(random.usize(..=shares.len()), 0.1);
            let (most, width) = (1 << random.u32(..61), random.usize(..5));
            let rows = random.usize(..=most);
            let (cuts, mut next) = (Cuts::new([rows, width].into(), rows * width, &shares), 0);
            for (rank, run) in cuts.owners(0..rows * width) {
                assert!(
                    run.start == next && run.end % width == 0 && shares[rank] > 0.0,
                    "{cuts:?} {shares:?}"
                );
                next = run.end;
            }
            assert_eq!(next, rows * width);
        }
    }
}

//! Finds the vectors of lanes that have anything to do in one pass of a search.

use super::mask::{Focus, Mask};
use crate::lang::status::Status;
use crate::tuning::{LANES, LONGEST_PROBE_PAUSE, VAIN_PROBES, VECTOR_LANES};

const VECTORS: usize = LANES / VECTOR_LANES;

/// The state of one run of a loop that is probed.
#[derive(Debug)]
#[repr(C, align(64))]
pub struct Probe {
    /// For each lane, `yes` or 0. The compiler does not know `yes`, or it would narrow the vectors, at a cost.
    is_busy: [u32; LANES],
    yes: u32,
    /// How many vectors reach to the last lane that runs.
    vectors: usize,
    /// How many probes in a row have saved nothing.
    in_vain: usize,
    /// The passes that are still to run unprobed.
    pause: usize,
}

impl Probe {
    /// Before the first pass. A lane with no item cannot be visited, so a vector that has one is never probed.
    #[inline(always)]
    pub fn new(mask: &Mask) -> Self {
        let vectors = mask.reach().div_ceil(VECTOR_LANES).max(1);
        let pause = if vectors * VECTOR_LANES > mask.lanes().end { usize::MAX } else { 0 };
        Self { is_busy: [0; LANES], yes: std::hint::black_box(u32::MAX), vectors, in_vain: 0, pause }
    }

    /// Runs of lanes that hold all those for which `probe` gives up.
    #[inline(always)]
    pub fn focus(&mut self, mask: &Mask, mut probe: impl FnMut(&Status, usize)) -> Focus {
        if self.pause > 0 {
            self.pause -= 1;
            return mask.focus;
        }
        let (mut busy, yes) = (0, self.yes);
        // With the bounds in sight, the loop needs no checks and no remainder.
        for lane in 0..self.vectors.clamp(1, VECTORS) * VECTOR_LANES {
            let cx = &Status::probe();
            probe(cx, lane);
            self.is_busy[lane] = if cx.failed() { yes } else { 0 };
            busy |= self.is_busy[lane];
        }
        if busy == 0 {
            self.in_vain = 0;
            return Focus::vectors(0);
        }
        let mut starts = 0;
        for (vector, lanes) in self.is_busy.as_chunks::<VECTOR_LANES>().0.iter().enumerate() {
            starts |= u64::from(lanes.iter().fold(0, |any, lane| any | lane) != 0) << (vector * VECTOR_LANES);
        }
        let focus = Focus::vectors(starts);
        if focus.lanes() < mask.focus.lanes() {
            self.in_vain = 0;
            return focus;
        }
        self.in_vain += 1;
        if self.in_vain > VAIN_PROBES {
            self.pause = LONGEST_PROBE_PAUSE.min(self.in_vain * self.in_vain);
        }
        mask.focus
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The lanes that a pass visits if these are busy, and whether it probed.
    fn pass(probe: &mut Probe, mask: &Mask, busy: &[usize]) -> (Vec<usize>, bool) {
        let mut probed = false;
        let focus = probe.focus(mask, |cx, lane| {
            assert!(mask.lanes().contains(&lane));
            probed = true;
            cx.give_up_if(busy.contains(&lane));
        });
        (mask.runs_of(focus).flatten().collect(), probed)
    }

    #[test]
    fn only_vectors_with_a_busy_lane_are_visited() {
        let mask = Mask::new(LANES);
        let probe = &mut Probe::new(&mask);
        assert_eq!(pass(probe, &mask, &[17, 63]), ((16..32).chain(48..64).collect(), true));
        assert_eq!(pass(probe, &mask, &[]), (vec![], true));
    }

    #[test]
    fn a_vector_that_is_short_of_items_is_not_probed() {
        let mask = Mask::new(20);
        assert_eq!(pass(&mut Probe::new(&mask), &mask, &[]), ((0..20).collect(), false));
    }

    #[test]
    fn probes_that_save_nothing_become_rare() {
        let mask = Mask::new(LANES);
        let mut probe = Probe::new(&mask);
        let probes = (0..2000).filter(|_| pass(&mut probe, &mask, &[0, 16, 32, 48]).1).count();
        assert!((10..30).contains(&probes), "{probes}");
    }
}

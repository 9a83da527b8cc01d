//! Finds the vectors of lanes that have anything to do in one pass of a search.

use super::mask::{Focus, Mask};
use crate::lang::status::Status;
use crate::tuning::{LANES, LONGEST_PROBE_PAUSE, VAIN_PROBES, VECTOR_LANES};

const VECTORS: usize = LANES / VECTOR_LANES;

/// One for each lane, as wide as most variables.
#[repr(align(64))]
struct Flags([u32; LANES]);

#[inline(always)]
fn any<const N: usize>(flags: &[u32; N]) -> bool {
    let mut all = 0;
    for flag in flags {
        all |= flag;
    }
    all != 0
}

/// The state of one run of a loop that is probed. It holds no array, so that it can stay in registers.
#[derive(Debug)]
pub struct Probe {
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
        Self { vectors, in_vain: 0, pause }
    }

    /// Runs of lanes that hold all those for which `probe` gives up.
    #[inline(always)]
    pub fn focus(&mut self, mask: &Mask, mut probe: impl FnMut(&Status, usize)) -> Focus {
        if self.pause > 0 {
            std::hint::cold_path();
            self.pause -= 1;
            return mask.focus;
        }
        let mut busy = Flags([0; LANES]);
        // With the bounds in sight, the loop needs no checks and no remainder.
        for lane in 0..((self.vectors - 1) % VECTORS + 1) * VECTOR_LANES {
            let cx = &Status::probe();
            probe(cx, lane);
            busy.0[lane] = u32::from(cx.failed()).wrapping_neg();
        }
        if !any(&busy.0) {
            self.in_vain = 0;
            return Focus::vectors(0);
        }
        std::hint::cold_path();
        // Read afresh, each vector takes one test. From registers, its lanes would be picked out one by one.
        let (busy, mut starts) = (std::hint::black_box(&busy), 0);
        for vector in 0..VECTORS {
            starts |=
                u64::from(any(&busy.0.as_chunks::<VECTOR_LANES>().0[vector])) << (vector * VECTOR_LANES);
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

//! The reads and writes of one allocation that may still be running.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::Timeline;

/// Beyond this many uses, those of one queue are merged, which can only add waits.
const MOST_USES: usize = 32;

/// Work to wait for: at most one number for each timeline.
pub(crate) type Conflicts = SmallVec<[(Arc<Timeline>, u64); 2]>;

#[derive(Default)]
pub(crate) struct Tracker(Mutex<Vec<Use>>);

struct Use {
    range: Range<usize>,
    write: bool,
    timeline: Arc<Timeline>,
    until: Until,
}

#[derive(Clone, Copy, PartialEq)]
enum Until {
    Number(u64),
    /// Lent to code that may go on queueing work. The borrow checker allows a conflicting use only after
    /// the loan, so the first one ends it, even if the loan's guard was forgotten.
    #[cfg_attr(
        not(any(feature = "cudarc", feature = "opencl")),
        expect(dead_code, reason = "only drivers borrow")
    )]
    Returned {
        loan: u64,
    },
}

impl Use {
    /// A number that covers all of the use's work so far.
    fn so_far(&self) -> u64 {
        match self.until {
            Until::Number(number) => number,
            Until::Returned { .. } => self.timeline.advance(),
        }
    }

    /// The number after which the use is over. A loan ends here.
    fn end(&mut self) -> u64 {
        let number = self.so_far();
        self.until = Until::Number(number);
        number
    }
}

impl Tracker {
    /// Adds to `found` what an access to `range` must wait for, apart from work on the timeline `own`.
    pub fn conflicts(
        &self,
        range: &Range<usize>,
        write: bool,
        own: Option<&Arc<Timeline>>,
        found: &mut Conflicts,
    ) {
        for earlier in self.0.lock().iter_mut() {
            if !(write || earlier.write)
                || earlier.range.end <= range.start
                || range.end <= earlier.range.start
            {
                continue;
            }
            // The host may wait without any borrow, so only a queue's access proves that a loan is over.
            let number = if own.is_some() { earlier.end() } else { earlier.so_far() };
            if own.is_some_and(|own| Arc::ptr_eq(own, &earlier.timeline))
                || earlier.timeline.is_complete(number)
            {
                continue;
            }
            match found.iter_mut().find(|(timeline, _)| Arc::ptr_eq(timeline, &earlier.timeline)) {
                Some((_, latest)) => *latest = number.max(*latest),
                None => found.push((earlier.timeline.clone(), number)),
            }
        }
    }

    /// Lists work that has been queued behind its conflicts.
    pub fn record(&self, range: Range<usize>, write: bool, timeline: &Arc<Timeline>, number: u64) {
        let mut uses = self.0.lock();
        // A loop that repeats its launches comes here, and neither allocates nor counts references.
        if uses.iter().all(|listed| Arc::ptr_eq(&listed.timeline, timeline))
            && let Some(same) =
                uses.iter_mut().find(|listed| (listed.write, &listed.range) == (write, &range))
            && let Until::Number(earlier) = same.until
        {
            same.until = Until::Number(number.max(earlier));
            return;
        }
        // Whoever would wait for a use within the new one's range now waits for the new one, which follows it.
        let superseded = |earlier: &Use| {
            let Until::Number(until) = earlier.until else { return false };
            let within = range.start <= earlier.range.start && earlier.range.end <= range.end;
            let follows = if Arc::ptr_eq(&earlier.timeline, timeline) { until <= number } else { write };
            earlier.timeline.is_complete(until) || (within && follows && (write || !earlier.write))
        };
        // Dropping the last reference to a timeline waits for it, so that happens after the lock is released.
        let mut others = Vec::new();
        for index in (0..uses.len()).rev() {
            if superseded(&uses[index]) {
                let removed = uses.swap_remove(index).timeline;
                if !Arc::ptr_eq(&removed, timeline) {
                    others.push(removed);
                }
            }
        }
        uses.push(Use { range, write, timeline: timeline.clone(), until: Until::Number(number) });
        if uses.len() > MOST_USES {
            merge(&mut uses);
        }
        drop(uses);
    }

    /// Lists a loan to code that queues work on `timeline`, and returns its name.
    #[cfg(any(feature = "cudarc", feature = "opencl"))]
    pub fn lend(&self, range: Range<usize>, write: bool, timeline: &Arc<Timeline>) -> u64 {
        static LOANS: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(0);
        let loan = LOANS.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        self.0.lock().push(Use { range, write, timeline: timeline.clone(), until: Until::Returned { loan } });
        loan
    }

    #[cfg(any(feature = "cudarc", feature = "opencl"))]
    pub fn end_loan(&self, loan: u64) {
        // The loan stays listed until its replacement is, so that nobody finds a gap.
        let mut uses = self.0.lock();
        let Some(lent) = uses.iter_mut().find(|lent| lent.until == Until::Returned { loan }) else { return };
        let (number, range, write, timeline) =
            (lent.end(), lent.range.clone(), lent.write, lent.timeline.clone());
        drop(uses);
        self.record(range, write, &timeline, number);
    }

    /// Blocks until every use has ended, on behalf of a destructor.
    pub fn drain(&mut self) {
        for earlier in self.0.get_mut().drain(..) {
            earlier.timeline.drain(earlier.so_far());
        }
    }
}

fn merge(uses: &mut Vec<Use>) {
    for next in std::mem::take(uses) {
        let alike = uses.iter_mut().find_map(|kept| match (kept.until, next.until) {
            (Until::Number(a), Until::Number(b))
                if kept.write == next.write && Arc::ptr_eq(&kept.timeline, &next.timeline) =>
            {
                Some((kept, a.max(b)))
            }
            _ => None,
        });
        match alike {
            Some((kept, number)) => {
                kept.range = kept.range.start.min(next.range.start)..kept.range.end.max(next.range.end);
                kept.until = Until::Number(number);
            }
            None => uses.push(next),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Device;

    fn two_timelines() -> [Arc<Timeline>; 2] {
        [(); 2].map(|()| Device::open("cpu").unwrap().new_queue().unwrap().timeline)
    }

    fn waits(tracker: &Tracker, range: Range<usize>, write: bool, own: &Arc<Timeline>) -> Vec<u64> {
        let mut found = Conflicts::new();
        tracker.conflicts(&range, write, Some(own), &mut found);
        found.iter().map(|conflict| conflict.1).collect()
    }

    #[test]
    fn only_overlapping_uses_of_other_queues_with_a_write_among_them_conflict() {
        let (tracker, [first, second]) = (Tracker::default(), two_timelines());
        tracker.record(0..10, true, &first, 1);
        tracker.record(5..20, false, &first, 2);
        assert_eq!(waits(&tracker, 9..12, false, &second), [1]);
        assert_eq!(waits(&tracker, 9..12, true, &second), [2]);
        assert!(waits(&tracker, 10..30, false, &second).is_empty());
        assert!(waits(&tracker, 20..30, true, &second).is_empty());
        assert!(waits(&tracker, 0..30, true, &first).is_empty());
    }

    #[test]
    fn the_list_stays_short_and_forgets_no_use() {
        let (tracker, [first, second]) = (Tracker::default(), two_timelines());
        for at in 1..1000 {
            tracker.record(at..at + 1, true, &first, at as u64);
        }
        assert!(tracker.0.lock().len() <= MOST_USES);
        assert!((1..1000).all(|at| waits(&tracker, at..at + 1, false, &second)[0] >= at as u64));
    }
}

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

#[derive(Clone)]
pub(crate) struct Request {
    pub range: Range<usize>,
    pub write: bool,
    /// A claim is ordered like any access, but no borrow keeps other threads and loans out of its range.
    pub is_claim: bool,
}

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
        is_claim: bool,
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
    /// Adds to `found` what an access must wait for, apart from work on the timeline `own`.
    pub fn conflicts(&self, request: &Request, own: Option<&Arc<Timeline>>, found: &mut Conflicts) {
        let &Request { ref range, write, is_claim } = request;
        for earlier in self.0.lock().iter_mut() {
            if !(write || earlier.write)
                || earlier.range.end <= range.start
                || range.end <= earlier.range.start
            {
                continue;
            }
            // The host may wait without any borrow, so only a queue's access proves that a loan is over.
            let has_claim = is_claim || matches!(earlier.until, Until::Returned { is_claim: true, .. });
            let number = if own.is_some() && !has_claim { earlier.end() } else { earlier.so_far() };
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
    pub fn record(&self, request: Request, timeline: &Arc<Timeline>, number: u64) {
        let (Request { range, write, is_claim }, mut uses) = (request, self.0.lock());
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
            let follows =
                if Arc::ptr_eq(&earlier.timeline, timeline) { until <= number } else { write && !is_claim };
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
    pub fn lend(&self, requests: impl Iterator<Item = Request>, timeline: &Arc<Timeline>) -> u64 {
        static LOANS: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(0);
        let loan = LOANS.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        self.0.lock().extend(requests.map(|Request { range, write, is_claim }| Use {
            range,
            write,
            timeline: timeline.clone(),
            until: Until::Returned { loan, is_claim },
        }));
        loan
    }

    #[cfg(any(feature = "cudarc", feature = "opencl"))]
    pub fn end_loan(&self, loan: u64) {
        for is_claim in [false, true] {
            // The loan stays listed until its replacement is, so that nobody finds a gap.
            let mut uses = self.0.lock();
            if let Some(lent) = uses.iter_mut().find(|lent| lent.until == Until::Returned { loan, is_claim })
            {
                let (number, timeline) = (lent.end(), lent.timeline.clone());
                let request = Request { range: lent.range.clone(), write: lent.write, is_claim };
                drop(uses);
                self.record(request, &timeline, number);
            }
        }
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

    fn request(range: Range<usize>, write: bool) -> Request {
        Request { range, write, is_claim: false }
    }

    fn waits(tracker: &Tracker, range: Range<usize>, write: bool, own: &Arc<Timeline>) -> Vec<u64> {
        let mut found = Conflicts::new();
        tracker.conflicts(&request(range, write), Some(own), &mut found);
        found.iter().map(|conflict| conflict.1).collect()
    }

    #[test]
    fn only_overlapping_uses_of_other_queues_with_a_write_among_them_conflict() {
        let (tracker, [first, second]) = (Tracker::default(), two_timelines());
        tracker.record(request(0..10, true), &first, 1);
        tracker.record(request(5..20, false), &first, 2);
        assert_eq!(waits(&tracker, 9..12, false, &second), [1]);
        assert_eq!(waits(&tracker, 9..12, true, &second), [2]);
        assert!(waits(&tracker, 10..30, false, &second).is_empty());
        assert!(waits(&tracker, 20..30, true, &second).is_empty());
        assert!(waits(&tracker, 0..30, true, &first).is_empty());
    }

    const CLAIM: Request = Request { range: 0..20, write: true, is_claim: true };

    /// That write may have been listed after the claim looked for its conflicts.
    #[test]
    fn a_claim_does_not_stand_in_for_another_queue_s_write() {
        let (tracker, [first, second]) = (Tracker::default(), two_timelines());
        tracker.record(request(0..10, true), &first, 7);
        tracker.record(CLAIM, &second, 1);
        assert_eq!(waits(&tracker, 0..10, false, &second), [7]);
    }

    #[test]
    #[cfg(any(feature = "cudarc", feature = "opencl"))]
    fn a_claim_ends_no_loan_and_a_loan_s_claim_lasts_as_long() {
        let (tracker, [first, second]) = (Tracker::default(), two_timelines());
        let loan = tracker.lend([request(0..10, true), CLAIM].into_iter(), &first);
        let open = || tracker.0.lock().iter().filter(|it| matches!(it.until, Until::Returned { .. })).count();
        tracker.conflicts(&CLAIM, Some(&second), &mut Conflicts::new());
        waits(&tracker, 10..20, true, &second);
        assert_eq!(open(), 2);
        tracker.end_loan(loan);
        assert_eq!(open(), 0);
    }

    #[test]
    fn the_list_stays_short_and_forgets_no_use() {
        let (tracker, [first, second]) = (Tracker::default(), two_timelines());
        for at in 1..1000 {
            tracker.record(request(at..at + 1, true), &first, at as u64);
        }
        assert!(tracker.0.lock().len() <= MOST_USES);
        assert!((1..1000).all(|at| waits(&tracker, at..at + 1, false, &second)[0] >= at as u64));
    }
}

//! The scheduler's own source for waking, lending and claiming, under loom.

mod plan;
mod threads;
#[expect(dead_code, reason = "only the stripes' numbers are needed")]
#[path = "../../src/tuning.rs"]
mod tuning;

use std::sync::Arc;
use std::time::Duration;

use loom::cell::UnsafeCell;
use loom::sync::atomic::{AtomicUsize, Ordering};
use loom::thread;

use crate::plan::{Stripes, Work};
use crate::threads::{Scope, Signal};

/// Tries every interleaving in which threads are preempted at most twice.
fn model(test: fn()) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(2);
    builder.check(test);
}

/// The model's waits never time out, so a lost wake-up is a deadlock, which loom reports.
#[test]
fn no_departure_is_missed() {
    model(|| {
        let shared = Arc::new((Signal::default(), AtomicUsize::new(2)));
        for shared in [shared.clone(), shared.clone()] {
            thread::spawn(move || {
                shared.1.fetch_sub(1, Ordering::Relaxed);
                shared.0.raise();
            });
        }
        let (signal, working) = &*shared;
        while let (seen, 1..) = (signal.count(), working.load(Ordering::Relaxed)) {
            signal.wait(seen, Duration::MAX);
        }
    });
}

/// Stands for the caller's stack. loom reports any two uses of it that are not ordered.
struct Stack(UnsafeCell<bool>);

// SAFETY: that its uses are ordered is what the test checks, and loom panics before it lets a race happen.
unsafe impl Sync for Stack {}

#[test]
fn nobody_is_inside_a_closed_scope() {
    model(|| {
        let is_alive = Stack(UnsafeCell::new(true));
        let lent = &is_alive;
        // SAFETY: see `Stack`.
        let work = move |(): &()| lent.0.with(|alive| unsafe { *alive }) || panic!("the stack is gone");
        let (scope, helpers) = Scope::open(&work, |scope| {
            (
                scope.clone(),
                [scope.clone(), scope.clone()].map(|scope| thread::spawn(move || scope.enter(&()))),
            )
        });
        // SAFETY: see `Stack`.
        is_alive.0.with_mut(|alive| unsafe { *alive = false });
        assert!(!scope.enter(&()));
        helpers.into_iter().for_each(|helper| _ = helper.join().unwrap());
    });
}

#[test]
fn each_item_is_claimed_once_or_left() {
    model(|| {
        let stripes = Arc::new(Stripes::new(Work::new(0..5, 1), 2, 1));
        let claim = |home, stripes: Arc<Stripes>| {
            thread::spawn(move || stripes.pieces(home).take(2).collect::<Vec<_>>())
        };
        let claimers = [0, 1].map(|home| claim(home, stripes.clone()));
        let mut pieces: Vec<_> = stripes.pieces(0).take(1).collect();
        pieces.extend(claimers.into_iter().flat_map(|claimer| claimer.join().unwrap()));
        pieces.extend(Arc::into_inner(stripes).unwrap().unclaimed());
        pieces.sort_by_key(|piece| piece.start);
        assert!(pieces.into_iter().flatten().eq(0..5));
    });
}

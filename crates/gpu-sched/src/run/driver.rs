//! One device's part in a job: taking turns on it, and what becomes of it when it fails.

use std::time::Duration;

use gpu_kernel::runtime::Partial;

use super::pipeline::{Pipeline, Stop};
use super::shared::Run;
use crate::device::Trouble;
use crate::fleet::Ready;

/// How often a wait for a busy device checks whether the others have taken its work meanwhile.
const PATIENCE: Duration = Duration::from_micros(500);
/// Halving a piece this many times without finding room shows that the piece is not what is too large.
const MOST_SHRINKS: u32 = 24;

/// Feeds a device that the planner has called, until it has no more to do. `tick` runs between pieces.
pub(super) fn drive(run: &Run<'_>, worker: usize, ready: &Ready, tick: &mut dyn FnMut()) {
    let station = &run.core.fleet.stations()[worker - 1];
    let (mut partial, mut tables, mut shrinks) = (Partial::default(), Vec::new(), 0);
    loop {
        if run.lock().planner.excuse(worker) {
            break;
        }
        let Some(mut lane) = ready.site.lane(PATIENCE) else {
            tick();
            continue;
        };
        let stop = Pipeline::work(run, worker, ready, &mut lane, &mut tables, &mut partial, tick);
        // The next job cannot evict these, so they wait for another turn only if they take little of its room.
        let held: usize = tables.iter().map(|(_, table)| table.span.len()).sum();
        if !matches!(stop, Stop::Yielded) || held > ready.site.budget / 64 {
            tables.clear();
        }
        drop(lane);
        let (trouble, items) = match stop {
            Stop::Yielded => {
                run.hand_in(&mut partial);
                continue;
            }
            Stop::Finished => {
                station.succeeded();
                break;
            }
            Stop::Troubled(trouble, items) => (trouble, items),
        };
        let mut state = run.lock();
        match trouble {
            Trouble::NoRoom(reason) if items > run.arrays.task.granule() && shrinks < MOST_SHRINKS => {
                tracing::debug!(device = %station.info, reason, items, "halving its pieces");
                shrinks += 1;
                state.planner.shrink(worker, items / 2);
                continue;
            }
            Trouble::Fatal(error) => state.fail(error),
            Trouble::NoRoom(reason) => state.failures.push((worker, format!("out of memory: {reason}"))),
            Trouble::Failed(reason) => {
                station.strike(reason.clone());
                state.failures.push((worker, reason));
            }
        }
        state.planner.drop_worker(worker, run.now());
        break;
    }
    drop(tables);
    run.leave(Ok(partial));
}

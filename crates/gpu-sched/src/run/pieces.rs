//! Follows a stage's plan: gives the executors their pieces, in each of the ways that a plan can cut them.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use super::cpu::{self, Timing};
use super::device::DeviceExecutor;
use super::schedule::Schedule;
use super::split::Split;
use super::stage::Stage;
use super::submission::Submission;
use super::{caller, routes};
use crate::Control;
use crate::device::Ready;
use crate::memory::{DeviceError, Ranges};
use crate::plan::{self, CPU, Growing, Planner, Stripes};
use crate::plan_cache::{Pieces, Plan, Record};
use crate::threads::Turn;
use crate::tuning::{OVERLONG_SECONDS, QUICKEST_DEVICE_SECONDS, STRIPE_PIECE_SECONDS};

/// Runs a stage by its cached plan or a new one, and has the planner deal with whatever that leaves: the rest of a job
/// that proved large, an overrun, a failed piece, or the items below a failing one. Gives the last plan.
pub(super) fn run(stage: &Stage<'_>, cached: Option<Plan>, control: &mut Control<'_>) -> Plan {
    let (shared, is_new) = (stage.shared, cached.is_none());
    let plan = match cached {
        Some(plan) => plan,
        None => match Split::new(stage, stage.items.clone()) {
            split if split.pieces() == Pieces::Adaptive => {
                return adaptive(stage, split, &stage.left(), control);
            }
            split => split.plan(split.pieces()),
        },
    };
    let (began, mut pace, mut timed) = (Instant::now(), None, None);
    match plan.pieces {
        Pieces::Growing => growing(stage),
        Pieces::Striped { pace: last } if stage.operands.are_on_host() => {
            (pace, timed) = (striped(stage, last, plan.seconds), Some(shared.pool.threads() as u64));
        }
        Pieces::Whole { worker } => {
            let entry = shared.devices.entry(worker);
            let retire =
                |executor: &mut DeviceExecutor<'_>, submission| executor.retire(&stage.items, submission);
            if entry.standing(&stage.task.program()).is_ok_and(|ready| whole(stage, &ready, retire)) {
                stage.ran(worker, [stage.items.clone()], began.elapsed().as_secs_f64());
                entry.succeeded();
                timed = Some(entry.id);
            }
        }
        _ => {}
    }
    let left = stage.left();
    if let Some(span) = left.span() {
        let mut split = Split::new(stage, span);
        if let (Some(choice), Some(pace)) = (&mut split.choice, pace) {
            // What has just been measured outranks the history, which promised a short stage.
            choice.costs[CPU].per_item = pace / shared.pool.threads() as f64;
        }
        return adaptive(stage, split, &left, control);
    }
    if let Some(id) = timed.filter(|_| stage.results().is_healthy()) {
        let seconds = began.elapsed().as_secs_f64();
        shared.plans.learn(stage.key, seconds, |record| {
            record.history.learn_alone(id, seconds / stage.items.len() as f64, seconds);
            if is_new {
                record.set_plan(Some(plan.clone()));
            }
            record.review_plan(seconds);
            learn_pace(stage, record, pace);
        });
        if !is_new {
            stage.operands.note_use(None);
        }
    }
    plan
}

/// Submits a stage as one piece, if the device is free and has all the arrays, and has `then` retire or keep it.
/// Returns whether all of that went well.
pub(super) fn whole(
    stage: &Stage<'_>,
    ready: &Ready,
    then: impl FnOnce(&mut DeviceExecutor<'_>, Submission) -> Result<(), DeviceError>,
) -> bool {
    let Some(mut workspace) = ready.device.free_turn() else { return false };
    let Some(routes) = routes::resident(stage, &ready.device, &mut workspace) else { return false };
    let mut executor = DeviceExecutor::new(stage, ready, &mut workspace, routes);
    // SAFETY: the stage's items start on a granule, nobody else has them yet, and no operand is streamed.
    let ended =
        unsafe { executor.submit(&stage.items) }.and_then(|submission| then(&mut executor, submission));
    ended.map_err(|error| stage.device_failed(ready.device.worker, error, stage.items.len())).is_ok()
}

/// Runs a stage on this thread until it ends or proves large.
fn growing(stage: &Stage<'_>) {
    let (mut pieces, mut busy) =
        (Growing::new(stage.work(stage.items.clone()), stage.task.has_like_items()), 0.0);
    let next = |last: Option<Timing>| {
        let seconds = last.map_or(0.0, |last| last.seconds);
        busy += seconds;
        stage.limit().is_none().then(|| pieces.next(seconds)).flatten()
    };
    // SAFETY: each piece starts where the last one ended, on a granule, and nobody else has the stage yet.
    unsafe { cpu::work(stage, true, next) };
    stage.ran(CPU, [pieces.handed_out()], busy);
    let seconds = pieces.warm_seconds();
    if seconds > OVERLONG_SECONDS || seconds > QUICKEST_DEVICE_SECONDS && a_device_may_beat(stage, seconds) {
        // Its cost came too late to be seen, so the next such stage is planned from the start.
        stage.shared.plans.record(stage.key).lock().set_plan(None);
    }
}

/// Whether one that has the kernel compiled is not known to take longer.
fn a_device_may_beat(stage: &Stage<'_>, seconds: f64) -> bool {
    let (shared, program) = (stage.shared, stage.task.program());
    shared.devices.entries().iter().any(|entry| entry.standing(&program).is_ok())
        && shared.plans.record(stage.key).lock().on_a_device.is_none_or(|it| it < seconds)
}

/// Runs a stage on the pool's threads until it ends or overruns. An item last took a thread `pace` seconds. Gives what
/// it took now.
fn striped(stage: &Stage<'_>, pace: f64, predicted: f64) -> Option<f64> {
    let (pool, began, nanoseconds) = (&stage.shared.pool, Instant::now(), AtomicU64::new(0));
    let stripes =
        Stripes::new(stage.work(stage.items.clone()), pool.threads(), (STRIPE_PIECE_SECONDS / pace) as usize);
    let overrun_at = began + Duration::from_secs_f64(plan::overrun_at(predicted));
    // Returns whether the thread stopped only because it was `called_away`.
    let work = |home: usize, called_away: &dyn Fn() -> bool| {
        let (mut pieces, mut busy, mut left_early) = (stripes.pieces(home), 0.0, false);
        let next = |last: Option<Timing>| {
            busy += last.map_or(0.0, |last| last.seconds);
            let is_cut_short = stage.limit().is_some() || last.is_some_and(|last| last.ended > overrun_at);
            left_early = !is_cut_short && last.is_some() && called_away();
            (!is_cut_short && !left_early).then(|| pieces.next()).flatten()
        };
        // SAFETY: the stripes hand out each item once, on granules.
        unsafe { cpu::work(stage, false, next) };
        if busy > 0.0 {
            nanoseconds.fetch_add((busy * 1e9) as u64, Ordering::Relaxed);
        }
        left_early
    };
    let help = |turn: &Turn| work(rayon::current_thread_index().unwrap_or(0), &|| turn.is_over());
    pool.lend(&help, |scope| {
        // The pool's last thread is the last to be woken, so the caller takes its place.
        pool.post(scope, pool.threads() - 1);
        work(pool.threads() - 1, &|| false);
    });
    let mut ran = Ranges::from(stage.items.clone());
    stripes.unclaimed().for_each(|items| ran.remove(&items));
    stage.ran(CPU, ran.iter().cloned(), began.elapsed().as_secs_f64());
    (ran.count() > 0).then(|| nanoseconds.into_inner() as f64 * 1e-9 / ran.count() as f64)
}

/// Has the planner hand out the items that are `left`, and learns from how that went.
fn adaptive(stage: &Stage<'_>, mut split: Split<'_>, left: &Ranges, control: &mut Control<'_>) -> Plan {
    let Some(choice) = &split.choice else { return split.plan(Pieces::Adaptive) };
    let mut planner = Planner::new(split.work.clone(), &split.models, choice);
    left.gaps(&split.work.items).iter().for_each(|ran| planner.skip(ran));
    let schedule = Schedule::new(stage, split.sizes, planner);
    caller::run(&schedule, &mut split.workers, control);

    let (seconds, state) = (schedule.now(), schedule.state.into_inner());
    for ((worker, _, totals), ran) in state.planner.totals().filter_map(|it| Some((it, state.ran.get(it.0)?)))
    {
        stage.ran(worker, ran.iter().cloned(), totals.busy + totals.moving);
    }
    let is_healthy = stage.results().is_healthy() && state.done == left.count();
    stage.shared.plans.learn(stage.key, seconds, |record| {
        record.set_plan(None);
        if is_healthy {
            record.history.learn(choice, &state.planner, seconds);
            let on_cpu = state.ran.first().map(Ranges::count).filter(|&items| items > 0);
            learn_pace(stage, record, on_cpu.map(|items| state.thread_seconds / items as f64));
        }
    });
    split.plan(Pieces::Adaptive)
}

/// Notes the seconds that an item took one thread, if that was measured. At that pace the next such stage may be small.
fn learn_pace(stage: &Stage<'_>, record: &mut Record, pace: Option<f64>) {
    record.pace = pace.or(record.pace);
    if stage.shared.shares.is_none()
        && pace.is_some_and(|pace| record.is_small(pace * stage.items.len() as f64))
    {
        record.set_plan(Some(Plan::SMALL));
    }
}

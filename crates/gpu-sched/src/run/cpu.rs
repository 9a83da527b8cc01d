//! The CPU executor: runs pieces on the calling thread, wherever they come from.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use gpu_kernel::__runtime::{HostView, Partial};

use super::operands::{Operands, PerOperand};
use super::stage::Stage;
use crate::memory::Block;
use crate::trace::Track;
use crate::tuning::HAND_IN_EVERY;
use crate::{Error, Result};

/// How a piece went, for whoever cuts the next.
#[derive(Clone, Copy)]
pub(super) struct Timing {
    pub ended: Instant,
    pub seconds: f64,
    /// The part of them that went on fetching resident data. A thread that is alone does not measure it.
    pub moving: f64,
}

/// Runs pieces until `next` gives none. It is told how the last went, and a piece's failure is the stage's by then.
///
/// # Safety
///
/// Each piece lies within the stage and starts on a granule, and its items go to nobody else. If this thread is
/// `alone`, nobody else runs any item meanwhile.
pub(super) unsafe fn work(
    stage: &Stage<'_>,
    alone: bool,
    mut next: impl FnMut(Option<Timing>) -> Option<Range<usize>>,
) {
    let (mut executor, mut last, mut pieces) = (None, None::<Timing>, 0usize);
    while let Some(items) = next(last) {
        // A thread that is alone waits for nobody between pieces, and the clock is a large part of a small one.
        let began = last.filter(|_| alone).map_or_else(Instant::now, |last| last.ended);
        let mut moving = 0.0;
        let executor = executor.get_or_insert_with(|| CpuExecutor::new(&stage.operands, alone));
        let outcome = executor.as_mut().map_err(|error| error.clone()).and_then(|executor| {
            if stage.operands.stored().next().is_some() {
                stage.operands.bring_all_to_host(&items)?;
                moving = if alone { 0.0 } else { began.elapsed().as_secs_f64() };
            }
            pieces += 1;
            if pieces.is_multiple_of(HAND_IN_EVERY) {
                stage.hand_in(std::mem::take(&mut executor.partial), true);
            }
            // SAFETY: the caller vouches for the piece, and its footprints are now valid on the host.
            unsafe { executor.run(items.clone()) }
        });
        outcome.unwrap_or_else(|error| stage.fail(error));
        let ended = Instant::now();
        if let Some(trace) = &stage.shared.trace {
            trace.span(Track::Thread, stage.task.name(), began..ended, ("items", items.len()));
        }
        last = Some(Timing { ended, seconds: (ended - began).as_secs_f64(), moving });
    }
    if let Some(Ok(executor)) = executor {
        for (at, table) in &executor.bins {
            // SAFETY: the table was made for that operand.
            unsafe { stage.operands.add_bins(*at, table.start().as_ptr()) };
        }
        stage.hand_in(executor.partial, false);
    }
}

/// What one thread runs items with.
pub(super) struct CpuExecutor<'a> {
    operands: &'a Operands<'a>,
    pub views: PerOperand<HostView>,
    /// Its own tables of bins, by operand.
    bins: Vec<(usize, Block)>,
    pub partial: Partial,
}

impl<'a> CpuExecutor<'a> {
    /// One that is `alone` adds straight to the caller's bins.
    pub fn new(operands: &'a Operands<'a>, alone: bool) -> Result<Self> {
        let mut executor =
            Self { operands, views: PerOperand::new(), bins: Vec::new(), partial: Partial::default() };
        for (at, operand) in operands.task.operands().iter().enumerate() {
            let mut ptr = operands.host(at)?;
            if operand.is_accumulated() && !operand.is_atomic && !alone {
                let table = Block::zeroed(operand.len * operand.size, operand.align)?;
                ptr = table.start().as_ptr();
                executor.bins.push((at, table));
            }
            executor.views.push(HostView { ptr, first: 0 });
        }
        Ok(executor)
    }

    /// # Safety
    ///
    /// As for a piece of [`work`], and its footprints are valid on the host.
    pub unsafe fn run(&mut self, items: Range<usize>) -> Result<()> {
        let task = self.operands.task;
        // SAFETY: each view is a whole array or a private table. What different items write is disjoint or
        // atomic, and no operand that is written overlaps another.
        let run = AssertUnwindSafe(|| unsafe { task.run_host(items, &self.views, &mut self.partial) });
        Ok(catch_unwind(run).map_err(|panic| Error::panicked(task.name(), &*panic))??)
    }
}

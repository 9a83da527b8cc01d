//! The stages that a batch has left on a device's queue.

use std::sync::Arc;

use gpu_kernel::__runtime::{DeviceView, Operand, Replay, Task};

use super::operands::PerOperand;
use super::submission::Submission;
use crate::device::{OpenDevice, Ready};
use crate::memory::{DeviceError, Section};
use crate::tuning::{KEPT_LAUNCHES, PLAN_SECONDS};

/// The launch of a queued stage, with the serial of each copy that it uses, and where its section starts.
struct Launch {
    replay: Replay,
    copies: PerOperand<(u64, usize)>,
    seconds: f64,
}

pub(super) struct Queued {
    pub device: Arc<OpenDevice>,
    pub submission: Submission,
    /// How long they should take.
    seconds: f64,
    /// The latest first.
    launches: Vec<Launch>,
}

impl Launch {
    fn of(task: &Task<'_>, ready: &Ready, seconds: f64) -> Option<Self> {
        let context = &ready.device.context;
        let sections: PerOperand<_> = task.operands().iter().map(Section::of).collect::<Option<_>>()?;
        let view = |it: &&Section| Some(DeviceView { span: it.held_on(context, true)?, first: 0 });
        let replay =
            Replay::new(&ready.kernel, task, &sections.iter().map(view).collect::<Option<PerOperand<_>>>()?)?;
        let copy = |it: &&Section| Some((it.store.steady_on(context)?, it.elements.start));
        Some(Self { replay, copies: sections.iter().map(copy).collect::<Option<_>>()?, seconds })
    }

    fn suits(&self, task: &Task<'_>) -> bool {
        let is_steady = |(operand, &(serial, start)): (&Operand, _)| {
            Section::of(operand)
                .is_some_and(|it| it.store.is_steady(serial, operand.writes) && it.elements.start == start)
        };
        task.operands().iter().zip(&self.copies).all(is_steady) && self.replay.suits(task)
    }
}

impl Queued {
    pub fn new(device: Arc<OpenDevice>) -> Self {
        Self { device, submission: Submission::default(), seconds: 0.0, launches: Vec::new() }
    }

    pub fn has_room(&self) -> bool {
        self.seconds < PLAN_SECONDS
    }

    /// Takes in a stage that was submitted in this turn, and should take `seconds`.
    pub fn push(&mut self, task: &Task<'_>, ready: &Ready, submission: Submission, seconds: f64) {
        submission.publish(&self.device.context);
        if let Some(launch) =
            (!submission.piece.has_results()).then(|| Launch::of(task, ready, seconds)).flatten()
        {
            self.launches.retain(|known| !known.suits(task));
            self.launches.truncate(KEPT_LAUNCHES - 1);
            self.launches.insert(0, launch);
        }
        self.submission.append(submission);
        self.seconds += seconds;
    }

    /// Queues the task, if it is one of these stages again and nobody has touched its arrays since. What it writes is
    /// then on record already.
    pub fn repeat(&mut self, task: &Task<'_>) -> Option<Result<(), DeviceError>> {
        let context = &self.device.context;
        let _turn = self.device.free_turn().filter(|_| context.is_up() && self.has_room())?;
        let launch = self.launches.iter_mut().find(|launch| launch.suits(task))?;
        self.seconds += launch.seconds;
        // SAFETY: it suits the task, and its views are the copies that hold the task's arrays, all valid. The turn keeps
        // them from being evicted, and the job's borrows keep conflicting uses from being queued.
        let launched = unsafe { launch.replay.launch(&self.device.queues[0], task) };
        Some(launched.map_err(|error| context.classify_launch(error)))
    }
}

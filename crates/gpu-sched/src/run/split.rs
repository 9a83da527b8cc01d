//! Plans a stage, or what is left of one, from the learned costs and the state of the devices.

use std::borrow::Cow;
use std::ops::Range;

use gpu_kernel::__runtime::Operand;

use super::sizes::{self, Sizes};
use super::stage::Stage;
use super::workers::Workers;
use crate::device::Ready;
use crate::plan::{self, CPU, Choice, PerWorker, Residence, Strategy, WakeRule, Work, Worker};
use crate::plan_cache::{Pieces, Plan};
use crate::tuning::{DEVICE_PIECE_SECONDS, STRIPED_SECONDS};

/// Each worker's region, and all that the planner needs to move their borders.
pub(super) struct Split<'a> {
    stage: &'a Stage<'a>,
    pub workers: Workers<'a>,
    pub sizes: Sizes,
    pub work: Work,
    pub models: PerWorker<Option<Worker>>,
    /// `None` if no worker can take part.
    pub choice: Option<Choice>,
    pace: Option<f64>,
}

impl<'a> Split<'a> {
    pub fn new(stage: &'a Stage<'a>, items: Range<usize>) -> Self {
        let (shared, operands, record) =
            (stage.shared, &stage.operands, stage.shared.plans.record(stage.key));
        let wait = !stage.cpu_can_start() && !stage.results().has_lost_a_worker();
        let mut workers = Workers::new(shared, stage.task, wait, stage.cancel);
        let room = workers.devices().map(|device| device.budget.total).reduce(usize::saturating_add);
        let has_a_device = room.is_some();
        let on_devices =
            shared.shares.as_ref().map_or(1.0, |shares| 1.0 - shares[CPU] / shares.iter().sum::<f64>());
        let room =
            if stage.verifies() { 0 } else { (room.unwrap_or(usize::MAX) as f64 / on_devices) as usize };
        let (sizes, pace) = (Sizes::new(operands, &items, room), record.lock().pace);
        let slowest = workers.devices().map(|device| device.context.seconds_per_byte()).fold(0.0, f64::max);
        let cpu = workers.has_cpu.then(|| sizes.cpu(shared.pool.threads(), slowest, items.len(), pace));
        let devices = (1..=shared.devices.entries().len()).map(|worker| workers.model(worker, stage, &sizes));
        let (models, work) =
            (std::iter::once(cpu).chain(devices).collect::<PerWorker<_>>(), stage.work(items));

        let moving = |worker, items: &_| {
            sizes::moving(operands, workers.ready(worker).map(|ready| &*ready.device), items)
        };
        let residence =
            sizes.resident.then(|| Residence { layout: sizes::layout(operands), moving: &moving });
        let mut record = record.lock();
        let choice = models.iter().any(Option::is_some).then(|| match &shared.shares {
            Some(shares) => plan::fixed(&record.history, &models, &work, shares),
            None => plan::choose(&record.history, &models, &work, residence.as_ref()),
        });
        if let Some(choice) = &choice {
            operands.note_use(Some(&choice.regions));
            if work.items == stage.items {
                record.on_a_device = choice.on_a_device.or(has_a_device.then_some(f64::INFINITY));
            }
            let rule = WakeRule::new(shared.devices.is_searching(), record.spent, choice.predicted);
            workers.rule = (!workers.are_all_ready()).then_some(rule);
        }
        drop(record);
        workers.wake_if_due(0.0, 0.0);
        Self { stage, workers, sizes, work, models, choice, pace }
    }

    /// The cheapest way to cut the pieces. A short stage that one worker has to itself needs no planner while it runs.
    pub fn pieces(&self) -> Pieces {
        let (operands, results) = (&self.stage.operands, self.stage.results());
        let has_failed = results.parts.iter().any(|part| part.failure.is_some() || part.room.is_some());
        drop(results);
        let Some(choice) = self.choice.as_ref().filter(|choice| choice.workers().count() == 1 && !has_failed)
        else {
            return Pieces::Adaptive;
        };
        match (choice.workers().find_map(|worker| self.workers.ready(worker)), self.pace, self.models[CPU]) {
            (Some(Ready { device, .. }), ..)
                if self.sizes.resident
                    && choice.is_timed
                    && choice.predicted < DEVICE_PIECE_SECONDS
                    // A piece that failed while it added to the caller's bins would spoil them.
                    && !self.stage.task.operands().iter().any(Operand::is_accumulated)
                    && operands.are_on(&device.context) =>
            {
                Pieces::Whole { worker: device.worker }
            }
            // The prediction may be no more than a guess from the stage's bytes, so the measured pace has to agree.
            (None, Some(pace), Some(cpu))
                if choice.predicted.max(pace * self.work.items.len() as f64 / cpu.width as f64)
                    < STRIPED_SECONDS
                    && operands.are_on_host() =>
            {
                Pieces::Striped { pace }
            }
            _ => Pieces::Adaptive,
        }
    }

    pub fn plan(&self, pieces: Pieces) -> Plan {
        let strategy = self.choice.as_ref().map_or(Strategy::Alone, |choice| choice.strategy);
        // While a device is missing, planning again is what wakes it.
        let is_final = self.workers.are_all_ready() || matches!(pieces, Pieces::Whole { .. });
        Plan {
            pieces,
            reason: strategy.into(),
            seconds: self.choice.as_ref().map_or(0.0, |choice| choice.predicted),
            excuses: Some(
                (0..=self.stage.shared.devices.entries().len()).map(|worker| self.excuse(worker)).collect(),
            ),
            devices_seen: (is_final && strategy != Strategy::Trial).then_some(self.workers.seen),
        }
    }

    /// Why a worker ran no items, should it run none.
    fn excuse(&self, worker: usize) -> Cow<'static, str> {
        let (None, Some(choice)) = (self.workers.excuse(worker), &self.choice) else {
            return self.workers.excuse(worker).unwrap_or_default();
        };
        Cow::Borrowed(match choice.strategy {
            Strategy::Fixed => "its share comes to no items",
            _ if choice.workers().any(|used| used == worker) => "the others got to its items first",
            _ if self.models.get(worker).is_none_or(Option::is_none) => "it was ready too late",
            Strategy::Trial => "another worker was being measured alone",
            _ if choice.resident => "moving the arrays to it would cost more than it gains",
            _ => "it would not have made the job faster",
        })
    }
}

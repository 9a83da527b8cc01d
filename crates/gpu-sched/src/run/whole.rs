//! Runs a stage as one piece on the device that has its arrays, with no plan. Scans and sorts need less work that way.

use std::sync::Arc;

use gpu_kernel::__runtime::{DeviceView, MOST_WATCHED_ITEMS, Memory, Role, Task};

use super::device::DeviceExecutor;
use super::operands::{Operands, PerOperand};
use super::routes::Route;
use super::stage::Stage;
use super::workers::Workers;
use crate::device::{OpenDevice, Ready, Workspace};
use crate::memory::{DeviceError, Store};
use crate::plan::CPU;
use crate::shared::Shared;
use crate::tuning::TURN_PATIENCE;

/// Whether it is worth making a stage to find out.
pub(super) fn is_possible(shared: &Shared, task: &Task<'_>) -> bool {
    !shared.verify && task.operands().iter().all(|operand| !matches!(operand.memory, Memory::Host(_)))
}

/// The only worker that is to run anything, if that is a device. Otherwise, unless the shares are fixed, the device that
/// has at least half of what is read.
fn holder(stage: &Stage<'_>) -> Option<usize> {
    let (shared, operands) = (stage.shared, &stage.operands);
    if shared.cpu_place.is_none() || shared.shares.is_some() {
        let workers = (CPU..=shared.devices.search().entries.len())
            .filter(|&it| it != CPU || shared.cpu_place.is_some());
        let workers = PerOperand::from_iter(
            workers.filter(|&it| shared.shares.as_ref().is_none_or(|shares| shares[it] > 0.0)),
        );
        if workers.len() == 1 || shared.shares.is_some() {
            return workers.first().copied().filter(|&it| workers.len() == 1 && it != CPU);
        }
    }
    let read =
        || operands.resident().filter(|(_, operand, section)| operand.reads && !section.store.is_blank());
    let bytes = |device: Option<&OpenDevice>| -> usize {
        let there = read()
            .filter(|(.., section)| device.is_none_or(|it| section.held_on(&it.context, true).is_some()));
        there.map(|(_, operand, _)| operand.len * operand.size).sum()
    };
    shared
        .devices
        .open()
        .find(|device| 2 * bytes(Some(device)) >= bytes(None).max(1))
        .map(|device| device.worker)
}

/// Returns whether a device was tried. It has then run all items, or failed and run none.
pub(super) fn run(stage: &Stage<'_>) -> bool {
    let is_stored = stage.operands.resident().count() == stage.task.operands().len();
    let Some(worker) = holder(stage).filter(|_| is_stored) else { return false };
    let workers = Workers::new(stage.shared, stage.task, true, stage.cancel);
    // Nothing can stop the piece, so the user's items have to be short.
    let is_watched =
        stage.shared.devices.entry(worker).info.has_watchdog && stage.items.len() > MOST_WATCHED_ITEMS;
    let is_short =
        |ready: &Ready| stage.task.role() == Role::Serving || !ready.kernel.is_long() && !is_watched;
    let Some(ready @ Ready { device, .. }) =
        workers.ready(worker).filter(|it| is_short(it) && has_room(&stage.operands, &it.device))
    else {
        return false;
    };
    let mut turns =
        std::iter::repeat_with(|| device.turn(TURN_PATIENCE)).take_while(|_| !stage.is_cancelled());
    let Some(mut workspace) = turns.find_map(|turn| turn) else { return false };
    let ended = routes(&stage.operands, device, &mut workspace).and_then(|routes| {
        let mut executor = DeviceExecutor::new(stage, ready, &mut workspace, routes);
        // SAFETY: these are all items, nobody else has them, and no operand is streamed.
        let submission = unsafe { executor.submit(&stage.items) }?;
        executor.retire(&stage.items, submission)
    });
    match ended {
        Ok(()) => {
            stage.ran(worker, [stage.items.clone()], stage.began.elapsed().as_secs_f64());
            stage.shared.devices.entry(worker).succeeded();
        }
        // The stages that follow can use less memory.
        Err(DeviceError::NoRoom(_)) => return false,
        Err(error) => drop(stage.device_failed(worker, error, 0)),
    }
    true
}

fn has_room(operands: &Operands<'_>, device: &OpenDevice) -> bool {
    let stores = PerOperand::from_iter(operands.resident().map(|(.., section)| &section.store));
    let own = stores.iter().enumerate().filter(|&(at, store)| {
        !store.is_buffer_on(&device.context) && !stores[..at].iter().any(|twin| Arc::ptr_eq(twin, store))
    });
    let bytes = own.map(|(_, store)| store.len * store.size);
    bytes.clone().all(|bytes| bytes <= device.budget.largest) && bytes.sum::<usize>() <= device.budget.total
}

/// Brings every array to the device. Bins are added to where they are.
fn routes(
    operands: &Operands<'_>,
    device: &OpenDevice,
    workspace: &mut Workspace,
) -> Result<PerOperand<Route>, DeviceError> {
    let (context, traffic, mut routes) = (&device.context, &operands.traffic, PerOperand::new());
    let keep =
        |store: &Arc<Store>| operands.resident().any(|(.., section)| Arc::ptr_eq(&section.store, store));
    context.check()?;
    for (at, operand, section) in operands.resident() {
        let (span, _) =
            workspace.reside(&section.store, 0..section.store.len, operand.reads, &keep, traffic)?;
        for elements in
            operands.in_store(at, section, &(0..operands.task.items())).iter().filter(|_| operand.reads)
        {
            section.store.bring_to_device(context, elements, traffic)?;
        }
        let span = span.slice(section.elements.start * operand.size..section.elements.end * operand.size)?;
        routes.push(Route::Valid(DeviceView { span, first: 0 }));
    }
    operands.note_use(None);
    Ok(routes)
}

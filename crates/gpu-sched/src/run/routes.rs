//! How each operand reaches a device: from a copy that stays there, or through a slot with each piece.

use std::ops::Range;
use std::sync::Arc;

use gpu_kernel::__runtime::DeviceView;

use super::operands::{Home, PerOperand};
use super::sizes::Sizes;
use super::stage::Stage;
use crate::device::{OpenDevice, Workspace};
use crate::memory::{Allocation, DeviceError, Direction, Store};

/// A footprint, as two plain ranges.
type Footprint = [Range<usize>; 2];

pub(super) enum Route {
    /// Each piece's footprint is copied into its slot.
    Streamed,
    /// All of the array is on the device, and is valid there if it is read.
    Valid(DeviceView),
    /// The device's copy of a stored array, which has room for `extent`.
    Resident { view: DeviceView, extent: Range<usize> },
}

impl Route {
    /// The device's copy if it has room for a footprint, and that footprint if it may not be valid there.
    pub fn holding(&self, footprint: impl FnOnce() -> Footprint) -> Option<(&DeviceView, Option<Footprint>)> {
        match self {
            Self::Streamed => None,
            Self::Valid(view) => Some((view, None)),
            Self::Resident { view, extent } => {
                let within = |part: &Range<usize>| {
                    part.is_empty() || (extent.start <= part.start && part.end <= extent.end)
                };
                Some(footprint()).filter(|parts| parts.iter().all(within)).map(|parts| (view, Some(parts)))
            }
        }
    }
}

/// The routes, if every operand is on the device already.
pub(super) fn resident(
    stage: &Stage<'_>,
    device: &OpenDevice,
    workspace: &mut Workspace,
) -> Option<PerOperand<Route>> {
    let mut routes = PerOperand::new();
    for (_, operand, store) in stage.operands.stored() {
        routes
            .push(Route::Valid(DeviceView { span: store.all_on(&device.context, operand.reads)?, first: 0 }));
        workspace.touch(store);
    }
    (routes.len() == stage.task.operands().len()).then_some(routes)
}

/// Finds room on the device for the arrays that will stay there while it works on `region`. `tables` keeps those
/// that were uploaded from the caller's memory from one turn on the device to the next.
pub(super) fn find(
    stage: &Stage<'_>,
    sizes: &Sizes,
    device: &OpenDevice,
    workspace: &mut Workspace,
    region: &Range<usize>,
    tables: &mut Vec<(usize, Allocation)>,
) -> Result<PerOperand<Route>, DeviceError> {
    device.context.check()?;
    let (operands, traffic, mut routes) = (&stage.operands, &stage.operands.traffic, PerOperand::new());
    let extents = extents(stage, sizes, device, region);
    let wanted = |store: &Arc<Store>| {
        operands.stored().any(|(at, _, ours)| Arc::ptr_eq(ours, store) && extents[at].is_some())
    };
    for (at, (operand, home)) in stage.task.operands().iter().zip(&operands.homes).enumerate() {
        if let (Home::Host(view), true) =
            (home, operand.is_table() && tables.iter().all(|table| table.0 != at))
        {
            let table = workspace.allocate(operand.len * operand.size, &wanted, traffic)?;
            // SAFETY: the job borrows the array, and nothing else knows of the new memory.
            unsafe { device.context.copy(Direction::Up, view.ptr, &table.span, traffic) }?;
            tables.push((at, table));
        }
        routes.push(match (home, extents[at].clone(), tables.iter().find(|table| table.0 == at)) {
            (Home::Stored(store), Some(extent), _) => match workspace.reside(store, extent, &wanted, traffic)
            {
                Ok((span, extent)) => {
                    Route::Resident { view: DeviceView { span, first: extent.start }, extent }
                }
                Err(DeviceError::NoRoom(_)) if !operand.is_table() => Route::Streamed,
                Err(error) => return Err(error),
            },
            (.., Some((_, table))) => Route::Valid(DeviceView { span: table.span.clone(), first: 0 }),
            _ => Route::Streamed,
        });
    }
    Ok(routes)
}

/// The elements of each stored operand to keep on the device: all of them if that fits, so that borders
/// can move freely, or else those of the region and a margin, or else only the tables.
fn extents(
    stage: &Stage<'_>,
    sizes: &Sizes,
    device: &OpenDevice,
    region: &Range<usize>,
) -> PerOperand<Option<Range<usize>>> {
    let (operands, task, budget) = (&stage.operands, stage.task, device.budget);
    let margin = region.len() / 16;
    let around = region.start.saturating_sub(margin).max(stage.items.start)
        ..(region.end + margin).min(stage.items.end);
    let choices = [Some(stage.items.clone()), Some(around), None];
    let mut extents = PerOperand::new();
    for (attempt, items) in choices.into_iter().enumerate().skip(if sizes.resident { 0 } else { 2 }) {
        extents = task.operands().iter().map(|_| None).collect();
        for (at, operand, store) in operands.stored() {
            let [plain, wrapped] = match (&items, operand.is_table()) {
                _ if attempt == 0 || (store.is_buffer_on(&device.context) && !stage.verifies()) => {
                    [0..operand.len, 0..0]
                }
                (Some(items), _) => task.footprint(at, items.clone()).ranges(operand.len),
                (None, true) => [0..operand.len, 0..0],
                (None, _) => continue,
            };
            extents[at] = Some(if wrapped.is_empty() { plain } else { 0..operand.len });
        }
        // One array may be passed twice, and has one copy.
        for (at, _, store) in operands.stored() {
            let twins = operands.stored().filter(|(_, _, other)| Arc::ptr_eq(store, other));
            extents[at] = twins
                .filter_map(|(twin, ..)| extents[twin].clone())
                .reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
        }
        let owned = operands.stored().filter(|(_, _, store)| !store.is_buffer_on(&device.context));
        let bytes: PerOperand<_> =
            owned.map(|(at, operand, _)| extents[at].as_ref().map_or(0, Range::len) * operand.size).collect();
        let slots = if sizes.streams() || attempt > 0 { budget.total / 4 } else { 0 };
        if bytes.iter().sum::<usize>() + sizes.host_tables + slots <= budget.total
            && bytes.iter().all(|&bytes| bytes <= budget.largest)
        {
            break;
        }
    }
    extents
}

//! How each operand reaches a device: from a copy that stays there, or through a slot with each piece.

use std::ops::Range;
use std::sync::Arc;

use gpu_kernel::__runtime::DeviceView;
use gpu_mem::raw::Span;

use super::operands::{Home, PerOperand};
use super::sizes::Sizes;
use super::stage::Stage;
use crate::device::{OpenDevice, Workspace};
use crate::memory::{Allocation, DeviceError, Direction, Section, Store};

/// A footprint, as two plain ranges.
type Footprint = [Range<usize>; 2];

pub(super) enum Route {
    /// Each piece's footprint is copied into its slot.
    Streamed,
    /// All of the array is on the device, and is valid there if it is read.
    Valid(DeviceView),
    /// The device's copy of a stored array, which has room for `extent`.
    Resident { view: DeviceView, extent: Range<usize> },
    /// The device's own table for bins that are kept.
    Private(DeviceView, Arc<Section>),
}

impl Route {
    /// The device's copy if it has room for a footprint, and that footprint if it may not be valid there.
    pub fn holding(&self, footprint: impl FnOnce() -> Footprint) -> Option<(&DeviceView, Option<Footprint>)> {
        match self {
            Self::Streamed => None,
            Self::Valid(view) | Self::Private(view, _) => Some((view, None)),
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
    for (_, operand, section) in stage.operands.resident() {
        routes.push(Route::Valid(DeviceView {
            span: section.held_on(&device.context, operand.reads)?,
            first: 0,
        }));
        workspace.touch(&section.store);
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
    let private = (0..extents.len()).map(|at| operands.table(device.worker, at).map_err(DeviceError::Fatal));
    let private = private.collect::<Result<PerOperand<_>, _>>()?;
    let wanted = |store: &Arc<Store>| {
        let stored = operands.stored().filter(|(at, ..)| extents[*at].is_some()).map(|(.., section)| section);
        stored.chain(private.iter().flatten()).any(|ours| Arc::ptr_eq(&ours.store, store))
    };
    for (at, (operand, home)) in stage.task.operands().iter().zip(&operands.homes).enumerate() {
        if let Some(table) = &private[at] {
            let (span, _) = workspace.reside(&table.store, table.elements.clone(), true, &wanted, traffic)?;
            table.store.bring_to_device(&device.context, &table.elements, traffic)?;
            routes.push(Route::Private(DeviceView { span, first: 0 }, table.clone()));
            continue;
        }
        if let (Home::Host(view), true) =
            (home, operand.is_table() && tables.iter().all(|table| table.0 != at))
        {
            let table = workspace.allocate(operand.len * operand.size, &wanted, traffic)?;
            // SAFETY: the job borrows the array, and nothing else knows of the new memory.
            unsafe { device.context.copy(Direction::Up, view.ptr, &table.span, traffic) }?;
            tables.push((at, table));
        }
        routes.push(match (home, extents[at].clone(), tables.iter().find(|table| table.0 == at)) {
            (Home::Stored(section), Some(extent), _) => {
                match workspace.reside(&section.store, extent, operand.reads, &wanted, traffic) {
                    Ok((span, extent)) => within(section, &span, &extent)?,
                    Err(DeviceError::NoRoom(_)) if !operand.is_table() => Route::Streamed,
                    Err(error) => return Err(error),
                }
            }
            (.., Some((_, table))) => Route::Valid(DeviceView { span: table.span.clone(), first: 0 }),
            _ => Route::Streamed,
        });
    }
    Ok(routes)
}

/// The route to what a copy with room for `extent` of a store has of one section.
fn within(section: &Section, span: &Span, extent: &Range<usize>) -> Result<Route, DeviceError> {
    let [start, end] =
        [section.elements.start, section.elements.end].map(|at| at.clamp(extent.start, extent.end));
    let span =
        span.slice((start - extent.start) * section.store.size..(end - extent.start) * section.store.size)?;
    let [first, end] =
        [start, end].map(|at| at.saturating_sub(section.elements.start).min(section.elements.len()));
    Ok(Route::Resident { view: DeviceView { span, first }, extent: first..end })
}

/// The elements of each stored operand's store to keep on the device: all of them if that fits, so that borders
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
        for (at, operand, section) in operands.stored() {
            let is_there = section.store.is_buffer_on(&device.context) && !stage.verifies();
            extents[at] = Some(match &items {
                _ if attempt == 0 || is_there => 0..section.store.len,
                _ if operand.is_table() => section.elements.clone(),
                Some(items) => match operands.in_store(at, section, items) {
                    [plain, wrapped] if wrapped.is_empty() => plain,
                    _ => section.elements.clone(),
                },
                None => continue,
            });
        }
        // One array may be passed twice, and has one copy.
        let mut bytes = PerOperand::new();
        for (at, operand, section) in operands.stored() {
            let twins = || operands.stored().filter(|(.., other)| Arc::ptr_eq(&section.store, &other.store));
            extents[at] = twins()
                .filter_map(|(twin, ..)| extents[twin].clone())
                .reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
            if !section.store.is_buffer_on(&device.context) && twins().all(|(twin, ..)| twin >= at) {
                bytes.push(extents[at].as_ref().map_or(0, Range::len) * operand.size);
            }
        }
        let slots = if sizes.streams() || attempt > 0 { budget.total / 4 } else { 0 };
        if bytes.iter().sum::<usize>() + sizes.host_tables + sizes.kept_bins + slots <= budget.total
            && bytes.iter().all(|&bytes| bytes <= budget.largest)
        {
            break;
        }
    }
    extents
}

//! How each operand reaches a device: from a copy that stays there, or through a slot with each piece.

use std::ops::Range;
use std::sync::Arc;

use gpu_kernel::runtime::DeviceView;

use super::arrays::{Home, PerOperand};
use super::shared::Run;
use crate::array::Store;
use crate::device::{Allocation, Direction, Lane, Site, Trouble};

pub(super) enum Route {
    /// Each piece's footprint is copied into its slot.
    Streamed,
    /// A table from host memory, uploaded once for the job.
    Table(DeviceView),
    /// The device's copy of a stored array, which has room for `extent`.
    Resident { view: DeviceView, extent: Range<usize> },
}

impl Route {
    /// Whether the device's copy of the array has room for a footprint.
    pub fn holds(&self, ranges: &[Range<usize>; 2]) -> bool {
        let within = |extent: &Range<usize>, part: &Range<usize>| {
            part.is_empty() || (extent.start <= part.start && part.end <= extent.end)
        };
        matches!(self, Self::Resident { extent, .. } if ranges.iter().all(|part| within(extent, part)))
    }
}

/// Whether evicting `store` would pull memory from under these routes.
pub(super) fn pins(run: &Run<'_>, routes: &[Route], store: &Arc<Store>) -> bool {
    let mut stored = run.arrays.stored();
    stored.any(|(at, _, ours)| Arc::ptr_eq(ours, store) && !matches!(routes.get(at), Some(Route::Streamed)))
}

/// Finds room on the device for the arrays that will stay there while it works on `region`.
/// `tables` keeps the uploaded tables from one turn on the device to the next.
pub(super) fn place(
    run: &Run<'_>,
    site: &Site,
    lane: &mut Lane,
    region: &Range<usize>,
    tables: &mut Vec<(usize, Allocation)>,
) -> Result<PerOperand<Route>, Trouble> {
    let (arrays, mut routes) = (run.arrays, PerOperand::new());
    let extents = extents(run, site, region);
    let wanted = |store: &Arc<Store>| {
        arrays.stored().any(|(at, _, ours)| Arc::ptr_eq(ours, store) && extents[at].is_some())
    };
    for (at, (operand, home)) in arrays.task.operands().iter().zip(&arrays.homes).enumerate() {
        routes.push(match (home, extents[at].clone()) {
            (Home::Stored(store), Some(extent)) => {
                match lane.reside(site, store, extent, &wanted, &arrays.meter) {
                    Ok((span, extent)) => {
                        Route::Resident { view: DeviceView { span, first: extent.start }, extent }
                    }
                    Err(Trouble::NoRoom(_)) if !operand.is_table() => Route::Streamed,
                    Err(trouble) => return Err(trouble),
                }
            }
            (Home::Host(view), _) if operand.is_table() => {
                if !tables.iter().any(|(table, _)| *table == at) {
                    let table = lane.allocate(site, operand.len * operand.size, &wanted, &arrays.meter)?;
                    // SAFETY: the job borrows the array, and nothing else knows of the new memory.
                    unsafe { site.link.copy(Direction::Up, view.ptr, &table.span, &arrays.meter) }?;
                    tables.push((at, table));
                }
                let uploaded = tables.iter().find(|(table, _)| *table == at);
                uploaded.map_or(Route::Streamed, |(_, table)| {
                    Route::Table(DeviceView { span: table.span.clone(), first: 0 })
                })
            }
            _ => Route::Streamed,
        });
    }
    Ok(routes)
}

/// The elements of each stored operand to keep on the device: all of them if that fits, so that borders
/// can move freely, or else those of the region and a margin, or else only the tables.
fn extents(run: &Run<'_>, site: &Site, region: &Range<usize>) -> PerOperand<Option<Range<usize>>> {
    let (arrays, task) = (run.arrays, run.arrays.task);
    let margin = region.len() / 16;
    let around =
        region.start.saturating_sub(margin).max(run.items.start)..(region.end + margin).min(run.items.end);
    let choices = [Some(run.items.clone()), Some(around), None];
    let mut extents = PerOperand::new();
    for (attempt, items) in choices.into_iter().enumerate().skip(if run.sizes.resident { 0 } else { 2 }) {
        extents = task.operands().iter().map(|_| None).collect();
        for (at, operand, store) in arrays.stored() {
            let [plain, wrapped] = match (&items, operand.is_table()) {
                _ if attempt == 0 || (store.is_buffer_on(&site.link) && !run.verify) => {
                    [0..operand.len, 0..0]
                }
                (Some(items), _) => task.footprint(at, items.clone()).ranges(operand.len),
                (None, true) => [0..operand.len, 0..0],
                (None, _) => continue,
            };
            extents[at] = Some(if wrapped.is_empty() { plain } else { 0..operand.len });
        }
        // One array may be passed twice, and has one copy.
        for (at, _, store) in arrays.stored() {
            let twins = arrays.stored().filter(|(_, _, other)| Arc::ptr_eq(store, other));
            extents[at] = twins
                .filter_map(|(twin, ..)| extents[twin].clone())
                .reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
        }
        let owned = arrays.stored().filter(|(_, _, store)| !store.is_buffer_on(&site.link));
        let bytes: usize =
            owned.map(|(at, operand, _)| extents[at].as_ref().map_or(0, Range::len) * operand.size).sum();
        let slots = if run.sizes.streams() || attempt > 0 { site.budget / 4 } else { 0 };
        if bytes + run.sizes.host_tables + slots <= site.budget {
            break;
        }
    }
    extents
}

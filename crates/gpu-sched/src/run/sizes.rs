//! Describes a stage, and each worker's fitness for it, in the planner's terms.

use std::ops::Range;

use gpu_kernel::__runtime::{LANES, WATCHED_ITEMS_PER_UNIT};
use gpu_mem::DeviceKind;

use super::operands::{Home, Operands};
use crate::device::{Entry, OpenDevice};
use crate::plan::{CPU, Layout, Worker};
use crate::tuning::{
    BUS_BANDWIDTH, CPU_BANDWIDTH, CPU_LATENCY, CPU_PIECE_SECONDS, DEVICE_BANDWIDTH, DEVICE_PIECE_SECONDS,
    SLOT_ALIGN,
};

/// The bytes that a job's pieces need.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sizes {
    /// Whether stored arrays stay on the devices. If not, they stream as host memory does.
    pub resident: bool,
    /// Per item: of arrays that stream, and of arrays that stay.
    streamed: f64,
    staying: f64,
    /// Per piece, whatever its size: halos, bins and padding.
    overhead: usize,
    bins: usize,
    /// Tables that every item can read: all of them, and those that are uploaded for each job.
    tables: usize,
    pub host_tables: usize,
    /// The device's own tables for bins that are kept.
    pub kept_bins: usize,
    largest_table: usize,
}

impl Sizes {
    /// Stored arrays stay on the devices if they have no more than `room` bytes.
    pub fn new(operands: &Operands<'_>, items: &Range<usize>, room: usize) -> Self {
        let (task, middle) = (operands.task, items.start.midpoint(items.end));
        let bytes =
            |at: usize, items: Range<usize>| task.footprint(at, items).count * task.operands()[at].size;
        let stored: usize = operands.resident().map(|(at, ..)| bytes(at, items.clone())).sum();
        let mut sizes = Self { resident: stored > 0 && stored <= room, ..Self::default() };
        for (at, (operand, home)) in task.operands().iter().zip(&operands.homes).enumerate() {
            let (all, is_stored) = (bytes(at, items.clone()), matches!(home, Home::Stored(_)));
            match operand {
                _ if operand.is_table() || operands.is_kept(at) => {
                    sizes.kept_bins += if operand.is_table() { 0 } else { all };
                    sizes.tables += all;
                    sizes.largest_table = sizes.largest_table.max(all);
                    sizes.host_tables += if is_stored || !operand.is_table() { 0 } else { all };
                }
                _ if operand.is_accumulated() => {
                    sizes.bins += all;
                    sizes.overhead += all + SLOT_ALIGN;
                }
                _ if is_stored && sizes.resident => sizes.staying += all as f64 / items.len() as f64,
                _ => {
                    sizes.streamed += all as f64 / items.len() as f64;
                    let halo = operand.has_halo().then(|| bytes(at, middle..middle + 1));
                    sizes.overhead += halo.unwrap_or(0) + SLOT_ALIGN;
                }
            }
        }
        sizes
    }

    /// Whether pieces need slots.
    pub fn streams(&self) -> bool {
        self.overhead > 0
    }

    /// `seconds_per_byte` is that of the slowest bus that resident data may have to cross, and `pace` the
    /// seconds that one of the `items` last took a thread.
    pub fn cpu(&self, threads: usize, seconds_per_byte: f64, items: usize, pace: Option<f64>) -> Worker {
        // The planner's costs include waking the threads. In a short job that is most of them, and pieces
        // sized by those would take less time to run than to hand out.
        let worthwhile = pace.map_or(1, |pace| (CPU_LATENCY / pace) as usize);
        Worker {
            id: threads as u64,
            width: threads,
            latency: CPU_LATENCY,
            slice: CPU_PIECE_SECONDS,
            floor: (self.streamed + self.staying).max(1.0) / CPU_BANDWIDTH,
            speed: 1.0,
            min_piece: worthwhile.min(items / (2 * threads)).max(1),
            group: LANES,
            max_piece: usize::MAX,
            streams: false,
            fetch: 2.0 * self.staying * seconds_per_byte,
        }
    }

    /// The device as a worker, or why it has no room for the job.
    pub fn device(&self, entry: &Entry, device: &OpenDevice) -> Result<Worker, String> {
        let (Self { tables, largest_table, overhead, .. }, budget) = (*self, device.budget);
        if tables > budget.total {
            let total = budget.total;
            return Err(format!(
                "the tables that every item uses need {tables} bytes, and its budget is {total}"
            ));
        } else if largest_table > budget.largest {
            let most = budget.largest;
            return Err(format!(
                "a table has {largest_table} bytes, and it allocates at most {most} at once"
            ));
        }
        let (is_gpu, seconds_per_byte) =
            (entry.info.kind == DeviceKind::Gpu, device.context.seconds_per_byte());
        let bytes = budget.piece.max(4 * overhead).min(budget.largest_piece).saturating_sub(overhead);
        let steps = if self.streams() { 4.0 } else { 1.0 };
        let filling = if is_gpu { 2048 } else { 256 };
        Ok(Worker {
            id: entry.id,
            width: 1,
            latency: steps * device.round_trip + (self.host_tables + 2 * self.bins) as f64 * seconds_per_byte,
            slice: DEVICE_PIECE_SECONDS,
            floor: self.streamed / BUS_BANDWIDTH + self.staying.max(1.0) / DEVICE_BANDWIDTH,
            speed: if is_gpu { 8.0 } else { 1.0 },
            min_piece: entry.info.compute_units as usize
                * if entry.info.has_watchdog { WATCHED_ITEMS_PER_UNIT } else { filling },
            group: 1,
            max_piece: if self.streamed > 0.0 { (bytes as f64 / self.streamed) as usize } else { usize::MAX },
            streams: self.streamed > 0.0,
            fetch: 2.0 * self.staying * seconds_per_byte,
        })
    }
}

/// The regions that the job's largest input, or failing that its largest output, was last used with.
pub(super) fn layout(operands: &Operands<'_>) -> Option<Layout> {
    let split = operands.stored().filter(|(_, operand, _)| operand.is_split());
    split
        .max_by_key(|(_, operand, _)| (operand.reads, operand.len * operand.size))?
        .2
        .store
        .usage()
        .layout
        .clone()
}

/// The seconds per job that it would cost to bring a device, or else the CPU, what `items` need of the stored arrays.
pub(super) fn moving(operands: &Operands<'_>, device: Option<&OpenDevice>, items: &Range<usize>) -> f64 {
    let (worker, seconds_per_byte) =
        device.map_or((CPU, 0.0), |device| (device.worker, device.context.seconds_per_byte()));
    let mut cost = 0.0;
    for (at, operand, section) in operands.resident() {
        for range in operands.in_store(at, section, items).iter().filter(|range| !range.is_empty()) {
            cost += section.store.cost_on(
                worker,
                seconds_per_byte,
                range,
                operands.is_wanted(operand),
                operand.writes,
            );
        }
    }
    cost
}

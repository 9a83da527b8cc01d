//! Describes a job, and each worker's fitness for it, in the planner's terms.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use gpu_kernel::runtime::{Memory, Task};
use gpu_mem::DeviceKind;

use super::arrays::{Arrays, Home};
use crate::device::Site;
use crate::fleet::{CPU, Station};
use crate::plan::{Layout, Worker};
use crate::scheduler::Core;

/// Each operand of a piece starts at a multiple of this within its slot. NVIDIA's OpenCL needs as much for a
/// sub-buffer, without which a custom kernel's arrays are copied a second time.
pub(super) const SLOT_ALIGN: usize = 512;
/// Whether smaller arrays are pinned makes no difference worth looking up.
const PINNING_MATTERS_FROM: usize = 2 << 20;

/// What it costs to hand the CPU threads anything.
const CPU_LATENCY: f64 = 1e-5;

/// Bytes per second that no CPU, bus or device memory is expected to beat.
const CPU_BANDWIDTH: f64 = 150e9;
const BUS_BANDWIDTH: f64 = 80e9;
const DEVICE_BANDWIDTH: f64 = 4e12;

/// Names the jobs that can learn from each other: one kernel, at one size to within a factor of two,
/// with its arrays in the same kinds of memory, on schedulers with the same settings.
pub(super) fn key(core: &Core, task: &Task<'_>, items: &Range<usize>) -> u64 {
    let mut hash = DefaultHasher::new();
    (core.settings_key, task.key(), items.len().ilog2()).hash(&mut hash);
    for operand in task.operands() {
        let bytes = operand.len * operand.size;
        let pinned = |ptr| {
            core.fleet
                .stations()
                .iter()
                .filter_map(Station::site)
                .any(|site| site.link.device.is_pinned(ptr, bytes))
        };
        let kind = match operand.memory {
            Memory::Host(ptr) => u8::from(bytes >= PINNING_MATTERS_FROM && pinned(ptr)),
            Memory::Device(_) => 2,
            Memory::Resident(_) => 3,
        };
        [kind, bytes.max(1).ilog2() as u8].hash(&mut hash);
    }
    hash.finish()
}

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
}

impl Sizes {
    /// Stored arrays stay on the devices if they have no more than `room` bytes.
    pub fn new(arrays: &Arrays<'_>, items: &Range<usize>, room: usize) -> Self {
        let (task, middle) = (arrays.task, items.start.midpoint(items.end));
        let bytes =
            |at: usize, items: Range<usize>| task.footprint(at, items).count * task.operands()[at].size;
        let stored: usize = arrays.stored().map(|(at, ..)| bytes(at, items.clone())).sum();
        let mut sizes = Self { resident: stored > 0 && stored <= room, ..Self::default() };
        for (at, (operand, home)) in task.operands().iter().zip(&arrays.homes).enumerate() {
            let (all, is_stored) = (bytes(at, items.clone()), matches!(home, Home::Stored(_)));
            match operand {
                _ if operand.is_table() => {
                    sizes.tables += all;
                    sizes.host_tables += if is_stored { 0 } else { all };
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

    /// `seconds_per_byte` is that of the slowest link that resident data may have to cross, and `pace` the
    /// seconds that one of the `items` last took a thread.
    pub fn cpu(&self, threads: usize, seconds_per_byte: f64, items: usize, pace: Option<f64>) -> Worker {
        // The planner's costs include waking the threads. In a short job that is most of them, and pieces
        // sized by those would take less time to run than to hand out.
        let worthwhile = pace.map_or(1, |pace| (CPU_LATENCY / pace) as usize);
        Worker {
            id: threads as u64,
            width: threads,
            latency: CPU_LATENCY,
            slice: 1e-3,
            floor: (self.streamed + self.staying).max(1.0) / CPU_BANDWIDTH,
            speed: 1.0,
            min_piece: worthwhile.min(items / (2 * threads)).max(1),
            max_piece: usize::MAX,
            streams: false,
            fetch: 2.0 * self.staying * seconds_per_byte,
        }
    }

    /// The device as a worker, or why it has no room for the job.
    pub fn device(&self, station: &Station, site: &Site) -> Result<Worker, String> {
        let Self { tables, overhead, .. } = *self;
        if tables > site.budget {
            return Err(format!(
                "the tables that every item reads need {tables} bytes, and its budget is {}",
                site.budget
            ));
        }
        let (is_gpu, seconds_per_byte) = (station.info.kind == DeviceKind::Gpu, site.link.seconds_per_byte());
        let bytes = site.piece_bytes.max(4 * overhead).min(site.most_piece_bytes).saturating_sub(overhead);
        let steps = if self.streams() { 4.0 } else { 1.0 };
        Ok(Worker {
            id: station.id,
            width: 1,
            latency: steps * site.round_trip + (self.host_tables + 2 * self.bins) as f64 * seconds_per_byte,
            slice: 2e-2,
            floor: self.streamed / BUS_BANDWIDTH + self.staying.max(1.0) / DEVICE_BANDWIDTH,
            speed: if is_gpu { 8.0 } else { 1.0 },
            min_piece: station.info.compute_units as usize * if is_gpu { 2048 } else { 256 },
            max_piece: if self.streamed > 0.0 { (bytes as f64 / self.streamed) as usize } else { usize::MAX },
            streams: self.streamed > 0.0,
            fetch: 2.0 * self.staying * seconds_per_byte,
        })
    }
}

/// The regions that the job's largest input, or failing that its largest output, was last used with.
pub(super) fn layout(arrays: &Arrays<'_>) -> Option<Layout> {
    let split = arrays.stored().filter(|(_, operand, _)| !operand.is_table());
    split.max_by_key(|(_, operand, _)| (operand.reads, operand.len * operand.size))?.2.layout()
}

/// The seconds per job that it would cost to bring a worker what `items` need of the stored arrays.
pub(super) fn moving(arrays: &Arrays<'_>, worker: usize, site: Option<&Site>, items: &Range<usize>) -> f64 {
    let seconds_per_byte = site.filter(|_| worker != CPU).map_or(0.0, |site| site.link.seconds_per_byte());
    let mut cost = 0.0;
    for (at, operand, store) in arrays.stored() {
        for range in arrays
            .task
            .footprint(at, items.clone())
            .ranges(operand.len)
            .iter()
            .filter(|range| !range.is_empty())
        {
            cost += store.cost_on(worker, seconds_per_byte, range, operand.reads, operand.writes);
        }
    }
    cost
}

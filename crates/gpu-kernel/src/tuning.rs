//! The numbers that were chosen and not derived, each with its reason.

use std::time::Duration;

// Writing C.

/// The stack on which a kernel is traced and written. A long chain of operators or `match` arms is as deep a tree.
/// Only the pages that are touched cost memory.
pub(crate) const SOURCE_STACK_BYTES: usize = 1 << 30;
/// Clang refuses brackets that nest more than 256 deep, and one level of an expression can take three.
pub(crate) const DEEPEST_EXPRESSION: usize = 64;
/// The most expressions in a function that is inlined at each of several calls. The longest math function has a
/// fraction of this, and beside that much work a call costs nothing.
pub(crate) const LARGEST_COPIED_FUNCTION: usize = 4000;
/// A constant of up to this many bytes is printed, so that the compiler can fold reads of it. A bigger one would only
/// slow the compiler down.
pub(crate) const LARGEST_PRINTED_TABLE: usize = 16 << 10;
/// The constant memory that every full OpenCL 1.2 device has, and every CUDA device.
pub(crate) const USUAL_CONSTANT_BYTES: usize = 64 << 10;
/// The most copies of a statement that unrolling may make. Window offsets and indices then are constants.
pub(crate) const MOST_COPIES: i128 = 64;

// Dealing items to a device's threads.

/// The threads of a work-group. More would leave a multiprocessor fewer groups to switch between at a barrier.
pub(crate) const GROUP_THREADS: usize = 256;
/// A warp. Its threads run neighbouring items, so that their loads are coalesced.
pub(crate) const WARP: usize = 32;
/// What a GPU's cache fetches at once.
pub(crate) const DEVICE_LINE_BYTES: usize = 128;
/// The number of operations from which an item gets a thread of its own, which balances uneven items best.
pub(crate) const COSTLY: usize = 200;
/// From this many, arithmetic limits an item and memory does not. Half as many threads then take twice the items each, which
/// halves what starting them costs.
pub(crate) const BUSY: usize = 128;
/// Items with this many, as with several loops, differ widely in their times. A work-group keeps its registers until its
/// slowest warp ends, so they get small ones. Short items do not: a GPU starts only so many groups a second.
pub(crate) const UNEVEN: usize = 4 * LOOP_COST;
pub(crate) const UNEVEN_THREADS: usize = 64;
/// An item with more bytes of its own has enough loads in flight, and several would not fit the registers.
pub(crate) const MOST_BATCHED_BYTES: usize = 64;
/// What a thread loads from each array before it waits. This fills the memory bus.
pub(crate) const LOADED_BYTES: usize = 16;
/// The same in a reduction, which has barriers to wait at.
pub(crate) const LOADED_BYTES_IN_A_FOLD: usize = 32;
/// The most items of a thread. A stencil's thread has this many down a column, and so loads few rows twice.
pub(crate) const MOST_ITEMS_EACH: usize = 8;
/// The items of a thread in `argmin` or `count`, which make up for folding nodes that are much wider than they are.
pub(crate) const ITEMS_EACH_OF_A_WIDE_NODE: usize = 32;
/// Enough work-groups on each compute unit to hide latency, where groups loop over their tiles.
pub(crate) const GROUPS_PER_UNIT: usize = 8;
/// Tables in work-group memory get a power of two of room, from this many elements, so that few sizes are compiled.
pub(crate) const LEAST_LOCAL_BINS: usize = 256;
/// The nodes that a thread merges between two barriers of a fold: 2, 4 or 8.
pub(crate) const FOLD_RADIX: usize = 8;
/// Larger results than this are merged in pairs, as more of them would not fit the registers.
pub(crate) const LARGEST_RESULT_IN_RADIX: usize = 32;
/// The most memory for the roots of one launch of a reduction: little beside any device's memory.
pub(crate) const ROOTS_BYTES: usize = 32 << 20;
/// A reduction that is stored on its device takes one launch, whatever its roots need. Up to this size they need little.
pub(crate) const LARGEST_STORED_RESULT: usize = 64;
/// On CUDA a kernel copies a launch's report to the host, up to this size. For a small one that ends about 5 µs sooner than a
/// download, for which another engine has to wait for the launch.
pub(crate) const LARGEST_SENT_REPORT: usize = 4 << 10;

// Rows, and loops that threads share.

/// Rows of up to this length have it compiled in, are staged in work-group memory, and need no team.
pub(crate) const LONGEST_SHORT_ROW: usize = 32;
/// So have the multiples of this up to that, which fit a team's registers. Each costs one more compilation.
pub(crate) const KNOWN_ROW_STEP: usize = 128;
pub(crate) const LONGEST_KNOWN_ROW: usize = 16 << 10;
/// From this size an element is stored by way of work-group memory.
pub(crate) const LEAST_STAGED_ELEMENT: usize = 20;
/// The staged bytes of a tile, which leave room for a full set of work-groups, and those of one item: a warp's share.
pub(crate) const STAGED_TILE_BYTES: usize = 24 << 10;
pub(crate) const MOST_STAGED_BYTES: usize = STAGED_TILE_BYTES / WARP;
/// The fewest threads of a team for equal rows, which read a whole sector of 32-bit elements, and the most.
pub(crate) const LEAST_TEAM: usize = 8;
pub(crate) const LARGEST_TEAM: usize = 1024;
/// A longer row that is written gets a warp, whose stores fill whole lines. For 128 elements that is as fast as a copy, and half
/// a warp is 1% slower.
pub(crate) const FILLED_BY_A_WARP_ABOVE: usize = 2 * WARP;
/// The passes that a thread runs at a time: in a team of up to a warp, and in any other.
pub(crate) const PASSES_EACH_IN_A_WARP: usize = 8;
pub(crate) const MOST_PASSES_EACH: usize = 16;
/// Those of a thread that has an item to itself. It has no others to wait for, and adds to its tree half as often.
pub(crate) const PASSES_EACH_ALONE: usize = 32;
/// The elements of rows that a thread loads before it runs those passes, which take a register or two each.
pub(crate) const MOST_ELEMENTS_AHEAD: usize = 32;
/// With fewer items than the first, each has a team of the second, so that there are threads to fill a large GPU.
pub(crate) const FEW_ITEMS: [(usize, usize); 2] = [(1 << 10, GROUP_THREADS), (1 << 15, WARP)];
/// Ragged rows all get the same team unless the longest is more than this many times the mean.
pub(crate) const EVEN_WITHIN: usize = 3;
/// Otherwise a work-group has about this many values, in at most so many rows for each thread: enough to fill the warps of
/// every tier. It has fewer if that makes for this many groups, which fill a large GPU.
pub(crate) const RAGGED_TILE_VALUES: usize = 32 << 10;
pub(crate) const RAGGED_ROWS_EACH: usize = 2;
pub(crate) const LEAST_RAGGED_TILES: usize = 1 << 10;
/// Longer rows in the last tiles are started early, by work-groups that each look through so many tiles.
pub(crate) const SCOUTED_ABOVE: usize = RAGGED_TILE_VALUES / 8;
pub(crate) const SCOUTED_TILES: usize = 4;
/// A row may be so much longer for each such span that comes after its own: its share of the span's values, if a large GPU runs
/// up to 512 work-groups at once.
pub(crate) const SCOUTED_STEP: usize = SCOUTED_TILES * RAGGED_TILE_VALUES / 512;
/// One work-group in so many is such a scout while any are left, so that short rows keep the memory busy meanwhile.
pub(crate) const SCOUT_EVERY: usize = 3;
/// The threads that a multiprocessor is to hold of work-groups with all tiers, which leaves each 64 registers. A compiler
/// that is not told may take 40, and then waits for some loads before it issues the rest.
pub(crate) const RESIDENT_THREADS: usize = 1024;
/// For each tier: the threads of a team, the passes of each, and the longest row. A team below a warp takes its row in
/// one chunk, which it mostly fills. The last is a work-group: a smaller one takes too long over a very long row.
pub(crate) const TIERS: [(usize, usize, usize); 8] = [
    (1, 8, 8),
    (2, 8, 16),
    (4, 8, 32),
    (8, 8, 64),
    (16, 8, 128),
    (WARP, 8, 256),
    (WARP, 16, SCOUTED_ABOVE),
    (2 * GROUP_THREADS, 16, usize::MAX),
];
pub(crate) const TIERS_IN_OPENCL: [(usize, usize, usize); 2] = [(1, 4, 256), (GROUP_THREADS, 8, usize::MAX)];
/// After this many chunks a team looks whether a pass has failed. That costs a vote.
pub(crate) const CHUNKS_BETWEEN_CHECKS: usize = 64;
/// The fewest items of a work-group in a reduction, so that each later pass has far fewer.
pub(crate) const TEAMS_IN_A_FOLD: usize = 8;

// Blocks on the CPU.

/// A smaller output may still be in the last-level cache when the next job reads it, so it is not streamed past that.
pub(crate) const STREAM_ABOVE: usize = 24 << 20;
/// Short enough that the loads of one streamed block overlap the stores of the one before.
pub(crate) const STREAM_BLOCK_BYTES: usize = 2 << 10;
/// What a scan streams at a time between its merges. With twice as much, the merges wait for the stores.
pub(crate) const STREAM_BURST_BYTES: usize = 256;
/// The most of one input that is asked for ahead of such a block, so that a few inputs fit the first-level cache.
pub(crate) const STREAM_PREFETCH_BYTES: usize = 8 << 10;
/// The results of one node of a reduction stay in the first-level cache until they are folded.
pub(crate) const FOLD_BLOCK_BYTES: usize = 8 << 10;
/// A user's function merges several pairs at once up to this size. Beyond it, sorting their fields into vectors costs more.
pub(crate) const LARGEST_RESULT_IN_LANES: usize = 32;
/// Items that read more than this each spend so long reading that the processor's own prefetching suffices.
pub(crate) const MOST_PREFETCHED_BYTES: usize = 256;
/// The items that each link of a chain runs at a time: enough to pay for the call, and few enough that memory is never
/// idle for long.
pub(crate) const CHAIN_BLOCK_ITEMS: usize = 512;
/// The room for the results of all links in a block: half of a small first-level cache.
pub(crate) const CHAIN_BLOCK_BYTES: usize = 16 << 10;
/// How many blocks ahead a chain asks for its inputs, so that they arrive while links that read none are running.
pub(crate) const CHAIN_PREFETCH_BLOCKS: usize = 2;

// Bins.

/// A table of up to this many bins is cheap for each CPU thread to clear and hand in, whatever the number of items.
pub(crate) const MOST_BINS_ALWAYS_PRIVATE: usize = 1 << 16;
/// A larger one is made for each thread only if there are this many items for each bin, so that it costs less than
/// atomics would and all of them take about as much memory as the items. None larger than this is.
pub(crate) const ITEMS_PER_PRIVATE_BIN: usize = 16;
pub(crate) const LARGEST_PRIVATE_BINS_BYTES: usize = 64 << 20;
/// The cells of a plane in a survey: enough that threads seldom meet, and few enough for work-group memory.
pub(crate) const SURVEY_CELLS: usize = 256;
/// Sums of floats first survey which planes they need if all would take more than the larger of these, or more than the
/// smaller and more than a cell for each item. The survey runs the items once more.
pub(crate) const SURVEYED_BYTES: [usize; 2] = [256 << 10, 128 << 20];

// Scans and sums of segments.

/// The values of a tile: half of the work-group memory that every device has, and of a small first-level cache.
pub(crate) const TILE_BYTES: usize = 16 << 10;
/// The fewest and the most items of a tile: a warp, and what a work-group of the usual size takes.
pub(crate) const TILE_ITEMS: [usize; 2] = [WARP, GROUP_THREADS * SWEEP_RADIX];
/// A tile that looks back is as large as this many others, so that fewer wait for one another.
pub(crate) const LOOKING_BACK_TILES: usize = 2;
/// On the CPU it has this many bytes: enough that threads seldom wait, while it and its tree stay in the second-level cache.
pub(crate) const RELAYED_TILE_BYTES: usize = 256 << 10;
/// How long a thread waits for the total of such a tile before it runs that one too: several times what that takes.
pub(crate) const RELAY_PATIENCE: Duration = Duration::from_micros(150);
/// A thread keeps the room for a tile up to this size, since fresh pages would cost more than the tile does.
pub(crate) const KEPT_ROOM_BYTES: usize = 3 * RELAYED_TILE_BYTES;
/// The items of a thread in a tile, and those if they are small and light.
pub(crate) const TILE_ITEMS_EACH: [usize; 2] = [16, 32];
/// With fewer items to a segment than this, most of a tile's work is for its segments. More threads then share it, each
/// with so many items.
pub(crate) const CROWDED_BELOW: usize = 8;
pub(crate) const CROWDED_ITEMS_EACH: usize = 8;
/// The nodes that it merges between two barriers.
pub(crate) const SWEEP_RADIX: usize = 16;
/// A thread of a tile loads all of its items before it runs any, if they have no more bytes than this.
pub(crate) const MOST_TILE_BYTES_EACH: usize = 256;
/// Larger values are scanned in two passes everywhere: sixteen of them would not fit a thread's registers.
pub(crate) const LARGEST_LOOKED_BACK: usize = 16;
/// The most values of a segment that one thread adds up. More would leave too few threads of a tile with work.
pub(crate) const LONGEST_CHUNK: usize = 64;
/// About how many offsets of ragged rows the host samples, when they are on a device. Pieces are cut at those.
pub(crate) const OFFSET_SAMPLES: usize = 1024;

// Sorts.

/// A sort that is split has about this many runs: several for each thread, and few enough that their square is small.
pub(crate) const SORT_RUNS: usize = 128;
/// Runs get longer rather than more than this: the plan takes about 50 bytes for each pair of them.
pub(crate) const MOST_SORT_RUNS: usize = 2048;
/// Shorter runs than this are not worth a second sort.
pub(crate) const SHORTEST_RUN: usize = 1 << 15;
/// The most bytes of a run, so that the room that each thread sorts with stays small, and a bucket fits a device's piece.
pub(crate) const LONGEST_RUN_BYTES: usize = 8 << 20;
/// Up to this many keys are sorted by comparing each with all.
pub(crate) const MOST_COMPARED: usize = 24;
/// Up to this many bytes stay in the second-level cache with their copy, and are sorted from the lowest digit up.
pub(crate) const CACHED_SORT_BYTES: usize = 256 << 10;
/// The bits of the widest digit on the CPU: as many places as the first-level cache can write to at once.
pub(crate) const WIDEST_DIGIT: u32 = 9;
/// The threads of a work-group that sorts: what every OpenCL device has room for, and on CUDA, where longer runs of each
/// digit make for fewer and fuller writes.
pub(crate) const SORT_THREADS: [usize; 2] = [256, 512];
/// The bytes of keys or words that each of them holds.
pub(crate) const SORT_BYTES_EACH: usize = 64;
/// The most work-groups of a pass. Up to here each has one tile, so that those which run at once write side by side.
pub(crate) const SORT_GROUPS: usize = 1 << 18;
/// The groups that write in step, where the device can run them so. Four move pairs a sixth faster than one.
pub(crate) const SORT_CLUSTER: usize = 4;
/// The groups whose counts one work-group adds up. With more, too few would run at once.
pub(crate) const SORT_BLOCK_ROWS: usize = 64;

// Matrices.

/// The side of the square of a product that a work-group has: 8 by 8 sums for each thread, which fill its registers.
pub(crate) const PRODUCT_SIDE: usize = 128;
/// The bytes of a row that a work-group loads between two barriers. More would not fit the memory that every device has.
pub(crate) const PRODUCT_STEP_BYTES: usize = 32;
/// The depth of a panel on the CPU, and the bytes across a band of them: half of a thread's second-level cache.
pub(crate) const PRODUCT_DEPTH: usize = 512;
pub(crate) const PRODUCT_BAND_BYTES: usize = 1 << 10;
/// How far down a band its rows are asked for. Each is on a page of its own, so the processor does not foresee them.
pub(crate) const PRODUCT_ROWS_AHEAD: usize = 4;
/// A product is cut finer than a square's side only as far as to give this many pieces, of at least about a block's rows.
pub(crate) const PRODUCT_PIECES: usize = 32;
pub(crate) const PRODUCT_LEAST_ROWS: usize = 8;
/// The side of a square that is transposed at once: of words of up to 4 bytes on a device, and of anything else.
pub(crate) const TRANSPOSED_SIDES: [usize; 2] = [64, 32];

// Limits of devices.

/// The work-groups of one launch, whose threads can then be numbered in 32 bits.
pub(crate) const MOST_GROUPS: usize = 1 << 23;
/// Work-group memory that every OpenCL 1.2 device has. Bins get up to half, and a reduction the rest.
pub(crate) const LOCAL_BYTES: usize = 32 << 10;
/// The largest result that is reduced on a device, so that a tile of several fits in work-group memory.
pub(crate) const LARGEST_RESULT: usize = 2 << 10;

/// Under a watchdog, the first piece of costly items has this many for each compute unit: a wavefront.
pub const WATCHED_ITEMS_PER_UNIT: usize = 64;
/// A launch of items with no loop has at most this many, which take integrated graphics a fraction of a second.
pub const MOST_WATCHED_ITEMS: usize = 1 << 26;
/// Later pieces grow by at most this factor, towards this time. The shortest limit, that of Intel's on Linux, is 0.64 s.
pub(crate) const WATCHED_GROWTH: f64 = 8.0;
pub(crate) const WATCHED_SECONDS: f64 = 0.05;

/// A driver for CPUs keeps the variables of a whole work-group on one thread's stack, and crashes if that overflows.
/// Such a stack has 2 MiB or more.
pub(crate) const GROUP_STACK_BYTES: usize = 1 << 20;
/// The local memory of a thread on NVIDIA's GPUs. No interface reports it, and other makers allow less.
pub(crate) const THREAD_PRIVATE_BYTES: usize = 512 << 10;

// Loops on the CPU.

/// The items that the straight loop runs between two looks at whether any failed.
pub(crate) const STRAIGHT_BLOCK_ITEMS: usize = 512;
/// The items in a group. Several vectors' worth keeps the processor busy while each waits for its
/// last result; many more would waste work on items that have left a loop.
pub const LANES: usize = 64;
/// The largest variable that is kept in lanes, in bytes. All of them are on the stack.
pub(crate) const WIDEST_IN_LANES: usize = 128;
/// With this many math functions, code with no loop is cut into passes, as storing its variables between them costs little.
pub(crate) const MUCH_MATH: usize = 3;
/// The processor cannot see past so much math to the next loads, and would stall on a request for a whole block's. So such a
/// kernel asks for the inputs of a few items at a time, this far ahead, in a job that is too large for the cache.
pub(crate) const MATH_BLOCK_ITEMS: usize = 128;
pub(crate) const MATH_ITEMS_AHEAD: usize = 1 << 10;
pub(crate) const LEAST_MATH_PREFETCHED: usize = 1 << 22;
/// Fewer passes of `sum_over` and its like run one by one, as they would not fill a vector.
pub(crate) const FEWEST_PASSES_IN_VECTORS: usize = 16;
/// The stores of a block of `fill_with` this short are still under way while the next is computed.
pub(crate) const FILL_BLOCK_BYTES: usize = 1 << 10;
/// The bytes of the longest row for which it asks for the next item's, so that both stay in the second-level cache.
pub(crate) const LONGEST_PREFETCHED_ROW: usize = 128 << 10;
/// A reduction merges the results of this many items as it makes them, if they are this wide and the kernel's weight is at
/// most that. Storing each first would leave memory idle while they are merged, and vectors across items would gain less.
pub(crate) const ITEMS_MERGED_AT_ONCE: usize = 8;
pub(crate) const LEAST_MERGED_AT_ONCE: usize = 12;
pub(crate) const HEAVIEST_MERGED_AT_ONCE: usize = 600;
/// Up to this size it has vectors across items after all, as a result would fill too little of one.
pub(crate) const LARGEST_MERGED_IN_LANES: usize = 16;
/// How far ahead it asks for its input. The merges fill the processor's window, which then reaches only a few lines.
pub(crate) const MERGING_PREFETCH_BYTES: usize = 4 << 10;
/// Longer rows than this would not stay in the first-level cache while all lanes go through them.
pub(crate) const LONGEST_ROW_IN_LANES: usize = 32;
/// With no more lanes running than this, it is quicker to visit them one by one.
pub(crate) const FEW_LANES: u32 = 5;
/// The lanes in the widest vector.
pub(crate) const VECTOR_LANES: usize = 16;
/// A search stops probing for a while after this many probes in a row saved nothing. Fewer happen by chance.
pub(crate) const VAIN_PROBES: usize = 5;
/// The most passes between two probes that save nothing. They then cost under a percent.
pub(crate) const LONGEST_PROBE_PAUSE: usize = 127;

// Stacks on the CPU.

/// Variables and copies of up to this many bytes go on the stack of the thread that calls.
pub(crate) const SMALL_STACK_BYTES: usize = 32 << 10;
/// Beyond this many, items run one at a time: code that is not optimised has room for each in every lane.
pub(crate) const MOST_BYTES_IN_LANES: usize = 256 << 10;
/// How often code that is not optimised may copy a value, with a wide margin. Pages that are not touched cost nothing.
pub(crate) const STACK_COPIES: usize = 8;
/// Room for the library's own frames.
pub(crate) const SPARE_STACK_BYTES: usize = 4 << 20;
/// The most nodes of source that are traced on the thread that calls, and the stack that tracing may take for each.
pub(crate) const SHORT_SOURCE_NODES: usize = 2000;
pub(crate) const STACK_BYTES_PER_NODE: usize = 512;

// Inlining and tracing.

/// A helper is inlined up to this weight, which is about its number of operands and operators.
pub(crate) const LIGHT_HELPER: usize = 4000;
/// A heavier one is if inlining has made it no more than this many times its source,
pub(crate) const MOST_HELPER_GROWTH: usize = 4;
/// and what it has taken in weighs no more than this.
pub(crate) const HEAVY_HELPER: usize = 20_000;
/// What a loop adds to a function's cost: enough to make any kernel with one a long one.
pub(crate) const LOOP_COST: usize = 1000;
/// A loop with constant bounds and up to this many operations in all is one that compilers unroll of their own accord.
pub(crate) const SHORT_LOOP_COST: usize = 48;
/// Closures, and functions that take them, lie at most this deep in each other. More are taken for recursion.
pub(crate) const DEEPEST_INLINING: usize = 64;
/// The bytes of the largest value that a kernel may make. The CPU keeps it on a stack, several times over.
pub(crate) const LARGEST_VALUE: usize = 64 << 20;

// The kernel cache.

/// Room on disk for some thousands of kernels.
pub(crate) const KERNEL_CACHE_BYTES: u64 = 256 << 20;

//! Every number that was chosen by measurement or by judgement, with its reason. Plain `f64` times are in seconds.

use std::time::Duration;

// Small jobs.

/// A job that one thread can finish in this time gains nothing from waking others.
pub const SMALL_SECONDS: f64 = 40e-6;
/// One that took it longer than this would have gained, with a margin for noise.
pub const OVERLONG_SECONDS: f64 = 1.5 * SMALL_SECONDS;
/// No device runs a job on host memory in much less. A small job that takes longer is compared with those that are ready.
pub const QUICKEST_DEVICE_SECONDS: f64 = 28e-6;
/// A piece that takes less time than this says little about the rest.
pub const TELLING_SECONDS: f64 = 4e-6;
/// A first piece may take this long for reasons that do not recur, such as a kernel's first run in the process.
pub const COLD_SECONDS: f64 = 1e-3;
/// Each piece multiplies the items done by this: few pieces, yet a costly job is found out early.
pub const GROWTH: usize = 8;
/// Longer jobs with loops are cut into at least four pieces, in case their later items cost more.
pub const UNCUT_ITEMS: usize = 1024;

// Plans that need no planner while they run.

/// The planner's lock costs about a microsecond a piece. In a longer job on the CPU that is lost in the rest.
pub const STRIPED_SECONDS: f64 = 4e-3;
/// Shorter pieces of a stripe would be mostly the cost of starting them.
pub const STRIPE_PIECE_SECONDS: f64 = 3e-6;
/// A piece is this fraction of what its stripe has left, so that pieces shrink towards the end.
pub const STRIPE_PARTS: usize = 8;
/// A plan is made again after this many timed runs, so that what has been learned meanwhile takes effect.
pub const PLAN_RUNS: u32 = 32;
/// It is also made again after this much work, and a batch queues no more at once, so other callers get their turn.
pub const PLAN_SECONDS: f64 = 50e-3;
/// And after a run that takes this many times its prediction.
pub const PLAN_SLACK: f64 = 1.25;
/// The launches that a batch keeps: enough for the kernels of a solver's step, each with its arrays both ways round.
pub const KEPT_LAUNCHES: usize = 16;
/// A job that takes this many times its prediction calls in the workers that were left out.
pub const OVERRUN: f64 = 2.0;
/// Shorter overruns are put down to noise.
pub const OVERRUN_SECONDS: f64 = 2e-3;

// Choosing and moving regions.

/// The share of the items that may be given up by leaving slow workers out.
pub const SPARE: f64 = 0.005;
/// A split must promise this much more than the best worker alone.
pub const SPLIT_MARGIN: f64 = 1.02;
/// Resident data moves only for a plan that promises this much more.
pub const HYSTERESIS: f64 = 1.08;
/// A resident split stays only while it beats every worker alone by this much.
pub const KEEP_MARGIN: f64 = 1.04;
/// A worker is tried alone if contention could explain its being this much slower than the split.
pub const TRIAL_RATIO: f64 = 2.5;
/// A first trial alone is repeated if it came this close to the split.
pub const RETRIAL_RATIO: f64 = 1.25;
/// Longer jobs are never given over to a trial.
pub const TRIAL_SECONDS: f64 = 1.0;
/// A thief assumes that it will be this much slower than measured: it can always come back for more.
pub const STEAL_CAUTION: f64 = 1.25;
/// The least that moving a border must gain, as a fraction of the job's time, for host data and for resident data.
pub const HOST_GAIN: f64 = 0.001;
pub const RESIDENT_GAIN: f64 = 0.1;

// Learning.

/// The lower median of this many samples outlasts two spikes.
pub const SAMPLES_KEPT: usize = 5;
/// A sample below this fraction of the estimate shows that the older ones no longer apply.
pub const GOOD_NEWS: f64 = 0.7;
/// A worker that ran none of its region is taken to need this many times the job's time for it.
pub const TOO_LATE: f64 = 4.0;
/// Unused estimates are forgotten after this many runs, then less and less often.
pub const FIRST_REVIEW: u32 = 16;
pub const LONGEST_REVIEW: u32 = 256;
/// By then reviews are at least this much running time apart, since trying a worker again costs many short jobs.
pub const SHORTEST_REVIEW_SECONDS: f64 = 0.1;
/// Estimates are also forgotten after this much running time, which long jobs reach first.
pub const REVIEW_SECONDS: f64 = 60.0;
/// Room on disk for about 4,000 histories.
pub const COST_CACHE_BYTES: u64 = 16 << 20;
/// A process that ends without dropping its scheduler loses what it learned in at most this much running time.
pub const SAVE_SECONDS: f64 = 2.0;
/// Less running time than this is not worth a file, or the time to write one at exit.
pub const WORTH_SAVING_SECONDS: f64 = 0.01;

// What is assumed of workers before they are measured.

/// What it costs to hand the CPU threads anything.
pub const CPU_LATENCY: f64 = 1e-5;
/// The longest that a piece should take, which bounds how long a cancellation or another caller waits.
pub const CPU_PIECE_SECONDS: f64 = 1e-3;
pub const DEVICE_PIECE_SECONDS: f64 = 2e-2;
/// A piece of costly items may take this long, if that fills the CPU's vectors.
pub const GROUP_SECONDS: f64 = DEVICE_PIECE_SECONDS;
/// Bytes per second that no CPU, bus or device memory is expected to beat.
pub const CPU_BANDWIDTH: f64 = 150e9;
pub const BUS_BANDWIDTH: f64 = 80e9;
pub const DEVICE_BANDWIDTH: f64 = 4e12;
/// What it costs to start a blocking copy.
pub const COPY_LATENCY: f64 = 2e-5;
/// What a copy costs until one has been timed: plain memory through a staging ring.
pub const FIRST_SECONDS_PER_BYTE: f64 = 1.0 / 20e9;
/// Smaller copies are mostly latency, and say little of the rate.
pub const TIMED_FROM_BYTES: usize = 4 << 20;

// Starting devices, and their failures.

/// The running time, over all of a kernel's jobs, that makes it worth starting the drivers, and worth compiling once
/// they have started. A process must wait for both before it can exit.
pub const START_SECONDS: f64 = 0.02;
pub const COMPILE_SECONDS: f64 = 0.002;
/// Starting the drivers takes at least this long, and slows the threads meanwhile.
pub const DRIVER_SECONDS: f64 = 0.25;
/// A device is tried again at once after one failure, and after further ones waits twice as long each time.
pub const FIRST_REST: Duration = Duration::from_millis(100);
pub const LONGEST_REST: Duration = Duration::from_secs(60);
/// Halving a piece this many times without finding room shows that the piece is not what is too large.
pub const MOST_SHRINKS: u32 = 24;

// Memory.

/// How many pieces are in flight on a device: one uploading, one running, one downloading, and one that keeps the bus
/// busy while the host commits the oldest and queues the next.
pub const DEPTH: usize = 4;
/// Bins of up to this many bytes in the caller's memory come back with each piece, which takes no longer than a stage to
/// merge them would.
pub const LARGEST_STREAMED_BINS: usize = 256 << 10;
/// The size that a piece's arrays aim for: enough to reach the bus's full speed, and no more.
pub const PIECE_BYTES: usize = 32 << 20;
/// The pinned memory of all devices' slots together.
pub const STAGING_BYTES: usize = 384 << 20;
/// With a deadline, blocking copies pass through pinned memory in steps that are long enough for the bus.
pub const BOUNCE_BYTES: usize = 8 << 20;
/// Each operand of a piece starts at a multiple of this within its slot. NVIDIA's OpenCL needs as much for a
/// sub-buffer, without which a custom kernel's arrays are copied a second time.
pub const SLOT_ALIGN: usize = 512;
/// A copy over the bus is some percent slower unless it starts on a cache line.
pub const CACHE_LINE: usize = 64;
/// Lending fewer bytes to a device that shares the host's memory takes longer than copying them.
pub const LEAST_IN_PLACE: usize = 1 << 20;
/// Whether smaller arrays are pinned makes no difference worth looking up.
pub const PINNING_MATTERS_FROM: usize = 2 << 20;
/// An array's host copy of this size has its pages to itself, so that it can be pinned.
pub const PAGED_FROM: usize = 4 << 20;
/// It is pinned once this many times its size has crossed a bus, which pays for pinning.
pub const PIN_AFTER: usize = 3;
/// Tables of bins are added up in this many parts, so that threads can do it side by side.
pub const BIN_LOCKS: usize = 16;
/// A worker hands in its share of a reduction after this many pieces, so that memory does not grow with running time.
pub const HAND_IN_EVERY: usize = 128;

// Threads.

/// Waking a sleeping thread takes about this long, so a thread that waits first stays awake as long.
pub const WAKING: Duration = Duration::from_micros(60);
/// Waking takes the waker microseconds too, so each thread that wakes passes the call on to this many more.
pub const FAN_OUT: usize = 2;
/// With more threads than this, one is left out for each device, whose driver thread needs a core.
pub const FEW_THREADS: usize = 4;
/// A driver thread with nothing to do for this long ends.
pub const DRIVER_THREAD_IDLE: Duration = Duration::from_secs(5);
/// How often a waiting caller looks for late workers, stalled ones and a cancellation.
pub const POLL: Duration = Duration::from_millis(1);
/// How often it does so between its own pieces, when the planner's lock is busiest.
pub const BUSY_POLL_SECONDS: f64 = 5e-5;
/// Often enough for a progress bar.
pub const PROGRESS_SECONDS: f64 = 0.02;
/// How often a wait for a busy device checks whether the others have taken its work meanwhile.
pub const TURN_PATIENCE: Duration = Duration::from_micros(500);
/// A job keeps a device that another wants for at least this long, so that each turn gets work done.
pub const TURN_SECONDS: f64 = 2e-3;

// Verify mode.

/// The items of each piece that are run again, its first and last among them.
pub const VERIFIED_ITEMS: usize = 64;
/// Reductions and bins can only be compared for a whole piece, so that is done for one in this many.
pub const VERIFIED_WHOLE_EVERY: usize = 8;

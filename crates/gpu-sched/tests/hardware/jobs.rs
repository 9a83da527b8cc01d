//! One job of each kind, with its answer in plain Rust.

use std::sync::LazyLock;

use gpu_sched::custom::{Custom, Quantity, Source, Use};
use gpu_sched::{
    Batch, Bins, Edges, Error, Input, Min, Output, Report, Row, Runnable, Scheduler, Window, each, kernel,
    sort,
};

#[kernel]
pub fn scramble(x: &u32, salt: u32) -> u32 {
    *x * 2_654_435_761 + salt
}

pub fn scrambled(x: u32, salt: u32) -> u32 {
    x.wrapping_mul(2_654_435_761).wrapping_add(salt)
}

/// Applying it twice gives another answer.
#[kernel]
pub fn advance(x: &mut u32, by: &u32) {
    *x = *x * 3 + *by;
}

pub fn advanced(x: u32, by: u32) -> u32 {
    x.wrapping_mul(3).wrapping_add(by)
}

#[kernel]
pub fn tally(x: &u32, counts: Bins<u32>) {
    counts.add(*x as usize % 16, 1);
}

pub fn tallied(values: &[u32], start: u32) -> Vec<u32> {
    (0..16).map(|bin| start + values.iter().filter(|&&x| x % 16 == bin).count() as u32).collect()
}

#[kernel]
pub fn blur(w: Window<u32, 1>) -> u32 {
    w.get(-1, 0) + 2 * w.get(1, 0) + 3 * w.get(0, -1) + 5 * w.get(0, 1) + 7 * w.get(1, 1)
}

pub fn blurred(grid: &[u32], width: usize, wraps: bool) -> Vec<u32> {
    let step = |at: usize, by: isize, len: usize| match wraps {
        true => (at + len).wrapping_add_signed(by) % len,
        false => at.saturating_add_signed(by).min(len - 1),
    };
    let item = |at: usize| {
        let term = |(weight, dx, dy)| {
            grid[step(at / width, dy, grid.len() / width) * width + step(at % width, dx, width)]
                .wrapping_mul(weight)
        };
        [(1, -1, 0), (2, 1, 0), (3, 0, -1), (5, 0, 1), (7, 1, 1)]
            .map(term)
            .into_iter()
            .fold(0, u32::wrapping_add)
    };
    (0..grid.len()).map(item).collect()
}

#[kernel]
pub fn look_up(index: &u32, table: &[u32]) -> u32 {
    table[*index as usize]
}

/// A third of the items write nothing, and many of the others meet.
#[kernel]
pub fn aim(x: &u32, len: usize) -> Option<(usize, u32)> {
    (*x % 3 != 0).then_some((*x as usize % len, *x))
}

pub fn scattered(values: &[u32], mut into: Vec<u32>) -> Vec<u32> {
    let len = into.len();
    values.iter().filter(|&&x| x % 3 != 0).for_each(|&x| into[x as usize % len] = x);
    into
}

#[kernel]
fn keep(x: &u32) -> Option<u32> {
    (*x % 3 != 0).then_some(*x)
}

#[kernel]
fn least(x: &u32, bins: Bins<u32, Min>) {
    bins.add(*x as usize % 16, *x);
}

#[kernel]
fn spread(row: Row<u32>) -> u32 {
    row[0] - row[row.len() - 1]
}

/// A kernel that adds 1 to each element on the CPU, and whatever `source` does on a device.
pub fn increment(source: Source, on_cpu: bool) -> testkit::Result<Custom> {
    let mut declared =
        Custom::declare("increment", source).number::<i32>(Quantity::Count).array::<u32>("x", Use::Update);
    if on_cpu {
        declared = declared.cpu(|piece| {
            piece.write::<u32>("x")?.iter_mut().for_each(|x| *x = x.wrapping_add(1));
            Ok(())
        });
    }
    // SAFETY: every source passed here takes `(int n, unsigned* x)`, and thread `i < n` touches only `x[i]`.
    Ok(unsafe { declared.build() }?)
}

pub static INCREMENT: LazyLock<Custom> = LazyLock::new(|| increment(increment_source(), true).unwrap());

pub fn increment_source() -> Source {
    let opencl =
        "kernel void increment(int n, global uint* x) { int i = get_global_id(0); if (i < n) ++x[i]; }";
    let cuda = r#"extern "C" __global__ void increment(int n, unsigned* x) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) ++x[i];
    }"#;
    Source::new().opencl(opencl).cuda(cuda)
}

pub fn noise(len: usize, seed: u64) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| random.u32(..)).collect()
}

pub fn total(values: impl IntoIterator<Item = u32>) -> u32 {
    values.into_iter().fold(0, u32::wrapping_add)
}

/// What a job is given to.
pub enum Runner<'a, 'b> {
    Alone(&'a Scheduler),
    Batch(&'a mut Batch<'b>),
    /// Only compiles it.
    Warm(&'a Scheduler),
}

impl Runner<'_, '_> {
    fn run<'j, J: Runnable<'j, Value: Default>>(self, job: J) -> Result<(J::Value, Option<Report>), Error> {
        match self {
            Self::Alone(sched) => sched.run(job).map(|done| (done.value, Some(done.report))),
            Self::Batch(batch) => Ok((batch.run(job)?, None)),
            Self::Warm(sched) => Ok((Default::default(), Some(sched.warm(job)?))),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Map,
    InPlace,
    Bins,
    Reduction,
    Stencil,
    Gather,
    Rows,
    Custom,
    Chain,
    Scatter,
    Stored,
    Scan,
    Filter,
    Segments,
    Sort,
    Least,
}

impl Kind {
    pub const ALL: [Self; 16] = [
        Self::Map,
        Self::InPlace,
        Self::Bins,
        Self::Reduction,
        Self::Stencil,
        Self::Gather,
        Self::Rows,
        Self::Custom,
        Self::Chain,
        Self::Scatter,
        Self::Stored,
        Self::Scan,
        Self::Filter,
        Self::Segments,
        Self::Sort,
        Self::Least,
    ];

    /// Whether it is cut only every few thousand items. `setups` has such jobs split, and streamed.
    pub fn is_coarse(self) -> bool {
        matches!(self, Self::Scan | Self::Filter | Self::Segments | Self::Sort)
    }

    /// The input, the table and the output of a job of this kind, and the answer that it should give.
    pub fn data(self, [height, width]: [usize; 2]) -> ([Vec<u32>; 3], Vec<u32>) {
        let (mut input, mut table, mut output) =
            (noise(height * width, 1), noise(61, 3), noise(height * width, 2));
        let answer = match self {
            Self::Map => input.iter().map(|&x| scrambled(x, 5)).collect(),
            Self::InPlace => output.iter().zip(&input).map(|(&x, &by)| advanced(x, by)).collect(),
            Self::Bins => {
                output = vec![9; 16];
                tallied(&input, 9)
            }
            Self::Reduction => vec![total(input.iter().map(|&x| scrambled(x, 5)))],
            Self::Stencil => blurred(&input, width, true),
            Self::Gather => {
                input.iter_mut().for_each(|x| *x %= 61);
                input.iter().map(|&at| table[at as usize]).collect()
            }
            Self::Rows => {
                input = noise(2 * height * width, 1);
                input.chunks(2).map(|row| row[0].wrapping_sub(row[1])).collect()
            }
            Self::Chain => blurred(&input, width, true).into_iter().map(|x| scrambled(x, 5)).collect(),
            Self::Scatter => scattered(&input, output.clone()),
            Self::Stored => {
                output = vec![9];
                vec![total(input.iter().map(|&x| scrambled(x, 5)))]
            }
            Self::Scan => (1..=input.len())
                .scan(0, |sum: &mut u32, end| {
                    *sum = sum.wrapping_add(scrambled(input[end - 1], 5));
                    Some(*sum)
                })
                .collect(),
            Self::Filter => {
                let kept = Vec::from_iter(input.iter().copied().filter(|x| x % 3 != 0));
                [&kept[..], &output[kept.len()..]].concat()
            }
            Self::Segments => {
                table = (0..=60).map(|at| (at * at * input.len() / 3600) as u32).collect();
                output.resize(60, 9);
                table.windows(2).map(|it| total(input[it[0] as usize..it[1] as usize].to_vec())).collect()
            }
            Self::Sort => {
                let mut sorted = output.clone();
                sorted.sort();
                sorted
            }
            Self::Least => {
                output = vec![u32::MAX; 16];
                let least = |bin| input.iter().copied().filter(|x| x % 16 == bin).fold(u32::MAX, u32::min);
                (0..16).map(least).collect()
            }
            Self::Custom => output.iter().map(|x| x.wrapping_add(1)).collect(),
        };
        ([input, table, output], answer)
    }

    /// Gives a job on those arrays to `runner`. The answer is its value if it has one, and otherwise the output.
    pub fn give<A: Input<Item = u32> + Output<Item = u32>>(
        self,
        runner: Runner<'_, '_>,
        shape: [usize; 2],
        [input, table, output]: &mut [A; 3],
    ) -> Result<(Option<u32>, Option<Report>), Error> {
        let (input, table) = (&*input, &*table);
        let ((), report) = match self {
            Self::Reduction => {
                return runner.run(scramble(input, 5).sum()).map(|(sum, report)| (Some(sum), report));
            }
            Self::Map => runner.run(scramble(input, 5).write(output)),
            Self::InPlace => runner.run(advance(output, input)),
            Self::Bins => runner.run(tally(input, output)),
            Self::Stencil => runner.run(blur(input).over(shape).edges(Edges::Wrap).write(output)),
            Self::Gather => runner.run(look_up(input, table).write(output)),
            Self::Rows => runner.run(spread(input).write(output)),
            Self::Chain => {
                runner.run(scramble(&each(&blur(input).over(shape).edges(Edges::Wrap)), 5).write(output))
            }
            Self::Scatter => runner.run(aim(input, shape[0] * shape[1]).scatter(output)),
            Self::Stored => runner.run(scramble(input, 5).sum().store(output)),
            Self::Scan => runner.run(scramble(input, 5).prefix_sum(output)).map(|it| ((), it.1)),
            Self::Filter => runner.run(keep(input).filter(output)).map(|it| ((), it.1)),
            Self::Segments => runner.run(each(input).sum_segments(table, output)),
            Self::Sort => runner.run(sort(output)),
            Self::Least => runner.run(least(input, output)),
            Self::Custom => runner.run(INCREMENT.call().write(output)),
        }?;
        Ok((None, report))
    }

    /// Runs a job of this kind from host memory to host memory, and panics if it succeeds with a wrong answer.
    pub fn run(self, sched: &Scheduler, [height, width]: [usize; 2]) -> Result<Report, Error> {
        let (mut arrays, answer) = self.data([height, width]);
        let (value, report) = self.give(Runner::Alone(sched), [height, width], &mut arrays)?;
        let (report, output) = (report.unwrap(), value.map_or(arrays[2].clone(), |value| vec![value]));
        let wrong = output.iter().zip(&answer).position(|(ours, right)| ours != right);
        assert_eq!(wrong, None, "{self:?} on {height}x{width} is wrong\n{report}");
        let items: usize = report.devices().iter().map(|device| device.items()).sum();
        assert_eq!(items, height * width, "{report}");
        Ok(report)
    }
}

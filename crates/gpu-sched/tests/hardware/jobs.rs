//! One job of each kind, with its answer in plain Rust.

use gpu_sched::{Bins, Edges, Error, Report, Scheduler, Window, kernel};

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

pub fn noise(len: usize, seed: u64) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| random.u32(..)).collect()
}

pub fn total(values: impl IntoIterator<Item = u32>) -> u32 {
    values.into_iter().fold(0, u32::wrapping_add)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Map,
    InPlace,
    Bins,
    Reduction,
    Stencil,
    Gather,
}

impl Kind {
    pub const ALL: [Self; 6] =
        [Self::Map, Self::InPlace, Self::Bins, Self::Reduction, Self::Stencil, Self::Gather];

    /// Runs a job of this kind from host memory to host memory, and panics if it succeeds with a wrong answer.
    pub fn run(self, sched: &Scheduler, [height, width]: [usize; 2]) -> Result<Report, Error> {
        let (input, mut output) = (noise(height * width, 1), noise(height * width, 2));
        let (report, expected): (_, Vec<u32>) = match self {
            Self::Map => (
                sched.run(scramble(&input, 5).write(&mut output))?.report,
                input.iter().map(|&x| scrambled(x, 5)).collect(),
            ),
            Self::InPlace => {
                let expected = output.iter().zip(&input).map(|(&x, &by)| advanced(x, by)).collect();
                (sched.run(advance(&mut output, &input))?.report, expected)
            }
            Self::Bins => {
                output = vec![9; 16];
                (sched.run(tally(&input, &mut output))?.report, tallied(&input, 9))
            }
            Self::Reduction => {
                let done = sched.run(scramble(&input, 5).sum())?;
                output = vec![done.value];
                (done.report, vec![total(input.iter().map(|&x| scrambled(x, 5)))])
            }
            Self::Stencil => {
                let job = blur(&input).over([height, width]).edges(Edges::Wrap).write(&mut output);
                (sched.run(job)?.report, blurred(&input, width, true))
            }
            Self::Gather => {
                let (indices, table) = (input.iter().map(|x| x % 61).collect::<Vec<_>>(), noise(61, 3));
                let expected = indices.iter().map(|&at| table[at as usize]).collect();
                (sched.run(look_up(&indices, &table).write(&mut output))?.report, expected)
            }
        };
        let wrong = output.iter().zip(&expected).position(|(ours, right)| ours != right);
        assert_eq!(wrong, None, "{self:?} on {height}x{width} is wrong\n{report}");
        assert_eq!(
            report.devices().iter().map(|device| device.items()).sum::<usize>(),
            height * width,
            "{report}"
        );
        Ok(report)
    }
}

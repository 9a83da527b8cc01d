//! The workloads, data and peers of Tandem's benchmarks. Run them with `cargo xtask bench`.
//!
//! | Variable | Effect |
//! |---|---|
//! | `TANDEM_BENCH_GPU` | The device that stands for "the GPU alone". By default, the first GPU. |
//! | `TANDEM_BENCH_SHRINK` | Divides the large sizes by two to this power, to try the benchmarks out. |
//! | `TANDEM_BENCH_STARPU` | The compiler flags that find StarPU, where `pkg-config` does not. |
//! | `TANDEM_BENCH_CUB` | The program built from `peers/algorithms.cu`. By default `nvcc` builds it for each group. |
//! | `TANDEM_BENCH_CUBECL` | The program built from `peers/cubecl`. |

pub mod arrays;
pub mod ours;
pub mod peers;
pub mod programs;
pub mod work;

use std::time::{Duration, Instant};

use testkit::Result;

/// The size 2^`power`, unless the user asked for smaller ones.
pub fn size(power: u32) -> usize {
    let shrink = std::env::var("TANDEM_BENCH_SHRINK").map_or(0, |text| text.parse().expect("a whole number"));
    1 << power.saturating_sub(shrink).max(power.min(14))
}

/// The mean time of `calls` calls of `work`. Several are preceded by one that is not timed, because what the
/// first call of a short job costs depends on which contestant ran before it.
pub fn time<T>(calls: u32, mut work: impl FnMut() -> Result<T>) -> Result<Duration> {
    if calls > 1 {
        work()?;
    }
    let start = Instant::now();
    (0..calls).try_for_each(|_| work().map(drop))?;
    Ok(start.elapsed() / calls)
}

/// As [`time`], over as many calls as fill `turn`, so that one late wake-up does not decide a short job's time.
/// If the first call fills it, that is the time.
pub fn time_filling<T>(turn: Duration, mut work: impl FnMut() -> Result<T>) -> Result<Duration> {
    let first = time(1, &mut work)?;
    if first >= turn {
        return Ok(first);
    }
    let (start, mut calls) = (Instant::now(), 0);
    while calls == 0 || start.elapsed() < turn {
        let more = calls / 4 + 1;
        (0..more).try_for_each(|_| work().map(drop))?;
        calls += more;
    }
    Ok(start.elapsed() / calls)
}

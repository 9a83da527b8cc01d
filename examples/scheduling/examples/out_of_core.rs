//! A job many times larger than the memory that a device may use, streamed through it in pieces.

use anyhow::{Result, ensure};
use clap::Parser;
use examples_scheduling::progress_bar;
use gpu_sched::{Control, Scheduler, kernel};

/// The logistic map is chaotic: one wrong bit in any round gives quite another answer.
#[kernel]
fn orbit(x: &mut f32, rounds: u32) {
    for _ in 0..rounds {
        *x = 3.9 * *x * (1.0 - *x);
    }
}

#[derive(Parser)]
#[command(about = "Streams a large array through a small budget of device memory")]
struct Options {
    /// The array's size, in MiB.
    #[arg(long, default_value_t = 1024)]
    array: u32,
    /// The most memory to use on each device, in MiB.
    #[arg(long, default_value_t = 128)]
    budget: u32,
    #[arg(long, default_value_t = 200)]
    rounds: u32,
}

fn main() -> Result<()> {
    let Options { array, budget, rounds } = Options::parse();
    let sched = Scheduler::builder().memory_limit(u64::from(budget) << 20).build()?;
    let (start, len) = (|at: usize| (at % 9973 + 1) as f32 / 9974.0, (array as usize) << 18);
    let mut values = Vec::new();
    values.try_reserve_exact(len)?;
    values.extend((0..len).map(start));

    sched.warm(orbit(&mut values, rounds))?;
    let bar = progress_bar("streaming", len)?;
    let control = Control::new().progress(|now| bar.set_position(now.done as u64));
    let done = sched.run_with(orbit(&mut values, rounds), control)?;
    bar.finish_and_clear();
    println!("{array} MiB through a budget of {budget} MiB\n{}", done.report);

    let expected: Vec<f32> =
        (0..9973).map(|at| (0..rounds).fold(start(at), |x, _| 3.9 * x * (1.0 - x))).collect();
    let wrong = values.iter().zip(expected.iter().cycle()).position(|(ours, plain)| ours != plain);
    ensure!(wrong.is_none(), "element {wrong:?} is not what a plain loop gives");
    println!("every element has the bits of a plain loop");
    Ok(())
}

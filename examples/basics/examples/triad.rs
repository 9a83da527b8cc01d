//! The smallest job, `a = b + 3c`, run several times to show the split settle: `triad [ITEMS]`.

use anyhow::{Context, ensure};
use clap::Parser;
use gpu_sched::{Scheduler, kernel};

#[kernel]
fn triad(b: &f32, c: &f32, scale: f32) -> f32 {
    *b + scale * *c
}

/// Computes a = b + 3c on every device at once. TANDEM_DEVICES chooses the devices.
#[derive(Parser)]
struct Options {
    /// The length of the arrays.
    #[arg(default_value_t = 1 << 26)]
    items: usize,
}

fn main() -> anyhow::Result<()> {
    let Options { items } = Options::parse();
    let sched = Scheduler::new()?;
    let b = array(items, |i| (i % 1000) as f32 * 0.25)?;
    let c = array(items, |i| (i % 777) as f32 * 0.1)?;
    let mut a = array(items, |_| f32::NAN)?;

    // A job never waits for a driver to start or compile, so the first ones may run on the CPU alone.
    println!("First run: {}\n", sched.run(triad(&b, &c, 3.0).write(&mut a))?.report);

    sched.warm(triad(&b, &c, 3.0).write(&mut a))?;
    for _ in 0..3 {
        sched.run(triad(&b, &c, 3.0).write(&mut a))?;
    }
    a.fill(f32::NAN);
    println!("Once warm: {}\n", sched.run(triad(&b, &c, 3.0).write(&mut a))?.report);

    let wrong = (0..items).filter(|&i| a[i].to_bits() != (b[i] + 3.0 * c[i]).to_bits()).count();
    ensure!(wrong == 0, "{wrong} of {items} results differ from plain Rust's");
    println!("All {items} results have the same bits as plain Rust's.");
    Ok(())
}

fn array(len: usize, value: impl Fn(usize) -> f32) -> anyhow::Result<Vec<f32>> {
    let mut array = Vec::new();
    array.try_reserve_exact(len).with_context(|| format!("cannot hold {len} items"))?;
    array.extend((0..len).map(value));
    Ok(array)
}

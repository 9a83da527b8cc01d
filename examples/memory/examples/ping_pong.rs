//! An iterative kernel between two buffers that swap roles, with no copy and no wait until the end.
//!
//! `cargo run --release --example ping_pong [DEVICE]`

use anyhow::ensure;
use examples_memory::{Smoother, smooth, spikes};

const STEPS: usize = 200;

fn main() -> anyhow::Result<()> {
    let kernel = Smoother::from_arguments()?;
    let start = spikes(100_000);
    let (mut now, mut next) = (kernel.device.upload(&start)?, kernel.device.zeros(start.len())?);
    for _ in 0..STEPS {
        kernel.step(now.as_slice(), next.as_slice_mut())?;
        std::mem::swap(&mut now, &mut next);
    }
    let result = now.to_vec()?;

    ensure!(
        result == (0..STEPS).fold(start.clone(), |values, _| smooth(&values)),
        "the result differs from the CPU's"
    );
    println!("after {STEPS} steps a spike of {} has fallen to {}", start[0], result[0]);
    println!("{} bytes were allocated in all", kernel.device.stats().peak);
    Ok(())
}

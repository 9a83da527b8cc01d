//! A kernel that reads and writes host memory in place, with no device buffer and no copy call.
//!
//! `cargo run --release --example zero_copy [DEVICE]`

use anyhow::ensure;
use examples_memory::{Smoother, smooth, spikes};

fn main() -> anyhow::Result<()> {
    let kernel = Smoother::from_arguments()?;
    let values = spikes(1 << 22);
    let (mut input, mut out) = (kernel.device.mapped(values.len())?, kernel.device.mapped(values.len())?);

    input.host_mut()?.copy_from_slice(&values);
    kernel.step(input.as_slice(), out.as_slice_mut())?;
    let result = out.host_mut()?; // waits for the kernel

    ensure!(*result == smooth(&values), "the result differs from the CPU's");
    println!(
        "smoothed {} elements with {} bytes in device buffers",
        result.len(),
        kernel.device.stats().peak
    );
    Ok(())
}

//! A buffer that is written, frozen for its readers, and thawed for the next update, without ever being copied.
//!
//! `cargo run --release --example freeze [DEVICE]`

use anyhow::ensure;
use examples_memory::{Smoother, smooth, spikes};
use gpu_mem::{Buffer, ReadOnly};

fn main() -> anyhow::Result<()> {
    let kernel = Smoother::from_arguments()?;
    let mut expected = spikes(1 << 20);
    let (mut table, mut out) = (kernel.device.upload(&expected)?, kernel.device.zeros(expected.len())?);
    for round in 1..=3 {
        table.slice_mut(..10)?.fill(round)?;
        expected[..10].fill(round);

        // `frozen` has no `fill` or `write`, and an OpenCL kernel gets it as CL_MEM_READ_ONLY.
        let frozen: Buffer<u32, ReadOnly> = table.freeze()?;
        kernel.step(frozen.as_slice(), out.as_slice_mut())?;
        table = frozen.thaw()?;

        ensure!(out.to_vec()? == smooth(&expected), "round {round} differs from the CPU's");
        println!("round {round}: right, and still only {} allocations", kernel.device.stats().misses);
    }
    Ok(())
}

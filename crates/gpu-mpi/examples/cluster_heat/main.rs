//! A heat stencil over all ranks. Rank 0 prints a checksum, which is the same for any ranks and devices.
//!
//! `mpirun --bind-to none -n 4 target/release/examples/cluster_heat [HEIGHT WIDTH STEPS]`

mod heat;

use anyhow::{Context, Result, bail, ensure};
use gpu_mpi::Cluster;
use gpu_mpi::gpu_sched::Scheduler;

/// Up to this many cell updates, rank 0 checks the result by repeating the whole run alone.
const CHECKED: usize = 1 << 28;

fn main() -> Result<()> {
    const USAGE: &str = "usage: cluster_heat [HEIGHT WIDTH STEPS]";
    let numbers: Result<Vec<usize>, _> = std::env::args().skip(1).map(|word| word.parse()).collect();
    let [height, width, steps] = match numbers.context(USAGE)?[..] {
        [] => [1024, 128, 40],
        [height, width, steps] => [height, width, steps],
        _ => bail!(USAGE),
    };

    let cluster = Cluster::new()?;
    let checksum = heat::on_cluster(&cluster, [height, width], steps, || {})?;
    if cluster.rank() == 0 {
        if (height * width).saturating_mul(steps.max(16)) <= CHECKED {
            let expected =
                heat::alone(&Scheduler::builder().devices("cpu").build()?, [height, width], steps, || {})?;
            ensure!(
                checksum == expected,
                "the cluster gave {checksum:016x}, and one process {expected:016x}"
            );
        }
        println!("checksum {checksum:016x}");
    }
    Ok(())
}

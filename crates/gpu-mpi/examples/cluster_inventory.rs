//! Prints every rank's host, memory, cores and devices, and what each has been given.
//!
//! `mpirun --bind-to none -n 4 target/release/examples/cluster_inventory`

use anyhow::{Result, ensure};
use gpu_mpi::Cluster;

fn main() -> Result<()> {
    let cluster = Cluster::new()?;
    let inventory = cluster.inventory()?;
    let working = inventory.ranks.iter().filter(|rank| rank.devices.iter().any(|device| device.used)).count();
    ensure!(working == cluster.ranks(), "only {working} of {} ranks have a device", cluster.ranks());
    if cluster.rank() == 0 {
        println!("{inventory}");
    }
    Ok(())
}

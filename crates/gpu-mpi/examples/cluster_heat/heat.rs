//! Heat spreading through a plate, on a cluster and in one process, with the same kernels.

use gpu_mpi::gpu_sched::{self, Scheduler};
use gpu_mpi::{Cluster, Index, Window, kernel};

#[kernel]
fn initial(at: Index) -> f32 {
    ((at.x() * 7 + at.y() * 13) % 101) as f32
}

#[kernel]
fn diffuse(t: Window<f32, 1>) -> f32 {
    0.25 * (t.get(-1, 0) + t.get(1, 0) + t.get(0, -1) + t.get(0, 1))
}

/// Its sum changes with any bit of any cell, and with the cells' order.
#[kernel]
fn fingerprint(at: Index, t: &f32) -> u64 {
    (t.to_bits() as u64 + 1) * ((at.flat() as u64 * 0x9e37_79b9_7f4a_7c15) | 1)
}

/// Runs `steps` steps over all ranks, and gives the checksum. `stepped` is called after each.
pub fn on_cluster(
    cluster: &Cluster,
    shape: [usize; 2],
    steps: usize,
    mut stepped: impl FnMut(),
) -> gpu_mpi::Result<u64> {
    let (mut now, mut next) = (cluster.zeros::<f32>(shape)?, cluster.zeros::<f32>(shape)?);
    cluster.run(initial().write(&mut now))?;
    for _ in 0..steps {
        cluster.run(diffuse(&now).write(&mut next))?;
        std::mem::swap(&mut now, &mut next);
        stepped();
    }
    Ok(cluster.run(fingerprint(&now).sum())?.value)
}

/// The same in this process alone.
pub fn alone(
    sched: &Scheduler,
    shape: [usize; 2],
    steps: usize,
    mut stepped: impl FnMut(),
) -> gpu_sched::Result<u64> {
    let mut plates = [sched.zeros::<f32>(shape)?, sched.zeros::<f32>(shape)?];
    sched.run(initial().write(&mut plates[0]))?;
    for _ in 0..steps {
        let [now, next] = &mut plates;
        sched.run(diffuse(now).write(next))?;
        plates.reverse();
        stepped();
    }
    Ok(sched.run(fingerprint(&plates[0]).sum())?.value)
}

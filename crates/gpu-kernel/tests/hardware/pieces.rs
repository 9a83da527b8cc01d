//! Runs a job in seeded random pieces, each given nothing but its footprints.

use std::ops::Range;

use gpu_kernel::__runtime::Partial;
use gpu_kernel::{Error, IntoJob, Launcher};

pub fn launcher(device: &testkit::Device) -> testkit::Result<Launcher> {
    Ok(Launcher::new(&gpu_mem::Device::open(&device.name)?))
}

/// Keeps the simulator and the sanitizer to sizes that they finish.
pub fn sizes(all: &[usize]) -> impl Iterator<Item = usize> {
    all.iter().copied().filter(|&size| size < 5000 || !testkit::checked())
}

pub fn floats(seed: u64, len: usize) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| (random.f32() - 0.5) * 2f32.powi(random.i32(-8..8))).collect()
}

pub fn bits(values: &[f32]) -> &[u32] {
    bytemuck::cast_slice(values)
}

/// Seed 0 gives one piece. Pieces run in any order.
pub fn run<'a, J: IntoJob<'a>>(launcher: &Launcher, seed: u64, job: J) -> Result<J::Value, Error> {
    let task = job.into_job().into_task()?;
    let mut random = fastrand::Rng::with_seed(seed);
    let cut = |_| random.usize(..=task.items()) / task.granule() * task.granule();
    let mut cuts: Vec<usize> = (0..seed.min(3)).map(cut).chain([0, task.items()]).collect();
    cuts.sort_unstable();
    let mut pieces: Vec<Range<usize>> = cuts.windows(2).map(|pair| pair[0]..pair[1]).collect();
    random.shuffle(&mut pieces);
    let mut partial = Partial::default();
    for piece in pieces {
        // SAFETY: the piece starts on a granule, and this is the task's only user.
        unsafe { launcher.run_piece(&task, piece, &mut partial) }?;
    }
    task.finish(partial)
}

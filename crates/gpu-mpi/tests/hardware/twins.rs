//! Doing everything twice, on the cluster and in this process alone, and comparing the bits.

use gpu_mpi::bytemuck::cast_slice;
use gpu_mpi::gpu_sched::{Array, Scheduler};
use gpu_mpi::{Cluster, DistributedArray, Pod, Shape};
use testkit::Result;

pub struct Both {
    pub cluster: Cluster,
    pub sched: Scheduler,
}

pub struct Twin<T> {
    pub many: DistributedArray<T>,
    pub one: Array<T>,
}

/// Of many magnitudes, so that sums depend on their order.
pub fn float(i: usize) -> f32 {
    let mut random = fastrand::Rng::with_seed(i as u64);
    (random.f32() - 0.5) * (1 << random.u32(..12)) as f32
}

impl Both {
    pub fn twin<T: Pod + Send>(
        &self,
        shape: impl Into<Shape>,
        element: impl Fn(usize) -> T + Sync,
    ) -> Result<Twin<T>> {
        let many = self.cluster.array_from_fn(shape, &element)?;
        let one = self.sched.array_from(many.shape(), &(0..many.len()).map(element).collect::<Vec<_>>())?;
        Ok(Twin { many, one })
    }
}

impl<T: Pod> Twin<T> {
    /// Every rank checks its own part.
    pub fn check(&self, job: &str) -> Result {
        let (ours, expected) = (self.many.host_part()?, self.one.host_range(self.many.part())?);
        let differs = |(a, b): (&T, &T)| cast_slice::<T, u8>(&[*a]) != cast_slice::<T, u8>(&[*b]);
        let wrong = ours.iter().zip(expected.iter()).position(differs);
        assert!(ours.len() == expected.len() && wrong.is_none(), "{job}: at {wrong:?} of {:?}", self.many);
        Ok(())
    }
}

/// Runs a job on the twins that it reads and writes, compares what it wrote and its value, and gives the
/// cluster's report.
macro_rules! same {
    ($both:expr, [$($read:ident),*], [$($written:ident),*], $job:expr) => {{
        let expected = {
            $(let $read = &$read.one;)*
            $(let $written = &mut $written.one;)*
            $both.sched.run($job)?.value
        };
        let done = {
            $(let $read = &$read.many;)*
            $(let $written = &mut $written.many;)*
            $both.cluster.run($job)?
        };
        let bytes = gpu_mpi::bytemuck::bytes_of;
        assert_eq!(bytes(&done.value), bytes(&expected), stringify!($job));
        $($written.check(stringify!($job))?;)*
        done.report
    }};
}

pub(crate) use same;

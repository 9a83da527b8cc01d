//! The data that `peers/algorithms.cu` has too, and what the groups share.

use benchmarks::ours;
use gpu_sched::{Index, Scheduler, kernel, kernel_fn};
use testkit::{Figure, Group, Result};

pub const TANDEM: &str = "Tandem";
pub const CALLS: u32 = 3;

/// No two numbers have the same.
#[kernel_fn]
pub fn hashed(at: u32) -> u32 {
    let x = (at ^ at >> 15).wrapping_mul(0x2c1b_3c6d);
    let x = (x ^ x >> 12).wrapping_mul(0x297a_2d39);
    x ^ x >> 15
}

/// From -1 to 1, in steps of 2^-23.
#[kernel_fn]
pub fn charge(key: u32) -> f32 {
    (hashed(key) >> 8) as f32 / 8_388_608.0 - 1.0
}

#[kernel]
pub fn key(at: Index) -> u32 {
    hashed(at.flat() as u32)
}

#[kernel]
pub fn value(key: &u32) -> f32 {
    charge(*key)
}

#[kernel]
pub fn low(key: &u32) -> Option<u32> {
    (*key < 1 << 31).then_some(*key)
}

pub fn ensure(holds: bool, what: &str) -> Result {
    if holds { Ok(()) } else { Err(format!("{what} is wrong").into()) }
}

/// A scheduler with only the GPU, or else `None` once the group is marked as not run.
pub fn on_gpu(group: &mut Group, what: &str) -> Result<Option<Scheduler>> {
    match ours::gpu() {
        Ok(device) => Ok(Some(Scheduler::builder().devices(&device).build()?)),
        Err(why) => {
            group.at_least(what, Figure::NotRun(why), 0.0);
            Ok(None)
        }
    }
}

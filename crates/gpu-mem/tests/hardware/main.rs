//! The contract that the host, CUDA and OpenCL all keep.

mod buffers;
#[cfg(feature = "dlpack")]
mod dlpack;
mod ecosystem;
mod faults;
mod host_memory;
mod kernel;
mod model;
mod ordering;
mod pools;
mod transfers;

use std::process::ExitCode;

use gpu_mem::Device;
use testkit::{On, Result, Suite, Test};

fn main() -> ExitCode {
    let mut suite = Suite::new();
    buffers::register(&mut suite);
    #[cfg(feature = "dlpack")]
    dlpack::register(&mut suite);
    ecosystem::register(&mut suite);
    faults::register(&mut suite);
    host_memory::register(&mut suite);
    model::register(&mut suite);
    ordering::register(&mut suite);
    pools::register(&mut suite);
    transfers::register(&mut suite);
    let outcome = suite.run();
    OPEN.lock().unwrap().clear();
    outcome
}

/// Keeps each driver's context between tests, as starting one takes longer than most of them.
static OPEN: std::sync::Mutex<Vec<Device>> = std::sync::Mutex::new(Vec::new());

/// A device with pools of its own, so that no test sees another's blocks.
fn fresh(name: &str) -> Result<Device> {
    OPEN.lock().unwrap().push(Device::open(name)?);
    Ok(Device::builder().open(name)?)
}

fn each<'a>(suite: &'a mut Suite, on: On, name: &str, test: fn(&Device) -> Result) -> &'a mut Test {
    suite.each(on, name, move |found| test(&fresh(&found.name)?))
}

/// `len` values in which no short stretch repeats.
fn pattern(len: usize, seed: u32) -> Vec<u32> {
    (0..len as u32).map(|i| (i ^ seed).wrapping_mul(2_654_435_761)).collect()
}

/// Like `assert_eq!`, but prints the first difference and not millions of elements.
#[track_caller]
fn assert_same<T: PartialEq + std::fmt::Debug>(found: &[T], expected: &[T]) {
    assert_eq!(found.len(), expected.len());
    if found != expected {
        let at = found.iter().zip(expected).position(|(a, b)| a != b).unwrap();
        panic!("element {at} of {} is {:?}, not {:?}", found.len(), found[at], expected[at]);
    }
}

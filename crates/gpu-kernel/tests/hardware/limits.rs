//! Big constants, deep helpers and long expressions run, and what a device has no room for is refused at once.

use gpu_kernel::{Error, Launcher, kernel, kernel_fn};
use gpu_mem::faults::{Call, Faults};
use testkit::{Device, Need, On, Result, Suite};

use crate::pieces::launcher;

const fn squares<const N: usize>(from: u32) -> [u32; N] {
    let (mut table, mut at) = ([0; N], 0);
    while at < N {
        table[at] = (from + at as u32).wrapping_mul(at as u32);
        at += 1;
    }
    table
}

static BIG: [u32; 20_000] = squares(1);
static OTHER: [u32; 5000] = squares(2);
static SMALL: [u32; 16] = squares(3);

#[kernel_fn]
fn big(at: u32) -> u32 {
    BIG[at as usize]
}

#[kernel]
pub fn look_up(at: &u32) -> u32 {
    big(*at) ^ SMALL[*at as usize % 16]
}

#[kernel_fn]
pub fn mix(a: u32, b: u32) -> u32 {
    OTHER[a as usize % 5000] ^ b
}

fn big_constants(device: &Device) -> Result {
    let (launcher, at) = (launcher(device)?, Vec::from_iter((0..4096).map(|n| n * 37 % 20_000)));
    let (mut out, mut expected) =
        (vec![0; 4096], Vec::from_iter(at.iter().map(|&at| BIG[at as usize] ^ SMALL[at as usize % 16])));
    launcher.run(look_up(&at).write(&mut out))?;
    assert_eq!(out, expected);
    while expected.len() > 1 {
        expected = expected.chunks(2).map(|pair| OTHER[pair[0] as usize % 5000] ^ pair[1]).collect();
    }
    assert_eq!(launcher.run(look_up(&at).reduce::<mix>(0))?, expected[0]);
    assert!(matches!(launcher.run(look_up(&[0, 20_000]).sum()), Err(Error::Item { item: 1, .. })));
    Ok(())
}

macro_rules! levels {
    ($($name:ident $below:ident)*) => {$(
        #[kernel_fn]
        fn $name(x: u32) -> u32 {
            $below($below(x) ^ 5) + 1
        }
    )*};
}

#[kernel_fn]
fn l0(x: u32) -> u32 {
    (x ^ x >> 7) * 9 + (x ^ x >> 3) * 5 + (x ^ x >> 11) * 3 + (x ^ x >> 13) * 7 + (x ^ x >> 17) * 11
}

#[kernel_fn]
fn l1(x: u32) -> u32 {
    l0(l0(l0(l0(l0(l0(l0(l0(l0(l0(l0(l0(l0(l0(l0(l0(x))))))))))))))))
}

#[kernel_fn]
fn l2(x: u32) -> u32 {
    l1(l1(l1(l1(l1(l1(l1(l1(x))))))))
}

levels!(l3 l2);

#[kernel]
pub fn deep(x: &u32) -> u32 {
    l3(*x)
}

fn long_helpers(device: &Device) -> Result {
    let step = |x: u32, _| {
        let terms =
            [(7, 9), (3, 5), (11, 3), (13, 7), (17, 11)].map(|(by, times)| (x ^ x >> by).wrapping_mul(times));
        terms.into_iter().fold(0, u32::wrapping_add)
    };
    let half = |x| (0..128).fold(x, step);
    let mut out = [0; 3];
    launcher(device)?.run(deep(&[1, 2, 3]).write(&mut out))?;
    assert_eq!(out, [1, 2, 3].map(|x| half(half(x) ^ 5).wrapping_add(1)));
    Ok(())
}

#[kernel]
fn pick<const N: usize>(at: &u32, values: [u32; N]) -> u32 {
    values[*at as usize]
}

#[kernel]
fn scratch<const N: usize>(at: &u32) -> u32 {
    let mut values = [0u32; N];
    values[*at as usize] = 1;
    values[0]
}

fn refusals(device: &Device) -> Result {
    let faults = Faults::new();
    let launcher = Launcher::new(&gpu_mem::Device::builder().faults(&faults).open(&device.name)?);
    let reason = |result| match result {
        Err(Error::Unsupported { reason, .. }) => reason,
        other => panic!("expected a refusal, got {other:?}"),
    };
    let values = reason(launcher.run(pick(&[0], [0; 10_000]).sum()));
    assert!(values.contains("its arguments take 40") && values.contains("has room for"), "{values}");
    let variables = reason(launcher.run(scratch::<140_000>(&[0]).sum()));
    assert!(variables.contains("variables take 56") && variables.contains("524288"), "{variables}");
    assert_eq!(faults.calls(Call::Compile), 0);
    assert_eq!(launcher.run(pick(&[99], [3; 100]).sum())?, 3);
    Ok(())
}

pub fn register(suite: &mut Suite) {
    suite.each(On::All, "limits::big_constants", big_constants);
    suite.each(On::All, "limits::long_helpers", long_helpers).needs(Need::Unchecked);
    suite.each(On::Accelerators, "limits::refusals", refusals);
}

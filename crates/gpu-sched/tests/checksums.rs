//! The same bits on every processor and system: checksums that were taken on x86-64, in each of the CPU's loops.
//!
//! The other tests say that these results are right. If one is corrected, its checksum changes here.

use gpu_sched::__private::lang::CpuLoop;
use gpu_sched::{Bins, Error, Index, Row, Scheduler, each, kernel, matmul, random, sum_over};

const CHECKSUMS: [u32; 7] =
    [0x9186_8d00, 0xae6e_a8c4, 0x183c_75e0, 0xfce1_bd17, 0x8772_2f95, 0xcd0f_ece1, 0x05fe_0e4d];
const LEN: usize = 30_000;

/// Of many magnitudes, down to denormals.
#[kernel]
fn input(at: Index) -> f32 {
    let [x, y, ..] = random::normal_f32x4(1, at.flat() as u64, 0);
    x * (-y * y * 12.0).exp2() * 50.0
}

#[kernel]
fn single(x: &f32) -> [f32; 8] {
    let (x, size) = (*x, x.abs());
    [
        x.exp(),
        size.ln(),
        x.sin(),
        x.tan(),
        size.powf(1.7),
        x.atan2(0.3),
        size.sqrt() / 3.0,
        x.mul_add(x, -1.0).min(x.tanh()),
    ]
}

#[kernel]
fn double(x: &f32) -> [f64; 5] {
    let x = f64::from(*x) / 3.0;
    [x.exp(), x.abs().ln_1p(), x.cos(), x.cbrt(), (x * 1e9) as i32 as f64]
}

#[kernel]
fn norm(row: Row<f32>) -> f32 {
    sum_over(0..row.len(), |j| row[j] * row[j])
}

#[kernel]
fn deposit(at: Index, x: &f32, bins: Bins<f32>) {
    bins.add(at.flat() % 97, *x);
}

fn checksum<T: gpu_sched::Pod>(values: &[T]) -> u32 {
    let bytes: &[u8] = gpu_sched::bytemuck::cast_slice(values);
    bytes.iter().fold(0x811c_9dc5, |sum, &byte| (sum ^ u32::from(byte)).wrapping_mul(0x100_0193))
}

fn checksums(sched: &Scheduler) -> Result<[u32; 7], Error> {
    let (mut x, mut prefixes, mut bins) = (sched.collect(input().over(LEN))?, vec![0.0; LEN], [0.0; 97]);
    sched.run(each(&x).prefix_sum(&mut prefixes))?;
    sched.run(deposit(&x, &mut bins))?;
    let math = [checksum(&sched.collect(single(&x))?.host()?), checksum(&sched.collect(double(&x))?.host()?)];
    let totals = [sched.run(each(&x).sum())?.value, sched.run(each(&x).min())?.value];
    x.reshape([300, 100])?;
    let (other, mut product) = (sched.collect(input().over([100, 21]))?, sched.zeros([300, 21])?);
    sched.run(matmul(&x, &other).write(&mut product))?;
    let [norms, product] = [checksum(&sched.collect(norm(&x))?.host()?), checksum(&product.host()?)];
    Ok([math[0], math[1], checksum(&totals), checksum(&prefixes), checksum(&bins), norms, product])
}

#[test]
fn math_reductions_scans_bins_and_products_have_the_bits_of_x86() -> Result<(), Error> {
    let sched = Scheduler::builder().devices("cpu").threads(1).cost_cache(None).build()?;
    for way in CpuLoop::available() {
        assert_eq!(way.during(|| checksums(&sched))?, CHECKSUMS, "{way:?}");
    }
    Ok(())
}

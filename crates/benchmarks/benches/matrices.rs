//! Products and transposes of resident matrices: on a GPU beside cuBLAS, and on the CPU beside faer.

use std::process::ExitCode;
use std::time::Duration;

use benchmarks::peers::external::External;
use benchmarks::{ours, size, time};
use faer::{Accum, MatMut, MatRef, Par};
use gpu_sched::{Array, Index, Scheduler, kernel, matmul, transpose};
use testkit::{Bench, Figure, Group, Result};

const TANDEM: &str = "Tandem";

/// Small integers, so that every order of adding gives the same.
#[kernel]
fn element(at: Index) -> f32 {
    ((at.flat() as u32).wrapping_mul(2_654_435_761) >> 28) as f32 - 7.0
}

/// Counts the wrong elements among every 4,099th.
#[kernel]
fn is_wrong(at: Index, a: &[f32], out: &[f32], side: usize, is_product: bool) -> bool {
    let (row, column) = (4099 * at.flat() / side, 4099 * at.flat() % side);
    let product = (0..side).map(|k| a[row * side + k] * a[k * side + column]).sum::<f32>();
    out[row * side + column] != if is_product { product } else { a[column * side + row] }
}

/// Times some work that fills `out`, and checks it.
fn checked(
    sched: &Scheduler,
    a: &Array<f32>,
    out: &mut Array<f32>,
    is_product: bool,
    mut work: impl FnMut(&mut Array<f32>) -> Result,
) -> Result<Duration> {
    out.fill(f32::NAN)?;
    let took = time(3, || work(out))?;
    let check = is_wrong(a, out, a.len().isqrt(), is_product).over(a.len().div_ceil(4099));
    if sched.run(check.count())?.value == 0 { Ok(took) } else { Err("the result is wrong".into()) }
}

fn on_gpu(group: &mut Group) -> Result {
    let sched = match ours::gpu() {
        Ok(device) => Scheduler::builder().devices(&device).build()?,
        Err(why) => {
            group.at_least("Matrices: over cuBLAS", Figure::NotRun(why), 0.0);
            return Ok(());
        }
    };
    let side = size(24).isqrt();
    for (work, side, target) in
        [("matmul", side, 0.8), ("matmul", side - side / 43, 0.8), ("transpose", 4 * side, 0.95)]
    {
        let (a, mut out) = (sched.collect(element().over([side; 2]))?, sched.zeros([side; 2])?);
        let ours = |out: &mut Array<f32>| {
            let done = if work == "matmul" {
                sched.run(matmul(&a, &a).write(out))
            } else {
                sched.run(transpose(&a).write(out))
            };
            Ok(done.map(drop)?)
        };
        let title = format!("`{work}` of {side}² `f32`, GPU only");
        let times = group
            .race(&title, &mut out)
            .warm_ups(3)
            .enter_timed(TANDEM, |out| checked(&sched, &a, out, work == "matmul", ours))
            .enter_with("cuBLAS", External::cublas(side).and_then(External::ready), |peer, _| {
                peer.run_named(work)
            })
            .run();
        group.at_least(&format!("{title}: over cuBLAS"), times.speedup(TANDEM, "cuBLAS"), target);
    }
    Ok(())
}

fn on_cpu(group: &mut Group) -> Result {
    let (sched, side) = (Scheduler::builder().devices("cpu").build()?, size(24).isqrt());
    let (a, mut out) = (sched.collect(element().over([side; 2]))?, sched.zeros([side; 2])?);
    let faer = |out: &mut Array<f32>| {
        let (a, mut out) = (a.host()?, out.host_mut()?);
        let (a, out) = (
            MatRef::from_row_major_slice(&a, side, side),
            MatMut::from_row_major_slice_mut(&mut out, side, side),
        );
        faer::linalg::matmul::matmul(out, Accum::Replace, a, a, 1.0, Par::rayon(0));
        Ok(())
    };
    let title = format!("`matmul` of {side}² `f32`, CPU only");
    let times = group
        .race(&title, &mut out)
        .enter_timed(TANDEM, |out| {
            checked(&sched, &a, out, true, |out| Ok(sched.run(matmul(&a, &a).write(out)).map(drop)?))
        })
        .enter_timed("faer", |out| checked(&sched, &a, out, true, faer))
        .run();
    group.at_least(&format!("{title}: over faer"), times.speedup(TANDEM, "faer"), 0.85);
    Ok(())
}

fn main() -> ExitCode {
    let mut bench = Bench::new("matrices");
    bench.group("matrices::gpu", on_gpu);
    bench.group("matrices::cpu", on_cpu);
    bench.finish()
}

//! Windows on grids of their own and on boxes, and the halos that they need.

use fastrand::Rng;
use gpu_sched::__private::lang::CpuLoop;
use gpu_sched::{Edges, Scheduler, Window, kernel, kernel_fn};
use testkit::{On, Result, Suite};

use crate::jobs::noise;
use crate::{beside_cpu, builder};

pub fn register(suite: &mut Suite) {
    suite.once("grids::match_plain_loops_in_every_cpu_loop", || {
        let sched = builder().devices("cpu").threads(1).build()?;
        CpuLoop::available()
            .try_for_each(|way| way.during(|| (0..300).try_for_each(|seed| check(&sched, seed, seed))))
    });
    suite.each(On::Accelerators, "grids::match_plain_loops", on_a_device).timeout(300);
    suite.each(On::Accelerators, "grids::a_halo_is_as_wide_as_the_offsets", halos);
    suite.once("grids::a_grid_that_does_not_fit_is_refused", refusals);
}

/// Lopsided, so that the halo differs between axes and between their ends.
const OFFSETS: [[i32; 3]; 5] = [[0, 0, 0], [-2, 0, 0], [1, -1, 0], [0, 0, 2], [2, -2, 1]];

#[kernel]
fn gather(w: Window<u32, 2>) -> u32 {
    w.get(0, 0) + 3 * w.get(-2, 0) + 9 * w.get(1, -1) + 27 * w.get3(0, 0, 2) + 81 * w.get3(2, -2, 1)
}

fn edge(at: i64, len: usize, edges: Edges<u32>) -> Option<usize> {
    let (len, mut at) = (len as i64, at);
    while !(0..len).contains(&at) {
        at = match edges {
            Edges::Constant(_) => return None,
            Edges::Wrap => at - len * at.signum(),
            Edges::Mirror if len > 1 => {
                if at < 0 {
                    -at
                } else {
                    2 * (len - 1) - at
                }
            }
            _ => at.clamp(0, len - 1),
        };
    }
    Some(at as usize)
}

fn on_a_device(device: &testkit::Device) -> Result {
    let seeds = if testkit::checked() { 1 } else { 6 };
    for (shares, budget) in [([0.0, 1.0], u64::MAX), ([1.0, 2.0], u64::MAX), ([1.0, 2.0], 1 << 18)] {
        let sched = beside_cpu(device, shares).memory_limit(budget).build()?;
        (0..12)
            .try_for_each(|style| (0..seeds).try_for_each(|seed| check(&sched, style, 12 * seed + style)))?;
    }
    Ok(())
}

/// Jobs of one `style` share their device code.
fn check(sched: &Scheduler, style: u64, seed: u64) -> Result {
    let (mut styles, mut random) = (Rng::with_seed(style), Rng::with_seed(seed));
    let edges = [Edges::Clamp, Edges::Wrap, Edges::Mirror, Edges::Constant(77)][style as usize % 4];
    let (step, repeat) = [(1, 1), (2, 1), (1, 2), (3, 2)][(style as usize / 4 + style as usize) % 4];
    let is_flat = [0, 1, 2].map(|axis| styles.u8(..3 + 3 * axis) == 0);
    let job = [0, 1, 2].map(|axis| if is_flat[axis] { 1 } else { random.usize(2..[9, 22, 50][axis]) });
    let (is_own_grid, is_box) = ((step, repeat) != (1, 1) || styles.bool(), styles.bool());
    let origin = job.map(|len| if is_own_grid && len > 1 { random.usize(..3) } else { 0 });
    // The last centre lies up to the radius beyond the grid.
    let grid = [0, 1, 2].map(|axis| match is_own_grid && (job[axis] > 1 || styles.bool()) {
        true => (origin[axis] + (job[axis] - 1) * step / repeat + random.usize(..5)).max(3) - 1,
        false => job[axis],
    });
    let margin = if is_box { [1, 2, 3] } else { [0; 3] };
    let whole = [0, 1, 2].map(|axis| grid[axis] + 2 * margin[axis]);
    let values = noise(whole.iter().product(), seed);
    let (array, mut out) = (sched.array_from(whole, &values)?, sched.zeros(job)?);
    let view = array.view([0, 1, 2].map(|axis| margin[axis]..margin[axis] + grid[axis]))?;
    let mut call = gather(&view).edges(edges);
    if is_own_grid {
        call = call.step_of("w", step).repeat_of("w", repeat).origin_of("w", origin);
    }
    sched.run(call.write(&mut out))?;

    let item = |flat: usize| {
        let at = [flat / job[2] / job[1], flat / job[2] % job[1], flat % job[2]];
        let read = |offset: [i32; 3]| {
            let along = |axis: usize| {
                let centre = (origin[axis] + at[axis] * step / repeat) as i64;
                Some(margin[axis] + edge(centre + i64::from(offset[2 - axis]), grid[axis], edges)?)
            };
            Some(values[(along(0)? * whole[1] + along(1)?) * whole[2] + along(2)?])
        };
        OFFSETS
            .into_iter()
            .rfold(0u32, |sum, offset| sum.wrapping_mul(3).wrapping_add(read(offset).unwrap_or(77)))
    };
    let wrong = out.host()?.iter().enumerate().position(|(flat, &ours)| ours != item(flat));
    assert_eq!(wrong, None, "seed {seed}: {job:?} on {grid:?} from {origin:?} by {step}/{repeat}, {edges:?}");
    Ok(())
}

#[kernel_fn]
fn along_a_row(w: Window<u32, 2>) -> u32 {
    (-2..=2).map(|dx| w.get(dx, 0)).sum()
}

#[kernel]
fn horizontal(w: Window<u32, 2>) -> u32 {
    along_a_row(w)
}

#[kernel]
fn downwards(w: Window<u32, 2>) -> u32 {
    w.get(0, 0) + w.get(0, 1)
}

#[kernel]
fn anywhere(w: Window<u32, 2>) -> u32 {
    w.get(0, (w.get(0, 0) % 5) as i32 - 2)
}

fn halos(device: &testkit::Device) -> Result {
    let (sched, shape) = (beside_cpu(device, [1.0, 2.0]).build()?, [100, 37]);
    let (mut now, mut next) = (sched.array_from(shape, &noise(3700, 1))?, sched.zeros(shape)?);
    let mut rows_moved = |kernel: usize| -> Result<[u64; 2]> {
        let mut moved = [0; 2];
        for _ in 0..3 {
            let job = match kernel {
                0 => horizontal(&now).write(&mut next),
                1 => downwards(&now).write(&mut next),
                _ => anywhere(&now).write(&mut next),
            };
            let report = sched.run(job)?.report;
            moved = [report.devices()[1].uploaded(), report.devices()[1].downloaded()];
            std::mem::swap(&mut now, &mut next);
        }
        assert!(moved.iter().all(|bytes| bytes % (4 * 37) == 0), "{moved:?}");
        Ok(moved.map(|bytes| bytes / (4 * 37)))
    };
    assert_eq!([rows_moved(0)?, rows_moved(1)?, rows_moved(2)?], [[0, 0], [0, 1], [2, 2]]);
    Ok(())
}

fn refusals() -> Result {
    let sched = builder().devices("cpu").build()?;
    let (grid, mut out) = (sched.zeros([8, 8])?, sched.zeros([8, 8])?);
    let calls = [
        (
            gather(&grid).step_of("w", 2),
            "has 8 columns, but where the destination gives [8, 8] the last item looks around column 14",
        ),
        (gather(&grid).origin_of("w", [3, 0]), "looks around row 10"),
        (gather(&grid).origin_of("w", 1), "has the origin [1], but the destination gives [8, 8]"),
        (gather(&grid).repeat_of("w", 0), "a step or a repeat of 0"),
        (gather(&grid).step_of("v", 1), "no window called `v`"),
        (gather(&[0; 17]).repeat_of("w", 2), "has 17 elements, which are not [4, 4]"),
    ];
    for (call, expected) in calls {
        let error = sched.run(call.write(&mut out)).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
    let error = sched.run(gather(&grid).step_of("w", 2).sum()).unwrap_err().to_string();
    assert!(error.contains("needs a shape"), "{error}");

    let (line, is_noted) =
        (sched.zeros(8)?, |report: gpu_sched::Report| report.to_string().contains("along an axis"));
    assert!(is_noted(sched.run(downwards(&line).sum())?.report));
    assert!(
        !is_noted(sched.run(horizontal(&line).sum())?.report)
            && !is_noted(sched.run(downwards(&grid).sum())?.report)
    );
    Ok(())
}

//! Every kind of job gives one process's bits, on any ranks and devices.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use gpu_mpi::custom::{Custom, Quantity, Source, Use};
use gpu_mpi::gpu_sched::Scheduler;
use gpu_mpi::mpi::topology::{Communicator, SimpleCommunicator};
use gpu_mpi::{Bins, Edges, Index, Ragged, Row, RowMut, Shape, Window, each, kernel, kernel_fn};
use testkit::{Need, Result, Suite};

use crate::algorithms::{float_bins, matrices, offsets, scans, segments, sorts};
use crate::launch;
use crate::twins::{Both, float, same};

#[kernel]
fn shift(at: Index, x: &f32, table: &[f32], y: &mut f32) {
    *y = *y * 0.5 + *x * table[(at.x() + 3 * at.y()) % table.len()] + at.flat() as f32;
}

#[kernel]
fn blur(w: Window<f32, 2>, count: &mut u32) -> f32 {
    *count += 1;
    0.3 * w.get3(-2, -2, -2) + 0.2 * w.get3(2, 2, 2) + 0.1 * w.get3(1, -1, 0) + 0.4 * w.get3(0, 1, -1)
}

#[kernel]
fn rise(w: Window<f32, 1>) -> f32 {
    w.get(0, 1) - w.get(0, -1)
}

#[kernel]
pub fn numbered(at: Index) -> [u32; 2] {
    [2 * at.flat() as u32 + 1, at.flat() as u32]
}

/// Neither commutes nor associates, so any other tree gives another value.
#[kernel_fn]
pub fn tangle(left: [u32; 2], right: [u32; 2]) -> [u32; 2] {
    [left[0] * 3 + right[1], left[1] * 5 + (right[0] ^ 9)]
}

#[kernel]
fn tally(w: Window<f32, 1>, counts: Bins<u32>, sums: Bins<i64>) {
    let bin = w.get(0, 1).abs() as usize % 7;
    counts.add(bin, 1);
    sums.add(bin, w.get(0, -1) as i64);
}

#[kernel]
fn scan(from: Row<f32>, mut to: RowMut<f32>) -> f32 {
    let mut sum = 0.0;
    for j in 0..from.len() {
        sum += from[j];
        to[j] += sum;
    }
    sum
}

pub fn register(suite: &mut Suite) {
    launch::program(suite, "jobs", |world, devices| {
        let uneven = &[2.0, 3.0, 1.0, 0.0, 4.0][..world.size() as usize];
        let both = both(world, devices, uneven)?;
        [maps, stencils, grids, chains, residence, reductions, bins, scatters, rows, transfers]
            .iter()
            .chain(&[scans, segments, offsets, sorts, float_bins, matrices])
            .try_for_each(|check| check(&both))?;
        let on_cpu = self::both(world, "cpu", uneven)?;
        custom(&on_cpu)?;
        overlap(&on_cpu)
    });
    for ranks in [1, 2, 3, 5] {
        launch::test(suite, &format!("jobs::same_bits_on_{ranks}_ranks"), move || {
            let all = testkit::accelerators();
            let (first, last) = (&all[0].name, &all[all.len() - 1].name);
            let lists =
                [first.clone(), "cpu".into(), format!("cpu,{last}"), "cpu".into(), format!("{first},cpu")];
            launch::passes("jobs", &lists[..ranks])
        })
        .needs(Need::Accelerators(1));
    }
    launch::test(suite, "jobs::same_bits_on_4_cpu_ranks", || launch::passes("jobs", &["cpu"; 4]));
}

fn both(world: &SimpleCommunicator, devices: &str, shares: &[f64]) -> Result<Both> {
    let cluster = launch::on(devices).shares(shares).adopt(world)?;
    Ok(Both { cluster, sched: Scheduler::builder().devices("cpu").threads(1).build()? })
}

/// With 2 rows there are more ranks than rows, and with 7 a halo spans several ranks.
const GRIDS: [[usize; 2]; 4] = [[61, 9], [7, 5], [2, 33], [0, 4]];

fn maps(both: &Both) -> Result {
    let (plain, table) = ((0..13).map(float).collect::<Vec<_>>(), both.twin(11, float)?);
    for shape in GRIDS {
        let (x, mut y) = (both.twin(shape, float)?, both.twin(shape, |i| float(i + 1))?);
        let report = same!(both, [x], [y], shift(x, &plain, y));
        assert_eq!((report.range(), report.sent(), report.received()), (y.many.part(), 0, 0));
        same!(both, [x, table], [y], shift(x, table, y));
        // A flat array is not cut on rows, and a plain one is not cut at all.
        let (flat, whole) = (both.twin(x.many.len(), float)?, x.one.to_vec()?);
        same!(both, [flat], [y], shift(flat, &plain, y));
        same!(both, [], [y], shift(&whole, &plain, y));
    }
    Ok(())
}

fn stencils(both: &Both) -> Result {
    for shape in GRIDS.map(Shape::from).into_iter().chain([97.into(), [31, 3, 4].into(), [1, 9, 4].into()]) {
        let (mut now, mut next) = (both.twin(shape, float)?, both.twin(shape, |_| 0.0f32)?);
        // It is cut differently from the results, so some of what is written has to travel.
        let mut count = both.twin(now.many.len(), |_| 0u32)?;
        for edges in [Edges::Clamp, Edges::Wrap, Edges::Mirror, Edges::Constant(2.5)] {
            same!(both, [now], [next, count], blur(now, count).edges(edges).write(next));
            std::mem::swap(&mut now, &mut next);
        }
    }
    Ok(())
}

fn grids(both: &Both) -> Result {
    for [height, width] in GRIDS {
        let (mut fine, mut coarse) =
            (both.twin([2 * height, 2 * width], float)?, both.twin([height, width], float)?);
        same!(both, [fine], [coarse], rise(fine).step_of("w", 2).write(coarse));
        same!(both, [coarse], [fine], rise(coarse).repeat_of("w", 2).edges(Edges::Wrap).write(fine));
        same!(both, [fine], [coarse], rise(fine).origin_of("w", [height / 2, 1]).write(coarse));
    }
    Ok(())
}

#[kernel]
fn aim(x: &f32, len: usize) -> Option<(usize, f32)> {
    (*x > 0.0).then_some((x.to_bits() as usize % len, *x))
}

fn scatters(both: &Both) -> Result {
    for shape in GRIDS {
        let (x, mut out) = (both.twin(shape, float)?, both.twin(29, float)?);
        same!(both, [x], [out], aim(x, 29).scatter(out));
    }
    Ok(())
}

#[kernel]
fn times(a: &f32, b: &f32) -> f32 {
    *a * *b
}

fn chains(both: &Both) -> Result {
    for shape in GRIDS {
        let (x, mut out) = (both.twin(shape, float)?, both.twin(shape, |_| 0.0f32)?);
        let alone = same!(both, [x], [out], rise(x).edges(Edges::Wrap).write(out));
        let squares = Vec::from_iter(out.one.to_vec()?.iter().map(|slope| slope * slope));
        let chained = same!(
            both,
            [x],
            [out],
            times(&rise(x).edges(Edges::Wrap), &rise(x).edges(Edges::Wrap)).write(out)
        );
        assert_eq!(out.one.to_vec()?, squares);
        // Both links read one array, whose halo travels once.
        assert_eq!(chained.received(), alone.received());
        same!(both, [x], [], times(&each(x), &rise(x)).sum());
    }
    Ok(())
}

/// Between steps, only halo rows cross the network or a device's bus.
fn residence(both: &Both) -> Result {
    let (cluster, shape, row) = (&both.cluster, [200, 16], 16 * 4);
    let (mut now, mut next) = (cluster.array_from_fn(shape, float)?, cluster.zeros::<f32>(shape)?);
    cluster.scheduler().warm(rise(&now).write(&mut next))?;
    let part = now.part();
    let neighbours =
        if part.is_empty() { 0 } else { u64::from(part.start > 0) + u64::from(part.end < now.len()) };
    for step in 0..4 {
        let report = cluster.run(rise(&now).write(&mut next))?.report;
        std::mem::swap(&mut now, &mut next);
        assert_eq!((report.sent(), report.received()), (neighbours * row, neighbours * row), "{report}");
        assert_eq!(report.runs().len() as u64, neighbours + u64::from(!part.is_empty()), "{report}");
        for device in report.runs().iter().take(1).flat_map(|interior| interior.devices()) {
            assert!(device.items() > 0, "{report}");
            assert!(step == 0 || device.uploaded() + device.downloaded() <= 6 * row, "{report}");
        }
    }
    Ok(())
}

fn reductions(both: &Both) -> Result {
    for shape in GRIDS {
        let x = both.twin(shape, float)?;
        same!(both, [x], [], rise(x).sum());
        same!(both, [x], [], rise(x).edges(Edges::Wrap).sum());
        let mut total = both.twin(1, float)?;
        same!(both, [x], [total], rise(x).sum().store(total));
        let lowest = x.one.to_vec()?.into_iter().enumerate().min_by(|a, b| a.1.total_cmp(&b.1));
        assert_eq!(both.cluster.run(each(&x.many).argmin())?.value, lowest);
    }
    for items in [0, 1, 3, 4099] {
        same!(both, [], [], numbered().over(items).reduce::<tangle>([7, 7]));
    }
    Ok(())
}

fn bins(both: &Both) -> Result {
    for shape in GRIDS {
        let x = both.twin(shape, float)?;
        let (mut counts, mut sums) = (both.twin(7, |i| u32::MAX - i as u32)?, both.twin(7, |i| i as i64)?);
        same!(both, [x], [counts, sums], tally(x, counts, sums));

        let (mut ours, mut expected) = (([3u32; 7], vec![-5i64; 7]), ([3u32; 7], vec![-5i64; 7]));
        both.cluster.run(tally(&x.many, &mut ours.0, &mut ours.1))?;
        both.sched.run(tally(&x.one, &mut expected.0, &mut expected.1))?;
        assert_eq!(ours, expected);
    }
    Ok(())
}

fn rows(both: &Both) -> Result {
    let (from, mut to) = (both.twin([23, 6], float)?, both.twin(23 * 6, float)?);
    let mut sums = both.twin(23, |_| 0.0f32)?;
    same!(both, [from], [to, sums], scan(from, to).write(sums));
    let offsets: Vec<usize> = (0..=23).map(|row| row * row / 4 / 3 * 3).collect();
    same!(
        both,
        [from],
        [to, sums],
        scan(&Ragged::new(from, &offsets)?, &mut Ragged::new_mut(to, &offsets)?).write(sums)
    );
    Ok(())
}

fn transfers(both: &Both) -> Result {
    let cluster = &both.cluster;
    for shape in GRIDS {
        let (values, root): (Vec<_>, _) =
            ((0..shape[0] * shape[1]).map(float).collect(), cluster.ranks() - 1);
        let mut array =
            cluster.scatter(shape, root, if cluster.rank() == root { &values[..] } else { &[] })?;
        assert_eq!(*array.host_part()?, values[array.part()]);
        array.host_part_mut()?.iter_mut().for_each(|value| *value = -*value);
        let negated = values.iter().map(|value| -value).collect();
        assert_eq!(cluster.gather(&array, 0)?, (cluster.rank() == 0).then_some(negated));
    }
    Ok(())
}

/// A hand-written kernel is cut on whole work-groups, and is told its place in the whole arrays.
fn custom(both: &Both) -> Result {
    let declared = Custom::declare("behind", Source::new()).array::<u32>("x", Use::Window(1));
    let declared = declared.array::<u32>("y", Use::Write).work_group(8).cpu(|piece| {
        let (x, start) = (piece.read::<u32>("x")?, piece.number(Quantity::Start("x"))?);
        let len = piece.number(Quantity::Len("x"))?;
        for (item, y) in piece.range().zip(piece.write::<u32>("y")?) {
            *y = x[item.saturating_sub(1) - start] + (len + piece.range().start % 8) as u32;
        }
        Ok(())
    });
    // SAFETY: it has only the CPU version, which is safe code.
    let behind = unsafe { declared.build() }?;
    let (x, mut y) = (both.twin(203, |i| (i * i) as u32)?, both.twin(203, |_| 0u32)?);
    same!(both, [x], [y], behind.call().read(x).write(y));
    Ok(())
}

/// The interior and the borders each wait until the other has begun, and a border begins only with its halo.
/// So the job ends only if the halo arrives while the interior is running.
fn overlap(both: &Both) -> Result {
    let x = both.cluster.zeros::<u32>(100)?;
    let (part, begun) = (x.part(), Arc::new([AtomicBool::new(false), AtomicBool::new(false)]));
    let (seen, has_borders) = (begun.clone(), !part.is_empty() && part.len() < x.len());
    let declared = Custom::declare("meet", Source::new()).array::<u32>("x", Use::Window(1));
    let declared = declared.work_group(1).cpu(move |piece| {
        let items = piece.range();
        let is_border =
            (items.start == part.start && part.start > 0) || (items.end == part.end && part.end < 100);
        begun[usize::from(is_border)].store(true, Ordering::Relaxed);
        let began = Instant::now();
        while has_borders && !begun[usize::from(!is_border)].load(Ordering::Relaxed) {
            assert!(began.elapsed() < Duration::from_secs(30), "items {items:?} ran alone");
            std::thread::yield_now();
        }
        Ok(())
    });
    // SAFETY: it has only the CPU version, which is safe code.
    both.cluster.run(unsafe { declared.build() }?.call().read(&x))?;
    assert_eq!(seen[1].load(Ordering::Relaxed), has_borders);
    Ok(())
}

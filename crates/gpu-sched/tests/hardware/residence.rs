//! What is on a device stays there, and a view moves only what it covers.

use std::sync::Arc;

use gpu_sched::gpu_mem::faults::Call;
use gpu_sched::{Array, Bins, RaggedArray, Report, Row, each, kernel};
use testkit::{On, Result, Suite};

use crate::faults::faulty;
use crate::jobs::{aim, noise, scattered, scramble, scrambled, total};
use crate::{beside_cpu, builder};

pub fn register(suite: &mut Suite) {
    suite.each(On::Accelerators, "residence::offsets_stay", offsets_stay);
    suite.each(On::Accelerators, "residence::bins_stay", bins_stay);
    suite.each(On::Accelerators, "residence::the_basics_and_scatters_move_nothing", basics_move_nothing);
    suite.each(On::Accelerators, "residence::a_view_moves_what_it_covers", views_move_what_they_cover);
}

/// The bytes up and down.
fn moved(report: &Report) -> [u64; 2] {
    report.devices().iter().fold([0; 2], |[up, down], it| [up + it.uploaded(), down + it.downloaded()])
}

#[kernel]
fn row_sum(row: Row<u32>) -> u32 {
    row.iter().sum()
}

struct Matrix {
    values: RaggedArray<Array<u32>, Arc<Array<u32>>>,
}

fn offsets_stay(device: &testkit::Device) -> Result {
    let ends = Vec::from_iter((0..=500u32).map(|row| row * row / 100));
    let values = noise(2500, 1);
    let sums = |ends: &[u32]| {
        Vec::from_iter(ends.windows(2).map(|it| total(values[it[0] as usize..it[1] as usize].to_vec())))
    };
    for shares in [[0.0, 1.0], [1.0, 1.0]] {
        let sched = beside_cpu(device, shares).build()?;
        let offsets = Arc::new(sched.array_from(ends.len(), &ends)?);
        let matrix = Matrix { values: RaggedArray::new(sched.array_from(values.len(), &values)?, offsets)? };
        let mut out = sched.zeros(500)?;
        assert_ne!(moved(&sched.run(row_sum(&matrix.values).write(&mut out))?.report), [0; 2]);
        assert_eq!(moved(&sched.run(row_sum(&matrix.values).write(&mut out))?.report), [0; 2]);
        assert_eq!(out.to_vec()?, sums(&ends));

        // Offsets that a job has changed are looked at again.
        let (values, offsets) = matrix.values.into_parts();
        let mut offsets = Arc::into_inner(offsets).unwrap();
        sched.run(scramble(&ends, 0).write(&mut offsets))?;
        assert!(RaggedArray::new(&values, &offsets).unwrap_err().to_string().contains("starts at"));
        offsets.copy_from(&Vec::from_iter(ends.iter().map(|end| end / 2)))?;
        let part = offsets.view(100..)?;
        let halved = sched.collect(row_sum(&RaggedArray::new(&values, part)?))?;
        assert_eq!(halved.to_vec()?, sums(&offsets.to_vec()?[100..]));
    }
    Ok(())
}

#[kernel]
fn count(x: &u32, bins: Bins<u32>) {
    bins.add(*x as usize % bins.len(), 1);
}

fn bins_stay(device: &testkit::Device) -> Result {
    let (values, len) = (noise(40_000, 2), 10_000);
    let mut expected = vec![0; len];
    values.iter().for_each(|&x| expected[x as usize % len] += 3);
    // The budget cuts the values, which are on the host, into many pieces.
    let alone = builder().devices(&device.name).memory_limit(400_000);
    for (settings, tables) in [(alone, 0), (beside_cpu(device, [1.0, 3.0]).memory_limit(400_000), 1)] {
        let sched = settings.build()?;
        let mut bins = sched.zeros::<u32>(len)?;
        for _ in 0..3 {
            let [_, down] = moved(&sched.run(count(&values, &mut bins))?.report);
            assert!(down <= tables * 4 * len as u64, "{down} bytes came down");
        }
        assert_eq!(bins.to_vec()?, expected);
    }
    Ok(())
}

fn basics_move_nothing(device: &testkit::Device) -> Result {
    let (faults, opened) = faulty(device)?;
    let (sched, values) = (builder().device(&opened).build()?, noise(600, 3));
    let mut a = sched.collect(scramble(&values, 1).over([20, 30]))?;
    let copies = || faults.calls(Call::Upload) + faults.calls(Call::Download);
    let before = copies();
    let mut b = a.try_clone()?;
    a.view_mut([0..20, 0..1])?.fill(7)?;
    b.copy_from(&a)?;
    b.reshape(600)?;
    b.resize(700, 8)?;
    assert_eq!(copies(), before);
    assert_eq!(moved(&sched.run(aim(&a, 700).scatter(&mut b))?.report), [0; 2]);

    let mut expected =
        Vec::from_iter((0..600).map(|at| if at % 30 == 0 { 7 } else { scrambled(values[at], 1) }));
    let source = expected.clone();
    expected.resize(700, 8);
    assert_eq!(b.to_vec()?, scattered(&source, expected));
    let error = sched.run(aim(&a, 9000).scatter(&mut b)).unwrap_err().to_string();
    let item = source.iter().position(|x| x % 3 != 0 && x % 9000 >= 700).unwrap();
    assert_eq!(
        error,
        format!("`aim` failed at item {item}: index {} is out of range for length 700", source[item] % 9000)
    );
    Ok(())
}

fn views_move_what_they_cover(device: &testkit::Device) -> Result {
    let (sched, values) = (beside_cpu(device, [0.0, 1.0]).build()?, noise(100 * 40, 4));
    let array = sched.array_from([100, 40], &values)?;
    let done = sched.run(each(&array.view(10..15)?).sum())?;
    assert_eq!((done.value, moved(&done.report)), (total(values[400..600].to_vec()), [800, 0]));
    let (resident, mut column) = (sched.collect(each(&array))?, vec![0; 100]);
    let report = sched.run(each(&resident.view([0..100, 3..4])?).write(&mut column))?.report;
    assert_eq!((moved(&report), column), ([0, 400], values.into_iter().skip(3).step_by(40).collect()));
    Ok(())
}

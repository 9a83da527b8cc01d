//! Jobs in host memory and in buffers, under fixed and adaptive splits.

use gpu_sched::gpu_mem::Device;
use gpu_sched::{Cause, Error, Index, KernelError, Ragged, Reason, Row, Scheduler, kernel};
use testkit::{Need, On, Result, Suite};

use crate::jobs::{Kind, advance, advanced, look_up, noise, scramble, scrambled, total};
use crate::{beside_cpu, builder};

#[kernel]
fn triad(b: &f32, c: &f32, scale: f32) -> f32 {
    *b + scale * *c
}

#[kernel]
fn row_total(row: Row<u32>) -> u32 {
    let mut sum = 0;
    for j in 0..row.len() {
        sum += row[j];
    }
    sum
}

#[kernel]
fn position(at: Index) -> u64 {
    at.flat() as u64
}

pub fn register(suite: &mut Suite) {
    suite.each(On::Accelerators, "splits::every_kind_at_awkward_sizes", every_kind_at_awkward_sizes);
    suite.once("splits::all_devices_at_once", all_devices_at_once).needs(Need::Accelerators(2));
    suite.each(On::Accelerators, "splits::adaptive", adaptive).needs(Need::Unchecked);
    suite.each(On::Accelerators, "splits::pinned_memory", pinned_memory);
    suite.each(On::Accelerators, "splits::buffers", buffers);
    suite.each(On::Accelerators, "splits::streams_through_a_budget", streams_through_a_budget);
    suite.each(On::Accelerators, "splits::uneven_rows_through_a_budget", uneven_rows_through_a_budget);
    suite.each(On::Accelerators, "splits::no_room_means_sitting_out", no_room_means_sitting_out);
    suite.each(On::Accelerators, "splits::lowest_failing_item", lowest_failing_item);
    suite
        .each(On::Accelerators, "splits::more_than_2_to_the_32_items", more_than_2_to_the_32_items)
        .needs(Need::Gpu)
        .needs(Need::Unchecked);
}

fn every_kind_at_awkward_sizes(device: &testkit::Device) -> Result {
    let shared = beside_cpu(device, [1.0, 3.0]).build()?;
    let alone = builder().devices(&device.name).build()?;
    for kind in Kind::ALL {
        for shape in [[0, 5], [1, 1], [1, 7], [13, 1], [31, 37]] {
            kind.run(&shared, shape)?;
            assert_eq!(kind.run(&alone, shape)?.devices().len(), 1);
        }
        let report = kind.run(&shared, [32, 32])?;
        let ran: Vec<_> = report.devices().iter().map(|device| (device.name(), device.items())).collect();
        assert!(kind.is_coarse() || ran == [("cpu", 256), (&device.name[..], 768)], "{report}");
    }
    Ok(())
}

fn all_devices_at_once() -> Result {
    let mut names: Vec<_> = testkit::accelerators().iter().map(|device| &device.name[..]).collect();
    names.insert(1, "cpu");
    let shares: Vec<_> = (1..=names.len()).map(|share| share as f64).collect();
    let sched = builder().devices(&names.join(",")).shares(&shares).build()?;
    for kind in Kind::ALL {
        let report = kind.run(&sched, [101, 103])?;
        assert!(report.devices().iter().map(|device| device.name()).eq(names.iter().copied()));
        let rises = report.devices().is_sorted_by(|a, b| 0 < a.items() && a.items() < b.items());
        assert!(kind.is_coarse() || rises, "{report}");
    }
    let b: Vec<f32> = noise(100_003, 4).iter().map(|&x| x as f32 / 3e7 - 70.0).collect();
    let mut a = vec![f32::NAN; b.len()];
    sched.run(triad(&b, &b, 0.3).write(&mut a))?;
    assert!(a.iter().zip(&b).all(|(a, b)| a.to_bits() == (b + 0.3 * b).to_bits()));
    let on_cpu = builder().devices("cpu").build()?.run(triad(&b, &b, 0.3).sum())?.value;
    assert_eq!(sched.run(triad(&b, &b, 0.3).sum())?.value.to_bits(), on_cpu.to_bits());
    Ok(())
}

fn adaptive(device: &testkit::Device) -> Result {
    let sched = builder().devices(&format!("cpu,{}", device.name)).threads(1).build()?;
    // A job that ends before the device could answer is rightly kept from it, so the jobs grow.
    for power in [20, 22, 24, 26] {
        if device_items_of_checked_jobs(&sched, &noise(1 << power, 5))? > 0 {
            return Ok(());
        }
    }
    Err("the device was never tried".into())
}

fn device_items_of_checked_jobs(sched: &Scheduler, input: &[u32]) -> Result<usize> {
    let (mut output, mut device_items) = (vec![0; input.len()], 0);
    sched.warm(scramble(input, 0).write(&mut output))?;
    for salt in 0..12 {
        let report = sched.run(scramble(input, salt).write(&mut output))?.report;
        assert!(output.iter().zip(input).all(|(&ours, &x)| ours == scrambled(x, salt)), "{report}");
        let mut ranges: Vec<_> = report.devices().iter().flat_map(|device| device.ranges()).collect();
        ranges.sort_by_key(|range| range.start);
        assert_eq!(
            ranges.iter().try_fold(0, |at, range| (range.start == at).then_some(range.end)),
            Some(input.len())
        );
        assert!(
            report.devices().iter().all(|device| (device.items() == 0) == device.sat_out().is_some()),
            "{report}"
        );
        device_items += report.devices()[1].items();
    }
    Ok(device_items)
}

fn pinned_memory(device: &testkit::Device) -> Result {
    let sched = beside_cpu(device, [1.0, 1.0]).memory_limit(1 << 16).build()?;
    let len = if testkit::checked() { 3001 } else { 50_021 };
    let (mut input, mut output) = (sched.pinned::<u32>(len)?, sched.pinned::<u32>(len)?);
    assert!(Device::open(&device.name)?.is_pinned(input.as_ptr().cast(), 4 * len));
    input.copy_from_slice(&noise(len, 6));
    sched.run(scramble(&input, 1).write(&mut output))?;
    sched.run(advance(&mut output, &input))?;
    assert!(output.iter().zip(&*input).all(|(&ours, &x)| ours == advanced(scrambled(x, 1), x)));
    Ok(())
}

fn buffers(device: &testkit::Device) -> Result {
    let input = noise(2003, 7);
    let expected: Vec<_> = input.iter().map(|&x| advanced(scrambled(x, 2), x)).collect();
    let alone = builder().devices(&device.name).build()?;
    for sched in [&alone, &beside_cpu(device, [1.0, 1.0]).build()?, &builder().devices("cpu").build()?] {
        for home in [&device.name[..], "cpu"] {
            let opened = Device::open(home)?;
            let (from, mut to) = (opened.upload(&input)?, opened.upload(&vec![1; input.len() + 2])?);
            let mut middle = to.slice_mut(1..=input.len())?;
            sched.run(scramble(&from, 2).write(&mut middle))?;
            let report = sched.run(advance(&mut middle, &from))?.report;
            assert_eq!(to.to_vec()?, [&[1], &expected[..], &[1]].concat(), "in {home}\n{report}");
            if std::ptr::eq(sched, &alone) && home != "cpu" {
                assert_eq!(report.devices()[0].uploaded() + report.devices()[0].downloaded(), 0);
            }
        }
    }
    Ok(())
}

fn streams_through_a_budget(device: &testkit::Device) -> Result {
    // A checker's launches are slow, so its rows are short: halos and alignment must leave a piece room for many items.
    let (opened, shape) =
        (Device::builder().open(&device.name)?, if testkit::checked() { [450, 20] } else { [700, 100] });
    let budget = (shape[0] * shape[1]) as u64;
    let sched = builder().device(&opened).memory_limit(budget).build()?;
    // A scatter needs a table as long as its target, so a device with no room for that leaves it to the CPU.
    let report = Kind::Scatter.run(&beside_cpu(device, [1.0, 1.0]).memory_limit(budget).build()?, shape)?;
    assert!(report.devices()[1].sat_out().is_some_and(|why| why.contains("budget")), "{report}");
    for kind in Kind::ALL.into_iter().filter(|&kind| kind != Kind::Scatter && !kind.is_coarse()) {
        let report = kind.run(&sched, shape)?;
        assert!(report.devices()[0].uploaded() >= 4 * budget, "{report}");
    }
    assert!(testkit::checked() || opened.stats().peak <= budget, "{:?} is over {budget}", opened.stats());
    Ok(())
}

fn uneven_rows_through_a_budget(device: &testkit::Device) -> Result {
    let offsets: Vec<usize> = (0..=600).map(|row: usize| row.saturating_sub(560) * 200).collect();
    let values = noise(offsets[600], 8);
    let mut totals = vec![1; 600];
    let sched = builder().devices(&device.name).memory_limit(1 << 14).build()?;
    sched.run(row_total(&Ragged::new(&values, &offsets)?).write(&mut totals))?;
    assert!(
        totals
            .iter()
            .zip(offsets.windows(2))
            .all(|(&ours, row)| ours == total(values[row[0]..row[1]].to_vec()))
    );
    Ok(())
}

fn no_room_means_sitting_out(device: &testkit::Device) -> Result {
    let (indices, table, mut found) = ([3u32, 1, 4, 1], noise(5000, 9), [0; 4]);
    let sched = beside_cpu(device, [1.0, 1.0]).memory_limit(4096).build()?;
    let report = sched.run(look_up(&indices, &table).write(&mut found))?.report;
    assert_eq!(found, indices.map(|at| table[at as usize]));
    assert!(
        report.devices()[1].sat_out().is_some_and(|why| why.contains("20000") && why.contains("4096")),
        "{report}"
    );

    let report = Kind::InPlace.run(&beside_cpu(device, [1.0, 1.0]).memory_limit(8).build()?, [5, 5])?;
    assert!(report.devices()[1].failure().is_some_and(|why| why.contains("out of memory")), "{report}");
    let alone = builder().devices(&device.name).memory_limit(8).build()?;
    assert!(matches!(Kind::Map.run(&alone, [5, 5]), Err(Error::NoDevice { items: 25, .. })));
    Ok(())
}

fn lowest_failing_item(device: &testkit::Device) -> Result {
    let (table, mut found) = ([0u32; 8], vec![0; 4000]);
    for shares in [[1.0, 1.0], [0.0, 1.0], [1.0, 0.0]] {
        let sched = beside_cpu(device, shares).memory_limit(1 << 14).build()?;
        for bad in [[5, 3999], [2001, 2002], [1999, 2000], [2500, 3900]] {
            let mut indices = vec![7u32; 4000];
            bad.iter().for_each(|&at| indices[at] = at as u32 + 8);
            let error = sched.run(look_up(&indices, &table).write(&mut found)).unwrap_err();
            let Error::Kernel(KernelError::Item { item, cause, .. }) = error else { panic!("{error}") };
            assert_eq!((item, cause), (bad[0], Cause::Index { index: bad[0] + 8, len: 8 }));
        }
        assert_eq!(Kind::Gather.run(&sched, [9, 9])?.reason(), Reason::FixedShares);
    }
    Ok(())
}

fn more_than_2_to_the_32_items(device: &testkit::Device) -> Result {
    let items = (1 << 32) + 12_345;
    let done = beside_cpu(device, [1e-4, 1.0]).build()?.run(position().over(items).sum())?;
    assert_eq!(u128::from(done.value), items as u128 * (items as u128 - 1) / 2);
    Ok(())
}

//! Jobs at the edges: odd types, tight budgets, and faults at the worst moment.

use std::ops::Deref;
use std::sync::atomic::{AtomicU32, Ordering};

use gpu_sched::custom::{Custom, Quantity, Source, Use};
use gpu_sched::gpu_mem::faults::{Call, Fault};
use gpu_sched::{Edges, Error, Index, KernelError, kernel};
use testkit::{Need, On, Result, Suite};

use crate::faults::faulty;
use crate::jobs::{
    INCREMENT, blur, blurred, increment, increment_source, look_up, noise, scramble, scrambled, total,
};
use crate::{beside_cpu, builder};

pub fn register(suite: &mut Suite) {
    suite.each(
        On::OpenCl,
        "edges::a_custom_window_needs_no_second_buffer",
        a_custom_window_needs_no_second_buffer,
    );
    let mut add = |name: &str, test: fn(&testkit::Device) -> Result| {
        suite.each(On::Accelerators, &format!("edges::{name}"), test).needs(Need::Unchecked);
    };
    add("a_batch_that_cannot_read_its_failures_fails", a_batch_that_cannot_read_its_failures_fails);
    add("repeated_jobs_see_new_values_and_host_edits", repeated_jobs_see_new_values_and_host_edits);
    add("growing_launches_on_many_queues", growing_launches_on_many_queues);
    add("results_of_no_size_hide_no_failure", results_of_no_size_hide_no_failure);
    add("no_room_for_a_launch_loses_nothing", no_room_for_a_launch_loses_nothing);
    add("a_panic_in_building_the_source_is_a_refusal", a_panic_in_building_the_source_is_a_refusal);
    add("a_plan_is_not_shared_with_a_twin_that_lacks_a_cpu_version", a_plan_is_not_shared_with_a_twin);
    add("two_callers_tables_take_turns", two_callers_tables_take_turns);
    add("arrays_leave_room_for_a_table", arrays_leave_room_for_a_table);
}

fn a_batch_that_cannot_read_its_failures_fails(device: &testkit::Device) -> Result {
    let (faults, opened) = faulty(device)?;
    let sched = builder().device(&opened).build()?;
    let [good, bad, table] = [0u32, 9, 5].map(|value| sched.array_from(4, &[value; 4]).unwrap());
    let mut out = sched.zeros::<u32>(4)?;
    sched.run(scramble(&bad, 0).sum())?;
    sched.run(look_up(&good, &table).write(&mut out))?;
    let outcome = sched.batch(|batch| {
        batch.run(look_up(&bad, &table).write(&mut out))?;
        out.host()?;
        faults.inject(Call::Wait, 0, Fault::Fail);
        Ok(())
    });
    assert!(
        matches!(outcome, Err(Error::Lost { .. } | Error::Kernel(KernelError::Item { .. }))),
        "{outcome:?}"
    );
    Ok(())
}

fn repeated_jobs_see_new_values_and_host_edits(device: &testkit::Device) -> Result {
    let (sched, mut random) = (builder().devices(&device.name).build()?, fastrand::Rng::with_seed(3));
    let mut models = [1, 2, 3].map(|seed| noise(48, seed));
    let mut arrays = models.each_ref().map(|model| sched.array_from([6, 8], model).unwrap());
    sched.batch(|batch| {
        for step in 0..600 {
            let (from, by) = (random.usize(..3), random.usize(1..3));
            let (to, [input, output]) =
                ((from + by) % 3, arrays.get_disjoint_mut([from, (from + by) % 3]).unwrap());
            match random.u8(..40) {
                0 => assert_eq!(input.to_vec()?, models[from], "step {step}"),
                1 => (output.host_range_mut(5..6)?[0], models[to][5]) = (step, step),
                2 => *output = sched.array_from([6, 8], &models[to])?,
                3..20 => {
                    batch.run(scramble(&*input, step).write(output))?;
                    models[to] = models[from].iter().map(|&x| scrambled(x, step)).collect();
                }
                choice => {
                    let wraps = choice % 2 == 0;
                    batch.run(
                        blur(&*input).edges(if wraps { Edges::Wrap } else { Edges::Clamp }).write(output),
                    )?;
                    models[to] = blurred(&models[from], 8, wraps);
                }
            }
        }
        Ok(())
    })?;
    assert_eq!(arrays.map(|array| array.to_vec().unwrap()), models);
    Ok(())
}

#[kernel]
fn spin(at: Index, rounds: u32) -> u32 {
    let mut x = at.flat() as u32;
    for _ in 0..rounds {
        x = x.rotate_left(4) ^ 0x1111_1111;
    }
    x
}

/// PoCL aborts if a kernel is launched on a wider grid than before while it is still running elsewhere.
fn growing_launches_on_many_queues(device: &testkit::Device) -> Result {
    let next = AtomicU32::new(1);
    let caller = || {
        let sched = builder().devices(&device.name).build().unwrap();
        while let items @ ..20_000 = next.fetch_add(1, Ordering::Relaxed) << 8 {
            // An even number of rounds that turns the word right round changes nothing.
            let sum = sched.run(spin(4096).over(items as usize).sum()).unwrap().value;
            assert_eq!(sum, total(0..items));
        }
    };
    std::thread::scope(|scope| [(); 4].map(|()| scope.spawn(caller)).len());
    Ok(())
}

#[kernel]
fn probe(index: &u32, table: &[u32]) {
    let _value = table[*index as usize];
}

fn results_of_no_size_hide_no_failure(device: &testkit::Device) -> Result {
    let sched = beside_cpu(device, [0.0, 1.0]).build()?;
    let report = sched.run(probe(&[0], &[0]).write(&mut [()]))?.report;
    assert!(report.devices()[1].sat_out().is_some_and(|why| why.contains("no size")), "{report}");
    let outcome = sched.run(probe(&[9], &[0]).write(&mut [()]));
    assert!(matches!(outcome, Err(Error::Kernel(KernelError::Item { item: 0, .. }))), "{outcome:?}");
    Ok(())
}

#[kernel]
fn double(x: &mut u32) -> u32 {
    *x *= 2;
    *x
}

fn no_room_for_a_launch_loses_nothing(device: &testkit::Device) -> Result {
    let (faults, opened) = faulty(device)?;
    let sched = builder().device(&opened).build()?;
    let mut array = sched.array_from(100, &[1u32; 100])?;
    for (fails, total) in [(false, 200), (false, 400), (true, 800)] {
        if fails {
            opened.trim();
            faults.inject(Call::Allocate, 0, Fault::OutOfMemory);
        }
        assert_eq!(sched.run(double(&mut array).sum())?.value, total);
    }
    assert_eq!((faults.fired(), array.to_vec()?), (1, vec![8; 100]));
    Ok(())
}

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Entry {
    weight: u32,
}

/// Counts from 1, so a zeroed one has no entry.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Id(u32);

impl Deref for Id {
    type Target = Entry;

    fn deref(&self) -> &Entry {
        &[Entry { weight: 7 }][(self.0 as usize).wrapping_sub(1)]
    }
}

#[kernel]
fn weigh(id: &Id) -> u32 {
    id.weight
}

fn a_panic_in_building_the_source_is_a_refusal(device: &testkit::Device) -> Result {
    let done = beside_cpu(device, [1.0, 1.0]).build()?.run(weigh(&[Id(1); 4]).sum())?;
    assert!(done.value == 28 && done.report.devices()[1].sat_out().is_some(), "{}", done.report);
    Ok(())
}

fn a_plan_is_not_shared_with_a_twin(device: &testkit::Device) -> Result {
    let (sched, mut values) = (beside_cpu(device, [1.0, 0.0]).build()?, [0u32; 64]);
    (0..20).try_for_each(|_| sched.run(INCREMENT.call().write(&mut values)).map(drop))?;
    sched.run(increment(increment_source(), false)?.call().write(&mut values))?;
    assert_eq!(values, [21; 64]);
    Ok(())
}

fn two_callers_tables_take_turns(device: &testkit::Device) -> Result {
    let sched = builder().devices(&device.name).memory_limit(30_000).build()?;
    let (table, indices) = (noise(5000, 1), noise(20_000, 2).iter().map(|x| x % 5000).collect::<Vec<_>>());
    let expected: Vec<_> = indices.iter().map(|&at| table[at as usize]).collect();
    let caller = || {
        for _ in 0..3 {
            let mut out = vec![0; indices.len()];
            sched.run(look_up(&indices, &table).write(&mut out)).unwrap();
            assert!(out == expected);
        }
    };
    std::thread::scope(|scope| [(); 2].map(|()| scope.spawn(caller)).len());
    Ok(())
}

fn arrays_leave_room_for_a_table(device: &testkit::Device) -> Result {
    let (sched, table) = (builder().devices(&device.name).memory_limit(14_000).build()?, noise(2500, 1));
    let (indices, mut out) = (sched.array_from(1500, &[3u32; 1500])?, sched.zeros::<u32>(1500)?);
    sched.run(look_up(&indices, &table).write(&mut out))?;
    assert_eq!(out.to_vec()?, [table[3]; 1500]);
    Ok(())
}

/// A custom OpenCL kernel takes no offset, so a window that began inside its slot would be copied to a second buffer.
fn a_custom_window_needs_no_second_buffer(device: &testkit::Device) -> Result {
    let source = Source::new().opencl(
        "kernel void centre(int n, ulong first, ulong start, global const uint* from, global uint* to) {
            int i = get_global_id(0);
            if (i < n) to[i] = from[first - start + i];
        }",
    );
    let declared = Custom::declare("centre", source)
        .number::<i32>(Quantity::Count)
        .number::<u64>(Quantity::First)
        .number::<u64>(Quantity::Start("from"))
        .array::<u32>("from", Use::Window(1))
        .array::<u32>("to", Use::Write);
    // SAFETY: the kernel takes these parameters, and thread `i < n` touches only its own element of each array.
    let (kernel, opened) = (unsafe { declared.build() }?, gpu_sched::gpu_mem::Device::open(&device.name)?);
    let sched = builder().device(&opened).memory_limit(64 << 10).build()?;
    let (mut from, mut to) = (sched.pinned::<u32>(20_000)?, vec![1u32; 20_000]);
    from.copy_from_slice(&noise(20_000, 4));
    let requests = || opened.stats().hits + opened.stats().misses;
    let before = requests();
    sched.run(kernel.call().read(&from).write(&mut to).over(20_000))?;
    // The job has forty pieces or more, and the device four slots.
    assert!(requests() - before < 20, "{} allocations", requests() - before);
    assert!(to[..] == from[..]);
    Ok(())
}

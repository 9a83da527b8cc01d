//! Bad input on one rank is the same error on all, after which the cluster still works.

use std::fmt::Debug;

use gpu_mpi::custom::{Custom, Source, Use};
use gpu_mpi::gpu_sched::gpu_mem::Device;
use gpu_mpi::gpu_sched::gpu_mem::faults::{Call, Fault, Faults};
use gpu_mpi::mpi::topology::{Communicator, SimpleCommunicator};
use gpu_mpi::{Cluster, Edges, Error, Index, Ragged, Row, Window, kernel, kernel_fn};
use testkit::{Need, Result, Suite};

use crate::launch;

#[kernel]
fn look_up(w: Window<u32, 1>, table: &[u32]) -> u32 {
    table[w.get(0, 0) as usize]
}

#[kernel]
fn position(at: Index, offset: u32) -> u32 {
    at.flat() as u32 + offset
}

#[kernel]
fn length(row: Row<u32>) -> u32 {
    row.len() as u32
}

#[kernel_fn]
fn quotient(left: u32, right: u32) -> u32 {
    left / right
}

pub fn register(suite: &mut Suite) {
    launch::program(suite, "refusals", |world, _| {
        settings(world)?;
        let cluster = launch::on("cpu").shares(&[1.0; 3]).adopt(world)?;
        failures(&cluster, &launch::on("cpu").shares(&[1.0; 3]).adopt(world)?)?;
        disagreements(&cluster)?;
        assert_eq!(cluster.run(position(0).over(10).sum())?.value, 45);
        Ok(())
    });
    launch::test(suite, "refusals::every_rank_gets_the_same_error", || launch::passes("refusals", &[""; 3]));

    launch::program(suite, "loss", loss);
    launch::test(suite, "refusals::a_lost_device_fails_every_rank", || {
        launch::passes("loss", &["cpu", &testkit::accelerators()[0].name])
    })
    .needs(Need::Accelerators(1));

    launch::program(suite, "long", |world, _| long_messages(world));
    launch::test(suite, "refusals::messages_above_2_gib_are_not_refused", || {
        launch::passes("long", &[""; 2])
    })
    .only_if(testkit::devices()[0].memory >= 12 << 30, "needs 12 GiB of host memory");
}

/// Every rank makes this check with the same text.
#[track_caller]
fn refused<T: Debug>(outcome: gpu_mpi::Result<T>, start: &str) -> Error {
    let error = outcome.expect_err(start);
    assert!(error.to_string().starts_with(start), "{error}");
    error
}

/// `odd` on one rank, and `usual` on the others.
fn only_on<T>(rank: usize, odd: T, usual: T) -> T {
    if SimpleCommunicator::world().rank() as usize == rank { odd } else { usual }
}

fn settings(world: &SimpleCommunicator) -> Result {
    let cpu = || Cluster::builder().devices("cpu");
    refused(
        cpu().devices(only_on(2, "tpu", "cpu")).adopt(world),
        "rank 2: cannot build the scheduler: `tpu`",
    );
    refused(cpu().threads(only_on(1, 0, 1)).adopt(world), "rank 1: a rank needs at least 1 thread");
    let weights = only_on(1, 2, 1);
    refused(
        cpu().scheduler(move |sched| sched.shares(&vec![1.0; weights])).adopt(world),
        "rank 1: cannot build",
    );
    for shares in [&[1.0, 1.0][..], &[0.0; 3], &[1.0, -1.0, 1.0], &[1.0, f64::NAN, 1.0]] {
        refused(cpu().shares(shares).adopt(world), "rank 0: 3 ranks need as many shares");
    }
    refused(
        cpu().shares(&[1.0, only_on(2, 2.0, 1.0), 1.0]).adopt(world),
        "the ranks disagree: rank 2 is starting",
    );
    refused(Cluster::new(), "cannot use MPI: it can start only once");
    Ok(())
}

fn failures(cluster: &Cluster, other: &Cluster) -> Result {
    // Rank 1 has items 20..40. Item 21 is in its border, 30 in its interior, and 50 is rank 2's.
    let mut out = cluster.zeros::<u32>([15, 4])?;
    for (bad, lowest) in [([50, 30], 30), ([30, 21], 21)] {
        let keys = cluster.array_from_fn([15, 4], |i| if bad.contains(&i) { 9u32 } else { 0 })?;
        let message =
            format!("rank 1: `look_up` failed at item {lowest}: index 9 is out of range for length 2");
        let error = refused(cluster.run(look_up(&keys, &[1, 2]).write(&mut out)), &message);
        assert!(matches!(error, Error::Item { rank: 1, item, .. } if item == lowest));
        assert_eq!(refused(cluster.run(look_up(&keys, &[1, 2]).sum()), &message), error);
    }
    // One item on each rank, so that the division by zero is met only when their values are merged.
    refused(
        cluster.run(position(u32::MAX).over(3).reduce::<quotient>(0)),
        "rank 0: the reduction of `position`",
    );

    refused(
        cluster.run(position(0).over([only_on(2, 14, 15), 4]).write(&mut out)),
        "rank 2: cannot run `position`",
    );
    let outcome = cluster.run(position(0).write(&mut [0; 4]));
    refused(
        outcome,
        "rank 0: `the destination` of `position` is written, so it must be a `DistributedArray`",
    );
    refused(
        other.run(position(0).write(&mut out)),
        "rank 0: `the destination` of `position` belongs to another",
    );
    refused(other.gather(&out, 0), "rank 0: the array belongs to another cluster");
    assert!(cluster.scheduler().run(position(0).write(&mut out)).is_err());

    let fragile =
        Custom::declare("fragile", Source::new()).array::<u32>("x", Use::Read).work_group(1).cpu(|piece| {
            assert!(!piece.range().contains(&59), "on purpose");
            Ok(())
        });
    // SAFETY: it has only the CPU version, which is safe code.
    refused(
        cluster.run(unsafe { fragile.build() }?.call().read(&out)),
        "rank 2: `fragile` panicked: on purpose",
    );

    refused(cluster.scatter(5, 1, &[0u8; 4]), "rank 1: an array of shape [5] has 5 elements, not 4");
    refused(cluster.scatter(4, 3, &[0u8; 4]), "rank 0: there is no rank 3 among 3");
    refused(cluster.gather(&out, usize::MAX), "rank 0: there is no rank");
    refused(cluster.zeros::<u8>([usize::MAX, 2]), "rank 0: the shape");
    refused(cluster.zeros::<u8>([1, 1 << 60]), "rank 1: cannot allocate");
    Ok(())
}

fn disagreements(cluster: &Cluster) -> Result {
    #[track_caller]
    fn differs<T: Debug>(outcome: gpu_mpi::Result<T>) {
        refused(outcome, "the ranks disagree: rank 2 is ");
    }
    let error = refused(cluster.zeros::<u32>([only_on(2, 5, 4), 4]), "the ranks disagree");
    let message = "the ranks disagree: rank 2 is making an array of u32 with the shape [5, 4] from zeros, \
                   but rank 0 is making an array of u32 with the shape [4, 4] from zeros";
    assert_eq!(error.to_string(), message);
    let is_odd = cluster.rank() == 2;
    differs(if is_odd { cluster.zeros::<f32>(4).map(drop) } else { cluster.zeros::<u32>(4).map(drop) });

    let (a, b, table) = (cluster.zeros::<u32>([6, 2])?, cluster.zeros::<u32>([6, 2])?, [0u32; 2]);
    differs(cluster.run(only_on(2, position(0).over([6, 2]).sum(), look_up(&a, &table).sum())));
    differs(cluster.run(only_on(2, position(0).over(9).max(), position(0).over(9).sum())));
    differs(cluster.run(position(0).over(only_on(2, 8, 9)).sum()));
    differs(cluster.run(position(only_on(2, 1, 0)).over(9).sum()));
    differs(cluster.run(look_up(only_on(2, &b, &a), &table).sum()));
    differs(cluster.run(look_up(&a, &table[only_on(2, 1, 0)..]).sum()));
    differs(cluster.run(look_up(&a, &table).edges(only_on(2, Edges::Wrap, Edges::Clamp)).sum()));
    differs(cluster.run(length(&Ragged::new(&a, &[0, only_on(2, 1, 5), 12])?).over(2).sum()));
    differs(cluster.gather(&a, only_on(2, 1, 0)));
    differs(if is_odd { cluster.inventory().map(drop) } else { cluster.gather(&a, 0).map(drop) });
    Ok(())
}

/// Rank 1's device takes the only copy of its part with it.
fn loss(world: &SimpleCommunicator, name: &str) -> Result {
    let (faults, mut settings) = (Faults::new(), Cluster::builder().devices("cpu").shares(&[1.0; 2]));
    if name != "cpu" {
        let device = Device::builder().faults(&faults).open(name)?;
        settings = settings.scheduler(move |sched| sched.device(&device).shares(&[0.0, 1.0]));
    }
    let cluster = settings.adopt(world)?;
    let mut array = cluster.zeros::<u32>([8, 4])?;
    cluster.run(position(0).write(&mut array))?;
    faults.inject(Call::Any, 0, Fault::Lose);
    for outcome in
        [cluster.run(look_up(&array, &[0; 32]).sum()).map(drop), cluster.gather(&array, 0).map(drop)]
    {
        assert!(refused(outcome, "rank 1: elements").to_string().contains("were lost"));
    }
    cluster.run(look_up(&cluster.zeros::<u32>([8, 4])?, &[7]).write(&mut array))?;
    assert_eq!(cluster.gather(&array, 0)?, (cluster.rank() == 0).then(|| vec![7; 32]));
    cluster.run(position(1).write(&mut array))?;
    assert_eq!(cluster.gather(&array, 1)?, (cluster.rank() == 1).then(|| (1..33).collect()));
    Ok(())
}

fn long_messages(world: &SimpleCommunicator) -> Result {
    const LEN: usize = (1 << 31) + 4099;
    let cluster = launch::on("cpu").shares(&[0.0, 1.0]).adopt(world)?;
    let mut values = vec![0u8; if cluster.rank() == 0 { LEN } else { 0 }];
    let marks = || (0..LEN).rev().step_by(1 << 24).zip(1..=u8::MAX);
    if cluster.rank() == 0 {
        marks().for_each(|(at, mark)| values[at] = mark);
    }
    let array = cluster.scatter(LEN, 0, &values)?;
    if cluster.rank() == 1 {
        let part = array.host_part()?;
        assert!(part.len() == LEN && marks().all(|(at, mark)| part[at] == mark));
    }
    assert!(cluster.gather(&array, 0)?.unwrap_or_default() == values);
    Ok(())
}

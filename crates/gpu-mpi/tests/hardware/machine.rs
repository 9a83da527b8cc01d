//! Ranks divide their machine, list it, and cut arrays by their speeds.

use std::time::Duration;

use gpu_mpi::Cluster;
use gpu_mpi::gpu_sched::Scheduler;
use gpu_mpi::mpi::topology::{Color, Communicator, SimpleCommunicator};
use testkit::{Api, Need, On, Result, Suite};

use crate::{heat, launch};

pub fn register(suite: &mut Suite) {
    launch::program(suite, "division", |world, list| {
        division(world, list)?;
        speeds(world)?;
        halves(world)
    });
    launch::test(suite, "machine::ranks_divide_its_cores_and_devices", || {
        launch::passes("division", &["cpu,opencl"; 3])
    })
    .needs(Need::OpenCl);

    suite.program("unequal", |words| unequal(&words[0]));
    let is_pocl = |device: &&testkit::Device| device.api == Api::OpenCl && !device.is_gpu;
    launch::test(suite, "machine::ranks_list_different_numbers_of_devices", || {
        let output = launch::start("unequal", &["outer"; 3])?;
        assert!(output.status.success(), "{output:?}");
        Ok(())
    })
    .only_if(testkit::devices().iter().filter(is_pocl).count() == 2, "needs PoCL");

    launch::program(suite, "heat", |world, devices| {
        let (shape, cluster) = ([256, 48], Cluster::builder().devices(devices).adopt(world)?);
        let expected = heat::alone(&Scheduler::builder().devices("cpu").build()?, shape, 10, || {})?;
        assert_eq!(heat::on_cluster(&cluster, shape, 10, || {})?, expected, "{:?}", cluster.shares());
        Ok(())
    });
    suite
        .each(On::Accelerators, "machine::one_device_rank_and_three_cpu_ranks_give_one_checksum", |device| {
            launch::passes("heat", &[&device.name, "cpu", "cpu", "cpu"])
        })
        .needs(Need::Mpi)
        .needs(Need::Unchecked);
}

fn division(world: &SimpleCommunicator, list: &str) -> Result {
    let of_opencl = || testkit::devices().iter().filter(|device| device.api == Api::OpenCl);
    let cores = std::thread::available_parallelism()?.get();
    let inventory = Cluster::builder().devices(list).shares(&[1.0, 2.0, 1.0]).adopt(world)?.inventory()?;
    let devices = || inventory.ranks.iter().flat_map(|rank| &rank.devices);
    for device in of_opencl() {
        let users = devices().filter(|entry| entry.name == device.name && entry.used).count();
        assert_eq!(users, 1, "{}\n{inventory}", device.name);
    }
    let threads: usize = inventory.ranks.iter().map(|rank| rank.threads).sum();
    assert!(threads <= cores.max(3) && threads + 3 > cores, "{inventory}");
    for rank in &inventory.ranks {
        assert_eq!((rank.cores, rank.memory), (cores, testkit::devices()[0].memory), "{inventory}");
    }
    let table = inventory.to_string();
    assert_eq!(table.lines().count(), 1 + 3 * testkit::devices().len(), "{table}");
    assert!(table.contains("50.0%") && table.contains(&inventory.ranks[2].host), "{table}");

    // By default each GPU is used once, through one interface.
    let inventory = Cluster::builder().shares(&[1.0; 3]).adopt(world)?.inventory()?;
    let used =
        inventory.ranks.iter().flat_map(|rank| &rank.devices[1..]).filter(|device| device.used).count();
    let gpus = testkit::devices().iter().filter(|device| device.is_gpu);
    let gpus: std::collections::BTreeSet<_> = gpus.map(|gpu| gpu.uuid.ok_or(&gpu.name)).collect();
    assert_eq!(used, gpus.len(), "{inventory}");
    Ok(())
}

/// Each rank starts itself again with one more of PoCL's devices than the rank before it.
fn unequal(stage: &str) -> Result {
    if stage == "outer" {
        let rank: usize = std::env::var("OMPI_COMM_WORLD_RANK")?.parse()?;
        let mut again = testkit::program("unequal");
        let status = again.arg("inner").env("POCL_DEVICES", vec!["pthread"; rank + 1].join(" ")).status()?;
        return if status.success() { Ok(()) } else { Err(status.to_string().into()) };
    }
    let inventory = launch::on("cpu").shares(&[1.0; 3]).build()?.inventory()?;
    let (lens, with_two): (Vec<_>, _) =
        (inventory.ranks.iter().map(|rank| rank.devices.len()).collect(), testkit::devices().len());
    assert_eq!(lens, [with_two - 1, with_two, with_two + 1], "{inventory}");
    Ok(())
}

/// The slower rank gets less, and arrays that were cut before and after still work together.
fn speeds(world: &SimpleCommunicator) -> Result {
    let mut cluster = launch::on("cpu").shares(&[1.0, 8.0, 1.0]).adopt(world)?;
    let before = cluster.array_from_fn([300, 2], |i| i as f32)?;
    let nap = Duration::from_micros(if cluster.rank() == 1 { 100_000 } else { 100 });
    cluster.measure(|_| {
        std::thread::sleep(nap);
        Ok(())
    })?;
    let (shares, mut after) = (cluster.shares(), cluster.zeros::<f32>([300, 2])?);
    assert!(shares[1] < shares[0].min(shares[2]), "{shares:?}");
    assert!(
        (after.part().len() as f64 - 600.0 * shares[cluster.rank()]).abs() <= 2.0,
        "{after:?} {shares:?}"
    );
    cluster.run(double(&before).write(&mut after))?;
    assert!(after.part().map(|i| 2.0 * i as f32).eq(after.host_part()?.iter().copied()));
    Ok(())
}

#[gpu_mpi::kernel]
fn double(x: &f32) -> f32 {
    2.0 * *x
}

/// Clusters on two parts of the world run different jobs at once.
fn halves(world: &SimpleCommunicator) -> Result {
    let half = world.split_by_color(Color::with_value(world.rank() % 2)).ok_or("no communicator")?;
    let ranks = half.size() as usize;
    let cluster = launch::on("cpu").shares(&vec![1.0; ranks]).adopt(&half)?;
    assert_eq!((cluster.rank(), cluster.ranks()), (world.rank() as usize / 2, ranks));
    assert_eq!(
        cluster.run(double(&cluster.array_from_fn(10 * ranks, |_| 1.0)?).sum())?.value,
        20.0 * ranks as f32
    );
    Ok(())
}

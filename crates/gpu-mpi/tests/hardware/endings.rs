//! However one rank stops, the others do not wait for it for ever.

use std::panic::{AssertUnwindSafe, catch_unwind};

use gpu_mpi::mpi::topology::SimpleCommunicator;
use gpu_mpi::{Cluster, Error, mpi};
use testkit::{Result, Suite};

use crate::launch;

pub fn register(suite: &mut Suite) {
    suite.program("ending", |words| ending(&words[0]));
    for place in ["between_calls", "in_a_call_that_is_caught"] {
        launch::test(suite, &format!("endings::a_panic_{place}_ends_the_job"), move || {
            let output = launch::start("ending", &[place; 3])?;
            let stderr = String::from_utf8_lossy(&output.stderr);
            // A job that `mpirun` had to stop has another code.
            assert!(
                output.status.code() == Some(101) && stderr.contains("on purpose"),
                "{}\n{stderr}",
                output.status
            );
            assert!(output.stdout.is_empty(), "{output:?}");
            Ok(())
        });
    }
    launch::test(suite, "endings::a_rank_that_returns_early_is_an_error_on_the_others", || {
        let output = launch::start("ending", &["early"; 3])?;
        let told = String::from_utf8_lossy(&output.stdout).matches("rank 1 has left the cluster").count();
        assert!(output.status.success() && told == 2, "{output:?}");
        Ok(())
    });

    suite.program("outlived", |_| {
        let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Serialized).ok_or("no MPI")?;
        let (world, cluster) = (universe.world(), launch::on("cpu").adopt(&universe.world())?);
        let elsewhere = std::thread::spawn(|| launch::on("cpu").adopt(&SimpleCommunicator::world()).err());
        assert!(matches!(elsewhere.join(), Ok(Some(Error::Mpi { .. }))));
        drop(universe);
        assert!(matches!(cluster.zeros::<u8>(1), Err(Error::Mpi { .. })));
        assert!(matches!(launch::on("cpu").adopt(&world), Err(Error::Mpi { .. })));
        Ok(())
    });
    launch::test(suite, "endings::mpi_is_not_called_after_it_ends_or_from_the_wrong_thread", || {
        let output = launch::start("outlived", &[""])?;
        assert!(output.status.success(), "{output:?}");
        Ok(())
    });
}

/// Rank 1 stops in some way, and the others go on.
fn ending(how: &str) -> Result {
    let cluster = Cluster::builder().devices("cpu").shares(&[1.0; 3]).build()?;
    match how {
        "early" if cluster.rank() == 1 => return Ok(()),
        "between_calls" => assert_ne!(cluster.rank(), 1, "on purpose"),
        "in_a_call_that_is_caught" => {
            let fill = || cluster.array_from_fn(3, |i| assert_ne!(i, 1, "on purpose"));
            drop(catch_unwind(AssertUnwindSafe(fill)));
        }
        _ => {}
    }
    let first = cluster.zeros::<u8>(1).err();
    assert_eq!(first, cluster.inventory().err());
    println!("{}", first.map_or("went on".into(), |error| error.to_string()));
    Ok(())
}

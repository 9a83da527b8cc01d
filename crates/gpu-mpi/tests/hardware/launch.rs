//! Starting ranks from a test, and what each of them does first and last.

use std::process::Output;

use gpu_mpi::mpi::topology::{Communicator, SimpleCommunicator};
use gpu_mpi::mpi::{self, Threading};
use gpu_mpi::{Cluster, ClusterBuilder};
use testkit::{Need, Result, Suite, Test};

const PASSED: &str = "this rank passed";

/// Adds a test that needs MPI. With empty caches PoCL can take over a minute on one test's kernels.
pub fn test<'a>(
    suite: &'a mut Suite,
    name: &str,
    body: impl Fn() -> Result + Send + Sync + 'static,
) -> &'a mut Test {
    suite.once(name, body).needs(Need::Mpi).needs(Need::Unchecked).timeout(300)
}

/// Runs a program to its end, with one rank for each word.
pub fn start(program: &str, words: &[impl AsRef<str>]) -> Result<Output> {
    let mut command = testkit::mpirun(words.len(), program);
    command.args(words.iter().map(AsRef::as_ref)).env_remove("TANDEM_DEVICES");
    Ok(command.env("OMPI_MCA_mpi_yield_when_idle", "1").output()?)
}

/// Fails unless every rank of a program that was added with [`program`] gets to its end.
pub fn passes(program: &str, words: &[impl AsRef<str>]) -> Result {
    let Output { status, stdout, stderr } = start(program, words)?;
    let (stdout, stderr) = (String::from_utf8_lossy(&stdout), String::from_utf8_lossy(&stderr));
    assert!(
        status.success() && stdout.matches(PASSED).count() == words.len(),
        "{status}\n{stdout}\n{stderr}"
    );
    Ok(())
}

/// Adds a program whose ranks each get the world, and their own word.
pub fn program(suite: &mut Suite, name: &str, main: fn(&SimpleCommunicator, &str) -> Result) {
    suite.program(name, move |words| {
        let (universe, _) = mpi::initialize_with_threading(Threading::Funneled).ok_or("MPI did not start")?;
        let world = universe.world();
        // A rank that failed alone must not wait for the others to end MPI.
        let word = &words[world.rank() as usize];
        let outcome = std::panic::catch_unwind(|| main(&SimpleCommunicator::world(), word));
        if !matches!(outcome, Ok(Ok(()))) {
            eprintln!("rank {}: {outcome:?}", world.rank());
            world.abort(1);
        }
        println!("{PASSED}");
        Ok(())
    });
}

/// Settings under which each listed device runs an equal part of even the smallest job.
pub fn on(devices: &str) -> ClusterBuilder {
    let shares = vec![1.0; devices.split(',').count()];
    Cluster::builder().devices(devices).threads(2).scheduler(move |sched| sched.shares(&shares))
}

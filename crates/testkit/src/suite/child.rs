//! Starting this test program again: for one isolated test, a helper program, or MPI ranks.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use crate::{device, hang, variables};

/// The first argument of a child that runs a helper program.
pub(super) const PROGRAM: &str = "--testkit-program";
/// The first argument of a child that runs one isolated test.
pub(super) const ISOLATED: &str = "--testkit-isolated";

/// A command that runs the closure registered as `name` with [`Suite::program`](super::Suite::program).
/// Further arguments reach the closure.
pub fn program(name: &str) -> Command {
    let mut command = child(Command::new(this_program()));
    command.args([PROGRAM, name]);
    command
}

/// Like [`program`], on `ranks` MPI ranks.
pub fn mpirun(ranks: usize, name: &str) -> Command {
    let mut command = child(on_ranks(ranks, &this_program()));
    command.args([PROGRAM, name]);
    command
}

/// A command that runs any program on `ranks` MPI ranks of this machine, which are stopped after four minutes.
///
/// `mpirun` listens on every interface, so it gets a network namespace that has only loopback.
pub fn on_ranks(ranks: usize, program: &Path) -> Command {
    const SCRIPT: &str = "ip link set lo up && exec mpirun --allow-run-as-root --oversubscribe --bind-to none \
                          --mca plm isolated --mca pml ob1 --mca btl self,vader --timeout 240 \"$@\"";
    let mut command = Command::new("unshare");
    if !is_root() {
        command.arg("--map-root-user");
    }
    command.args(["--net", "sh", "-c", SCRIPT, "sh", "-n", &ranks.to_string()]).arg(program);
    // If `mpirun` starts NVIDIA's OpenCL loader, that cuts short the ranks' `OCL_ICD_FILENAMES`.
    command.env("HWLOC_COMPONENTS", "-opencl");
    command
}

/// Runs the test `label` in a process of its own.
pub(super) fn isolate(label: &str, variables: &[(String, String)]) -> crate::Result {
    let mut command = child(Command::new(this_program()));
    command.args([ISOLATED, label]).envs(variables.iter().cloned()).stdout(Stdio::inherit());
    // Not a pipe: when `cuda-gdb` inspects a process it forks it, and the copy could keep one open.
    let errors = tempfile::NamedTempFile::new()?;
    let status = command.stdin(Stdio::null()).stderr(errors.reopen()?).status()?;
    if status.success() {
        return Ok(());
    }
    Err(format!("its process ended with {status}\n{}", String::from_utf8_lossy(&std::fs::read(&errors)?))
        .into())
}

/// Aborts this process if it is still there after `limit`. Drivers run code of their own at exit.
pub(super) fn limit_exit(limit: Duration) {
    thread::spawn(move || {
        thread::sleep(limit);
        hang::abort(&format!("the test has ended, but its process has not exited after {limit:?}"));
    });
}

/// Replaces this process by one with [`variables::POCL`] set, unless it has them. Changing the environment
/// in place would be unsound if a thread were already reading it.
pub(super) fn ensure_pocl_settings() {
    #[cfg(unix)]
    {
        use std::os::unix::process::CommandExt;
        let missing: Vec<_> =
            variables::POCL.into_iter().filter(|(key, _)| env::var_os(key).is_none()).collect();
        if !missing.is_empty() {
            let error = Command::new(this_program()).args(env::args_os().skip(1)).envs(missing).exec();
            panic!("cannot restart the test program: {error}");
        }
    }
}

fn child(mut command: Command) -> Command {
    let inventory = serde_json::to_string(device::devices()).expect("devices are plain data");
    command.env(variables::INVENTORY, inventory).env_remove(variables::JOURNAL);
    // Oclgrind truncates its log on opening it, so processes cannot share one.
    if let Some(mut log) = env::var_os("OCLGRIND_LOG") {
        static CHILDREN: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);
        log.push(format!(".{}", CHILDREN.fetch_add(1, std::sync::atomic::Ordering::Relaxed)));
        command.env("OCLGRIND_LOG", log);
    }
    command
}

fn this_program() -> PathBuf {
    env::current_exe().expect("a running program has a path")
}

/// Whether this process runs as the superuser.
pub fn is_root() -> bool {
    Command::new("id").arg("-u").output().is_ok_and(|output| output.stdout == b"0\n")
}

//! The harness itself: a child process sees what its parent saw, and a dying test takes no other with it.

use std::env;
use std::process::{Command, ExitCode, Stdio};

use testkit::journal::{self, Outcome};
use testkit::{On, Result, Suite, variables};

/// Turns this program into a suite of tests that go wrong.
const MISBEHAVE: &str = "TESTKIT_MISBEHAVE";

fn hang() -> ! {
    loop {
        std::thread::park();
    }
}

struct Stuck;

impl Drop for Stuck {
    fn drop(&mut self) {
        hang()
    }
}

thread_local!(static STUCK: Stuck = const { Stuck });

fn main() -> ExitCode {
    let mut suite = Suite::new();
    if env::var_os(MISBEHAVE).is_some() {
        suite.once("dies_alone", || std::process::exit(3)).isolated();
        suite.once("hangs_at_exit", || STUCK.with(|_| Ok(()))).isolated().timeout(8);
        suite.once("hangs", || hang()).timeout(1);
        suite.once("passes", || Ok(()));
        return suite.run();
    }
    suite
        .each(On::All, "a_child_gets_its_environment_and_the_same_device", |device| {
            assert_eq!(env::var("TESTKIT_COLOUR")?, "green");
            let found = gpu_sys::inventory().devices.into_iter().find(|found| found.name() == device.name);
            assert_eq!(found.map(|found| found.model).as_ref(), Some(&device.model));
            Ok(())
        })
        .env("TESTKIT_COLOUR", "green");
    suite.program("join", |words| Err(words.join("+").into()));
    suite.once("a_program_gets_its_arguments_and_can_fail", || {
        let output = testkit::program("join").args(["a", "b"]).output()?;
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(1), &b"a+b\n"[..]));
        Ok(())
    });
    suite.once("a_second_process_goes_on_after_a_hang", goes_on_after_a_hang).alone();
    suite.once("each_test_is_in_exactly_one_part", each_test_is_in_one_part);
    suite.run()
}

fn goes_on_after_a_hang() -> Result {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("journal");
    // A real debugger can take longer to show the stacks than these tests may run.
    std::fs::copy(which::which("true")?, folder.path().join("gdb"))?;
    let programs = env::var_os("PATH").unwrap_or_default();
    let programs = env::join_paths([folder.path().into()].into_iter().chain(env::split_paths(&programs)))?;
    let mut command = Command::new(env::current_exe()?);
    command
        .env("PATH", programs)
        .env(MISBEHAVE, "1")
        .env(variables::JOURNAL, &path)
        .env_remove(variables::PART)
        .current_dir(&folder)
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    assert!(!command.status()?.success());
    assert!(command.status()?.success());
    let outcomes: Vec<_> = journal::read(&path)?.into_iter().map(|entry| entry.outcome).collect();
    let [Outcome::Failed(_), Outcome::Failed(at_exit), Outcome::Hung, Outcome::Passed] = &outcomes[..] else {
        return Err(format!("{outcomes:?}").into());
    };
    assert!(at_exit.contains("has not exited"), "{at_exit}");
    Ok(())
}

fn each_test_is_in_one_part() -> Result {
    let list = |part: Option<&str>| -> Result<Vec<String>> {
        let mut command = Command::new(env::current_exe()?);
        command.arg("--list").env_remove(variables::JOURNAL).env_remove(variables::PART);
        let output = command.envs(part.map(|part| (variables::PART, part))).output()?;
        Ok(String::from_utf8(output.stdout)?.lines().map(String::from).collect())
    };
    let (mut whole, mut dealt) = (list(None)?, list(Some(variables::ALONE))?);
    assert_eq!(dealt, ["a_second_process_goes_on_after_a_hang: test"]);
    for part in ["0/3", "1/3", "2/3"] {
        dealt.extend(list(Some(part))?);
    }
    whole.sort();
    dealt.sort();
    assert!(whole.len() > 3 && dealt == whole, "{dealt:?} against {whole:?}");
    Ok(())
}

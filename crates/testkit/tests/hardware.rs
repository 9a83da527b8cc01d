//! The harness itself: a child process sees what its parent saw, and a dying test takes no other with it.

use std::env;
use std::process::{Command, ExitCode};

use testkit::journal::{self, Outcome};
use testkit::{On, Result, Suite, variables};

/// Turns this program into a suite of tests that go wrong.
const MISBEHAVE: &str = "TESTKIT_MISBEHAVE";

fn main() -> ExitCode {
    let mut suite = Suite::new();
    if env::var_os(MISBEHAVE).is_some() {
        suite.once("dies_alone", || std::process::exit(3)).isolated();
        suite
            .once("hangs", || {
                loop {
                    std::thread::park()
                }
            })
            .timeout(1);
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
    suite.once("a_second_process_goes_on_after_a_hang", goes_on_after_a_hang);
    suite.once("each_test_is_in_exactly_one_part", each_test_is_in_one_part);
    suite.run()
}

fn goes_on_after_a_hang() -> Result {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("journal");
    let mut command = Command::new(env::current_exe()?);
    command
        .env(MISBEHAVE, "1")
        .env(variables::JOURNAL, &path)
        .env_remove(variables::PART)
        .current_dir(&folder);
    assert!(!command.output()?.status.success());
    assert!(command.output()?.status.success());
    let outcomes: Vec<_> = journal::read(&path)?.into_iter().map(|entry| entry.outcome).collect();
    assert!(matches!(outcomes[..], [Outcome::Failed(_), Outcome::Hung, Outcome::Passed]), "{outcomes:?}");
    Ok(())
}

fn each_test_is_in_one_part() -> Result {
    let list = |part: &str| -> Result<Vec<String>> {
        let mut command = Command::new(env::current_exe()?);
        let output =
            command.arg("--list").env(variables::PART, part).env_remove(variables::JOURNAL).output()?;
        Ok(String::from_utf8(output.stdout)?.lines().map(String::from).collect())
    };
    let (mut whole, mut dealt) = (list("0/1")?, [list("0/3")?, list("1/3")?, list("2/3")?].concat());
    whole.sort();
    dealt.sort();
    assert!(whole.len() > 3 && dealt == whole, "{dealt:?} against {whole:?}");
    Ok(())
}

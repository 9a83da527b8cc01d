//! A program of hardware tests: registering them, and running them through libtest-mimic.

mod child;
mod need;
mod test;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::process::{self, ExitCode};
use std::sync::Arc;
use std::{env, fmt};

use libtest_mimic::{Arguments, Completion, Trial};

pub use child::{is_root, mpirun, on_ranks, program};
pub use need::{Need, checked};
use test::{Case, Obstacle};
pub use test::{On, Test};

use crate::device::{Api, Device, devices};
use crate::journal::{self, Entry, Journal, Outcome};
use crate::{Result, variables};

type Program = Box<dyn FnOnce(&[String]) -> Result>;

/// The tests of one program. They run one at a time, on the main thread.
pub struct Suite {
    tests: Vec<Test>,
    programs: Vec<(String, Program)>,
}

impl Suite {
    /// Call this first in `main`: it may restart the process to give PoCL two devices.
    #[expect(clippy::new_without_default, reason = "a default value should not restart the process")]
    pub fn new() -> Self {
        child::ensure_pocl_settings();
        Self { tests: Vec::new(), programs: Vec::new() }
    }

    /// Adds a test that runs once.
    pub fn once(&mut self, name: &str, body: impl Fn() -> Result + Send + Sync + 'static) -> &mut Test {
        self.tests.push_mut(Test::new(name, Vec::new(), Arc::new(move |_| body())))
    }

    /// Adds a test that runs on each device in turn.
    pub fn each(
        &mut self,
        on: On,
        name: &str,
        body: impl Fn(&Device) -> Result + Send + Sync + 'static,
    ) -> &mut Test {
        self.tests.push_mut(Test::new(name, vec![on], Arc::new(move |devices| body(devices[0]))))
    }

    /// Adds a test that runs on each ordered pair of distinct devices.
    pub fn each_pair(
        &mut self,
        first: On,
        second: On,
        name: &str,
        body: impl Fn(&Device, &Device) -> Result + Send + Sync + 'static,
    ) -> &mut Test {
        self.tests.push_mut(Test::new(
            name,
            vec![first, second],
            Arc::new(move |pair| body(pair[0], pair[1])),
        ))
    }

    /// Adds a `main` that tests can start with [`program`] or [`mpirun`]. It is no test itself.
    pub fn program(&mut self, name: &str, main: impl FnOnce(&[String]) -> Result + 'static) {
        self.programs.push((name.to_owned(), Box::new(main)));
    }

    /// Runs what the command line selects, with the options of `cargo test`.
    pub fn run(self) -> ExitCode {
        let words: Vec<String> = env::args().skip(1).collect();
        let result = match words.as_slice() {
            [role, name, rest @ ..] if role == child::PROGRAM => self.run_program(name, rest),
            [role, label] if role == child::ISOLATED => self.run_isolated(label),
            _ => return self.run_tests(),
        };
        result.map_or_else(
            |error| {
                eprintln!("{error}");
                ExitCode::FAILURE
            },
            |()| ExitCode::SUCCESS,
        )
    }

    fn run_program(self, name: &str, arguments: &[String]) -> Result<(), String> {
        let found = self.programs.into_iter().find(|program| program.0 == name);
        let (_, main) = found.ok_or(format!("no program is called {name}"))?;
        journal::attempt(|| main(arguments))
    }

    fn run_isolated(&self, label: &str) -> Result<(), String> {
        let found = self.cases().find(|case| case.entry().label() == label);
        let case = found.ok_or(format!("no test is called {label}"))?;
        // The child keeps its own watch, so that it cannot outlive a parent that gave up on it.
        let outcome = Journal::from_env().watch(case.entry(), case.test.limit, |_| case.run()).outcome;
        child::limit_exit(case.test.limit / 4);
        match outcome {
            Outcome::Failed(message) => Err(message),
            _ => Ok(()),
        }
    }

    fn run_tests(&self) -> ExitCode {
        let mut arguments = Arguments::from_args();
        arguments.test_threads = Some(1);
        let finished = Journal::from_env().finished();
        let checked_api = match env::var(variables::CHECKER).as_deref() {
            Ok(variables::OCLGRIND) => {
                let simulated = devices().iter().any(|device| device.model.contains("Oclgrind"));
                assert!(simulated, "Oclgrind did not replace the OpenCL driver: {:?}", devices());
                Some(Api::OpenCl)
            }
            Ok(_) => Some(Api::Cuda),
            Err(_) => None,
        };
        let part = env::var(variables::PART).ok();
        let trials = self
            .cases()
            .filter(|case| checked_api.is_none_or(|api| case.uses(api)))
            .filter(|case| {
                env::var_os(variables::ONLY_NVRTC).is_none() || case.test.needs.contains(&Need::Nvrtc)
            })
            .filter(|case| part.as_ref().is_none_or(|part| is_in_part(case, part)))
            .map(|case| (case.entry().label(), case))
            .filter(|(label, _)| !finished.contains(label))
            .map(|(label, case)| Trial::ignorable_test(label, move || Ok(run_case(&case)?)));
        libtest_mimic::run(&arguments, trials.collect()).exit_code()
    }

    fn cases(&self) -> impl Iterator<Item = Case> {
        self.tests.iter().flat_map(|test| test.cases(devices()))
    }
}

impl fmt::Debug for Suite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Suite").field("tests", &self.tests).finish_non_exhaustive()
    }
}

/// Whether `case` is dealt to `part`, a value of [`variables::PART`].
fn is_in_part(case: &Case, part: &str) -> bool {
    if part == variables::ALONE {
        return case.test.alone;
    }
    let numbers = part.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
    let valid = numbers.filter(|(index, count): &(u64, u64)| index < count);
    let (index, count) =
        valid.unwrap_or_else(|| panic!("{} is {part:?}, not I/N with I below N", variables::PART));
    // A test's devices stay together, so that twins do not compile the same kernels at the same time.
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(case.entry().name);
    !case.test.alone && hash % count == index
}

fn run_case(case: &Case) -> Result<Completion, String> {
    let journal = Journal::from_env();
    let required = env::var(variables::REQUIRE).unwrap_or_default();
    let limit = case.test.limit;
    let entry = match (case.obstacle(&required), &case.test.isolation) {
        (Some(Obstacle::Skip(why)), _) => {
            journal.append(&Entry { outcome: Outcome::Skipped(why.clone()), ..case.entry() });
            return Ok(Completion::ignored_with(why));
        }
        (Some(Obstacle::Fail(why)), _) => journal.watch(case.entry(), limit, |_| {
            Err(format!("{why}, although {} is {required}", variables::REQUIRE).into())
        }),
        (None, Some(variables)) => {
            journal.watch(case.entry(), limit * 2, |entry| child::isolate(&entry.label(), variables))
        }
        (None, None) => journal.watch(case.entry(), limit, |_| case.run()),
    };
    let Outcome::Failed(message) = entry.outcome else { return Ok(Completion::Completed) };
    if let Some(why) = case.lack_behind(&message) {
        journal.append(&Entry { outcome: Outcome::Skipped(why.clone()), ..case.entry() });
        return Ok(Completion::ignored_with(why));
    }
    if entry.on_gpu
        && case.test.isolation.is_none()
        && env::var_os(variables::STOP_AFTER_GPU_FAILURE).is_some()
    {
        println!("FAILED\n{message}");
        process::exit(1);
    }
    Err(message)
}

//! The `test` task: every check that needs no GPU.

use std::ffi::OsString;
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use testkit::variables;

use crate::display::Display;
use crate::programs::{self, Kind, Selection};
use crate::workspace::Workspace;
use crate::{dist, examples, hardware, layout, process, setup};

/// The libraries' own variable for where NVRTC is.
const NVRTC_PATH: &str = "TANDEM_NVRTC";

/// The suites that `--quick` also runs on OpenCL, and their tests that it leaves out there: PoCL takes minutes to compile those.
const MAIN_SUITES: [&str; 3] = ["gpu-mem/hardware", "gpu-kernel/hardware", "gpu-sched/hardware"];
const SLOW_ON_POCL: [&str; 11] = [
    "bins::",
    "grids::",
    "in_place::",
    "matrices::",
    "outcomes::",
    "reductions::",
    "rows::",
    "scans::",
    "segments::",
    "sorts::",
    "views::",
];

#[derive(Debug, clap::Args)]
pub struct Options {
    /// First install PoCL, Oclgrind, Mesa, Open MPI and NVRTC. A test that misses one of them then fails.
    #[arg(long)]
    setup: bool,
    /// Run only these steps.
    #[arg(long, value_delimiter = ',')]
    only: Vec<Step>,
    /// Run only the checks that matter most, in a few minutes.
    #[arg(long, conflicts_with = "only")]
    quick: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Step {
    /// rustfmt.
    Format,
    /// The direction of dependencies, and the length, name and first line of each source file.
    Layout,
    /// Clippy on every target, with warnings denied.
    Clippy,
    /// rustdoc, with warnings denied.
    Doc,
    /// Unit, integration, hardware and doc tests.
    Tests,
    /// What `--quick` has in place of all tests.
    #[value(skip)]
    MainTests,
    /// The OpenCL tests again, on Oclgrind.
    Oclgrind,
    /// gpu-kernel's OpenCL tests again, on PoCL posing as Intel's, AMD's and Apple's GPUs.
    Models,
    /// The same on Intel's OpenCL runtime for CPUs, if it is installed.
    Intel,
    /// The NVRTC tests again, with version 12.
    Nvrtc12,
    /// Every example, in a release build.
    Examples,
    /// The short form of `cargo xtask soak`.
    Soak,
    /// Clippy with each back end on and off.
    Features,
    /// `cargo xtask dist`.
    Dist,
}

enum Verdict {
    Passed,
    Skipped(&'static str),
}

/// Runs every step, even after one fails.
pub fn run(workspace: &Workspace, options: &Options) -> Result<()> {
    let mut environment: Vec<(&str, OsString)> = Vec::new();
    if options.setup {
        // A new machine has nothing to build on, and keeping what a next build could use takes a sixth longer.
        // SAFETY: no other thread has been started.
        unsafe { std::env::set_var("CARGO_INCREMENTAL", "0") };
        environment.push((variables::REQUIRE, setup::install(workspace)?.into()));
    }
    if std::env::var_os(NVRTC_PATH).is_none() {
        environment.extend(setup::NVRTC_13.installed(workspace).map(|folder| (NVRTC_PATH, folder.into())));
    }
    let display = Display::start_if_needed()?;
    environment.extend(display.iter().map(Display::variable));

    let steps = match &options.only[..] {
        _ if options.quick => &[Step::Format, Step::Layout, Step::MainTests],
        [] => Step::value_variants(),
        only => only,
    };
    let timed = |step: &Step| {
        let began = Instant::now();
        (*step, step.run(workspace, environment.clone()), began.elapsed().as_secs())
    };
    // `dist` builds in a folder of its own, and so can use the core that the first steps often leave idle.
    let verdicts: Vec<_> = std::thread::scope(|scope| {
        let dist = steps.contains(&Step::Dist).then(|| scope.spawn(|| timed(&Step::Dist)));
        let others = Vec::from_iter(steps.iter().filter(|&&step| step != Step::Dist).map(timed));
        others.into_iter().chain(dist.map(|it| it.join().expect("`dist` does not panic"))).collect()
    });
    println!();
    for (step, verdict, seconds) in &verdicts {
        match verdict {
            Ok(Verdict::Passed) => println!("{step:?}: passed in {seconds} s"),
            Ok(Verdict::Skipped(why)) => println!("{step:?}: skipped, {why}"),
            Err(error) => println!("{step:?}: FAILED: {error:#}"),
        }
    }
    for package in workspace.packages.iter().filter(|package| !package.can_build()) {
        println!("{}: skipped, MPI is not installed", package.name);
    }
    ensure!(verdicts.iter().all(|(_, verdict, _)| verdict.is_ok()), "some steps failed");
    Ok(())
}

impl Step {
    fn run(self, workspace: &Workspace, mut environment: Vec<(&str, OsString)>) -> Result<Verdict> {
        let build = |kind, release| {
            programs::build(workspace, &[Selection::new(kind, Vec::new())], release)?.complete()
        };
        // A process compiles one kernel at a time, which is most of what these suites do.
        let side_by_side =
            hardware::Options { jobs: std::thread::available_parallelism().ok(), ..Default::default() };
        let suites = |is_wanted: &dyn Fn(&str) -> bool, options, environment: &[_]| {
            let mut suites = build(Kind::Test, false)?;
            suites.retain(|suite| is_wanted(&suite.name));
            hardware::run_suites(&suites, &options, environment)
        };
        let all_suites =
            |options, environment: &[_]| hardware::conclude(&suites(&|_| true, options, environment)?);
        let on =
            |device: &str| hardware::Options { filter: vec![format!("::{device}")], ..side_by_side.clone() };
        let on_one_device = |more: &[(&'static str, OsString)]| {
            let results = suites(
                &|name| name.starts_with("gpu-kernel/"),
                on("opencl:0"),
                &[&environment, more].concat(),
            )?;
            ensure!(results.values().all(|entries| !entries.is_empty()), "a suite found no OpenCL device");
            hardware::conclude(&results)
        };
        let cargo_test = |targets: &[String]| {
            process::run(
                workspace.cargo_on_all("test").arg("--no-fail-fast").args(targets).envs(environment.clone()),
            )
        };
        match self {
            Self::Models => {
                for model in ["intel-xe", "amd-rdna", "amd-polaris", "apple"] {
                    println!("\n## As {model}");
                    on_one_device(&[("TANDEM_MODEL", model.into())])?;
                }
            }
            Self::Intel => {
                let Some(driver) = setup::intel_runtime() else {
                    return Ok(Verdict::Skipped("it is not installed"));
                };
                on_one_device(&[("OCL_ICD_VENDORS", driver.into())])?;
            }
            Self::Format => process::run(workspace.cargo("fmt").args(["--all", "--check"]))?,
            Self::Layout => layout::check(workspace)?,
            Self::Features => layout::check_features(workspace)?,
            Self::Dist => dist::run(workspace)?,
            Self::Clippy => {
                process::run(workspace.cargo_on_all("clippy").args([
                    "--all-targets",
                    "--",
                    "--deny=warnings",
                ]))?;
            }
            Self::Doc => {
                process::run(
                    workspace.cargo_on_all("doc").arg("--no-deps").env("RUSTDOCFLAGS", "--deny=warnings"),
                )?;
            }
            Self::Tests => {
                let plain = cargo_test(&programs::plain_tests(workspace));
                let (on_devices, docs) =
                    (all_suites(side_by_side, &environment), cargo_test(&["--doc".into()]));
                plain.and(on_devices).and(docs)?;
            }
            Self::MainTests => {
                cargo_test(&["--lib".into()])?;
                let options =
                    hardware::Options { skip: SLOW_ON_POCL.map(Into::into).into(), ..on("opencl:0") };
                let mut results = suites(&|name| MAIN_SUITES.contains(&name), options, &environment)?;
                for (suite, entries) in
                    suites(&|name| !name.starts_with("gpu-mpi/"), on("cpu"), &environment)?
                {
                    results.entry(suite).or_default().extend(entries);
                }
                hardware::conclude(&results)?;
            }
            Self::Oclgrind if !hardware::has_oclgrind() => {
                return Ok(Verdict::Skipped("it is not installed"));
            }
            Self::Oclgrind => all_suites(hardware::Options { oclgrind: true, ..side_by_side }, &environment)?,
            Self::Nvrtc12 => {
                let Some(folder) = setup::NVRTC_12.installed(workspace) else {
                    return Ok(Verdict::Skipped("it is not installed"));
                };
                environment.extend([(NVRTC_PATH, folder.into()), (variables::ONLY_NVRTC, "1".into())]);
                all_suites(side_by_side, &environment)?;
            }
            Self::Examples => {
                examples::run(
                    &build(Kind::Example, true)?,
                    &workspace.target.join("pictures"),
                    &environment,
                )?;
            }
            Self::Soak => {
                for soak in build(Kind::Soak, true)? {
                    process::run(Command::new(soak.path).arg("--quick").envs(environment.clone()))?;
                }
            }
        }
        Ok(Verdict::Passed)
    }
}

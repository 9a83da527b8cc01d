//! The `test` task: every check that needs no GPU.

use std::ffi::OsString;
use std::process::Command;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use testkit::variables;

use crate::display::Display;
use crate::programs::{self, Kind, Selection};
use crate::workspace::Workspace;
use crate::{dist, examples, hardware, layout, process, setup};

/// The libraries' own variable for where NVRTC is.
const NVRTC_PATH: &str = "TANDEM_NVRTC";

#[derive(Debug, clap::Args)]
pub struct Options {
    /// First install PoCL, Oclgrind, Mesa, Open MPI and NVRTC. A test that misses one of them then fails.
    #[arg(long)]
    setup: bool,
    /// Run only these steps.
    #[arg(long, value_delimiter = ',')]
    only: Vec<Step>,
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
    /// Clippy on each crate alone, with each back end on and off.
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
        environment.push((variables::REQUIRE, setup::install(workspace)?.into()));
    }
    if std::env::var_os(NVRTC_PATH).is_none() {
        environment.extend(setup::NVRTC_13.installed(workspace).map(|folder| (NVRTC_PATH, folder.into())));
    }
    let display = Display::start_if_needed()?;
    environment.extend(display.iter().map(Display::variable));

    let steps = if options.only.is_empty() { Step::value_variants() } else { &options.only };
    let verdicts: Vec<_> = steps.iter().map(|step| step.run(workspace, environment.clone())).collect();
    println!();
    for (step, verdict) in steps.iter().zip(&verdicts) {
        match verdict {
            Ok(Verdict::Passed) => println!("{step:?}: passed"),
            Ok(Verdict::Skipped(why)) => println!("{step:?}: skipped, {why}"),
            Err(error) => println!("{step:?}: FAILED: {error:#}"),
        }
    }
    for package in workspace.packages.iter().filter(|package| !package.can_build()) {
        println!("{}: skipped, MPI is not installed", package.name);
    }
    ensure!(verdicts.iter().all(Result::is_ok), "some steps failed");
    Ok(())
}

impl Step {
    fn run(self, workspace: &Workspace, mut environment: Vec<(&str, OsString)>) -> Result<Verdict> {
        let build = |kind, release| {
            programs::build(workspace, &[Selection::new(kind, Vec::new())], release)?.complete()
        };
        let rerun = |options, environment: &[_]| {
            hardware::conclude(&hardware::run_suites(&build(Kind::Test, false)?, &options, environment)?)
        };
        let on_one_device = |more: &[(&'static str, OsString)]| {
            let mut suites = build(Kind::Test, false)?;
            suites.retain(|suite| suite.name.starts_with("gpu-kernel/"));
            let (filter, jobs) = (vec!["::opencl:0".into()], std::thread::available_parallelism().ok());
            let options = hardware::Options { filter, jobs, ..Default::default() };
            let results = hardware::run_suites(&suites, &options, &[&environment, more].concat())?;
            ensure!(results.values().all(|entries| !entries.is_empty()), "a suite found no OpenCL device");
            hardware::conclude(&results)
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
                process::run(workspace.cargo_on_all("test").arg("--no-fail-fast").envs(environment))?
            }
            Self::Oclgrind if !hardware::has_oclgrind() => {
                return Ok(Verdict::Skipped("it is not installed"));
            }
            Self::Oclgrind => {
                rerun(hardware::Options { oclgrind: true, ..Default::default() }, &environment)?
            }
            Self::Nvrtc12 => {
                let Some(folder) = setup::NVRTC_12.installed(workspace) else {
                    return Ok(Verdict::Skipped("it is not installed"));
                };
                environment.extend([(NVRTC_PATH, folder.into()), (variables::ONLY_NVRTC, "1".into())]);
                rerun(hardware::Options::default(), &environment)?;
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

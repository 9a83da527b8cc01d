//! The command line of `cargo xtask`, which is also the `run` program of a bundle.

mod bench;
mod bundle;
mod chart;
mod display;
mod dist;
mod examples;
mod hardware;
mod imports;
mod layout;
mod outputs;
mod process;
mod programs;
mod setup;
mod supervisor;
mod test;
mod workspace;

use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use clap::Parser;

use bundle::Bundle;
use display::Display;
use programs::{Kind, Program, Selection};
use workspace::Workspace;

/// Tests, benchmarks and bundles for the Tandem workspace.
#[derive(Debug, Parser)]
enum Task {
    /// Check formatting, lints and docs, and run every test that this machine can.
    Test(test::Options),
    /// Run the hardware tests on every device, and print a table. Fails if no GPU ran.
    TestHw {
        /// Only the suites whose names, such as gpu-mem/hardware, contain one of these.
        suites: Vec<String>,
        #[command(flatten)]
        options: hardware::Options,
        #[command(flatten)]
        build: Build,
    },
    /// Run benchmarks, print their targets, and write JSON and a chart. Fails if a target is missed.
    Bench {
        /// Only these benchmarks.
        names: Vec<String>,
        #[command(flatten)]
        options: bench::Options,
        #[command(flatten)]
        build: Build,
    },
    /// Run many mixed jobs from many threads, and check that nothing leaks.
    Soak {
        /// Run the short form.
        #[arg(long)]
        quick: bool,
        #[command(flatten)]
        build: Build,
    },
    /// Run every example. Each checks its own result.
    Examples {
        /// Only these.
        names: Vec<String>,
        /// Where their pictures go.
        #[arg(long, value_name = "DIR", default_value = "target/pictures")]
        folder: PathBuf,
        #[command(flatten)]
        build: Build,
    },
    /// Run one example with arguments of your own.
    Example {
        /// The example.
        name: String,
        #[command(flatten)]
        build: Build,
        /// Its arguments.
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Write one bundle of tests, benchmarks and examples. With no selection it holds all of them.
    Bundle {
        /// The folder to write.
        folder: PathBuf,
        /// Suites to include: `all`, or parts of their names.
        #[arg(long, value_delimiter = ',')]
        tests: Vec<String>,
        /// Benchmarks to include, `soak` among them: `all`, or their names.
        #[arg(long, value_delimiter = ',')]
        benches: Vec<String>,
        /// Examples to include: `all`, or their names.
        #[arg(long, value_delimiter = ',')]
        examples: Vec<String>,
    },
    /// Package the crates, then build and run programs outside the checkout on the packages and on a git URL.
    Dist,
    /// Print the devices that tests would run on, as JSON.
    Inventory,
}

#[derive(Debug, clap::Args)]
struct Build {
    /// Do not run: write a folder with a `run` program that does, for a machine with no Rust toolchain.
    #[arg(long, value_name = "DIR")]
    bundle: Option<PathBuf>,
    /// Use the dev profile instead of the release profile.
    #[arg(long)]
    debug: bool,
}

impl Build {
    /// Hands the selected programs to `run`, or bundles them with this command line as the default.
    fn then(self, selection: Selection, run: impl FnOnce(&[Program]) -> Result<()>) -> Result<()> {
        if let Some(folder) = &self.bundle {
            return bundle::write(
                folder,
                &[selection],
                !self.debug,
                bundle::without_bundle_option(std::env::args()),
            );
        }
        match Bundle::around_this_program()? {
            Some(bundle) => run(&bundle.select(&selection)?),
            None => run(&programs::build(&Workspace::load()?, &[selection], !self.debug)?.complete()?),
        }
    }
}

fn main() -> ExitCode {
    ExitCode::from(u8::from(run().inspect_err(|error| eprintln!("error: {error:#}")).is_err()))
}

fn run() -> Result<()> {
    let mut words: Vec<String> = std::env::args().collect();
    // A bundle's `run` repeats the command that made it, unless it is given another.
    if let Some(bundle) = Bundle::around_this_program()?
        && words.get(1).is_none_or(|word| word.starts_with('-'))
    {
        words.splice(1..1, bundle.default_command);
    }
    match Task::parse_from(words) {
        Task::Test(options) => test::run(&Workspace::load()?, &options),
        Task::TestHw { suites, options, build } => {
            build.then(Selection::new(Kind::Test, suites), |suites| hardware::run(suites, &options))
        }
        Task::Bench { names, options, build } => {
            build.then(Selection::new(Kind::Bench, names), |benches| bench::run(benches, &options))
        }
        Task::Soak { quick, build } => build.then(Selection::new(Kind::Soak, Vec::new()), |soaks| {
            soaks
                .iter()
                .try_for_each(|soak| process::run(Command::new(&soak.path).args(quick.then_some("--quick"))))
        }),
        Task::Examples { names, folder, build } => {
            build.then(Selection::new(Kind::Example, names), |found| {
                let display = Display::start_if_needed()?;
                examples::run(found, &folder, display.as_ref().map(Display::variable).as_slice())
            })
        }
        Task::Example { name, build, arguments } => {
            build.then(Selection::new(Kind::Example, vec![name]), |found| {
                process::run(Command::new(&found.first().context("no such example")?.path).args(arguments))
            })
        }
        Task::Bundle { folder, tests, benches, examples } => {
            bundle::write(&folder, &Selection::for_bundle(tests, benches, examples), true, Vec::new())
        }
        Task::Dist => dist::run(&Workspace::load()?),
        Task::Inventory => Ok(serde_json::to_writer_pretty(std::io::stdout(), testkit::devices())?),
    }
}

//! The `examples` task: running every example, each of which checks its own result.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use testkit::{Need, table};

use crate::outputs::Outputs;
use crate::process;
use crate::programs::Program;

/// How the names of the examples that need MPI start.
const CLUSTER: &str = "cluster_";

/// The arguments of an example that cannot run with none, or why it is left out.
fn arguments(name: &str, environment: &[(&str, OsString)]) -> Result<&'static [&'static str], &'static str> {
    let has_display = Need::Glx.is_met() || environment.iter().any(|&(key, _)| key == "DISPLAY");
    match name {
        "denoise" => Ok(&["noisy.png", "denoised.png"]),
        "particles" if has_display => Ok(&["--frames", "30", "--screenshot", "particles.png"]),
        "particles" => Err("no X display"),
        _ if name.starts_with(CLUSTER) && !Need::Mpi.is_met() => {
            Err("mpirun, unshare or ip is not installed")
        }
        _ => Ok(&[]),
    }
}

/// Runs them in a new folder, and then puts their pictures in `folder`.
pub fn run(examples: &[Program], folder: &Path, environment: &[(&str, OsString)]) -> Result<()> {
    let (mut outputs, scratch) = (Outputs::in_folder(folder)?, tempfile::tempdir()?);
    fs::write(scratch.path().join("noisy.png"), include_bytes!("../noisy.png"))?;
    let mut rows = Vec::new();
    let mut failed = 0;
    for example in examples {
        let start = Instant::now();
        let verdict = match arguments(&example.name, environment) {
            Err(why) => format!("skipped: {why}"),
            Ok(arguments) => {
                let mut command = match example.name.starts_with(CLUSTER) {
                    true => testkit::on_ranks(3, &example.path),
                    false => Command::new(&example.path),
                };
                command.args(arguments).current_dir(&scratch).envs(environment.iter().cloned());
                let result = process::run(&mut command);
                failed += usize::from(result.is_err());
                result.map_or_else(|error| format!("FAILED: {error}"), |()| "ok".into())
            }
        };
        rows.push(vec![example.name.clone(), format!("{:.1} s", start.elapsed().as_secs_f64()), verdict]);
    }
    for entry in fs::read_dir(&scratch)? {
        let entry = entry?;
        if entry.file_type()?.is_file() {
            outputs.write_beside(entry.file_name().as_ref(), &fs::read(entry.path())?)?;
        }
    }
    println!(
        "\n{}\nThe pictures are in {}",
        table::render(&["example", "time", "result"], &rows),
        folder.display()
    );
    ensure!(failed == 0, "{failed} examples failed");
    Ok(())
}

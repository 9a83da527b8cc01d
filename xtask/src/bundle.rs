//! A folder of stripped programs that runs on a machine with no Rust toolchain and no source tree.
//!
//! Its `run` is a copy of this program, which knows by the manifest beside it that nothing needs building.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::outputs::Outputs;
use crate::process;
use crate::programs::{self, Program, Selection};
use crate::workspace::Workspace;

const MANIFEST: &str = "bundle.json";

#[derive(Debug, Serialize, Deserialize)]
pub struct Bundle {
    /// What `run` does when given no task.
    pub default_command: Vec<String>,
    programs: Vec<Program>,
    /// What was selected, but needs MPI to build.
    #[serde(default)]
    left_out: Vec<Program>,
}

impl Bundle {
    /// The bundle whose `run` this program is, if it is one.
    pub fn around_this_program() -> Result<Option<Self>> {
        let manifest = env::current_exe()?.with_file_name(MANIFEST);
        if !manifest.exists() {
            return Ok(None);
        }
        let mut bundle = Self::read(&manifest)?;
        for program in &mut bundle.programs {
            program.path = manifest.with_file_name("").join(&program.path);
        }
        Ok(Some(bundle))
    }

    fn read(manifest: &Path) -> Result<Self> {
        serde_json::from_slice(&fs::read(manifest)?)
            .with_context(|| format!("cannot read {}", manifest.display()))
    }

    pub fn select(self, selection: &Selection) -> Result<Vec<Program>> {
        programs::report_left_out(self.left_out.iter().filter(|program| selection.includes(program)));
        selection.validate(&self.programs)?;
        let programs: Vec<_> =
            self.programs.into_iter().filter(|program| selection.includes(program)).collect();
        ensure!(!programs.is_empty(), "this bundle has no such programs");
        Ok(programs)
    }
}

/// Builds the selected programs and writes them to `folder`, in place of an earlier bundle's. If some do
/// not build it writes the others, and then fails.
pub fn write(
    folder: &Path,
    selections: &[Selection],
    release: bool,
    default_command: Vec<String>,
) -> Result<()> {
    let built = programs::build(&Workspace::load()?, selections, release)?;
    let place =
        |program: &Program| Path::new(program.kind.target_kind()).join(program.name.replace('/', "-"));
    let programs: Vec<_> =
        built.programs.iter().map(|it| Program { path: place(it), ..it.clone() }).collect();
    let mut outputs = Outputs::in_folder(folder)?;
    for name in programs.iter().map(|program| &*program.path).chain(["run", MANIFEST].map(Path::new)) {
        outputs.check_free(name)?;
    }
    if let Ok(earlier) = Bundle::read(&folder.join(MANIFEST)) {
        earlier.programs.iter().try_for_each(|program| outputs.remove(&program.path))?;
    }
    let mut bytes = strip(&env::current_exe()?, &mut outputs, Path::new("run"))?;
    for program in &built.programs {
        bytes += strip(&program.path, &mut outputs, &place(program))?;
    }
    println!(
        "{}: {} programs, {:.1} MiB",
        folder.join("run").display(),
        programs.len(),
        bytes as f64 / 1048576.0
    );
    let bundle = Bundle { default_command, programs, left_out: built.left_out.clone() };
    outputs.write(Path::new(MANIFEST), &serde_json::to_vec_pretty(&bundle)?)?;
    built.complete().map(drop)
}

/// Copies a program without its symbols, and returns the copy's size.
fn strip(from: &Path, outputs: &mut Outputs, name: &Path) -> Result<usize> {
    let scratch = tempfile::tempdir()?;
    let stripped = scratch.path().join("program");
    process::read(Command::new("strip").arg("-o").args([&stripped, from]))?;
    let bytes = fs::read(stripped)?;
    fs::set_permissions(outputs.write(name, &bytes)?, fs::metadata(from)?.permissions())?;
    Ok(bytes.len())
}

/// The arguments of a command line, less `--bundle DIR`.
pub fn without_bundle_option(command_line: impl Iterator<Item = String>) -> Vec<String> {
    let mut words: Vec<String> = command_line.skip(1).filter(|word| !word.starts_with("--bundle=")).collect();
    if let Some(at) = words.iter().position(|word| word == "--bundle") {
        words.drain(at..=at + 1);
    }
    words
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_default_command_keeps_the_other_options() {
        for line in ["xtask bench cpu --bundle out --quick", "xtask bench --bundle=out cpu --quick"] {
            assert_eq!(
                super::without_bundle_option(line.split(' ').map(String::from)),
                ["bench", "cpu", "--quick"]
            );
        }
    }
}

//! A folder of stripped programs that runs on a machine with no Rust toolchain and no source tree.
//!
//! Its `run` is a copy of this program, which knows by the manifest beside it that nothing needs building.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::process;
use crate::programs::{self, Program, Selection};
use crate::workspace::Workspace;

const MANIFEST: &str = "bundle.json";

#[derive(Debug, Serialize, Deserialize)]
pub struct Bundle {
    /// What `run` does when given no task.
    pub default_command: Vec<String>,
    programs: Vec<Program>,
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
    let manifest = folder.join(MANIFEST);
    if let Ok(earlier) = Bundle::read(&manifest) {
        for path in
            earlier.programs.iter().map(|program| folder.join(&program.path)).filter(|path| path.exists())
        {
            fs::remove_file(path)?;
        }
    }
    let mut bytes = strip(&env::current_exe()?, &folder.join("run"))?;
    let mut programs = Vec::new();
    for program in &built.programs {
        let path = PathBuf::from(program.kind.target_kind()).join(program.name.replace('/', "-"));
        bytes += strip(&program.path, &folder.join(&path))?;
        programs.push(Program { path, ..program.clone() });
    }
    println!(
        "{}: {} programs, {:.1} MiB",
        folder.join("run").display(),
        programs.len(),
        bytes as f64 / 1048576.0
    );
    fs::write(manifest, serde_json::to_vec_pretty(&Bundle { default_command, programs })?)?;
    built.complete().map(drop)
}

/// Copies a program without its symbols, and returns the copy's size.
fn strip(from: &Path, to: &Path) -> Result<u64> {
    fs::create_dir_all(to.with_file_name(""))
        .with_context(|| format!("cannot make room for {}", to.display()))?;
    process::read(Command::new("strip").arg("-o").args([to, from]))?;
    Ok(fs::metadata(to)?.len())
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

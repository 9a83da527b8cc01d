//! Choosing and building the workspace's hardware tests, benchmarks and examples.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::process;
use crate::workspace::{Package, Target, Workspace};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    /// A test target named `hardware` or `hardware_*`.
    Test,
    Bench,
    /// The bench target named `soak`.
    Soak,
    Example,
}

impl Kind {
    fn of(target: &Target) -> Option<Self> {
        match (target.kind.first()?.as_str(), target.name.as_str()) {
            ("test", name) if name == "hardware" || name.starts_with("hardware_") => Some(Self::Test),
            ("bench", "soak") => Some(Self::Soak),
            ("bench", _) => Some(Self::Bench),
            ("example", _) => Some(Self::Example),
            _ => None,
        }
    }

    /// Cargo's word for it.
    pub fn target_kind(self) -> &'static str {
        match self {
            Self::Test => "test",
            Self::Bench | Self::Soak => "bench",
            Self::Example => "example",
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Program {
    pub kind: Kind,
    /// `package/target` for a suite, since every package has one called `hardware`; else the target.
    pub name: String,
    pub path: PathBuf,
}

impl Program {
    fn new(package: &Package, target: &Target, path: PathBuf) -> Option<Self> {
        let kind = Kind::of(target)?;
        let name = if kind == Kind::Test {
            format!("{}/{}", package.name, target.name)
        } else {
            target.name.clone()
        };
        Some(Self { kind, name, path })
    }
}

/// Programs of one kind: those named, or with no names all.
#[derive(Debug)]
pub struct Selection {
    kind: Kind,
    names: Vec<String>,
}

impl Selection {
    pub fn new(kind: Kind, mut names: Vec<String>) -> Self {
        if names.iter().any(|name| name == "all") {
            names.clear();
        }
        Self { kind, names }
    }

    /// The lists of `cargo xtask bundle`, where an empty one means none unless all are empty.
    pub fn for_bundle(tests: Vec<String>, benches: Vec<String>, examples: Vec<String>) -> Vec<Self> {
        let everything = tests.is_empty() && benches.is_empty() && examples.is_empty();
        let (soak, benches): (Vec<_>, Vec<_>) = benches.into_iter().partition(|name| name == "soak");
        let soak = if benches.iter().any(|name| name == "all") { vec!["all".to_owned()] } else { soak };
        [(Kind::Test, tests), (Kind::Bench, benches), (Kind::Soak, soak), (Kind::Example, examples)]
            .into_iter()
            .filter(|(_, names)| everything || !names.is_empty())
            .map(|(kind, names)| Self::new(kind, names))
            .collect()
    }

    pub fn includes(&self, program: &Program) -> bool {
        program.kind == self.kind
            && (self.names.is_empty() || self.names.iter().any(|name| names(name, program)))
    }

    /// Fails if a name matches none of `programs`, and lists those it could have matched.
    pub fn validate(&self, programs: &[Program]) -> Result<()> {
        let candidates: Vec<_> = programs.iter().filter(|program| program.kind == self.kind).collect();
        let known: Vec<_> = candidates.iter().map(|program| program.name.as_str()).collect();
        for name in &self.names {
            let found = candidates.iter().any(|program| names(name, program));
            ensure!(
                found,
                "no {} is called {name}; there are: {}",
                self.kind.target_kind(),
                known.join(", ")
            );
        }
        Ok(())
    }
}

fn names(name: &str, program: &Program) -> bool {
    if program.kind == Kind::Test { program.name.contains(name) } else { program.name == name }
}

/// Cargo's flags for the unit tests, and for the test targets that are not hardware suites.
pub fn plain_tests(workspace: &Workspace) -> Vec<String> {
    let targets = workspace.buildable().flat_map(|package| &package.targets);
    let plain = targets.filter(|target| target.kind == ["test"] && Kind::of(target).is_none());
    plain.map(|target| format!("--test={}", target.name)).chain(["--lib".into(), "--bins".into()]).collect()
}

/// The outcome of a build that went on past errors.
#[derive(Debug)]
pub struct Built {
    pub programs: Vec<Program>,
    pub failed: Vec<String>,
    /// What was selected, but needs MPI to build.
    pub left_out: Vec<Program>,
}

impl Built {
    /// The programs, if all were built.
    pub fn complete(self) -> Result<Vec<Program>> {
        ensure!(self.failed.is_empty(), "could not build {}", self.failed.join(", "));
        Ok(self.programs)
    }
}

/// Says which programs are missing for want of MPI, if any are.
pub fn report_left_out<'a>(programs: impl IntoIterator<Item = &'a Program>) {
    let names: Vec<_> = programs.into_iter().map(|program| program.name.as_str()).collect();
    if !names.is_empty() {
        eprintln!("warning: left out, as MPI's `mpicc` was not found at build time: {}", names.join(", "));
    }
}

/// Builds the selected programs with one call of Cargo.
pub fn build(workspace: &Workspace, selections: &[Selection], release: bool) -> Result<Built> {
    let selected = |program: &Program| selections.iter().any(|selection| selection.includes(program));
    let left_out: Vec<_> = (workspace.packages.iter().filter(|package| !package.can_build()))
        .flat_map(|package| package.targets.iter().filter_map(|it| Program::new(package, it, PathBuf::new())))
        .filter(selected)
        .collect();
    report_left_out(&left_out);
    let targets = workspace.buildable().flat_map(|package| package.targets.iter().map(move |t| (package, t)));
    let (targets, known): (Vec<_>, Vec<_>) = targets
        .filter_map(|(package, target)| Some((target, Program::new(package, target, PathBuf::new())?)))
        .unzip();
    selections.iter().try_for_each(|selection| selection.validate(&known))?;
    let wanted = || targets.iter().zip(&known).filter(|(_, program)| selected(program));
    let flags: BTreeSet<_> = wanted()
        .map(|(target, program)| format!("--{}={}", program.kind.target_kind(), target.name))
        .collect();
    ensure!(!flags.is_empty(), "the workspace has no such programs");

    let mut cargo = workspace.cargo_on_all("build");
    cargo.args(["--keep-going", "--message-format=json-render-diagnostics"]);
    cargo.args(release.then_some("--release")).args(flags);
    eprintln!("$ {}", process::describe(&cargo));
    let output = cargo.stderr(Stdio::inherit()).output().context("cannot start Cargo")?;

    #[derive(Deserialize)]
    struct Artifact {
        package_id: String,
        target: Target,
        executable: PathBuf,
    }
    let mut programs: Vec<Program> = String::from_utf8_lossy(&output.stdout)
        .lines()
        .filter_map(|line| serde_json::from_str::<Artifact>(line).ok())
        .filter_map(|artifact| {
            let package = workspace.packages.iter().find(|package| package.id == artifact.package_id)?;
            Program::new(package, &artifact.target, artifact.executable)
        })
        .filter(selected)
        .collect();
    programs.sort_by(|a, b| a.name.cmp(&b.name));
    let is_built = |wanted: &Program| programs.iter().any(|p| p.kind == wanted.kind && p.name == wanted.name);
    let failed = wanted().filter(|(_, program)| !is_built(program)).map(|(_, p)| p.name.clone()).collect();
    Ok(Built { programs, failed, left_out })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn programs() -> Vec<Program> {
        let all = [
            (Kind::Test, "gpu-mem/hardware"),
            (Kind::Bench, "cpu"),
            (Kind::Soak, "soak"),
            (Kind::Example, "heat"),
        ];
        all.map(|(kind, name)| Program { kind, name: name.into(), path: PathBuf::new() }).into()
    }

    fn bundled(tests: &[&str], benches: &[&str]) -> Vec<String> {
        let list = |names: &[&str]| names.iter().map(ToString::to_string).collect();
        let selections = Selection::for_bundle(list(tests), list(benches), Vec::new());
        programs().into_iter().filter(|p| selections.iter().any(|s| s.includes(p))).map(|p| p.name).collect()
    }

    #[test]
    fn a_bundle_holds_what_is_named_or_else_everything() {
        assert_eq!(bundled(&[], &[]), ["gpu-mem/hardware", "cpu", "soak", "heat"]);
        assert_eq!(bundled(&["mem"], &["soak"]), ["gpu-mem/hardware", "soak"]);
        assert_eq!(bundled(&[], &["all"]), ["cpu", "soak"]);
    }

    #[test]
    fn an_unknown_name_lists_the_known_ones() {
        let error = Selection::new(Kind::Bench, vec!["gpu".into()]).validate(&programs()).unwrap_err();
        assert_eq!(error.to_string(), "no bench is called gpu; there are: cpu");
    }
}

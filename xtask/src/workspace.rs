//! The workspace as `cargo metadata` describes it.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::process;

/// The one package that needs more than a Rust toolchain to build.
const MPI_PACKAGE: &str = "gpu-mpi";

#[derive(Debug, Deserialize)]
pub struct Workspace {
    pub packages: Vec<Package>,
    #[serde(rename = "workspace_root")]
    pub root: PathBuf,
    #[serde(rename = "target_directory")]
    pub target: PathBuf,
}

#[derive(Debug, Deserialize)]
pub struct Package {
    pub id: String,
    pub name: String,
    pub version: String,
    pub targets: Vec<Target>,
    /// The registries that it may go to, if not all.
    publish: Option<Vec<String>>,
}

#[derive(Debug, Deserialize)]
pub struct Target {
    pub name: String,
    pub kind: Vec<String>,
}

impl Workspace {
    pub fn load() -> Result<Self> {
        let text = process::read(process::cargo().args(["metadata", "--format-version=1", "--no-deps"]))
            .context("this task needs Cargo and the source tree")?;
        Ok(serde_json::from_str(&text)?)
    }

    /// Cargo, in the workspace's root.
    pub fn cargo(&self, subcommand: &str) -> Command {
        let mut command = process::cargo();
        command.current_dir(&self.root).arg(subcommand);
        command
    }

    /// Cargo on every package that can be built here, with all features. Always selecting the same
    /// packages keeps Cargo's choice of features, and so its earlier builds.
    pub fn cargo_on_all(&self, subcommand: &str) -> Command {
        let mut command = self.cargo(subcommand);
        command.args(["--workspace", "--all-features"]);
        for package in self.packages.iter().filter(|package| !package.can_build()) {
            command.args(["--exclude", &package.name]);
        }
        command
    }

    /// The packages that can be built here.
    pub fn buildable(&self) -> impl Iterator<Item = &Package> {
        self.packages.iter().filter(|package| package.can_build())
    }

    pub fn published(&self) -> impl Iterator<Item = &Package> {
        self.packages.iter().filter(|package| package.publish.is_none())
    }

    pub fn package(&self, name: &str) -> Result<&Package> {
        self.packages
            .iter()
            .find(|package| package.name == name)
            .with_context(|| format!("no package {name}"))
    }

    pub fn uses_mpi(&self) -> bool {
        self.package(MPI_PACKAGE).is_ok()
    }
}

impl Package {
    pub fn can_build(&self) -> bool {
        self.name != MPI_PACKAGE || which::which("mpicc").is_ok()
    }
}

//! The workspace's conventions as checks: who may depend on whom, features, and the shape of source files.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::workspace::Workspace;
use crate::{imports, process};

/// Each published crate, and the workspace crates that lie under it.
const LAYERS: [(&str, &[&str]); 7] = [
    ("gpu-sys", &[]),
    ("gpu-mem", &["gpu-sys"]),
    ("gpu-interop", &["gpu-sys", "gpu-mem"]),
    ("gpu-kernel-macros", &[]),
    ("gpu-kernel", &["gpu-sys", "gpu-mem", "gpu-kernel-macros"]),
    ("gpu-sched", &["gpu-sys", "gpu-mem", "gpu-kernel-macros", "gpu-kernel"]),
    ("gpu-mpi", &["gpu-sys", "gpu-mem", "gpu-kernel-macros", "gpu-kernel", "gpu-sched"]),
];

/// Outside crates, and the only one of ours that may bring each in by default.
const CONFINED: [(&str, &str); 3] = [("glow", "gpu-interop"), ("glutin", "gpu-interop"), ("mpi", "gpu-mpi")];

const MOST_LINES: usize = 500;
const VAGUE_NAMES: [&str; 5] = ["util", "utils", "common", "helpers", "manager"];

/// Checks the direction of dependencies and of imports, and every source file.
pub fn check(workspace: &Workspace) -> Result<()> {
    let ours: Vec<_> = workspace.packages.iter().map(|package| package.name.as_str()).collect();
    let mut problems = Vec::new();
    for package in workspace.published() {
        let mut cargo = workspace.cargo("tree");
        let tree =
            process::read(cargo.args(["--edges=normal,build", "--prefix=none", "--package", &package.name]))?;
        let mut used: Vec<_> = tree.lines().skip(1).filter_map(|line| line.split(' ').next()).collect();
        used.sort_unstable();
        used.dedup();
        let forbidden = used.into_iter().filter(|used| !may_use(&package.name, used, &ours));
        problems.extend(forbidden.map(|used| format!("{} must not depend on {used}", package.name)));
        let root = workspace.root.join("crates").join(&package.name).join("src/lib.rs");
        let cycles = imports::cycles(&root, &|file| fs::read_to_string(file))?;
        problems
            .extend(cycles.iter().map(|cycle| format!("{} has a cycle of imports: {cycle}", package.name)));
    }

    let mut git = Command::new("git");
    let files = process::read(git.current_dir(&workspace.root).args([
        "ls-files",
        "-co",
        "--exclude-standard",
        "*.rs",
    ]))?;
    for file in files.lines().filter(|file| workspace.root.join(file).exists()) {
        let text = fs::read_to_string(workspace.root.join(file))?;
        problems.extend(file_problem(Path::new(file), &text).map(|problem| format!("{file} {problem}")));
    }
    ensure!(problems.is_empty(), "\n{}", problems.join("\n"));
    Ok(())
}

fn may_use(package: &str, used: &str, ours: &[&str]) -> bool {
    if ours.contains(&used) {
        LAYERS.iter().any(|&(name, under)| name == package && under.contains(&used))
    } else {
        CONFINED.iter().all(|&(name, owner)| name != used || owner == package)
    }
}

fn file_problem(path: &Path, text: &str) -> Option<String> {
    let lines = text.lines().count();
    // The inputs of trybuild tests are fragments, and their line numbers are pinned.
    let is_fixture = path.iter().any(|part| part == "refusals");
    if lines > MOST_LINES {
        Some(format!("has {lines} lines; split it to stay within {MOST_LINES}"))
    } else if path.with_extension("").iter().any(|part| VAGUE_NAMES.iter().any(|&vague| part == vague)) {
        Some("is not named for what it does".into())
    } else if !is_fixture && !text.starts_with("//!") && !text.starts_with("#![doc") {
        Some("does not begin with a `//!` line that says what it is for".into())
    } else {
        None
    }
}

/// Lints the crates with each back end on and off, and gpu-kernel with each crate of types that kernels can use.
pub fn check_features(workspace: &Workspace) -> Result<()> {
    // Each group is linted without the others. The last three share a call, as each would check gpu-kernel anew.
    let groups: [&[&str]; 4] =
        [&["gpu-sys"], &["gpu-mem"], &["gpu-interop"], &["gpu-kernel", "gpu-sched", "gpu-mpi"]];
    // The features for other crates' types have nothing to do with back ends, so each goes along with one.
    let sets =
        [("", ""), ("cuda", "glam"), ("cudarc", "half"), ("opencl", "num-complex"), ("cuda,opencl", "")];
    let mut failed = Vec::new();
    for ((back_ends, types), group) in sets.into_iter().flat_map(|set| groups.map(|group| (set, group))) {
        let features = format!("{back_ends},{}", if group.contains(&"gpu-kernel") { types } else { "" });
        let packages = workspace.buildable().filter(|package| group.contains(&package.name.as_str()));
        let mut cargo = workspace.cargo("clippy");
        cargo
            .args(["--quiet", "--no-default-features"])
            .args(packages.map(|it| format!("--package={}", it.name)));
        cargo.arg(format!("--features={features}")).args(["--", "--deny=warnings"]);
        // This stands for the version feature that a program on `cudarc` would pick.
        cargo.envs((back_ends == "cudarc").then_some(("CUDARC_CUDA_VERSION", "13000")));
        failed.extend(
            process::run(&mut cargo).err().map(|_| format!("{} with [{features}]", group.join(", "))),
        );
    }
    ensure!(failed.is_empty(), "{}", failed.join("; "));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dependencies_point_down_and_gl_stays_in_the_bridge() {
        let may =
            |package, used| may_use(package, used, &["gpu-mem", "gpu-kernel", "gpu-interop", "testkit"]);
        assert!(may("gpu-kernel", "gpu-mem") && may("gpu-interop", "glow") && may("gpu-mem", "bytemuck"));
        for (package, used) in [
            ("gpu-mem", "gpu-kernel"),
            ("gpu-sched", "gpu-interop"),
            ("gpu-sched", "glow"),
            ("gpu-mem", "testkit"),
        ] {
            assert!(!may(package, used), "{package} on {used}");
        }
    }

    #[test]
    fn files_are_short_named_for_their_job_and_introduced() {
        let problem = |path: &str, text: &str| file_problem(Path::new(path), text).is_some();
        assert!(!problem("src/halo.rs", &"//! Halos.\n".repeat(MOST_LINES)));
        assert!(problem("src/halo.rs", &"//! Halos.\n".repeat(MOST_LINES + 1)));
        assert!(problem("tests/common/mod.rs", "//! Things."));
        assert!(problem("src/halo.rs", "use std::fmt;"));
    }
}

//! The `dist` task: packaging the crates, and using them as someone outside the checkout would.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use testkit::Need;

use crate::process;
use crate::workspace::Workspace;

/// A crate, its features beyond the default ones, and a program that depends on nothing else.
const CONSUMERS: [(&str, &[&str], &str); 3] = [
    ("gpu-mem", &[], include_str!("../consumers/gpu-mem.rs")),
    ("gpu-interop", &[], include_str!("../consumers/gpu-interop.rs")),
    ("gpu-sched", &["glam"], include_str!("../consumers/gpu-sched.rs")),
];

pub fn run(workspace: &Workspace) -> Result<()> {
    let outside = tempfile::tempdir()?;
    let patches = package(workspace, outside.path())?;
    let repository = outside.path().join("repository");
    snapshot(workspace, &repository)?;

    for (name, features, program) in CONSUMERS {
        let version = &workspace.package(name)?.version;
        let from_packages = format!(
            "{name} = {{ version = \"{version}\", features = {features:?} }}\n\n[patch.crates-io]\n{patches}"
        );
        let from_git =
            format!("{name} = {{ git = \"file://{}\", features = {features:?} }}\n", repository.display());
        for (source, dependencies) in [("package", from_packages), ("git", from_git)] {
            let user = format!("{name}-from-{source}");
            let folder = outside.path().join(&user);
            fs::create_dir_all(folder.join("src"))?;
            fs::write(folder.join("src/main.rs"), program)?;
            let manifest =
                format!("[package]\nname = \"{user}\"\nedition = \"2024\"\n\n[dependencies]\n{dependencies}");
            fs::write(folder.join("Cargo.toml"), manifest)?;
            // With the workspace's versions, a new release of a dependency cannot break this check.
            fs::copy(workspace.root.join("Cargo.lock"), folder.join("Cargo.lock"))?;

            let can_run = name != "gpu-interop" || (Need::OpenCl.is_met() && Need::Egl.is_met());
            let mut cargo = process::cargo();
            cargo.current_dir(&folder).env("CARGO_TARGET_DIR", workspace.target.join("dist"));
            process::run(cargo.args([if can_run { "run" } else { "build" }, "--quiet"]))?;
            println!(
                "{user}: {}",
                if can_run { "built and ran" } else { "built; running needs OpenCL and EGL" }
            );
        }
    }
    println!("The packages are in {}", workspace.target.join("package").display());
    Ok(())
}

/// Packages the published crates and unpacks them in `folder`. Returns the manifest lines that lead there.
fn package(workspace: &Workspace, folder: &Path) -> Result<String> {
    let mut cargo = workspace.cargo("package");
    cargo.args(["--allow-dirty", "--no-verify"]);
    process::run(cargo.args(workspace.published().map(|package| format!("--package={}", package.name))))?;
    let mut patches = String::new();
    for package in workspace.published() {
        let stem = format!("{}-{}", package.name, package.version);
        let archive = workspace.target.join(format!("package/{stem}.crate"));
        process::read(Command::new("tar").arg("-xzmf").arg(archive).current_dir(folder))?;
        patches += &format!("{} = {{ path = \"../{stem}\" }}\n", package.name);
    }
    Ok(patches)
}

/// Makes a repository of the working tree, so that changes not yet committed are tested too.
fn snapshot(workspace: &Workspace, repository: &Path) -> Result<()> {
    process::read(Command::new("git").args(["init", "--quiet"]).arg(repository))?;
    let git = || {
        let mut git = Command::new("git");
        git.current_dir(&workspace.root).env("GIT_DIR", repository.join(".git")).env("GIT_WORK_TREE", ".");
        git.args(["-c", "user.name=xtask", "-c", "user.email=xtask@localhost", "-c", "commit.gpgsign=false"]);
        git
    };
    process::read(git().args(["add", "--all"]))?;
    process::read(git().args(["commit", "--quiet", "--no-verify", "--message=Snapshot"])).map(drop)
}

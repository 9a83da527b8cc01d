//! Installing the software drivers and checkers that let every test run without a GPU.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::process;
use crate::workspace::Workspace;

/// Debian's and Ubuntu's names.
const PACKAGES: &[&str] = &[
    // OpenCL on the CPU, and its checker.
    "ocl-icd-libopencl1",
    "pocl-opencl-icd",
    "oclgrind",
    // OpenGL on the CPU, through EGL and GLX.
    "libegl1",
    "libegl-mesa0",
    "libgl1",
    "libglx-mesa0",
    "libgl1-mesa-dri",
    // A display, and what winit loads to open a window on it.
    "xvfb",
    "libx11-xcb1",
    "libxcursor1",
    "libxi6",
    "libxkbcommon-x11-0",
    // For the test that stops in a kernel.
    "gdb",
];

/// Open MPI, what the `mpi` crate builds with, and `ip` for a private network.
const MPI_PACKAGES: &[&str] = &["libopenmpi-dev", "openmpi-bin", "libclang-dev", "pkg-config", "iproute2"];

/// One of NVIDIA's wheels of NVRTC.
#[derive(Debug)]
pub struct Nvrtc {
    requirement: &'static str,
    /// Where it is installed, under the target folder.
    folder: &'static str,
    /// Where the wheel keeps its libraries.
    libraries: &'static str,
}

pub const NVRTC_13: Nvrtc =
    Nvrtc { requirement: "nvidia-cuda-nvrtc>=13,<14", folder: "nvrtc-13", libraries: "nvidia/cu13/lib" };
pub const NVRTC_12: Nvrtc =
    Nvrtc { requirement: "nvidia-cuda-nvrtc-cu12", folder: "nvrtc-12", libraries: "nvidia/cuda_nvrtc/lib" };

impl Nvrtc {
    /// The folder of its libraries, if `--setup` has installed it.
    pub fn installed(&self, workspace: &Workspace) -> Option<PathBuf> {
        Some(workspace.target.join(self.folder).join(self.libraries)).filter(|folder| folder.exists())
    }

    fn install(&self, workspace: &Workspace) -> Result<()> {
        if self.installed(workspace).is_some() {
            return Ok(());
        }
        if !succeeds(Command::new("python3").args(["-m", "pip", "--version"])) {
            install_packages(&["python3-pip"])?;
        }
        let mut pip = Command::new("python3");
        pip.args(["-m", "pip", "install", "--quiet", "--no-deps", "--upgrade", "--only-binary=:all:"]);
        process::run(pip.arg(self.requirement).arg("--target").arg(workspace.target.join(self.folder)))?;
        ensure!(self.installed(workspace).is_some(), "{} has no folder {}", self.requirement, self.libraries);
        Ok(())
    }
}

/// The library of Intel's OpenCL runtime for CPUs: in the active conda environment, or else oneAPI's.
pub fn intel_runtime() -> Option<PathBuf> {
    let conda = std::env::var_os("CONDA_PREFIX").map(|root| PathBuf::from(root).join("lib/intel-ocl-cpu"));
    let folders = conda.into_iter().chain(["/opt/intel/oneapi/compiler/latest/lib".into()]);
    folders.map(|folder| folder.join("libintelocl.so")).find(|library| library.exists())
}

/// Installs whatever is missing, and returns the drivers that tests may now insist on.
pub fn install(workspace: &Workspace) -> Result<&'static str> {
    let mpi = if workspace.uses_mpi() { MPI_PACKAGES } else { &[] };
    install_packages(&[PACKAGES, mpi].concat())?;
    NVRTC_13.install(workspace)?;
    NVRTC_12.install(workspace)?;
    Ok("opencl,nvrtc,egl,glx,gdb,mpi")
}

fn install_packages(packages: &[&str]) -> Result<()> {
    which::which("apt-get").with_context(|| {
        format!(
            "--setup needs apt; install the equivalents of these and leave it out: {}",
            packages.join(" ")
        )
    })?;
    let missing: Vec<_> = packages.iter().filter(|package| !is_installed(package)).collect();
    if missing.is_empty() {
        return Ok(());
    }
    process::run(apt().arg("update"))?;
    process::run(apt().args(["install", "--yes", "--no-install-recommends"]).args(missing))
}

fn apt() -> Command {
    let mut command = Command::new(if testkit::is_root() { "env" } else { "sudo" });
    command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", "-oDPkg::Lock::Timeout=300"]);
    command
}

fn is_installed(package: &str) -> bool {
    let query =
        Command::new("dpkg-query").args(["--show", "--showformat=${db:Status-Status}", package]).output();
    query.is_ok_and(|output| output.stdout.starts_with(b"installed"))
}

fn succeeds(command: &mut Command) -> bool {
    command.stdout(Stdio::null()).stderr(Stdio::null()).status().is_ok_and(|status| status.success())
}

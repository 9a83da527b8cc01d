//! Peers that live in a process of their own: PyTorch, CuPy, StarPU, CubeCL and CUB.
//!
//! Such a peer prepares its own arrays and prints a line that starts with `ready`. For each line that it then
//! reads, it poisons its output, does the work that the line names, checks the result and prints the seconds that the work took.
//! It exits on a wrong result, and when its input ends.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;
use std::{env, fs};

use tempfile::NamedTempFile;
use testkit::Result;

use super::openmp::cc;
use crate::arrays::Arrays;
use crate::work::Work;

/// A running peer.
#[derive(Debug)]
pub struct External {
    child: Child,
    output: BufReader<ChildStdout>,
    errors: NamedTempFile,
}

impl External {
    /// PyTorch, from pinned memory.
    pub fn pytorch(work: Work, items: usize) -> Result<Self> {
        Self::python("torch", work, items)
    }

    /// CuPy, from NumPy's arrays.
    pub fn cupy(work: Work, items: usize) -> Result<Self> {
        Self::python("cupy", work, items)
    }

    fn python(library: &str, work: Work, items: usize) -> Result<Self> {
        let script = include_str!("../../peers/arrays.py");
        Self::start(Command::new("python3").args(["-c", script, library, work.name(), &items.to_string()]))
    }

    /// StarPU's triad under one of its scheduling policies.
    pub fn starpu(items: usize, policy: &str) -> Result<Self> {
        let flags = env::var("TANDEM_BENCH_STARPU").or_else(|_| {
            let query = |name| Command::new("pkg-config").args(["--cflags", "--libs", name]).output().ok();
            let found =
                ["starpu-1.4", "starpu-1.3"].into_iter().filter_map(query).find(|q| q.status.success());
            found
                .map(|query| String::from_utf8_lossy(&query.stdout).into_owned())
                .ok_or("StarPU is not installed")
        })?;
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("starpu.c"), include_str!("../../peers/starpu.c"))?;
        cc(folder.path(), &format!("-O3 -march=native starpu.c -o starpu {flags} -l:libOpenCL.so.1 -lm"))?;
        let mut command = Command::new(folder.path().join("starpu"));
        Self::start(command.arg(items.to_string()).env("STARPU_SCHED", policy).env("STARPU_SILENT", "1"))
    }

    /// CubeCL's CUDA runtime, on resident arrays.
    pub fn cubecl(work: Work, items: usize) -> Result<Self> {
        let program =
            env::var_os("TANDEM_BENCH_CUBECL").ok_or("TANDEM_BENCH_CUBECL names no build of peers/cubecl")?;
        Self::start(Command::new(program).args([work.name(), &items.to_string()]))
    }

    /// CUB's algorithms and plain atomics. `peers/algorithms.cu` lists the works.
    pub fn cub(items: usize) -> Result<Self> {
        match env::var_os("TANDEM_BENCH_CUB") {
            Some(program) => Self::start(Command::new(program).arg(items.to_string())),
            None => Self::nvcc(include_str!("../../peers/algorithms.cu"), &[], items),
        }
    }

    /// cuBLAS's `matmul` and `transpose` of a square.
    pub fn cublas(side: usize) -> Result<Self> {
        Self::nvcc(include_str!("../../peers/matrices.cu"), &["-lcublas"], side)
    }

    /// cuSPARSE's products of a matrix and a vector.
    pub fn cusparse(rows: usize) -> Result<Self> {
        Self::nvcc(include_str!("../../peers/sparse.cu"), &["-lcusparse"], rows)
    }

    fn nvcc(source: &str, libraries: &[&str], size: usize) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("peer.cu"), source)?;
        let mut nvcc = Command::new("nvcc");
        nvcc.args(["-O3", "-arch=native", "peer.cu", "-o", "peer"]).args(libraries).current_dir(&folder);
        let built = nvcc.output().map_err(|error| format!("cannot start nvcc: {error}"))?;
        if !built.status.success() {
            return Err(String::from_utf8_lossy(&built.stderr).into());
        }
        Self::start(Command::new(folder.path().join("peer")).arg(size.to_string()))
    }

    /// PyTorch's deterministic `index_add_`, on resident arrays.
    pub fn index_add(items: usize, bins: usize) -> Result<Self> {
        let script = include_str!("../../peers/index_add.py");
        Self::start(Command::new("python3").args(["-c", script, &items.to_string(), &bins.to_string()]))
    }

    /// PyTorch's softmax, layer norm and sums of rows, on resident arrays.
    pub fn rows(items: usize) -> Result<Self> {
        Self::start(Command::new("python3").args([
            "-c",
            include_str!("../../peers/rows.py"),
            &items.to_string(),
        ]))
    }

    /// A Python program in a file, where `torch.compile` can read it.
    pub fn script(file: &Path, arguments: impl IntoIterator<Item = String>) -> Result<Self> {
        Self::start(Command::new("python3").arg(file).args(arguments))
    }

    fn start(command: &mut Command) -> Result<Self> {
        let errors = NamedTempFile::new()?;
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(errors.reopen()?).spawn();
        let mut child =
            child.map_err(|error| format!("cannot start {:?}: {error}", command.get_program()))?;
        let output = BufReader::new(child.stdout.take().ok_or("the peer has no output")?);
        Ok(Self { child, output, errors })
    }

    /// Waits until it is prepared, and prints what it says of its settings.
    pub fn ready(mut self) -> Result<Self> {
        loop {
            match self.line()?.as_str() {
                "ready" => return Ok(self),
                line if line.starts_with("ready") => {
                    println!("A peer is {line}.");
                    return Ok(self);
                }
                _ => {}
            }
        }
    }

    /// One round.
    pub fn run(&mut self) -> Result<Duration> {
        self.run_named("")
    }

    /// One round of one of several works.
    pub fn run_named(&mut self, work: &str) -> Result<Duration> {
        writeln!(self.child.stdin.as_mut().ok_or("the peer has no input")?, "{work}")?;
        Ok(Duration::try_from_secs_f64(self.line()?.parse()?)?)
    }

    /// One round in a race on `arrays`, which it leaves alone.
    pub fn run_beside<A>(&mut self, arrays: &mut Arrays<A>) -> Result<Duration> {
        arrays.checked_elsewhere = true;
        self.run()
    }

    fn line(&mut self) -> Result<String> {
        let mut line = String::new();
        if self.output.read_line(&mut line)? > 0 {
            return Ok(line.trim().to_owned());
        }
        let (status, errors) = (self.child.wait()?, fs::read_to_string(self.errors.path())?);
        Err(format!("{}\n{errors}", errors.trim().lines().last().map_or(status.to_string(), String::from))
            .into())
    }
}

impl Drop for External {
    fn drop(&mut self) {
        // Waiting closes its input, on which it exits. That fails only if it has already gone.
        let _ = self.child.wait();
    }
}

//! The ways into a kernel that `docs/debugging.md` describes: gdb, dumped source and line numbers.

use std::process::Command;

use gpu_kernel::__private::Dialect;
use gpu_kernel::{Job, Launcher, kernel};
use testkit::{Device, Need, On, Result, Suite};

const FIRST_LINE: u32 = line!() + 3;
#[kernel]
fn damped(x: &f32, k: f32) -> f32 {
    let decay = (-k * *x).exp();
    let wave = x.sin();
    let both = decay * wave;
    both * k
}

fn job(out: &mut [f32; 2]) -> Job<'_> {
    damped(&[0.5, 1.5], 0.25).write(out)
}

/// Runs the job on `device` under a debugger, which must stop in `function` at each of the kernel's lines.
fn stops_on_every_line(debugger: &str, device: &str, function: &str) -> Result {
    let child = testkit::program("damped");
    let mut gdb = Command::new(debugger);
    gdb.args(["-batch", "-nx", "-ex", "set breakpoint pending on"]).env("TANDEM_CUDA_DEBUG", "1");
    gdb.envs(child.get_envs().filter_map(|(name, value)| Some((name, value?))));
    for line in FIRST_LINE..FIRST_LINE + 4 {
        gdb.args(["-ex", &format!("break debugging.rs:{line}")]);
    }
    gdb.args(["-ex", "run"]).args(["-ex", "continue"].repeat(8));
    let output = gdb.arg("--args").arg(child.get_program()).args(child.get_args()).arg(device).output()?;
    let log = String::from_utf8_lossy(&output.stdout);
    for line in FIRST_LINE..FIRST_LINE + 4 {
        let stops = |text: &str| text.contains(function) && text.ends_with(&format!("debugging.rs:{line}"));
        assert!(
            log.lines().any(stops),
            "no stop at line {line}:\n{log}{}",
            String::from_utf8_lossy(&output.stderr)
        );
    }
    Ok(())
}

fn dumps_source_with_lines(device: &Device) -> Result {
    let folder = tempfile::tempdir()?;
    let output = testkit::program("damped").arg(&device.name).env("TANDEM_DUMP", folder.path()).output()?;
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let file = folder.path().read_dir()?.next().ok_or("nothing was dumped")??;
    assert!(file.file_name().to_string_lossy().starts_with("damped-"));
    let source = std::fs::read_to_string(file.path())?;
    assert!(source.contains(&format!("#line {} \"{}\"", FIRST_LINE - 1, file!())), "{source}");
    Ok(())
}

fn cuda_binaries_name_the_rust_file() -> Result {
    let source = job(&mut [0.0; 2]).into_task()?.program().source(Dialect::Cuda).ok_or("no source")?;
    let image = gpu_sys::nvrtc::compile(&source, &[], &["--generate-line-info"], (9, 0))?;
    assert!(image.windows(b"debugging.rs".len()).any(|bytes| bytes == b"debugging.rs"));
    Ok(())
}

pub fn register(suite: &mut Suite) {
    suite.program("damped", |args: &[String]| {
        Ok(Launcher::new(&gpu_mem::Device::open(&args[0])?).run(job(&mut [0.0; 2]))?)
    });
    suite
        .once("debugging::gdb_stops_on_every_line", || stops_on_every_line("gdb", "cpu", "item"))
        .needs(Need::Program("gdb"))
        .only_if(cfg!(debug_assertions), "an optimised build has no lines to stop at");
    suite
        .each(On::Cuda, "debugging::cuda_gdb_stops_on_every_line", |device| {
            stops_on_every_line("cuda-gdb", &device.name, "damped_fn")
        })
        .needs(Need::Program("cuda-gdb"))
        .needs(Need::Unchecked);
    suite.each(On::Accelerators, "debugging::dumps_source_with_lines", dumps_source_with_lines);
    suite
        .once("debugging::cuda_binaries_name_the_rust_file", cuda_binaries_name_the_rust_file)
        .needs(Need::Nvrtc);
}

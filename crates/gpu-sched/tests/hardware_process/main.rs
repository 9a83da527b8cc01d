//! Drivers in a process that exits, forks or changes its floating-point mode, and launches that they refuse.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod exits;
#[cfg(unix)]
mod forks;
#[cfg(target_arch = "x86_64")]
mod modes;
mod refusals;

#[gpu_sched::kernel]
fn double(x: &u32) -> u32 {
    2 * *x
}

fn main() -> std::process::ExitCode {
    let mut suite = testkit::Suite::new();
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    exits::register(&mut suite);
    #[cfg(unix)]
    forks::register(&mut suite);
    #[cfg(target_arch = "x86_64")]
    modes::register(&mut suite);
    refusals::register(&mut suite);
    suite.run()
}

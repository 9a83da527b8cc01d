//! Processes that exit or fork while drivers work, and launches that a driver refuses.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod exits;
#[cfg(unix)]
mod forks;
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
    refusals::register(&mut suite);
    suite.run()
}

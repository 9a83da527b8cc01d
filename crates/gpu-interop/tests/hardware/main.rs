//! Sharing on real drivers: each route, between each pair of APIs, under EGL and GLX.

mod buffers;
mod callers_gl;
#[cfg(target_os = "linux")]
mod displaced;
mod faults;
mod kernels;
mod lifetimes;
mod old_gl;
mod refusals;
mod rig;
mod steps;
mod textures;

fn main() -> std::process::ExitCode {
    let mut suite = testkit::Suite::new();
    refusals::register(&mut suite);
    faults::register(&mut suite);
    old_gl::register(&mut suite);
    for rig in rig::ALL {
        buffers::register(&mut suite, rig);
        textures::register(&mut suite, rig);
        lifetimes::register(&mut suite, rig);
        callers_gl::register(&mut suite, rig);
        #[cfg(target_os = "linux")]
        displaced::register(&mut suite, rig);
    }
    suite.run()
}

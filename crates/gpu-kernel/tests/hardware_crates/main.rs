//! The types of glam, num-complex and half in kernels, against those crates on the host.

mod compare;
mod complex;
mod halves;
#[allow(dead_code, unused_imports, unused_macros)]
#[path = "../hardware_language/target.rs"]
mod target;
mod transforms;
mod vectors;

fn main() -> std::process::ExitCode {
    let mut suite = testkit::Suite::new();
    vectors::register(&mut suite);
    transforms::register(&mut suite);
    complex::register(&mut suite);
    halves::register(&mut suite);
    suite.run()
}

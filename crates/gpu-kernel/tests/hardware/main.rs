//! Jobs on every device, whole and in pieces, against plain Rust.

mod algorithms;
mod arguments;
mod chains;
mod custom;
mod debugging;
mod existing;
mod failures;
mod limits;
mod maps;
mod modelled;
mod operands;
mod pieces;
mod reductions;
mod sources;
mod values;
mod windows;

use gpu_kernel::kernel_fn;

fn main() -> std::process::ExitCode {
    let mut suite = testkit::Suite::new();
    arguments::register(&mut suite);
    maps::register(&mut suite);
    values::register(&mut suite);
    windows::register(&mut suite);
    reductions::register(&mut suite);
    failures::register(&mut suite);
    algorithms::register(&mut suite);
    limits::register(&mut suite);
    chains::register(&mut suite);
    custom::register(&mut suite);
    existing::register(&mut suite);
    modelled::register(&mut suite);
    sources::register(&mut suite);
    debugging::register(&mut suite);
    suite.run()
}

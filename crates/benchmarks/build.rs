//! Writes the path tracer without its attributes, so that rayon runs the very same source.

use std::path::Path;
use std::{env, fs, io};

const TRACER: &str = "../../examples/language/examples/path_tracer/tracer.rs";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={TRACER}");
    let source = fs::read_to_string(TRACER)?;
    let is_kept =
        |line: &&str| !["//!", "#[kernel", "use gpu_sched::{kernel"].iter().any(|it| line.starts_with(it));
    // Only what is inlined into a function with wider vectors is compiled for those.
    let inlined = |line: &str| match line.trim_start().trim_start_matches("pub ").starts_with("fn ") {
        true => format!("#[inline(always)] {line}\n"),
        false => format!("{line}\n"),
    };
    let plain = String::from_iter(source.lines().filter(is_kept).map(inlined));
    fs::write(Path::new(&env::var_os("OUT_DIR").unwrap_or_default()).join("plain_tracer.rs"), plain)
}

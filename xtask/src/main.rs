//! Tests, benchmarks and bundles: `cargo xtask`.

fn main() {}

//! Dual numbers for kernels of other crates, and a name for a picture. The examples are in `examples/`.

pub mod dual;
#[path = "../../unused_name.rs"]
mod unused_name;

pub use unused_name::unused_name;

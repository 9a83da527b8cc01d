//! Names the examples' pictures. The examples are in `examples/`.

#[path = "../../unused_name.rs"]
mod unused_name;

pub use unused_name::unused_name;

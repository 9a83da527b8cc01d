//! What sharing memory with OpenGL needs beyond glow: the current context, and 64-bit and imported storage.

mod binding;
mod functions;

pub use binding::{Binding, WindowSystem};
pub use functions::Functions;
pub use glow;

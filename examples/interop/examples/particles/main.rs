//! A Rust kernel moves points in a buffer that a window draws from.
//!
//! `cargo run --release --example particles [-- --frames N --screenshot FILE]`

#[cfg(target_os = "linux")]
mod window;

fn main() -> anyhow::Result<()> {
    cfg_select! {
        target_os = "linux" => window::run(),
        _ => anyhow::bail!("this example opens its window through X11, and so runs only on Linux"),
    }
}

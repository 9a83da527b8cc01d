//! The progress bar that the long examples draw.

use indicatif::{ProgressBar, ProgressStyle};

/// A bar of `len` steps. It is drawn only on a terminal.
pub fn progress_bar(what: &'static str, len: usize) -> anyhow::Result<ProgressBar> {
    let style = ProgressStyle::with_template("{msg} [{wide_bar}] {percent:>3}%, {eta} left")?;
    Ok(ProgressBar::new(len as u64).with_style(style.progress_chars("=> ")).with_message(what))
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/scheduling.md")]
struct Manual;

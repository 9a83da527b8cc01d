//! Where an example's picture goes when the user names no file.

use std::path::PathBuf;

/// `STEM.png` in the current folder, or else `STEM-2.png` and so on, so that no file is overwritten.
pub fn unused_name(stem: &str) -> PathBuf {
    let (mut path, mut number) = (PathBuf::from(format!("{stem}.png")), 1);
    while path.symlink_metadata().is_ok() {
        number += 1;
        path = format!("{stem}-{number}.png").into();
    }
    path
}

//! Where an OpenCL compiler finds a program's headers.
//!
//! Drivers for Unix split their options at spaces, some even within quotes. So there they are given only paths with none.

use std::path::{Component, Path, PathBuf};
use std::{env, fs, io};

pub(super) struct SearchPath {
    pub options: String,
    _folder: tempfile::TempDir,
}

impl SearchPath {
    /// Writes `headers`, which are names and texts, to a temporary folder that is searched before `folders`.
    pub fn new(headers: &[(&str, &str)], folders: &[PathBuf]) -> io::Result<Self> {
        let has_spaces = |path: &Path| path.to_string_lossy().contains(char::is_whitespace);
        let root = tempfile::tempdir_in(if cfg!(unix) && has_spaces(&env::temp_dir()) {
            "/tmp".into()
        } else {
            env::temp_dir()
        })?;
        let mut searched = vec![root.path().join("given")];
        for (name, text) in headers {
            if !Path::new(name).components().all(|part| matches!(part, Component::Normal(_))) {
                return Err(io::Error::other(format!("`{name}` is not a plain relative path")));
            }
            let path = searched[0].join(name);
            fs::create_dir_all(path.parent().unwrap_or(root.path()))?;
            fs::write(path, text)?;
        }
        for folder in folders {
            searched.push(std::path::absolute(folder)?);
            #[cfg(unix)]
            {
                let link = root.path().join(searched.len().to_string());
                std::os::unix::fs::symlink(searched.pop().unwrap_or_default(), &link)?;
                searched.push(link);
            }
        }
        let option = |path: &PathBuf| match has_spaces(path) {
            true => format!("-I \"{}\" ", path.to_string_lossy().replace('\\', "/")),
            false => format!("-I {} ", path.display()),
        };
        Ok(Self { options: searched.iter().map(option).collect(), _folder: root })
    }
}

//! Writing files whose names the user did not choose, in a folder that may hold the user's own.
//!
//! A list in the folder has the SHA-256 of each file that we wrote. No other file is replaced or removed.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

const LIST: &str = ".xtask-outputs.json";

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Outputs {
    #[serde(skip)]
    folder: PathBuf,
    written_by_xtask: BTreeMap<PathBuf, String>,
}

fn hash(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

impl Outputs {
    pub fn in_folder(folder: &Path) -> Result<Self> {
        let path = folder.join(LIST);
        let list = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Self::default(),
            bytes => serde_json::from_slice(&bytes?)
                .with_context(|| format!("{} is damaged or not ours; remove it", path.display()))?,
        };
        Ok(Self { folder: folder.to_owned(), ..list })
    }

    fn is_ours(&self, name: &Path) -> bool {
        let (path, listed) = (self.folder.join(name), self.written_by_xtask.get(name));
        listed.is_some_and(|listed| {
            !path.is_symlink() && fs::read(path).is_ok_and(|bytes| hash(&bytes) == *listed)
        })
    }

    fn is_free(&self, name: &Path) -> bool {
        self.folder.join(name).symlink_metadata().is_err() || self.is_ours(name)
    }

    /// Fails if somebody else's file has this name.
    pub fn check_free(&self, name: &Path) -> Result<()> {
        let path = self.folder.join(name);
        ensure!(
            self.is_free(name),
            "{} is not a file that xtask wrote; move it, or name another folder",
            path.display()
        );
        Ok(())
    }

    /// Writes the file `name`, and returns its path.
    pub fn write(&mut self, name: &Path, bytes: &[u8]) -> Result<PathBuf> {
        self.check_free(name)?;
        let path = self.folder.join(name);
        self.remove(name)?;
        self.written_by_xtask.insert(name.to_owned(), hash(bytes));
        fs::create_dir_all(path.with_file_name(""))
            .and_then(|()| fs::write(&path, bytes))
            .and_then(|()| fs::write(self.folder.join(LIST), serde_json::to_vec_pretty(self)?))
            .with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }

    /// As [`write`](Self::write), but takes a numbered name if `name` is somebody else's.
    pub fn write_beside(&mut self, name: &Path, bytes: &[u8]) -> Result<PathBuf> {
        let extension = name.extension().unwrap_or_default().display();
        let numbered = (2..).map(|number| name.with_extension(format!("{number}.{extension}")));
        let free = std::iter::once(name.to_owned()).chain(numbered).find(|name| self.is_free(name));
        self.write(&free.context("every name is taken")?, bytes)
    }

    /// Removes the file `name`, if it is as we wrote it.
    pub fn remove(&mut self, name: &Path) -> Result<()> {
        if self.is_ours(name) {
            fs::remove_file(self.folder.join(name))?;
        }
        self.written_by_xtask.remove(name);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_files_that_are_as_we_wrote_them_are_replaced_or_removed() {
        let folder = tempfile::tempdir().unwrap();
        let open = || Outputs::in_folder(folder.path()).unwrap();
        let text = |name: &str| fs::read_to_string(folder.path().join(name)).ok();
        for name in ["ours.svg", "edited.svg"] {
            open().write(name.as_ref(), b"old").unwrap();
        }
        for name in ["edited.svg", "theirs.svg"] {
            fs::write(folder.path().join(name), "theirs").unwrap();
            assert!(open().write(name.as_ref(), b"new").is_err());
            open().remove(name.as_ref()).unwrap();
            let beside = open().write_beside(name.as_ref(), b"new").unwrap();
            assert_eq!((text(name).unwrap(), fs::read(beside).unwrap()), ("theirs".into(), b"new".into()));
        }
        open().write_beside("ours.svg".as_ref(), b"new").unwrap();
        assert_eq!(text("ours.svg").unwrap(), "new");
        open().remove("ours.svg".as_ref()).unwrap();
        assert_eq!(text("ours.svg"), None);

        fs::write(folder.path().join(LIST), "{}").unwrap();
        assert!(Outputs::in_folder(folder.path()).is_err());
    }
}

//! Compiled kernels on disk.
//!
//! An entry is a file named by the SHA-256 of everything that decided its contents. It holds [`MAGIC`], the
//! SHA-256 of its name and code, and the code. Entries are code that this process will run, so the folder
//! must be the user's alone. The cache only saves time: whatever goes wrong with it, the kernel is compiled.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use sha2::{Digest, Sha256};

/// The last byte is the format's version.
const MAGIC: &[u8; 8] = b"tandem\0\x01";
const MOST_BYTES: u64 = 256 << 20;

/// The folder of Tandem's caches: `TANDEM_CACHE`, or `tandem` in the user's cache folder. An empty
/// `TANDEM_CACHE` turns them off.
pub fn cache_dir() -> Option<PathBuf> {
    match std::env::var_os("TANDEM_CACHE") {
        Some(dir) => (!dir.is_empty()).then(|| dir.into()),
        None => Some(dirs::cache_dir()?.join("tandem")),
    }
}

/// The hash of some texts, in hexadecimal.
pub(super) fn key<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let hash = parts
        .into_iter()
        .fold(Sha256::new(), |hash, part| hash.chain_update(part.len().to_le_bytes()).chain_update(part));
    format!("{:x}", hash.finalize())
}

#[derive(Debug)]
pub(super) struct Cache {
    dir: PathBuf,
    most_bytes: u64,
}

impl Cache {
    pub fn open() -> Option<Self> {
        let dir = cache_dir()?.join("kernels");
        Self::at(&dir, MOST_BYTES)
            .inspect_err(|error| tracing::debug!(dir = %dir.display(), %error, "not using the kernel cache"))
            .ok()
    }

    fn at(dir: &Path, most_bytes: u64) -> io::Result<Self> {
        create_private(dir)?;
        Ok(Self { dir: dir.to_owned(), most_bytes })
    }

    pub fn get(&self, key: &str) -> Option<Vec<u8>> {
        let path = self.dir.join(key);
        let entry = fs::read(&path).ok()?;
        let (sum, code) = entry.strip_prefix(MAGIC)?.split_first_chunk::<32>()?;
        // The time of the last use decides what is evicted. A read-only cache still serves.
        let _ = File::open(&path).and_then(|file| file.set_modified(SystemTime::now()));
        (*sum == checksum(key, code)).then(|| code.to_vec())
    }

    pub fn put(&self, key: &str, code: &[u8]) {
        if let Err(error) = self.write(key, code).and_then(|()| self.evict()) {
            tracing::debug!(dir = %self.dir.display(), %error, "cannot write the kernel cache");
        }
    }

    fn write(&self, key: &str, code: &[u8]) -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(&self.dir)?;
        file.write_all(&[MAGIC, &checksum(key, code)[..], code].concat())?;
        file.persist(self.dir.join(key))?;
        Ok(())
    }

    /// Keeps the most recently used entries that fit. Another process may be doing the same.
    fn evict(&self) -> io::Result<()> {
        let described = |entry: fs::DirEntry| {
            let metadata = entry.metadata().ok()?;
            Some((metadata.modified().ok()?, metadata.len(), entry.path()))
        };
        let mut entries: Vec<_> = fs::read_dir(&self.dir)?.flatten().filter_map(described).collect();
        entries.sort_unstable();
        let mut total = 0;
        for (_, len, path) in entries.into_iter().rev() {
            total += len;
            if total > self.most_bytes {
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

fn checksum(key: &str, code: &[u8]) -> [u8; 32] {
    Sha256::new().chain_update(key).chain_update(code).finalize().into()
}

/// Makes a folder that only this user can write to, or checks that it is one.
#[cfg(unix)]
pub fn create_private(dir: &Path) -> io::Result<()> {
    use std::os::unix::fs::{DirBuilderExt, MetadataExt};

    fs::DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
    let metadata = fs::metadata(dir)?;
    // In a parent that anyone can write, and that is not sticky, the folder could be swapped after this check.
    let parent = fs::metadata(dir.join(".."))?.mode();
    let swappable = parent & 0o002 != 0 && parent & 0o1000 == 0;
    if metadata.uid() != rustix::process::geteuid().as_raw() || metadata.mode() & 0o022 != 0 || swappable {
        return Err(io::Error::other("other users can write to it"));
    }
    Ok(())
}

/// Makes a folder, with the permissions of its parent.
#[cfg(not(unix))]
pub fn create_private(dir: &Path) -> io::Result<()> {
    fs::create_dir_all(dir)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn cache(most_bytes: u64) -> (tempfile::TempDir, Cache) {
        let home = tempfile::tempdir().unwrap();
        let cache = Cache::at(&home.path().join("kernels"), most_bytes).unwrap();
        (home, cache)
    }

    #[test]
    fn a_damaged_entry_is_a_miss() {
        let (_home, cache) = cache(1 << 20);
        cache.put("a", b"code");
        assert_eq!(cache.get("a").unwrap(), b"code");
        let whole = fs::read(cache.dir.join("a")).unwrap();
        for at in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[at] ^= 1;
            for damaged in [&flipped, &whole[..at]] {
                fs::write(cache.dir.join("a"), damaged).unwrap();
                assert_eq!(cache.get("a"), None, "damaged at byte {at}");
            }
        }
        fs::write(cache.dir.join("b"), whole).unwrap();
        assert_eq!(cache.get("b"), None, "an entry under another name");
    }

    #[test]
    fn the_least_recently_used_entry_is_evicted() {
        let (_home, cache) = cache(2500);
        for (key, age) in [("used", 200), ("unused", 100)] {
            cache.put(key, &[0; 1000]);
            let then = SystemTime::now() - Duration::from_secs(age);
            File::open(cache.dir.join(key)).unwrap().set_modified(then).unwrap();
        }
        assert!(cache.get("used").is_some());
        cache.put("new", &[0; 1000]);
        assert_eq!(["used", "unused", "new"].map(|key| cache.get(key).is_some()), [true, false, true]);
    }

    #[test]
    fn the_key_tells_where_each_part_ends() {
        assert_ne!(key(["ab", "c"]), key(["a", "bc"]));
    }

    #[cfg(unix)]
    #[test]
    fn only_a_private_folder_is_used() {
        use std::os::unix::fs::PermissionsExt;

        let (_home, cache) = cache(1 << 20);
        cache.put("a", b"code");
        for path in [cache.dir.clone(), cache.dir.join("a")] {
            assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o077, 0);
        }
        for open in [&cache.dir, &cache.dir.join("..")] {
            fs::set_permissions(open, fs::Permissions::from_mode(0o777)).unwrap();
            assert!(Cache::at(&cache.dir, 1 << 20).is_err());
            fs::set_permissions(open, fs::Permissions::from_mode(0o700)).unwrap();
        }
    }
}

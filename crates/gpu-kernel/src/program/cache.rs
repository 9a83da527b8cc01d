//! A folder of entries that only save time: compiled kernels, or learned costs.
//!
//! An entry is a file named by a [`Key`]. It holds [`MAGIC`], the SHA-256 of its name and value, and the value. That
//! checksum is the proof that we wrote the file, under this name: no other file is replaced or removed, so the
//! folder may hold anything else. Where another file has an entry's name, the entry takes a numbered one.
//!
//! Entries may be code that this process will run, so the folder must be the user's alone. Whatever goes wrong,
//! the entry is just missing.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use sha2::{Digest, Sha256};

/// The last byte is the format's version.
const MAGIC: &[u8; 8] = b"tandem\0\x01";
/// An entry has the first of these endings that no damaged or foreign file has taken.
const ENDINGS: [&str; 4] = ["", ".1", ".2", ".3"];
/// The least that a file takes of a disk.
const BLOCK_BYTES: u64 = 4096;

/// The folder of Tandem's caches: `TANDEM_CACHE`, or `tandem` in the user's cache folder. An empty
/// `TANDEM_CACHE` turns them off.
pub fn cache_dir() -> Option<PathBuf> {
    match std::env::var_os("TANDEM_CACHE") {
        Some(dir) => (!dir.is_empty()).then(|| dir.into()),
        None => Some(dirs::cache_dir()?.join("tandem")),
    }
}

/// The hash of everything that decides an entry, in hexadecimal.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Key(String);

impl Key {
    pub fn new(parts: &[&str]) -> Self {
        let hash = parts
            .iter()
            .fold(Sha256::new(), |hash, part| hash.chain_update(part.len().to_le_bytes()).chain_update(part));
        Self(format!("{:x}", hash.finalize()))
    }

    /// Enough of it to tell a few apart.
    pub fn short(&self) -> &str {
        &self.0[..8]
    }
}

/// Values on disk, each under a key of several texts. Any number of processes may share one.
#[derive(Debug)]
pub struct DiskCache {
    dir: PathBuf,
    most_bytes: u64,
}

impl DiskCache {
    /// A cache in `dir`, which is made when the first entry is. Past `most_bytes`, the least recently used go.
    pub fn new(dir: PathBuf, most_bytes: u64) -> Self {
        Self { dir, most_bytes }
    }

    /// The value that was last put under this key.
    pub fn get(&self, key: &[&str]) -> Option<Vec<u8>> {
        check_private(&self.dir).ok()?;
        let (name, value) = self.find(&Key::new(key))?;
        // The time of the last use decides what is evicted. A read-only cache still serves.
        if value.is_some() {
            let _ = File::open(self.dir.join(name)).and_then(|file| file.set_modified(SystemTime::now()));
        }
        value
    }

    /// Sets the key's value, atomically: of two processes that do so at once, one wins.
    pub fn put(&self, key: &[&str], value: &[u8]) {
        if let Err(error) = self.write(&Key::new(key), value) {
            tracing::debug!(dir = %self.dir.display(), %error, "cannot write to the cache");
        }
    }

    /// The name of the key's entry and its value, or else a name that is free for it.
    fn find(&self, key: &Key) -> Option<(String, Option<Vec<u8>>)> {
        ENDINGS.iter().map(|ending| format!("{}{ending}", key.0)).find_map(|name| match self.read(&name) {
            Ok(value) => Some((name, Some(value))),
            Err(error) => (error.kind() == io::ErrorKind::NotFound).then_some((name, None)),
        })
    }

    /// The value in a file. It succeeds only if we wrote that file.
    fn read(&self, name: &str) -> io::Result<Vec<u8>> {
        let (path, foreign) = (self.dir.join(name), || io::Error::from(io::ErrorKind::InvalidData));
        // A link is the user's wherever it leads, and opening a pipe would block.
        if !fs::symlink_metadata(&path)?.is_file() {
            return Err(foreign());
        }
        let (mut file, mut magic, mut sum, mut value) = (File::open(path)?, [0; 8], [0; 32], Vec::new());
        file.read_exact(&mut magic)?;
        if magic != *MAGIC {
            return Err(foreign());
        }
        file.read_exact(&mut sum)?;
        file.read_to_end(&mut value)?;
        if sum == checksum(name, &value) { Ok(value) } else { Err(foreign()) }
    }

    fn write(&self, key: &Key, value: &[u8]) -> io::Result<()> {
        create_private(&self.dir)?;
        let (name, old) =
            self.find(key).ok_or_else(|| io::Error::other("other files have the entry's names"))?;
        let mut file = tempfile::NamedTempFile::new_in(&self.dir)?;
        file.write_all(&[MAGIC, &checksum(&name, value)[..], value].concat())?;
        if old.is_some() {
            file.persist(self.dir.join(name))?;
            return Ok(());
        }
        file.persist_noclobber(self.dir.join(name))?;
        self.evict()
    }

    /// Keeps the most recently used entries that fit. Another process may be doing the same.
    fn evict(&self) -> io::Result<()> {
        let described = |entry: fs::DirEntry| {
            let name = entry.file_name().into_string().ok().filter(|name| is_entry_name(name))?;
            let metadata = entry.metadata().ok()?;
            Some((metadata.modified().ok()?, metadata.len().max(BLOCK_BYTES), name))
        };
        let mut entries: Vec<_> = fs::read_dir(&self.dir)?.flatten().filter_map(described).collect();
        entries.sort_unstable();
        let mut total = 0u64;
        for (_, len, name) in entries.into_iter().rev() {
            if total.saturating_add(len) <= self.most_bytes {
                total += len;
            } else if self.read(&name).is_ok() {
                let _ = fs::remove_file(self.dir.join(name));
            }
        }
        Ok(())
    }
}

fn is_entry_name(name: &str) -> bool {
    name.split_at_checked(64)
        .is_some_and(|(key, ending)| key.bytes().all(|c| c.is_ascii_hexdigit()) && ENDINGS.contains(&ending))
}

fn checksum(name: &str, value: &[u8]) -> [u8; 32] {
    Sha256::new().chain_update(name).chain_update(value).finalize().into()
}

/// Makes a folder that only this user can write to, or checks that it is one.
fn create_private(dir: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(dir)?;
    check_private(dir)
}

#[cfg(unix)]
fn check_private(dir: &Path) -> io::Result<()> {
    use std::os::unix::fs::MetadataExt;

    let metadata = fs::metadata(dir)?;
    // In a parent that anyone can write, and that is not sticky, the folder could be swapped after this check.
    let parent = fs::metadata(dir.join(".."))?.mode();
    let swappable = parent & 0o002 != 0 && parent & 0o1000 == 0;
    if metadata.uid() != rustix::process::geteuid().as_raw() || metadata.mode() & 0o022 != 0 || swappable {
        return Err(io::Error::other("other users can write to it"));
    }
    Ok(())
}

/// A folder has the permissions of its parent, the user's own.
#[cfg(not(unix))]
fn check_private(_dir: &Path) -> io::Result<()> {
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn cache(entries: u64) -> (tempfile::TempDir, DiskCache) {
        let home = tempfile::tempdir().unwrap();
        let cache = DiskCache::new(home.path().join("cache"), entries * BLOCK_BYTES);
        (home, cache)
    }

    fn path(cache: &DiskCache, key: &str) -> PathBuf {
        cache.dir.join(Key::new(&[key]).0)
    }

    fn age(path: &Path, seconds: u64) {
        File::open(path).unwrap().set_modified(SystemTime::now() - Duration::from_secs(seconds)).unwrap();
    }

    #[test]
    fn a_damaged_entry_is_a_miss_and_is_stored_anew() {
        let (_home, cache) = cache(9);
        cache.put(&["a"], b"code");
        let whole = fs::read(path(&cache, "a")).unwrap();
        for at in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[at] ^= 1;
            for damaged in [&flipped, &whole[..at]] {
                fs::write(path(&cache, "a"), damaged).unwrap();
                assert_eq!(cache.get(&["a"]), None, "damaged at byte {at}");
            }
        }
        for value in [b"new", b"end"] {
            cache.put(&["a"], value);
            assert_eq!(cache.get(&["a"]).unwrap(), value);
        }
        assert_eq!(fs::read_dir(&cache.dir).unwrap().count(), 2);
    }

    #[test]
    fn the_least_recently_used_entry_is_evicted() {
        let (_home, cache) = cache(2);
        for (key, seconds) in [("used", 200), ("unused", 100)] {
            cache.put(&[key], b"code");
            age(&path(&cache, key), seconds);
        }
        assert!(cache.get(&["used"]).is_some());
        cache.put(&["new"], b"code");
        assert_eq!(["used", "unused", "new"].map(|key| cache.get(&[key]).is_some()), [true, false, true]);
    }

    #[test]
    fn other_files_are_neither_replaced_nor_evicted() {
        let (_home, cache) = cache(2);
        cache.put(&["original"], b"code");
        let copy = fs::read(path(&cache, "original")).unwrap();
        let others = [
            (cache.dir.join("photo.jpg"), &b"photo"[..]),
            (cache.dir.join("backup"), &copy),
            (path(&cache, "0"), b"named as an entry"),
            (path(&cache, "1"), b""),
            (path(&cache, "2"), &copy),
        ];
        for (path, bytes) in &others {
            fs::write(path, bytes).unwrap();
            age(path, 1000);
        }
        fs::create_dir(path(&cache, "3")).unwrap();
        age(&path(&cache, "3"), 1000);
        for key in (0..20).map(|key| key.to_string()) {
            assert_eq!(cache.get(&[&key]), None);
            cache.put(&[&key], b"value");
        }
        for (path, bytes) in &others {
            assert_eq!(fs::read(path).unwrap(), *bytes, "{}", path.display());
        }
        assert_eq!(fs::read_dir(&cache.dir).unwrap().count(), others.len() + 1 + 2);
    }

    #[cfg(unix)]
    #[test]
    fn a_link_with_an_entrys_name_is_left() {
        let (home, cache) = cache(9);
        cache.put(&["a"], b"old");
        fs::rename(path(&cache, "a"), home.path().join("moved")).unwrap();
        std::os::unix::fs::symlink(home.path().join("moved"), path(&cache, "a")).unwrap();
        cache.put(&["a"], b"new");
        assert!(path(&cache, "a").is_symlink());
        assert_eq!(cache.get(&["a"]).unwrap(), b"new");
    }

    #[test]
    fn the_key_tells_where_each_part_ends() {
        assert_ne!(Key::new(&["ab", "c"]), Key::new(&["a", "bc"]));
    }

    #[cfg(unix)]
    #[test]
    fn only_a_private_folder_is_used_and_none_is_made_so() {
        use std::os::unix::fs::PermissionsExt;

        let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
        let (home, cache) = cache(9);
        cache.put(&["a"], b"code");
        assert_eq!([mode(&cache.dir), mode(&path(&cache, "a"))], [0o700, 0o600]);
        for open in [&cache.dir, home.path()] {
            fs::set_permissions(open, fs::Permissions::from_mode(0o777)).unwrap();
            cache.put(&["a"], b"other");
            assert_eq!((cache.get(&["a"]), mode(open)), (None, 0o777));
            fs::set_permissions(open, fs::Permissions::from_mode(0o755)).unwrap();
            assert_eq!(cache.get(&["a"]).unwrap(), b"code");
            cache.put(&["b"], b"code");
            assert_eq!(mode(open), 0o755);
        }
    }
}

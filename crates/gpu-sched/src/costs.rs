//! Learned costs, kept in memory and, for the next process, in the user's cache folder.
//!
//! Each history is one small text file, replaced atomically: of two processes that write it at once,
//! one wins. A file that cannot be read, parsed or written is as good as none, and whatever a file
//! says, it can only change how a job is split, never its result.

use std::collections::HashMap;
use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};

use crate::plan::History;

const HEADER: &str = concat!("tandem costs ", env!("CARGO_PKG_VERSION"));
const MOST_FILES: usize = 4096;
const MOST_FILE_BYTES: u64 = 64 << 10;
/// A process that ends without dropping its scheduler loses at most this much running time's lessons.
const SAVE_SECONDS: f64 = 2.0;
/// Less running time than this is not worth a file, or the time to write one at exit.
const WORTH_SECONDS: f64 = 0.01;

/// What is known about one kind of job.
#[derive(Debug, Default)]
pub(crate) struct Lessons {
    pub history: History,
    /// Whether it last took so little that the caller's thread should just run it.
    pub small: bool,
    /// The seconds that an item last took one CPU thread.
    pub pace: Option<f64>,
    /// Its running time in this process, and the part of that since it was saved.
    pub spent: f64,
    unsaved: f64,
}

#[derive(Debug)]
pub(crate) struct Costs {
    dir: Option<PathBuf>,
    known: RwLock<HashMap<u64, Arc<Mutex<Lessons>>>>,
}

impl Costs {
    pub fn new(dir: Option<PathBuf>) -> Self {
        Self { dir, known: RwLock::default() }
    }

    /// Whether this kind of job has been seen to need more than one thread. It never reads the disk.
    pub fn is_large(&self, key: u64) -> bool {
        self.known.read().get(&key).is_some_and(|lessons| !lessons.lock().small)
    }

    pub fn get(&self, key: u64) -> Arc<Mutex<Lessons>> {
        if let Some(lessons) = self.known.read().get(&key) {
            return lessons.clone();
        }
        let history = self.path(key).and_then(|path| load(&path)).unwrap_or_default();
        let lessons = Arc::new(Mutex::new(Lessons { history, ..Lessons::default() }));
        self.known.write().entry(key).or_insert(lessons).clone()
    }

    /// Counts a job's running time, and saves its history now and then.
    pub fn spend(&self, key: u64, lessons: &mut Lessons, seconds: f64) {
        lessons.spent += seconds;
        lessons.unsaved += seconds;
        if lessons.unsaved > SAVE_SECONDS {
            self.save(key, lessons);
        }
    }

    /// Counts a job that worker `id` ran alone, unplanned, in about `seconds`.
    pub fn count_repeat(&self, key: u64, id: u64, seconds: f64) {
        let lessons = self.get(key);
        let mut lessons = lessons.lock();
        lessons.history.repeat(id, seconds);
        self.spend(key, &mut lessons, seconds);
    }

    pub fn save_all(&self) {
        for (&key, lessons) in self.known.read().iter() {
            let mut lessons = lessons.lock();
            if lessons.unsaved > WORTH_SECONDS {
                self.save(key, &mut lessons);
            }
        }
    }

    fn path(&self, key: u64) -> Option<PathBuf> {
        Some(self.dir.as_ref()?.join(format!("{key:016x}")))
    }

    fn save(&self, key: u64, lessons: &mut Lessons) {
        lessons.unsaved = 0.0;
        let (Some(dir), Some(path)) = (&self.dir, self.path(key)) else { return };
        if let Err(error) = store(dir, &path, &lessons.history) {
            tracing::debug!(dir = %dir.display(), %error, "cannot write the cost cache");
        }
    }
}

fn load(path: &Path) -> Option<History> {
    let text = io::read_to_string(fs::File::open(path).ok()?.take(MOST_FILE_BYTES)).ok()?;
    let words = text.strip_prefix(HEADER)?.strip_prefix('\n')?.strip_suffix("end\n")?.lines();
    let words: Vec<u64> = words.map(|word| u64::from_str_radix(word, 16).ok()).collect::<Option<_>>()?;
    History::decode(words.into_iter())
}

fn store(dir: &Path, path: &Path, history: &History) -> io::Result<()> {
    gpu_kernel::runtime::create_private(dir)?;
    let is_new = !path.exists();
    let words: Vec<String> = history.encode().iter().map(|word| format!("{word:x}\n")).collect();
    let mut file = tempfile::NamedTempFile::new_in(dir)?;
    file.write_all(format!("{HEADER}\n{}end\n", words.concat()).as_bytes())?;
    file.persist(path)?;
    if is_new && fs::read_dir(dir)?.count() > MOST_FILES {
        let dated = |entry: fs::DirEntry| Some((entry.metadata().ok()?.modified().ok()?, entry.path()));
        let mut files: Vec<_> = fs::read_dir(dir)?.flatten().filter_map(dated).collect();
        files.sort_unstable();
        files.iter().take(MOST_FILES / 2).try_for_each(|(_, path)| fs::remove_file(path))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn history(runs: u64) -> History {
        History::decode([runs, 0, 2, 1.5f64.to_bits()].into_iter()).unwrap()
    }

    fn teach(dir: &Path, runs: u64) {
        let costs = Costs::new(Some(dir.to_owned()));
        let lessons = costs.get(7);
        lessons.lock().history = history(runs);
        costs.spend(7, &mut lessons.lock(), 1.0);
        costs.save_all();
    }

    fn recall(dir: &Path) -> History {
        Costs::new(Some(dir.to_owned())).get(7).lock().history.clone()
    }

    #[test]
    fn the_next_process_starts_with_what_one_of_the_last_learned() {
        let root = tempfile::tempdir().unwrap();
        let dir = &root.path().join("costs");
        std::thread::scope(|scope| {
            for runs in [1, 2] {
                scope.spawn(move || (0..20).for_each(|_| teach(dir, runs)));
            }
        });
        assert!([history(1), history(2)].contains(&recall(dir)));
        assert_eq!(fs::read_dir(dir).unwrap().count(), 1);
    }

    #[test]
    fn a_cut_corrupt_or_foreign_file_is_ignored_and_replaced() {
        let root = tempfile::tempdir().unwrap();
        let dir = &root.path().join("costs");
        teach(dir, 3);
        let path = dir.join("0000000000000007");
        let good = fs::read_to_string(&path).unwrap();
        let foreign = good.replace(HEADER, &format!("{HEADER}1"));
        for bad in [&good.as_bytes()[..good.len() - 6], foreign.as_bytes(), b"\xff\0\xfe", b""] {
            fs::write(&path, bad).unwrap();
            assert_eq!(recall(dir), History::default());
            teach(dir, 3);
            assert_eq!(recall(dir), history(3));
        }
    }

    #[test]
    fn a_folder_that_cannot_be_written_does_no_harm() {
        let file = tempfile::NamedTempFile::new().unwrap();
        teach(&file.path().join("costs"), 1);
        assert_eq!(recall(&file.path().join("costs")), History::default());
    }
}

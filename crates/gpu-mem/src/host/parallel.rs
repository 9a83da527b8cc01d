//! Copying and filling host memory on several threads, since one core cannot keep up with the bus.
//!
//! The threads are not rayon's. A rayon worker that waits runs other tasks meanwhile, which deadlocks a
//! caller that holds a lock, and a pool that is full of long tasks would hold up every transfer. Here the
//! caller claims pieces like any other thread and then waits only for pieces that are being worked on.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use gpu_sys::process::PerProcess;

const PIECE: usize = 128 << 10;
/// Below this, waking another thread costs more than it saves.
const SMALLEST_SHARED: usize = 1 << 20;
/// From this size, what leaves pinned memory will not be read again before it has left the cache.
const SMALLEST_STREAMED: usize = 4 << 20;
const MOST_THREADS: usize = 12;
/// How long a thread stays awake for more, which bridges the gap between a transfer's chunks.
const LINGER: Duration = Duration::from_micros(250);

/// # Safety
/// Both ranges must be valid, distinct, and used by nothing else during the call.
pub(crate) unsafe fn copy(src: *const u8, dst: *mut u8, bytes: usize) {
    let download = bytes >= SMALLEST_STREAMED && super::registry::contains(src.addr());
    // SAFETY: the caller's promise is passed on.
    unsafe { share(if download { Work::Stream(src) } else { Work::Copy(src) }, dst, bytes) }
}

/// Repeats a pattern of 1, 2 or 4 bytes, whose length divides `bytes`.
///
/// # Safety
/// The range must be valid, and used by nothing else during the call.
pub(crate) unsafe fn fill(dst: *mut u8, bytes: usize, pattern: &[u8]) {
    // SAFETY: the caller's promise is passed on.
    unsafe { share(Work::Fill(std::array::from_fn(|i| pattern[i % pattern.len()])), dst, bytes) }
}

#[derive(Clone, Copy)]
enum Work {
    Copy(*const u8),
    /// For downloads only: an upload's slot is best left in the cache, where the device reads it.
    Stream(*const u8),
    Fill([u8; 4]),
}

impl Work {
    /// # Safety
    /// `bytes` from `at` must lie within the ranges that `copy` or `fill` was given, and be this thread's alone.
    unsafe fn run(self, dst: *mut u8, at: usize, bytes: usize) {
        // SAFETY: the caller vouches for the piece.
        unsafe {
            let dst = dst.add(at);
            match self {
                Self::Copy(src) => dst.copy_from_nonoverlapping(src.add(at), bytes),
                Self::Stream(src) => super::streaming::copy(src.add(at), dst, bytes),
                Self::Fill(word) if word == [word[0]; 4] => dst.write_bytes(word[0], bytes),
                Self::Fill(word) => {
                    (0..bytes / 4).for_each(|i| dst.cast::<[u8; 4]>().add(i).write(word));
                    dst.add(bytes & !3).copy_from_nonoverlapping(word.as_ptr(), bytes & 3);
                }
            }
        }
    }
}

struct Job {
    work: Work,
    dst: *mut u8,
    bytes: usize,
    claimed: AtomicUsize,
    finished: AtomicUsize,
}

// SAFETY: each piece is claimed by one thread, and `share` does not return while a claimed piece is unfinished.
unsafe impl Send for Job {}
// SAFETY: as for `Send`.
unsafe impl Sync for Job {}

impl Job {
    fn help(&self) {
        loop {
            let at = self.claimed.fetch_add(PIECE, Ordering::Relaxed);
            if at >= self.bytes {
                return;
            }
            let bytes = PIECE.min(self.bytes - at);
            // SAFETY: the piece is within the job and claimed by this thread, and its owner is still waiting.
            unsafe { self.work.run(self.dst, at, bytes) };
            self.finished.fetch_add(bytes, Ordering::Release);
        }
    }
}

/// The copy threads, and the jobs that they can help with.
#[derive(Default)]
struct Threads {
    started: OnceLock<()>,
    jobs: Mutex<Vec<Arc<Job>>>,
    posted: Condvar,
    posts: AtomicUsize,
}

impl Threads {
    fn jobs(&self) -> MutexGuard<'_, Vec<Arc<Job>>> {
        self.jobs.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// # Safety
/// As for `copy` or `fill`.
unsafe fn share(work: Work, dst: *mut u8, bytes: usize) {
    static THREADS: PerProcess<Threads> = PerProcess::new();
    if bytes < SMALLEST_SHARED {
        // SAFETY: the one piece is the whole range.
        return unsafe { work.run(dst, 0, bytes) };
    }
    let threads = THREADS.get();
    threads.started.get_or_init(|| {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        for _ in 1..(cores - cores / 4).min(MOST_THREADS) {
            // With fewer threads than planned, copies are only slower.
            let _ = std::thread::Builder::new().name("gpu-mem copy".into()).spawn(|| serve(threads));
        }
    });
    let job = Arc::new(Job { work, dst, bytes, claimed: AtomicUsize::new(0), finished: AtomicUsize::new(0) });
    threads.jobs().push(job.clone());
    threads.posts.fetch_add(1, Ordering::Release);
    threads.posted.notify_all();
    job.help();
    threads.jobs().retain(|other| !Arc::ptr_eq(other, &job));
    let start = Instant::now();
    while job.finished.load(Ordering::Acquire) < bytes {
        if start.elapsed() < LINGER { std::hint::spin_loop() } else { std::thread::yield_now() }
    }
}

fn serve(threads: &Threads) {
    let open = |job: &&Arc<Job>| job.claimed.load(Ordering::Relaxed) < job.bytes;
    loop {
        let idle = |jobs: &mut Vec<Arc<Job>>| !jobs.iter().any(|job| open(&job));
        let waiting = threads.posted.wait_while(threads.jobs(), idle).unwrap_or_else(PoisonError::into_inner);
        let (seen, more) = (threads.posts.load(Ordering::Acquire), waiting.len() > 1);
        let job = waiting.iter().find(open).cloned();
        drop(waiting);
        job.inspect(|job| job.help());
        let start = Instant::now();
        while !more && threads.posts.load(Ordering::Acquire) == seen && start.elapsed() < LINGER {
            std::hint::spin_loop();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn concurrent_callers_each_get_their_own_bytes() {
        std::thread::scope(|scope| {
            for caller in 0..4u8 {
                scope.spawn(move || {
                    let bytes = SMALLEST_SHARED + PIECE * usize::from(caller) + 6;
                    let (mut filled, mut copied) = (vec![0u8; bytes], vec![0u8; bytes]);
                    // SAFETY: both vectors have `bytes` bytes and belong to this thread.
                    unsafe {
                        fill(filled.as_mut_ptr(), bytes, &[caller, 9]);
                        copy(filled.as_ptr(), copied.as_mut_ptr(), bytes);
                    }
                    assert!(copied == [caller, 9].repeat(bytes / 2));
                });
            }
        });
    }
}

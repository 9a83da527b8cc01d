//! Shares a rayon pool's threads evenly among the jobs in progress.
//!
//! Jobs are posted on a board. A helper is a rayon task that works for whichever job has the fewest
//! helpers, looks at the board between pieces, and ends when no job wants it.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use crossbeam_utils::CachePadded;
use parking_lot::{Mutex, MutexGuard};
use rayon::ThreadPool;
use smallvec::SmallVec;

use super::{Gate, lock_awake};

/// Waking a thread takes microseconds, so each one that wakes passes the call on to this many more.
const FAN_OUT: usize = 2;

struct Posting {
    gate: Arc<Gate<Turn>>,
    wanted: usize,
    helpers: usize,
}

#[derive(Default)]
struct Board {
    postings: SmallVec<[Posting; 1]>,
    /// Helpers that have been spawned and have not ended, and those of them that have not begun.
    helpers: usize,
    waking: usize,
}

impl Board {
    fn neediest(&mut self) -> Option<&mut Posting> {
        let short = self.postings.iter_mut().filter(|posting| posting.helpers < posting.wanted);
        short.min_by_key(|posting| posting.helpers)
    }

    fn find(&mut self, gate: &Arc<Gate<Turn>>) -> Option<&mut Posting> {
        self.postings.iter_mut().find(|posting| Arc::ptr_eq(&posting.gate, gate))
    }
}

/// Helpers write the board as they come and go, and read the rest all the time, so these lie on separate cache lines.
pub(crate) struct Crew {
    /// `None` for rayon's global pool.
    pool: Option<Arc<ThreadPool>>,
    threads: OnceLock<usize>,
    board: CachePadded<Mutex<Board>>,
    /// Counts postings, so that helpers can see that there is no new one without taking the lock.
    posted: CachePadded<AtomicUsize>,
}

impl Crew {
    pub fn new(pool: Option<Arc<ThreadPool>>) -> Arc<Self> {
        Arc::new(Self {
            pool,
            threads: OnceLock::new(),
            board: CachePadded::default(),
            posted: CachePadded::default(),
        })
    }

    /// The pool's size. Asking starts the global pool, so small jobs do not.
    pub fn threads(&self) -> usize {
        *self.threads.get_or_init(|| match (&self.pool, rayon::current_thread_index()) {
            (Some(pool), _) => pool.current_num_threads(),
            (None, None) => rayon::current_num_threads(),
            // This caller is in some pool, whose size must not become every caller's limit.
            (None, Some(_)) => {
                let outside = std::thread::Builder::new().spawn(rayon::current_num_threads);
                outside.ok().and_then(|thread| thread.join().ok()).unwrap_or(1)
            }
        })
    }

    /// Asks for `wanted` helpers. The gate's closure returns whether the job has more for them to do.
    pub fn post(self: &Arc<Self>, gate: &Arc<Gate<Turn>>, wanted: usize) {
        let mut board = lock_awake(&self.board);
        match board.find(gate) {
            Some(posting) => posting.wanted = wanted,
            None => board.postings.push(Posting { gate: gate.clone(), wanted, helpers: 0 }),
        }
        self.posted.fetch_add(1, Ordering::Relaxed);
        self.recruit(board);
    }

    pub fn withdraw(&self, gate: &Arc<Gate<Turn>>) {
        lock_awake(&self.board).postings.retain(|posting| !Arc::ptr_eq(&posting.gate, gate));
    }

    fn recruit(self: &Arc<Self>, mut board: MutexGuard<'_, Board>) {
        let short: usize =
            board.postings.iter().map(|posting| posting.wanted.saturating_sub(posting.helpers)).sum();
        let count = short.saturating_sub(board.waking).min(self.threads() - board.helpers).min(FAN_OUT);
        board.helpers += count;
        board.waking += count;
        drop(board);
        for _ in 0..count {
            let crew = self.clone();
            match &self.pool {
                Some(pool) => pool.spawn(move || crew.help()),
                None => rayon::spawn(move || crew.help()),
            }
        }
    }

    fn help(self: Arc<Self>) {
        let mut board = lock_awake(&self.board);
        board.waking -= 1;
        while let Some(posting) = board.neediest() {
            posting.helpers += 1;
            let gate = posting.gate.clone();
            let turn = Turn { crew: self.clone(), gate, seen: self.posted.load(Ordering::Relaxed).into() };
            self.recruit(board);
            let more = turn.gate.visit(&turn);
            board = lock_awake(&self.board);
            if let Some(posting) = board.find(&turn.gate) {
                posting.helpers = posting.helpers.saturating_sub(1);
                posting.wanted = if more { posting.wanted } else { 0 };
            }
        }
        board.helpers -= 1;
    }
}

/// One helper's stay with one job.
pub(crate) struct Turn {
    crew: Arc<Crew>,
    gate: Arc<Gate<Turn>>,
    seen: std::cell::Cell<usize>,
}

impl Turn {
    /// Whether another job needs this helper more.
    pub fn is_over(&self) -> bool {
        let posted = self.crew.posted.load(Ordering::Relaxed);
        if self.seen.replace(posted) == posted {
            return false;
        }
        let mut board = lock_awake(&self.crew.board);
        let here = board.find(&self.gate).map_or(0, |posting| posting.helpers);
        board.neediest().is_some_and(|posting| posting.helpers + 1 < here)
    }
}

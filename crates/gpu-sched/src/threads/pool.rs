//! Shares a rayon pool's threads evenly among the jobs in progress.
//!
//! Each job asks for some helpers. A helper is a rayon task that works for whichever job has the fewest
//! helpers, looks at the requests between pieces, and ends when no job wants it.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use crossbeam_utils::CachePadded;
use parking_lot::{Mutex, MutexGuard};
use rayon::ThreadPool;
use smallvec::SmallVec;

use super::scope::{Scope, Work};
use super::sync::lock_awake;
use crate::tuning::FAN_OUT;

struct Request {
    scope: Arc<Scope<Turn>>,
    wanted: usize,
    helpers: usize,
}

#[derive(Default)]
struct Requests {
    jobs: SmallVec<[Request; 1]>,
    /// Helpers that have been spawned and have not ended, and those of them that have not begun.
    helpers: usize,
    waking: usize,
}

impl Requests {
    fn neediest(&mut self) -> Option<&mut Request> {
        let short = self.jobs.iter_mut().filter(|request| request.helpers < request.wanted);
        short.min_by_key(|request| request.helpers)
    }

    fn find(&mut self, scope: &Arc<Scope<Turn>>) -> Option<&mut Request> {
        self.jobs.iter_mut().find(|request| Arc::ptr_eq(&request.scope, scope))
    }
}

/// Helpers write the requests as they come and go, and read the rest all the time, so these lie on separate cache lines.
pub(crate) struct CpuPool {
    /// `None` for rayon's global pool.
    pool: Option<Arc<ThreadPool>>,
    threads: OnceLock<usize>,
    requests: CachePadded<Mutex<Requests>>,
    /// Counts requests, so that helpers can see that there is no new one without taking the lock.
    posted: CachePadded<AtomicUsize>,
}

impl CpuPool {
    pub fn new(pool: Option<Arc<ThreadPool>>) -> Arc<Self> {
        Arc::new(Self {
            pool,
            threads: OnceLock::new(),
            requests: CachePadded::default(),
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

    /// Runs `body` with a scope through which helpers can run `work`, and then withdraws any request for them.
    pub fn lend(&self, work: Work<'_, Turn>, body: impl FnOnce(&Arc<Scope<Turn>>)) {
        struct Withdrawal<'a>(&'a CpuPool, &'a Arc<Scope<Turn>>);
        impl Drop for Withdrawal<'_> {
            fn drop(&mut self) {
                lock_awake(&self.0.requests).jobs.retain(|request| !Arc::ptr_eq(&request.scope, self.1));
            }
        }
        Scope::open(work, |scope| body(Withdrawal(self, scope).1));
    }

    /// Calls `work` with each number below `count`, on this thread and on any others that are free.
    pub fn for_each(self: &Arc<Self>, count: usize, work: &(dyn Fn(usize) + Sync)) {
        let next = AtomicUsize::new(0);
        let take = || {
            std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed))
                .take_while(|&at| at < count)
                .for_each(work)
        };
        let help = |_: &Turn| {
            take();
            false
        };
        self.lend(&help, |scope| {
            if count > 1 {
                self.post(scope, self.threads() - 1);
            }
            take();
        });
    }

    /// Asks for `wanted` helpers. The scope's closure returns whether the job has more for them to do.
    pub fn post(self: &Arc<Self>, scope: &Arc<Scope<Turn>>, wanted: usize) {
        let mut requests = lock_awake(&self.requests);
        match requests.find(scope) {
            Some(request) => request.wanted = wanted,
            None => requests.jobs.push(Request { scope: scope.clone(), wanted, helpers: 0 }),
        }
        self.posted.fetch_add(1, Ordering::Relaxed);
        self.recruit(requests);
    }

    fn recruit(self: &Arc<Self>, mut requests: MutexGuard<'_, Requests>) {
        let short: usize =
            requests.jobs.iter().map(|request| request.wanted.saturating_sub(request.helpers)).sum();
        let count = short.saturating_sub(requests.waking).min(self.threads() - requests.helpers).min(FAN_OUT);
        requests.helpers += count;
        requests.waking += count;
        drop(requests);
        for _ in 0..count {
            let this = self.clone();
            match &self.pool {
                Some(pool) => pool.spawn(move || this.help()),
                None => rayon::spawn(move || this.help()),
            }
        }
    }

    fn help(self: Arc<Self>) {
        let mut requests = lock_awake(&self.requests);
        requests.waking -= 1;
        while let Some(request) = requests.neediest() {
            request.helpers += 1;
            let scope = request.scope.clone();
            let turn = Turn { pool: self.clone(), scope, seen: self.posted.load(Ordering::Relaxed).into() };
            self.recruit(requests);
            let more = turn.scope.enter(&turn);
            requests = lock_awake(&self.requests);
            if let Some(request) = requests.find(&turn.scope) {
                request.helpers = request.helpers.saturating_sub(1);
                request.wanted = if more { request.wanted } else { 0 };
            }
        }
        requests.helpers -= 1;
    }
}

/// One helper's stay with one job.
pub(crate) struct Turn {
    pool: Arc<CpuPool>,
    scope: Arc<Scope<Turn>>,
    seen: std::cell::Cell<usize>,
}

impl Turn {
    /// Whether another job needs this helper more.
    pub fn is_over(&self) -> bool {
        let posted = self.pool.posted.load(Ordering::Relaxed);
        if self.seen.replace(posted) == posted {
            return false;
        }
        let mut requests = lock_awake(&self.pool.requests);
        let here = requests.find(&self.scope).map_or(0, |request| request.helpers);
        requests.neediest().is_some_and(|request| request.helpers + 1 < here)
    }
}

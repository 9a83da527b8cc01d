//! A cache of freed blocks, for device memory and for pinned memory alike.

use std::collections::BTreeMap;

use parking_lot::Mutex;

use crate::Result;

/// What a pool holds. Sizes are in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PoolStats {
    /// In blocks that are in use.
    pub live: u64,
    /// The most that `live` has been.
    pub peak: u64,
    /// In freed blocks that are kept for reuse.
    pub cached: u64,
    /// How many requests a cached block served.
    pub hits: u64,
    /// How many requests went to the driver.
    pub misses: u64,
}

pub(crate) trait Pooled {
    fn bytes(&self) -> usize;
}

/// Blocks are whole driver allocations, never parts of one, so that each can have its own OpenCL access flags
/// and a checker sees overruns.
pub(crate) struct Pool<B> {
    state: Mutex<State<B>>,
    /// Under a limit a block serves only its own size, so that the limit holds exactly what was asked for.
    exact: bool,
    cache_limit: u64,
    /// The bytes trimmed so far. It is held while trimming, so that a retry waits for the room.
    trimmed: Mutex<u64>,
}

struct State<B> {
    /// By size, then by the time of freeing.
    free: BTreeMap<(usize, u64), B>,
    clock: u64,
    stats: PoolStats,
}

/// Keeps the search for the oldest block short.
const MOST_CACHED_BLOCKS: usize = 1024;

impl<B: Pooled> Pool<B> {
    pub fn new(exact: bool, cache_limit: u64) -> Self {
        let state = State { free: BTreeMap::new(), clock: 0, stats: PoolStats::default() };
        Self { state: Mutex::new(state), exact, cache_limit, trimmed: Mutex::new(0) }
    }

    /// Takes the smallest, and then the longest idle, block that `suits`; or else makes one.
    pub fn take(&self, bytes: usize, suits: impl Fn(&B) -> bool, make: impl Fn() -> Result<B>) -> Result<B> {
        let largest = if self.exact { bytes } else { bytes.saturating_add(bytes / 8 + 256) };
        let mut state = self.state.lock();
        let cached = state.free.extract_if((bytes, 0)..=(largest, u64::MAX), |_, block| suits(block)).next();
        let block = if let Some((_, block)) = cached {
            state.stats.hits += 1;
            state.stats.cached -= block.bytes() as u64;
            block
        } else {
            drop(state);
            let block = self.with_room(make)?;
            state = self.state.lock();
            state.stats.misses += 1;
            block
        };
        state.stats.live += block.bytes() as u64;
        state.stats.peak = state.stats.peak.max(state.stats.live);
        Ok(block)
    }

    /// Runs an allocation, and again after emptying the cache if it found no room.
    pub fn with_room<T>(&self, make: impl Fn() -> Result<T>) -> Result<T> {
        // If another thread is trimming now, that counts as new room.
        let before = self.trimmed.try_lock().map(|trimmed| *trimmed);
        let gained_room = || self.trim() > 0 || before != Some(*self.trimmed.lock());
        match make() {
            Err(error @ crate::Error::NeverFits { .. }) => Err(error),
            Err(error) if error.is_out_of_memory() && gained_room() => make(),
            other => other,
        }
    }

    pub fn give_back(&self, block: B) {
        let (bytes, mut evicted) = (block.bytes(), Vec::new());
        let mut state = self.state.lock();
        state.stats.live -= bytes as u64;
        state.stats.cached += bytes as u64;
        state.clock += 1;
        let key = (bytes, state.clock);
        state.free.insert(key, block);
        while state.stats.cached > self.cache_limit || state.free.len() > MOST_CACHED_BLOCKS {
            let oldest = state.free.keys().copied().min_by_key(|key| key.1).unwrap_or(key);
            let victim = if bytes as u64 > self.cache_limit { key } else { oldest };
            state.stats.cached -= victim.0 as u64;
            evicted.extend(state.free.remove(&victim));
        }
        // Freeing a block waits for its work, which must not hold up other threads.
        drop(state);
    }

    /// Frees every cached block, and returns their size.
    pub fn trim(&self) -> u64 {
        let mut trimmed = self.trimmed.lock();
        let mut state = self.state.lock();
        let (blocks, bytes) = (std::mem::take(&mut state.free), std::mem::take(&mut state.stats.cached));
        drop(state);
        drop(blocks);
        *trimmed += bytes;
        bytes
    }

    pub fn stats(&self) -> PoolStats {
        self.state.lock().stats
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Pooled for usize {
        fn bytes(&self) -> usize {
            *self
        }
    }

    fn take(pool: &Pool<usize>, bytes: usize) -> usize {
        pool.take(bytes, |_| true, || Ok(bytes)).unwrap()
    }

    #[test]
    fn a_block_serves_requests_a_little_smaller_than_itself() {
        let pool = Pool::new(false, u64::MAX);
        pool.give_back(take(&pool, 10_000));
        assert_eq!([take(&pool, 10_001), take(&pool, 5_000), take(&pool, 9_500)], [10_001, 5_000, 10_000]);
        assert_eq!(pool.stats(), PoolStats { live: 25_001, peak: 25_001, cached: 0, hits: 1, misses: 3 });
    }

    #[test]
    fn the_oldest_blocks_leave_a_full_cache_and_an_oversized_one_evicts_no_other() {
        let pool = Pool::new(true, 100);
        for block in [50, 30, 40, 101].map(|bytes| take(&pool, bytes)) {
            pool.give_back(block);
        }
        assert_eq!(pool.trim(), 70);
    }

    #[test]
    fn a_request_above_the_largest_allocation_trims_nothing() {
        let device = crate::Device::builder().open("cpu").unwrap();
        drop((device.zeros::<u8>(100).unwrap(), device.pinned::<u8>(100).unwrap()));
        let len = device.info().max_allocation as usize + 1;
        for error in
            [device.zeros::<u8>(len).err(), device.pinned::<u8>(len).err(), device.mapped::<u8>(len).err()]
        {
            assert!(matches!(error, Some(crate::Error::NeverFits { .. })), "{error:?}");
        }
        assert_eq!(device.trim(), 200);
    }

    #[test]
    fn room_that_another_thread_has_just_trimmed_is_found() {
        let (pool, attempts) = (Pool::new(true, 100), std::cell::Cell::new(0));
        pool.give_back(take(&pool, 50));
        let limited = crate::Device::builder().memory_limit(1).open("cpu").unwrap();
        let make = || match attempts.replace(attempts.get() + 1) {
            0 => {
                pool.trim();
                limited.zeros::<u8>(2).map(drop)
            }
            _ => Ok(()),
        };
        assert_eq!((pool.with_room(make), attempts.get()), (Ok(()), 2));
    }
}

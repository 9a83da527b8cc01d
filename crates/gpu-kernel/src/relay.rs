//! How the CPU threads of a scan in a single pass tell each other what their tiles come to.
//!
//! Each adds its tile's total in turn. One that has waited too long works out the missing total itself, so no thread depends
//! on another: that one may have failed, or have lost its core.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use bytemuck::Pod;
use parking_lot::Mutex;

use crate::tuning::RELAY_PATIENCE;

#[derive(Debug, Default)]
pub(crate) struct Relay {
    /// For each tile so far: the largest node of the tree that ends with it, and what it and those before it come to.
    tiles: Mutex<Vec<u8>>,
    /// Their number, which can be watched without the lock.
    known: AtomicUsize,
}

impl Relay {
    /// What the tiles before this one come to, if there are any. `total_of` gives the total of one of them.
    pub fn carry<T: Pod, E>(
        &self,
        number: usize,
        merge: impl Fn(T, T) -> Result<T, E>,
        mut total_of: impl FnMut(usize) -> Result<T, E>,
    ) -> Result<Option<T>, E> {
        let (mut missing, mut since) = (self.known.load(Ordering::Acquire), Instant::now());
        while missing < number {
            if since.elapsed() > RELAY_PATIENCE {
                self.end(missing, total_of(missing)?, &merge)?;
            }
            std::hint::spin_loop();
            let known = self.known.load(Ordering::Acquire);
            if known > missing {
                (missing, since) = (known, Instant::now());
            }
        }
        Ok(number.checked_sub(1).map(|last| entry(&self.tiles.lock(), last)[1]))
    }

    /// What a tile and those before it come to. It follows [`carry`](Self::carry), and the first total to be given stands.
    pub fn end<T: Pod, E>(
        &self,
        number: usize,
        total: T,
        merge: impl Fn(T, T) -> Result<T, E>,
    ) -> Result<T, E> {
        let mut tiles = self.tiles.lock();
        if self.known.load(Ordering::Relaxed) == number {
            let levels = number.trailing_ones();
            let node = (0..levels)
                .try_fold(total, |node, level| merge(entry(&tiles, number - (1 << level))[0], node))?;
            let before = number.checked_sub(1 << levels);
            let end = before.map_or(Ok(node), |before| merge(entry(&tiles, before)[1], node))?;
            tiles.extend(bytemuck::bytes_of(&[node, end]));
            self.known.store(number + 1, Ordering::Release);
        }
        Ok(entry(&tiles, number)[1])
    }
}

fn entry<T: Pod>(tiles: &[u8], number: usize) -> [T; 2] {
    bytemuck::pod_read_unaligned(&tiles[number * size_of::<[T; 2]>()..][..size_of::<[T; 2]>()])
}

#[cfg(test)]
mod tests {
    use super::*;

    /// It neither commutes nor associates, so the order of all merges shows.
    fn merge(left: u64, right: u64) -> Result<u64, ()> {
        Ok(left.wrapping_mul(31).wrapping_add(right.wrapping_mul(17)) ^ 5)
    }

    /// What the first so many tiles come to, where each has its number as its total.
    fn in_blocks(count: u64) -> Option<u64> {
        fn node(first: u64, len: u64) -> u64 {
            if len == 1 {
                first
            } else {
                merge(node(first, len / 2), node(first + len / 2, len / 2)).unwrap()
            }
        }
        let lens = (0..8).rev().map(|bit| count & 1 << bit).filter(|&len| len > 0);
        lens.map(|len| node(count & !(2 * len - 1), len)).reduce(|left, right| merge(left, right).unwrap())
    }

    #[test]
    fn tiles_may_come_in_any_order_or_not_at_all() {
        let (relay, mut numbers) = (Relay::default(), Vec::from_iter(0..100));
        fastrand::Rng::with_seed(1).shuffle(&mut numbers);
        std::thread::scope(|scope| {
            for numbers in numbers[..90].chunks(30) {
                let relay = &relay;
                scope.spawn(move || {
                    for &number in numbers {
                        let carry = relay.carry(number, merge, |other| Ok(other as u64));
                        assert_eq!(carry, Ok(in_blocks(number as u64)));
                        assert_eq!(
                            relay.end(number, number as u64, merge).ok(),
                            in_blocks(number as u64 + 1)
                        );
                    }
                });
            }
        });
    }

    #[test]
    fn the_failure_of_an_earlier_tile_ends_the_wait() {
        let total_of = |number| if number == 2 { Err(()) } else { Ok(1) };
        assert_eq!(Relay::default().carry(4, merge, total_of), Err(()));
    }
}

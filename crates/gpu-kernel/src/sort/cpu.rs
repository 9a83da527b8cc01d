//! Sorts one run on the CPU: by its highest digits until the parts fit the cache, and each part from its lowest digit up.

use std::marker::PhantomData;

use super::runs::Runs;
use crate::lang::apart;
use crate::order::Bits;
use crate::tuning::{CACHED_SORT_BYTES, MOST_COMPARED, WIDEST_DIGIT};

/// The addresses of some keys and of their values.
type Side = [*mut u8; 2];

/// The most passes from the lowest digit up. With more bits than that, going on from the highest ends sooner.
const MOST_PASSES: usize = 3;
/// In place of the bytes of a value, if they are known only at run time.
const ANY: usize = usize::MAX;

/// Fails with the bytes that it could not allocate.
///
/// # Safety
///
/// Each side has `len` aligned keys and values of the task's sizes, which nothing else writes meanwhile. `to` is `from`
/// or is apart from it, and nothing else reads `to` or `room`.
pub(super) unsafe fn sort(
    task: &Runs,
    from: Side,
    to: Side,
    room: Option<Side>,
    len: usize,
) -> Result<(), usize> {
    let (mut own, key_bytes) = (Vec::<u64>::new(), len * task.key_size);
    let bytes = if room.is_some() { 0 } else { key_bytes + len * task.value_size };
    own.try_reserve_exact(bytes.div_ceil(size_of::<u64>())).map_err(|_| bytes)?;
    let room =
        room.unwrap_or([0, key_bytes].map(|offset| own.as_mut_ptr().cast::<u8>().wrapping_add(offset)));
    macro_rules! sorters {
        ($($key:ty),*) => {
            match (task.key_size, task.value_size) {
                $(
                    (size, 0) if size == size_of::<$key>() => Sorter::<$key, 0>::run,
                    (size, 4) if size == size_of::<$key>() => Sorter::<$key, 4>::run,
                    (size, 8) if size == size_of::<$key>() => Sorter::<$key, 8>::run,
                    (size, _) if size == size_of::<$key>() => Sorter::<$key, ANY>::run,
                )*
                _ => unreachable!("keys are numbers"),
            }
        };
    }
    if len > 0 {
        // SAFETY: the caller vouches for the sides, and this room is as large.
        unsafe { sorters!(u8, u16, u32, u64)(task, [from, to, room], len) };
    }
    Ok(())
}

/// For keys that have been made unsigned and count from zero, and values of `SIZE` bytes.
///
/// # Safety
///
/// Every method takes sides that are apart and the caller's alone, with room for `len`. The first has that many.
#[derive(Clone, Copy)]
struct Sorter<K, const SIZE: usize> {
    size: usize,
    key: PhantomData<K>,
}

impl<K: Bits, const SIZE: usize> Sorter<K, SIZE> {
    unsafe fn run(task: &Runs, [from, to, room]: [Side; 3], len: usize) {
        let (this, order) = (Self { size: task.value_size, key: PhantomData }, task.order);
        let key = move |bits: K| K::truncated(order.key(bits.into()));
        // SAFETY: see `sort`. Only one slice of the keys lives at a time.
        unsafe {
            let keys = move || std::slice::from_raw_parts_mut(to[0].cast::<K>(), len);
            if from != to {
                this.copy(from, to, len);
            }
            let (lowest, highest) = apart(
                #[inline(always)]
                || {
                    let (mut low, mut high) = (key(keys()[0]), key(keys()[0]));
                    for &bits in &*keys() {
                        (low, high) = (low.min(key(bits)), high.max(key(bits)));
                    }
                    (low.into(), high.into())
                },
            );
            apart(
                #[inline(always)]
                move || keys().iter_mut().for_each(|it| *it = K::truncated(key(*it).into() - lowest)),
            );
            this.sort(to, room, len, u64::BITS - (highest - lowest).leading_zeros(), false);
            apart(
                #[inline(always)]
                move || {
                    keys().iter_mut().for_each(|it| *it = K::truncated(order.bits((*it).into() + lowest)))
                },
            );
        }
    }

    #[inline(always)]
    fn size(self) -> usize {
        if SIZE == ANY { self.size } else { SIZE }
    }

    #[inline(always)]
    fn skip(self, [keys, values]: Side, count: usize) -> Side {
        [keys.wrapping_add(count * size_of::<K>()), values.wrapping_add(count * self.size())]
    }

    #[inline(always)]
    unsafe fn copy(self, from: Side, to: Side, len: usize) {
        // SAFETY: see the type.
        unsafe {
            to[0].cast::<K>().copy_from_nonoverlapping(from[0].cast(), len);
            to[1].copy_from_nonoverlapping(from[1], len * self.size());
        }
    }

    /// Sorts keys that differ only in so many low `bits`. They end in `own`, or in `other` if they are to be `moved`.
    unsafe fn sort(self, mut own: Side, mut other: Side, len: usize, bits: u32, mut moved: bool) {
        let widest = len.max(2).ilog2().min(WIDEST_DIGIT);
        let (passes, mut counts) = (bits.div_ceil(widest), [[0usize; 1 << WIDEST_DIGIT]; MOST_PASSES]);
        let is_cached = len * (size_of::<K>() + self.size()) <= CACHED_SORT_BYTES;
        // SAFETY: see the type. The counts of a pass are those of its keys.
        unsafe {
            let keys = std::slice::from_raw_parts(own[0].cast::<K>(), len);
            if is_cached && passes as usize <= MOST_PASSES || bits == 0 {
                let width = bits.div_ceil(passes.max(1));
                match passes {
                    0 => {}
                    1 | 2 => count::<K, 2>(keys, &mut counts, width),
                    _ => count::<K, MOST_PASSES>(keys, &mut counts, width),
                }
                for (pass, counts) in (0..passes).zip(&mut counts) {
                    self.spread(own, other, len, counts, (pass * width, width));
                    (own, other, moved) = (other, own, !moved);
                }
                if moved {
                    self.copy(own, other, len);
                }
                return;
            }
            let ((shift, width), [counts, ..]) =
                ((bits.saturating_sub(widest), bits.min(widest)), &mut counts);
            keys.iter().for_each(|&key| counts[digit(key, shift, width)] += 1);
            self.spread(own, other, len, counts, (shift, width));
            let mut start = 0;
            for &end in &counts[..1 << width] {
                let (part, room) = (self.skip(other, start), self.skip(own, start));
                match end - start {
                    len @ ..=MOST_COMPARED => self.sort_few(part, room, len, !moved),
                    len => self.sort(part, room, len, shift, !moved),
                }
                start = end;
            }
        }
    }

    /// Moves the keys in the order of one digit. Its `counts` become the end of each digit's keys.
    #[inline(always)]
    unsafe fn spread(
        self,
        from: Side,
        to: Side,
        len: usize,
        counts: &mut [usize; 1 << WIDEST_DIGIT],
        (shift, width): (u32, u32),
    ) {
        counts[..1 << width].iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        for at in 0..len {
            // SAFETY: the counts add up to `len`, so each place is taken once.
            unsafe {
                let next = &mut counts[digit(*from[0].cast::<K>().add(at), shift, width)];
                let place = std::mem::replace(next, *next + 1);
                self.copy(self.skip(from, at), self.skip(to, place), 1);
            }
        }
    }

    /// Finds each key's place by counting those that come before it, which needs no branches.
    #[inline(always)]
    unsafe fn sort_few(self, own: Side, other: Side, len: usize, moved: bool) {
        // SAFETY: see the type. The places are a permutation.
        unsafe {
            let keys = std::slice::from_raw_parts(own[0].cast::<K>(), len);
            for (at, key) in keys.iter().enumerate() {
                let place = keys[..at].iter().filter(|it| *it <= key).count()
                    + keys[at..].iter().filter(|it| *it < key).count();
                self.copy(self.skip(own, at), self.skip(other, place), 1);
            }
            if !moved {
                self.copy(other, own, len);
            }
        }
    }
}

/// Counts the lowest digits, all in one pass.
#[inline(always)]
fn count<K: Bits, const DIGITS: usize>(keys: &[K], counts: &mut [[usize; 1 << WIDEST_DIGIT]], width: u32) {
    for &key in keys {
        (0..)
            .zip(&mut counts[..DIGITS])
            .for_each(|(pass, counts)| counts[digit(key, pass * width, width)] += 1);
    }
}

#[inline(always)]
fn digit<K: Bits>(key: K, shift: u32, width: u32) -> usize {
    (key.into() >> shift) as usize & ((1 << width) - 1) & ((1 << WIDEST_DIGIT) - 1)
}

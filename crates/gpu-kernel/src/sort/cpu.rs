//! Sorts one run on the CPU: by its highest digits until the parts fit the cache, and each part from its lowest digit up.

use std::marker::PhantomData;

use gpu_mem::__private::streaming::{LINE, prefetch};

use super::runs::Runs;
use crate::lang::apart;
use crate::order::{Bits, Order};
use crate::tuning::{CACHED_SORT_BYTES, MOST_COMPARED, WIDEST_DIGIT};

/// The addresses of some keys and of their values.
type Side = [*mut u8; 2];
type Counts = [usize; 1 << WIDEST_DIGIT];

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

/// For keys that have the bits of `K`, and values of `SIZE` bytes.
///
/// # Safety
///
/// Every method takes sides that are the caller's alone, with room for `len`. The first has that many. They are apart,
/// unless it says otherwise.
#[derive(Clone, Copy)]
struct Sorter<K, const SIZE: usize> {
    size: usize,
    order: Order,
    key: PhantomData<K>,
}

impl<K: Bits, const SIZE: usize> Sorter<K, SIZE> {
    unsafe fn run(task: &Runs, sides: [Side; 3], len: usize) {
        // SAFETY: see `sort`.
        unsafe { Self { size: task.value_size, order: task.order, key: PhantomData }.sort(sides, len) }
    }

    #[inline(always)]
    fn size(self) -> usize {
        if SIZE == ANY { self.size } else { SIZE }
    }

    #[inline(always)]
    fn key(self, bits: K) -> K {
        K::truncated(self.order.key(bits.into()))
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

    /// `from` may be `to`, or else overlap `room`: it is read before that is written.
    unsafe fn sort(self, sides @ [from, to, room]: [Side; 3], len: usize) {
        // SAFETY: see the type.
        unsafe {
            if len <= MOST_COMPARED {
                (from == to).then(|| self.copy(from, room, len));
                return self.sort_few(if from == to { room } else { from }, to, len);
            }
            let (lowest, highest) = apart(
                #[inline(always)]
                move || {
                    let (mut low, mut high) = (K::truncated(u64::MAX), K::zeroed());
                    for &bits in keys(from, len) {
                        (low, high) = (low.min(self.key(bits)), high.max(self.key(bits)));
                    }
                    (low.into(), high.into())
                },
            );
            let (bits, widest) =
                (u64::BITS - (highest - lowest).leading_zeros(), len.ilog2().min(WIDEST_DIGIT));
            let (passes, bytes) = (bits.div_ceil(widest), len * (size_of::<K>() + self.size()));
            if bits == 0 {
                (from != to).then(|| self.copy(from, to, len));
            } else if bytes <= CACHED_SORT_BYTES && passes as usize <= MOST_PASSES {
                self.sort_upwards(sides, len, lowest, (passes, bits.div_ceil(passes)));
            } else {
                self.sort_downwards(sides, len, lowest, (bits.saturating_sub(widest), bits.min(widest)));
            }
        }
    }

    /// Sorts by the highest digit of the keys' distance from the `lowest`, and then each part. The sides are as for `sort`.
    unsafe fn sort_downwards(
        self,
        [from, to, room]: [Side; 3],
        len: usize,
        lowest: u64,
        (shift, width): (u32, u32),
    ) {
        let (parts, mut counts) = (if from == to { room } else { to }, [0; 1 << WIDEST_DIGIT]);
        let highest = move |bits: K| digit(self.key(bits).into() - lowest, shift, WIDEST_DIGIT);
        // SAFETY: see the type. A part takes no more of the room than it and those before it had.
        unsafe {
            apart(
                #[inline(always)]
                || {
                    keys(from, len).iter().for_each(|&bits| counts[highest(bits)] += 1);
                    self.spread::<true>(from, parts, len, (&mut counts, width), highest);
                },
            );
            let mut start = 0;
            for &end in &counts[..1 << width] {
                self.sort([self.skip(parts, start), self.skip(to, start), room], end - start);
                start = end;
            }
        }
    }

    /// Sorts by so many digits of that distance, from the lowest up. The sides are as for `sort`.
    unsafe fn sort_upwards(
        self,
        [from, to, room]: [Side; 3],
        len: usize,
        lowest: u64,
        (passes, width): (u32, u32),
    ) {
        let (mut own, mut other, mut counts) = (to, room, [[0; 1 << WIDEST_DIGIT]; MOST_PASSES]);
        // SAFETY: see the type. The counts of a pass are those of its keys.
        apart(
            #[inline(always)]
            move || unsafe {
                self.convert(from, to, len, move |bits| self.key(bits).into() - lowest);
                match passes {
                    1 | 2 => count::<K, 2>(keys(to, len), &mut counts, width),
                    _ => count::<K, MOST_PASSES>(keys(to, len), &mut counts, width),
                }
                for (pass, counts) in (0..passes).zip(&mut counts) {
                    self.spread::<false>(own, other, len, (counts, width), |key| {
                        digit(key.into(), pass * width, width)
                    });
                    (own, other) = (other, own);
                }
                self.convert(own, to, len, move |key| self.order.bits(key.into() + lowest));
            },
        );
    }

    /// Copies elements, unless `from` is `to`, and gives each a `new` key.
    #[inline(always)]
    unsafe fn convert(self, from: Side, to: Side, len: usize, new: impl Fn(K) -> u64) {
        // SAFETY: see the type.
        unsafe {
            (from != to).then(|| self.copy(from, to, len));
            std::slice::from_raw_parts_mut(to[0].cast(), len)
                .iter_mut()
                .for_each(|it| *it = K::truncated(new(*it)));
        }
    }

    /// Moves the keys in the order of a digit of that width, whose counts become the end of each digit's keys. If their
    /// places are `FAR`, each digit's next line is asked for early: there are too many for the processor to follow.
    #[inline(always)]
    unsafe fn spread<const FAR: bool>(
        self,
        from: Side,
        to: Side,
        len: usize,
        (counts, width): (&mut Counts, u32),
        digit: impl Fn(K) -> usize,
    ) {
        counts[..1 << width].iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        let mut put = |at: usize| {
            // SAFETY: the counts add up to `len`, so each place is taken once.
            unsafe {
                let key = *from[0].cast::<K>().add(at);
                let next = &mut counts[digit(key)];
                let place = self.skip(to, std::mem::replace(next, *next + 1));
                place[0].cast::<K>().write(key);
                place[1].copy_from_nonoverlapping(self.skip(from, at)[1], self.size());
                for column in &place[..usize::from(FAR) << u8::from(SIZE > 0)] {
                    prefetch(column.wrapping_add(LINE), 1);
                }
            }
        };
        for group in 0..len / 4 {
            (0..4).for_each(|at| put(4 * group + at));
        }
        (len / 4 * 4..len).for_each(put);
    }

    /// Finds each key's place by counting those that come before it, which needs no branches.
    #[inline(always)]
    unsafe fn sort_few(self, from: Side, to: Side, len: usize) {
        let mut few = [K::zeroed(); MOST_COMPARED];
        // SAFETY: see the type. The places are a permutation.
        unsafe {
            few.iter_mut().zip(keys(from, len)).for_each(|(key, &bits)| *key = self.key(bits));
            for (at, key) in few[..len].iter().enumerate() {
                let place = few[..at].iter().filter(|it| *it <= key).count()
                    + few[at..len].iter().filter(|it| *it < key).count();
                self.copy(self.skip(from, at), self.skip(to, place), 1);
            }
        }
    }
}

/// # Safety
///
/// The side has so many, which nothing writes while the result is used.
#[inline(always)]
unsafe fn keys<'a, K>(side: Side, len: usize) -> &'a [K] {
    // SAFETY: the caller vouches for them.
    unsafe { std::slice::from_raw_parts(side[0].cast(), len) }
}

/// Counts the lowest digits, all in one pass.
#[inline(always)]
fn count<K: Bits, const DIGITS: usize>(keys: &[K], counts: &mut [Counts], width: u32) {
    for &key in keys {
        (0..)
            .zip(&mut counts[..DIGITS])
            .for_each(|(pass, counts)| counts[digit(key.into(), pass * width, width)] += 1);
    }
}

#[inline(always)]
fn digit(key: u64, shift: u32, width: u32) -> usize {
    (key >> shift) as usize & ((1 << width) - 1) & ((1 << WIDEST_DIGIT) - 1)
}

//! Puts the values of some `Option`s side by side, with no branch on whether each has one.

use std::hint::{black_box, select_unpredictable};

use bytemuck::Pod;

use crate::ahead::Ahead;
use crate::tuning::VECTOR_LANES;

/// Puts them at the start of `kept`, which has room for all results, and gives their number.
pub(super) fn pack<T: Pod>(results: &[Option<T>], kept: &mut [T], ahead: Ahead) -> usize {
    #[cfg(target_arch = "x86_64")]
    if matches!(size_of::<T>(), 4 | 8) && crate::lang::CpuLoop::current() == crate::lang::CpuLoop::Avx512 {
        let (groups, rest) = results.as_chunks();
        // SAFETY: the processor has AVX-512 and `popcnt`.
        let count = unsafe { in_vectors(groups, kept, ahead) };
        return count + one_by_one(rest, &mut kept[count..], Ahead::NONE);
    }
    one_by_one(results, kept, ahead)
}

fn one_by_one<T: Pod>(results: &[Option<T>], kept: &mut [T], mut ahead: Ahead) -> usize {
    let (kept, zero, mut count) = (&mut kept[..results.len()], Some(T::zeroed()), 0);
    let zero = black_box(&zero);
    let mut put = |result: &Option<T>| {
        // SAFETY: the count is of the results before this one, and whichever is chosen has a value.
        unsafe {
            *kept.get_unchecked_mut(count) =
                select_unpredictable(result.is_some(), result, zero).unwrap_unchecked()
        };
        count += usize::from(result.is_some());
    };
    let (groups, rest) = results.as_chunks::<VECTOR_LANES>();
    for group in groups {
        group.iter().for_each(&mut put);
        ahead.fetch(VECTOR_LANES);
    }
    rest.iter().for_each(put);
    count
}

/// For values of 4 or 8 bytes. No compiler makes the instruction that compresses a vector from a plain loop.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f,popcnt")]
fn in_vectors<T: Pod>(groups: &[[Option<T>; 64]], kept: &mut [T], mut ahead: Ahead) -> usize {
    use std::arch::x86_64::{__m512i, _mm512_maskz_compress_epi32, _mm512_test_epi32_mask};

    let (mut count, lanes) = (0, size_of::<__m512i>() / size_of::<T>());
    let vector = |bytes: &[u8]| {
        // SAFETY: any bytes are a vector.
        unsafe { std::mem::transmute::<[u32; 16], __m512i>(bytemuck::pod_read_unaligned(bytes)) }
    };
    for group in groups {
        // A flag has every bit set, so that it marks each word of its value.
        let (mut flags, mut values) = ([T::zeroed(); 64], [T::zeroed(); 64]);
        for ((result, flag), value) in group.iter().zip(&mut flags).zip(&mut values) {
            let bytes = u64::from(result.is_some()).wrapping_neg().to_ne_bytes();
            *flag = bytemuck::pod_read_unaligned(&bytes[..size_of::<T>()]);
            *value = result.unwrap_or(T::zeroed());
        }
        for (flags, values) in flags.chunks_exact(lanes).zip(values.chunks_exact(lanes)) {
            let [flags, values] = [flags, values].map(|it| vector(bytemuck::cast_slice(it)));
            let mask = _mm512_test_epi32_mask(flags, flags);
            let packed = _mm512_maskz_compress_epi32(mask, values);
            // SAFETY: the slice is as long as a vector.
            unsafe { kept[count..][..lanes].as_mut_ptr().cast::<__m512i>().write_unaligned(packed) };
            count += mask.count_ones() as usize * lanes / VECTOR_LANES;
        }
        ahead.fetch(group.len());
    }
    count
}

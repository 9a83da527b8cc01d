//! Steering the cache: fetching into it early, and copying past it.
//!
//! An ordinary store first reads its line from memory, and a streaming store does not.

/// The bytes of a cache line.
pub const LINE: usize = 64;

/// Orders streaming stores, when it is dropped, before whatever tells another thread that they are done.
#[derive(Debug)]
pub struct Fence;

impl Drop for Fence {
    fn drop(&mut self) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 processor has SSE.
        unsafe {
            std::arch::x86_64::_mm_sfence();
        }
    }
}

/// Copies any bytes, and streams the whole lines among them.
///
/// # Safety
///
/// Both have `bytes`, apart, and nothing else uses those of `to` during the call.
pub unsafe fn copy(from: *const u8, to: *mut u8, bytes: usize) {
    let head = bytes.min(to.addr().wrapping_neg() % LINE);
    let tail = head + (bytes - head) / LINE * LINE;
    let _fence = Fence;
    // SAFETY: the three parts are within both, and the middle one is whole lines.
    unsafe {
        to.copy_from_nonoverlapping(from, head);
        to.add(tail).copy_from_nonoverlapping(from.add(tail), bytes - tail);
        copy_lines(from.add(head), to.add(head), tail - head);
    }
}

/// Streams whole lines. Only x86-64 has such stores here, and other processors make an ordinary copy.
///
/// # Safety
///
/// Both have `bytes`, apart, which are whole lines. Unless there are none, `to` starts a line, and is not touched again
/// before a [`Fence`] drops.
pub unsafe fn copy_lines(from: *const u8, to: *mut u8, bytes: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the caller vouches for both, and the wider stores are used only on a processor that has them.
    unsafe {
        if is_x86_feature_detected!("avx512f") {
            x86::wide(from.cast(), to.cast(), bytes)
        } else {
            x86::narrow(from.cast(), to.cast(), bytes)
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    // SAFETY: the caller vouches for both.
    unsafe {
        to.copy_from_nonoverlapping(from, bytes)
    }
}

/// Asks for some bytes to be brought near. They need not exist.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub fn prefetch(start: *const u8, bytes: usize) {
    #[cfg(target_arch = "x86_64")]
    for line in 0..bytes.div_ceil(LINE) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};

        // SAFETY: every x86-64 processor has SSE, and a prefetch never faults.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(start.wrapping_add(line * LINE).cast()) };
    }
}

/// As [`prefetch`], but compiled here, so that it is fast for a caller that is not optimised.
#[inline(never)]
pub fn prefetch_block(start: *const u8, bytes: usize) {
    prefetch(start, bytes);
}

/// Each function asks what `copy_lines` does of its caller.
#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::{__m128i, __m512i, _mm_stream_si128, _mm512_stream_si512};

    #[target_feature(enable = "avx512f")]
    pub(super) unsafe fn wide(from: *const __m512i, to: *mut __m512i, bytes: usize) {
        for line in 0..bytes / size_of::<__m512i>() {
            // SAFETY: both sides have the line, and that of `to` is aligned.
            unsafe { _mm512_stream_si512(to.add(line), from.add(line).read_unaligned()) };
        }
    }

    pub(super) unsafe fn narrow(from: *const __m128i, to: *mut __m128i, bytes: usize) {
        for part in 0..bytes / size_of::<__m128i>() {
            // SAFETY: as above; every x86-64 processor has SSE2.
            unsafe { _mm_stream_si128(to.add(part), from.add(part).read_unaligned()) };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn streaming_copies_exactly_its_range_at_any_alignment() {
        let values: Vec<u8> = (1..=255).collect();
        for (skip, bytes) in (0..64).flat_map(|skip| [0, 1, 63, 64, 129, 255].map(|bytes| (skip, bytes))) {
            let (mut found, mut expected) = ([0; 400], [0; 400]);
            expected[skip..][..bytes].copy_from_slice(&values[..bytes]);
            // SAFETY: both arrays hold the range.
            unsafe { copy(values.as_ptr(), found[skip..].as_mut_ptr(), bytes) };
            assert_eq!(found, expected);
        }
    }
}

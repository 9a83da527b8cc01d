//! Writes a map's results on the host, round the cache when they are too many to stay in it.
//!
//! An ordinary store first reads its cache line from memory, which adds a third to the traffic of a triad.
//! Streaming stores do not, so large outputs are made in a small block and streamed from there.

use std::ops::Range;

use super::Partial;
use crate::abi::{Frame, Kernel};
use crate::error::Error;

/// A smaller output may still be in the last-level cache when the next job reads it.
const STREAM_ABOVE: usize = 24 << 20;
const LINE: usize = 64;
/// Short enough that the loads of one block overlap the stores of the one before.
const BLOCK_BYTES: usize = 2 << 10;

#[repr(align(64))]
struct Block([u8; BLOCK_BYTES]);

/// # Safety
///
/// As for [`Kernel::run`].
pub(super) unsafe fn map<K: Kernel>(
    frame: &Frame<'_>,
    items: Range<usize>,
    out: *mut u8,
    _: &mut Partial,
) -> Result<(), Error> {
    let size = size_of::<K::Output>();
    let out = if size == 0 { std::ptr::dangling_mut() } else { out.cast::<K::Output>() };
    let total = frame.domain.iter().product::<usize>().saturating_mul(size);
    let streams = cfg!(target_arch = "x86_64") && total > STREAM_ABOVE && LINE.is_multiple_of(size);
    let head = if streams { out.align_offset(LINE).min(items.len()) } else { items.len() };
    let run = |part: Range<usize>, to| {
        // SAFETY: every call is for a part of `items`, with room for it at `to`.
        unsafe { K::run(frame, part, to) }.map_err(|fault| Error::item(K::NAME, fault))
    };

    let mut next = items.start + head;
    run(items.start..next, out)?;
    if next == items.end {
        return Ok(());
    }
    let (mut block, _fence) = (Block([0; BLOCK_BYTES]), Fence);
    while items.end - next >= BLOCK_BYTES / size {
        run(next..next + BLOCK_BYTES / size, block.0.as_mut_ptr().cast())?;
        // SAFETY: these are the places of the block's items. They start on a line, as the head ends on one.
        unsafe { stream(&block, out.add(next - items.start).cast()) };
        next += BLOCK_BYTES / size;
    }
    run(next..items.end, out.wrapping_add(next - items.start))
}

/// Orders streaming stores before whatever tells another thread that they are done.
struct Fence;

impl Drop for Fence {
    fn drop(&mut self) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 processor has SSE.
        unsafe {
            std::arch::x86_64::_mm_sfence();
        }
    }
}

/// # Safety
///
/// `to` starts a cache line and has room for the block, and is not touched again before a [`Fence`] drops.
#[cfg(target_arch = "x86_64")]
unsafe fn stream(block: &Block, to: *mut u8) {
    use std::arch::x86_64::{__m128i, __m512i, _mm_stream_si128, _mm512_stream_si512};

    #[target_feature(enable = "avx512f")]
    unsafe fn whole_lines(block: &Block, to: *mut __m512i) {
        for line in 0..BLOCK_BYTES / LINE {
            // SAFETY: both sides are aligned to a line and hold `BLOCK_BYTES`.
            unsafe { _mm512_stream_si512(to.add(line), block.0.as_ptr().cast::<__m512i>().add(line).read()) };
        }
    }

    if is_x86_feature_detected!("avx512f") {
        // SAFETY: the processor has the feature, and the caller vouches for `to`.
        return unsafe { whole_lines(block, to.cast()) };
    }
    for part in 0..BLOCK_BYTES / size_of::<__m128i>() {
        // SAFETY: both sides are aligned to a line and hold `BLOCK_BYTES`; every x86-64 processor has SSE2.
        unsafe {
            _mm_stream_si128(
                to.cast::<__m128i>().add(part),
                block.0.as_ptr().cast::<__m128i>().add(part).read(),
            )
        };
    }
}

/// # Safety
///
/// `to` has room for the block.
#[cfg(not(target_arch = "x86_64"))]
unsafe fn stream(block: &Block, to: *mut u8) {
    // SAFETY: the caller vouches for `to`, and the block is private.
    unsafe { to.copy_from_nonoverlapping(block.0.as_ptr(), BLOCK_BYTES) };
}

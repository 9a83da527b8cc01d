//! Copying a box of rows within host memory.

use gpu_sys::Layout;

/// Copies a box of `[planes, rows, bytes]` in host memory.
///
/// # Safety
/// Both boxes must be valid, distinct, and used by nothing else during the call.
pub(crate) unsafe fn copy_rows(
    src: (*mut u8, Layout),
    dst: (*mut u8, Layout),
    [planes, rows, bytes]: [usize; 3],
) {
    for (z, y) in (0..planes).flat_map(|z| (0..rows).map(move |y| (z, y))) {
        let row = |(base, at): (*mut u8, Layout)| {
            base.wrapping_add(at.offset + (z * at.plane_rows + y) * at.row_bytes)
        };
        // SAFETY: the caller vouches for every row of both boxes.
        unsafe { row(dst).copy_from_nonoverlapping(row(src), bytes) };
    }
}

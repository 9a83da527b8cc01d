//! The layout of one side of a rectangular copy.

/// Where a box of bytes lies in linear memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// Bytes from the start of the allocation to the box's first byte.
    pub offset: usize,
    /// Bytes from one row to the next.
    pub row_bytes: usize,
    /// Rows from one plane to the next.
    pub plane_rows: usize,
}

//! An item's position.

/// A kernel parameter that tells an item where it is. The caller passes nothing for it.
///
/// ```
/// use gpu_kernel::{Index, kernel};
///
/// #[kernel]
/// fn checkerboard(at: Index) -> u8 {
///     if (at.x() + at.y()) % 2 == 0 { 255 } else { 0 }
/// }
///
/// assert_eq!(checkerboard::item(Index::new([480, 640], [2, 5])), 0);
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Index {
    pub(in crate::lang) flat: usize,
    /// `x`, `y` and `z`.
    pub(in crate::lang) axes: [usize; 3],
}

impl Index {
    /// The position of one item, for a test. Both `shape` and `position` are `[x]`, `[y, x]` or
    /// `[z, y, x]`, as in `.over(..)`.
    ///
    /// # Panics
    ///
    /// If the position is outside the shape.
    #[track_caller]
    pub fn new<const D: usize>(shape: [usize; D], position: [usize; D]) -> Self {
        let inside = position.iter().zip(&shape).all(|(at, extent)| at < extent);
        assert!(inside, "position {position:?} is outside the shape {shape:?}");
        let flat = position
            .iter()
            .zip(&shape)
            .try_fold(0usize, |flat, (&at, &extent)| flat.checked_mul(extent)?.checked_add(at));
        let Some(flat) = flat else { panic!("the shape {shape:?} has too many items") };
        Self { flat, axes: x_first(position, 0) }
    }

    /// The item's number, counted row by row.
    #[inline(always)]
    pub fn flat(&self) -> usize {
        self.flat
    }

    /// The column: the last axis of the shape, which varies fastest.
    #[inline(always)]
    pub fn x(&self) -> usize {
        self.axes[0]
    }

    /// The row, or 0 in one dimension.
    #[inline(always)]
    pub fn y(&self) -> usize {
        self.axes[1]
    }

    /// The layer, or 0 in one or two dimensions.
    #[inline(always)]
    pub fn z(&self) -> usize {
        self.axes[2]
    }
}

/// Row-major axes as `[x, y, z]`, with `missing` for those that they lack.
pub(super) fn x_first<const D: usize>(axes: [usize; D], missing: usize) -> [usize; 3] {
    const { assert!(D >= 1 && D <= 3, "a shape has one to three axes") };
    std::array::from_fn(|axis| if axis < D { axes[D - 1 - axis] } else { missing })
}

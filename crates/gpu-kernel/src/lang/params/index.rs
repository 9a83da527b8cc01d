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
///
/// Two are equal if their flat numbers and their coordinates are, whatever the extents of their jobs.
#[derive(Debug, Clone, Copy, Eq)]
pub struct Index {
    pub(in crate::lang) flat: usize,
    /// `x`, `y` and `z`.
    pub(in crate::lang) axes: [usize; 3],
    /// Width, height and depth.
    pub(in crate::lang) extent: [usize; 3],
}

impl PartialEq for Index {
    fn eq(&self, other: &Self) -> bool {
        (self.flat, self.axes) == (other.flat, other.axes)
    }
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
        Self { flat, axes: x_first(position, 0), extent: x_first(shape, 1) }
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

    /// The job's number of columns, or in one dimension its number of items. It is that of the whole job, however
    /// the job is split.
    ///
    /// ```
    /// let at = gpu_kernel::Index::new([480, 640], [2, 5]);
    /// assert_eq!((at.width(), at.height(), at.depth()), (640, 480, 1));
    /// ```
    #[inline(always)]
    pub fn width(&self) -> usize {
        self.extent[0]
    }

    /// The job's number of rows, or 1 in one dimension.
    #[inline(always)]
    pub fn height(&self) -> usize {
        self.extent[1]
    }

    /// The job's number of layers, or 1 in one or two dimensions.
    #[inline(always)]
    pub fn depth(&self) -> usize {
        self.extent[2]
    }
}

/// Row-major axes as `[x, y, z]`, with `missing` for those that they lack.
pub(super) fn x_first<const D: usize>(axes: [usize; D], missing: usize) -> [usize; 3] {
    const { assert!(D >= 1 && D <= 3, "a shape has one to three axes") };
    std::array::from_fn(|axis| if axis < D { axes[D - 1 - axis] } else { missing })
}

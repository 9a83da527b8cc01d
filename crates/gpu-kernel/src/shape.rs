//! The extent of a job or an array.

use std::fmt;

/// One to three lengths, row-major: `n`, `[height, width]` or `[depth, height, width]`.
///
/// ```
/// use gpu_kernel::Shape;
///
/// let shape = Shape::from([480, 640]);
/// assert_eq!(shape.dims(), [480, 640]);
/// assert_eq!(shape.items(), Some(307_200));
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Shape {
    /// Depth, height and width, padded in front with ones.
    dims: [usize; 3],
    rank: u8,
}

impl Shape {
    /// The lengths as they were given, outermost first.
    pub fn dims(&self) -> &[usize] {
        &self.dims[3 - usize::from(self.rank)..]
    }

    /// The product of the lengths, or `None` if it is above `isize::MAX`.
    pub fn items(&self) -> Option<usize> {
        if self.dims.contains(&0) {
            return Some(0);
        }
        let product = self.dims.iter().try_fold(1usize, |product, &len| product.checked_mul(len))?;
        isize::try_from(product).is_ok().then_some(product)
    }

    /// Width, height and depth.
    pub(crate) fn domain(&self) -> [usize; 3] {
        let [depth, height, width] = self.dims;
        [width, height, depth]
    }
}

impl From<usize> for Shape {
    fn from(len: usize) -> Self {
        Self { dims: [1, 1, len], rank: 1 }
    }
}

impl From<[usize; 1]> for Shape {
    fn from([len]: [usize; 1]) -> Self {
        len.into()
    }
}

impl From<[usize; 2]> for Shape {
    fn from([height, width]: [usize; 2]) -> Self {
        Self { dims: [1, height, width], rank: 2 }
    }
}

impl From<[usize; 3]> for Shape {
    fn from(dims: [usize; 3]) -> Self {
        Self { dims, rank: 3 }
    }
}

impl fmt::Debug for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.dims())
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

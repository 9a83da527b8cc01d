//! The calls that return each element of an array, or one value.

use bytemuck::Pod;
use gpu_kernel_macros::kernel;

use crate::args::{Code, Pitch};

/// Returns each element of an array, so that it can be reduced or copied with no kernel of your own.
///
/// ```
/// use gpu_kernel::{Launcher, each};
///
/// let launcher = Launcher::new(&gpu_mem::Device::open("cpu")?);
/// assert_eq!(launcher.run(each(&[3, 9, 4]).max())?, 9);
/// # Ok::<(), gpu_kernel::Error>(())
/// ```
#[kernel]
pub fn each<T: Pod>(element: &T) -> T {
    *element
}

/// Returns the same value for each item.
#[kernel]
pub fn constant<T: Pod>(value: T) -> T {
    value
}

impl Pitch {
    /// That of a box of `T`s with so many elements from one row to the next, and from one plane to the next.
    pub fn of<T: Pod>(distances: [usize; 2]) -> Self {
        Self { distances, copy: Code::of::<each<T>>() }
    }
}

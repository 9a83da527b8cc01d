//! The call that returns each element of an array.

use bytemuck::Pod;
use gpu_kernel_macros::kernel;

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

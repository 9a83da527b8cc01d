//! The methods of the parameters that see a job's arrays or position.

use bytemuck::Pod;

use crate::lang::{Binned, Bins, Index, RowMut, Ruled, Window, fill_row};

methods! {
    impl[] IndexMethods for Index;
    flat() -> usize = flat;
    x() -> usize = x;
    y() -> usize = y;
    z() -> usize = z;
    width() -> usize = width;
    height() -> usize = height;
    depth() -> usize = depth;
    {}
}

methods! {
    impl[T: Pod, const R: usize] WindowMethods for Window<'_, T, R>;
    get(dx: i32, dy: i32) -> T = get;
    get3(dx: i32, dy: i32, dz: i32) -> T = get3;
    {}
}

methods! {
    impl['a, T: Pod, R: Ruled] BinsMethods for Bins<'a, T, R>;
    add(bin: usize, amount: T) -> () [T: Binned] = add_to_bin;
    {}
}

#[gpu_kernel_macros::library]
impl<T: Pod> RowMethods for RowMut<'_, T> {
    fn fill_with(self, element: impl FnMut(usize) -> T) {
        fill_row(self, element);
    }
}

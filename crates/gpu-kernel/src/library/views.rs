//! The methods of the parameters that see a job's arrays or position.

use bytemuck::Pod;

use crate::lang::{Bins, Counter, Index, Window};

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
    impl['a, T: Pod] BinsMethods for Bins<'a, T>;
    add(bin: usize, amount: T) -> () [T: Counter] = add_to_bin;
    {}
}

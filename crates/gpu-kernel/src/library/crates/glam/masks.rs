//! The methods of `BVec3` and its kin, which comparisons give.

use gpu_kernel_macros::library;

use super::each::{pick, reduce};
use super::kinds::{Mask, Mask2, Mask3, Mask4};

#[library]
impl<M: Mask> MaskMethods for M {
    fn splat(value: bool) -> M {
        M::of(value, value, value, value)
    }

    fn any(self) -> bool {
        reduce(self, |a, b| a | b)
    }

    fn all(self) -> bool {
        reduce(self, |a, b| a & b)
    }

    fn test(self, index: usize) -> bool {
        pick(self, index)
    }

    fn bitmask(self) -> u32 {
        let bits = self.x() as u32 | (self.y() as u32) << 1 | (self.z() as u32) << 2 | (self.w() as u32) << 3;
        bits & ((1 << M::LEN) - 1)
    }
}

#[library]
impl<M: Mask2> Mask2Methods for M {
    fn new(x: bool, y: bool) -> M {
        M::of(x, y, y, y)
    }
}

#[library]
impl<M: Mask3> Mask3Methods for M {
    fn new(x: bool, y: bool, z: bool) -> M {
        M::of(x, y, z, z)
    }
}

#[library]
impl<M: Mask4> Mask4Methods for M {
    fn new(x: bool, y: bool, z: bool, w: bool) -> M {
        M::of(x, y, z, w)
    }
}

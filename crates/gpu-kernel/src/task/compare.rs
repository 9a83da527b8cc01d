//! Whether two runs of the same items agree.

use super::body::Body;
use super::checked::Task;
use crate::destination::Partial;

impl Task<'_> {
    /// Whether every device must give the same bits: not so for custom kernels, or if any link is fast.
    pub fn is_exact(&self) -> bool {
        match &self.body {
            Body::Generated(code, _) => !code.fast && !self.args.links.iter().any(|it| it.code.fast),
            Body::Handwritten(kernel) => kernel.is_exact(),
        }
    }

    /// Whether two partial results of the same items agree, however each was cut.
    pub fn same_partial(&self, a: &Partial, b: &Partial) -> bool {
        let Some(tree) = self.body.reduction() else { return true };
        let _mode = gpu_sys::FloatMode::standard();
        let (Ok(a), Ok(b)) = ((tree.merged)(a), (tree.merged)(b)) else { return false };
        let ((a_nodes, a_values), (b_nodes, b_values)) = (a.parts(), b.parts());
        a_nodes == b_nodes && self.same_bits(a_values, b_values, tree.node_size)
    }

    /// Whether two runs of elements of `size` bytes agree. Devices may differ in a NaN's sign and payload,
    /// and the element type is not known here, so words that are a NaN on both sides count as equal.
    pub fn same_bits(&self, a: &[u8], b: &[u8], size: usize) -> bool {
        let single = |word: &[u8]| f32::is_nan(bytemuck::pod_read_unaligned(word));
        let double = |word: &[u8]| f64::is_nan(bytemuck::pod_read_unaligned(word));
        let singles = |a: &[u8], b: &[u8]| {
            a.chunks_exact(4).zip(b.chunks_exact(4)).all(|(a, b)| a == b || single(a) && single(b))
        };
        a == b
            || a.len() == b.len()
                && if size.is_multiple_of(8) {
                    a.chunks_exact(8)
                        .zip(b.chunks_exact(8))
                        .all(|(a, b)| singles(a, b) || double(a) && double(b))
                } else {
                    size.is_multiple_of(4) && singles(a, b)
                }
    }
}

//! The arrays that items read in order, and so are worth asking for ahead on the CPU.

use super::list::Args;
use super::operand::HostView;
use crate::access::Access;
use crate::ahead::Ahead;
use crate::tuning::MOST_PREFETCHED_BYTES;

impl Args<'_> {
    /// The place of item 0 in each.
    pub(crate) fn inputs(&self, views: &[HostView]) -> impl Iterator<Item = Ahead> {
        let inputs = self.operands.iter().zip(views).filter_map(|(operand, view)| {
            let is_in_order =
                matches!(operand.access, Access::Own | Access::Row) && operand.mapping.is_none();
            let next = view.ptr.wrapping_sub(operand.place_in_whole(view.first) * operand.size);
            (is_in_order && operand.reads)
                .then(|| Ahead::new(next, operand.whole / self.items * operand.size))
        });
        inputs.filter(|it| it.bytes_of(1) <= MOST_PREFETCHED_BYTES)
    }

    /// That in the largest.
    pub(crate) fn largest_input(&self, views: &[HostView]) -> Ahead {
        self.inputs(views).max_by_key(|it| it.bytes_of(1)).unwrap_or(Ahead::NONE)
    }
}

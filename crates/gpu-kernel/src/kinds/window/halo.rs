//! The elements that the windows of a range of items can reach.

use std::ops::Range;

use crate::access::EdgeRule;
use crate::args::{Footprint, Operand};
use crate::mapping::{Mapping, position};

/// They are counted in row-major order, and `items` is not empty.
///
/// Whatever the edge rule, they lie in a run of slabs along the outermost axis, counted round the end if it wraps.
/// On the job's own grid, clamping and mirroring never move a coordinate further than its offset does, so there they also
/// lie within so many steps along every axis. That matters for a range that starts or ends inside a slab.
pub(super) fn with_halo(
    window: &Operand,
    (radius, edges): (usize, EdgeRule),
    domain: [usize; 3],
    items: Range<usize>,
) -> Footprint {
    let grid = window.mapping().copied().unwrap_or(Mapping::dense(domain));
    let [width, height, depth] = grid.extent;
    let (axis, strides) =
        (grid.extent.iter().rposition(|&len| len > 1).unwrap_or(0), [1, width, width * height]);
    let [mut from, mut to] = [items.start, items.end - 1].map(|item| position(domain, item));
    if (axis + 1..3).any(|outer| from[outer] != to[outer]) {
        (from[axis], to[axis]) = (0, domain[axis] - 1);
    }
    let [below, above] = window.reach.along(axis, radius);
    let reached = [grid.centre(from)[axis] as i128 + below, grid.centre(to)[axis] as i128 + above];
    let slabs = slabs(reached, grid.extent[axis], edges);
    let (first, count) = (slabs.first * strides[axis], slabs.count * strides[axis]);
    if edges == EdgeRule::Wrap || window.regrid.is_some() {
        return Footprint { first, count };
    }
    let furthest =
        |axis: usize| window.reach.along(axis, radius).map(i128::abs).into_iter().fold(0, i128::max);
    let steps =
        (0..3).filter(|&axis| grid.extent[axis] > 1).map(|axis| furthest(axis) * strides[axis] as i128);
    let reach = steps.sum::<i128>().min((width * height * depth) as i128) as usize;
    (first.max(items.start.saturating_sub(reach))..(first + count).min(items.end + reach)).into()
}

/// What the edge rule makes of the positions from `low` to `high`, on an axis of this length.
fn slabs([low, high]: [i128; 2], len: usize, edges: EdgeRule) -> Footprint {
    let last = len as i128 - 1;
    let [low, high] = match edges {
        EdgeRule::Wrap if high - low < last => {
            return Footprint { first: low.rem_euclid(last + 1) as usize, count: (high - low + 1) as usize };
        }
        EdgeRule::Wrap => [0, last],
        EdgeRule::Mirror => [low.min(2 * last - high), high.max(-low)],
        EdgeRule::Clamp | EdgeRule::Constant => [low, high],
    };
    (low.clamp(0, last) as usize..high.clamp(0, last) as usize + 1).into()
}

//! Cuts a range of items into launches, and a reduction into passes.

use std::ops::Range;

use super::variant::{LONGEST_LAUNCH, Tile};
use crate::task::{Node, tiling};

/// `tdm_launch` of `entry.h`.
#[derive(Debug, Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(super) struct Header {
    first: u64,
    domain: [u64; 3],
    position: [u64; 3],
    reciprocals: [u64; 2],
    count: u32,
    lead: u32,
    pub tiles: u32,
    head: u32,
    tail: u32,
    blame: u32,
}

/// Offsets from here up stand for merges, so that any failing item outranks them.
pub(super) const FIRST_MERGE: u32 = 1 << 31;

impl Header {
    /// For items that are not reduced, whose tiles may start anywhere.
    pub fn map(domain: [usize; 3], items: &Range<usize>, tile: Tile) -> Self {
        let threads = match domain {
            [width, ..] if tile.columns => {
                (items.start % width + items.len()).div_ceil(width * tile.each) * width
            }
            _ => items.len().div_ceil(tile.items()) * tile.threads,
        };
        Self { tiles: threads.div_ceil(tile.threads) as u32, ..Self::new(domain, items) }
    }

    fn new(domain: [usize; 3], items: &Range<usize>) -> Self {
        let (domain, first) = (domain.map(|len| len as u64), items.start as u64);
        let [width, height, _] = domain;
        Self {
            first,
            domain,
            position: [first % width, first / width % height, first / width / height],
            reciprocals: [width, height].map(|len| (u64::MAX / len).wrapping_add(1)),
            count: items.len() as u32,
            ..Self::default()
        }
    }
}

/// Cuts `items` at the multiples of `most`.
pub(crate) fn launches(items: Range<usize>, most: usize) -> impl Iterator<Item = Range<usize>> {
    let mut start = items.start;
    std::iter::from_fn(move || {
        let launch = start..items.end.min((start / most + 1) * most);
        start = launch.end;
        (!launch.is_empty()).then_some(launch)
    })
}

/// The most items that one launch of a reduction takes, so that its roots need little memory.
pub(super) fn longest_reduction(tile: usize, result_size: usize) -> usize {
    const SCRATCH_BYTES: usize = 32 << 20;
    (tile << (SCRATCH_BYTES / result_size).ilog2()).min(LONGEST_LAUNCH)
}

/// One pass of a reduction. Each folds the roots of the whole tiles of the one before.
#[derive(Debug)]
pub(super) struct Pass {
    pub header: Header,
    /// Where, in the scratch array, its roots go.
    pub roots: Range<usize>,
}

/// Plans the passes over `items`, and appends to `nodes` those that they leave for the host.
pub(super) fn passes(
    domain: [usize; 3],
    mut items: Range<usize>,
    tile: usize,
    nodes: &mut Vec<Node>,
) -> Vec<Pass> {
    let (mut passes, mut scale, mut used, mut blame) = (Vec::new(), 1, 0, FIRST_MERGE);
    while !items.is_empty() {
        let whole = items.start.div_ceil(tile)..items.end / tile;
        let head_end = (whole.start * tile).min(items.end);
        let mut leave = |cut: Range<usize>| {
            let slot = nodes.len() as u32;
            nodes.extend(
                tiling(cut, tile).map(|node| Node { start: node.start * scale, len: node.len * scale }),
            );
            slot
        };
        let (head, tail) = (leave(items.start..head_end), leave((whole.end * tile).max(head_end)..items.end));
        let lead = items.start % tile;
        let tiles = (lead + items.len()).div_ceil(tile) as u32;
        let header = Header { lead: lead as u32, tiles, head, tail, blame, ..Header::new(domain, &items) };
        passes.push(Pass { header, roots: used..used + whole.len() });
        (used, blame) = (used + whole.len(), blame + tiles * tile as u32);
        (items, scale) = (whole, scale.saturating_mul(tile));
    }
    passes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nodes_left_for_the_host_tile_the_items() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let tile = 1 << random.usize(1..12);
            let start = random.usize(..1 << 34) >> random.usize(..34);
            let items = start..start + 1 + (random.usize(..1 << 28) >> random.usize(..28));
            let mut nodes = Vec::new();
            passes([1 << 40, 1, 1], items.clone(), tile, &mut nodes);
            nodes.sort_by_key(|node| node.start);
            assert_eq!(
                nodes,
                tiling(items.clone(), 1 << 40).collect::<Vec<_>>(),
                "{items:?} in tiles of {tile}"
            );
        }
    }

    #[test]
    fn launches_end_on_multiples() {
        assert_eq!(launches(3..21, 8).collect::<Vec<_>>(), [3..8, 8..16, 16..21]);
        assert_eq!(launches(5..5, 8).count(), 0);
    }
}

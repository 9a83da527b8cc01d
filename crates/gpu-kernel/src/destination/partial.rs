//! Reductions over a fixed tree, so that the result does not depend on the split.
//!
//! The tree pairs neighbours: the node of level `k` that starts at item `i * 2^k` merges the two nodes of
//! level `k - 1` under it, and a node with no right child has its left child's value. Any range of items is
//! tiled by at most two whole nodes per level, and each node's value depends only on the items under it. So
//! a piece, wherever it was cut, reports the nodes that tile it, and merging siblings until none are left
//! gives the root that one device alone would have found. The depth is log2 of the count, which gives
//! pairwise accuracy.
//!
//! Where neither order nor grouping changes the result, as for integers and for `min`, no tree is needed. A node then
//! says only how many items it stands for, and any two are merged.

use std::ops::Range;

use crate::error::Cause;

/// How the values of two nodes make that of their parent.
///
/// # Safety
///
/// Any bytes are a `Node`.
pub(crate) unsafe trait Merges: 'static {
    type Node: Copy;

    /// Whether neither order nor grouping changes the result.
    const COMMUTES: bool;

    fn merge(left: Self::Node, right: Self::Node) -> Result<Self::Node, Cause>;

    /// Copies a node to `bytes`, which are as many as it has. It may leave those of padding alone.
    fn write(node: &Self::Node, bytes: &mut [u8]);

    fn read(bytes: &[u8]) -> Self::Node {
        assert_eq!(bytes.len(), size_of::<Self::Node>());
        // SAFETY: there are enough, and any will do.
        unsafe { bytes.as_ptr().cast::<Self::Node>().read_unaligned() }
    }

    fn bytes(node: &Self::Node) -> Vec<u8> {
        let mut bytes = vec![0; size_of::<Self::Node>()];
        Self::write(node, &mut bytes);
        bytes
    }
}

/// A whole subtree: `len` items from `start`, where `len` is a power of two that divides `start`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(crate) struct Node {
    pub start: usize,
    pub len: usize,
}

impl Node {
    /// Any `len` items of a reduction that commutes.
    pub fn unordered(len: usize) -> Self {
        Self { start: 0, len }
    }
}

/// The largest nodes of at most `most` items, a power of two, that tile `items`, in order.
pub(crate) fn tiling(mut items: Range<usize>, most: usize) -> impl Iterator<Item = Node> {
    std::iter::from_fn(move || {
        let start = items.start;
        let len = 1 << items.len().checked_ilog2()?.min((start | most).trailing_zeros());
        items.start += len;
        Some(Node { start, len })
    })
}

/// What some of a task's items add to its reduction. It stays empty for other tasks.
#[derive(Debug, Clone, Default)]
pub struct Partial {
    nodes: Vec<Node>,
    /// One value per node, unaligned.
    values: Vec<u8>,
}

impl Partial {
    /// Takes in the nodes of other items, in any order.
    pub fn merge(&mut self, mut other: Partial) {
        self.nodes.append(&mut other.nodes);
        self.values.append(&mut other.values);
    }

    /// Whether it covers no items, as is always so in a job with no reduction.
    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// The bytes that another process of the same program needs to merge it.
    pub fn to_bytes(&self) -> Vec<u8> {
        [bytemuck::bytes_of(&self.nodes.len()), bytemuck::cast_slice(&self.nodes), &self.values].concat()
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (count, rest) = bytes.split_first_chunk()?;
        let (nodes, values) =
            rest.split_at_checked(usize::from_ne_bytes(*count).checked_mul(size_of::<Node>())?)?;
        Some(Self { nodes: bytemuck::pod_collect_to_vec(nodes), values: values.to_vec() })
    }

    pub(crate) fn push(&mut self, node: Node, value: &[u8]) {
        self.nodes.push(node);
        self.values.extend_from_slice(value);
    }

    /// Adds a node, first merging it with the last one for as long as that is its left sibling.
    pub(crate) fn push_merged<M: Merges>(&mut self, mut node: Node, mut value: M::Node) -> Result<(), Cause> {
        if M::COMMUTES {
            node = Node::unordered(node.len);
        }
        while let Some(left) = self.nodes.pop_if(|left| {
            M::COMMUTES
                || left.len == node.len && left.start + left.len == node.start && left.start & left.len == 0
        }) {
            value = M::merge(self.pop_value::<M>(), value)?;
            node = Node { start: left.start, len: left.len + node.len };
        }
        let start = self.values.len();
        self.nodes.push(node);
        self.values.resize(start + size_of::<M::Node>(), 0);
        M::write(&value, &mut self.values[start..]);
        Ok(())
    }

    fn pop_value<M: Merges>(&mut self) -> M::Node {
        let start = self.values.len() - size_of::<M::Node>();
        let value = M::read(&self.values[start..]);
        self.values.truncate(start);
        value
    }

    /// The largest nodes that these make up, in order.
    pub(crate) fn merged<M: Merges>(&self) -> Result<Self, Cause> {
        let size = size_of::<M::Node>();
        let mut order: Vec<usize> = (0..self.nodes.len()).collect();
        order.sort_unstable_by_key(|&at| self.nodes[at].start);
        let mut merged = Partial::default();
        if self.values.len() == order.len() * size {
            for at in order {
                merged.push_merged::<M>(self.nodes[at], M::read(&self.values[at * size..][..size]))?;
            }
        }
        Ok(merged)
    }

    pub(crate) fn parts(&self) -> (&[Node], &[u8]) {
        (&self.nodes, &self.values)
    }

    /// The root's bytes, or `None` unless the nodes cover each of `items` exactly once.
    pub(crate) fn root<M: Merges>(self, items: usize) -> Result<Option<Vec<u8>>, Cause> {
        let mut merged = self.merged::<M>()?;
        let is_covered = match items {
            0 => false,
            _ if M::COMMUTES => merged.nodes == [Node::unordered(items)],
            _ => merged.nodes.iter().copied().eq(tiling(0..items, 1 << items.ilog2())),
        };
        if !is_covered {
            return Ok(None);
        }
        // What is left is the tree's right spine, largest node first.
        let mut value = merged.pop_value::<M>();
        for _ in 1..merged.nodes.len() {
            value = M::merge(merged.pop_value::<M>(), value)?;
        }
        Ok(Some(M::bytes(&value)))
    }
}

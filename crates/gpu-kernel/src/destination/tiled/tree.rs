//! The device code by which one thread sweeps a few levels of a tree up or down, and what the tiled steps share.

use crate::entry::{Entry, global};
use crate::lang::ir::build::{Builder, Callee, U64};
use crate::lang::ir::{Expr, Ty};

/// The footprint of a launch in one of the destination's arrays.
pub(super) struct Held {
    pub start: Expr,
    /// The index of its first element in the whole array, and its length.
    pub first: Expr,
    pub count: Expr,
}

impl Held {
    /// The next parameters.
    pub fn declare(entry: &mut Entry<'_>, name: &'static str, element: Ty, writes: bool) -> Self {
        let start = entry.code.parameter(name, element, global(writes));
        Self { start, first: entry.code.value("first", U64), count: entry.code.value("count", U64) }
    }

    /// An element, by its index in the whole array.
    pub fn at(&self, index: &Expr) -> Expr {
        self.start.at(index - &self.first)
    }
}

/// A power of two of neighbouring nodes. A larger node is kept at the place of its last one.
pub(super) struct Nodes {
    pub merge: Callee,
    /// The place of each, and what must hold for it to be there.
    pub places: Vec<(Expr, Option<Expr>)>,
}

impl Nodes {
    fn if_there(&self, code: &mut Builder, at: usize, then: impl FnOnce(&mut Builder)) {
        match &self.places[at].1 {
            Some(is_there) => code.when(is_there.clone(), then),
            None => then(code),
        }
    }

    fn load(&self, code: &mut Builder, count: usize) -> Vec<Expr> {
        let node = |at: usize| {
            let node = code.zeroed("node", self.merge.output);
            self.if_there(code, at, |code| code.store(&node, &self.places[at].0));
            node
        };
        (0..count).map(node).collect()
    }

    fn store(&self, code: &mut Builder, nodes: &[Expr], changed: impl Iterator<Item = usize>) {
        changed.for_each(|at| self.if_there(code, at, |code| code.store(&self.places[at].0, &nodes[at])));
    }

    fn sizes(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.places.len().ilog2()).map(|level| 1 << level)
    }

    /// Makes every larger node.
    pub fn up(&self, code: &mut Builder) {
        let nodes = self.load(code, self.places.len());
        for size in self.sizes() {
            for at in (2 * size - 1..nodes.len()).step_by(2 * size) {
                self.if_there(code, at, |code| merge_into(code, self.merge, &nodes[at - size], &nodes[at]));
            }
        }
        self.store(code, &nodes, (1..nodes.len()).step_by(2));
    }

    /// Turns all but the last into prefixes, given what comes `before` them, if `has_any`.
    pub fn down(&self, code: &mut Builder, before: &Expr, has_any: &Expr) {
        let nodes = self.load(code, self.places.len() - 1);
        for size in self.sizes().rev() {
            for at in (size - 1..nodes.len()).step_by(2 * size) {
                self.if_there(code, at, |code| match at.checked_sub(size) {
                    Some(left) => merge_into(code, self.merge, &nodes[left], &nodes[at]),
                    None => {
                        code.when(has_any.clone(), |code| merge_into(code, self.merge, before, &nodes[at]))
                    }
                });
            }
        }
        self.store(code, &nodes, 0..nodes.len());
    }
}

/// `right = merge(left, right)`.
pub(super) fn merge_into(code: &mut Builder, merge: Callee, left: &Expr, right: &Expr) {
    let merged = code.bind("merged", merge.call([left.clone(), right.clone()]));
    code.store(right, merged);
}

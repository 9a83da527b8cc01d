//! The tree of a tile on a device. A work-group puts its leaves in local memory, sweeps them up, learns its carry, and
//! sweeps down, which leaves the prefix of each in its place.

use super::kinds::{Carry, Tiled};
use super::look_back::LookBack;
use super::tree::{Held, Nodes};
use crate::entry::{Entry, HeaderFields, global, thread};
use crate::lang::ir::build::{Builder, Callee, Term, U32, U64};
use crate::lang::ir::{Expr, Ty};
use crate::tuning::{LARGEST_RESULT_IN_RADIX, SWEEP_RADIX, WARP};

/// One spare place for each warp's worth keeps threads that read runs of places on different banks.
pub(super) fn padded(place: &Expr) -> Expr {
    place + place / WARP
}

pub(super) struct Sweep {
    pub launch: HeaderFields,
    /// In local memory.
    pub nodes: Expr,
    pub out: Held,
    leaves: usize,
    threads: usize,
    merge: Callee,
    radix: usize,
    is_built_in: bool,
    carries: Option<Held>,
    total: Option<Expr>,
    look_back: Option<LookBack>,
}

impl Sweep {
    /// Declares the step's parameters: with these types of a carry, and of what it writes.
    pub fn new(
        tiled: Tiled,
        entry: &mut Entry<'_>,
        merge: Callee,
        leaves: usize,
        [carried, out]: [Ty; 2],
    ) -> Self {
        Self {
            carries: (tiled.carry() == Carry::Given).then(|| Held::declare(entry, "carries", carried, false)),
            out: Held::declare(entry, "out", out, true),
            total: tiled.total_size().map(|_| entry.code.parameter("total", carried, global(true))),
            look_back: (tiled.carry() == Carry::LookBack)
                .then(|| LookBack::new(entry, merge, tiled.tiler.is_built_in)),
            nodes: entry.local("tile", merge.output, leaves + leaves / WARP),
            launch: entry.launch.clone(),
            threads: entry.tile.threads,
            // More nodes of a large type would not fit the registers.
            radix: match tiled.node_size() {
                ..=8 => SWEEP_RADIX,
                9..=LARGEST_RESULT_IN_RADIX => 4,
                _ => 2,
            },
            is_built_in: tiled.tiler.is_built_in,
            leaves,
            merge,
        }
    }

    pub fn node(&self, place: &Expr) -> Expr {
        self.nodes.at(padded(place))
    }

    fn last(&self) -> Expr {
        self.node(&(self.leaves - 1).of(U32))
    }

    /// Makes every node over the first `count` leaves.
    pub fn up(&self, code: &mut Builder, count: &Expr) {
        for size in self.sizes() {
            code.barrier();
            self.each_group(code, size, count, |code, nodes, _| nodes.up(code));
        }
        code.barrier();
    }

    /// Writes the total of tile `index`, if that has a place.
    pub fn write_total(&self, code: &mut Builder, index: &Expr) {
        let (has_place, to) = (thread().is(0).and(index.cast(U64).below(&self.out.count)), &self.out.start);
        code.when(has_place, |code| code.store(&to.at(index), self.last().cast(to.ty)));
    }

    /// Turns the nodes into prefixes, and gives the tile's carry.
    pub fn down(&self, code: &mut Builder, index: &Expr, count: &Expr) -> Expr {
        let (is_whole, ty) = (count.is(self.leaves), self.merge.output);
        let ends = match (&self.carries, &self.look_back) {
            (Some(carries), _) => Some([0, 1].map(|next| carries.start.at(index + next).cast(ty))),
            (_, Some(look_back)) => Some(look_back.run(code, index, &self.last(), &is_whole)),
            _ => None,
        };
        let carry = code.zeroed("carry", ty);
        if let Some([start, end]) = ends {
            code.store(&carry, start);
            code.when(thread().is(0).and(is_whole), |code| code.store(&self.last(), end));
        }
        let has_carry = code.bind("has_carry", self.launch.first.is_not(0).or(index.is_not(0)));
        for size in self.sizes().rev() {
            self.each_group(code, size, count, |code, nodes, base| {
                let left = code.bind("left", self.before(&carry, base));
                nodes.down(code, &left, &has_carry.clone().or(base.is_not(0)));
            });
            code.barrier();
        }
        carry
    }

    /// What the leaves before this place come to, once they have been swept down.
    pub fn before(&self, carry: &Expr, place: &Expr) -> Expr {
        place.is(0).select(carry.clone(), self.node(&(place - 1)))
    }

    /// Has one thread give the job's total and do `more` with it, if this tile has the last item.
    pub fn end(&self, code: &mut Builder, index: &Expr, count: &Expr, more: impl FnOnce(&mut Builder, Expr)) {
        let has_total = thread().is(0).and(self.launch.spine.is_not(0)).and(index.is(&self.launch.tiles - 1));
        code.when(has_total, |code| {
            let total = self.node(&(count - 1));
            self.total.iter().for_each(|to| code.store(&to.at(0), total.cast(to.ty)));
            more(code, total);
        });
    }

    /// The leaves under each node that a thread merges, from one barrier to the next.
    fn sizes(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.leaves.ilog2()).step_by(self.radix.ilog2() as usize).map(|level| 1 << level)
    }

    /// Deals the nodes of `size` leaves to the threads, and gives `body` each group and its first place.
    fn each_group(
        &self,
        code: &mut Builder,
        size: usize,
        count: &Expr,
        body: impl Fn(&mut Builder, &Nodes, &Expr),
    ) {
        let span = self.leaves.min(size * self.radix);
        code.stride("base", thread() * span, (self.leaves, self.threads * span), |code, base| {
            let start = code.bind("start", padded(base));
            let place = |at: usize| {
                let is_there = (!self.is_built_in).then(|| (base + at).below(count));
                (self.nodes.at(&start + (at + at / WARP)), is_there)
            };
            body(
                code,
                &Nodes { merge: self.merge, places: (size - 1..span).step_by(size).map(place).collect() },
                base,
            );
        });
    }
}

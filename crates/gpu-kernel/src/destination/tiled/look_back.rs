//! How a work-group gets its carry from the groups that began before it, so that a scan reads its items only once.
//!
//! Each publishes its tile's total, and the last of every sixteen publishes theirs, and so on up. A group waits for the
//! nodes to its left at each level, and merges them in the scan's own order, so timing changes no bit.
//!
//! Tiles are numbered as their groups begin, so a group waits only for those that are running or done. That needs a device
//! on which a group that has begun goes on while others wait.

use super::tree::{Nodes, merge_into};
use crate::entry::{Entry, global, thread};
use crate::lang::ir::build::{Builder, Callee, Term, U32, U64};
use crate::lang::ir::{Expr, Op, Primitive, Ty};

const BITS: usize = 4;
const RADIX: usize = 1 << BITS;
/// Enough for the tiles of the longest launch.
const LEVELS: usize = 7;

/// The zeroed memory that a launch needs for nodes of `size` bytes. The first word counts the groups that have begun.
pub(crate) fn look_back_bytes(tiles: usize, size: usize) -> usize {
    (1 + 2 * tiles * size.div_ceil(4)) * size_of::<u64>()
}

pub(super) struct LookBack {
    words: Expr,
    words_each: usize,
    tiles: Expr,
    threads: usize,
    merge: Callee,
    is_built_in: bool,
    /// In local memory: the siblings at each level, and the prefixes at the tile's start and end.
    upper: Expr,
    ends: Expr,
}

impl LookBack {
    /// Declares the next parameter, and gives the group its tile.
    pub fn new(entry: &mut Entry<'_>, merge: Callee, is_built_in: bool) -> Self {
        let (words, ticket) =
            (entry.code.parameter("words", U64, global(true)), entry.local("ticket", U32, 1));
        entry.code.when(thread().is(0), |code| {
            let number = code.bind("number", Primitive::FetchAdd.of([words.clone(), 1.of(U64)], U64));
            code.store(&ticket.at(0), number.cast(U32));
        });
        entry.code.barrier();
        entry.index = entry.code.bind("index", ticket.at(0));
        let words_each = merge.output.layout(&entry.module.program.aggregates).0.div_ceil(4);
        let (upper, ends) =
            (entry.local("upper", merge.output, LEVELS * RADIX), entry.local("ends", merge.output, 2));
        let (tiles, threads) = (entry.launch.tiles.clone(), entry.tile.threads);
        Self { words, words_each, tiles, threads, merge, is_built_in, upper, ends }
    }

    /// Gives the prefixes at the start of tile `index` and, if that is whole, at its end.
    pub fn run(&self, code: &mut Builder, index: &Expr, total: &Expr, is_whole: &Expr) -> [Expr; 2] {
        let number = |level: &Expr| index >> (level * BITS);
        let publish = |code: &mut Builder, level: &Expr, node: Expr| {
            let node = code.bind_mut("own", node);
            code.perform(Primitive::Publish.of([self.slot(level, number(level)), node.clone()], Ty::Unit));
            code.store(&self.upper.at(level * RADIX + number(level) % RADIX), node);
        };
        let fetch = |code: &mut Builder, level: &Expr, at: Expr| {
            code.when(at.below(number(level) % RADIX), |code| {
                let (node, first) =
                    (code.zeroed("sibling", self.merge.output), number(level) / RADIX * RADIX);
                code.perform(Primitive::Await.of([self.slot(level, first + &at), node.clone()], Ty::Unit));
                code.store(&self.upper.at(level * RADIX + &at), node);
            });
        };

        // Others wait for the nodes that this tile ends, so those come before anything that it needs for itself.
        let level = code.bind_mut("level", 0.of(U32));
        code.when(thread().is(0).and(is_whole.clone()), |code| publish(code, &level, total.clone()));
        code.repeat_while(is_whole.clone().and((number(&level) % RADIX).is(RADIX - 1)), |code| {
            fetch(code, &level, thread());
            code.barrier();
            code.when(thread().is(0), |code| {
                self.siblings(&level, None).up(code);
                publish(code, &(&level + 1), self.upper.at(&level * RADIX + (RADIX - 1)));
            });
            code.store(&level, &level + 1);
        });
        code.stride("at", &level * RADIX + thread(), (LEVELS * RADIX, self.threads), |code, at| {
            fetch(code, &(at / RADIX), at % RADIX);
        });
        code.barrier();
        code.when(thread().at_least(&level).and(thread().below(LEVELS)), |code| {
            let count = number(&thread()) % RADIX + thread().is(&level).and(is_whole.clone()).cast(U32);
            let count = code.bind("known", count);
            self.siblings(&thread(), Some(&count).filter(|_| !self.is_built_in)).up(code);
        });
        code.barrier();
        code.when(thread().at_most(is_whole.cast(U32)), |code| self.prefix(code, index + thread()));
        code.barrier();
        [0, 1].map(|at| self.ends.at(at))
    }

    fn slot(&self, level: &Expr, number: Expr) -> Expr {
        let start = &self.tiles * 2 - ((&self.tiles * 2) >> level);
        self.words.advanced((start + number) * self.words_each + 1)
    }

    fn siblings(&self, level: &Expr, count: Option<&Expr>) -> Nodes {
        let place = |at: usize| (self.upper.at(level * RADIX + at), count.map(|count| count.above(at)));
        Nodes { merge: self.merge, places: (0..RADIX).map(place).collect() }
    }

    /// Merges the nodes that make up so many tiles, one for each bit of that number, and keeps the result for this thread.
    fn prefix(&self, code: &mut Builder, tiles: Expr) {
        let (tiles, done, sum) =
            (code.bind("tiles", tiles), code.zeroed("done", U32), code.zeroed("sum", self.merge.output));
        code.repeat_while(done.is_not(&tiles), |code| {
            let bit = code.bind("bit", 31.of(U32) - Expr::op(Op::LeadingZeros, vec![&tiles - &done], U32));
            let end = code.bind("end", &done + (1.of(U32) << &bit));
            let place = &bit / BITS * RADIX + (&end >> (&bit / BITS * BITS)) % RADIX - 1;
            let node = code.bind_mut("node", self.upper.at(place));
            code.when(done.is_not(0), |code| merge_into(code, self.merge, &sum, &node));
            code.store(&sum, node);
            code.store(&done, end);
        });
        code.store(&self.ends.at(thread()), sum);
    }
}

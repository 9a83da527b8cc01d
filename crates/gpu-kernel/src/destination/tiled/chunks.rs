//! Sums of segments on a device, as `segments` describes. Each thread sums a chunk at a time, from local memory.

use super::kinds::chunk_in;
use super::tree::Held;
use crate::entry::{Entry, thread};
use crate::lang::ir::build::{Builder, Callee, U32, U64, in_pairs};
use crate::lang::ir::{Expr, Primitive, Ty};
use crate::tuning::{DEVICE_LINE_BYTES, LONGEST_CHUNK, SWEEP_RADIX, WARP};

/// One spare place for each chunk keeps the threads that sum neighbouring chunks on different banks.
fn padded(place: Expr) -> Expr {
    &place + &place / LONGEST_CHUNK
}

struct Chunks {
    bounds: Held,
    level: Expr,
    neutral: Expr,
    values: Expr,
    merge: Callee,
    chunk: usize,
}

pub(super) fn add_to(entry: &mut Entry<'_>, results: Expr, merge: Callee, narrow: bool, is_last: bool) {
    let (tile, launch, ty) = (entry.tile, entry.launch.clone(), merge.output);
    let firsts = Held::declare(entry, "firsts", U64, false);
    let bounds = Held::declare(entry, "bounds", if narrow { U32 } else { U64 }, false);
    let out = Held::declare(entry, "out", ty, true);
    let (level, neutral) = (entry.code.value("level", U32), entry.code.value("neutral", ty));
    let (values, chunk) =
        (entry.local("tile", ty, tile.items() + tile.items() / LONGEST_CHUNK), chunk_in(tile.items()));
    // They are on their way while the items run. Only a group with bins has several tiles.
    debug_assert!(!entry.module.has_local_room);
    let [first, end] = [("first", 0), ("end", 1)]
        .map(|(name, next)| entry.code.bind(name, firsts.start.at(&entry.index + next)));
    // So are the bounds, as soon as it is known which.
    let wanted = &first + (thread() * (DEVICE_LINE_BYTES / if narrow { 4 } else { 8 })).cast(U64);
    let (is_wanted, wanted) = (wanted.at_most(&end), bounds.start.advanced(wanted - &bounds.first));
    entry.holds.insert(
        0,
        Box::new(move |code, item| {
            code.when(item.number.is(0).and(is_wanted.clone()), |code| {
                code.perform(Primitive::Prefetch.of([wanted.clone()], Ty::Unit));
            });
        }),
    );
    let chunks = Chunks { bounds, level, neutral, values: values.clone(), merge, chunk };
    entry.stores.push(Box::new(move |code, item| {
        code.store(
            &values.at(padded(tile.place(&item.owner) + &item.number * WARP)),
            results.at(&item.register),
        );
    }));
    entry.after_tile.push(Box::new(move |code, index| {
        let origin = code.bind("origin", &launch.first + index.cast(U64) * (tile.items() - chunk));
        code.barrier();
        if is_last {
            return code.stride(
                "segment",
                &first + thread().cast(U64),
                (&end, tile.threads),
                |code, segment| {
                    let [start, end] = [0, 1].map(|next| chunks.bound(code, &(segment + next)));
                    let sum = chunks.sum(code, &origin, &start, [&start, &end]);
                    code.store(&out.at(segment), sum);
                },
            );
        }
        let has_last_item = launch.spine.is_not(0).and(index.is(&launch.tiles - 1));
        let blocks = has_last_item.select(
            (&launch.first + launch.count.cast(U64)) / chunk + 1,
            (&origin + tile.items()) / chunk - 1,
        );
        // A chunk is the first of a segment, or else starts in a block that began within its segment. Only those are sought.
        let (block, blocks) =
            (code.bind("block", &origin / chunk), code.bind("blocks", blocks - &origin / chunk));
        code.stride("at", thread().cast(U64), (&blocks + (&end - &first), tile.threads), |code, at| {
            let is_first = code.bind("is_first", at.at_least(&blocks));
            let low = code.bind_mut("low", is_first.clone().select(&first + (at - &blocks) + 1, &first));
            let high = code.bind_mut("high", is_first.clone().select(low.clone(), &end));
            code.repeat_while(low.below(&high), |code| {
                let middle = code.bind("middle", (&low + &high) / 2);
                let has_begun = (chunks.bound(code, &middle) / chunk).below(&block + at);
                code.branch(
                    has_begun,
                    |code| code.store(&low, &middle + 1),
                    |code| code.store(&high, &middle),
                );
            });
            let (sum, own) =
                (code.bind_mut("sum", chunks.neutral.clone()), code.bind_mut("own", &block + at));
            code.when(low.is_not(0), |code| {
                let [start, end] = [&low - 1, low.clone()].map(|segment| chunks.bound(code, &segment));
                code.store(&own, is_first.clone().select(&start / chunk, &own));
                let from = code.bind("from", &own * chunk + &start % chunk);
                let found = chunks.sum(code, &origin, &from, [&start, &end]);
                code.store(&sum, found);
            });
            code.store(&out.at(&(low + own)), sum);
        });
    }));
}

impl Chunks {
    /// Where a segment starts, at this level.
    fn bound(&self, code: &mut Builder, segment: &Expr) -> Expr {
        let (bound, level) =
            (code.bind_mut("bound", self.bounds.at(segment).cast(U64)), code.zeroed("level", U32));
        code.repeat_while(level.below(&self.level), |code| {
            code.store(&bound, segment + 1 + &bound / self.chunk);
            code.store(&level, &level + 1);
        });
        bound
    }

    /// The sum of the chunk at `from` of a segment, in the tile that starts at `origin`.
    fn sum(&self, code: &mut Builder, origin: &Expr, from: &Expr, [start, end]: [&Expr; 2]) -> Expr {
        let len = code.bind("len", (end - from.least(end)).least(self.chunk).cast(U32));
        let (at, group) = (code.bind("at", (from - origin).cast(U32)), SWEEP_RADIX.min(self.chunk));
        let merge = |left, right| self.merge.call([left, right]);
        let sums = Vec::from_iter((0..self.chunk).step_by(group).map(|first| {
            let sum = code.bind_mut("group", self.neutral.clone());
            code.when(len.above(first), |code| {
                let value =
                    |offset| len.above(offset).select(self.values.at(padded(&at + offset)), &self.neutral);
                let values =
                    Vec::from_iter((first..first + group).map(|offset| code.bind("value", value(offset))));
                code.store(&sum, in_pairs(&values, &merge));
            });
            sum
        }));
        let sum = code.zeroed("chunk", self.merge.output);
        code.when(start.is_not(end), |code| code.store(&sum, in_pairs(&sums, &merge)));
        sum
    }
}

//! `.sum()` and the other reductions: results are merged along the one tree that `partial` describes.
//!
//! A device folds each tile in work-group memory. Tiles are aligned on the flat index, so a launch may cut its first
//! and last. A node is merged only if it lies wholly inside the launch, and its value stays at its first place. So a
//! whole tile ends with its root at place 0, which goes to the next pass, and a cut one with the largest nodes that
//! tile it, which go to the host.

use std::any::{TypeId, type_name};
use std::ops::Range;

use bytemuck::Pod;

use super::partial::{Node, Partial, tiling};
use crate::entry::{
    Entry, FIRST_MERGE, Header, HeaderFields, LONGEST_LAUNCH, Module, Status, Tile, global, group, thread,
};
use crate::error::{Cause, Error};
use crate::lang::ir::build::{Builder, Callee, Term, U32, U64};
use crate::lang::ir::{Expr, Role, Space, StatementKind, Ty};
use crate::lang::{Combine, Define};
use crate::tuning::{FOLD_BLOCK_BYTES, FOLD_RADIX, LARGEST_RESULT_IN_RADIX, ROOTS_BYTES, WARP};

/// Computes some items, and puts their results at an address.
type Run<'r> = &'r mut dyn FnMut(Range<usize>, *mut u8) -> Result<(), Error>;
type Reduce = fn(&str, Range<usize>, &mut Partial, Run<'_>) -> Result<(), Error>;
type Root = fn(Partial, usize) -> Result<Option<Vec<u8>>, Cause>;

/// Everything about a reduction that depends on its types.
#[derive(Debug)]
pub(crate) struct Reduction {
    id: TypeId,
    pub path: fn() -> &'static str,
    pub define: Define,
    pub run: Reduce,
    /// [`Partial`]'s methods for its combine function.
    pub merged: fn(&Partial) -> Result<Partial, Cause>,
    pub root: Root,
}

impl Reduction {
    pub fn of<T: Pod, C: Combine<T>>() -> &'static Self {
        const {
            &Self {
                id: TypeId::of::<(T, C)>(),
                path: type_name::<C>,
                define: C::define,
                run: reduce::<T, C>,
                merged: Partial::merged::<T, C>,
                root: Partial::root::<T, C>,
            }
        }
    }
}

impl PartialEq for Reduction {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for Reduction {}

fn reduce<T: Pod, C: Combine<T>>(
    kernel: &str,
    items: Range<usize>,
    partial: &mut Partial,
    run: Run<'_>,
) -> Result<(), Error> {
    let block = 1 << (FOLD_BLOCK_BYTES / size_of::<T>().max(1)).min(items.len()).max(1).ilog2();
    let mut scratch = bytemuck::zeroed_vec::<T>(block + block / 2);
    let (results, spare) = scratch.split_at_mut(block);
    // A failing item outranks a failing merge wherever the job was cut, so the items go on after one.
    let mut merged = Ok(());
    for node in tiling(items, block) {
        run(node.start..node.start + node.len, results.as_mut_ptr().cast())?;
        merged = merged
            .and_then(|()| fold::<_, C>(&mut results[..node.len], spare))
            .and_then(|value| partial.push_merged::<_, C>(node, value));
    }
    merged.map_err(|cause| Error::Reduction { kernel: kernel.to_owned(), cause })
}

/// Folds a power of two of values level by level, between two buffers so that each level vectorises.
fn fold<'a, T: Pod, C: Combine<T>>(mut from: &'a mut [T], mut to: &'a mut [T]) -> Result<T, Cause> {
    while from.len() > 1 {
        to = &mut to[..from.len() / 2];
        for (parent, &[left, right]) in to.iter_mut().zip(from.as_chunks().0) {
            *parent = C::combine(left, right)?;
        }
        std::mem::swap(&mut from, &mut to);
    }
    Ok(from[0])
}

/// The most items that one launch of a reduction takes, so that its roots need little memory.
pub(crate) fn longest_launch(tile: usize, result_size: usize) -> usize {
    (tile << (ROOTS_BYTES / result_size).ilog2()).min(LONGEST_LAUNCH)
}

/// One pass of a reduction. Each folds the roots of the whole tiles of the one before.
#[derive(Debug)]
pub(crate) struct Pass {
    pub header: Header,
    /// Where, in the scratch array, its roots go.
    pub roots: Range<usize>,
}

/// Plans the passes over `items`, and appends to `nodes` those that they leave for the host.
pub(crate) fn passes(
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

/// The entry point of the later passes.
pub(crate) const MERGE: &str = "tdm_merge";

/// One spare place for each warp's worth keeps threads that read runs of places on different banks.
fn padded(place: Expr) -> Expr {
    &place + &place / WARP
}

/// The device code that folds tiles with one combine function.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Fold {
    pub combine: Callee,
    pub tile: Tile,
}

impl Fold {
    /// The most places of a tile that fit in `bytes` of work-group memory: a power of two.
    pub fn places_in(bytes: usize, result_size: usize) -> usize {
        1 << (bytes * WARP / (WARP + 1) / result_size.max(1)).max(2).ilog2()
    }

    /// Adds the first pass to an entry point whose threads have their `results` in these registers. Its parameters are
    /// the roots, and the nodes for the host.
    pub fn add_to(self, entry: &mut Entry<'_>, results: Expr, status: Option<Expr>) {
        let [roots, nodes] =
            ["roots", "nodes"].map(|name| entry.code.parameter(name, results.ty, global(true)));
        let (tile, fold) = (self.tile_of(entry), self.fold(entry.module));
        let (launch, folded) = (entry.launch.whole.clone(), tile.clone());
        entry.stores.push(Box::new(move |code, item| {
            let place = code.bind("place", self.tile.place() + &item.number * WARP);
            code.store(&tile.at(padded(place)), results.at(&item.register));
        }));
        let status = status.filter(|_| self.can_fail(entry.module));
        entry.after_tile.push(Box::new(move |code, index| {
            let args = [&launch, index, &folded, &roots, &nodes].into_iter().chain(&status);
            code.perform(fold.call(args.cloned()));
        }));
    }

    /// A later pass, whose items are the roots of the pass before. It takes the header, the status if the combine
    /// function can fail, the roots of all passes, the nodes, and where its items and its own roots start.
    pub fn merge(self, module: &mut Module) -> Callee {
        let (ty, can_fail, fold) = (self.combine.output, self.can_fail(module), self.fold(module));
        let mut entry = Entry::new(module, "merge", self.tile);
        let status = can_fail.then(|| entry.code.parameter("status", U64, global(true)));
        let [roots, nodes] = ["roots", "nodes"].map(|name| entry.code.parameter(name, ty, global(true)));
        let [from, to] = ["from", "to"].map(|name| entry.code.value(name, U64));
        let tile = self.tile_of(&mut entry);
        let Entry { mut code, launch, .. } = entry;
        code.count("k", self.tile.each, true, |code, k| {
            let place = code.bind("place", thread() + k * self.tile.threads);
            let offset = code.bind("offset", group() * self.tile.items() + &place - &launch.lead);
            code.when(offset.below(&launch.count), |code| {
                code.store(&tile.at(padded(place)), roots.at(from + offset.cast(U64)));
            });
        });
        code.perform(
            fold.call([launch.whole, group(), tile, roots.advanced(to), nodes].into_iter().chain(status)),
        );
        code.finish(&mut module.program)
    }

    pub fn can_fail(self, module: &Module) -> bool {
        module.program.functions[self.combine.id].can_fail
    }

    fn tile_of(self, entry: &mut Entry<'_>) -> Expr {
        entry.local("tile", self.combine.output, self.tile.items() + self.tile.items() / WARP)
    }

    fn radix(self, module: &Module) -> usize {
        let size = self.combine.output.layout(&module.program.aggregates).0;
        if size <= LARGEST_RESULT_IN_RADIX { FOLD_RADIX } else { 2 }
    }

    fn tile_parameter(self, code: &mut Builder) -> Expr {
        code.parameter("tile", self.combine.output, Role::Pointer { space: Space::Local, writes: true })
    }

    /// `(Header, index, tile, roots, nodes)`, and the status if it can fail: folds tile number `index`.
    fn fold(self, module: &mut Module) -> Callee {
        module.function("fold", Ty::Unit, |module, code| {
            let (launch, index) = (module.parameter::<Header>(code, "launch"), code.value("index", U32));
            let tile = self.tile_parameter(code);
            let outputs = ["roots", "nodes"].map(|name| code.parameter(name, tile.ty, global(true)));
            let status = self
                .can_fail(module)
                .then(|| Status::new(module, &code.parameter("status", U64, global(true))));
            let (level, places, radix) = (self.level(module), self.tile.items(), self.radix(module));

            let low = code.bind_mut("low", index.is(0).select(launch.lead.clone(), 0));
            let end = &launch.lead + &launch.count - &index * places;
            let high = code.bind("high", index.is(&launch.tiles - 1).select(end, places));
            if status.is_some() {
                code.push(StatementKind::Catch);
            }
            for size in
                std::iter::successors(Some(1), |size| Some(size * radix)).take_while(|&size| size < places)
            {
                code.barrier();
                code.perform(level.call([tile.clone(), low.clone(), high.clone(), size.of(U32)]));
            }
            code.barrier();
            if let Some(status) = status {
                status.report(code, &launch.blame + &index * self.tile.threads + thread(), None);
            }
            self.hand_over(code, &launch, &index, &tile, [low, high], outputs);
        })
    }

    /// Has one thread write a whole tile's root, or the nodes of one that is cut.
    fn hand_over(
        self,
        code: &mut Builder,
        launch: &HeaderFields,
        index: &Expr,
        tile: &Expr,
        [low, high]: [Expr; 2],
        [roots, nodes]: [Expr; 2],
    ) {
        let root =
            |code: &mut Builder| code.store(&roots.at(index - launch.lead.is_not(0).cast(U32)), tile.at(0));
        let cut = |code: &mut Builder| {
            let slot = code.bind_mut("slot", index.is(0).select(launch.head.clone(), &launch.tail));
            code.repeat_while(low.below(&high), |code| {
                let size = code.bind_mut("size", 1.of(U32));
                let can_grow = (&low % (&size * 2)).is(0).and((&low + &size * 2).at_most(&high));
                code.repeat_while(can_grow, |code| code.store(&size, &size * 2));
                code.store(&nodes.at(&slot), tile.at(padded(low.clone())));
                code.store(&low, &low + size);
                code.store(&slot, &slot + 1);
            });
        };
        let is_whole = (&high - &low).is(self.tile.items());
        code.branch(thread().is(0).and(is_whole), root, |code| code.when(thread().is(0), cut));
    }

    /// `(tile, low, high, size)`: each thread merges up to a radix of the nodes of `size` places from `low` to `high`.
    fn level(self, module: &mut Module) -> Callee {
        module.function("fold_level", Ty::Unit, |module, code| {
            let (tile, radix) = (self.tile_parameter(code), self.radix(module));
            let [low, high, size] = ["low", "high", "size"].map(|name| code.value(name, U32));
            code.set_can_fail(self.can_fail(module));
            let step = &size * (self.tile.threads * radix);
            code.stride("base", thread() * radix * &size, (self.tile.items(), step), |code, base| {
                let node =
                    code.variable("node", tile.ty, Role::Array { space: Space::Private, len: radix }, true);
                code.reserve(&node);
                code.count("j", radix, true, |code, j| {
                    let place = code.bind("place", base + j * &size);
                    let is_there = place.at_least(&low).and(place.below(&high));
                    code.when(is_there, |code| code.store(&node.at(j), tile.at(padded(place))));
                });
                for span in (1..=radix.ilog2()).map(|level| 1 << level) {
                    code.count("pair", radix / span, true, |code, pair| {
                        let (j, first) = (pair * span, code.bind("first", base + pair * span * &size));
                        code.when(
                            first.at_least(&low).and((base + (&j + span) * &size).at_most(&high)),
                            |code| {
                                let merged = code
                                    .bind("merged", self.combine.call([node.at(&j), node.at(&j + span / 2)]));
                                code.store(&node.at(&j), &merged);
                                code.store(&tile.at(padded(first)), merged);
                            },
                        );
                    });
                }
            });
        })
    }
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
}

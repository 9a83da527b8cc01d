//! Reductions on a device.
//!
//! A device folds each tile in work-group memory. Tiles are aligned on the flat index, so a launch may cut its first
//! and last. A node is merged only if it lies wholly inside the launch, and its value stays at its first place. So a
//! whole tile ends with its root at place 0, which goes to the next pass, and a cut one with the largest nodes that
//! tile it, which go to the host.
//!
//! Where the order does not matter, each thread first merges its own items, and a tile has one place for each thread.

use std::ops::Range;

use super::partial::{Node, tiling};
use super::reduction::{Leaf, Reduction};
use crate::entry::{
    Entry, FIRST_MERGE, Header, HeaderFields, LONGEST_LAUNCH, Module, Status, Tile, global, group, thread,
};
use crate::lang::ir::build::{Builder, Callee, Term, U32, U64};
use crate::lang::ir::{Expr, Role, Space, StatementKind, Ty};
use crate::tuning::{FOLD_RADIX, LARGEST_RESULT_IN_RADIX, ROOTS_BYTES, WARP};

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

/// The tile that is folded, when items run in this one.
fn folded(tile: Tile, commutes: bool) -> Tile {
    if commutes { Tile { each: 1, ..tile } } else { tile }
}

/// Plans the passes over `items`, and gives the nodes that they leave for the host, in order.
pub(crate) fn passes(
    domain: [usize; 3],
    items: &Range<usize>,
    tile: Tile,
    commutes: bool,
) -> (Vec<Pass>, Vec<Node>) {
    let (run, places) = (WARP * tile.each, folded(tile, commutes).items());
    let mut leaves =
        if commutes { 0..items.len() / run * WARP + WARP.min(items.len() % run) } else { items.clone() };
    let mut nodes = Vec::from_iter(tiling(leaves.clone(), 1 << (usize::BITS - 1)));
    let (mut passes, mut scale, mut used, mut blame) = (Vec::new(), 1usize, 0, FIRST_MERGE);
    while !leaves.is_empty() {
        let whole = leaves.start.div_ceil(places)..leaves.end / places;
        let slot = |leaf: usize| nodes.partition_point(|node| node.start < leaf.saturating_mul(scale)) as u32;
        let (lead, head, tail) = (leaves.start % places, slot(leaves.start), slot(whole.end * places));
        let tiles = (lead + leaves.len()).div_ceil(places) as u32;
        let header = Header::new(domain, if passes.is_empty() { items } else { &leaves });
        let header =
            Header { lead: lead as u32, tiles, head, tail, blame, leaves: leaves.len() as u32, ..header };
        passes.push(Pass { header, roots: used..used + whole.len() });
        (used, blame) = (used + whole.len(), blame + tiles * places as u32);
        (leaves, scale) = (whole, scale.saturating_mul(places));
    }
    if commutes {
        nodes
            .iter_mut()
            .enumerate()
            .for_each(|(at, node)| *node = Node::unordered(items.len() * usize::from(at == 0)));
    }
    (passes, nodes)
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
    reduction: &'static Reduction,
    combine: Callee,
    tile: Tile,
    /// Whether the compiler must not see that one thread alone runs the last level. In a loop over tiles, PoCL 3 then skips
    /// a combine function that has a loop.
    hides_last_level: bool,
}

impl Fold {
    /// For items that run in this tile.
    pub fn new(reduction: &'static Reduction, combine: Callee, tile: Tile, is_on_cpu: bool) -> Self {
        Self { reduction, combine, tile: folded(tile, reduction.commutes), hides_last_level: is_on_cpu }
    }

    /// The most places of a tile that fit in `bytes` of work-group memory: a power of two.
    pub fn places_in(bytes: usize, result_size: usize) -> usize {
        1 << (bytes * WARP / (WARP + 1) / result_size.max(1)).max(2).ilog2()
    }

    /// Adds the first pass to an entry point whose threads have their `results` in these registers. Its parameters are
    /// the roots, and the nodes for the host.
    pub fn add_to(self, entry: &mut Entry<'_>, results: Expr, status: Option<Expr>) {
        let [roots, nodes] =
            ["roots", "nodes"].map(|name| entry.code.parameter(name, self.combine.output, global(true)));
        let (tile, fold) = (self.tile_of(entry), self.fold(entry.module));
        let (launch, first, folded) = (entry.launch.whole.clone(), entry.launch.first.clone(), tile.clone());
        entry.stores.push(Box::new(move |code, item| {
            let result = results.at(&item.register);
            if self.reduction.commutes {
                let leaf = Leaf { result, item: &first + &item.offset, is_first: item.number.is(0) };
                return (self.reduction.absorb)(
                    code,
                    self.combine,
                    &tile.at(padded(item.owner.clone())),
                    leaf,
                );
            }
            let place = code.bind("place", self.tile.place(&item.owner) + &item.number * WARP);
            code.store(&tile.at(padded(place)), result);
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
        let status = can_fail.then(|| entry.code.parameter("status", U32, global(true)));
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
                .then(|| Status::new(module, &code.parameter("status", U32, global(true))));
            let (places, radix) = (self.tile.items(), self.radix(module));

            let low = code.bind_mut("low", index.is(0).select(launch.lead.clone(), 0));
            let end = &launch.lead + &launch.leaves - &index * places;
            let high = code.bind("high", index.is(&launch.tiles - 1).select(end, places));
            if status.is_some() {
                code.push(StatementKind::Catch);
            }
            for size in
                std::iter::successors(Some(1), |size| Some(size * radix)).take_while(|&size| size < places)
            {
                let level = self.level(module, radix.min(places / size));
                code.barrier();
                code.perform(level.call([tile.clone(), low.clone(), high.clone(), size.of(U32)]));
            }
            code.barrier();
            self.hand_over(code, &launch, &index, &tile, [low, high], outputs);
            if let Some(status) = status {
                status.report(code, &launch.blame + &index * self.tile.threads + thread(), None);
            }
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
            // The nodes of all items are the tree's right spine, largest first.
            code.store(&slot, &launch.spine);
            code.repeat_while(slot.above(1), |code| {
                code.store(&slot, &slot - 1);
                let merged = code.bind("merged", self.combine.call([nodes.at(&slot - 1), nodes.at(&slot)]));
                code.store(&nodes.at(&slot - 1), merged);
            });
        };
        let is_whole = (&high - &low).is(self.tile.items());
        code.branch(thread().is(0).and(is_whole), root, |code| code.when(thread().is(0), cut));
    }

    /// `(tile, low, high, size)`: each thread merges up to `radix` of the nodes of `size` places from `low` to `high`.
    fn level(self, module: &mut Module, radix: usize) -> Callee {
        let name = ["fold_by_2", "fold_by_4", "fold_by_8"][radix.ilog2() as usize - 1];
        module.function(name, Ty::Unit, |module, code| {
            let tile = self.tile_parameter(code);
            let [low, high, size] = ["low", "high", "size"].map(|name| code.value(name, U32));
            code.set_can_fail(self.can_fail(module));
            let is_there = |first: &Expr, len: &Expr| first.at_least(&low).and((first + len).at_most(&high));
            let (reach, place) = (&size * radix, |at: Expr| tile.at(padded(at)));
            let step = &reach * self.tile.threads;
            let end = if self.hides_last_level { high.clone() } else { self.tile.items().of(U32) };
            code.stride("base", thread() * &reach, (end, step), |code, base| {
                let in_registers = |code: &mut Builder| {
                    // The base is aligned, so the distances from it are constants.
                    let start = code.bind("start", padded(base.clone()));
                    let node = |j: usize| code.bind("node", tile.at(&start + padded(&size * j)));
                    let mut nodes = Vec::from_iter((0..radix).map(node));
                    while nodes.len() > 1 {
                        let merge = |pair: &[Expr]| code.bind("node", self.combine.call(pair.to_vec()));
                        nodes = nodes.chunks(2).map(merge).collect();
                    }
                    code.store(&tile.at(start), &nodes[0]);
                };
                // Only the first and the last tile of a launch are cut.
                let in_place = |code: &mut Builder| {
                    let len = code.bind_mut("len", &size * 2);
                    code.repeat_while(len.below(&reach), |code| {
                        code.stride("first", base.clone(), (base + &reach, len.clone()), |code, first| {
                            code.when(is_there(first, &len), |code| {
                                let pair = [first.clone(), first + &len / 2].map(place);
                                let merged = code.bind("merged", self.combine.call(pair));
                                code.store(&place(first.clone()), merged);
                            });
                        });
                        code.store(&len, &len * 2);
                    });
                };
                match radix {
                    2 => code.when(is_there(base, &reach), in_registers),
                    _ => code.branch(is_there(base, &reach), in_registers, in_place),
                }
            });
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Follows the passes as a device would, with each value being the node that it stands for.
    #[test]
    fn each_node_that_is_left_for_the_host_is_written_to_its_slot() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let places = 1 << random.usize(1..12);
            let start = random.usize(..1 << 34) >> random.usize(..34);
            let items = start..start + 1 + (random.usize(..1 << 28) >> random.usize(..28));
            let (passes, nodes) = passes([1 << 40, 1, 1], &items, Tile::new(places, 1), false);
            let (mut written, mut scale) = (vec![None; nodes.len()], 1usize);
            for Pass { header, .. } in passes {
                let leaves = header.first as usize..(header.first + u64::from(header.leaves)) as usize;
                for (index, slot) in [(header.tiles - 1, header.tail), (0, header.head)] {
                    let first = (leaves.start / places + index as usize) * places;
                    let cut = first.max(leaves.start)..(first + places).min(leaves.end);
                    let slot = if index == 0 { header.head } else { slot } as usize;
                    for (at, node) in tiling(cut, places).enumerate().filter(|(_, node)| node.len < places) {
                        written[slot + at] = Some(Node { start: node.start * scale, len: node.len * scale });
                    }
                }
                scale = scale.saturating_mul(places);
            }
            let expected = Vec::from_iter(tiling(items.clone(), 1 << 40).map(Some));
            assert_eq!(written, expected, "{items:?} in tiles of {places}");
            assert!(nodes.into_iter().map(Some).eq(expected));
        }
    }
}

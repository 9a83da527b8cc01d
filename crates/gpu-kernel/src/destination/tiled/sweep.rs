//! Scans and filters on a device. A work-group puts its tile's results in local memory, sweeps the tree up, learns its
//! carry, sweeps down, and writes what it finds.

use super::kinds::{Carry, Step, Tiled};
use super::look_back::LookBack;
use super::tree::{Held, Nodes};
use crate::entry::{Entry, FIRST_MERGE, HeaderFields, Status, Tile, global, thread};
use crate::lang::ir::build::{Builder, Callee, Term, U32, U64};
use crate::lang::ir::{Expr, StatementKind};
use crate::tuning::{LARGEST_RESULT_IN_RADIX, SWEEP_RADIX, WARP};

/// One spare place for each warp's worth keeps threads that read runs of places on different banks.
fn padded(place: &Expr) -> Expr {
    place + place / WARP
}

struct Sweep {
    tiled: Tiled,
    tile: Tile,
    launch: HeaderFields,
    merge: Callee,
    /// In local memory: a node for each place, and for a filter each value.
    nodes: Expr,
    values: Option<Expr>,
    carries: Option<Held>,
    out: Held,
    total: Option<Expr>,
    look_back: Option<LookBack>,
}

pub(super) fn add_to(
    tiled: Tiled,
    entry: &mut Entry<'_>,
    results: Expr,
    functions: &[Callee],
    status: Option<Expr>,
) {
    let (merge, tile, filter) = (functions[0], entry.tile, functions[1..].first_chunk::<2>().copied());
    // A filter counts in 32 bits within a launch.
    let carried = if filter.is_some() { U64 } else { merge.output };
    let kept = filter.map(|[_, value]| value).filter(|_| tiled.step != Step::Totals);
    let sweep = Sweep {
        carries: (tiled.carry() == Carry::Given).then(|| Held::declare(entry, "carries", carried, false)),
        out: Held::declare(entry, "out", kept.map_or(carried, |value| value.output), true),
        total: tiled.total_size().map(|_| entry.code.parameter("total", carried, global(true))),
        look_back: (tiled.carry() == Carry::LookBack)
            .then(|| LookBack::new(entry, merge, tiled.tiler.is_built_in)),
        nodes: entry.local("tile", merge.output, tile.items() + tile.items() / WARP),
        values: kept.map(|value| entry.local("values", value.output, tile.items())),
        launch: entry.launch.clone(),
        tiled,
        tile,
        merge,
    };
    let (nodes, values) = (sweep.nodes.clone(), sweep.values.clone());
    entry.stores.push(Box::new(move |code, item| {
        let result = results.at(&item.register);
        let leaf = filter.map_or(result.clone(), |[count, _]| count.call([result.clone()]));
        code.store(&nodes.at(padded(&tile.place()) + &item.number * (WARP + 1)), leaf);
        if let Some((values, value)) = values.as_ref().zip(kept) {
            code.store(&values.at(tile.place() + &item.number * WARP), value.call([result]));
        }
    }));
    let can_fail = entry.module.program.functions[merge.id].can_fail;
    let status = status.filter(|_| can_fail).map(|words| Status::new(entry.module, &words));
    entry.after_tile.push(Box::new(move |code, index| {
        if status.is_some() {
            code.push(StatementKind::Catch);
        }
        sweep.run(code, index, filter.is_some());
        status
            .iter()
            .for_each(|it| it.report(code, index * tile.threads + thread() + FIRST_MERGE as usize, None));
    }));
}

impl Sweep {
    fn run(&self, code: &mut Builder, index: &Expr, is_filter: bool) {
        let (places, ty) = (self.tile.items(), self.merge.output);
        let count = code.bind("count", (&self.launch.count - index * places).least(places));
        let (is_whole, last) = (count.is(places), self.node(&(places - 1).of(U32)));
        if is_filter {
            code.stride("place", &count + thread(), (places, self.tile.threads), |code, at| {
                code.store(&self.node(at), 0)
            });
        }
        for size in self.sizes() {
            code.barrier();
            self.each_group(code, size, &count, |code, nodes, _| nodes.up(code));
        }
        code.barrier();
        if self.tiled.step == Step::Totals {
            let has_place = thread().is(0).and(index.cast(U64).below(&self.out.count));
            return code
                .when(has_place, |code| code.store(&self.out.start.at(index), last.cast(self.out.start.ty)));
        }

        let ends = match (&self.carries, &self.look_back) {
            (Some(carries), _) => Some([0, 1].map(|next| carries.start.at(index + next).cast(ty))),
            (_, Some(look_back)) => Some(look_back.run(code, index, &last, &is_whole)),
            _ => None,
        };
        let carry = code.zeroed("carry", ty);
        if let Some([start, end]) = ends {
            code.store(&carry, start);
            code.when(thread().is(0).and(is_whole), |code| code.store(&last, end));
        }
        let has_carry = code.bind("has_carry", self.launch.first.is_not(0).or(index.is_not(0)));
        let before = |place: &Expr| place.is(0).select(carry.clone(), self.node(&(place - 1)));
        for size in self.sizes().rev() {
            self.each_group(code, size, &count, |code, nodes, base| {
                let left = code.bind("left", before(base));
                nodes.down(code, &left, &has_carry.clone().or(base.is_not(0)));
            });
            code.barrier();
        }

        let out = code.bind("start", index.cast(U64) * places);
        code.count("k", self.tile.each, true, |code, k| {
            let place = code.bind("place", thread() + k * self.tile.threads);
            let own = self.nodes.at(padded(&thread()) + k * (self.tile.threads + self.tile.threads / WARP));
            code.when(place.below(&count), |code| match (&self.values, self.tiled.step) {
                (Some(values), _) => {
                    let rank = code.bind("rank", before(&place));
                    let at = code.bind("at", &rank - self.out.first.cast(U32));
                    let is_kept = own.is_not(rank).and(at.cast(U64).below(&self.out.count));
                    code.when(is_kept, |code| code.store(&self.out.start.at(&at), values.at(&place)));
                }
                (_, step) => {
                    let prefix = if matches!(step, Step::Prefixes { exclusive: true, .. }) {
                        before(&place)
                    } else {
                        own
                    };
                    code.store(&self.out.start.at(&out + place.cast(U64)), prefix);
                }
            });
        });
        let has_total = thread().is(0).and(self.launch.spine.is_not(0)).and(index.is(&self.launch.tiles - 1));
        code.when(has_total, |code| {
            let (total, end) = (self.node(&(&count - 1)), out + count.cast(U64));
            self.total.iter().for_each(|to| code.store(&to.at(0), total.cast(to.ty)));
            if !is_filter {
                code.when(end.below(&self.out.count), |code| code.store(&self.out.start.at(&end), total));
            }
        });
    }

    fn node(&self, place: &Expr) -> Expr {
        self.nodes.at(padded(place))
    }

    /// The nodes that a thread merges between two barriers. More of a large type would not fit the registers.
    fn radix(&self) -> usize {
        match self.tiled.node_size() {
            ..=8 => SWEEP_RADIX,
            9..=LARGEST_RESULT_IN_RADIX => 4,
            _ => 2,
        }
    }

    /// The places under each of those nodes, from one barrier to the next.
    fn sizes(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.tile.items().ilog2()).step_by(self.radix().ilog2() as usize).map(|level| 1 << level)
    }

    /// Deals the tile's nodes of `size` places to the threads, and gives `body` each group and its first place.
    fn each_group(
        &self,
        code: &mut Builder,
        size: usize,
        count: &Expr,
        body: impl Fn(&mut Builder, &Nodes, &Expr),
    ) {
        let span = self.tile.items().min(size * self.radix());
        code.stride("base", thread() * span, (self.tile.items(), self.tile.threads * span), |code, base| {
            let start = code.bind("start", padded(base));
            let place = |at: usize| {
                let is_there = (!self.tiled.tiler.is_built_in).then(|| (base + at).below(count));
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

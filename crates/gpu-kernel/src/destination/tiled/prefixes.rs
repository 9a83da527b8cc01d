//! Scans on a device. Each result is a leaf of its tile's tree.

use super::kinds::{Step, Tiled};
use super::sweep::{Sweep, padded};
use crate::entry::{Entry, FIRST_MERGE, Status, thread};
use crate::lang::ir::build::{Callee, U64};
use crate::lang::ir::{Expr, StatementKind};
use crate::tuning::WARP;

pub(super) fn add_to(
    tiled: Tiled,
    entry: &mut Entry<'_>,
    results: Expr,
    merge: Callee,
    status: Option<Expr>,
) {
    let (tile, places) = (entry.tile, entry.tile.items());
    let sweep = Sweep::new(tiled, entry, merge, places, [merge.output; 2]);
    let nodes = sweep.nodes.clone();
    entry.stores.push(Box::new(move |code, item| {
        code.store(
            &nodes.at(padded(&tile.place(&item.owner)) + &item.number * (WARP + 1)),
            results.at(&item.register),
        );
    }));
    let can_fail = entry.module.program.functions[merge.id].can_fail;
    let status = status.filter(|_| can_fail).map(|words| Status::new(entry.module, &words));
    entry.after_tile.push(Box::new(move |code, index| {
        if status.is_some() {
            code.push(StatementKind::Catch);
        }
        let count = code.bind("count", (&sweep.launch.count - index * places).least(places));
        sweep.up(code, &count);
        if let Step::Prefixes { exclusive, .. } = tiled.step {
            let (carry, out) = (sweep.down(code, index, &count), &sweep.out);
            let start = code.bind("start", index.cast(U64) * places);
            code.count("k", tile.each, true, |code, k| {
                let place = code.bind("place", thread() + k * tile.threads);
                let own = sweep.nodes.at(padded(&thread()) + k * (tile.threads + tile.threads / WARP));
                let prefix = if exclusive { sweep.before(&carry, &place) } else { own };
                code.when(place.below(&count), |code| {
                    code.store(&out.start.at(&start + place.cast(U64)), prefix)
                });
            });
            let end = start + count.cast(U64);
            sweep.end(code, index, &count, |code, total| {
                code.when(end.below(&out.count), |code| code.store(&out.start.at(&end), total));
            });
        } else {
            sweep.write_total(code, index);
        }
        if let Some(status) = &status {
            status.report(code, index * tile.threads + thread() + FIRST_MERGE as usize, None);
        }
    }));
}

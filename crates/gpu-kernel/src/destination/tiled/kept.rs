//! Filters on a device. A leaf of a tile's tree is the number of values that a warp's worth of items keep, and a word has a
//! bit for each of those items. So the tile takes little more room than its values, and more tiles run at once.

use super::kinds::{Step, Tiled};
use super::sweep::Sweep;
use crate::entry::{Entry, thread};
use crate::lang::ir::build::{Callee, Term, U32, U64};
use crate::lang::ir::{Expr, Op, Scalar, Ty};
use crate::tuning::WARP;

const FLAG: Ty = Ty::Scalar(Scalar::Unsigned(8));
/// From the flags of one leaf to those of the next. A spare word keeps their readers on different banks.
const PITCH: usize = WARP + 4;

fn ones(mask: Expr) -> Expr {
    Expr::op(Op::CountOnes, vec![mask], U32)
}

pub(super) fn add_to(tiled: Tiled, entry: &mut Entry<'_>, results: Expr, [merge, count, value]: [Callee; 3]) {
    let (tile, places, leaves) = (entry.tile, entry.tile.items(), entry.tile.items() / WARP);
    let keeps = tiled.step != Step::Totals;
    // A filter counts in 32 bits within a launch.
    let sweep = Sweep::new(tiled, entry, merge, leaves, [U64, if keeps { value.output } else { U64 }]);
    let (flags, masks) = (entry.local("flags", FLAG, leaves * PITCH), entry.local("masks", U32, leaves));
    let values = keeps.then(|| entry.local("values", value.output, places));
    let flag =
        move |place: &Expr, further: Expr| flags.at(place / WARP * PITCH + place % WARP + further * PITCH);
    let (own_flag, own_values) = (flag.clone(), values.clone());
    entry.stores.push(Box::new(move |code, item| {
        let result = results.at(&item.register);
        code.store(
            &own_flag(&tile.place(&item.owner), item.number.clone()),
            count.call([result.clone()]).cast(FLAG),
        );
        if let Some(values) = &own_values {
            code.store(&values.at(tile.place(&item.owner) + &item.number * WARP), value.call([result]));
        }
    }));
    entry.after_tile.push(Box::new(move |code, index| {
        let (items, all) = ((&sweep.launch.count - index * places).least(places), leaves.of(U32));
        code.stride("place", items + thread(), (places, tile.threads), |code, place| {
            code.store(&flag(place, 0.of(U32)), 0);
        });
        code.barrier();
        code.stride("leaf", thread(), (leaves, tile.threads), |code, leaf| {
            let mask = code.zeroed("mask", U32);
            code.count("bit", WARP, true, |code, bit| {
                code.store(&mask, &mask | flag(bit, leaf.clone()).cast(U32) << bit);
            });
            code.store(&masks.at(leaf), &mask);
            code.store(&sweep.node(leaf), ones(mask));
        });
        sweep.up(code, &all);
        let Some(values) = &values else { return sweep.write_total(code, index) };
        let (carry, out) = (sweep.down(code, index, &all), &sweep.out);
        let (bit, room) =
            (code.bind("bit", 1.of(U32) << (thread() % WARP)), code.bind("room", out.count.cast(U32)));
        code.count("k", tile.each, true, |code, k| {
            let leaf = code.bind("leaf", thread() / WARP + k * (tile.threads / WARP));
            let mask = code.bind("mask", masks.at(&leaf));
            let at =
                code.bind("at", sweep.before(&carry, &leaf) + ones(&mask & (&bit - 1)) - out.first.cast(U32));
            let kept = code.bind("kept", values.at(thread() + k * tile.threads));
            code.when((mask & &bit).is_not(0).and(at.below(&room)), |code| {
                code.store(&out.start.at(&at), kept)
            });
        });
        sweep.end(code, index, &all, |_, _| {});
    }));
}

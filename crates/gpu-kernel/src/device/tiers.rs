//! The code by which a work-group sorts ragged rows into *tiers* by their lengths, and its teams take them from there.
//!
//! A very long row that was started late would keep the rest of the device waiting. So a launch that has such rows begins
//! with *scouts*: work-groups that look through several tiles, and run only those rows. The tiles' own groups skip them.

use super::threads::Threads;
use crate::entry::{Entry, thread};
use crate::lang::ir::build::{Builder, Callee, Term, U32, U64};
use crate::lang::ir::{Expr, Primitive, Scalar, Ty};
use crate::tuning::{SCOUT_EVERY, SCOUTED_ABOVE, SCOUTED_TILES, WARP};

/// An item's distance from the first that its work-group looks at.
const PLACE: Ty = Ty::Scalar(Scalar::Unsigned(16));

/// The teams that run the items whose ragged rows are no longer than some length, and that no lower tier takes.
pub(super) struct Tier {
    pub threads: Threads,
    pub longest: usize,
    /// For each link: their version of it, with any argument that this adds.
    pub functions: Vec<(Callee, Option<Expr>)>,
}

/// In local memory: how many items each tier has left, and their places.
pub(super) struct Lists {
    counts: Expr,
    places: Expr,
}

impl Lists {
    pub fn declare(entry: &mut Entry<'_>, tiers: usize) -> Self {
        let room = entry.tile.items() * tiers.max(if entry.tile.has_scouts { SCOUTED_TILES } else { 1 });
        Self { counts: entry.local("counts", U32, tiers), places: entry.local("places", PLACE, room) }
    }

    /// Has `run` write the code for an item, given its offset, its place and its tier.
    pub fn run(
        &self,
        code: &mut Builder,
        (entry, tiers): (&Entry<'_>, &[Tier]),
        run: impl Fn(&mut Builder, &Expr, &Expr, &Tier),
    ) {
        let Entry { launch, tile, index, .. } = entry;
        let length = entry.ragged_length.as_ref().expect("only ragged rows have tiers");
        let (items, top) = (tile.items(), tiers.len() - 1);
        let (is_scout, index) =
            if tile.has_scouts { role(code, entry) } else { (Expr::flag(false), index.clone()) };
        let first = code.bind("first", index * items - &launch.lead);
        let offset = |place: &Expr| (&first + place).cast(U64);
        // The top tier's list comes first. A scout has no other, so its list may run on into theirs.
        let listed = |tier: Expr, at: &Expr| self.places.at((top.of(U32) - tier) * items + at);

        code.when(thread().below(tiers.len()), |code| code.store(&self.counts.at(thread()), 0));
        code.barrier();
        let sort = |code: &mut Builder, tiles: usize| {
            // All lengths are asked for before any is needed.
            let rows = Vec::from_iter((0..tiles * items).step_by(tile.group).map(|step| {
                let place = code.bind("place", thread() + step);
                let is_there = place.below(tiles * items).and((&first + &place).below(&launch.count));
                let len = code.bind("len", is_there.clone().select(length(&offset(&place)), 0));
                (place, is_there, len)
            }));
            for (place, is_there, len) in rows {
                let is_own = match (tile.has_scouts, tiles > 1) {
                    (_, true) => len.above(SCOUTED_ABOVE),
                    (true, _) => is_there.and(len.at_most(SCOUTED_ABOVE)),
                    _ => is_there,
                };
                code.when(is_own, |code| {
                    let lower = tiers[..top].iter().map(|tier| len.above(tier.longest).cast(U32));
                    let tier = code.bind("tier", lower.fold(0.of(U32), |sum, one| one + sum));
                    let at = Primitive::FetchAdd.of([self.counts.advanced(&tier), 1.of(U32)], U32);
                    let at = code.bind("at", at);
                    code.store(&listed(tier, &at), place.cast(PLACE));
                });
            }
        };
        match tile.has_scouts {
            true => code.branch(is_scout, |code| sort(code, SCOUTED_TILES), |code| sort(code, 1)),
            false => sort(code, 1),
        }
        code.barrier();

        // The longest come first, and only they need the whole work-group to keep in step.
        for (number, tier) in tiers.iter().enumerate().rev() {
            let take = |code: &mut Builder, at: &Expr| {
                let place = code.bind("place", listed(number.of(U32), at).cast(U32));
                let offset = code.bind("offset", offset(&place));
                run(code, &offset, &place, tier);
            };
            let threads = tier.threads.team.threads;
            if threads > WARP || threads == tile.group {
                code.stride("at", 0.of(U32), (self.counts.at(number), 1), take);
                continue;
            }
            // A team takes the next item when it is free. Once none is left, the count wraps.
            code.repeat_until(|code| {
                let left = code.zeroed("left", U32);
                code.when((thread() % threads).is(0), |code| {
                    let less_one = (u32::MAX as usize).of(U32);
                    let old = Primitive::FetchAdd.of([self.counts.advanced(number), less_one], U32);
                    let old = code.bind("old", old);
                    code.store(&left, old);
                });
                let left = tier.threads.of_first(code, left);
                let at = code.bind("at", left - 1);
                code.when(at.below(items), |code| take(code, &at));
                at.at_least(items)
            });
        }
    }
}

/// Whether the work-group is a scout, and the number of its tile or of the first of a scout's.
fn role(code: &mut Builder, Entry { launch, tile, index, .. }: &Entry<'_>) -> (Expr, Expr) {
    const { assert!(SCOUT_EVERY <= SCOUTED_TILES + 1, "the last scout would lie beyond the launch") };
    let scouts = code.bind("scouts", (&launch.count - 1) / (tile.items() * SCOUTED_TILES) + 1);
    let is_scout =
        code.bind("is_scout", (index % SCOUT_EVERY).is(0).and((index / SCOUT_EVERY).below(&scouts)));
    let own = index - ((index + (SCOUT_EVERY - 1)) / SCOUT_EVERY).least(scouts);
    (is_scout.clone(), code.bind("index", is_scout.select(index / SCOUT_EVERY * SCOUTED_TILES, own)))
}

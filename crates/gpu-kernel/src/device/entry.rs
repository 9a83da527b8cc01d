//! Builds the entry point that runs a variant's items, from the parts that its parameters and destination add.
//!
//! It takes the header, the arguments of each parameter, the status if anything can fail, and those of the destination.

use super::items::{Items, Traced};
use super::sharing::Versions;
use super::team::{Team, Teams};
use super::tiers::{Lists, Tier};
use super::variant::Variant;
use crate::access::Access;
use crate::destination::{Fold, store_results};
use crate::entry::{Entry, Module, Status, Tile, global, group};
use crate::kinds::{Declared, Kind};
use crate::lang::ir::build::{Builder, Callee, U32};
use crate::lang::ir::{Primitive, Ty};

pub(super) fn build(
    module: &mut Module,
    variant: &Variant,
    links: &[Traced],
    (fold, merges): (Option<Fold>, &[Callee]),
    (tile, teams, mut versions): (Tile, Option<Teams>, Versions),
) -> Callee {
    let (position, is_inside) = (module.position(), module.is_inside());
    let can_fail = links.iter().any(|link| link.can_fail);
    let needs_status = can_fail || merges.iter().any(|merge| module.program.functions[merge.id].can_fail);
    let mut entry = Entry::new(module, "run", tile);
    let mut passings = variant.params.iter();
    let arguments = Vec::from_iter(links.iter().map(|link| {
        Vec::from_iter(link.params.iter().zip(&mut passings).map(|(&(name, element), passing)| {
            passing.access.declare(&mut entry, Declared { name, element, passing })
        }))
    }));
    let words = needs_status.then(|| entry.code.parameter("status", U32, global(true)));
    let status = words.as_ref().filter(|_| can_fail).map(|words| Status::new(entry.module, words));
    let output = links.last().map(|last| last.callee.output).filter(|ty| *ty != Ty::Unit);
    let results = output.map(|ty| entry.register("results", ty));
    match (results.clone(), &variant.out, fold) {
        (Some(results), Some(passing), _) => store_results(&mut entry, results, passing),
        (Some(results), _, Some(fold)) => fold.add_to(&mut entry, results, words),
        (Some(results), ..) if let Some(tiled) = variant.tiled => {
            tiled.add_to(&mut entry, results, merges, words)
        }
        _ => {}
    }

    let room = teams.is_some().then(|| entry.local("room", U32, tile.group));
    let tiers = teams.map_or(vec![(Team::ALONE, usize::MAX)], |teams| teams.tiers);
    let lists = (tiers.len() > 1).then(|| Lists::declare(&mut entry, tiers.len()));
    let tiers = Vec::from_iter(tiers.into_iter().map(|(team, longest)| {
        let version = |link: &Traced| {
            let room = room.clone().filter(|_| versions.takes_room(link.callee.id, team));
            (versions.of(entry.module, link.callee, team), room)
        };
        let functions = links.iter().map(version).collect();
        Tier { threads: versions.threads(team, room.clone()), longest, functions }
    }));
    let updates = variant.params.iter().any(|it| it.access == Access::Own && it.reads && it.writes);

    let mut code = std::mem::replace(&mut entry.code, Builder::new("", Ty::Unit));
    let position = variant.is_placed.then_some(position);
    let items = Items {
        entry: &entry,
        links,
        arguments,
        position,
        is_inside,
        status,
        results,
        tiers,
        lists,
        updates,
    };
    if variant.has_local_room {
        // Few groups, each with many tiles, so that few tables are cleared and added up.
        code.barrier();
        code.stride("index", group(), (&entry.launch.tiles, Primitive::Groups.of([], U32)), |code, index| {
            items.tile(code, index);
            if !entry.after_tile.is_empty() {
                code.barrier();
            }
        });
        code.barrier();
        entry.closing.iter().for_each(|step| step(&mut code, &()));
    } else {
        items.tile(&mut code, &entry.index);
    }
    code.finish(&mut module.program)
}

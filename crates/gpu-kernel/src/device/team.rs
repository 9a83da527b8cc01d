//! How many threads run an item together, if it has loops that they can share.
//!
//! All threads of a *team* run all of the item on the same values, so they take the same branches. Only the passes of
//! `sum_over` and its like are dealt out among them.

use crate::access::Access;
use crate::args::{Args, Operand};
use crate::entry::Tile;
use crate::lang::c::Dialect;
use crate::tuning::{
    FEW_ITEMS, GROUP_THREADS, LARGEST_TEAM, LEAST_TEAM, LONGEST_SHORT_ROW, MOST_PASSES_EACH,
    PASSES_EACH_ALONE, PASSES_EACH_IN_A_WARP, RAGGED_TILE_VALUES, TEAMS_IN_A_FOLD, TIERS, TIERS_IN_OPENCL,
    WARP,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Team {
    /// Its threads, and the passes that each runs at a time: powers of two.
    pub threads: usize,
    pub each: usize,
}

/// What a job would like, on any device.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Wish {
    /// The same team for every item.
    Even(Team),
    /// A work-group takes this many ragged rows, and sorts them by their lengths into *tiers*, each with its own teams.
    Ragged(usize),
}

/// The teams of a work-group.
#[derive(Debug, Clone)]
pub(super) struct Teams {
    /// Each with the longest row that it takes, from the shortest up.
    pub tiers: Vec<(Team, usize)>,
    pub tile: Tile,
}

impl Team {
    pub const ALONE: Self = Self { threads: 1, each: PASSES_EACH_ALONE };

    /// One for so many passes.
    fn over(passes: usize) -> Self {
        let most =
            if passes > WARP * PASSES_EACH_IN_A_WARP { MOST_PASSES_EACH } else { PASSES_EACH_IN_A_WARP };
        let threads = passes.div_ceil(most).next_power_of_two().clamp(LEAST_TEAM, LARGEST_TEAM);
        Self { threads, each: passes.div_ceil(threads).next_power_of_two().min(most) }
    }
}

impl Wish {
    /// Nothing says how long a job's loops are, but they mostly run over its rows or its tables.
    pub fn of(args: &Args<'_>) -> Self {
        let longest =
            |test: fn(&Operand) -> bool| args.operands.iter().filter(|it| test(it)).map(|it| it.whole).max();
        let [equal, ragged] = [longest(|it| it.access == Access::Row), longest(|it| it.companion.is_some())]
            .map(|values| values.map(|values| values / args.items.max(1)));
        if let Some(mean) = ragged.filter(|_| ragged >= equal) {
            return Self::Ragged((RAGGED_TILE_VALUES / mean.next_power_of_two()).clamp(1, GROUP_THREADS));
        }
        let for_rows = equal.filter(|&len| len > LONGEST_SHORT_ROW).map_or(Team::ALONE, Team::over);
        // Too few items to fill a device share their work, if they have enough.
        let work = equal.max(longest(Operand::is_table)).unwrap_or(usize::MAX);
        let fits = |&&(items, threads): &&(usize, usize)| {
            args.items < items && work >= threads * PASSES_EACH_IN_A_WARP
        };
        Self::Even(match FEW_ITEMS.iter().find(fits) {
            Some(&(_, threads)) if threads > for_rows.threads => {
                Team { threads, each: PASSES_EACH_IN_A_WARP }
            }
            _ => for_rows,
        })
    }

    /// Fits it to a device whose work-groups have at most `most` threads. `None` if that leaves each item to one.
    pub fn grant(self, dialect: Dialect, most: usize, is_folded: bool) -> Option<Teams> {
        let (most, is_cuda) = (1 << most.max(1).ilog2(), dialect == Dialect::Cuda);
        let usual = GROUP_THREADS.min(most);
        let (tiers, group, items) = match self {
            _ if most < WARP => return None,
            Self::Ragged(rows) => {
                let tiers = if is_cuda { &TIERS[..] } else { &TIERS_IN_OPENCL };
                let group = tiers[tiers.len() - 1].0.min(most);
                let tier = |&(threads, each, longest): &(usize, _, _)| {
                    (Team { threads: threads.min(group), each }, longest)
                };
                // The tree of a fold has room for the usual work-group.
                (tiers.iter().map(tier).collect(), group, rows.min(if is_folded { usual } else { group }))
            }
            // In OpenCL only a whole work-group can wait for its threads.
            Self::Even(team) if team.threads <= if is_cuda { 1 } else { LEAST_TEAM } => return None,
            Self::Even(team) => {
                let threads = if is_cuda { team.threads.min(most) } else { team.threads.clamp(WARP, usual) };
                let group = if is_cuda && threads <= WARP { usual } else { threads };
                (vec![(Team { threads, ..team }, usize::MAX)], group, group / threads)
            }
        };
        let items = items.max(if is_folded { TEAMS_IN_A_FOLD } else { 1 });
        Some(Teams { tiers, tile: Tile { group, ..Tile::new(items, 1) } })
    }
}

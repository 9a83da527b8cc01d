//! How many threads run an item together, if it has loops that they can share.
//!
//! All threads of a *team* run all of the item on the same values, so they take the same branches. Only the passes of
//! `sum_over` and its like are dealt out among them.

use crate::access::Access;
use crate::args::{Args, Operand};
use crate::entry::Tile;
use crate::lang::c::Dialect;
use crate::tuning::{
    FEW_ITEMS, GROUP_THREADS, LARGEST_TEAM, LEAST_TEAM, LONG_ROW_CHUNKS, LONGEST_SHORT_ROW, MOST_PASSES_EACH,
    RAGGED_PASSES_EACH, ROW_PASSES_EACH, TEAMS_IN_A_FOLD, WARP,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Team {
    /// Powers of two. Their product is a *chunk*: the passes that it runs at a time.
    pub threads: usize,
    pub each: usize,
}

/// The teams of a work-group.
#[derive(Debug, Clone, Copy)]
pub(super) struct Teams {
    pub usual: Team,
    /// The work-group as one team, and the length beyond which that takes a ragged row.
    pub long: Option<(Team, usize)>,
    pub tile: Tile,
}

impl Team {
    pub const ALONE: Self = Self { threads: 1, each: MOST_PASSES_EACH };

    /// The one that suits a job. Nothing says how long its loops are, but they mostly run over its rows or its tables.
    pub fn of(args: &Args<'_>) -> Self {
        let longest =
            |test: fn(&Operand) -> bool| args.operands.iter().filter(|it| test(it)).map(|it| it.whole).max();
        let [equal, ragged] = [longest(|it| it.access == Access::Row), longest(|it| it.companion.is_some())]
            .map(|values| values.map(|values| values / args.items.max(1)));
        let for_rows = match (equal, ragged) {
            (_, Some(mean)) if ragged >= equal => Self::over(mean, RAGGED_PASSES_EACH),
            (Some(len), _) if len > LONGEST_SHORT_ROW => {
                Self::over(len, ROW_PASSES_EACH[usize::from(len > WARP * ROW_PASSES_EACH[0])])
            }
            _ => Self::ALONE,
        };
        // Too few items to fill a device share their work, if they have enough.
        let work = equal.max(ragged).max(longest(Operand::is_table)).unwrap_or(usize::MAX);
        let fits =
            |&&(items, threads): &&(usize, usize)| args.items < items && work >= threads * RAGGED_PASSES_EACH;
        match FEW_ITEMS.iter().find(fits) {
            Some(&(_, threads)) if threads > for_rows.threads => Self { threads, each: RAGGED_PASSES_EACH },
            _ => for_rows,
        }
    }

    /// One for so many passes, with at most this many for each thread.
    fn over(passes: usize, most: usize) -> Self {
        let threads = passes.div_ceil(most).next_power_of_two().clamp(LEAST_TEAM, LARGEST_TEAM);
        Self { threads, each: passes.div_ceil(threads).next_power_of_two().min(most) }
    }

    pub fn chunk(self) -> usize {
        self.threads * self.each
    }

    /// Fits it to a device whose work-groups have at most `most` threads. `None` if that leaves each item to one.
    pub fn in_a_group(
        mut self,
        dialect: Dialect,
        most: usize,
        is_ragged: bool,
        is_folded: bool,
    ) -> Option<Teams> {
        let most = 1 << most.max(1).ilog2();
        if most < WARP {
            return None;
        }
        // In OpenCL only a whole work-group can wait for its threads.
        self = match (dialect, self.threads) {
            (Dialect::Cuda, threads) => Self { threads: threads.min(most), ..self },
            (_, ..=LEAST_TEAM) => Self::ALONE,
            (_, threads) => Self { threads: threads.clamp(WARP, GROUP_THREADS.min(most)), ..self },
        };
        let is_group = self.threads > if dialect == Dialect::Cuda { WARP } else { 1 };
        let group = if is_group { self.threads } else { GROUP_THREADS.min(most) };
        let whole = Self { threads: group, each: ROW_PASSES_EACH[0] };
        let long = (is_ragged && !is_group).then(|| (whole, group.max(LONG_ROW_CHUNKS * self.chunk())));
        let teams = (group / self.threads).max(if is_folded { TEAMS_IN_A_FOLD } else { 1 });
        (self.threads > 1 || long.is_some()).then_some(Teams {
            usual: self,
            long,
            tile: Tile { group, ..Tile::new(teams, 1) },
        })
    }
}

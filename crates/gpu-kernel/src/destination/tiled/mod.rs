//! The destinations that take results a *tile* at a time: scans, filters and sums of segments.
//!
//! A tile is a fixed number of neighbouring items. Pieces are cut between tiles, and a work-group runs one.
//!
//! Element `i` of a scan merges, from left to right, the largest nodes of a reduction's tree that make up the items
//! `0..=i`. That is Brent and Kung's scan. It does not depend on the size of a tile, so the *totals* of whole tiles can be
//! scanned as items are, which gives each tile its *carry*. A filter is a scan that counts the items that are kept.

mod chunks;
mod filter;
mod kept;
mod kinds;
mod levels;
mod look_back;
mod pack;
mod piece;
mod prefixes;
mod scan;
mod segments;
mod sweep;
mod tree;

pub(crate) use self::filter::{keep, split};
pub(crate) use self::kinds::{Carry, Step, Tiled, Tiler};
pub(crate) use self::look_back::look_back_bytes;
pub(crate) use self::piece::Piece;
use crate::entry::Entry;
use crate::lang::ir::Expr;
use crate::lang::ir::build::Callee;

impl Tiled {
    /// Adds it to an entry point whose threads have their `results` in these registers. The `functions` are those that
    /// its tiler defines.
    pub fn add_to(self, entry: &mut Entry<'_>, results: Expr, functions: &[Callee], status: Option<Expr>) {
        match (self.step, functions.first_chunk()) {
            (Step::Chunks { narrow, is_last, .. }, _) => {
                chunks::add_to(entry, results, functions[0], narrow, is_last)
            }
            (_, Some(&of_a_filter)) => kept::add_to(self, entry, results, of_a_filter),
            _ => prefixes::add_to(self, entry, results, functions[0], status),
        }
    }
}

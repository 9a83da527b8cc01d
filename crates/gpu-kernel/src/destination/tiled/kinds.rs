//! What is done with each tile, and with values of which type.

use std::any::{TypeId, type_name};

use super::piece::Piece;
use crate::error::Error;
use crate::lang::Define;
use crate::tuning::{LONGEST_CHUNK, LOOKING_BACK_TILES, RELAYED_TILE_BYTES, TILE_BYTES, TILE_ITEMS};

/// The arguments that each step lists are the task's [extras](crate::args::Args::extras).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Step {
    /// `(totals)`: each tile's node.
    Totals,
    /// `(carries?, out)`: what each item and those before it come to, or only those before it.
    Prefixes { carry: Carry, exclusive: bool },
    /// `(carries?, out)`: the values that are kept, side by side.
    Kept { carry: Carry },
    /// `(firsts, bounds, out, level, neutral)`: see `segments`. A tile that is crowded has many segments.
    Chunks { narrow: bool, is_last: bool, is_crowded: bool },
}

/// How a tile learns what the tiles before it come to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Carry {
    /// There is only one tile.
    None,
    /// From an array, which has it for each tile and for the end of each whole one.
    Given,
    /// From those tiles, as they run. The task has one worker, and on a device is one piece.
    LookBack,
}

/// Everything about such a destination that depends on its types.
#[derive(Debug)]
pub(crate) struct Tiler {
    pub(super) id: TypeId,
    pub path: fn() -> &'static str,
    /// The bytes of a value.
    pub size: usize,
    /// Whether merging any bytes is harmless, so that places beyond the last item need not be avoided.
    pub is_built_in: bool,
    /// What merges two nodes and, for a filter, what gives a result's count and its value.
    pub defines: &'static [Define],
    pub run: unsafe fn(Piece<'_>, Step, usize) -> Result<(), Error>,
}

impl Tiler {
    /// One that `Name` tells from all others.
    pub(super) const fn named<Name: 'static>(
        size: usize,
        defines: &'static [Define],
        run: unsafe fn(Piece<'_>, Step, usize) -> Result<(), Error>,
    ) -> Self {
        Self { id: TypeId::of::<Name>(), path: type_name::<Name>, size, is_built_in: true, defines, run }
    }

    /// The places of a tile: a power of two.
    pub fn places(&self) -> usize {
        1 << (TILE_BYTES / self.size.max(1)).clamp(TILE_ITEMS[0], TILE_ITEMS[1]).ilog2()
    }
}

impl PartialEq for Tiler {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for Tiler {}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Tiled {
    pub tiler: &'static Tiler,
    pub step: Step,
}

impl Tiled {
    pub fn carry(self) -> Carry {
        match self.step {
            Step::Prefixes { carry, .. } | Step::Kept { carry } => carry,
            _ => Carry::None,
        }
    }

    /// The bytes of what the piece with the last item gives: all items merged, or the number that were kept.
    pub fn total_size(self) -> Option<usize> {
        match self.step {
            Step::Prefixes { .. } => Some(self.tiler.size),
            Step::Kept { .. } => Some(size_of::<usize>()),
            _ => None,
        }
    }

    /// The bytes of a node in a tile. A filter's are counts.
    pub fn node_size(self) -> usize {
        if self.tiler.defines.len() > 1 { size_of::<u32>() } else { self.tiler.size }
    }

    /// How many of the next tile's items a tile runs too.
    pub fn overlap(self) -> usize {
        if matches!(self.step, Step::Chunks { .. }) { chunk_in(self.tiler.places()) } else { 0 }
    }

    /// The places of a tile. Those that look back are on one device, where they may have another size.
    pub fn places(self) -> usize {
        self.tiler.places() * if self.carry() == Carry::LookBack { LOOKING_BACK_TILES } else { 1 }
    }

    /// The same on the CPU.
    pub fn places_on_host(self) -> usize {
        match self.carry() {
            Carry::LookBack => 1 << (RELAYED_TILE_BYTES / self.tiler.size.max(size_of::<u32>())).ilog2(),
            _ => self.places(),
        }
    }

    /// The items from one tile to the next.
    pub fn stride(self) -> usize {
        self.places() - self.overlap()
    }
}

/// The most values of a chunk, in a tile of so many places.
pub(super) fn chunk_in(places: usize) -> usize {
    LONGEST_CHUNK.min(places / 8)
}

//! Passes a tile's short rows and wide elements through work-group memory.
//!
//! If each thread reached its own in the array, neighbouring threads would touch places that lie far apart. So the work-group
//! copies all of them together, and a thread uses its own in the copy.

use super::layout::{HeaderFields, Tile, thread};
use super::parts::{Entry, Item, Passing};
use crate::lang::ir::build::{Builder, Term, U32, U64};
use crate::lang::ir::{Expr, Primitive, Ty};
use crate::tuning::WARP;

/// From one staged row of this length to the next. Being odd, it keeps threads on different banks.
pub(crate) fn staged_pitch(len: usize) -> usize {
    len | 1
}

#[derive(Clone)]
struct Staging {
    array: Expr,
    copy: Expr,
    /// The elements of both that an item has, and the distance between items in the copy.
    len: usize,
    pitch: usize,
    tile: Tile,
    launch: HeaderFields,
}

fn place(tile: Tile, item: &Item) -> Expr {
    tile.place(&item.owner) + &item.number * WARP
}

/// Gives what points at an item's row, of `len` elements.
pub(crate) fn stage_rows(
    entry: &mut Entry<'_>,
    array: Expr,
    len: usize,
    passing: &Passing,
) -> impl Fn(&Item) -> Expr + use<> {
    let (tile, pitch) = (entry.tile, staged_pitch(len));
    let copy = entry.local("rows", array.ty, tile.items() * pitch);
    Staging { array, copy: copy.clone(), len, pitch, tile, launch: entry.launch.clone() }.add_to(
        entry,
        passing.reads,
        passing.writes,
    );
    move |item| copy.advanced(place(tile, item) * pitch)
}

/// Gives where to store an item's element.
pub(crate) fn stage_stores(
    entry: &mut Entry<'_>,
    array: Expr,
    passing: &Passing,
) -> impl Fn(&Item) -> Expr + use<> {
    let (tile, len) = (entry.tile, array.ty.layout(&entry.module.program.aggregates).0 / size_of::<u32>());
    let elements = entry.local("stored", array.ty, tile.items());
    let [array, copy] = [array, elements.clone()].map(|it| Primitive::Words.of([it], U32));
    if passing.reads {
        // One thread stores what another has loaded, which a barrier for work-group memory does not order.
        entry.after_tile.push(Box::new(move |code, _| {
            code.perform(Primitive::Sync.of([tile.threads.of(U32)], Ty::Unit))
        }));
    }
    Staging { array, copy, len, pitch: len, tile, launch: entry.launch.clone() }.add_to(entry, false, true);
    move |item| elements.at(place(tile, item))
}

impl Staging {
    fn add_to(self, entry: &mut Entry<'_>, reads: bool, writes: bool) {
        let this = self.clone();
        if reads {
            entry.before_tile.push(Box::new(move |code, index| {
                this.each(code, index, |code, in_array, in_copy| code.store(&in_copy, in_array));
            }));
        }
        if writes {
            entry.after_tile.push(Box::new(move |code, index| {
                code.barrier();
                self.each(code, index, |code, in_array, in_copy| code.store(&in_array, in_copy));
            }));
        }
    }

    /// Deals the elements of tile `index` to the threads, and gives `copy` the two places of each.
    fn each(&self, code: &mut Builder, index: &Expr, copy: impl Fn(&mut Builder, Expr, Expr)) {
        let (items, threads) = (self.tile.items(), self.tile.threads);
        let first = code.bind("first", index.cast(U64) * (items * self.len) + thread().cast(U64));
        let count = code.bind("count", (&self.launch.count - index * items).least(items) * self.len);
        let one = |code: &mut Builder, step: Expr| {
            let at = code.bind("at", thread() + &step);
            let padded = &at + &at / self.len * (self.pitch - self.len);
            copy(code, self.array.at(&first + step.cast(U64)), self.copy.at(padded));
        };
        let steps = self.tile.each * self.len;
        code.branch(
            count.is(items * self.len),
            |code| code.count("k", steps, true, |code, k| one(code, k * threads)),
            |code| {
                code.count("k", steps, false, |code, k| {
                    code.when((thread() + k * threads).below(&count), |code| one(code, k * threads));
                });
            },
        );
    }
}

//! An array that a destination or a custom kernel uses tile by tile. It is an operand, but no parameter of a Rust kernel.

use std::ops::Range;

use super::kind::{Argument, Kind, Launch};
use crate::args::{Footprint, Share};
use crate::error::Error;

pub(super) struct ShareKind;

impl Kind for ShareKind {
    fn footprint(&self, arg: Argument<'_>, Range { start, end }: Range<usize>) -> Footprint {
        let len = arg.operand().whole;
        let [start, end] = match arg.operand().share.as_deref().expect("this kind is that of shares") {
            Share::Items => [start, if end == arg.args.items { len } else { end }],
            Share::Tiles { tile, from, extra } => [from + start / tile, from + end.div_ceil(*tile) + extra],
            Share::Runs { items, each } => [start / items * each, end.div_ceil(*items) * each],
            Share::Listed { tile, starts, margin } => {
                [starts[start / tile].saturating_sub(*margin), starts[end.div_ceil(*tile)] + margin]
            }
        };
        (start.min(len)..end.min(len)).into()
    }

    /// Passes the footprint, and its start and length.
    fn pass<'t>(&self, arg: Argument<'t>, launch: &mut Launch<'t, '_>) -> Result<(), Error> {
        let Footprint { first, count } = self.footprint(arg, launch.items.clone());
        launch.array(self, arg)?;
        launch.word(first);
        launch.word(count);
        Ok(())
    }
}

//! The array of one element that `.store(..)` names. It is an operand, but no parameter.
//!
//! Only a piece that has all items knows the result, and it stores that where it runs. Otherwise the host merges the
//! pieces' shares, and stores the result by a job of its own.

use std::ops::Range;

use super::kind::{Argument, Kind};
use crate::args::Footprint;
use crate::entry::LONGEST_LAUNCH;
use crate::tuning::LARGEST_STORED_RESULT;

pub(super) struct TotalKind;

impl Kind for TotalKind {
    fn footprint(&self, arg: Argument<'_>, items: Range<usize>) -> Footprint {
        let is_one_launch =
            (1..=LONGEST_LAUNCH).contains(&items.len()) && arg.operand().size <= LARGEST_STORED_RESULT;
        (0..usize::from(items.len() == arg.args.items && is_one_launch)).into()
    }
}

//! The loop that merges neighbouring results as it makes them, for a reduction of a light kernel with wide results.

use std::hint::black_box;
use std::mem::MaybeUninit;
use std::ops::Range;

use super::isa::Supported;
use super::stack;
use crate::abi::Frame;
use crate::lang::kernel::{ItemLoop, Kernel};
use crate::lang::lanes::{Group, Lanes, Mask};
use crate::lang::params::{At, Index, Zone};
use crate::lang::profile::Loops;
use crate::lang::status::Status;
use crate::lang::trace::Passes;
use crate::tuning::{
    HEAVIEST_MERGED_AT_ONCE, ITEMS_MERGED_AT_ONCE, LANES, LARGEST_MERGED_IN_LANES, LEAST_MERGED_AT_ONCE,
    WIDEST_IN_LANES,
};

struct Merging<'a, T, F, G> {
    nodes: &'a mut [MaybeUninit<T>],
    merge: F,
    meanwhile: G,
}

/// Fills each of `nodes` from [`ITEMS_MERGED_AT_ONCE`] items, from `first` on, and tells `meanwhile` of the items as it goes.
/// The nodes are a multiple of [`LANES`]. It returns `false`, having changed nothing else, if an item failed or the kernel
/// does not suit this loop.
///
/// # Safety
///
/// As for [`Kernel::run`] of those items.
#[inline]
pub(crate) unsafe fn run_merging<K: Kernel>(
    frame: &Frame<'_>,
    first: usize,
    nodes: &mut [MaybeUninit<K::Returned>],
    merge: impl Fn(K::Returned, K::Returned) -> K::Returned,
    meanwhile: impl FnMut(usize),
) -> bool {
    let suits = const {
        let (profile, size) = (K::PROFILE, size_of::<K::Returned>());
        let is_plain =
            !(K::WRITES || profile.positions || profile.windows || matches!(profile.loops, Loops::Yes));
        is_plain
            && profile.weight <= HEAVIEST_MERGED_AT_ONCE
            && size >= LEAST_MERGED_AT_ONCE
            && size <= WIDEST_IN_LANES
    };
    if suits {
        let is_light = stack::measured::<K>()
            .is_ok_and(|it| it.is_light && it.passes == Passes::None && stack::own_stack(it).is_none());
        let items = first..first + nodes.len() * ITEMS_MERGED_AT_ONCE;
        // SAFETY: the caller's promise is the same.
        is_light
            && !Supported::current(K::PROFILE.debug).is_scalar()
            && !frame.is_mapped
            && !frame.has_ragged_rows()
            && unsafe { K::run(frame, items, Merging { nodes, merge, meanwhile }) }
    } else {
        false
    }
}

impl<K: Kernel, F: Fn(K::Returned, K::Returned) -> K::Returned, G: FnMut(usize)> ItemLoop<K>
    for Merging<'_, K::Returned, F, G>
{
    type Outcome = bool;

    #[inline]
    unsafe fn over(
        self,
        frame: &Frame<'_>,
        items: Range<usize>,
        item: impl Fn(&Status, At) -> K::Returned + Copy,
        _: impl Fn(&Status, At, &Mask) -> Lanes<K::Returned> + Copy,
    ) -> bool {
        const { assert!(ITEMS_MERGED_AT_ONCE == 8) };
        let (Self { nodes, merge, mut meanwhile }, flat, extent) = (self, items.start, frame.domain);
        Supported::current(false).run(
            nodes,
            #[inline(always)]
            move |nodes| {
                let first = At { index: Index { flat, axes: [flat, 0, 0], extent }, zone: Zone::Interior };
                // Once an item has passed, a compiler drops the checks that are the same for all.
                let cx = &Status::new(true);
                item(cx, first);
                if cx.failed() {
                    return false;
                }
                if const { size_of::<K::Returned>() <= LARGEST_MERGED_IN_LANES } {
                    in_lanes(
                        nodes,
                        #[inline(always)]
                        |offset| item(cx, first.ahead(offset)),
                        merge,
                        meanwhile,
                    );
                    return !cx.failed();
                }
                for (number, node) in nodes.iter_mut().enumerate() {
                    let at = first.ahead(number * ITEMS_MERGED_AT_ONCE);
                    let left = merge(
                        merge(item(cx, at), item(cx, at.ahead(1))),
                        merge(item(cx, at.ahead(2)), item(cx, at.ahead(3))),
                    );
                    let at = at.ahead(4);
                    let right = merge(
                        merge(item(cx, at), item(cx, at.ahead(1))),
                        merge(item(cx, at.ahead(2)), item(cx, at.ahead(3))),
                    );
                    node.write(merge(left, right));
                    meanwhile(ITEMS_MERGED_AT_ONCE);
                    // The parts of a result fill a vector, and vectors across nodes would be gathered.
                    black_box(());
                }
                !cx.failed()
            },
        )
    }
}

/// The same for results that fill little of a vector. Each part of them has a vector of its own, across items.
#[inline(always)]
fn in_lanes<T: Copy>(
    nodes: &mut [MaybeUninit<T>],
    item: impl Fn(usize) -> T,
    merge: impl Fn(T, T) -> T,
    mut meanwhile: impl FnMut(usize),
) {
    assert!(nodes.len().is_multiple_of(LANES));
    // SAFETY: a level is read only once both of its halves have been filled.
    let group = unsafe { Group::new() };
    // In one array, a compiler would fear that the levels overlap.
    let (mut ones, mut twos, mut fours, mut eights) =
        (group.lanes(), group.lanes(), group.lanes(), group.lanes());
    // Loops of a length that it knows would be unrolled before they could be vectorised.
    let lanes = black_box(LANES).min(LANES);
    for (number, nodes) in nodes.chunks_exact_mut(LANES).enumerate() {
        for run in 0..ITEMS_MERGED_AT_ONCE {
            meanwhile(LANES);
            for lane in 0..lanes {
                ones.set(lane, item((number * ITEMS_MERGED_AT_ONCE + run) * LANES + lane));
            }
            halve(&ones, &mut twos, run % 2, &merge);
            if run % 2 == 1 {
                halve(&twos, &mut fours, run / 2 % 2, &merge);
            }
            if run % 4 == 3 {
                halve(&fours, &mut eights, run / 4, &merge);
            }
        }
        for (lane, node) in nodes[..lanes].iter_mut().enumerate() {
            node.write(eights.get(lane));
        }
    }
}

/// Merges the pairs of `from` into one `half` of `to`, from 0.
#[inline(always)]
fn halve<T: Copy>(from: &Lanes<T>, to: &mut Lanes<T>, half: usize, merge: impl Fn(T, T) -> T) {
    for lane in 0..LANES / 2 {
        to.set(half * LANES / 2 + lane, merge(from.get(2 * lane), from.get(2 * lane + 1)));
    }
}

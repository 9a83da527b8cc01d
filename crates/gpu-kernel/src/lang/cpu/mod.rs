//! The loops that run a range of items on one thread.
//!
//! There are three. The *exact* loop runs one item after another and stops at the first failure. The
//! *straight* loop is for kernels that vectorise as they stand: across items, or along a row. The loop *in lanes*
//! takes a group of items through the kernel's loops together, or through the parts of a long kernel. The last two only
//! notice that an item failed, or met a `#[cold]` helper; they keep none of its writes, and hand it to the exact loop.

mod isa;
mod merging;
pub(super) mod passes;
mod runs;
mod stack;
mod tree;

use std::mem::MaybeUninit;
use std::ops::Range;

pub use self::isa::CpuLoop;
use self::isa::Supported;
pub(crate) use self::merging::run_merging;
use self::runs::Runs;
pub(crate) use self::stack::{passes_of, reaches};
pub(crate) use self::tree::{Block, in_pairs};
use super::kernel::{ItemLoop, Kernel};
use super::lanes::{Lanes, Mask};
use super::params::{At, Index, Zone};
use super::profile::{Loops, Profile};
use super::status::Status;
use super::trace::Passes;
use crate::abi::{Fault, Frame};
use crate::tuning::{
    LANES, LONGEST_ROW_IN_LANES, MATH_BLOCK_ITEMS, STRAIGHT_BLOCK_ITEMS, VECTOR_LANES, WIDEST_IN_LANES,
};

type Out<T> = [MaybeUninit<T>];

/// Writes the result of item `i` to place `i - items.start`, or gives the lowest failing item. Whoever runs it vouches that
/// the places are aligned and there, and overlap no argument.
pub(crate) struct Storing<T>(pub *mut T);

impl<K: Kernel> ItemLoop<K> for Storing<K::Returned> {
    type Outcome = Result<(), Fault>;

    #[inline]
    unsafe fn over(
        self,
        frame: &Frame<'_>,
        items: Range<usize>,
        item: impl Fn(&Status, At) -> K::Returned + Copy,
        group: impl Fn(&Status, At, &Mask) -> Lanes<K::Returned> + Copy,
    ) -> Self::Outcome {
        let out = self.0;
        let out =
            if size_of::<K::Returned>() == 0 || items.is_empty() { std::ptr::dangling_mut() } else { out };
        // SAFETY: the caller vouches for `out`, and a slice of no bytes needs only an aligned address.
        let out: &mut Out<K::Returned> = unsafe { std::slice::from_raw_parts_mut(out.cast(), items.len()) };
        let way = Supported::current(K::PROFILE.debug);
        // SAFETY: the caller vouches for the frame.
        let mut runs = unsafe { Runs::new(frame, items.clone(), &K::PROFILE) };
        let no_stack = |cause| Fault { item: items.start, cause };
        let room = stack::measured::<K>().map_err(no_stack)?;
        let has_short_rows = !K::PROFILE.rows || frame.args.iter().all(|arg| arg.row <= LONGEST_ROW_IN_LANES);
        let has_loops = K::PROFILE.loops == Loops::Yes || room.loops;
        let suits_lanes = (has_loops || K::PROFILE.is_cut) && has_short_rows && !room.is_scalar;
        let can_try_passes = room.passes == Passes::Independent && !way.is_scalar();
        let is_exact = way.is_scalar()
            || !stack::fits_lanes(room)
            || room.passes != Passes::None
            || K::PROFILE.rows && frame.has_ragged_rows();
        let mut loops = || {
            while let Some((index, interior, len)) = runs.next_run() {
                let out = &mut out[index.flat - items.start..][..len];
                if const { K::PROFILE.windows } && !interior && !frame.is_mapped {
                    exact::<true, _>(way, index, out, &item, can_try_passes)?;
                } else if is_exact || !interior {
                    exact::<false, _>(way, index, out, &item, can_try_passes)?;
                } else if const { has_lanes(&K::PROFILE) } && suits_lanes {
                    way.run(
                        out,
                        #[inline(always)]
                        move |out| in_lanes::<K>(way, frame, index, out, item, group),
                    )?;
                } else if const { !has_straight(&K::PROFILE) }
                    || room.updates_rows
                    || has_loops && room.is_scalar
                {
                    exact::<false, _>(way, index, out, &item, false)?;
                } else {
                    way.run(
                        out,
                        #[inline(always)]
                        move |out| straight::<K>(way, frame, index, out, item),
                    )?;
                }
            }
            Ok(())
        };
        match stack::own_stack(room) {
            // SAFETY: a kernel's items run on any thread.
            Some(bytes) => unsafe { stack::run_on(bytes, &mut loops) }.map_err(no_stack)?,
            None => loops(),
        }
    }
}

const fn has_lanes(profile: &Profile) -> bool {
    (profile.loops.are_possible() || profile.is_cut)
        && !profile.writes_rows
        && profile.widest <= WIDEST_IN_LANES
}

/// What is added to bins cannot be taken back, and would not vectorise.
const fn has_straight(profile: &Profile) -> bool {
    !profile.bins && (profile.rows || !has_lanes(profile) || !matches!(profile.loops, Loops::Yes))
}

/// Runs a helper that is not inlined. Its code is there once for each instruction set, however many call it.
#[inline(never)]
pub fn apart<R>(helper: impl FnOnce() -> R) -> R {
    Supported::current(false).run(
        &mut [(); 0],
        #[inline(always)]
        move |_| helper(),
    )
}

/// The edges of a stencil run about twice as fast in a loop that knows that they have no mapping.
#[inline(never)]
fn exact<const IS_UNMAPPED: bool, T>(
    way: Supported,
    index: Index,
    out: &mut Out<T>,
    item: &(impl Fn(&Status, At) -> T + Copy),
    can_try_passes: bool,
) -> Result<(), Fault> {
    way.run(
        out,
        #[inline(always)]
        move |out| {
            // A copy of its own cannot be changed by a store, so its parts stay in registers.
            let item = *item;
            for (offset, out) in out.iter_mut().enumerate() {
                let cx = &Status::exact().trying_passes(can_try_passes);
                let at =
                    At { index, zone: if IS_UNMAPPED { Zone::Unmapped } else { Zone::Any } }.ahead(offset);
                out.write(cx.result(item(cx, at)).map_err(|cause| Fault { item: at.index.flat, cause })?);
            }
            Ok(())
        },
    )
}

#[inline(always)]
fn straight<K: Kernel>(
    way: Supported,
    frame: &Frame<'_>,
    index: Index,
    out: &mut Out<K::Returned>,
    item: impl Fn(&Status, At) -> K::Returned + Copy,
) -> Result<(), Fault> {
    let (mut at, mut failed) = (At { index, zone: Zone::Interior }, [false; STRAIGHT_BLOCK_ITEMS]);
    let looks_ahead = const { K::PROFILE.has_much_math } && !frame.inputs.is_empty();
    for out in out.chunks_mut(if looks_ahead { MATH_BLOCK_ITEMS } else { STRAIGHT_BLOCK_ITEMS }) {
        if looks_ahead {
            frame.look_ahead(at.index.flat, MATH_BLOCK_ITEMS);
        }
        // Once an item has passed, a compiler drops the checks that are the same for all, as those of short rows are.
        let mut any = const { K::PROFILE.rows && !K::WRITES && !matches!(K::PROFILE.loops, Loops::Yes) } && {
            let cx = &Status::new(true);
            item(cx, at);
            cx.failed()
        };
        if any {
            failed.fill(true);
        } else {
            for offset in 0..out.len().min(STRAIGHT_BLOCK_ITEMS) {
                // What it writes to a row stays, so then only a true failure, which ends the job, may retry.
                let cx = &Status::new(!K::PROFILE.writes_rows);
                out[offset].write(item(cx, at.ahead(offset)));
                failed[offset] = cx.failed();
                any |= cx.failed();
            }
        }
        if any {
            for offset in (0..out.len()).filter(|&offset| failed[offset]) {
                // If `out` were passed on, a compiler would fear that what an item gathers could be in it.
                let mut result = [MaybeUninit::uninit()];
                exact::<false, _>(way, at.ahead(offset).index, &mut result, &{ item }, false)?;
                [out[offset]] = result;
            }
        }
        at = at.ahead(out.len());
    }
    Ok(())
}

#[inline(always)]
fn in_lanes<K: Kernel>(
    way: Supported,
    frame: &Frame<'_>,
    index: Index,
    out: &mut Out<K::Returned>,
    item: impl Fn(&Status, At) -> K::Returned + Copy,
    group: impl Fn(&Status, At, &Mask) -> Lanes<K::Returned>,
) -> Result<(), Fault> {
    let mut done = 0;
    while done < out.len() {
        let mut len = LANES.min(out.len() - done);
        // Lanes that do not fill a vector run one by one, so it is quicker to run some items again.
        if !K::WRITES && out.len() > VECTOR_LANES {
            len = len.next_multiple_of(VECTOR_LANES).min(out.len() / VECTOR_LANES * VECTOR_LANES);
        }
        let start = done.min(out.len() - len);
        let (at, out) = (At { index, zone: Zone::Interior }.ahead(start), &mut out[start..][..len]);
        if const { K::PROFILE.has_much_math } {
            frame.look_ahead(at.index.flat, LANES);
        }
        // Bins would be added to twice, so with them only a true failure, which ends the job, may retry.
        let cx = &Status::new(!K::PROFILE.bins);
        let results = group(cx, at, &Mask::new(out.len()));
        if cx.failed() {
            exact::<false, _>(way, at.index, out, &{ item }, false)?;
        } else {
            for lane in 0..out.len().min(LANES) {
                out[lane].write(results.get(lane));
            }
        }
        done = start + len;
    }
    Ok(())
}

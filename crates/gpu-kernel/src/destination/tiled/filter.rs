//! Filters on the CPU, and what device code needs to know of an `Option`.

use std::any::{TypeId, type_name};
use std::hint::{black_box, select_unpredictable};
use std::ops::Range;

use bytemuck::Pod;
use gpu_kernel_macros::kernel;

use super::super::ahead::Ahead;
use super::kinds::{Carry, Step, Tiler};
use super::piece::Piece;
use crate::abi::{Fault, Frame};
use crate::args::Code;
use crate::entry::launches;
use crate::error::Error;
use crate::lang::private::{FunctionId, Op, Tracer, Val, ops};
use crate::lang::{Block, Passes, Sum, apart, define_merge};
use crate::tuning::SWEEP_RADIX;

impl Tiler {
    /// That of the filters of `Option<T>`.
    pub fn filter<T: Pod>() -> &'static Self {
        const {
            &Self::named::<Option<T>>(
                size_of::<T>(),
                &[define_merge::<Sum, u32>, count::<T>, value::<T>],
                run::<T>,
            )
        }
    }
}

/// # Safety
///
/// The kernel returns an `Option<T>`. The totals and the carries are `usize`, and the output is `T`.
unsafe fn run<T: Pod>(mut piece: Piece<'_>, step: Step, tile: usize) -> Result<(), Error> {
    let is_given = step == Step::Kept { carry: Carry::Given };
    let (mut block, mut kept) = (Box::new_uninit(), Vec::new());
    let room = Block::places(&mut block);
    kept.resize(if step == Step::Totals { 0 } else { tile.min(piece.items.len()) }, T::zeroed());
    // SAFETY: that is the step's first array.
    let carries = is_given.then(|| unsafe { piece.array::<usize>(0) });
    let mut next = carries.map_or(0, |carries| carries.get(piece.items.start / tile));
    let ahead = piece.ahead();
    for items in launches(piece.items.clone(), tile) {
        let mut count = 0;
        for part in launches(items.clone(), room.len()) {
            let ahead = ahead.skip(part.end);
            // SAFETY: the caller vouches for the type.
            let results: &[Option<T>] = unsafe { piece.results(part, room) }?;
            count += match step {
                Step::Totals => apart(
                    #[inline(always)]
                    || results.iter().fold(0u32, |count, it| count + u32::from(it.is_some())) as usize,
                ),
                _ => pack(results, &mut kept[count..], ahead),
            };
        }
        // SAFETY: that is the step's last array, which it writes.
        unsafe {
            match step {
                Step::Totals => piece.array::<usize>(0).put(items.start / tile, &[count]),
                _ => piece.array::<T>(is_given.into()).put(next, &kept[..count]),
            }
        }
        next += count;
    }
    if step != Step::Totals {
        piece.end_with(next);
    }
    Ok(())
}

/// Puts the values at the start of `kept`, and gives their number. Nothing branches on whether a result has one.
fn pack<T: Pod>(results: &[Option<T>], kept: &mut [T], mut ahead: Ahead) -> usize {
    let (kept, zero, mut count) = (&mut kept[..results.len()], Some(T::zeroed()), 0);
    let zero = black_box(&zero);
    let mut put = |result: &Option<T>| {
        // SAFETY: the count is of the results before this one, and whichever is chosen has a value.
        unsafe {
            *kept.get_unchecked_mut(count) =
                select_unpredictable(result.is_some(), result, zero).unwrap_unchecked()
        };
        count += usize::from(result.is_some());
    };
    let (groups, rest) = results.as_chunks::<SWEEP_RADIX>();
    for group in groups {
        group.iter().for_each(&mut put);
        ahead.fetch(SWEEP_RADIX);
    }
    rest.iter().for_each(put);
    count
}

fn is_some<T: Pod>(cx: &Tracer, result: Val<Option<T>>) -> Val<bool> {
    result.parts(|it| it.is_some()).is(cx)
}

/// `Option<T> -> u32`.
fn count<T: Pod>(cx: &Tracer) -> FunctionId {
    cx.own_function::<u32>("count", |cx| {
        let result = cx.value_parameter::<Option<T>>("result", false);
        cx.give::<u32>(cx.apply1(Op::Cast, ops::cast, is_some(cx, cx.place(result))));
    })
}

/// `Option<T> -> T`, which is anything if there is none.
fn value<T: Pod>(cx: &Tracer) -> FunctionId {
    cx.own_function::<T>("value", |cx| {
        let result = cx.value_parameter::<Option<T>>("result", false);
        cx.give::<T>(cx.load(cx.variant_field(cx.place(result), 1, "0")));
    })
}

/// The link that follows a kernel whose results are stored before they are filtered. It takes an `Option<T>` and a
/// `&mut u8`, sets that to whether there is a value, and returns the value or zeros.
pub(crate) fn split<K: crate::lang::Kernel, T: Pod>() -> &'static Code {
    /// # Safety
    ///
    /// As for [`Kernel::run`](crate::Kernel). The flags have no mapping.
    unsafe fn run<T: Pod>(frame: &Frame<'_>, items: Range<usize>, out: *mut u8) -> Result<(), Fault> {
        let (results, flags) = (frame.args[0], frame.args[1]);
        for (at, item) in items.enumerate() {
            // SAFETY: the link before has returned a result for each item, which also has a flag and room for a value.
            unsafe {
                let result = results.ptr.cast::<Option<T>>().add(item - results.first).read();
                flags.ptr.add(item - flags.first).write(result.is_some().into());
                out.cast::<T>().add(at).write(result.unwrap_or(T::zeroed()));
            }
        }
        Ok(())
    }

    fn define<T: Pod>(cx: &Tracer) -> FunctionId {
        cx.own_function::<T>("split", |cx| {
            let (result, flag) =
                (cx.value_parameter::<Option<T>>("result", false), cx.lent_parameter::<u8>("flag"));
            let value = cx.declare::<T>("value");
            cx.store(cx.apply1(Op::Cast, ops::cast, is_some(cx, cx.place(result))), cx.place(flag));
            cx.begin_if(is_some(cx, cx.place(result)));
            cx.store(cx.load(cx.variant_field(cx.place(result), 1, "0")), cx.place(value));
            cx.begin_else();
            cx.end();
            cx.give(cx.load(cx.place(value)));
        })
    }

    const {
        &Code {
            name: K::NAME,
            id: TypeId::of::<(K, Option<T>)>(),
            path: type_name::<(K, Option<T>)>,
            hash: 0,
            fast: K::PROFILE.fast,
            is_costly: false,
            passes: || Passes::None,
            output_size: size_of::<T>(),
            output_align: align_of::<T>(),
            run: run::<T>,
            define: define::<T>,
        }
    }
}

/// Gives back what [`split`] stored.
#[kernel]
pub(crate) fn keep<T: Pod>(flag: &u8, value: &T) -> Option<T> {
    (*flag != 0).then_some(*value)
}

//! Filters on the CPU, and what device code needs to know of an `Option`.

use std::any::{TypeId, type_name};
use std::ops::Range;

use bytemuck::Pod;
use gpu_kernel_macros::kernel;

use super::kinds::{Carry, Step, Tiler};
use super::pack::pack;
use super::piece::{Piece, with_room};
use crate::abi::{Fault, Frame};
use crate::args::Code;
use crate::entry::launches;
use crate::error::Error;
use crate::lang::private::{FunctionId, Op, Tracer, Val, ops};
use crate::lang::{Block, Passes, Sum, apart, define_merge};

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
    let mut tiles = launches(piece.items.clone(), tile);
    // SAFETY: the caller vouches for the types, and the step writes its last array. Pieces that look back share one footprint
    // in that, but each writes no more than the places that the relay gave its tile.
    unsafe {
        if step == Step::Totals {
            let totals = piece.array::<usize>(0);
            return tiles.try_for_each(|items| {
                kept_of::<T>(&mut piece, items.clone(), None)
                    .map(|count| drop(totals.put(items.start / tile, &[count])))
            });
        }
        let is_given = step == Step::Kept { carry: Carry::Given };
        let (args, out) = (piece.args, piece.array::<T>(is_given.into()));
        with_room(tile.min(piece.items.len()), 0, |kept| {
            for items in tiles {
                let (number, count) = (items.start / tile, kept_of(&mut piece, items.clone(), Some(kept))?);
                let places = if let Some(relay) = &args.relay {
                    let add = |left: usize, right| Ok(left + right);
                    let count_of = |other| kept_of::<T>(&mut piece, other * tile..(other + 1) * tile, None);
                    relay.carry(number, add, count_of)?.unwrap_or(0)..relay.end(number, count, add)?
                } else {
                    let start = if is_given { piece.array::<usize>(0).get(number) } else { 0 };
                    start..start + count
                };
                out.put(places.start, &kept[..count.min(places.len())]);
                if items.end == args.items {
                    piece.end_with(places.end);
                }
            }
            Ok(())
        })
    }
}

/// Counts the values that some items keep, and puts them at the start of `kept`, if there is that.
///
/// # Safety
///
/// The kernel returns an `Option<T>`, and the items' footprints are held.
unsafe fn kept_of<T: Pod>(
    piece: &mut Piece<'_>,
    items: Range<usize>,
    mut kept: Option<&mut [T]>,
) -> Result<usize, Error> {
    let (mut block, mut count, ahead) = (Box::new_uninit(), 0, piece.ahead());
    let room = Block::places(&mut block);
    for part in launches(items, room.len()) {
        let ahead = ahead.skip(part.end);
        // SAFETY: the caller's promise is the same.
        let results: &[Option<T>] = unsafe { piece.results(part, room) }?;
        count += match &mut kept {
            Some(kept) => pack(results, &mut kept[count..], ahead),
            None => apart(
                #[inline(always)]
                || results.iter().fold(0u32, |count, it| count + u32::from(it.is_some())) as usize,
            ),
        };
    }
    Ok(count)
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
            is_straight: true,
            has_much_math: false,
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

//! Scans on the CPU.

use std::any::TypeId;
use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::Pod;

use super::super::behind::Behind;
use super::super::reduction::Reduce;
use super::kinds::{Carry, Step, Tiler};
use super::levels::{sweep_down, sweep_up};
use super::piece::{Piece, with_room};
use crate::ahead::Ahead;
use crate::entry::launches;
use crate::error::Error;
use crate::lang::apart;

impl Tiler {
    /// That of the scans that merge as `Q` does.
    pub fn scan<T: Pod, Q: Reduce<Node = T, Result = T>>() -> &'static Self {
        const {
            &Self {
                is_built_in: Q::IS_BUILT_IN,
                ..Self::named::<(Q, TypeId)>(size_of::<T>(), &[Q::DEFINE], run::<T, Q>)
            }
        }
    }
}

/// # Safety
///
/// The kernel returns a `T`, and the step's arrays hold those.
unsafe fn run<T: Pod, Q: Reduce<Node = T, Result = T>>(
    mut piece: Piece<'_>,
    step: Step,
    tile: usize,
) -> Result<(), Error> {
    let (len, part) = (tile.min(piece.items.len()), Tiler::scan::<T, Q>().places());
    with_room::<T, _>(1 + 2 * len + 2 * (len / part), 1, |room| {
        let (values, room) = room.split_at_mut(1 + len);
        let (nodes, totals) = room.split_at_mut(len);
        let (mut tiles, mut merged) =
            (Tiles::<T, Q> { tile, part, values, nodes, totals, merge: PhantomData }, Ok(()));
        for items in launches(piece.items.clone(), tile) {
            // A failing item outranks a failing merge wherever the job was cut, so the items go on after one.
            // SAFETY: the caller vouches for the types.
            unsafe {
                let total = tiles.rise(&mut piece, items.clone(), step)?;
                merged = merged.and_then(|()| tiles.finish(&mut piece, items, step, total?));
            }
        }
        merged
    })
}

/// The room for one tile at a time. It is taken in *parts* that fit the first-level cache.
struct Tiles<'a, T, Q> {
    tile: usize,
    part: usize,
    /// A carry comes first, so that an exclusive scan is the same values from one place earlier.
    values: &'a mut [T],
    /// The tree of each part.
    nodes: &'a mut [T],
    /// The total of each whole part, and then the tree of those.
    totals: &'a mut [T],
    merge: PhantomData<Q>,
}

impl<T: Pod, Q: Reduce<Node = T, Result = T>> Tiles<'_, T, Q> {
    /// Runs a tile's items, and gives its total if it is whole. The inner error is that of a merge.
    ///
    /// # Safety
    ///
    /// The kernel returns a `T`, and the items' footprints are held.
    unsafe fn rise(
        &mut self,
        piece: &mut Piece<'_>,
        items: Range<usize>,
        step: Step,
    ) -> Result<Result<Option<T>, Error>, Error> {
        let (totals, above) = self.totals.split_at_mut(items.len() / self.part);
        let parts = self.values[1..=items.len()].chunks_mut(self.part).zip(self.nodes.chunks_mut(self.part));
        let (mut merged, ahead) = (Ok(()), piece.ahead());
        for (number, (values, nodes)) in parts.enumerate() {
            let first = items.start + number * self.part;
            // SAFETY: the caller's promise is the same.
            unsafe { piece.fill(first, values) }?;
            if step == Step::Totals && values.len() < self.part {
                break;
            }
            let ahead = ahead.skip(first + self.part);
            merged = merged.and_then(|()| {
                let top = match step {
                    Step::Totals => apart(
                        #[inline(always)]
                        || Q::fold(values, first, ahead),
                    ),
                    _ => sweep_up::<T, Q>(values, nodes, ahead),
                }?;
                totals.get_mut(number).into_iter().for_each(|total| *total = top);
                Ok(())
            });
        }
        let top = merged.and_then(|()| {
            (!totals.is_empty()).then(|| sweep_up::<T, Q>(totals, above, Ahead::NONE)).transpose()
        });
        Ok(top.map(|top| top.filter(|_| items.len() == self.tile)).map_err(|cause| piece.merge_failed(cause)))
    }

    /// Takes the rest of the step for that tile.
    ///
    /// # Safety
    ///
    /// As for [`run`].
    unsafe fn finish(
        &mut self,
        piece: &mut Piece<'_>,
        items: Range<usize>,
        step: Step,
        total: Option<T>,
    ) -> Result<(), Error> {
        let number = items.start / self.tile;
        let Step::Prefixes { carry: how, exclusive } = step else {
            // SAFETY: that is the step's array, which it writes.
            unsafe { piece.array(0).put(number, total.as_slice()) };
            return Ok(());
        };
        // SAFETY: the caller vouches for the types, and that is the step's last array.
        let ([mut carry, end], out) =
            unsafe { (self.ends(piece, how, number, total)?, piece.array((how == Carry::Given).into())) };
        let (totals, above) = self.totals.split_at_mut(items.len() / self.part);
        if !totals.is_empty() {
            sweep_down::<T, Q>(totals, above, [carry, end], Behind::NONE)
                .map_err(|cause| piece.merge_failed(cause))?;
        }
        self.values[0] = carry.unwrap_or(T::zeroed());
        // Each part's prefixes go out while the next is swept.
        let (shift, mut unsent) = (usize::from(!exclusive), 0..0);
        for (number, part) in launches(0..items.len(), self.part).enumerate() {
            let ((done, values), end) =
                (self.values.split_at_mut(1 + part.start), totals.get(number).copied());
            // SAFETY: the step writes that array.
            let behind = unsafe { out.put(items.start + unsent.start, &done[shift..][unsent]) };
            sweep_down::<T, Q>(
                &mut values[..part.len()],
                &mut self.nodes[part.clone()],
                [carry, end],
                behind,
            )
            .map_err(|cause| piece.merge_failed(cause))?;
            (carry, unsent) = (end, part);
        }
        // Only the last item has a place for the total after its own.
        if items.end == piece.args.items {
            piece.end_with(self.values[items.len()]);
            unsent.end += usize::from(exclusive);
        }
        // SAFETY: as above.
        unsafe { out.put(items.start + unsent.start, &self.values[shift..][unsent]) };
        Ok(())
    }

    /// What the tiles before one come to, if there are any, and the same with its own total, if it has that.
    ///
    /// # Safety
    ///
    /// As for [`run`].
    unsafe fn ends(
        &self,
        piece: &mut Piece<'_>,
        carry: Carry,
        number: usize,
        total: Option<T>,
    ) -> Result<[Option<T>; 2], Error> {
        if carry == Carry::Given {
            // SAFETY: that is the step's first array.
            let carries = unsafe { piece.array::<T>(0) };
            return Ok([(number > 0).then(|| carries.get(number)), total.map(|_| carries.get(number + 1))]);
        }
        let (Some(relay), kernel) = (&piece.args.relay, piece.kernel) else { return Ok([None, total]) };
        let failed = |cause| Error::Reduction { kernel: kernel.to_owned(), cause };
        let merge = |left, right| Q::merge(left, right).map_err(failed);
        let carry = relay.carry(number, merge, |other| {
            let (first, mut values) = (other * self.tile, vec![T::zeroed(); self.tile]);
            // SAFETY: the caller vouches for the type, and a task that looks back has all its inputs held.
            unsafe { piece.fill(first, &mut values) }?;
            apart(
                #[inline(always)]
                || Q::fold(&mut values, first, Ahead::NONE),
            )
            .map_err(failed)
        })?;
        Ok([carry, total.map(|total| relay.end(number, total, merge)).transpose()?])
    }
}

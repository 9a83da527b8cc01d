//! Verify mode: runs some of a device's items again on the CPU, and names the first that differs.

use std::ops::Range;
use std::slice;

use gpu_kernel::runtime::{HostView, Partial};
use gpu_mem::Device;

use super::arrays::{Arrays, Hand};
use super::pipeline::Download;
use crate::array::Block;
use crate::{Error, Result};

/// The items of each piece that are run again, its first and last among them.
const SAMPLES: usize = 64;
/// Reductions and bins can only be compared for a whole piece, so that is done for one in this many.
const WHOLE_EVERY: usize = 8;
/// How much of a differing result is shown.
const SHOWN_BYTES: usize = 32;

/// Checks the `number`th piece of a device.
///
/// # Safety
///
/// The piece has ended and has not been committed, and all of its `downloads` are staged.
pub(super) unsafe fn piece(
    arrays: &Arrays<'_>,
    device: &Device,
    items: &Range<usize>,
    downloads: &[Download],
    partial: &Partial,
    number: usize,
) -> Result<()> {
    let task = arrays.task;
    let mismatch = |item, difference| Error::Mismatch {
        kernel: task.name().into(),
        device: device.to_string(),
        item,
        difference,
    };
    let adds_up = task.is_reduction() || task.operands().iter().any(|operand| operand.is_accumulated());
    let whole = (adds_up && number.is_multiple_of(WHOLE_EVERY)).then(|| items.clone());
    let singles = (0..SAMPLES).map(|sample| {
        items.start + ((items.len() - 1) as u128 * sample as u128 / (SAMPLES as u128 - 1)) as usize
    });
    let mut hand = Hand::new(arrays, false)?;
    hand.bring(items)?;

    for part in singles.map(|item| item..item + 1).chain(whole) {
        let is_whole = part == *items;
        let mut scratch = Vec::new();
        for download in downloads {
            let (at, operand) = (download.operand, &task.operands()[download.operand]);
            let (all, footprint) = (task.footprint(at, items.clone()), task.footprint(at, part.clone()));
            let (bytes, is_bins) = (footprint.count * operand.size, operand.is_accumulated());
            let block = Block::zeroed(bytes, operand.align)?;
            let ptr = block.start().as_ptr();
            if operand.reads && !is_bins {
                // SAFETY: until the commit, the host has the piece's old elements, and nobody else wants them.
                unsafe {
                    ptr.copy_from_nonoverlapping(arrays.host(at)?.add(footprint.first * operand.size), bytes)
                };
            }
            hand.views[at] = HostView { ptr, first: footprint.first };
            let theirs = download.staged.filter(|_| is_whole || !is_bins);
            scratch.push((
                operand,
                block,
                theirs.map(|staged| staged.wrapping_add((footprint.first - all.first) * operand.size)),
                bytes,
            ));
        }
        hand.partial = Partial::default();
        // SAFETY: exact kernels have a granule of 1, and everything that these items write is scratch memory.
        unsafe { hand.run(part.clone()) }
            .map_err(|error| mismatch(part.start, format!("only the CPU failed: {error}")))?;

        for (operand, ours, theirs, bytes) in scratch {
            let Some(theirs) = theirs else { continue };
            // SAFETY: both hold the footprint of `part`, and nothing is writing either.
            let (ours, theirs) = unsafe {
                (slice::from_raw_parts(ours.start().as_ptr(), bytes), slice::from_raw_parts(theirs, bytes))
            };
            let mut elements = ours.chunks(operand.size).zip(theirs.chunks(operand.size));
            if let Some((ours, theirs)) =
                elements.find(|(ours, theirs)| !task.same_bits(ours, theirs, operand.size))
            {
                let (name, shown) = (operand.name, ..ours.len().min(SHOWN_BYTES));
                let difference = format!(
                    "`{name}` has the bytes {:02x?}, and on the CPU {:02x?}",
                    &theirs[shown], &ours[shown]
                );
                return Err(mismatch(part.start, difference));
            }
        }
        if is_whole && !task.same_partial(&hand.partial, partial) {
            return Err(mismatch(part.start, format!("items {part:?} reduce to another value")));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Scheduler, kernel};

    #[kernel]
    fn double(x: &mut u32) -> u32 {
        *x *= 2;
        *x
    }

    /// Verifies items 10..20 of `0..30`, given what a device made of them and the items that it summed.
    fn verify(mut results: Vec<u32>, summed: Range<usize>) -> Result<()> {
        let (sched, device) = (Scheduler::builder().devices("cpu").build()?, Device::open("cpu")?);
        let (mut values, mut spare): (Vec<u32>, Vec<u32>) = ((0..30).collect(), (0..30).collect());
        let (task, other) = (double(&mut values).sum().into_task()?, double(&mut spare).sum().into_task()?);
        let (arrays, others) = (Arrays::new(&sched.0, &task)?, Arrays::new(&sched.0, &other)?);
        let mut hand = Hand::new(&others, true)?;
        let download = Download {
            operand: 0,
            host: std::ptr::null_mut(),
            staged: Some(results.as_mut_ptr().cast()),
            bytes: 40,
        };
        // SAFETY: nobody else has either task, and `results` holds the piece's ten elements.
        unsafe {
            hand.run(summed)?;
            piece(&arrays, &device, &(10..20), &[download], &hand.partial, 0)
        }
    }

    #[test]
    fn names_the_first_wrong_item_or_a_wrong_reduction() {
        let right: Vec<u32> = (10..20).map(|x| 2 * x).collect();
        verify(right.clone(), 10..20).unwrap();
        assert!(matches!(verify(right.clone(), 10..19), Err(Error::Mismatch { item: 10, .. })));
        let mut wrong = right;
        (wrong[3], wrong[7]) = (0, 0);
        assert!(matches!(verify(wrong, 10..20), Err(Error::Mismatch { item: 13, .. })));
    }
}

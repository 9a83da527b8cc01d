//! Verify mode: runs some of a device's items again on the CPU, and names the first that differs.

use std::ops::Range;
use std::slice;

use gpu_kernel::__runtime::{HostView, Partial, Transfer};
use gpu_mem::Device;

use super::cpu::CpuExecutor;
use super::operands::Operands;
use crate::memory::Block;
use crate::tuning::{VERIFIED_ITEMS, VERIFIED_WHOLE_EVERY};
use crate::{Error, Result};

/// Checks the `number`th piece of a device.
///
/// # Safety
///
/// The piece has ended and has not been committed, and the `transfers` of all that it writes are staged.
pub(super) unsafe fn piece(
    operands: &Operands<'_>,
    device: &Device,
    items: &Range<usize>,
    transfers: &[Transfer],
    partial: &Partial,
    number: usize,
) -> Result<()> {
    let task = operands.task;
    let mismatch = |item, difference| Error::Mismatch {
        kernel: task.name().into(),
        device: device.to_string(),
        item,
        difference,
    };
    let adds_up = task.is_reduction() || task.operands().iter().any(|operand| operand.is_accumulated());
    let whole = (adds_up && number.is_multiple_of(VERIFIED_WHOLE_EVERY)).then(|| items.clone());
    let (granule, granules) = (task.granule(), items.len().div_ceil(task.granule()));
    let samples = VERIFIED_ITEMS.min(granules);
    let singles = (0..samples).map(|sample| {
        items.start
            + ((granules - 1) as u128 * sample as u128 / (samples as u128 - 1).max(1)) as usize * granule
    });
    let mut cpu = CpuExecutor::new(operands, false)?;
    operands.bring_all_to_host(items)?;

    for part in singles.map(|item| item..items.end.min(item + granule)).chain(whole) {
        let is_whole = part == *items;
        let mut scratch = Vec::new();
        for transfer in transfers {
            let (at, operand) = (transfer.operand, &task.operands()[transfer.operand]);
            let (all, footprint) = (task.footprint(at, items.clone()), task.footprint(at, part.clone()));
            let (bytes, is_bins) = (footprint.count * operand.size, operand.is_accumulated());
            let block = Block::zeroed(bytes, operand.align)?;
            let ptr = block.start().as_ptr();
            if operand.reads && !is_bins {
                // SAFETY: until the commit, the host has the piece's old elements, and nobody else wants them.
                unsafe {
                    ptr.copy_from_nonoverlapping(
                        operands.host(at)?.add(footprint.first * operand.size),
                        bytes,
                    )
                };
            }
            cpu.views[at] = HostView { ptr, first: footprint.first };
            let theirs = transfer.download_via.filter(|_| is_whole || !is_bins);
            scratch.push((
                operand,
                block,
                theirs.map(|staged| staged.wrapping_add((footprint.first - all.first) * operand.size)),
                bytes,
            ));
        }
        cpu.partial = Partial::default();
        // SAFETY: they start on a granule, and everything that these items write is scratch memory.
        unsafe { cpu.run(part.clone()) }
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
                let (name, shown) = (operand.name, ..ours.len().min(32));
                let difference = format!(
                    "`{name}` has the bytes {:02x?}, and on the CPU {:02x?}",
                    &theirs[shown], &ours[shown]
                );
                return Err(mismatch(part.start, difference));
            }
        }
        if is_whole && !task.same_partial(&cpu.partial, partial) {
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
        let (operands, others) =
            (Operands::new(&sched.0, &task, None)?, Operands::new(&sched.0, &other, None)?);
        let mut cpu = CpuExecutor::new(&others, true)?;
        let (array, download_via) = (task.operands()[0].memory.clone(), Some(results.as_mut_ptr().cast()));
        let transfer = Transfer { operand: 0, array, upload_via: None, download_via };
        // SAFETY: nobody else has either task, and `results` holds the piece's ten elements.
        unsafe {
            cpu.run(summed)?;
            piece(&operands, &device, &(10..20), &[transfer], &cpu.partial, 0)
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

//! Sorts runs on a device, a byte at a time from the lowest. `radix.h` has the three kernels of each pass.

use gpu_mem::Queue;
use gpu_mem::raw::Span;
use gpu_sys::Api;

use super::runs::{Runs, Spare};
use crate::error::Error;
use crate::lang::c::PRELUDE;
use crate::program::{Function, Grid, RawArg, Source, scratch};
use crate::tuning::{SORT_BLOCK_ROWS, SORT_BYTES_EACH, SORT_CLUSTER, SORT_GROUPS, SORT_THREADS};

pub(super) const ENTRY_POINTS: [&str; 3] = ["tdm_sort_count", "tdm_sort_offsets", "tdm_sort_move"];
const DIGITS: usize = 256;

/// The keys of a thread. Values move in words that take no more room.
fn keys_each(key_size: usize) -> usize {
    SORT_BYTES_EACH / key_size.max(4)
}

pub(super) fn source(key_size: usize, value_size: usize, align: usize, index_size: usize) -> Source {
    let [opencl, cuda] =
        SORT_THREADS.map(|it| format!("#define THREADS {it}\n{PRELUDE}{}", include_str!("radix.h")));
    let word = align.min(key_size.max(4));
    let source = Source::new().cuda(cuda).opencl(opencl).opencl_option("-w").fast();
    let source =
        source.define("KEY", format_args!("u{}", 8 * key_size)).define("WORD", format_args!("u{}", 8 * word));
    let source = source.define("WORDS", value_size / word).define("EACH", keys_each(key_size));
    let source = source.define("BLOCK", SORT_BLOCK_ROWS).define("CLUSTER", SORT_CLUSTER);
    source.define("INDEX", format_args!("u{}", 8 * index_size))
}

/// # Safety
///
/// The functions are the entry points of the source of `task`. Each run has the spans of its operands, in their order.
pub(super) unsafe fn sort(
    task: &Runs,
    functions: &[Function],
    queue: &Queue,
    runs: &[Vec<Span>],
    started: &mut bool,
) -> Result<(), Error> {
    let longest = runs.iter().map(|spans| spans[0].len() / task.key_size).max().unwrap_or(0);
    let threads = SORT_THREADS[usize::from(queue.device().info().api == Api::Cuda)];
    let (columns, tile) = (task.sizes().count(), threads * keys_each(task.key_size));
    // In place, the keys go there and back. Sorting by a byte twice does no harm.
    let passes =
        if task.spare == Spare::Target { task.digits.len() } else { task.digits.len().next_multiple_of(2) };
    let room = task
        .sizes()
        .filter(|_| task.spare != Spare::Room && passes > 1)
        .map(|size| scratch(queue, longest * size));
    let room = room.collect::<Result<Vec<_>, _>>()?;
    let rows = longest.div_ceil(tile).min(SORT_GROUPS).next_multiple_of(SORT_CLUSTER);
    let rows = rows + rows.div_ceil(SORT_BLOCK_ROWS) + 1;
    let counts = RawArg::array(Span::allocate(queue.device(), rows * DIGITS * task.index_size)?, true);
    for spans in runs.iter().filter(|spans| !spans[0].is_empty()) {
        let (len, (first, second)) = (spans[0].len() / task.key_size, spans.split_at(columns));
        let share = len.div_ceil(tile).div_ceil(SORT_GROUPS) * tile;
        let rows = len.div_ceil(share).next_multiple_of(SORT_CLUSTER);
        let (groups, blocks) = (Grid::line(rows, threads), rows.div_ceil(SORT_BLOCK_ROWS));
        let sides = match task.spare {
            Spare::None => [first, &room],
            Spare::Room => [first, second],
            Spare::Target => [second, &room],
        };
        let mut from = first;
        for pass in 0..passes {
            let (to, shift) =
                (sides[(passes - 1 - pass) % 2], 8 * (task.digits.start + pass).min(task.digits.end - 1));
            let flips =
                [task.order.sign, task.order.sign ^ task.order.magnitude].map(|bits| bits >> shift & 0xff);
            let numbers = [len as u64, share as u64, shift as u64, flips[0], flips[1]].map(RawArg::Word);
            let array = |span: &Span, writes| RawArg::array(span.clone(), writes);
            let count = Vec::from_iter(numbers.into_iter().chain([counts.clone(), array(&from[0], false)]));
            let mut moved = count.clone();
            moved.extend([array(&to[0], true), RawArg::Word(task.order.bits(u64::MAX))]);
            moved.extend(
                from.iter().zip(to).skip(1).flat_map(|(from, to)| [array(from, false), array(to, true)]),
            );
            // SAFETY: these are their parameters. The counts have room for a row of each group and block, and one more.
            unsafe {
                functions[0].enqueue(queue, groups, &count, &mut false)?;
                for level @ [_, rows, block] in [[0, rows, SORT_BLOCK_ROWS], [rows, blocks, blocks]] {
                    let args = Vec::from_iter(
                        level.map(|it| RawArg::Word(it as u64)).into_iter().chain([counts.clone()]),
                    );
                    functions[1].enqueue(
                        queue,
                        Grid::line(rows.div_ceil(block), DIGITS),
                        &args,
                        &mut false,
                    )?;
                }
                functions[2].enqueue(queue, groups, &moved, started)?;
            }
            from = to;
        }
    }
    Ok(())
}

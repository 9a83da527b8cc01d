//! Transposes a matrix, or each of its bands of rows by itself.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::Pod;
use gpu_mem::Queue;

use super::{on_device, on_host, source};
use crate::args::{Args, DeviceView, HostView};
use crate::entry::launches;
use crate::error::Error;
use crate::program::{Function, Grid, RawArg, Source};
use crate::shape::Shape;
use crate::task::Handwritten;
use crate::tuning::{GROUP_THREADS, MOST_GROUPS, TRANSPOSED_SIDES};

/// If the first operand is a table, an item is a column of it. Otherwise an item is a row, and a granule is a band.
pub(crate) struct Transposition<T> {
    source: Source,
    element: PhantomData<fn() -> T>,
}

impl<T> fmt::Debug for Transposition<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transposition").finish_non_exhaustive()
    }
}

/// Some columns of a matrix, which become a dense array.
struct Part {
    items: Range<usize>,
    /// The first column, and the length of a row.
    start: usize,
    pitch: usize,
    rows: usize,
    columns: usize,
}

impl<T: Pod> Transposition<T> {
    pub const NAME: &str = "transpose";
    const WORD: usize = if align_of::<T>() < 8 { align_of::<T>() } else { 8 };
    const SIDE: usize = TRANSPOSED_SIDES[Self::WORD / 8];

    pub fn new() -> Self {
        let source = source(include_str!("transposition.h"))
            .fast()
            .define("WORD", format_args!("u{}", 8 * Self::WORD));
        let source = source.define("WORDS", size_of::<T>() / Self::WORD).define("SIDE", Self::SIDE);
        Self { source: source.define("THREADS", GROUP_THREADS), element: PhantomData }
    }
}

fn parts(args: &Args<'_>, items: Range<usize>) -> impl Iterator<Item = Part> {
    let (is_whole, other) = (args.operands[0].is_table(), args.operands[0].whole / args.items);
    let parts =
        launches(items, if is_whole { args.items } else { args.granule }).map(move |items| match is_whole {
            true => Part { start: items.start, pitch: args.items, rows: other, columns: items.len(), items },
            false => Part { start: 0, pitch: other, rows: items.len(), columns: other, items },
        });
    parts.filter(move |_| other * args.operands[0].size > 0)
}

impl<T: Pod> Handwritten for Transposition<T> {
    fn name(&self) -> &str {
        Self::NAME
    }

    fn source(&self) -> &Source {
        &self.source
    }

    fn entry_points(&self) -> Vec<&str> {
        vec!["tdm_transpose"]
    }

    fn work_group(&self) -> Shape {
        GROUP_THREADS.into()
    }

    unsafe fn run_host(&self, args: &Args<'_>, items: Range<usize>, views: &[HostView]) -> Result<(), Error> {
        let side = TRANSPOSED_SIDES[1];
        for Part { items, start, pitch, rows, columns } in parts(args, items) {
            let [from, to] = [0, 1].map(|at| on_host::<T>(args, at, items.clone(), views).cast::<T>());
            for (columns, band) in launches(0..columns, side)
                .flat_map(|it| launches(0..rows, side).map(move |band| (it.clone(), band)))
            {
                for column in columns {
                    for row in band.clone() {
                        // SAFETY: both are within the footprints, which the caller vouches for.
                        unsafe {
                            to.add(column * rows + row).write(from.add(row * pitch + start + column).read())
                        };
                    }
                }
            }
        }
        Ok(())
    }

    unsafe fn launch(
        &self,
        functions: &[Function],
        queue: &Queue,
        args: &Args<'_>,
        items: Range<usize>,
        views: &[DeviceView],
        started: &mut bool,
    ) -> Result<(), Error> {
        for Part { items, start, pitch, rows, columns } in parts(args, items) {
            let mut passed = Vec::from([rows, columns, pitch].map(|it| RawArg::Word(it as u64)));
            passed.push(RawArg::array(
                on_device(args, 0, items.clone(), views)?.slice(start * size_of::<T>()..)?,
                false,
            ));
            passed.push(RawArg::array(on_device(args, 1, items, views)?, true));
            let squares = rows.div_ceil(Self::SIDE) * columns.div_ceil(Self::SIDE);
            // SAFETY: these are its parameters, and the caller vouches for the views.
            unsafe {
                functions[0].enqueue(
                    queue,
                    Grid::line(squares.min(MOST_GROUPS), GROUP_THREADS),
                    &passed,
                    started,
                )
            }?;
        }
        Ok(())
    }
}

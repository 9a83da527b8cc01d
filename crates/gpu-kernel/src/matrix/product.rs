//! The product of two matrices. An item is a row of the result: it has a row of the first, and all of the second.

use std::marker::PhantomData;
use std::ops::Range;

use gpu_mem::Queue;

use super::{blocked, on_device, on_host, source};
use crate::args::{Args, DeviceView, HostView};
use crate::entry::launches;
use crate::error::Error;
use crate::lang::Float;
use crate::program::{Function, Grid, Needs, RawArg, Source};
use crate::shape::Shape;
use crate::task::Handwritten;
use crate::tuning::{
    GROUP_THREADS, MOST_GROUPS, PRODUCT_LEAST_ROWS, PRODUCT_PIECES, PRODUCT_SIDE, PRODUCT_STEP_BYTES,
};

#[derive(Debug)]
pub(crate) struct Product<T> {
    source: Source,
    element: PhantomData<T>,
}

impl<T: Float> Product<T> {
    pub const NAME: &str = "matmul";

    pub fn new() -> Self {
        let source =
            source(include_str!("product.h")).define("REAL", format_args!("f{}", 8 * size_of::<T>()));
        let source = source.define("SIDE", PRODUCT_SIDE).define("THREADS", GROUP_THREADS);
        let mut source = source.define("STEP", PRODUCT_STEP_BYTES / size_of::<T>());
        source.needs =
            Some(Needs { denormals: size_of::<T>() == 4, division: false, f64: size_of::<T>() == 8 });
        Self {
            source: if size_of::<T>() == 8 { source.define("TDM_F64", 1) } else { source },
            element: PhantomData,
        }
    }
}

/// The elements of a row of the first matrix, and of the result.
fn depth_and_columns(args: &Args<'_>) -> [usize; 2] {
    [0, 2].map(|at| args.operands[at].whole / args.items)
}

impl<T: Float> Handwritten for Product<T> {
    fn name(&self) -> &str {
        Self::NAME
    }

    fn source(&self) -> &Source {
        &self.source
    }

    fn entry_points(&self) -> Vec<&str> {
        vec!["tdm_product"]
    }

    fn work_group(&self) -> Shape {
        GROUP_THREADS.into()
    }

    /// A piece reads all of the second matrix, so it should have many rows.
    fn granule(&self, args: &Args<'_>) -> usize {
        (args.items / PRODUCT_PIECES).next_power_of_two().clamp(PRODUCT_LEAST_ROWS, PRODUCT_SIDE)
    }

    unsafe fn run_host(&self, args: &Args<'_>, items: Range<usize>, views: &[HostView]) -> Result<(), Error> {
        let [a, b, c] = [0, 1, 2].map(|at| on_host::<T>(args, at, items.clone(), views));
        // SAFETY: the caller vouches for the footprints. That of the result is written before anything refers to it.
        unsafe {
            c.cast::<T>().write_bytes(0, c.len());
            blocked::add_product(&*a, &*b, &mut *c, depth_and_columns(args));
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
        let [depth, columns] = depth_and_columns(args);
        let across = columns.div_ceil(PRODUCT_SIDE);
        for rows in
            launches(items, (MOST_GROUPS / across.max(1)).max(1) * PRODUCT_SIDE).filter(|_| columns > 0)
        {
            let mut passed = Vec::from([rows.len(), depth, columns].map(|it| RawArg::Word(it as u64)));
            for at in 0..3 {
                passed.push(RawArg::array(on_device(args, at, rows.clone(), views)?, at == 2));
            }
            let grid = Grid::line(rows.len().div_ceil(PRODUCT_SIDE) * across, GROUP_THREADS);
            // SAFETY: these are its parameters, and the caller vouches for the views.
            unsafe { functions[0].enqueue(queue, grid, &passed, started) }?;
        }
        Ok(())
    }
}

//! The jobs that multiply and transpose matrices.

use std::sync::Arc;

use bytemuck::Pod;

use super::ready::sealed;
use super::runnable::Runnable;
use super::runner::{Column, Move, Runner};
use super::stages::Stages;
use crate::access::Access;
use crate::args::{Args, Input, Lent, LentMut, Operand, Output, RawArray};
use crate::entry::launches;
use crate::error::Error;
use crate::identity::each;
use crate::lang::Float;
use crate::matrix::{Product, Transposition};
use crate::shape::Shape;
use crate::task::{Body, Handwritten, Task};
use crate::tuning::{LONGEST_RUN_BYTES, TRANSPOSED_SIDES};

const OUT: &str = "the destination";

/// The product of an array of the shape `[m, k]` and one of `[k, n]`.
///
/// Each element is `sum = a[i][k].mul_add(b[k][j], sum)` from zero, for rising `k`, so it has the same bits everywhere.
/// A device takes part only if it has room for all of `b`.
///
/// All three arrays need two axes, so each is an `Array`, a view or a `DistributedArray`. A job is written as
/// `sched.run(matmul(&a, &b).write(&mut product))`.
pub fn matmul<'a, T: Float>(
    a: &'a (impl Input<Item = T> + ?Sized),
    b: &'a (impl Input<Item = T> + ?Sized),
) -> Matmul<'a, T> {
    Matmul([Lent::of(a), Lent::of(b)])
}

/// An array of the shape `[m, n]` with its rows as columns.
///
/// As for [`matmul`], both arrays need two axes: `sched.run(transpose(&a).write(&mut turned))`.
pub fn transpose<T: Pod>(a: &(impl Input<Item = T> + ?Sized)) -> Transpose<'_, T> {
    Transpose(Lent::of(a))
}

/// What [`matmul`] returns. It needs a destination.
#[derive(Debug)]
#[must_use = "it does nothing until it has a destination and is run"]
pub struct Matmul<'a, T>([Lent<'a, T>; 2]);

/// What [`transpose`] returns. It needs a destination.
#[derive(Debug)]
#[must_use = "it does nothing until it has a destination and is run"]
pub struct Transpose<'a, T>(Lent<'a, T>);

impl<'a, T: Float> Matmul<'a, T> {
    /// Writes the product to an array of the shape `[m, n]`.
    pub fn write(self, out: &'a mut (impl Output<Item = T> + ?Sized)) -> impl Runnable<'a, Value = ()> {
        Written(self, LentMut::of(out))
    }
}

impl<'a, T: Pod> Transpose<'a, T> {
    /// Writes the result to an array of the shape `[n, m]`.
    pub fn write(self, out: &'a mut (impl Output<Item = T> + ?Sized)) -> impl Runnable<'a, Value = ()> {
        Written(self, LentMut::of(out))
    }
}

struct Written<'a, W, T>(W, LentMut<'a, T>);

impl<W, T> sealed::Sealed for Written<'_, W, T> {}

fn shape_of(array: &RawArray) -> Shape {
    array.shape.unwrap_or(array.len.into())
}

fn task<'a>(
    kernel: impl Handwritten + 'static,
    [items, granule]: [usize; 2],
    operands: impl IntoIterator<Item = Operand>,
) -> Result<Task<'a>, Error> {
    let mut args = Args::default();
    args.operands.extend(operands);
    (args.over, args.granule) = (Some(items.into()), granule);
    Task::new(args, Body::Handwritten(Arc::new(kernel)), &[])
}

#[diagnostic::do_not_recommend]
impl<'a, T: Float> Runnable<'a> for Written<'a, Matmul<'a, T>, T> {
    type Value = ();

    fn __run<R: Runner>(mut self, runner: &mut R) -> Result<(), R::Error> {
        let ([a, b], c) = (self.0.0.map(|it| it.__read()), self.1.__write());
        let shapes @ [left, right, out] = [&a, &b, &c].map(shape_of);
        let problem = match shapes.each_ref().map(Shape::dims) {
            [&[rows, depth], &[same, columns], dims] if depth == same && dims == [rows, columns] => {
                let operands = [
                    Operand::new::<T>("a", a, Access::Row),
                    Operand::new::<T>("b", b, Access::Whole),
                    Operand::new::<T>(OUT, c, Access::Row).overwritten(),
                ];
                return runner.run(&task(Product::<T>::new(), [rows, 1], operands)?).map(drop);
            }
            [&[rows, depth], &[same, columns], _] if depth == same => {
                format!("{left} by {right} is [{rows}, {columns}], but {OUT} is {out}")
            }
            _ => format!("it takes arrays of the shapes [m, k] and [k, n], not {left} and {right}"),
        };
        Err(Error::arguments(Product::<T>::NAME, problem).into())
    }
}

#[diagnostic::do_not_recommend]
impl<'a, T: Pod> Runnable<'a> for Written<'a, Transpose<'a, T>, T> {
    type Value = ();

    fn __run<R: Runner>(mut self, runner: &mut R) -> Result<(), R::Error> {
        let (from, to) = (self.0.0.__read(), self.1.__write());
        let (rows, columns) = match [&from, &to].map(shape_of).each_ref().map(Shape::dims) {
            [&[rows, columns], dims] if dims == [columns, rows] => (rows, columns),
            [from, to] => {
                let problem =
                    format!("it takes an array of the shape [m, n] to one of [n, m], not {from:?} to {to:?}");
                return Err(Error::arguments(Transposition::<T>::NAME, problem).into());
            }
        };
        let transposing = |items, access, to| {
            let operands = [
                Operand::new::<T>("a", from.clone(), access),
                Operand::new::<T>(OUT, to, Access::Row).overwritten(),
            ];
            task(Transposition::<T>::new(), items, operands)
        };
        let (whole, bytes) = (
            transposing([columns, TRANSPOSED_SIDES[1]], Access::Whole, to.clone())?,
            from.len * size_of::<T>(),
        );
        if runner.try_whole(&whole)?.is_some() {
            return Ok(());
        } else if bytes == 0 || R::HAS_ALL_ITEMS && bytes <= runner.largest_table() {
            return runner.run(&whole).map(drop);
        }

        // No worker needs all of it: each band of rows is transposed by itself, and their rows are then put in place.
        let band = LONGEST_RUN_BYTES.min(runner.largest_piece() / 3) / (bytes / rows);
        let (band, mut moves) = (band.max(1), Vec::new());
        let count = rows.div_ceil(band) * columns;
        moves.try_reserve_exact(count).map_err(|_| {
            Error::arguments(Transposition::<T>::NAME, format!("the host has no room to plan {count} moves"))
        })?;
        moves.extend(launches(0..rows, band).flat_map(|band| {
            let len = band.len();
            (0..columns).map(move |at| Move {
                from: band.start * columns + at * len,
                to: at * rows + band.start,
                len,
            })
        }));
        let dense = to.pitch.map(|_| runner.zeros::<T>([columns, rows])).transpose()?;
        runner.attempt(true, |runner| {
            let bands = runner.scratch::<T>([rows, columns].into())?;
            runner.run(&transposing([rows, band], Access::Row, bands.clone())?)?;
            let column = Column {
                from: bands,
                to: dense.as_ref().map_or(to.clone(), Input::__read),
                size: size_of::<T>(),
            };
            // SAFETY: both are dense and borrowed, and the moves are of each element once.
            unsafe { runner.exchange(&[column], &moves) }
        })?;
        dense.map_or(Ok(()), |dense| runner.serve(each(&dense).write(&mut self.1)))
    }
}

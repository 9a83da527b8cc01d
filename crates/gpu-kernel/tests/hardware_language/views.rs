//! Each kind of parameter inside loops and helpers.

use gpu_kernel::{Bins, Edges, Index, IntoJob, Row, RowMut, Window, kernel, kernel_fn};
use testkit::{Result, Suite};

use crate::target::{self, Target, numbers};

#[kernel_fn]
fn row_sum(cells: &Window<u32, 2>, dy: i32, dz: i32, reach: i32) -> u32 {
    let mut sum = 0;
    for dx in -reach..=reach {
        sum = sum * 3 + cells.get3(dx, dy, dz);
    }
    sum
}

#[kernel]
fn in_loops(at: Index, cells: Window<u32, 2>, reach: i32) -> u32 {
    let mut sum = (at.x() + 100 * at.y() + 10_000 * at.z()) as u32;
    for dy in -reach..=reach {
        sum = sum * 5 + row_sum(&cells, dy, dy / 2, reach);
    }
    sum
}

#[kernel]
fn straight(at: Index, cells: Window<u32, 2>) -> u32 {
    at.flat() as u32 + cells.get(-2, 1) + 3 * cells.get(2, -2) + 5 * cells.get3(0, 0, 2)
}

/// Follows an offset one step at a time, as the documentation of `Edges` draws it.
fn walk(mut at: usize, offset: i32, len: usize, edges: Edges<u32>) -> Option<usize> {
    let mut step = offset.signum() as isize;
    for _ in 0..offset.abs() {
        at = match (at.checked_add_signed(step).filter(|&to| to < len), edges) {
            (Some(to), _) => to,
            (None, Edges::Constant(_)) => return None,
            (None, Edges::Wrap) => len - 1 - at,
            (None, Edges::Mirror) if len > 1 => {
                step = -step;
                at.wrapping_add_signed(step)
            }
            _ => at,
        };
    }
    Some(at)
}

fn windows(target: &Target) -> Result {
    let cases = [
        ([1, 6, 70], Edges::Clamp),
        ([5, 5, 6], Edges::Wrap),
        ([2, 1, 9], Edges::Mirror),
        ([1, 7, 1], Edges::Mirror),
        ([1, 1, 75], Edges::Constant(77)),
    ];
    for (shape @ [depth, height, width], edges) in cases {
        let cells: Vec<u32> = (0..(depth * height * width) as u32).map(|at| at * at % 1009).collect();
        let position = |flat: usize| (flat % width, flat / width % height, flat / width / height);
        let read = |flat, dx, dy, dz| {
            let (x, y, z) = position(flat);
            let reach = || {
                Some(
                    (walk(z, dz, depth, edges)? * height + walk(y, dy, height, edges)?) * width
                        + walk(x, dx, width, edges)?,
                )
            };
            reach().map_or(77, |at| cells[at])
        };
        let state = &mut (cells.clone(), vec![0; cells.len()]);
        target.check(state, |(cells, out)| straight(cells).over(shape).edges(edges).write(out))?;
        let expected = |at| at as u32 + read(at, -2, 1, 0) + 3 * read(at, 2, -2, 0) + 5 * read(at, 0, 0, 2);
        target.compare(&state.1, (0..cells.len()).map(expected), &[(shape, edges)]);

        target.check(state, |(cells, out)| in_loops(cells, 2).over(shape).edges(edges).write(out))?;
        let expected = |at| {
            let ((x, y, z), row) =
                (position(at), |dy| (-2..=2).fold(0, |sum, dx| sum * 3 + read(at, dx, dy, dy / 2)));
            (-2..=2).fold((x + 100 * y + 10_000 * z) as u32, |sum, dy| sum * 5 + row(dy))
        };
        target.compare(&state.1, (0..cells.len()).map(expected), &[(shape, edges)]);
    }
    Ok(())
}

#[kernel_fn]
#[cold]
fn double(value: &mut u32) {
    *value *= 2;
}

#[kernel_fn]
fn copy_doubled(from: Row<u32>, to: &mut RowMut<[u32; 2]>) {
    for (at, value) in from.iter().rev().enumerate() {
        to[at][1] += value;
        double(&mut to[at][1]);
    }
}

#[kernel]
fn reversed(from: Row<u32>, to: RowMut<[u32; 2]>) {
    if !from.is_empty() {
        copy_doubled(from, &mut to);
    }
}

#[kernel_fn]
fn take(value: &mut u32) -> u32 {
    let taken = *value;
    *value = 1;
    taken
}

#[kernel]
fn lends_twice(row: RowMut<u32>) {
    row[0] += take(&mut row[1]) + take(&mut row[1]) + row[1];
}

fn rows(target: &Target) -> Result {
    let pairs = &mut [5, 7].repeat(50);
    target.check(pairs, |pairs| lends_twice(pairs).over(50).into_job())?;
    assert_eq!(*pairs, [14, 1].repeat(50));

    let state = &mut (numbers()[..150].to_vec(), vec![[8, 1]; 150]);
    target.check(state, |(from, to)| reversed(from, to).over(50).into_job())?;
    let expected = state.0.chunks(3).flat_map(|row| row.iter().rev().map(|value| [8, 2 * (value + 1)]));
    target.compare(&state.1, expected, &state.0);
    Ok(())
}

#[kernel_fn]
fn count_digits(mut n: u32, digits: Bins<i64>) {
    while n > 0 {
        digits.add(n as usize % digits.len(), -1);
        n /= 10;
    }
}

/// A retry for the cold helper would count digits twice.
#[kernel]
fn tally(n: &mut u32, digits: Bins<i64>, mut floor: u32) {
    count_digits(*n, digits);
    floor += *n % 2;
    while *n < floor {
        *n += 1;
        double(n);
    }
}

fn bins(target: &Target) -> Result {
    let state = &mut (numbers(), [1000; 10]);
    target.check(state, |(n, digits)| tally(n, digits, 30).into_job())?;
    let text: String = numbers().iter().filter(|&&n| n > 0).map(u32::to_string).collect();
    target.compare(&state.1, ('0'..='9').map(|digit| 1000 - text.matches(digit).count() as i64), &[(); 0]);
    let raised =
        |n: u32| std::iter::successors(Some(n), |n| Some(2 * (n + 1))).find(|&raised| raised >= 30 + n % 2);
    target.compare(&state.0, numbers().into_iter().filter_map(raised), &numbers());
    Ok(())
}

#[kernel]
fn nearest(point: &u32, centres: &[[u32; 2]], best: &mut [u32; 2], kept: &mut u32) {
    *best = [u32::MAX, 0];
    let table = centres;
    for &[centre, label] in table {
        if point.abs_diff(centre) < best[0] {
            *best = [point.abs_diff(centre), label];
        }
    }
    if *point % 2 == 0 {
        return;
    }
    *kept = best[1];
}

fn tables(target: &Target) -> Result {
    const CENTRES: [[u32; 2]; 3] = [[10, 1], [60, 2], [50_000, 3]];
    let state = &mut (numbers(), vec![[5; 2]; numbers().len()], vec![9; numbers().len()]);
    target.check(state, |(points, best, kept)| nearest(points, &CENTRES, best, kept).into_job())?;
    let best = |point: &u32| CENTRES.map(|[centre, label]| [point.abs_diff(centre), label]).into_iter().min();
    target.compare(&state.1, state.0.iter().filter_map(best), &state.0);
    let kept = state.0.iter().zip(&state.1).map(|(point, best)| if point % 2 == 0 { 9 } else { best[1] });
    target.compare(&state.2, kept, &state.0);
    Ok(())
}

pub fn register(suite: &mut Suite) {
    target::register(suite, "views::windows", false, windows);
    target::register(suite, "views::rows", false, rows);
    target::register(suite, "views::bins", false, bins);
    target::register(suite, "views::tables", false, tables);
}

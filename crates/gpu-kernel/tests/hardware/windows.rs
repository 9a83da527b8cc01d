//! Windows under every edge rule, on thick and thin grids.

use gpu_kernel::{Edges, Window, kernel};
use testkit::{On, Suite};

use crate::pieces::{launcher, run};

const OFFSETS: [[i32; 3]; 6] = [[-2, 0, 0], [1, 0, 0], [0, 2, 0], [2, -1, 0], [0, 0, -1], [-1, -2, 2]];

#[kernel]
pub fn neighbours(w: Window<u32, 2>) -> [u32; 6] {
    [w.get(-2, 0), w.get(1, 0), w.get(0, 2), w.get(2, -1), w.get3(0, 0, -1), w.get3(-1, -2, 2)]
}

#[kernel]
pub fn two_windows(a: Window<u32, 1>, b: Window<u8, 2>) -> u32 {
    let mut sum = a.get(-1, -1);
    for dy in -2..=2 {
        sum += b.get(dy, dy) as u32;
    }
    sum
}

/// Walks one step at a time, which is not how the library finds it.
fn walk<T>(edges: Edges<T>, from: usize, offset: i32, len: usize) -> Option<usize> {
    let (mut at, mut step, last) = (from as i32, offset.signum(), len as i32 - 1);
    for _ in 0..offset.abs() {
        if (0..=last).contains(&(at + step)) {
            at += step;
            continue;
        }
        match edges {
            Edges::Wrap => at = last - at,
            Edges::Mirror if last > 0 => (at, step) = (at - step, -step),
            Edges::Constant(_) => return None,
            _ => {}
        }
    }
    Some(at as usize)
}

fn read<T: Copy>(
    grid: &[T],
    [depth, height, width]: [usize; 3],
    edges: Edges<T>,
    i: usize,
    [dx, dy, dz]: [i32; 3],
) -> T {
    let x = walk(edges, i % width, dx, width);
    let y = walk(edges, i / width % height, dy, height);
    match (x, y, walk(edges, i / width / height, dz, depth), edges) {
        (Some(x), Some(y), Some(z), _) => grid[(z * height + y) * width + x],
        (.., Edges::Constant(value)) => value,
        _ => unreachable!("only a constant edge is outside"),
    }
}

pub fn register(suite: &mut Suite) {
    for (name, edges) in [
        ("clamp", Edges::Clamp),
        ("wrap", Edges::Wrap),
        ("mirror", Edges::Mirror),
        ("constant", Edges::Constant(7)),
    ] {
        suite.each(On::All, &format!("windows::{name}"), move |device| {
            let launcher = launcher(device)?;
            let shapes = [
                [1, 1, 2],
                [1, 1, 700],
                [1, 2, 3],
                [1, 11, 300],
                [1, 200, 1],
                [2, 2, 2],
                [9, 5, 7],
                [6, 5, 140],
            ];
            for (seed, shape) in (1..).zip(shapes) {
                let grid: Vec<u32> = (100..).take(shape.iter().product()).collect();
                let mut out = vec![[0; 6]; grid.len()];
                run(&launcher, seed, neighbours(&grid).over(shape).edges(edges).write(&mut out))?;
                for (i, found) in out.into_iter().enumerate() {
                    assert_eq!(
                        found,
                        OFFSETS.map(|by| read(&grid, shape, edges, i, by)),
                        "item {i} of {shape:?}"
                    );
                }
            }
            Ok(())
        });
    }
    suite.each(On::All, "windows::each_with_its_own_edges", |device| {
        let shape = [1, 23, 41];
        let a: Vec<u32> = (0..23 * 41).collect();
        let b: Vec<u8> = a.iter().map(|i| (i * 37) as u8).collect();
        let mut out = vec![0; a.len()];
        let call = two_windows(&a, &b).over([23, 41]).edges(Edges::Wrap).edges_of("b", Edges::Constant(9u8));
        run(&launcher(device)?, 8, call.write(&mut out))?;
        for (i, found) in out.into_iter().enumerate() {
            let diagonal: u32 =
                (-2..=2).map(|d| u32::from(read(&b, shape, Edges::Constant(9), i, [d, d, 0]))).sum();
            assert_eq!(found, read(&a, shape, Edges::Wrap, i, [-1, -1, 0]) + diagonal, "item {i}");
        }
        Ok(())
    });
}

//! Clusters points with Lloyd's algorithm: resident data, a shared table, and a sum over arrays.

use anyhow::ensure;
use gpu_sched::{Scheduler, kernel, random};

const POINTS: usize = 1 << 20;
const CLUSTERS: usize = 5;
const ROUNDS: usize = 12;

type Point = [f32; 2];

/// The point's `x`, `y` and a count of one, in the row of its nearest centre.
#[kernel]
fn vote(point: &Point, centres: [Point; CLUSTERS]) -> [[f32; 3]; CLUSTERS] {
    let (mut nearest, mut least) = (0, f32::INFINITY);
    for k in 0..CLUSTERS {
        let distance = (point[0] - centres[k][0]).powi(2) + (point[1] - centres[k][1]).powi(2);
        if distance < least {
            (nearest, least) = (k, distance);
        }
    }
    let mut votes = [[0.0; 3]; CLUSTERS];
    votes[nearest] = [point[0], point[1], 1.0];
    votes
}

/// One round as a plain loop in `f64`.
fn plain_round(points: &[Point], centres: [Point; CLUSTERS]) -> [Point; CLUSTERS] {
    let mut sums = [[0.0f64; 3]; CLUSTERS];
    for &[x, y] in points {
        let distances = centres.map(|[a, b]| (x - a).hypot(y - b));
        let nearest = (1..CLUSTERS).fold(0, |best, k| if distances[k] < distances[best] { k } else { best });
        sums[nearest].iter_mut().zip([x, y, 1.0]).for_each(|(sum, part)| *sum += f64::from(part));
    }
    sums.map(|[x, y, count]| [(x / count) as f32, (y / count) as f32])
}

fn main() -> anyhow::Result<()> {
    let blobs: [Point; CLUSTERS] = [[-6.0, 0.0], [0.0, 5.0], [6.0, 1.0], [3.0, -6.0], [-3.0, -6.0]];
    let scatter = |i: usize| {
        let ([x, y], [dx, dy, ..]) = (blobs[i % CLUSTERS], random::normal_f32x4(7, i as u64, 0));
        [x + dx, y + dy]
    };
    let points: Vec<Point> = (0..POINTS).map(scatter).collect();
    let start = blobs.map(|[x, y]| [0.1 * x - 0.05 * y, 0.1 * y + 0.05 * x]);

    let sched = Scheduler::new()?;
    let resident = sched.array_from(POINTS, &points)?;
    sched.warm(vote(&resident, start).sum())?;
    let mut centres = start;
    for round in 1..=ROUNDS {
        let done = sched.run(vote(&resident, centres).sum())?;
        centres = done.value.map(|[x, y, count]| [x / count, y / count]);
        if round == ROUNDS {
            println!("{}", done.report);
        }
    }

    let expected = (0..ROUNDS).fold(start, |centres, _| plain_round(&points, centres));
    for ([x, y], [a, b]) in centres.into_iter().zip(expected) {
        println!("centre at ({x:6.3}, {y:6.3})");
        ensure!((x - a).hypot(y - b) < 1e-4, "a plain loop puts that centre at ({a}, {b})");
    }
    println!("A plain loop finds the same centres.");
    Ok(())
}

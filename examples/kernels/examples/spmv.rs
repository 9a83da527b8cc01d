//! Multiplies a sparse matrix by a vector: ragged rows, so that each device receives only its part of the matrix.

use anyhow::ensure;
use gpu_sched::{Ragged, Row, Scheduler, kernel};

const SIZE: usize = 1 << 19;

#[kernel]
fn multiply(values: Row<f32>, columns: Row<u32>, x: &[f32]) -> f32 {
    let mut sum = 0.0;
    for j in 0..values.len() {
        sum += values[j] * x[columns[j] as usize];
    }
    sum
}

fn main() -> anyhow::Result<()> {
    // Compressed sparse rows: a band of up to 24 entries, with some rows empty and a few very long.
    let mut rng = fastrand::Rng::with_seed(3);
    let (mut values, mut columns, mut offsets) = (Vec::new(), Vec::new(), vec![0]);
    for row in 0..SIZE {
        for _ in 0..if row % 10_000 == 0 { 2000 } else { rng.usize(0..=24) } {
            values.push(rng.f32() - 0.5);
            columns.push(((row + rng.usize(..4096)) % SIZE) as u32);
        }
        offsets.push(values.len());
    }
    let x: Vec<f32> = (0..SIZE).map(|_| rng.f32()).collect();
    let mut y = vec![f32::NAN; SIZE];

    let sched = Scheduler::new()?;
    let (value_rows, column_rows) = (Ragged::new(&values, &offsets)?, Ragged::new(&columns, &offsets)?);
    sched.warm(multiply(&value_rows, &column_rows, &x).write(&mut y))?;
    println!("{}", sched.run(multiply(&value_rows, &column_rows, &x).write(&mut y))?.report);

    for (row, got) in y.iter().enumerate() {
        let entries = offsets[row]..offsets[row + 1];
        let expected = entries.fold(0.0, |sum, j| sum + values[j] * x[columns[j] as usize]);
        ensure!(got.to_bits() == expected.to_bits(), "row {row} is {got}, but a plain loop gives {expected}");
    }
    println!("{SIZE} rows with {} entries have the same bits as a plain loop's.", values.len());
    Ok(())
}

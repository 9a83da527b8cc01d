//! Solves a sparse system from a Matrix Market file by conjugate gradients. Every set of devices takes the same number of
//! iterations, and ends with the same bits.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use examples_scheduling::conjugate_gradient::{descend, product, turn};
use examples_scheduling::progress_bar;
use gpu_sched::{RaggedArray, Row, Scheduler, bytemuck, kernel, sum_over};
use sprs::CsMat;
use sprs::io::{read_matrix_market, read_matrix_market_from_bufread};

/// The residual must shrink by this many powers of ten.
const DIGITS: usize = 10;

#[kernel]
fn multiply(values: Row<f64>, columns: Row<u32>, x: &[f64]) -> f64 {
    sum_over(0..values.len(), |j| values[j] * x[columns[j] as usize])
}

#[derive(Parser)]
#[command(about = "Solves A x = 1 by conjugate gradients")]
struct Options {
    /// A real matrix that is symmetric and positive definite. By default, that of a network with a few hubs.
    file: Option<PathBuf>,
}

/// The text of a file in which each node is tied to the one before, and to an earlier one that is likely to be a hub.
fn network(nodes: usize) -> String {
    let (mut ties, mut lines) = (vec![0.01; nodes], Vec::new());
    for node in 2..nodes {
        for (other, strength) in [(node - 1, 1.0), ((node - 2) / (1 + node * 7919 % 4096), 0.01)] {
            lines.push(format!("{} {} {}", node + 1, other + 1, -strength));
            [node, other].into_iter().for_each(|end| ties[end] += strength);
        }
    }
    lines.extend(
        ties.iter()
            .zip(1..)
            .map(|(sum, node)| format!("{node} {node} {}", sum + f64::from(node % 5) / 100.0)),
    );
    format!(
        "%%MatrixMarket matrix coordinate real symmetric\n{nodes} {nodes} {}\n{}\n",
        lines.len(),
        lines.join("\n")
    )
}

fn main() -> Result<()> {
    let matrix: CsMat<f64> = match Options::parse().file {
        Some(file) => read_matrix_market::<f64, usize, _>(&file)
            .with_context(|| format!("cannot read {}", file.display()))?,
        None => read_matrix_market_from_bufread(&mut network(100_000).as_bytes())?,
    }
    .to_csr();
    let (rows, entries) = (matrix.rows(), matrix.nnz());
    ensure!(matrix.cols() == rows, "the matrix has {rows} rows but {} columns", matrix.cols());
    let columns = matrix.indices().iter().map(|&it| u32::try_from(it)).collect::<Result<Vec<_>, _>>()?;

    let sched = Scheduler::new()?;
    let offsets = sched.array_from(rows + 1, matrix.proper_indptr().as_ref())?;
    let values = RaggedArray::new(sched.array_from(entries, matrix.data())?, &offsets)?;
    let columns = RaggedArray::new(sched.array_from(entries, &columns)?, &offsets)?;
    let (mut x, mut applied, mut residual) = (sched.zeros(rows)?, sched.zeros(rows)?, sched.zeros(rows)?);
    residual.fill(1.0)?;
    let mut direction = residual.try_clone()?;

    let (bar, began, first) = (progress_bar("digits", 100 * DIGITS)?, Instant::now(), rows as f64);
    let (mut norm, mut iterations) = (first, 0);
    while norm > first * 0.01f64.powi(DIGITS as i32) {
        ensure!(
            iterations < 20 * rows,
            "the residual is still {} after {iterations} iterations",
            norm.sqrt()
        );
        sched.run(multiply(&values, &columns, &direction).write(&mut applied))?;
        let curvature = sched.run(product(&direction, &applied).sum())?.value;
        ensure!(curvature > 0.0, "the matrix is not positive definite");
        let smaller =
            sched.run(descend(&mut x, &mut residual, &direction, &applied, norm / curvature).sum())?.value;
        sched.run(turn(&mut direction, &residual, smaller / norm))?;
        (norm, iterations) = (smaller, iterations + 1);
        bar.set_position((50.0 * (first / norm).log10()) as u64);
    }
    bar.finish_and_clear();

    let (x, mut checksum) = (x.host()?, DefaultHasher::new());
    bytemuck::cast_slice::<f64, u8>(&x).hash(&mut checksum);
    println!("{rows} rows with {entries} entries took {:.2?}", began.elapsed());
    println!("{iterations} iterations, checksum {:016x}", checksum.finish());
    let errors =
        matrix.outer_iterator().map(|row| row.iter().map(|(at, value)| value * x[at]).sum::<f64>() - 1.0);
    let error = (errors.map(|it| it * it).sum::<f64>() / first.max(1.0)).sqrt();
    ensure!(error < 1e-6, "a plain product of the solution is off by {error}");
    Ok(())
}

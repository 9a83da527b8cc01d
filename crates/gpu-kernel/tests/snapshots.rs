//! The C that each sort of entry point comes to, so that a change to it shows in review.
//!
//! `UPDATE_EXPECT=1 cargo test -p gpu-kernel --test snapshots` rewrites the files in `snapshots`.

use gpu_kernel::__private::Dialect;
use gpu_kernel::{Bins, Edges, IntoJob, Ragged, Row, Window, kernel};

/// The prelude is the same for all, and line numbers change with every edit.
fn check<'a>(name: &str, job: impl IntoJob<'a>) {
    let program = job.into_job().into_task().unwrap().program();
    for (dialect, extension) in [(Dialect::Cuda, "cu"), (Dialect::OpenCl, "cl")] {
        let source = program.source(dialect).unwrap();
        let (_, own) = source.split_once("/* The program. */\n\n").unwrap();
        let text = String::from_iter(own.split_inclusive('\n').filter(|line| !line.starts_with("#line")));
        expect_test::expect_file![format!(
            "{}/tests/snapshots/{name}.{extension}",
            env!("CARGO_MANIFEST_DIR")
        )]
        .assert_eq(&text);
    }
}

#[kernel]
fn triad(b: &f32, c: &f32, scale: f32) -> f32 {
    *b + scale * *c
}

#[kernel]
fn gather(at: &u32, table: &[f32]) -> f32 {
    table[*at as usize]
}

#[test]
fn a_map() {
    check("map", triad(&[0.0], &[0.0], 1.0).write(&mut [0.0]));
}

#[test]
fn a_stencil() {
    #[kernel]
    fn slope(height: Window<f32, 1>) -> f32 {
        height.get(1, 0) - height.get(0, -1)
    }
    check("stencil", slope(&[0.0; 4]).over([2, 2]).edges(Edges::Wrap).write(&mut [0.0; 4]));
}

#[test]
fn a_reduced_chain_that_can_fail() {
    check("reduced_chain", triad(&gather(&[0], &[0.0]), &gather(&[0], &[0.0]), 1.0).sum());
}

#[test]
fn ragged_rows_into_local_bins() {
    #[kernel]
    fn lengths(row: Row<u8>, counts: Bins<u32>) {
        counts.add(row.len(), 1);
    }
    check("rows_and_bins", lengths(&Ragged::new(&[0], &[0, 1]).unwrap(), &mut [0; 8]));
}

#[test]
fn a_loop_that_a_team_shares() {
    #[kernel]
    fn total(row: Row<f32>) -> f32 {
        gpu_kernel::sum_over(0..row.len(), |j| row[j])
    }
    check("team", total(&[0.0; 128]).write(&mut [0.0]));
}

#[test]
fn an_early_none_jumps_past_its_test() {
    #[gpu_kernel::kernel_fn]
    fn root(x: f32) -> Option<f32> {
        if x < 0.0 {
            return None;
        }
        Some(x.sqrt())
    }

    #[kernel]
    fn take_root(x: &mut f32) {
        if let Some(root) = root(*x) {
            *x = root;
        }
    }
    check("early_none", take_root(&mut [0.0]));
}

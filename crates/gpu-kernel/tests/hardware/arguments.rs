//! Arguments that do not fit together are errors that give the numbers.

use gpu_kernel::{Edges, Index, IntoJob, Ragged, Row, Window, kernel};
use testkit::Suite;

#[kernel]
fn add(a: &f32, b: &f32) -> f32 {
    *a + *b
}

#[kernel]
fn first(row: Row<f32>) -> f32 {
    row[0]
}

#[kernel]
fn left(a: Window<f32, 1>, b: Window<u8, 1>) -> f32 {
    a.get(-1, 0) + b.get(-1, 0) as f32
}

#[kernel]
fn place(at: Index) -> u32 {
    at.flat() as u32
}

#[track_caller]
pub fn refused<'a>(job: impl IntoJob<'a>, expected: &str) {
    let error = job.into_job().into_task().expect_err("the job was accepted").to_string();
    assert!(error.contains(expected), "{error:?} does not say {expected:?}");
}

pub fn register(suite: &mut Suite) {
    suite.once("arguments::lengths", || {
        let (six, seven, mut out) = ([0.0f32; 6], [0.0f32; 7], [0.0f32; 6]);
        refused(add(&six, &seven).write(&mut out), "`add`: `b` has 7 elements, but `a` gives 6 items");
        refused(add(&seven, &seven).write(&mut out), "the destination has 6 elements, but `a` gives 7");
        refused(add(&six, &six).over([2, 4]).sum(), "`a` has 6 elements, but `.over` gives 8 items");
        refused(first(&seven).write(&mut out), "the 7 elements of `row` do not divide into 6 equal rows");
        refused(first(&seven).over(0).sum(), "do not divide into 0 equal rows");
        refused(first(&six).sum(), "no argument gives the number of items");
        refused(place().over([usize::MAX, 2]).sum(), "has too many items");
        Ok(())
    });
    suite.once("arguments::ragged_rows", || {
        let (values, mut out) = ([0.0f32; 6], [0.0f32; 3]);
        refused(first(&Ragged::new(&values, &[0, 2, 6])?).write(&mut out), "`row` has 2 rows");
        for (offsets, expected) in
            [(&[][..], "no offsets"), (&[0, 4, 3], "row 1 starts at 4 and ends at 3"), (&[0, 7], "ends at 7")]
        {
            let error = Ragged::new(&values, offsets).expect_err("the offsets were accepted").to_string();
            assert!(error.contains(expected), "{error}");
        }
        Ok(())
    });
    suite.once("arguments::windows", || {
        let (a, b) = ([0.0f32; 6], [0u8; 6]);
        refused(left(&a, &b).sum(), "the window `a` needs a shape");
        refused(left(&a, &b).over(6).edges(Edges::Constant(1.0)).sum(), "`b` does not hold f32");
        refused(left(&a, &b).over(6).edges_of("c", Edges::<u8>::Wrap).sum(), "no window called `c`");
        refused(add(&a, &a).edges(Edges::Wrap).sum(), "it has no window");
        Ok(())
    });
}

//! Arrays pass through the user's own functions, however those hold them.

use std::sync::Arc;

use gpu_sched::{Array, InOut, Input, RaggedArray, Result, Row, Scheduler, each, kernel};

#[kernel]
fn double(x: &u32) -> u32 {
    2 * *x
}

#[kernel]
fn add(x: &mut u32, amount: u32) {
    *x += amount;
}

#[kernel]
fn quotient(a: &u32, b: &u32) -> u32 {
    *a / *b
}

#[kernel]
fn length(row: Row<u32>) -> usize {
    row.len()
}

fn on_cpu() -> Result<Scheduler> {
    Scheduler::builder().devices("cpu").cost_cache(None).build()
}

#[test]
fn a_reference_may_be_borrowed_again() -> Result<()> {
    fn step(
        sched: &Scheduler,
        x: &Array<u32>,
        shared: &Arc<Array<u32>>,
        mut y: &mut Array<u32>,
    ) -> Result<u32> {
        sched.run(double(&x).write(&mut y))?;
        sched.run(add(&mut y, 1))?;
        Ok(sched.run(quotient(&y, &shared).sum())?.value)
    }

    let sched = on_cpu()?;
    let (x, divisors) = (sched.array_from(3, &[1, 2, 3])?, Arc::new(sched.array_from(3, &[1, 1, 7])?));
    assert_eq!(step(&sched, &x, &divisors, &mut sched.zeros(3)?)?, 3 + 5 + 1);
    Ok(())
}

#[test]
fn a_generic_array_has_a_length_and_can_be_read() -> Result<()> {
    fn mean(sched: &Scheduler, x: &impl Input<Item = u32>) -> Result<u32> {
        Ok(sched.run(each(x).sum())?.value / x.len() as u32)
    }
    fn raise(sched: &Scheduler, x: &mut impl InOut<Item = u32>) -> Result<()> {
        let amount = mean(sched, &x.as_input())? + x.len() as u32;
        sched.run(add(x, amount)).map(drop)
    }

    let sched = on_cpu()?;
    let (mut plain, mut grid) = (vec![1, 5], sched.array_from([2, 2], &[1, 0, 5, 0])?);
    raise(&sched, &mut plain)?;
    raise(&sched, &mut grid.view_mut([0..2, 0..1])?)?;
    assert_eq!((plain, grid.to_vec()?), (vec![6, 10], vec![6, 0, 10, 0]));
    Ok(())
}

#[test]
fn a_struct_can_own_ragged_rows() -> Result<()> {
    struct Graph {
        edges: RaggedArray<Array<u32>, Arc<Array<u32>>>,
    }

    let sched = on_cpu()?;
    let offsets = Arc::new(sched.array_from(4, &[0, 3, 3, 4])?);
    let graph = Graph { edges: RaggedArray::new(sched.zeros(4)?, offsets)? };
    assert_eq!(sched.collect(length(&graph.edges))?.to_vec()?, [3, 0, 1]);
    Ok(())
}

#[test]
fn a_batch_gives_the_users_own_error() -> anyhow::Result<()> {
    let sched = on_cpu()?;
    let run = |divisor: &str| {
        sched.try_batch(|batch| anyhow::Ok(batch.run(quotient(&[6], &[divisor.parse::<u32>()?]).sum())?))
    };
    assert_eq!(run("2")?, 3);
    assert!(run("two").unwrap_err().is::<std::num::ParseIntError>());
    assert!(run("0").unwrap_err().is::<gpu_sched::Error>());
    Ok(())
}

#[test]
fn a_reduction_can_be_named_by_its_path() -> Result<()> {
    let sched = on_cpu()?;
    let [small, large] = [double(&[1, 2]), double(&[10, 20])].map(gpu_sched::Call::sum);
    assert_eq!((sched.run(small)?.value, sched.run(large)?.value), (6, 60));
    Ok(())
}

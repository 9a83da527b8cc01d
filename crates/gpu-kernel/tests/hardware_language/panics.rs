//! What panics in plain Rust fails the item, with its message and its line.

use gpu_kernel::{Cause, Error, KernelType, kernel, kernel_fn};
use testkit::{Result, Suite};

use crate::target::{self, Target};

const FIRST_LINE: u32 = line!();

#[kernel]
fn fails(n: &u32, way: u32, table: &[u32]) -> u32 {
    let (is_bad, mut total) = (*n >= 150, 0);
    for _ in 0..*n % 3 {
        total += 1;
    }
    match way {
        0 => assert!(*n < 150),
        1 => assert!(!is_bad, "too large"),
        2 => assert_eq!(*n / 150, 0),
        3 => total += (!is_bad).then_some(1).unwrap(),
        4 => total += 149u32.checked_sub(*n).ok_or(0).expect("it is small"),
        5 if is_bad => unreachable!(),
        6 => total += Some(*n).map_or(0, |n| if n < 150 { n } else { panic!("in a closure") }),
        7 => total += table[*n as usize / 50..].len() as u32,
        8 => total += table.windows(!is_bad as usize).count() as u32,
        9 => total += scene(table, *n).sizes[0],
        _ => debug_assert!(!is_bad),
    }
    total
}

#[derive(Clone, Copy, KernelType)]
struct Scene<'a> {
    sizes: &'a [u32],
}

/// Zeros would be no stand-in for what it returns.
#[kernel_fn]
fn scene(sizes: &[u32], n: u32) -> Scene<'_> {
    let 0..150 = n else { todo!("large scenes") };
    Scene { sizes }
}

fn messages(target: &Target) -> Result {
    let expected = [
        ("assertion failed: *n < 150", 9),
        ("too large", 10),
        ("assertion `left == right` failed", 11),
        ("called `unwrap()` on a `None` or an `Err`", 12),
        ("it is small", 13),
        ("internal error: entered unreachable code", 14),
        ("in a closure", 15),
        ("the range `* n as usize / 50..` is out of bounds", 16),
        ("`windows` with a size of zero", 17),
        ("not yet implemented: large scenes", 32),
        ("assertion failed: !is_bad", 19),
    ];
    for (way, (text, offset)) in (0..).zip(expected).take(10 + usize::from(cfg!(debug_assertions))) {
        let mut state = (Vec::from_iter(0..200), vec![0; 200], way);
        match target.check(&mut state, |(n, out, way)| fails(n, *way, &[4, 5]).write(out)) {
            Err(Error::Item { item, cause: Cause::Panic { message, file, line, .. }, .. }) => {
                assert_eq!((item, message, file, line), (150, text, file!(), FIRST_LINE + offset));
            }
            other => panic!("way {way} gave {other:?}"),
        }
        state.0.fill(149);
        target.check(&mut state, |(n, out, way)| fails(n, *way, &[4, 5]).write(out))?;
    }
    Ok(())
}

#[derive(Clone, Copy)]
struct Count(u32);

#[kernel_fn]
impl Count {
    fn down(self) -> u32 {
        Some(self.0).filter(|&n| n > 0).map_or(0, |n| Self(n - 1).down() + 1)
    }
}

#[kernel]
fn recurses(n: &u32) -> u32 {
    Count(*n).down()
}

/// Only rustc knows which method a name means, so this is not seen until the kernel is first used.
fn recursion(target: &Target) -> Result {
    let error = target.run(recurses(&[u32::MAX]).write(&mut [0])).expect_err("it recurses").to_string();
    assert!(error.contains("`down` calls itself"), "{error}");
    Ok(())
}

pub fn register(suite: &mut Suite) {
    target::register(suite, "panics::messages", false, messages);
    target::register(suite, "panics::recursion", false, recursion);
}

//! Closures, references that are kept in variables, and the functions of `std::mem` and `std::array`.

#![allow(unused_variables, clippy::all)]

crate::target::programs! {
    types {
        use std::{array, mem};
    }

    items {
        fn twice(x: u32, f: impl Fn(u32) -> u32) -> u32 { f(f(x)) }
        fn four_times<F>(x: u32, f: F) -> u32 where F: Fn(u32) -> u32 { twice(twice(x, &f), &f) }
        fn repeat(times: u32, mut f: impl FnMut(&u32)) { for at in 0..times { f(&at); } }
        fn lazily<T: Copy>(known: Option<T>, make: impl FnOnce() -> T) -> T { match known { Some(it) => it, None => make() } }
        fn search(end: u32, test: &impl Fn(u32) -> bool) -> u32 {
            for at in 0..end { if test(at) { return at; } }
            end
        }
        fn bump(place: &mut u32) -> u32 { *place += 1; *place }
    }

    fn called(n: &u32, table: &[u32]) -> [u32; 4] {
        let scale = *n % 5;
        let scaled = |x| x * scale;
        let scale = 100;
        let shift = |x| x << 1;
        let early = |x: u32| -> u32 { if x > 50 { return 1; } x + scale };
        let both = |(a, b): (u32, u32)| scaled(a) + early(b);
        [scaled(3) + scale, shift(*n as u8) as u32 + shift(200) as u32, both((*n, *n)), (|| 4)()]
    }

    fn capturing(n: &u32, table: &[u32]) -> [u32; 4] {
        let mut count = *n;
        let mut next = || { count += 2; count };
        let sum = next() + next();
        let mut own = move || { count += 10; count };
        count += 1;
        let add = |to: &mut u32, n: u32| *to += n;
        add(&mut count, 3);
        [sum, own(), own(), count]
    }

    fn passed(n: &u32, table: &[u32]) -> [u32; 4] {
        let (step, mut total) = (*n % 7, 0);
        let forward = |x: u32| x + step;
        repeat(*n % 6, |at| { total += table[*at as usize]; repeat(*at, |_| total += 1) });
        let found = search(40, &|at| { let mut rest = at; while rest > 9 { rest /= 3; } rest == step });
        [four_times(1, forward) + twice(2, move |x| x * step), total, lazily((*n > 9).then_some(1), || bump(&mut total)), found + total]
    }

    fn moved(n: &u32, table: &[u32]) -> [u32; 4] {
        let (mut count, mut pair) = (*n, (*n, 1));
        let mut next = move || { count += 1; count };
        let mut copy = next;
        let mut turn = move || { (pair.1, pair.0) = pair; pair.0 };
        [copy() + copy(), lazily(None, &mut next) + next(), turn(), turn()]
    }

    fn question_marks(n: &u32, table: &[u32]) -> u32 {
        let both = |a: u32| Some(table.get(a as usize)? + table.get(a as usize * 2)?);
        both(*n).unwrap_or(0) + Some(*n).and_then(|n| Some(n.checked_sub(5)? * 2)).unwrap_or(1)
    }

    fn arrays(n: &u32, table: &[u32]) -> [u32; 5] {
        let mut count = *n;
        let squares: [u32; 5] = array::from_fn(|at| bump(&mut count) * at as u32);
        let mut halves = squares.map(|it| (it % 2 == 0).then_some(it / 2)).map(|it| it.unwrap_or(count));
        halves.swap(0, *n as usize % 5);
        halves
    }

    fn memory(n: &u32, table: &[u32]) -> [u32; 4] {
        let (mut a, mut pair) = (*n, (1, [2, 3]));
        mem::swap(&mut a, &mut pair.1[*n as usize % 2]);
        let old = std::mem::replace(&mut pair.0, a + 1);
        [old + mem::take(&mut a), a, pair.0, pair.1[0].max(pair.1[1])]
    }

    fn changed_by_the_index(n: &u32, table: &[u32]) -> [u32; 2] {
        let (mut all, mut pair) = ([*n, 1, 2], ([3, *n], 0));
        [all[bump(&mut all[0]) as usize % 3], pair.0[bump(&mut pair.0[1]) as usize % 2]]
    }

    fn references(n: &u32, table: &[u32]) -> [u32; 3] {
        let (mut all, mut at) = ([1, 2, 3], *n as usize % 3);
        let chosen = &mut all[at];
        at = 0;
        *chosen += bump(chosen) * 10;
        let again = chosen;
        *again += 5;
        let (first, index) = (&mut all[at], &mut at);
        (*first, *index) = (*first * 2, 1);
        all[at] += 100;
        all
    }
}

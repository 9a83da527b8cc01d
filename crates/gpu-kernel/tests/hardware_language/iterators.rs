//! Iterators, their adapters and their order of evaluation.

#![allow(unused_variables, clippy::all)]

crate::target::programs! {
    types {
        const PRIMES: [u32; 6] = [2, 3, 5, 7, 11, 13];
    }

    items {
        fn note(log: &mut u32, value: u32) -> u32 { *log = log.wrapping_mul(31).wrapping_add(value + 1); value }
        fn square(x: u32) -> u32 { x * x }
        fn double_all(all: &mut [u32; 4]) { for x in all { *x *= 2; } }
    }

    fn sums(n: &u32, table: &[u32]) -> [f32; 4] {
        let x = *n as f32;
        let none: f32 = table.iter().take(0).map(|&it| it as f32).sum();
        [
            table.iter().map(|&it| it as f32 * x).sum::<f32>(),
            (1..=*n % 6).map(|it| it as f32).product(),
            none,
            [x, 2.0, 30.0].into_iter().fold(0.0, f32::max),
        ]
    }

    fn indexed(n: &u32, table: &[u32]) -> [u32; 5] {
        let (k, mut log) = (*n as usize % 9, 0);
        for (at, (a, b)) in table.iter().skip(k).zip(PRIMES).rev().enumerate().step_by(2) { note(&mut log, at as u32 + a * b); }
        let evens = (0..*n % 20).step_by(2);
        [
            log,
            evens.rev().take(3).map(square).sum(),
            table.iter().copied().enumerate().skip(2).rev().take(k).fold(0, |all, (at, x)| all / 2 + at as u32 * x),
            (5..).zip(&table[k..]).map(|(a, b)| a * b).sum(),
            (3..9).contains(n) as u32,
        ]
    }

    fn staged(n: &u32, table: &[u32]) -> [u32; 5] {
        let (k, mut log) = (*n as usize % 5, 0);
        let a = table.iter().map(|&x| note(&mut log, x)).filter(|x| x % 2 == *n % 2).skip(k).step_by(2).take(3).sum();
        let b = (0..9).filter(|x| x % 3 != 0).enumerate().zip(table.iter().filter(|&&x| x > *n % 30).map(|&x| note(&mut log, x)))
            .map(|((at, x), y)| at as u32 * x + y).sum();
        let c = table.iter().filter_map(|x| x.checked_sub(*n % 9)).rev().take_while(|&x| x != 7).count() as u32;
        let d = (0..10).map(|x| note(&mut log, x)).take(k).skip(2).count() as u32;
        [a, b, c, d, log]
    }

    fn searches(n: &u32, table: &[u32]) -> [u32; 8] {
        let (limit, mut log) = (*n % 40, 0);
        [
            table.iter().any(|&x| note(&mut log, x) == limit) as u32,
            table.iter().all(|&x| x != limit) as u32 + 2 * PRIMES.contains(&limit) as u32,
            table.iter().position(|&x| x > limit).map_or(99, |at| at as u32),
            table.iter().copied().find(|&x| x % 7 == limit).unwrap_or(98),
            table.iter().map(|x| x ^ limit).min().unwrap() + 100 * table.iter().filter(|&&x| x < limit).max().map_or(97, |x| *x),
            (0..23).min_by_key(|&at| table[at] ^ limit).unwrap() as u32 + 100 * (0..23).max_by_key(|&at| table[at] % 5).unwrap() as u32,
            PRIMES.partition_point(|&x| x < limit) as u32 + 10 * table.partition_point(|&x| x < limit) as u32,
            log,
        ]
    }

    fn changing(n: &u32, table: &[u32]) -> [u32; 4] {
        let mut all = [*n, 1, 2, 3];
        for (at, x) in all.iter_mut().enumerate().skip(1) { *x += at as u32; }
        for x in &mut all { note(x, 1); }
        all.iter_mut().zip(table).filter(|pair| *pair.1 != 1).for_each(|(x, y)| *x ^= y);
        double_all(&mut all);
        all
    }

    fn runs(n: &u32, table: &[u32]) -> [u32; 3] {
        let (size, local) = (*n as usize % 25 + 1, [*n, 4, 9, 1, 7]);
        [
            table.windows(size).map(|run| run[0] * run[size - 1]).sum(),
            table[1..].chunks_exact(size).rev().map(|run| run.iter().sum::<u32>()).fold(0, |all, x| all / 2 + x),
            local.windows(2).filter(|pair| pair[0] < pair[1]).count() as u32,
        ]
    }

    fn nested(n: &u32, table: &[u32]) -> u32 {
        let mut total = 0;
        'rows: for x in table.iter().filter(|&&x| x % 3 == *n % 3) {
            for y in (0..*x).map(|y| (0..y % 4).map(|z| z + x).sum::<u32>()) {
                if y > 60 { continue 'rows; }
                total += y;
            }
        }
        total
    }
}

//! Names, scopes, patterns and the order of evaluation mean what they do in Rust.

#![allow(non_snake_case, non_upper_case_globals)]
#![allow(clippy::manual_range_patterns, clippy::unnecessary_cast, clippy::needless_late_init)]

use gpu_kernel::kernel_fn;

const K: u32 = 7;
const LEN: usize = 2;
const limit: u32 = 40;
const zero: f32 = 0.0;
// The expansions have variables of these names.
const lane: u32 = 1;
const cx: u32 = 2;

type Word = u32;
type Real = f32;

#[kernel_fn]
fn count<const N: usize>() -> u32 {
    N as u32
}

#[kernel_fn]
fn advance(at: &mut usize) -> u32 {
    *at = (*at + 1) % 4;
    500
}

#[kernel_fn]
fn digits(mut n: u32) -> u32 {
    let mut count = 0;
    while n > 0 {
        n /= 10;
        count += 1;
    }
    count
}

#[kernel_fn]
fn put(place: &mut u32, value: u32) {
    *place += value;
}

/// The caller's `t` and `'outer` are not this macro's.
macro_rules! tests {
    ($n:ident, $t:ident, $outer:lifetime, $($others:tt)*) => {
        crate::target::twins! {
            fn hygiene($n: &u32) -> [u32; 3] {
                let (mut $t, mut n) = (*$n, 3);
                let mut t = 100;
                $outer: for _ in 0..*$n % 5 {
                    'outer: for k in 0..*$n % 7 {
                        (t, $t, n) = (t + 1, $t + 2, n + k);
                        if k == 4 { break $outer }
                        if $t % 5 == 0 { continue 'outer }
                        if t % 3 == 0 { continue $outer }
                    }
                    n *= 2;
                }
                [t, $t, match n { t @ 0..9 => t + $t, $t => $t * t }]
            }

            $($others)*
        }
    };
}

tests! { n, t, 'outer,
    fn capitals_bind(n: &u32) -> [u32; 4] {
        let (S, I) = (*n, 2);
        let (S, I) = (S + 1, I + S);
        let mut sum = 0;
        for [A, B] in [[S, I], [I, 5]] {
            sum += A * 3 + B;
        }
        [S, I, sum, match (*n % 3, I) { (0, X) => X, (S, _) if S > 1 => S, Both => Both.1 + 9 }]
    }

    fn constants_in_patterns(n: &u32) -> [f32; 4] {
        const own: u32 = 9;
        let first = match *n {
            limit => limit + 1000,
            K | own => K * 100 + own,
            lane | cx => 0,
            other if other > 50 => other,
            _ => 1,
        };
        let second = match (*n % 41, *n > 30) { (limit, flag) => flag as u32, (rest, _) => rest + 2 };
        let third = match -(*n as f32) { zero => 1.0 / zero, x => x };
        [first as f32, second as f32, third, match [*n, 7] { [K, K] => 1.0, _ => 2.0 }]
    }

    fn items_keep_their_scopes(n: &u32) -> [u32; 4] {
        const TWICE: u32 = 2 * K;
        static STEPS: [u32; LEN] = [TWICE, K];
        let (mut total, outer) = (*n * TWICE, count::<LEN>());
        let inner = {
            total += TWICE + K + STEPS[*n as usize % 2];
            const K: u32 = TWICE + 3;
            const LEN: usize = 5;
            let filled: [u32; LEN] = [K; LEN];
            count::<LEN>() * 10 + count::<{ LEN + 1 }>() + filled[4] + match *n { K => 100, _ => 0 }
        };
        [total, outer, inner, K]
    }

    fn guards_run_for_each_alternative(n: &u32) -> [u32; 4] {
        let (mut runs, mut pair) = (0, (*n % 3, *n % 4));
        let first = match pair {
            (0, _) | (_, 0) | (0..2, 0..2) if { runs += 1; runs > 2 } => 1,
            (x, 1) | (1, x) if x > 1 => x,
            (2 | 1..3, 2 | 2..4) if { runs += 10; false } => 3,
            _ => 4,
        };
        let second = match pair { (0, _) if { pair.1 += 50; false } => 0, (_, late) => late };
        [first, runs, second, pair.1]
    }

    fn literals_take_the_type_of_their_cast(n: &u32) -> [u32; 5] {
        // As an `f64` this is halfway between two `f32`.
        #[allow(clippy::excessive_precision)]
        let once = 1.000_000_059_604_644_775_390_625_1 as Real;
        let in_block = { let _ = *n; 3_000_000_000 } as Word;
        [once.to_bits(), 0xFFFF_FFFF as Word - *n, (!0x8000_0000 as u64 >> 32) as u32, in_block, -(-7) as Real as u32]
    }

    fn places_are_evaluated_in_order(n: &u32) -> [[u32; 4]; 4] {
        let (mut a, mut grid, mut at) = ([0; 4], [[1; 4]; 2], *n as usize % 4);
        put(&mut a[at], digits(advance(&mut at) + *n));
        put(&mut grid[at % 2][digits(advance(&mut at)) as usize], digits(advance(&mut at)) + at as u32);
        a[at] += digits(advance(&mut at));
        let mut both = (a, 0);
        both.1 = grid[at % 2][digits(advance(&mut at)) as usize] + both.0[{ both.0[3] = digits(*n); 3 }];
        [both.0, grid[0], grid[1], [both.1, at as u32, 0, 0]]
    }

    fn references_that_rust_accepts(n: &u32) -> [u32; 4] {
        let (mut a, mut pair) = ([*n, 2, 3], (*n, 5));
        let mut r = &a[0];
        let (first, &copy) = (&pair.0, &pair.1);
        pair.1 += *r + copy;
        let mut sum = *first;
        a[1] = *r;
        for _ in 0..*n % 3 {
            r = &a[1];
            sum += *r;
            a[1] += 1;
        }
        for &element in a.iter() {
            if element > 50 {
                a[2] = element;
                break;
            }
        }
        let late;
        if sum > 9 { late = &a[2] } else { late = &pair.1 }
        [sum, *late, a[1], pair.1]
    }
}

//! Branches, loops, jumps and calls, where items go different ways.

// The point is to use each form, including those that have a neater spelling.
#![allow(clippy::needless_range_loop, clippy::never_loop, clippy::needless_late_init, clippy::collapsible_if)]
#![allow(clippy::manual_is_multiple_of, clippy::mut_range_bound)]

use gpu_kernel::kernel_fn;

const LIMIT: u32 = 40;

#[kernel_fn]
fn collatz(mut n: u32) -> (u32, u32) {
    let (mut steps, mut peak) = (0, n);
    while n > 1 {
        if steps == LIMIT {
            return (steps, 0);
        }
        n = if n % 2 == 0 { n / 2 } else { n.wrapping_mul(3) + 1 };
        peak = peak.max(n);
        steps += 1;
    }
    (steps, peak)
}

#[kernel_fn]
fn steps_of_both(a: u32, b: u32) -> u32 {
    collatz(a).0 * 100 + collatz(b).0
}

#[kernel_fn]
fn next(state: &mut u32) -> u32 {
    *state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
    *state >> 28
}

#[kernel_fn]
#[cold]
fn rarely(n: u32) -> u32 {
    n * 7 + 1
}

crate::target::twins! {
    fn branches(n: &u32) -> u32 {
        let late;
        if *n > 50 && *n % 3 == 0 || *n == 7 {
            late = 1;
        } else if !(*n < 20 || *n > 90) {
            if *n % 2 == 0 {
                return 99;
            }
            late = 2;
        } else {
            late = 3;
        }
        let shadowed = *n;
        let shadowed = { let shadowed = shadowed + 1; shadowed * 2 } + shadowed;
        late * 1000 + shadowed + if *n % 5 == 0 { return 5 } else { 1 }
    }

    fn matches(n: &u32) -> [i32; 3] {
        let simple = match *n {
            0 => -1,
            1 | 3 | 5..=7 => -2,
            LIMIT => -3,
            small @ 8..20 if small % 2 == 0 => small as i32,
            90.. => return [9; 3],
            other => 2 * other as i32,
        };
        let paired = match (*n % 3, *n > 30) {
            (0, true) => 1,
            (rest, false) => rest as i32 + 10,
            _ => 3,
        };
        let mut signed = 0;
        match *n as i32 - 5 {
            i32::MIN..=-2 => signed = 1,
            -1 => {}
            _ => signed -= 4,
        }
        [simple, paired, signed]
    }

    fn loops_with_values(n: &u32) -> [u32; 3] {
        let mut root = 0;
        let above = 1 + loop {
            root += 1;
            if root * root > *n {
                break root * root;
            }
        };
        let block = 'found: {
            for divisor in 2..*n % 30 {
                if *n % divisor == 0 {
                    break 'found divisor;
                }
            }
            0
        };
        [root, above, block]
    }

    fn labelled_jumps(n: &u32) -> u32 {
        let mut sum = 0;
        'rows: for row in 0..*n % 9 {
            let mut column = 0;
            while column < 20 {
                column += 1;
                if column == row + 3 {
                    continue 'rows;
                }
                if (column + *n) % 4 == 0 {
                    continue;
                }
                let late = row * column;
                if late > 30 {
                    break 'rows;
                }
                sum += late;
            }
            sum += 1000;
        }
        sum
    }

    fn unrolled_loops(n: &u32) -> i32 {
        let mut sum = 0;
        'outer: for dy in -2..=2 {
            for dx in 0..3 {
                if (dx + *n as i32) % 5 == 0 {
                    continue;
                }
                if dx * dy == *n as i32 % 7 + 1 {
                    break 'outer;
                }
                if dy + 60 == *n as i32 {
                    continue 'outer;
                }
                sum = sum * 2 + dx - dy;
            }
            sum += 1;
        }
        sum
    }

    fn loops_inside_branches(n: &u32) -> u32 {
        let mut sum = 0;
        for round in 0..LIMIT {
            let half = LIMIT / (round + 2);
            if (*n + round) % 3 == 0 {
                for k in 0..half {
                    sum += k;
                }
            } else if round > *n {
                return sum + 1;
            } else {
                while sum > 50 && { sum -= 7; sum % 5 != 0 } {}
            }
        }
        sum
    }

    fn lanes_that_wait_keep_their_variables(n: &u32) -> [u32; 2] {
        let (mut carried, mut for_the_other_arm, mut total) = (*n % 11, *n, 0);
        for _ in 0..*n % 4 {
            let mut fresh = 1;
            while fresh < carried {
                fresh += 2;
                carried -= 1;
                total += fresh;
            }
            carried += 5;
        }
        if *n % 2 == 0 {
            while for_the_other_arm > 9 {
                for_the_other_arm /= 3;
                total += 1;
            }
            [total, 0]
        } else {
            [total, for_the_other_arm]
        }
    }

    fn a_few_lanes_run_long(n: &u32) -> u32 {
        let mut sum = 0u32;
        for k in 0..if *n % 13 == 5 { *n % 200 + 20 } else if *n % 64 / 20 == 1 { 9 } else { 2 } {
            sum = sum.wrapping_mul(3).wrapping_add(collatz(k + *n % 7).0);
        }
        sum
    }

    fn ranges(n: &u32) -> [u32; 7] {
        let mut sums = [0u32; 7];
        let (low, step) = (*n as i32 % 7 - 3, *n as usize % 4 + 1);
        for k in (low..9).step_by(step) { sums[0] = sums[0].wrapping_mul(3).wrapping_add(k as u32); }
        for k in (low..=2).rev() { sums[1] = sums[1].wrapping_mul(3).wrapping_add(k as u32); }
        for k in (low..9).step_by(step).rev() { sums[2] = sums[2].wrapping_mul(3).wrapping_add(k as u32); }
        for k in (low..9).rev().step_by(step) { sums[3] = sums[3].wrapping_mul(3).wrapping_add(k as u32); }
        for k in *n as u8..=u8::MAX { sums[4] += k as u32; }
        for k in (i8::MIN..=i8::MAX).step_by(50 * step) { sums[5] += (k as i32 + 200) as u32; }
        for (at, mut k) in (3..*n % 8).enumerate() { k += 1; sums[6] += at as u32 * k; }
        sums
    }

    fn ranges_over_a_whole_type(n: &u32) -> [u64; 4] {
        let (mut found, top) = ([0u64; 4], u64::MAX - *n as u64 % 2);
        for k in (0..=top).rev() { found[0] = k; break; }
        for k in (0..=top).step_by(usize::MAX / 3) { found[1] = found[1].rotate_left(5) ^ k; }
        for k in (i64::MIN..=i64::MAX).rev().step_by(usize::MAX / 5) { found[2] = found[2].rotate_left(5) ^ k as u64; }
        for k in (*n as u8..=90).step_by(7).rev().step_by(2) { found[3] = found[3] * 3 + k as u64; }
        found
    }

    fn the_end_is_read_once(n: &u32) -> u32 {
        let (mut end, mut passes) = (*n % 10, 0);
        for _ in 0..end {
            end += 1;
            passes += 1;
        }
        passes * 100 + end
    }

    fn helpers_with_loops(n: &u32) -> [u32; 3] {
        let (steps, peak) = collatz(*n % 1000);
        let mut total = 0;
        for k in 0..3 {
            if (*n + k) % 2 == 0 && collatz(*n % 50 + k).0 > 5 {
                total += steps_of_both(*n % 1000, 27);
            }
        }
        [steps, peak, total]
    }

    fn order_of_evaluation(n: &u32) -> [u32; 6] {
        let (mut state, mut x) = (*n, 1);
        let sum = x + { x += 10; x } * x;
        let mut grid = [[0; 16]; 16];
        grid[next(&mut state) as usize][next(&mut state) as usize] = next(&mut state) + 1;
        let mut found = 0;
        for (y, row) in grid.iter().enumerate() {
            for (x, &cell) in row.iter().enumerate() {
                found += cell * (y * 16 + x) as u32;
            }
        }
        let skipped = *n % 2 == 0 && next(&mut state) > 7;
        x += { x = 100; 1 };
        [sum, found, (state >> 8) + next(&mut state), skipped as u32, x, state]
    }

    fn cold_helper(n: &u32) -> u32 {
        if *n % 90 == 3 { rarely(*n) } else { *n }
    }

    fn cold_helper_in_a_loop(n: &u32) -> u32 {
        let mut sum = 0;
        for k in 0..*n % 5 {
            sum += if *n == 72 + k { rarely(k) } else { k };
        }
        sum
    }
}

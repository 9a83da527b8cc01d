//! Loops whose items part ways. On the CPU their lanes are packed as they leave, and searches skip idle vectors. On
//! devices a helper's early `None` jumps past the test of it.

crate::target::programs! {
    types {
        #[derive(Clone, Copy, gpu_kernel::KernelType)]
        pub struct Walker { state: u32, trail: [u16; 3] }

        #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
        #[repr(C)]
        pub struct Weights([u32; 40], u32);

        const WEIGHTS: Weights = Weights([3; 40], 7);
    }

    items {
        fn digits(mut n: u32) -> u32 {
            let mut count = 0;
            while n > 0 {
                (n, count) = (n / 10, count + 1);
            }
            count
        }

        impl Walker {
            fn step(&mut self) -> u32 {
                loop {
                    self.state = self.state.wrapping_mul(747_796_405).wrapping_add(12_345);
                    self.trail[self.state as usize % 3] ^= (self.state >> 9) as u16;
                    if self.state >> 30 != 0 {
                        return self.state >> 8;
                    }
                }
            }

            fn wander(&mut self, limit: u32, offset: u32) -> Option<u32> {
                let mut total = offset;
                for round in 0..limit {
                    match self.step() % 7 {
                        0 => return None,
                        1 => break,
                        2 => continue,
                        _ => total += digits(self.step() >> round) * (offset % 5 + round),
                    }
                }
                Some(total)
            }
        }

        fn weigh(weights: &Weights, mut n: u32) -> u32 {
            let mut sum = 0;
            while n > 0 {
                sum += digits(n) * weights.1 + weights.0[3];
                n /= 3;
            }
            sum
        }

        fn factor(mut n: u32, least: u32) -> Option<u32> {
            if n < least {
                return None;
            }
            n |= 1;
            for half in 1..6 {
                if n % 7 == half {
                    return None;
                } else if n % 9 == half {
                    continue;
                } else if n % 5 < half {
                    return Some(half + n);
                }
            }
            (n > 50).then_some(n)
        }

        fn factor_twice(n: u32) -> Option<u32> {
            if let Some(first) = factor(n, 3) {
                if first > 90 {
                    return None;
                }
                if let Some(second) = factor(first, n) {
                    return Some(second);
                }
            }
            Some(n / 2)
        }

        fn nearest(table: &[u32], n: u32) -> Option<(usize, f32)> {
            let mut best: Option<(usize, f32)> = None;
            for (at, entry) in table.iter().enumerate() {
                let square = 2.0 - (*entry as f32 - n as f32 * 0.4).abs();
                if square < 0.0 {
                    continue;
                }
                if best.is_none_or(|(_, most)| square.sqrt() > most) {
                    best = Some((at, square.sqrt()));
                }
            }
            best
        }
    }

    fn packed_helpers(n: &u32, table: &[u32]) -> [u32; 6] {
        let (mut walker, untouched) = (Walker { state: *n, trail: [1, 2, 3] }, *n * 3);
        let first = if n.is_multiple_of(5) { Some(9) } else { walker.wander(12, *n) };
        let second = walker.wander(*n % 9, table[4]);
        let [a, b, c] = walker.trail;
        [first.unwrap_or(7), second.unwrap_or(8), untouched, a.into(), b.into(), c.into()]
    }

    fn packed_within_packed(n: &u32, table: &[u32]) -> [u32; 3] {
        let (mut sums, mut left, seed) = ([0; 3], *n % 11, *n);
        'outer: while left > 0 {
            left -= 1;
            for inner in 0..(seed + left) % 6 {
                sums[inner as usize % 3] += digits(seed * inner) + table[left as usize];
                match (seed ^ left ^ inner) % 23 {
                    0 => break 'outer,
                    1 => continue 'outer,
                    2 => return [left, inner, seed],
                    _ => {}
                }
            }
            sums[0] ^= left;
        }
        sums
    }

    fn early_returns(n: &u32, table: &[u32]) -> [u32; 2] {
        let (mut sum, mut kept) = (0, 0);
        for &entry in table {
            let mut found = factor(*n + entry, entry * 2);
            if let Some(7..) = found {
                found = found.map(|it| it / 2);
            }
            kept += found.unwrap_or(1);
            if let Some(it) = factor_twice(*n ^ entry) && it != 4 {
                match it % 13 {
                    0 => break,
                    1 => continue,
                    _ => sum += it,
                }
            }
            sum ^= 1;
        }
        [sum, kept]
    }

    fn none_with_a_type(n: &u32, table: &[u32]) -> u32 {
        let absent = ::core::option::Option::<u8>::None;
        let byte = if let Some(byte) = absent { byte / 2 } else { 200 };
        (byte << 1) as u32 + *n + table[1]
    }

    fn packed_beside_a_large_value(n: &u32, table: &[u32]) -> u32 {
        weigh(&WEIGHTS, *n) + table[2]
    }

    fn search(n: &u32, table: &[u32]) -> [f32; 2] {
        let found = if *n % 7 == 3 { None } else { nearest(table, *n) };
        found.map_or([-1.0; 2], |(at, root)| [at as f32, root])
    }

    fn search_that_leaves(n: &u32, table: &[u32]) -> [f32; 3] {
        let mut roots = [0.0; 3];
        for at in 0..table.len().min(*n as usize) {
            let gap = table[at].abs_diff(*n / 3);
            if gap == 0 {
                roots[at % 3] += (*n as f32).sqrt();
            } else if gap == 1 && at > 15 {
                break;
            } else if gap == 2 && at > 20 {
                return [at as f32; 3];
            }
        }
        roots
    }

    fn search_that_always_finds(n: &u32, table: &[u32]) -> f32 {
        let mut sum = 0.0;
        for at in 0..20 * table.len() {
            if at < 300 && *n % 4 != 1 || *n as usize == at - at.min(300) {
                sum += (table[at % table.len()] as f32).sqrt();
            }
        }
        sum
    }

    fn many_continues(n: &u32, table: &[u32]) -> u32 {
        let mut sum = 0;
        for &it in table.iter().filter(|&&it| it != *n) {
            let mixed = it + *n;
            if mixed.is_multiple_of(5) { continue }
            if mixed.is_multiple_of(7) { continue }
            if mixed.is_multiple_of(11) { continue }
            if mixed.is_multiple_of(13) { continue }
            if mixed.is_multiple_of(17) { continue }
            if mixed.is_multiple_of(19) { continue }
            if mixed.is_multiple_of(23) { continue }
            sum += 1;
            if mixed.is_multiple_of(29) { sum += 100; continue }
            let half = mixed / 2;
            if !(half % 3 == 1 || half > 40) { continue }
            sum += half;
            if sum % 2 == 1 { continue }
        }
        sum
    }

    fn declared_while_others_wait(n: &u32, table: &[u32]) -> u32 {
        let mut sum = 0;
        for round in 0..*n % 5 {
            let outer = (*n + round, table[round as usize]);
            if outer.0.is_multiple_of(3) {
                let late;
                let inner = [outer.1, digits(outer.0)];
                if inner[1] == 2 { late = digits(inner[0]) } else { (late, sum) = (7, sum + 1) }
                sum += inner[0] * late;
            }
            sum += digits(outer.0 * 9) + outer.1;
        }
        sum
    }
}

//! Kernels with no loop, which the CPU runs in several passes. Powers of two are exact, in `std` too.

crate::target::programs! {
    types {
        #[derive(Clone, Copy, gpu_kernel::KernelType)]
        pub struct Pair { power: f32, count: u8 }
    }

    items {
        fn power(n: u32) -> f32 {
            ((n % 19) as f32).exp2()
        }

        fn deep(n: u32, steps: &mut u32) -> Option<f32> {
            let first = power(n).log2();
            *steps += 1;
            if n % 5 == 1 {
                return None;
            }
            let second = (first + 1.0).exp2();
            *steps += second as u32;
            Some(second.log2() - first * 3.0)
        }

        fn total(values: &[f32]) -> f32 {
            values[0] + values[values.len() - 1]
        }
    }

    fn variables_outlive_their_pass(n: &u32, table: &[u32]) -> f32 {
        let (same, scale) = (power(table[3]), 0.5);
        let mut pair = Pair { power: power(*n), count: *n as u8 };
        let later;
        let mut seen = [1.0f32; 3];
        let twice = |x: f32| x * 2.0 + scale;
        let rest = &table[*n as usize % 7..];
        seen[*n as usize % 3] = pair.power.log2();
        if *n % 11 == 1 {
            return seen[1];
        } else if *n % 2 == 1 {
            later = (seen[0] + seen[2]).exp2();
            pair.count /= 2;
        } else {
            later = 8.0;
        }
        pair.count = pair.count.wrapping_add(rest[1] as u8);
        twice(later.log2()) + f32::from(pair.count) + same
    }

    fn a_helper_is_cut(n: &u32, _table: &[u32]) -> f32 {
        let mut steps = *n % 3;
        let found = if *n % 4 == 1 { Some(7.0) } else { deep(*n, &mut steps) };
        found.unwrap_or(-1.0) + steps as f32
    }

    fn a_cut_helper_in_a_loop(n: &u32, _table: &[u32]) -> f32 {
        let (mut steps, mut sum) = (0, 0.0);
        for round in 0..*n % 6 {
            let Some(value) = deep(*n + round, &mut steps) else { break };
            sum += value;
        }
        sum + steps as f32
    }

    fn an_array_is_a_slice(n: &u32, _table: &[u32]) -> f32 {
        let powers = [power(*n), 4.0, power(*n / 3)];
        let exponents = [powers[0].log2(), powers[2].log2()];
        total(&exponents).exp2() + total(&powers)
    }
}

//! Slices as values: parts of a job's arrays, of constants and of variables, and structs that hold them.

#![allow(unused_variables, clippy::all)]

crate::target::programs! {
    types {
        use gpu_kernel::KernelType;

        #[derive(Clone, Copy, KernelType)]
        pub struct Scene<'a> { sizes: &'a [u32], weights: &'a [f32], bias: u32 }

        #[derive(Clone, Copy, KernelType)]
        pub enum Source<'a> { Table(&'a [u32]), Number(u32) }

        const WEIGHTS: [f32; 3] = [0.5, 2.0, 4.0];
        const LISTED: &[u32] = &[9, 8, 7, 6];
    }

    items {
        impl<'a> Scene<'a> {
            fn with(sizes: &'a [u32], bias: u32) -> Self { Scene { sizes, weights: &WEIGHTS, bias } }
        }

        impl Scene<'_> {
            fn rest(&self) -> &[u32] { &self.sizes[1..] }

            fn nearest(&self, to: u32) -> Option<(usize, u32)> {
                let mut best: Option<(usize, u32)> = None;
                for (at, size) in self.sizes.iter().enumerate() {
                    let distance = (size + self.bias).abs_diff(to);
                    if best.is_none_or(|(_, least)| distance < least) { best = Some((at, distance)); }
                }
                best
            }
        }

        fn weigh(scene: &Scene, n: u32) -> f32 { scene.weights.iter().zip(scene.rest()).map(|(w, &s)| w * (s + n) as f32).sum() }
        fn total(all: &[u32]) -> u32 { let mut total = 0; for x in all { total += x; } total }
        fn after(all: &[u32], limit: u32) -> &[u32] {
            for at in 0..all.len() { if all[at] > limit { return &all[at..]; } }
            &all[..0]
        }
        fn split(all: &[u32], limit: u32) -> (usize, &[u32]) {
            let at = all.iter().position(|&it| it > limit).unwrap_or(0);
            (at, &all[at..])
        }
        fn halve(mut all: &[u32]) -> u32 { while all.len() > 1 { all = &all[all.len() / 2..]; } all[0] }
    }

    fn parts(n: &u32, table: &[u32]) -> [u32; 5] {
        let k = *n as usize % 10;
        let middle = &table[k..=2 * k];
        let chosen = if k % 2 == 0 { table } else { &middle[1..] };
        let shape = match middle { [only] => *only, [a, b, c] => a + b + c, [first, ..] => first + 1, [] => 0 };
        [total(middle), total(&chosen[..chosen.len() / 2]), halve(middle), shape, middle.last().copied().unwrap_or(0) + after(table, *n).len() as u32]
    }

    fn of_variables(n: &u32, table: &[u32]) -> [u32; 4] {
        let mut local = [*n, 2, 3, 4];
        local[1] += total(&local);
        let (rest, whole): (&[u32], u32) = (&local[*n as usize % 5..], total(&[1, *n]));
        let all: &[u32] = &local;
        let anywhere = match *n % 3 { 0 => all, 1 => LISTED, _ => table };
        [total(rest) + whole, total(anywhere), after(&local, 3).len() as u32, total(LISTED) + LISTED[*n as usize % 4]]
    }

    fn passed_within_a_pass(n: &u32, table: &[u32]) -> u32 {
        let mut sum = 0;
        for at in 0..*n as usize % 4 { sum += Some(at).map_or(0, |at| total(&table[at..])); }
        sum
    }

    fn arrays_among_slices(n: &u32, table: &[u32]) -> [u32; 2] {
        let local = [*n, 2];
        let chosen = match *n % 3 { 0 => table, 1 => &local, _ => LISTED };
        [total(chosen), (if *n % 2 == 0 { &WEIGHTS[1..] } else { &WEIGHTS }).len() as u32]
    }

    fn of_a_copy(n: &u32, table: &[u32]) -> [f32; 2] {
        let (copy, mut sum) = ({ WEIGHTS }, 0.0);
        let all = &copy[..];
        for at in 0..*n as usize % 9 { sum += all[at % 3]; }
        [sum, split(table, *n).1.len() as f32]
    }

    fn in_structs(n: &u32, table: &[u32]) -> [f32; 3] {
        let scene = Scene { sizes: table, weights: &WEIGHTS[1..], bias: 3 };
        let own = Scene::with(&table[*n as usize % 7..], *n % 2);
        let (at, distance) = scene.nearest(*n % 50).unwrap();
        let source = if *n % 2 == 0 { Source::Table(own.rest()) } else { Source::Number(*n) };
        let read = match source { Source::Table(all) => total(all), Source::Number(n) => n };
        [weigh(&scene, *n) + weigh(&own, 1), (at as u32 * 100 + distance + read) as f32, own.nearest(9).map_or(0, |it| it.0) as f32]
    }
}

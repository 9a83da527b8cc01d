//! Enums, `Option` and `Result`, and the patterns that take them apart.

#![allow(unused_variables, clippy::all)]

crate::target::programs! {
    types {
        use gpu_kernel::KernelType;

        use self::Tone::*;

        #[derive(Clone, Copy, PartialEq, KernelType)]
        pub enum Surface { Mirror, Glass(f32), Matte { red: u8, rest: [u16; 2] }, Coated(Option<bool>, Tone) }

        #[derive(Clone, Copy, Default, PartialEq, KernelType)]
        pub enum Tone { Dark, #[default] Grey = 5, Light }

        #[derive(Clone, Copy, KernelType)]
        pub enum Either<A, B> { Left(A), Right(B) }

        #[derive(Clone, Copy, KernelType)]
        pub enum Only { One }

        #[derive(Clone, Copy, KernelType)]
        pub struct Hit { is_inside: bool, surface: Surface, at: Option<u32> }

        #[derive(Clone, Copy, Debug, PartialEq, KernelType)]
        pub enum Problem { Odd, Large(u32) }

        const SURFACES: [Surface; 3] = [Surface::Glass(1.5), Surface::Mirror, Surface::Coated(Some(true), Light)];
        const MISS: Hit = Hit { is_inside: false, surface: Surface::Glass(2.0), at: Some(4) };
    }

    items {
        impl Surface {
            fn of(n: u32) -> Self {
                match n % 5 {
                    0 => Self::Mirror,
                    1 => Surface::Glass(n as f32),
                    2 => Self::Matte { red: n as u8, rest: [1, n as u16] },
                    3 => Self::Coated((n % 3 > 0).then_some(n % 2 == 0), if n % 4 == 0 { Dark } else { Tone::default() }),
                    _ => SURFACES[n as usize % 3],
                }
            }

            fn code(&self) -> u32 {
                match self {
                    Self::Mirror => 1,
                    Self::Glass(index) if *index > 50.0 => 2,
                    Self::Glass(index) => *index as u32,
                    Self::Matte { red: 0..=99, .. } => 3,
                    Self::Matte { rest: [a, b], red } => *a as u32 + *b as u32 + *red as u32,
                    Self::Coated(None, Dark) | Self::Coated(Some(false), Light) => 4,
                    Self::Coated(Some(flag), tone) => *flag as u32 + *tone as u32,
                    Self::Coated(_, tone) => 7 * *tone as u32,
                }
            }

            fn polish(&mut self) { if let Self::Glass(index) = *self { *self = Self::Glass(index * 2.0) } }
        }

        impl From<u32> for Problem { fn from(n: u32) -> Self { Self::Large(n) } }

        fn half(n: u32) -> Option<u32> { (n % 2 == 0).then(|| n / 2) }
        fn quarter(n: u32) -> Option<u32> { half(half(n)?) }
        fn small(n: u32) -> Result<u32, u32> { if n < 40 { Ok(n) } else { Err(n) } }
        fn checked(n: u32) -> Result<f32, Problem> { Ok(small(half(n).ok_or(Problem::Odd)?)? as f32) }
        fn flip<A: Copy, B: Copy>(it: Either<A, B>) -> Either<B, A> {
            match it { Either::Left(a) => Either::Right(a), Either::Right(b) => Either::Left(b) }
        }

        fn first_hit(table: &[u32], n: u32) -> Option<Hit> {
            for at in 0..table.len() {
                let Some(quarter) = quarter(table[at] + n) else { continue };
                if quarter % 3 == 0 { return Some(Hit { is_inside: at > 2, surface: Surface::of(quarter), at: Some(at as u32) }); }
            }
            None
        }
    }

    fn variants(n: &u32, table: &[u32]) -> [u32; 3] {
        let mut surface = Surface::of(*n);
        surface.polish();
        let Only::One = Only::One;
        [surface.code(), (surface == Surface::of(*n % 10)) as u32, matches!(surface, Surface::Glass(x) if x > 3.0) as u32]
    }

    fn conditions(n: &u32, table: &[u32]) -> [u32; 3] {
        let chained = if let Some(a) = half(*n) && a > 3 && let Some(b) = quarter(a) { a + b } else if let None = half(*n) { 1 } else { 2 };
        let (mut rest, mut halvings) = (*n + 1, 0);
        while let Some(next) = half(rest) { (rest, halvings) = (next, halvings + 1); }
        let flipped = match flip(if *n % 2 == 0 { Either::Left(*n) } else { Either::Right(true) }) {
            Either::Left(flag) => flag as u32,
            Either::Right(n) => n,
        };
        [chained, halvings, flipped]
    }

    fn scopes(n: &u32, table: &[u32]) -> [u32; 2] {
        let v = 100;
        let Some(narrow): Option<u8> = Some(1) else { return [0; 2] };
        [if let Some(v) = Some(*n) && v > 9 { v } else { v }, (!narrow) as u32]
    }

    fn results(n: &u32, table: &[u32]) -> [f32; 4] {
        let result = checked(*n);
        let code = match result { Ok(value) => value, Err(Problem::Odd) => -1.0, Err(Problem::Large(n)) => -(n as f32) };
        let recovered = small(*n).map(|n| n + 1).and_then(small).map_err(|n| n % 7).unwrap_or_else(|n| n * 100);
        [code, recovered as f32, result.ok().unwrap_or_default(), (result.is_ok() as u8 + (result == Err(Problem::Odd)) as u8 * 2) as f32]
    }

    fn options(n: &u32, table: &[u32]) -> [u32; 6] {
        let (a, mut b) = (half(*n), (*n % 3 == 0).then_some(*n));
        let zipped = a.zip(b).map_or(9, |(a, b)| a + b);
        let mixed = a.xor(b).or(Some(1)).filter(|&it| it != 3).and_then(half).map(Some).flatten().unwrap_or(77);
        let taken = b.take().map_or_else(|| 5, |it| it + 1) + b.replace(8).unwrap_or(100) + b.unwrap();
        let tests = a.is_some_and(|it| it > 9) as u32 + 2 * a.is_none_or(|it| it > 9) as u32;
        [zipped, mixed, taken, tests, a.and(Some(4)).or_else(|| quarter(*n + 1)).unwrap_or_else(|| *n), table.get(*n as usize).copied().unwrap_or(1)]
    }

    fn across_loops(n: &u32, table: &[u32]) -> u32 {
        let mut best = None;
        for step in 0..*n % 4 {
            if let hit @ Some(Hit { is_inside: true, .. }) = first_hit(table, *n + step) { best = hit; }
        }
        let Hit { surface, at, .. } = best.unwrap_or(MISS);
        surface.code() * 100 + at.expect("a hit has a place")
    }

    fn checked_arithmetic(n: &u32, table: &[u32]) -> [i64; 8] {
        let (a, b) = ((*n * 37) as i8, (*n % 9) as i8 - 4);
        let (wide, big) = ((*n as i64 - 50) << 57, *n as u64 * 0x0100_0000_0000_0001_u64.min(u64::MAX / 100_000));
        let code = |it: Option<i8>| it.map_or(999, i64::from);
        let flags = (a as u8).overflowing_sub(b as u8).1 as i64 + 2 * a.overflowing_neg().1 as i64 + 4 * a.overflowing_shl(*n % 11).1 as i64;
        [
            code(a.checked_add(b * 30)) + 1000 * code(a.checked_sub(b * 30)),
            code(a.checked_mul(b)) + 1000 * code((a | -128).checked_div(b)),
            code(b.checked_pow(*n % 8)) + 1000 * code((a & -128).checked_rem(b)),
            code((a & -127).checked_abs()) + 1000 * a.saturating_mul(b) as i64,
            wide.checked_mul(b as i64).unwrap_or(1),
            big.checked_mul(*n as u64 * 1000).map_or(2, |it| it as i64),
            wide.overflowing_add(wide).0,
            flags,
        ]
    }
}

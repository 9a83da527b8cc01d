//! Structs, tuples, arrays, constants and names.

#![allow(clippy::needless_range_loop)]

use bytemuck::{Pod, Zeroable};

use self::geometry::{ORIGIN, Particle, Point};

mod geometry {
    use bytemuck::{Pod, Zeroable};
    use gpu_kernel::{Float, kernel_fn};

    #[derive(Debug, Clone, Copy, Pod, Zeroable)]
    #[repr(C)]
    pub struct Point {
        pub x: f32,
        pub y: f32,
    }

    #[derive(Debug, Clone, Copy, Pod, Zeroable)]
    #[repr(C, align(16))]
    pub struct Particle {
        pub at: Point,
        pub untouched: [u8; 3],
        pub kind: u8,
        pub history: [i16; 2],
    }

    pub const ORIGIN: Particle =
        Particle { at: Point { x: -0.0, y: f32::INFINITY }, untouched: [1, 2, 3], kind: 4, history: [-5, 6] };

    #[kernel_fn]
    pub fn dot<T: Float, const N: usize>(a: &[T; N], b: [T; N]) -> T {
        let mut sum = T::of(0.0);
        for k in 0..N {
            sum += a[k] * b[k];
        }
        sum
    }

    #[kernel_fn]
    pub fn push(particle: &mut Particle, Point { x, y }: Point) {
        nudge(&mut particle.at.x, x);
        nudge(&mut particle.at.y, y);
        particle.history = [particle.history[1], particle.kind as i16];
    }

    #[kernel_fn]
    fn nudge(value: &mut f32, by: f32) {
        *value += by;
    }
}

#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
struct Metres(f32);

const PRIMES: [u16; 8] = [2, 3, 5, 7, 11, 13, 17, 19];
const NEIGHBOURS: [(i8, u32); 3] = [(-1, 10), (0, 20), (1, 30)];
const PAIR: (bool, u64) = (true, 1 << 40);
static WEIGHTS: [[f32; 2]; 2] = [[0.5, 1e-40], [f32::NAN, -3.0]];

#[gpu_kernel::kernel_fn]
fn padded(n: u32) -> (u8, (u64, bool), ()) {
    (n as u8, (u64::from(n) << 33, n > 9), ())
}

crate::target::twins! {
    fn structs(n: &u32) -> Particle {
        let x = *n as f32;
        let mut particle = Particle { at: Point { y: 0.5, x }, kind: *n as u8, ..ORIGIN };
        for _ in 0..*n % 3 {
            geometry::push(&mut particle, Point { x: Metres(x).0, y: ORIGIN.history[1] as f32 });
        }
        let Particle { at: Point { x: moved, .. }, history: [_, last], .. } = particle;
        particle.at.y -= moved * last as f32;
        if *n == 11 { ORIGIN } else { particle }
    }

    fn tuples(n: &u32) -> [u64; 4] {
        let (small, (large, flag), _) = padded(*n);
        let (mut a, mut b) = (0u64, 1u64);
        for _ in 0..small % 20 {
            (a, b) = (b, a + b);
        }
        let mut both = (flag, [a, b]);
        both.1[*n as usize % 2] += PAIR.1;
        [both.1[0], both.1[1], large, (both.0 ^ PAIR.0) as u64]
    }

    fn local_arrays(n: &u32) -> [u32; 6] {
        const LEN: usize = 6;
        const LAST: usize = LEN - 1;
        let mut digits: [u32; LEN] = [7; LEN];
        let mut rest = *n;
        for k in 0..digits.len() {
            digits[k] = rest % 6;
            rest /= 6;
        }
        for sorted in 1..LEN {
            let mut at = sorted;
            while at > 0 && digits[at - 1] > digits[at] {
                [digits[at - 1], digits[at]] = [digits[at], digits[at - 1]];
                at -= 1;
            }
        }
        digits[digits[LAST] as usize] += 10;
        digits
    }

    fn structs_in_lanes(n: &u32) -> [f32; 3] {
        let mut swarm = [ORIGIN; 3];
        let mut trail = [(0u8, 0u64); 4];
        let mut round = 0;
        while round < *n as usize % 7 {
            geometry::push(&mut swarm[round % 3], Point { x: round as f32, y: 0.0 });
            swarm[round % 2].history[round % 2] += 3;
            trail[round % 4].1 += *n as u64;
            trail = [trail[3], trail[0], trail[1], (round as u8, trail[2].1)];
            round += 1;
        }
        [swarm[1].at.x, swarm[0].history[0] as f32, (trail[round % 4].1 + trail[3].0 as u64) as f32]
    }

    fn an_array_too_large_for_lanes(n: &u32) -> u32 {
        let mut sieve = [true; 300];
        let mut count = 0;
        for k in 2..*n as usize % 300 {
            if sieve[k] {
                count += 1;
                for multiple in (k * k..300).step_by(k) {
                    sieve[multiple] = false;
                }
            }
        }
        count
    }

    fn constants(n: &u32) -> [f32; 4] {
        let mut sum = 0;
        for (sign, weight) in NEIGHBOURS {
            sum += i32::from(sign) * (weight * *n) as i32;
        }
        let prime = PRIMES[*n as usize % PRIMES.len()] + const { PRIMES[7] * 2 };
        let weight = WEIGHTS[*n as usize & 1][*n as usize >> 1 & 1];
        [sum as f32, prime.into(), weight, std::f32::consts::PI * (1.0 / 3.0f64) as f32 + 4_000_000_000u32 as f32]
    }

    fn generic_helpers(n: &u32) -> f32 {
        let x = *n as f32;
        geometry::dot(&[x, 2.0], [0.25, x]) + geometry::dot::<f32, 3>(&[1.0, x, 3.0], [x; 3])
    }

    fn names_that_c_has_taken(int: &u32) -> u32 {
        let (float, r#struct, __global, kernel, fault, none) = (*int, 2, 3, 4, 5, 6);
        let (größe, _0x, tdm_fail, u32, float_, half) = (7, 8, 9, 10, 11, PRIMES[*int as usize % 8] as u32);
        let (cx, lane, state, item) = (12, 13, 14, 15);
        float + r#struct * __global + kernel * fault + none * größe + _0x * tdm_fail + u32 * float_ + half
            + cx * lane + state * item
    }
}

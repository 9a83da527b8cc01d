//! Checks the generator against its published vectors, and the distributions against their definitions.

use gpu_kernel::random;

const SAMPLES: u64 = 20_000;

/// The known answers for Philox4x32-10 that are published with Random123.
#[test]
fn philox_gives_the_published_answers() {
    assert_eq!(random::bits(0, 0, 0), [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8]);
    assert_eq!(random::bits(!0, !0, !0), [0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd]);
    let digits_of_pi = random::bits(0x299f31d0_a4093822, 0x03707344_13198a2e, 0x85a308d3_243f6a88);
    assert_eq!(digits_of_pi, [0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1]);
}

/// Each component must follow `cumulative` (Kolmogorov–Smirnov, at a level of 0.1%), and no two may be
/// correlated, in their values or in their distances from the median.
fn check<const N: usize>(draw: impl Fn(u64) -> [f64; N], cumulative: fn(f64) -> f64) {
    let ranks: Vec<_> = (0..SAMPLES).map(|i| draw(i).map(cumulative)).collect();
    let count = SAMPLES as f64;
    for a in 0..N {
        let mut sorted: Vec<f64> = ranks.iter().map(|rank| rank[a]).collect();
        sorted.sort_by(f64::total_cmp);
        assert!(sorted.iter().all(|rank| (0.0..1.0).contains(rank)));
        let gap =
            sorted.iter().enumerate().map(|(i, rank)| (rank - i as f64 / count).abs()).fold(0.0, f64::max);
        assert!(gap * count.sqrt() < 1.95, "component {a} strays by {gap}");
        for b in 0..a {
            for centred in [|u: f64| u - 0.5, |u: f64| (2.0 * u - 1.0).abs() - 0.5] {
                let sum: f64 = ranks.iter().map(|rank| 12.0 * centred(rank[a]) * centred(rank[b])).sum();
                assert!(sum.abs() < 4.0 * count.sqrt(), "components {a} and {b} correlate: {}", sum / count);
            }
        }
    }
}

#[test]
fn uniform_numbers_are_uniform_and_independent() {
    check(|i| random::uniform_f32x4(1, i, 0).map(f64::from), |u| u);
    check(|i| random::uniform_f64x2(2, 0, i), |u| u);
}

#[test]
fn normal_numbers_are_normal_and_independent() {
    let cumulative = |x: f64| 0.5 * pxfm::f_erfc(-x / std::f64::consts::SQRT_2);
    check(|i| random::normal_f32x4(3, i, 0).map(f64::from), cumulative);
    check(|i| random::normal_f64x2(4, 0, i), cumulative);
}

#[test]
fn one_number_is_the_first_of_its_group() {
    assert_eq!(random::uniform_f32(1, 2, 3), random::uniform_f32x4(1, 2, 3)[0]);
    assert_eq!(random::uniform_f64(1, 2, 3), random::uniform_f64x2(1, 2, 3)[0]);
    assert_eq!(random::normal_f32(1, 2, 3), random::normal_f32x4(1, 2, 3)[0]);
    assert_eq!(random::normal_f64(1, 2, 3), random::normal_f64x2(1, 2, 3)[0]);
}

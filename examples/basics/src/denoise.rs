//! A bilateral filter: each pixel becomes a mean of the neighbours that are near it and look like it.

use anyhow::{Result, ensure};
use gpu_sched::{Report, Scheduler, Window, kernel};
use image::{Rgba, RgbaImage};

/// How fast a neighbour's weight falls with its squared distance: a Gaussian with σ = 2 pixels.
pub const DISTANCE_FALLOFF: f32 = 0.125;

/// Filters one RGBA pixel over its 7×7 neighbours. `colour_falloff` is for squared differences in colour
/// what [`DISTANCE_FALLOFF`] is for squared distances.
#[kernel]
pub fn bilateral(near: Window<[u8; 4], 3>, colour_falloff: f32) -> [u8; 4] {
    let own = near.get(0, 0);
    let mut red = 0.0f32;
    let mut green = 0.0f32;
    let mut blue = 0.0f32;
    let mut total = 0.0f32;
    for dy in -3i32..4 {
        for dx in -3i32..4 {
            let other = near.get(dx, dy);
            let dr = other[0] as f32 - own[0] as f32;
            let dg = other[1] as f32 - own[1] as f32;
            let db = other[2] as f32 - own[2] as f32;
            let unlike = (dx * dx + dy * dy) as f32 * DISTANCE_FALLOFF
                + (dr * dr + dg * dg + db * db) * colour_falloff;
            // Weighing by alpha keeps the colour of invisible pixels out of visible ones.
            let weight = (-unlike).exp() * other[3] as f32;
            red += weight * dr;
            green += weight * dg;
            blue += weight * db;
            total += weight;
        }
    }
    if own[3] == 0 {
        own
    } else {
        [
            (own[0] as f32 + red / total + 0.5) as u8,
            (own[1] as f32 + green / total + 0.5) as u8,
            (own[2] as f32 + blue / total + 0.5) as u8,
            own[3],
        ]
    }
}

/// The `colour_falloff` that smooths differences of up to about `strength` levels in each channel.
pub fn colour_falloff(strength: f32) -> f32 {
    1.0 / (2.0 * 3.0 * strength * strength)
}

/// Filters a whole picture.
pub fn denoise(sched: &Scheduler, noisy: &RgbaImage, strength: f32) -> Result<(RgbaImage, Report)> {
    ensure!((0.1..=1000.0).contains(&strength), "the strength is {strength}, but must be from 0.1 to 1000");
    let mut clean = RgbaImage::new(noisy.width(), noisy.height());
    let input: &[[u8; 4]] = bytemuck::cast_slice(noisy);
    let output: &mut [[u8; 4]] = bytemuck::cast_slice_mut(&mut clean);
    let shape = [noisy.height() as usize, noisy.width() as usize];
    let done = sched.run(bilateral(input, colour_falloff(strength)).over(shape).write(output))?;
    Ok((clean, done.report))
}

/// Checks up to 2,000 pixels, spread over the picture, against the textbook formula in `f64`.
pub fn verify(noisy: &RgbaImage, clean: &RgbaImage, strength: f32) -> Result<()> {
    let (width, height) = (u64::from(noisy.width()), u64::from(noisy.height()));
    let samples = (width * height).min(2000);
    for flat in (0..samples).map(|sample| sample * (width * height - 1) / (samples - 1).max(1)) {
        let (x, y) = ((flat % width) as u32, (flat / width) as u32);
        let (expected, found) = (textbook(noisy, x, y, strength.into()), clean[(x, y)].0);
        let agree =
            expected.iter().zip(found).all(|(&expected, found)| (expected - f64::from(found)).abs() < 0.51);
        ensure!(agree, "pixel ({x}, {y}) is {found:?}, but should be {expected:.2?}");
    }
    Ok(())
}

fn textbook(picture: &RgbaImage, x: u32, y: u32, sigma: f64) -> [f64; 4] {
    let pixel = |dx, dy| {
        let clamp = |at: u32, by, size: u32| at.saturating_add_signed(by).min(size - 1);
        picture[(clamp(x, dx, picture.width()), clamp(y, dy, picture.height()))].0.map(f64::from)
    };
    let own = pixel(0, 0);
    if own[3] == 0.0 {
        return own;
    }
    let gaussian = |square: f64, sigma: f64| (-square / (2.0 * sigma * sigma)).exp();
    let mut sums = [0.0; 4];
    for (dx, dy) in (-3..=3).flat_map(|dy| (-3..=3).map(move |dx| (dx, dy))) {
        let [red, green, blue, alpha] = pixel(dx, dy);
        let difference = [red, green, blue].iter().zip(own).map(|(a, b)| (a - b).powi(2)).sum::<f64>() / 3.0;
        let weight = gaussian(f64::from(dx * dx + dy * dy), 2.0) * gaussian(difference, sigma) * alpha;
        sums.iter_mut().zip([red, green, blue, 1.0]).for_each(|(sum, value)| *sum += weight * value);
    }
    [sums[0] / sums[3], sums[1] / sums[3], sums[2] / sums[3], own[3]]
}

/// A picture to try the filter on: squares of flat colour, with up to `noise` levels added or taken away.
pub fn test_card(width: u32, height: u32, noise: u8) -> RgbaImage {
    RgbaImage::from_fn(width, height, |x, y| {
        let hash = (u64::from(x) << 32 | u64::from(y)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let random = (hash ^ hash >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9).to_be_bytes();
        let square = x / 32 + 3 * (y / 32);
        let channel = |c: usize| {
            let level = if square >> c & 1 == 0 { 60 } else { 190 };
            let error = i32::from(random[c]) * (2 * i32::from(noise) + 1) / 256 - i32::from(noise);
            (level + error).clamp(0, 255) as u8
        };
        Rgba([channel(0), channel(1), channel(2), 255])
    })
}

//! Draws spheres of glass, metal and paint with glam, an enum of materials and `Option` hits: `path_tracer [OUT]`.

mod tracer;

use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::{Parser, value_parser};
use gpu_sched::glam::Vec3;
use gpu_sched::{Control, Index, Scheduler};
use image::{Rgb, RgbImage};
use indicatif::{ProgressBar, ProgressStyle};

use crate::tracer::{shade, still_life};

/// Traces light through a scene of spheres on every device at once. TANDEM_DEVICES chooses the devices, and the
/// checksum is the same for any.
#[derive(Parser)]
struct Options {
    /// The picture to write.
    #[arg(default_value_os_t = examples_language::unused_name("path_tracer"))]
    output: PathBuf,
    /// Its width in pixels.
    #[arg(long, default_value_t = 640, value_parser = value_parser!(u32).range(2..=16384))]
    width: u32,
    /// The rays for each pixel.
    #[arg(long, default_value_t = 16, value_parser = value_parser!(u32).range(1..))]
    samples: u32,
    /// The rows of small spheres on each side of the large ones.
    #[arg(long, default_value_t = 3, value_parser = value_parser!(i32).range(0..=100))]
    rows: i32,
}

fn main() -> anyhow::Result<()> {
    let Options { output, width, samples, rows } = Options::parse();
    let shape @ [height, width] = [(width * 9).div_ceil(16) as usize, width as usize];
    let ((camera, spheres), mut pixels) = (still_life(rows), vec![Vec3::NAN; height * width]);

    let sched = Scheduler::new()?;
    // Without this wait for the drivers, the CPU might finish before another device is ready.
    sched.warm(shade(camera, &spheres, samples).over(shape).write(&mut pixels))?;
    let style = ProgressStyle::with_template("tracing [{wide_bar}] {percent:>3}%, {eta} left")?;
    let bar = ProgressBar::new(pixels.len() as u64).with_style(style.progress_chars("=> "));
    let control = Control::new().progress(|now| bar.set_position(now.done as u64));
    let done = sched.run_with(shade(camera, &spheres, samples).over(shape).write(&mut pixels), control)?;
    bar.finish_and_clear();
    println!("{}", done.report);

    // Whichever device made a pixel, it has the bits that this thread gives.
    for flat in (0..pixels.len()).step_by(97) {
        let expected =
            shade::item(Index::new(shape, [flat / width, flat % width]), camera, &spheres, samples);
        ensure!(pixels[flat] == expected, "pixel {flat} is {}, but should be {expected}", pixels[flat]);
    }
    let words: &[u32] = bytemuck::cast_slice(&pixels);
    println!("checksum {:08x}", words.iter().fold(0u32, |sum, word| sum.rotate_left(5).wrapping_add(*word)));

    let picture = RgbImage::from_fn(width as u32, height as u32, |x, y| {
        Rgb(pixels[y as usize * width + x as usize].to_array().map(|light| (256.0 * light.sqrt()) as u8))
    });
    picture.save(&output).with_context(|| format!("cannot write {}", output.display()))?;
    println!("wrote {}", output.display());
    Ok(())
}

//! Removes the noise from a picture and keeps its edges: `denoise IN OUT`.

use std::path::PathBuf;

use clap::Parser;
use examples_basics::denoise::{denoise, verify};
use examples_basics::picture::Picture;
use gpu_sched::Scheduler;

/// Removes the noise from a picture with a bilateral filter. TANDEM_DEVICES chooses the devices.
#[derive(Parser)]
struct Options {
    /// A PNG or JPEG file.
    input: PathBuf,
    /// The file to write: .png, .jpg or .jpeg.
    output: PathBuf,
    /// Differences of up to about this many levels, out of 255, count as noise.
    #[arg(long, default_value_t = 25.0)]
    strength: f32,
    /// Fix each device's share of the work, such as 1,3.
    #[arg(long, value_delimiter = ',')]
    shares: Vec<f64>,
}

fn main() -> anyhow::Result<()> {
    let Options { input, output, strength, shares } = Options::parse();
    let builder = Scheduler::builder();
    let sched = if shares.is_empty() { builder } else { builder.shares(&shares) }.build()?;

    let mut picture = Picture::open(&input)?;
    if picture.color.bytes_per_pixel() > picture.color.channel_count() {
        eprintln!("{} has 16 bits a channel; the result has 8", input.display());
    }
    let (clean, report) = denoise(&sched, &picture.pixels, strength)?;
    println!("{report}");
    verify(&picture.pixels, &clean, strength)?;

    let (width, height) = clean.dimensions();
    picture.pixels = clean;
    picture.save(&output)?;
    println!("wrote {} ({width}×{height})", output.display());
    Ok(())
}

//! Draws the Mandelbrot set, with a margin that shows which device made each row: `mandelbrot [OUT]`.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::Parser;
use examples_basics::mandelbrot::{HEIGHT, WIDTH, escape_time, plain_escape_time};
use gpu_sched::Scheduler;
use image::{Rgb, RgbImage};

const DEVICE_COLOURS: [(&str, [u8; 3]); 6] = [
    ("blue", [0, 114, 178]),
    ("green", [0, 158, 115]),
    ("orange", [230, 159, 0]),
    ("pink", [204, 121, 167]),
    ("yellow", [240, 228, 66]),
    ("red", [213, 60, 0]),
];

/// Draws the Mandelbrot set on every device at once. TANDEM_DEVICES chooses the devices.
#[derive(Parser)]
struct Options {
    /// The picture to write.
    #[arg(default_value_os_t = examples_basics::unused_name("mandelbrot"))]
    output: PathBuf,
    /// Its width in pixels, without the margin.
    #[arg(long, default_value_t = 3200, value_parser = clap::value_parser!(u32).range(2..=32768))]
    width: u32,
    /// The most steps to try for each pixel.
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
}

fn main() -> anyhow::Result<()> {
    let Options { output, width, limit } = Options::parse();
    let (width, height) = (width as usize, width as usize * 3 / 4);
    let (dx, dy) = (WIDTH / width as f32, HEIGHT / height as f32);
    let mut steps = vec![u32::MAX; width * height];

    let sched = Scheduler::new()?;
    // Without this wait for the drivers, the CPU might finish before another device is ready.
    sched.warm(escape_time(dx, dy, limit).over([height, width]).write(&mut steps))?;
    // The first run teaches the scheduler each device's speed.
    sched.run(escape_time(dx, dy, limit).over([height, width]).write(&mut steps))?;
    steps.fill(u32::MAX);
    let report = sched.run(escape_time(dx, dy, limit).over([height, width]).write(&mut steps))?.report;
    println!("{report}");

    for flat in (0..steps.len()).step_by(997) {
        let expected = plain_escape_time([flat / width, flat % width], dx, dy, limit);
        ensure!(
            steps[flat] == expected,
            "pixel {flat} took {} steps, but should take {expected}",
            steps[flat]
        );
    }

    // A row that two devices share goes to the one that made its first pixel.
    let mut makers = vec![[0; 3]; height];
    for (device, (name, colour)) in report.devices().iter().zip(DEVICE_COLOURS.iter().cycle()) {
        let mut rows = 0;
        for items in device.ranges() {
            let made = items.start.div_ceil(width)..items.end.div_ceil(width);
            rows += made.len();
            makers[made].fill(*colour);
        }
        println!("{name} margin: {}, {rows} rows", device.name());
    }

    let margin = width.div_ceil(32);
    let picture = RgbImage::from_fn((margin + width) as u32, height as u32, |x, y| {
        let (x, y) = (x as usize, y as usize);
        Rgb(if x < margin { makers[y] } else { shade(steps[y * width + x - margin], limit) })
    });
    picture.save(&output).with_context(|| format!("cannot write {}", output.display()))?;
    println!("wrote {}", output.display());
    Ok(())
}

/// Black inside the set; outside, from dark blue to white as points take longer to leave.
fn shade(steps: u32, limit: u32) -> [u8; 3] {
    let glow = ((steps as f32).ln_1p() / 150f32.ln()).min(1.0);
    if steps == limit { [0; 3] } else { [3.0, 2.0, 1.0].map(|power| (255.0 * glow.powf(power)) as u8) }
}

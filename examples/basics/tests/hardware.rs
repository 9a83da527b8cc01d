//! `denoise` gives the same bytes on the CPU, on each other device, and split between them.

use std::process::ExitCode;
use std::sync::LazyLock;

use examples_basics::denoise::{denoise, test_card, verify};
use gpu_sched::Scheduler;
use image::RgbaImage;
use testkit::{Device, Need, On, Result, Suite};

const STRENGTH: f32 = 25.0;

/// A noisy picture, and what the CPU makes of it.
struct Sample {
    noisy: RgbaImage,
    clean: RgbaImage,
}

impl Sample {
    fn new(width: u32, height: u32) -> Self {
        let mut noisy = test_card(width, height, 20);
        noisy.pixels_mut().step_by(7).zip((0..=255).cycle()).for_each(|(pixel, alpha)| pixel[3] = alpha);
        let cpu = Scheduler::builder().devices("cpu").build().unwrap();
        let (clean, _) = denoise(&cpu, &noisy, STRENGTH).unwrap();
        verify(&noisy, &clean, STRENGTH).unwrap();
        Self { noisy, clean }
    }

    fn is_the_same_alone_and_split(&self, device: &Device) -> Result {
        for (devices, shares) in
            [(device.name.clone(), &[1.0][..]), (format!("cpu,{}", device.name), &[1.0, 2.0])]
        {
            let sched = Scheduler::builder().devices(&devices).shares(shares).build()?;
            let (clean, report) = denoise(&sched, &self.noisy, STRENGTH)?;
            assert_eq!(report.devices().iter().filter(|d| d.items() > 0).count(), shares.len(), "{report}");
            let difference = clean.pixels().zip(self.clean.pixels()).position(|(a, b)| a != b);
            assert_eq!(difference, None, "the first pixel that differs on {devices}");
        }
        Ok(())
    }
}

fn main() -> ExitCode {
    static LARGE: LazyLock<Sample> = LazyLock::new(|| Sample::new(6007, 4001));
    let mut suite = Suite::new();
    suite.each(On::Accelerators, "denoise::same_bytes", |device| {
        let sample = if testkit::checked() { Sample::new(13, 11) } else { Sample::new(211, 97) };
        sample.is_the_same_alone_and_split(device)
    });
    suite
        .each(On::Accelerators, "denoise::same_bytes_at_24_megapixels", |d| {
            LARGE.is_the_same_alone_and_split(d)
        })
        .needs(Need::Gpu)
        .needs(Need::Unchecked)
        // The CPU's part takes minutes in a debug build.
        .timeout(1200);
    suite.run()
}

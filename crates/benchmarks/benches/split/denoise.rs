//! The `denoise` example's filter on 24 megapixels, against CUDA by hand.

use benchmarks::ours::{self, DEFAULT};
use benchmarks::peers::bilateral::Bilateral;
use benchmarks::{size, time};
use examples_basics::denoise::{bilateral, colour_falloff, test_card, verify};
use gpu_sched::gpu_mem::Pinned;
use gpu_sched::{Job, Scheduler};
use image::RgbaImage;
use testkit::{Figure, Group, Result};

const STRENGTH: f32 = 25.0;
const WIDTH: usize = 6000;
const BY_HAND: &str = "CUDA by hand";

struct Pictures {
    noisy: Pinned<[u8; 4]>,
    clean: Pinned<[u8; 4]>,
}

impl Pictures {
    fn job(&mut self) -> Job<'_> {
        let shape = [self.noisy.len() / WIDTH, WIDTH];
        bilateral(&self.noisy, colour_falloff(STRENGTH)).over(shape).write(&mut self.clean)
    }
}

pub fn race(group: &mut Group) -> Result {
    let height = (4000 * size(24)) >> 24;
    let title = format!("Denoise, {WIDTH}×{height}, pinned");
    let target = format!("{title}: over {BY_HAND}");
    let peer = match Bilateral::new(WIDTH) {
        Ok(peer) => peer,
        Err(why) => {
            group.at_least(&target, Figure::NotRun(why.to_string()), 0.95);
            return Ok(());
        }
    };
    let sched = Scheduler::new()?;
    let card = test_card(WIDTH as u32, height as u32, 20);
    let mut pictures =
        Pictures { noisy: sched.pinned(WIDTH * height)?, clean: sched.pinned(WIDTH * height)? };
    pictures.noisy.copy_from_slice(bytemuck::cast_slice(&card));
    ours::warm(&sched, &mut pictures, Pictures::job)?;

    let mut result = RgbaImage::new(card.width(), card.height());
    let times = group
        .race(&title, &mut pictures)
        .before(|pictures| {
            pictures.clean.fill([0; 4]);
            Ok(())
        })
        .check(|pictures| {
            // The card is opaque, so a pixel that is not was never written.
            if let Some(pixel) = pictures.clean.iter().position(|pixel| pixel[3] != u8::MAX) {
                return Err(format!("pixel {pixel} was not written").into());
            }
            result.copy_from_slice(pictures.clean.as_flattened());
            Ok(verify(&card, &result, STRENGTH)?)
        })
        .enter_timed(DEFAULT, |pictures| time(1, || Ok(sched.run(pictures.job())?)))
        .enter(BY_HAND, |Pictures { noisy, clean }| peer.run(noisy, clean, colour_falloff(STRENGTH)))
        .run();
    group.at_least(&target, times.speedup(DEFAULT, BY_HAND), 0.95);
    println!("{}\n", sched.run(pictures.job())?.report);
    Ok(())
}

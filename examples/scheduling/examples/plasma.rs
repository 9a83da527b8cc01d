//! Two beams of electrons stream through each other until they are unstable. The motion is chaotic, so one wrong bit
//! would show. The simulation is `../src/plasma.rs`.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::{Parser, value_parser};
use examples_scheduling::plasma::{CELLS, Electron, advance};
use gpu_sched::{Array, Index, Scheduler, bytemuck, kernel};

const BEAM_SPEED: f32 = 12.0;

#[kernel]
fn beams(at: Index, len: usize) -> Electron {
    let position = (at.flat() as f32 + 0.5) * (CELLS as f32 / len as f32);
    let ripple = 0.01 * (position * (2.0 * std::f32::consts::TAU / CELLS as f32)).sin();
    [position, ripple + if at.flat() % 2 == 0 { BEAM_SPEED } else { -BEAM_SPEED }]
}

#[kernel]
fn slowed(electron: &Electron) -> bool {
    electron[1].abs() < BEAM_SPEED / 2.0
}

/// Gives the checksum, the share of the electrons that the waves have slowed down, and the time of a step.
fn simulate(sched: &Scheduler, len: usize, steps: u32) -> Result<(u32, f32, Duration)> {
    let mut electrons: Array<Electron> = sched.collect(beams(len).over(len))?;
    let began = Instant::now();
    advance(sched, &mut electrons, steps)?;
    let (took, slowed) = (began.elapsed() / steps, sched.run(slowed(&electrons).count())?.value);
    let electrons = electrons.host()?;
    let checksum = bytemuck::cast_slice(&electrons)
        .iter()
        .fold(0u32, |sum, &word| sum.rotate_left(5).wrapping_add(word));
    Ok((checksum, slowed as f32 / len as f32, took))
}

#[derive(Parser)]
#[command(about = "Simulates the two-stream instability, on each device alone and on all at once")]
struct Options {
    /// The number of electrons.
    #[arg(long, default_value_t = 16_384, value_parser = value_parser!(u32).range(1024..))]
    electrons: u32,
    /// The number of steps.
    #[arg(long, default_value_t = 1000, value_parser = value_parser!(u32).range(300..))]
    steps: u32,
}

fn main() -> Result<()> {
    let Options { electrons, steps } = Options::parse();
    let found = Scheduler::new()?.warm(beams(1).over(1).sum())?;
    let names =
        Vec::from_iter(found.devices().iter().filter(|it| it.sat_out().is_none()).map(|it| it.name()));
    let mut checksums = Vec::new();
    for team in names.chunks(1).chain((names.len() > 1).then_some(&names[..])) {
        // Equal shares make sure that each takes part. Left to itself, the scheduler would find faster ones.
        let sched = Scheduler::builder().devices(&team.join(",")).shares(&vec![1.0; team.len()]).build()?;
        let (checksum, slowed, took) = simulate(&sched, electrons as usize, steps)?;
        println!(
            "{:>24}: {took:8.1?} a step, {:.1}% slowed, checksum {checksum:08x}",
            team.join(" + "),
            100.0 * slowed
        );
        ensure!(slowed > 0.1, "the beams have stayed apart");
        checksums.push(checksum);
    }
    ensure!(checksums.iter().all(|&it| it == checksums[0]), "the plasmas differ");
    Ok(())
}

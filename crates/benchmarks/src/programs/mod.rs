//! Four whole programs, each written three times: in Tandem, on rayon and in PyTorch.
//!
//! Tandem's are those of the examples. Each version goes from the same start in host memory to its end in host memory.

mod on_rayon;

use std::f32::consts::TAU;
use std::fs;
use std::time::{Duration, Instant};

use bytemuck::{Pod, cast_slice, pod_collect_to_vec};
use examples_scheduling::{conjugate_gradient, dam, fluid, multigrid, plasma};
use gpu_sched::{Index, Scheduler};
use tempfile::TempDir;
use testkit::Result;

use crate::arrays::input;
use crate::peers::external::External;

/// The source of a program in Tandem, on rayon and in PyTorch.
macro_rules! sources {
    ($name:literal) => {
        [
            include_str!(concat!("../../../../examples/scheduling/src/", $name, ".rs")),
            include_str!(concat!("on_rayon/", $name, ".rs")),
            include_str!(concat!("../../peers/programs/", $name, ".py")),
        ]
    };
}

/// A program, with its size and its start.
#[derive(Debug)]
pub struct Program {
    steps: u32,
    start: Start,
}

#[derive(Debug)]
enum Start {
    Fluid { particles: Vec<fluid::Particle>, tank: [usize; 2] },
    Plasma { electrons: Vec<plasma::Electron> },
    Multigrid { sources: Vec<f64>, depth: u32 },
    ConjugateGradient { sources: Vec<f64>, side: usize },
}

/// The time of a run, and the bytes of its end.
pub type Run = (Duration, Vec<u8>);

fn timed<T: Pod>(work: impl FnOnce() -> Result<Vec<T>>) -> Result<Run> {
    let began = Instant::now();
    let end = work()?;
    Ok((began.elapsed(), cast_slice(&end).to_vec()))
}

fn sources(len: usize) -> Vec<f64> {
    (0..len).map(|at| f64::from(input(0, at))).collect()
}

impl Program {
    /// A breaking dam of about so many particles.
    pub fn fluid(len: usize, steps: u32) -> Self {
        let side = len.isqrt();
        let particles =
            (0..side * side).map(|at| dam::dam::item(Index::new([side * side], [at]), side)).collect();
        Self { steps, start: Start::Fluid { particles, tank: dam::tank(side) } }
    }

    /// Two beams, with a ripple large enough for the field to move them from the first step.
    pub fn plasma(len: usize, steps: u32) -> Self {
        let electron = |at: usize| {
            let along = (at as f32 + 0.5) / len as f32;
            [along * plasma::CELLS as f32, [12.0, -12.0][at % 2] + (2.0 * TAU * along).sin()]
        };
        Self { steps, start: Start::Plasma { electrons: (0..len).map(electron).collect() } }
    }

    /// V-cycles on a cube of up to so many points.
    pub fn multigrid(len: usize, steps: u32) -> Self {
        let depth = len.ilog2() / 3;
        Self { steps, start: Start::Multigrid { sources: sources(((1usize << depth) - 1).pow(3)), depth } }
    }

    /// Iterations on a square of about so many points.
    pub fn conjugate_gradient(len: usize, steps: u32) -> Self {
        let side = len.isqrt();
        Self { steps, start: Start::ConjugateGradient { sources: sources(side * side), side } }
    }

    /// Its name and size in tables.
    pub fn title(&self) -> String {
        let steps = self.steps;
        match &self.start {
            Start::Fluid { particles, .. } => format!("Fluid, {} particles, {steps} steps", particles.len()),
            Start::Plasma { electrons } => format!("Plasma, {} electrons, {steps} steps", electrons.len()),
            Start::Multigrid { depth, .. } => format!("Multigrid, {}³, {steps} cycles", (1 << depth) - 1),
            Start::ConjugateGradient { side, .. } => {
                format!("Conjugate gradients, {side}², {steps} iterations")
            }
        }
    }

    fn sources(&self) -> [&'static str; 3] {
        match self.start {
            Start::Fluid { .. } => sources!("fluid"),
            Start::Plasma { .. } => sources!("plasma"),
            Start::Multigrid { .. } => sources!("multigrid"),
            Start::ConjugateGradient { .. } => sources!("conjugate_gradient"),
        }
    }

    /// Its lines in Tandem, on rayon and in PyTorch, but for blank ones and comments.
    pub fn lines(&self) -> [usize; 3] {
        let is_code = |line: &&str| !(line.is_empty() || line.starts_with("//") || line.starts_with("# "));
        self.sources().map(|source| source.lines().map(str::trim).filter(is_code).count())
    }

    /// Runs Tandem's version.
    pub fn in_tandem(&self, sched: &Scheduler) -> Result<Run> {
        let mut steps = 0..self.steps;
        match &self.start {
            Start::Fluid { particles, tank } => timed(|| {
                let mut fluid =
                    fluid::Fluid::new(sched, *tank, sched.array_from(particles.len(), particles)?)?;
                steps.try_for_each(|_| fluid.step(sched).map(drop))?;
                Ok(fluid.particles.to_vec()?)
            }),
            Start::Plasma { electrons } => timed(|| {
                let mut electrons = sched.array_from(electrons.len(), electrons)?;
                plasma::advance(sched, &mut electrons, self.steps)?;
                Ok(electrons.to_vec()?)
            }),
            Start::Multigrid { sources, depth } => timed(|| {
                let mut levels = multigrid::levels(sched, *depth, sources)?;
                let mut solver = multigrid::Solver { sched, moved: 0 };
                steps.try_for_each(|_| solver.cycle(&mut levels))?;
                Ok(levels[0].u.to_vec()?)
            }),
            Start::ConjugateGradient { sources, side } => timed(|| {
                let mut solver = conjugate_gradient::Solver::new(sched, *side, sources)?;
                steps.try_for_each(|_| solver.iterate(sched))?;
                Ok(solver.x.to_vec()?)
            }),
        }
    }

    /// Runs rayon's version.
    pub fn on_rayon(&self) -> Result<Run> {
        let steps = self.steps;
        match &self.start {
            Start::Fluid { particles, tank } => timed(|| Ok(on_rayon::fluid::run(particles, *tank, steps))),
            Start::Plasma { electrons } => timed(|| Ok(on_rayon::plasma::run(electrons, steps))),
            Start::Multigrid { sources, depth } => {
                timed(|| Ok(on_rayon::multigrid::run(sources, *depth, steps)))
            }
            Start::ConjugateGradient { sources, side } => {
                timed(|| Ok(on_rayon::conjugate_gradient::run(sources, *side, steps)))
            }
        }
    }

    /// Starts PyTorch's version, whose `mode` is `eager` or `compiled`. It uses a GPU if it finds one.
    pub fn in_pytorch(&self, mode: &str) -> Result<PyTorch> {
        let (start, sizes): (&[u8], _) = match &self.start {
            Start::Fluid { particles, tank } => (cast_slice(particles), tank.to_vec()),
            Start::Plasma { electrons } => (cast_slice(electrons), vec![]),
            Start::Multigrid { sources, depth } => (cast_slice(sources), vec![*depth as usize]),
            Start::ConjugateGradient { sources, side } => (cast_slice(sources), vec![*side]),
        };
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("start"), start)?;
        let script = folder.path().join("program.py");
        fs::write(&script, [self.sources()[2], include_str!("../../peers/programs/driver.py")].concat())?;
        let numbers = [self.steps as usize].into_iter().chain(sizes).map(|it| it.to_string());
        let peer = External::script(&script, [mode.to_owned()].into_iter().chain(numbers))?.ready()?;
        Ok(PyTorch { peer, folder })
    }

    /// Fails unless two ends are the same but for rounding.
    pub fn compare(&self, found: &[u8], expected: &[u8]) -> Result {
        let (found, expected) = (self.values(found), self.values(expected));
        let scale = expected.iter().fold(0.0, |most, it| it.abs().max(most));
        let allowed = scale
            * match self.start {
                Start::Fluid { .. } => 1e-2,
                Start::Plasma { .. } => 1e-3,
                Start::Multigrid { .. } | Start::ConjugateGradient { .. } => 1e-8,
            };
        if found.len() != expected.len() {
            return Err(format!("there are {} values, and should be {}", found.len(), expected.len()).into());
        }
        let is_close = |at: usize| (found[at] - expected[at]).abs() <= allowed;
        match (0..found.len()).find(|&at| !is_close(at)) {
            Some(at) => Err(format!("value {at} is {}, but should be {}", found[at], expected[at]).into()),
            None => Ok(()),
        }
    }

    /// What is compared: a solver's points, and the particles' velocities.
    fn values(&self, end: &[u8]) -> Vec<f64> {
        let singles = || pod_collect_to_vec::<u8, f32>(end).into_iter().map(f64::from);
        match self.start {
            Start::Multigrid { .. } | Start::ConjugateGradient { .. } => pod_collect_to_vec(end),
            Start::Plasma { .. } => singles().skip(1).step_by(2).collect(),
            // Rounding can change a particle's cell, and so the particles' order.
            Start::Fluid { .. } => [2, 3]
                .map(|part| {
                    let mut speeds = Vec::from_iter(singles().skip(part).step_by(4));
                    speeds.sort_by(f64::total_cmp);
                    speeds
                })
                .concat(),
        }
    }
}

/// A program that PyTorch is ready to run.
#[derive(Debug)]
pub struct PyTorch {
    peer: External,
    folder: TempDir,
}

impl PyTorch {
    /// Runs it.
    pub fn run(&mut self) -> Result<Run> {
        let (time, path) = (self.peer.run()?, self.folder.path().join("end"));
        let end = fs::read(&path)?;
        fs::remove_file(path)?;
        Ok((time, end))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_examples_end_as_plain_rust_does_and_a_lost_step_shows() -> Result {
        let sched = Scheduler::builder().devices("cpu").build()?;
        for make in [Program::fluid, Program::plasma, Program::multigrid, Program::conjugate_gradient] {
            let (program, shorter) = (make(1 << 12, 5), make(1 << 12, 4));
            let expected = program.on_rayon()?.1;
            program.compare(&program.in_tandem(&sched)?.1, &expected)?;
            assert!(program.compare(&shorter.on_rayon()?.1, &expected).is_err(), "{}", program.title());
        }
        Ok(())
    }
}

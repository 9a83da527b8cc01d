//! A user's program on gpu-sched alone: the main job, and then a chain, glam, a sort and bins of floats.

use gpu_sched::glam::{Vec3, vec3};
use gpu_sched::{Bins, Scheduler, kernel};

#[kernel]
fn triad(b: &f32, c: &f32, scale: f32) -> f32 {
    *b + scale * *c
}

#[kernel]
fn distance(point: &Vec3, from: Vec3) -> f32 {
    point.distance(from)
}

#[kernel]
fn add_to_shell(distance: &f32, shells: Bins<f32>) {
    shells.add(*distance as usize / 10, *distance);
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let sched = Scheduler::new()?;
    let (b, c) = (vec![1.0f32; 1 << 20], vec![2.0f32; 1 << 20]);
    let mut a = vec![0.0f32; 1 << 20];
    println!("{}", sched.run(triad(&b, &c, 3.0).write(&mut a))?.report);
    assert!(a.iter().all(|&value| value == 7.0));
    assert_eq!(sched.run(triad(&b, &c, 3.0).sum())?.value, 7.0 * (1 << 20) as f32);

    let points = [vec3(6.0, 12.0, 0.0), vec3(4.0, 0.0, 4.0), vec3(3.0, 3.0, 6.0)];
    let mut distances = sched.collect(distance(&points, Vec3::X))?;
    sched.sort(&mut distances)?;
    assert_eq!(distances.to_vec()?, [5.0, 7.0, 13.0]);
    let mut shells = [0.0f32; 2];
    sched.run(add_to_shell(&distance(&points, Vec3::X), &mut shells))?;
    assert_eq!(shells, [12.0, 13.0]);
    Ok(())
}

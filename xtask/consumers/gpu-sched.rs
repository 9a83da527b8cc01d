//! A user's program on gpu-sched alone: the main job.

use gpu_sched::{Scheduler, kernel};

#[kernel]
fn triad(b: &f32, c: &f32, scale: f32) -> f32 {
    *b + scale * *c
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let sched = Scheduler::new()?;
    let (b, c) = (vec![1.0f32; 1 << 20], vec![2.0f32; 1 << 20]);
    let mut a = vec![0.0f32; 1 << 20];
    println!("{}", sched.run(triad(&b, &c, 3.0).write(&mut a))?.report);
    assert!(a.iter().all(|&value| value == 7.0));
    assert_eq!(sched.run(triad(&b, &c, 3.0).sum())?.value, 7.0 * (1 << 20) as f32);
    Ok(())
}

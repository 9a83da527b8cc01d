//! Random operations on several queues, checked against plain vectors.

use std::ops::Range;

use fastrand::Rng;
use gpu_mem::{Buffer, Device, Queue, Transfer};
use testkit::{On, Result, Suite};

use crate::kernel::{Step, step};
use crate::{assert_same, each, pattern};

pub fn register(suite: &mut Suite) {
    each(suite, On::All, "model::random_operations", |device| {
        let mut kernel = Step::new(device)?;
        for seed in 0..if testkit::checked() { 1 } else { 6 } {
            run(device, &mut kernel, seed).map_err(|error| format!("seed {seed}: {error}"))?;
        }
        Ok(())
    });
}

const LEN: usize = 300;

struct Pair {
    buffer: Buffer<u32>,
    model: Vec<u32>,
}

impl Pair {
    fn new(device: &Device) -> Result<Self> {
        Ok(Self { buffer: device.zeros(LEN)?, model: vec![0; LEN] })
    }
}

fn run(device: &Device, kernel: &mut Step, seed: u64) -> Result {
    let mut rng = Rng::with_seed(seed);
    let queues: [Queue; 3] = [device.queue(), device.new_queue()?, device.new_queue()?];
    let mut pairs = vec![Pair::new(device)?, Pair::new(device)?, Pair::new(device)?];
    let mut transfers: Vec<(Transfer<u32>, Vec<u32>)> = Vec::new();
    for _ in 0..400 {
        rng.shuffle(&mut pairs);
        let (queue, mut target, other) = (&queues[rng.usize(..3)], pairs.pop().unwrap(), &pairs[0]);
        let len = if rng.bool() { rng.usize(..8) } else { rng.usize(..=LEN) };
        let [from, to]: [Range<usize>; 2] = [(); 2].map(|()| rng.usize(..=LEN - len)).map(|at| at..at + len);
        let (src, src_model) = (other.buffer.slice(from.clone())?, &other.model[from]);
        let (mut dst, dst_model) = (target.buffer.slice_mut(to.clone())?, &mut target.model[to]);
        let values = pattern(len, rng.u32(..));
        match rng.u8(..20) {
            0..3 => {
                dst_model.fill(rng.u32(..));
                queue.fill(&mut dst, dst_model.first().copied().unwrap_or(0))?;
            }
            3..7 => {
                queue.copy(&src, &mut dst)?;
                dst_model.copy_from_slice(src_model);
            }
            7..12 => {
                // Launches of uneven length let the queues drift apart.
                let rounds = rng.u32(..if testkit::checked() { 4 } else { 20_000 / (len as u32 + 1) });
                kernel.launch(queue, src, dst, rounds)?;
                dst_model.iter_mut().zip(src_model).for_each(|(out, &value)| *out = step(value, rounds));
            }
            12 => {
                queue.copy(&values, &mut dst)?;
                dst_model.copy_from_slice(&values);
            }
            13 | 14 => {
                let mut pinned = device.pinned(len)?;
                pinned.copy_from_slice(&values);
                dst_model.copy_from_slice(&values);
                transfers.push((queue.start_upload(pinned, &mut dst)?, values));
            }
            15 | 16 => transfers.push((queue.start_download(&src, device.pinned(len)?)?, src_model.to_vec())),
            17 => assert_same(&src.to_vec()?, src_model),
            18 => target.buffer = target.buffer.freeze()?.thaw()?,
            _ => target = Pair::new(device)?,
        }
        pairs.push(target);
        if transfers.len() > 8 {
            let (transfer, expected) = transfers.swap_remove(rng.usize(..8));
            assert_same(&transfer.wait()?, &expected);
        }
    }
    for (transfer, expected) in transfers {
        assert_same(&transfer.wait()?, &expected);
    }
    for pair in pairs {
        assert_same(&pair.buffer.to_vec()?, &pair.model);
    }
    Ok(())
}

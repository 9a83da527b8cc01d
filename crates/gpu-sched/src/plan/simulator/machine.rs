//! Modelled machines: devices with true costs that the planner is not told.

use std::f64::consts::TAU;
use std::ops::Range;

use fastrand::Rng;

use crate::plan::Worker;

#[derive(Clone, Debug)]
pub(super) struct Device {
    pub worker: Worker,
    /// Seconds per unit of work when it is fully occupied.
    pub compute: f64,
    /// The link that its data crosses first, one piece at a time.
    pub link: Option<usize>,
    /// How long after being called it first asks for a piece.
    pub start_up: f64,
    free_at: f64,
}

impl Device {
    pub fn cpu(threads: usize, compute: f64) -> Self {
        let worker = Worker {
            id: 0,
            width: threads,
            latency: 1e-5,
            slice: 1e-3,
            floor: 1e-15,
            speed: 1.0,
            min_piece: 1,
            group: 1,
            max_piece: usize::MAX,
            streams: false,
            fetch: 0.0,
        };
        Self { worker, compute, link: None, start_up: 0.0, free_at: 0.0 }
    }

    pub fn accelerator(id: usize, latency: f64, compute: f64, link: Option<usize>) -> Self {
        let mut device = Self::cpu(1, compute);
        let (id, streams) = (id as u64, link.is_some());
        device.worker =
            Worker { id, latency, slice: 2e-2, speed: 8.0, min_piece: 1024, streams, ..device.worker };
        Self { link, ..device }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Machine {
    pub devices: Vec<Device>,
    /// Each link's seconds per unit of work, and when it is next free.
    pub links: Vec<(f64, f64)>,
    pub items: usize,
    pub granule: usize,
    /// An item at `x` in `0..1` is `1 + swing * sin(TAU * (waves * x + phase))` units of work.
    swing: f64,
    waves: f64,
    phase: f64,
    /// Each piece takes up to this fraction more or less than it should.
    noise: f64,
    /// How often a piece takes four times as long.
    spikes: f64,
    random: Rng,
}

fn log_uniform(random: &mut Rng, range: Range<f64>) -> f64 {
    range.start * (range.end / range.start).powf(random.f64())
}

impl Machine {
    /// A machine with no noise, on which all items cost the same.
    pub fn steady(devices: Vec<Device>, items: usize) -> Self {
        let (links, random) = (Vec::new(), Rng::with_seed(0));
        Self {
            devices,
            links,
            items,
            granule: 1,
            swing: 0.0,
            waves: 1.0,
            phase: 0.0,
            noise: 0.0,
            spikes: 0.0,
            random,
        }
    }

    /// Up to `most` devices with rates up to 1,000 times apart, and a job that takes at best `seconds`.
    pub fn random(seed: u64, most: usize, seconds: Range<f64>) -> Self {
        let mut random = Rng::with_seed(seed);
        let count = log_uniform(&mut random, 1.0..most as f64 + 1.0) as usize;
        let links: Vec<_> =
            (0..count.div_ceil(4)).map(|_| (log_uniform(&mut random, 2e-11..2e-9), 0.0)).collect();
        let device = |id: usize| {
            let compute = log_uniform(&mut random, 1e-10..1e-7);
            if id == 0 && random.u8(..4) > 0 {
                return Device::cpu(1 << random.u32(1..5), compute);
            }
            Device::accelerator(
                id,
                log_uniform(&mut random, 1e-5..5e-5),
                compute,
                Some(random.usize(..links.len())),
            )
        };
        let mut machine = Self { links: links.clone(), ..Self::steady((0..count).map(device).collect(), 0) };
        machine.items = (log_uniform(&mut random, seconds) * machine.total_rate()) as usize + 1;
        machine.swing = if random.bool() { 0.8 * random.f64() } else { 0.0 };
        (machine.waves, machine.phase) = (random.u8(1..5).into(), random.f64());
        (machine.noise, machine.spikes) = (0.1 * random.f64(), 0.004 * random.f64());
        Self { random, ..machine }
    }

    fn total_rate(&self) -> f64 {
        let on = |link| self.devices.iter().filter(|d| d.link == link).map(|d| 1.0 / d.compute).sum::<f64>();
        on(None) + self.links.iter().enumerate().map(|(at, link)| on(Some(at)).min(1.0 / link.0)).sum::<f64>()
    }

    /// A bound that no plan can beat: every device and link busy throughout, with no latency or spike.
    pub fn best_possible(&self) -> f64 {
        self.items as f64 / self.total_rate()
    }

    /// The same bound for the best device alone, with one latency.
    pub fn best_single(&self) -> f64 {
        let cost = |device: &Device| device.compute.max(device.link.map_or(0.0, |link| self.links[link].0));
        let time = |device: &Device| device.worker.latency + self.items as f64 * cost(device);
        self.devices.iter().map(time).fold(f64::INFINITY, f64::min)
    }

    pub fn reset(&mut self) {
        self.devices.iter_mut().for_each(|device| device.free_at = 0.0);
        self.links.iter_mut().for_each(|link| link.1 = 0.0);
    }

    /// Starts a piece, and says when it will end.
    pub fn start(&mut self, index: usize, items: &Range<usize>, now: f64) -> f64 {
        let scale = self.items as f64 / (TAU * self.waves);
        let wave = |item: usize| (item as f64 / scale + TAU * self.phase).cos();
        let mut work = items.len() as f64 + self.swing * scale * (wave(items.start) - wave(items.end));
        work *= 1.0 + self.noise * (2.0 * self.random.f64() - 1.0);
        let spike = if self.random.f64() < self.spikes { 4.0 } else { 1.0 };
        let device = &mut self.devices[index];
        let computing = work * spike * device.compute * device.worker.width as f64;
        if device.worker.width > 1 {
            return now + computing + 1e-7;
        }
        let mut arrived = now;
        if let Some((cost, free_at)) = device.link.map(|link| &mut self.links[link]) {
            *free_at = free_at.max(now) + work * *cost;
            arrived = *free_at;
        }
        device.free_at = device.free_at.max(arrived) + computing;
        device.free_at + device.worker.latency
    }
}

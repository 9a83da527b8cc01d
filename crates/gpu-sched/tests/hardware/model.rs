//! Random jobs, host edits, splits and budgets, against plain vectors.

use fastrand::Rng;
use gpu_sched::{Array, Batch, Edges, Error, Scheduler};
use testkit::{Need, On, Result, Suite};

use crate::builder;
use crate::jobs::{
    advance, advanced, blur, blurred, look_up, noise, scramble, scrambled, tallied, tally, total,
};

pub fn register(suite: &mut Suite) {
    suite.each(On::Accelerators, "model::one_device", |device| check(&["cpu", &device.name]));
    let all = || {
        check(
            &testkit::accelerators().iter().map(|device| &device.name[..]).chain(["cpu"]).collect::<Vec<_>>(),
        )
    };
    suite.once("model::all_devices", all).needs(Need::Accelerators(2));
}

fn check(devices: &[&str]) -> Result {
    for seed in 0..if testkit::checked() { 2 } else { 24 } {
        let mut random = Rng::with_seed(seed);
        let shape = [[1, 40], [2, 3], [40, 1], [23, 31]][random.usize(..4)];
        let chosen =
            devices.iter().filter(|&&name| name != "cpu" || seed % 4 != 3).copied().collect::<Vec<_>>();
        let mut settings = builder().devices(&chosen.join(","));
        if seed % 4 < 2 {
            settings = settings.shares(&chosen.iter().map(|_| random.f64() + 0.01).collect::<Vec<_>>());
        }
        if random.bool() {
            settings = settings.memory_limit(random.u64(6000..20_000));
        }
        let sched = settings.build()?;
        let mut world = World::new(&sched, shape, random)?;
        sched.batch(|batch| (0..60).try_for_each(|step| world.step(batch, (seed, step))))?;
        for (array, model) in world.arrays.iter().zip(&world.models) {
            assert_eq!(*array.host()?, **model, "seed {seed}");
        }
    }
    Ok(())
}

struct World {
    arrays: Vec<Array<u32>>,
    models: Vec<Vec<u32>>,
    width: usize,
    random: Rng,
}

impl World {
    fn new(sched: &Scheduler, [height, width]: [usize; 2], random: Rng) -> Result<Self> {
        let models: Vec<_> = (0..4).map(|seed| noise(height * width, seed)).collect();
        let arrays =
            models.iter().map(|model| sched.array_from([height, width], model)).collect::<Result<_, _>>()?;
        Ok(Self { arrays, models, width, random })
    }

    fn step(&mut self, batch: &mut Batch<'_>, place: (u64, u32)) -> Result<(), Error> {
        let Self { arrays, models, width, random } = self;
        let (a, len, salt) = (random.usize(..4), models[0].len(), random.u32(..));
        let b = (a + random.usize(1..4)) % 4;
        let [from, to] = arrays.get_disjoint_mut([a, b]).unwrap();
        let [source, target] = models.get_disjoint_mut([a, b]).unwrap();
        let start = random.usize(..len);
        let part = start..random.usize(start..=len);
        match random.u8(..10) {
            0 => {
                batch.run(scramble(from, salt).write(to))?;
                *target = source.iter().map(|&x| scrambled(x, salt)).collect();
            }
            1 | 2 => {
                if random.bool() { batch.run(advance(to, from)) } else { batch.run(advance(to, source)) }?;
                target.iter_mut().zip(source).for_each(|(x, by)| *x = advanced(*x, *by));
            }
            3 | 4 => {
                let wraps = random.bool();
                batch.run(blur(from).edges(if wraps { Edges::Wrap } else { Edges::Clamp }).write(to))?;
                *target = blurred(source, *width, wraps);
            }
            5 => {
                let indices: Vec<u32> = (0..len).map(|_| random.u32(..len as u32)).collect();
                batch.run(look_up(&indices, from).write(to))?;
                *target = indices.iter().map(|&at| source[at as usize]).collect();
            }
            6 => {
                let mut counts = vec![1; 16];
                batch.run(tally(from, &mut counts))?;
                assert_eq!(counts, tallied(source, 1), "at {place:?}");
            }
            7 => {
                let expected = total(source.iter().map(|&x| scrambled(x, salt)));
                assert_eq!(batch.run(scramble(from, salt).sum())?, expected, "at {place:?}");
            }
            8 => {
                to.host_range_mut(part.clone())?.iter_mut().for_each(|x| *x ^= salt);
                target[part].iter_mut().for_each(|x| *x ^= salt);
            }
            _ => assert_eq!(*from.host_range(part.clone())?, source[part], "at {place:?}"),
        }
        Ok(())
    }
}

//! Random views, reshapes, resizes, scatters and host accesses, under random splits and faults, against plain vectors.

use std::ops::Range;

use fastrand::Rng;
use gpu_sched::gpu_mem::faults::{Call, Fault};
use gpu_sched::{Array, Batch, Bins, Error, Index, RowMut, Scheduler, Shape, each, kernel};
use testkit::{On, Result, Suite};

use crate::builder;
use crate::faults::faulty;
use crate::jobs::{INCREMENT, advance, advanced, aim, look_up, noise, scattered, scramble, scrambled, total};

pub fn register(suite: &mut Suite) {
    suite.each(On::Accelerators, "views::match_a_vec", |device| check(device, false)).timeout(300);
    suite
        .each(On::Accelerators, "views::match_a_vec_under_faults", |device| check(device, true))
        .timeout(300);
}

#[kernel]
fn position(at: Index) -> u32 {
    (at.x() + 100 * at.y() + 10_000 * at.z()) as u32
}

#[kernel]
fn number(mut row: RowMut<u32>) {
    for at in 0..row.len() {
        row[at] += at as u32;
    }
}

#[kernel]
fn spread(x: &u32, bins: Bins<u32>) {
    bins.add(*x as usize % bins.len(), *x);
}

/// An array, and what it should hold.
struct Pair {
    array: Array<u32>,
    dims: Vec<usize>,
    model: Vec<u32>,
}

/// One range for each axis.
struct Region(Vec<Range<usize>>);

fn shape(dims: &[usize]) -> Shape {
    match *dims {
        [height, width] => [height, width].into(),
        [depth, height, width] => [depth, height, width].into(),
        _ => dims[0].into(),
    }
}

macro_rules! view {
    ($array:expr, $method:ident, $region:expr) => {
        match $region.0.clone()[..] {
            [ref x] => $array.$method(x.clone()),
            [ref y, ref x] => $array.$method([y.clone(), x.clone()]),
            ref all => $array.$method([0, 1, 2].map(|axis| all[axis].clone())),
        }?
    };
}

impl Pair {
    fn region(&self, random: &mut Rng) -> Region {
        let is_range = random.u8(..3) == 0;
        let range = |(axis, &len): (usize, &usize)| {
            let start = random.usize(..=len / 2);
            if axis > 0 && is_range { 0..len } else { start..random.usize((start + 1).min(len)..=len) }
        };
        Region(self.dims.iter().enumerate().map(range).collect())
    }

    /// The flat indices that a region covers.
    fn covered(&self, region: &Region) -> Vec<usize> {
        let inner = |outer: Vec<usize>, (range, &len): (&Range<usize>, &usize)| {
            outer.into_iter().flat_map(|at| range.clone().map(move |next| at * len + next)).collect()
        };
        region.0.iter().zip(&self.dims).fold(vec![0], inner)
    }

    fn values(&self, region: &Region) -> Vec<u32> {
        self.covered(region).into_iter().map(|at| self.model[at]).collect()
    }
}

fn check(device: &testkit::Device, has_faults: bool) -> Result {
    let (faults, opened) = faulty(device)?;
    let (mut steps, mut failures) = (0, 0);
    for seed in 0..if testkit::checked() { 2 } else { 12 } {
        let mut random = Rng::with_seed(seed);
        let mut settings = builder().device(&opened);
        if seed % 4 != 3 || has_faults {
            settings = settings.devices("cpu");
            settings =
                if seed % 4 < 2 { settings.shares(&[random.f64(), random.f64() + 0.2]) } else { settings };
        }
        settings = if seed % 3 == 1 { settings.memory_limit(random.u64(40_000..80_000)) } else { settings };
        let sched = settings.verify(seed == 4).build()?;
        let mut pairs = [vec![7, 9, 11], vec![23, 40]].map(|dims| {
            let model = noise(dims.iter().product(), seed);
            Pair { array: sched.array_from(shape(&dims), &model).unwrap(), dims, model }
        });
        for turn in 0..25 {
            if has_faults && random.u8(..3) == 0 {
                let fault = [Fault::Fail, Fault::OutOfMemory, Fault::Lose][random.usize(..3)];
                faults.inject(Call::Any, random.u64(..40), fault);
            }
            let fired = faults.fired();
            let outcome =
                sched.batch(|batch| (0..3).try_for_each(|_| step(&sched, batch, &mut pairs, &mut random)));
            let is_compared = random.u8(..3) == 0 || turn == 24 || faults.fired() > fired;
            let outcome = outcome.and_then(|()| {
                for Pair { array, dims, model } in pairs.iter().filter(|_| is_compared) {
                    assert_eq!(
                        (array.shape().dims(), &*array.host()?),
                        (&dims[..], &model[..]),
                        "seed {seed}, {turn}"
                    );
                }
                Ok(())
            });
            faults.heal();
            steps += 1;
            match outcome {
                Ok(()) => {}
                Err(Error::Lost { .. }) if has_faults => {
                    failures += 1;
                    pairs.iter_mut().try_for_each(|pair| pair.array.write(&pair.model))?;
                }
                Err(error) => return Err(format!("seed {seed}, {turn}: {error}").into()),
            }
        }
    }
    assert!(failures < steps / 5, "{failures} of {steps} batches lost data");
    assert_eq!(faults.fired() > 0, has_faults);
    Ok(())
}

fn step(
    sched: &Scheduler,
    batch: &mut Batch<'_>,
    pairs: &mut [Pair; 2],
    random: &mut Rng,
) -> Result<(), Error> {
    let first = random.usize(..2);
    let [to, from] = pairs.get_disjoint_mut([first, 1 - first]).unwrap();
    let (region, other, salt) = (to.region(random), from.region(random), random.u32(..));
    let (old, source, lens) =
        (to.values(&region), from.values(&other), Vec::from_iter(region.0.iter().map(Range::len)));
    let (len, last) = (old.len(), lens[lens.len() - 1]);
    let fresh = noise(len, salt.into());
    let new = match random.u8(..14) {
        0 => view!(to.array, view_mut, region).fill(salt).map(|()| vec![salt; len])?,
        1 => view!(to.array, view_mut, region).copy_from(&fresh).map(|()| fresh)?,
        2 => {
            let copy = view!(to.array, view, region).try_clone()?;
            batch.run(advance(&mut view!(to.array, view_mut, region), &copy))?;
            old.iter().map(|&x| advanced(x, x)).collect()
        }
        3 => {
            batch.run(position().write(&mut view!(to.array, view_mut, region)))?;
            let height = if lens.len() > 1 { lens[lens.len() - 2] } else { 1 };
            (0..len)
                .map(|at| (at % last + 100 * (at / last % height) + 10_000 * (at / last / height)) as u32)
                .collect()
        }
        4 if len > 0 => {
            batch.run(
                aim(&view!(from.array, view, other), len).scatter(&mut view!(to.array, view_mut, region)),
            )?;
            scattered(&source, old)
        }
        5 if len > 0 => {
            batch.run(spread(&view!(from.array, view, other), &mut view!(to.array, view_mut, region)))?;
            let mut bins = old;
            source.iter().for_each(|&x| bins[x as usize % len] = bins[x as usize % len].wrapping_add(x));
            bins
        }
        6 if lens.len() > 1 => {
            batch.run(number(&mut view!(to.array, view_mut, region)))?;
            old.iter().enumerate().map(|(at, x)| x.wrapping_add((at % last) as u32)).collect()
        }
        7 if !source.is_empty() => {
            let indices = Vec::from_iter(fresh.iter().map(|x| x % source.len() as u32));
            let table = view!(from.array, view, other);
            batch.run(look_up(&indices, &table).write(&mut view!(to.array, view_mut, region)))?;
            indices.iter().map(|&at| source[at as usize]).collect()
        }
        8 => {
            batch.run(INCREMENT.call().write(&mut view!(to.array, view_mut, region)))?;
            old.iter().map(|x| x.wrapping_add(1)).collect()
        }
        9 => {
            let view = view!(to.array, view, region);
            assert_eq!(
                batch.run(scramble(&each(&view), salt).sum())?,
                total(old.iter().map(|&x| scrambled(x, salt)))
            );
            let collected = sched.collect(each(&view))?;
            assert_eq!((collected.shape(), collected.to_vec()?), (shape(&lens), old.clone()));
            old
        }
        10 if len > 0 => {
            let view = view!(to.array, view, region);
            assert_eq!(view.get(shape(&Vec::from_iter(lens.iter().map(|len| len - 1))))?, old[len - 1]);
            assert_eq!(view.view(1..)?.to_vec()?, old[len / lens[0]..]);
            old
        }
        11 => {
            let (all, mut dims) = (to.model.len(), Vec::new());
            for _ in 0..random.usize(..3) {
                let rest = all / dims.iter().product::<usize>();
                dims.extend(
                    random.choice(Vec::from_iter((2..30).filter(|&len| rest > len && rest % len == 0))),
                );
            }
            dims.insert(0, all / dims.iter().product::<usize>());
            to.array.reshape(shape(&dims))?;
            to.dims = dims;
            return Ok(());
        }
        12 => {
            let slab: usize = to.dims[1..].iter().product();
            let outer = random.usize(2..=(1500 / slab).max(3));
            to.array.resize(outer, salt)?;
            to.dims[0] = outer;
            to.model.resize(outer * slab, salt);
            return Ok(());
        }
        _ => {
            let start = random.usize(..to.model.len());
            let part = start..random.usize(start..=to.model.len());
            to.array.host_range_mut(part.clone())?.iter_mut().for_each(|x| *x ^= salt);
            to.model[part].iter_mut().for_each(|x| *x ^= salt);
            return Ok(());
        }
    };
    to.covered(&region).into_iter().zip(new).for_each(|(at, value)| to.model[at] = value);
    Ok(())
}

//! BabelStream's five kernels on `f64`, each call waited for, as BabelStream times them.

use benchmarks::arrays::input;
use benchmarks::ours::DEFAULT;
use benchmarks::peers::cuda::{DeviceArray, Gpu, arg};
use benchmarks::{size, time};
use gpu_sched::{Array, Job, Scheduler, kernel};
use gpu_sys::cuda::Function;
use rayon::prelude::*;
use testkit::{Group, Result};

use crate::{BY_HAND, SETTLING_JOBS, open_gpu};

const SCALAR: f64 = 0.4;
const CALLS: u32 = 10;

#[kernel]
fn copy(x: &f64) -> f64 {
    *x
}

#[kernel]
fn mul(x: &f64, scalar: f64) -> f64 {
    scalar * *x
}

#[kernel]
fn add(x: &f64, y: &f64) -> f64 {
    *x + *y
}

#[kernel]
fn triad(x: &f64, y: &f64, scalar: f64) -> f64 {
    *x + scalar * *y
}

#[kernel]
fn product(x: &f64, y: &f64) -> f64 {
    *x * *y
}

type MakeJob = for<'a> fn(&'a Array<f64>, &'a Array<f64>, &'a mut Array<f64>) -> Job<'a>;
type Formula = fn(f64, f64) -> f64;

/// Each leaves other values than the one before, so a map that wrote nothing is found out.
const MAPS: [(&str, MakeJob, Formula); 4] = [
    ("copy", |x, _, out| copy(x).write(out), |x, _| x),
    ("mul", |x, _, out| mul(x, SCALAR).write(out), |x, _| SCALAR * x),
    ("add", |x, y, out| add(x, y).write(out), |x, y| x + y),
    ("triad", |x, y, out| triad(x, y, SCALAR).write(out), |x, y| x + SCALAR * y),
];

/// The hand-written kernels, with their arrays.
struct Peer {
    gpu: Gpu,
    /// The module for each of `BY_HAND`.
    modules: Vec<gpu_sys::cuda::Module>,
    inputs: [DeviceArray<f64>; 2],
    items: usize,
}

impl Peer {
    fn new(gpu: Gpu, [x, y]: &[Vec<f64>; 2]) -> Result<Self> {
        let compile =
            |width| gpu.compile(include_str!("../../peers/stream.cu"), &[&format!("-DWIDTH={width}")]);
        Ok(Self {
            modules: vec![compile(1)?, compile(2)?],
            inputs: [gpu.upload(x)?, gpu.upload(y)?],
            items: x.len(),
            gpu,
        })
    }

    /// The kernel `name` in form `form`, with an output of `len` elements.
    fn kernel(&self, name: &str, form: usize, len: usize) -> Result<Kernel<'_>> {
        let function = self.modules[form].function(&format!("stream_{name}"))?;
        Ok(Kernel { peer: self, function, packs: (self.items >> form) as u32, out: self.gpu.poisoned(len)? })
    }
}

struct Kernel<'a> {
    peer: &'a Peer,
    function: Function,
    packs: u32,
    out: DeviceArray<f64>,
}

impl Kernel<'_> {
    /// # Safety
    /// The output has an element for each item of a map, whose threads are as many as its packs, or for each
    /// block of the dot product.
    unsafe fn launch(&self, blocks: u32, threads: u32) -> Result {
        let arrays = [&self.peer.inputs[0], &self.peer.inputs[1], &self.out].map(DeviceArray::address);
        let [x, y, out] = arrays.each_ref().map(arg);
        let args = &mut [x, y, out, arg(&SCALAR), arg(&self.packs)];
        // SAFETY: these are the parameters in `stream.cu`, and the caller vouches for the sizes.
        unsafe { self.peer.gpu.launch(&self.function, [blocks, 1], [threads, 1], args) }
    }
}

pub fn race(group: &mut Group) -> Result {
    let items = size(27);
    let host: [Vec<f64>; 2] =
        [0, 1].map(|which| (0..items).into_par_iter().map(|i| input(which, i).into()).collect());
    let mut scratch = vec![f64::NAN; items];
    let sched = Scheduler::new()?;
    let (x, y) = (sched.array_from(items, &host[0])?, sched.array_from(items, &host[1])?);
    let mut out = sched.array_from(items, &scratch)?;
    let peer = match open_gpu() {
        Ok(gpu) => Ok(Peer::new(gpu, &host)?),
        Err(why) => Err(why),
    };
    let kernels = |name, len| -> Result<Vec<Kernel>> {
        peer.iter().flat_map(|peer| [0, 1].map(|form| peer.kernel(name, form, len))).collect()
    };
    let title = |name| format!("BabelStream {name}, 2^{} f64, resident", items.ilog2());
    let mut no_state = ();

    for (name, job, formula) in MAPS {
        sched.warm(job(&x, &y, &mut out))?;
        time(SETTLING_JOBS, || Ok(sched.run(job(&x, &y, &mut out))?))?;
        let kernels = kernels(name, items)?;
        let mut race = group.race(&title(name), &mut no_state);
        race = race.enter_timed(DEFAULT, |()| time(CALLS, || Ok(sched.run(job(&x, &y, &mut out))?)));
        for (form, name) in BY_HAND.into_iter().enumerate() {
            race = race.enter_with(name, peer.as_ref().map(|_| &kernels[form]), |kernel, ()| {
                time(CALLS, || {
                    // SAFETY: the output has `items` elements, and the number of packs is a power of two.
                    unsafe { kernel.launch(kernel.packs / 256, 256) }?;
                    kernel.peer.gpu.finish()
                })
            });
        }
        let speedup = race.run().speedup_over_best(DEFAULT, &BY_HAND);
        println!("{}\n", sched.run(job(&x, &y, &mut out))?.report);

        let check = |who: &str, found: &[f64]| -> Result {
            let right = (found, &host[0], &host[1])
                .into_par_iter()
                .all(|(z, &x, &y)| (z - formula(x, y)).abs() < 1e-12);
            if right { Ok(()) } else { Err(format!("{who}: {name} is wrong").into()) }
        };
        check(DEFAULT, &out.host()?)?;
        for (who, kernel) in BY_HAND.into_iter().zip(&kernels) {
            kernel.peer.gpu.download(&kernel.out, &mut scratch)?;
            check(who, &scratch)?;
        }
        group.at_least(&format!("{}: over CUDA by hand", title(name)), speedup, 0.97);
    }

    let expected: f64 = host[0].par_iter().zip(&host[1]).map(|(x, y)| x * y).sum();
    let check = |found: f64| -> Result {
        let right = (found / expected - 1.0).abs() < 1e-9;
        if right {
            Ok(())
        } else {
            Err(format!("the dot product is {found}, but should be {expected}").into())
        }
    };
    let dot = || check(sched.run(product(&x, &y).sum())?.value);
    sched.warm(product(&x, &y).sum())?;
    time(SETTLING_JOBS, dot)?;
    let blocks = peer.as_ref().map_or(0, |peer| 2 * peer.gpu.multiprocessors());
    let kernels = kernels("dot", blocks as usize)?;
    let mut race = group.race(&title("dot"), &mut no_state).enter_timed(DEFAULT, |()| time(CALLS, dot));
    for (form, name) in BY_HAND.into_iter().enumerate() {
        let mut sums = sched.pinned::<f64>(blocks as usize)?;
        race = race.enter_with(name, peer.as_ref().map(|_| &kernels[form]), move |kernel, ()| {
            time(CALLS, || {
                // SAFETY: the output has an element for each block.
                unsafe { kernel.launch(blocks, 1024) }?;
                kernel.peer.gpu.download(&kernel.out, &mut sums)?;
                check(sums.iter().sum())
            })
        });
    }
    let speedup = race.run().speedup_over_best(DEFAULT, &BY_HAND);
    group.at_least(&format!("{}: over CUDA by hand", title("dot")), speedup, 0.95);
    Ok(())
}

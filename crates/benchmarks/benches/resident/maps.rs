//! Triad and Black–Scholes on resident arrays, against CUDA by hand, CubeCL and our own fast math.

use benchmarks::arrays::Arrays;
use benchmarks::ours::DEFAULT;
use benchmarks::peers::external::External;
use benchmarks::peers::pipeline::MapKernel;
use benchmarks::work::Work;
use benchmarks::{size, time};
use gpu_sched::{Array, Scheduler};
use testkit::{Group, Result};

use crate::{BY_HAND, SETTLING_JOBS, open_gpu};

const FAST: &str = "Tandem, fast math";
const CUBECL: &str = "CubeCL";
const CALLS: u32 = 10;

pub fn race(group: &mut Group, work: Work) -> Result {
    let items = size(28);
    let title = format!("{}, resident", work.title(items));
    let cubecl = External::cubecl(work, items);
    let mut host = Arrays::plain(work, items)?;

    let sched = Scheduler::new()?;
    let inputs =
        host.inputs.iter().map(|input| sched.array_from(items, input)).collect::<Result<Vec<_>, _>>()?;
    let mut ours: Vec<(&str, Work, Array<f32>)> = vec![(DEFAULT, work, sched.array_from(items, &host.out)?)];
    if work == Work::BlackScholes {
        ours.push((FAST, Work::FastBlackScholes, sched.array_from(items, &host.out)?));
    }
    for (_, work, out) in &mut ours {
        sched.warm(work.job(&inputs, out, items))?;
        time(SETTLING_JOBS, || Ok(sched.run(work.job(&inputs, out, items))?))?;
    }

    let gpu = open_gpu();
    let (mut on_gpu, mut peers) = (Vec::new(), Vec::new());
    if let Ok(gpu) = &gpu {
        on_gpu = host.inputs.iter().map(|input| gpu.upload(input)).collect::<Result<_>>()?;
        for items_per_thread in [1, 4] {
            peers.push((MapKernel::new(gpu, work, items_per_thread)?, gpu.poisoned(items)?));
        }
    }

    let mut no_state = ();
    let mut race = group.race(&title, &mut no_state);
    for (name, work, out) in &mut ours {
        race = race.enter_timed(name, |()| time(CALLS, || Ok(sched.run(work.job(&inputs, out, items))?)));
    }
    for (at, name) in BY_HAND.into_iter().enumerate() {
        race =
            race.enter_with(name, gpu.as_ref().map(|gpu| (gpu, &peers[at])), |(gpu, (kernel, out)), ()| {
                // SAFETY: these are the work's inputs, and every array has `items` elements.
                time(CALLS, || unsafe { kernel.run(gpu, &on_gpu, out, items) })
            });
    }
    let times = race.enter_with(CUBECL, cubecl.and_then(External::ready), |peer, ()| peer.run()).run();

    for (name, work, out) in &mut ours {
        println!("{}\n", sched.run(work.job(&inputs, out, items))?.report);
        host.out.copy_from_slice(&out.host()?);
        host.check().map_err(|error| format!("{name}: {error}"))?;
    }
    for (name, (_, out)) in BY_HAND.iter().zip(&peers) {
        gpu.as_ref().map_err(String::as_str)?.download(out, &mut host.out)?;
        host.check().map_err(|error| format!("{name}: {error}"))?;
    }

    group.at_least(&format!("{title}: over CUDA by hand"), times.speedup_over_best(DEFAULT, &BY_HAND), 0.97);
    group.at_least(&format!("{title}: over {CUBECL}"), times.speedup(DEFAULT, CUBECL), 0.97);
    if work == Work::BlackScholes {
        group.at_most(&format!("{title}: time of exact math over fast"), times.speedup(FAST, DEFAULT), 1.25);
    }
    Ok(())
}

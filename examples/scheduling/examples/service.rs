//! Concurrent requests under tokio: one scheduler, one shared table, timeouts, and a bad request.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use gpu_sched::{Array, Cancel, Control, Error, Index, KernelError, Scheduler, kernel};

const PRICES: usize = 1 << 16;

/// The cost of an order of every `stride`th product, round and round the first `range` of them.
#[kernel]
fn line_cost(at: Index, prices: &[u32], stride: usize, range: usize) -> u64 {
    prices[at.flat() * stride % range] as u64
}

fn price(product: usize) -> u32 {
    (product * product % 1009) as u32
}

#[derive(Clone, Copy, Debug)]
struct Request {
    lines: usize,
    stride: usize,
    range: usize,
    timeout: Duration,
}

#[derive(Clone)]
struct Service {
    sched: Scheduler,
    prices: Arc<Array<u32>>,
}

impl Service {
    fn new() -> Result<Self> {
        let sched = Scheduler::builder().deadline(Duration::from_secs(10)).build()?;
        let prices = sched.array_from(PRICES, &(0..PRICES).map(price).collect::<Vec<_>>())?;
        // The first request should not have to go without the devices.
        println!("{}", sched.warm(line_cost(&prices, 1, PRICES).over(1).sum())?);
        Ok(Self { sched, prices: Arc::new(prices) })
    }

    /// `run` blocks, so it goes on tokio's blocking threads. A timeout cancels the job, which frees the devices.
    async fn answer(self, request: Request) -> Result<Result<u64, Error>> {
        let cancel = Cancel::new();
        let token = cancel.clone();
        let mut work = tokio::task::spawn_blocking(move || {
            let job = line_cost(&*self.prices, request.stride, request.range).over(request.lines).sum();
            Ok(self.sched.run_with(job, Control::new().cancel(&token))?.value)
        });
        if let Ok(answer) = tokio::time::timeout(request.timeout, &mut work).await {
            return Ok(answer?);
        }
        cancel.cancel();
        Ok(work.await?)
    }
}

async fn serve(service: Service) -> Result<()> {
    let usual = Request { lines: 0, stride: 1, range: PRICES, timeout: Duration::from_secs(60) };
    let endless = Request { lines: 1 << 50, timeout: Duration::from_secs(1), ..usual };
    let bad = Request { lines: 1 << 20, range: PRICES + 1, ..usual };
    let ordinary = (0..60).map(|at| Request { lines: 100 << (at % 15), stride: 2 * at + 1, ..usual });

    let began = Instant::now();
    let start = |request| {
        let answer = service.clone().answer(request);
        tokio::spawn(async move { (request, answer.await, began.elapsed()) })
    };
    let (tasks, mut answers): (Vec<_>, _) =
        ([endless, bad].into_iter().chain(ordinary).map(start).collect(), Vec::new());
    for task in tasks {
        answers.push(task.await?);
    }

    let mut times = Vec::new();
    for (request, answer, time) in answers {
        match answer? {
            Ok(cost) => {
                let expected =
                    (0..request.lines).map(|line| u64::from(price(line * request.stride % request.range)));
                ensure!(cost == expected.sum::<u64>(), "{request:?} got the wrong answer, {cost}");
                times.push(time);
            }
            Err(error @ Error::Cancelled { .. }) if request.lines == endless.lines => {
                println!("at {time:.1?}: {error}")
            }
            Err(error @ Error::Kernel(KernelError::Item { item: PRICES, .. })) => {
                println!("at {time:.1?}: {error}")
            }
            Err(error) => bail!("{request:?} failed: {error}"),
        }
    }
    times.sort();
    ensure!(times.len() == 60, "{} requests were answered, not 60", times.len());
    println!("60 other requests were answered rightly: half by {:.1?}, all by {:.1?}", times[30], times[59]);
    Ok(())
}

fn main() -> Result<()> {
    tokio::runtime::Builder::new_current_thread().enable_time().build()?.block_on(serve(Service::new()?))
}

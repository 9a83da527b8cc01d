//! Every form of every random program must give the bits of plain Rust, and fail where that panics.

use std::any::Any;
use std::collections::HashSet;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, set_hook, take_hook};

use gpu_kernel::{Cause, Error, Launcher};
use random_programs::{Data, ITEMS, Kernel};
use random_programs_optimised::KERNELS as OPTIMISED;
use testkit::{Api, Device, Need, On, Result, Suite};

#[allow(warnings, arithmetic_overflow, unconditional_panic, clippy::all, reason = "random code is odd code")]
static KERNELS: &[Kernel] = include!(concat!(env!("OUT_DIR"), "/kernels.rs"));

/// The rules of the generator's grammar that none of these programs uses.
static UNUSED_RULES: &[&str] = include!(concat!(env!("OUT_DIR"), "/unused.rs"));

/// How an item must fail.
#[derive(Debug, Clone)]
enum Failure {
    Exactly(Cause),
    /// With [`Cause::Panic`], and this in its message.
    Saying(String),
}

impl Failure {
    fn text(&self) -> String {
        match self {
            Self::Exactly(cause) => cause.to_string(),
            Self::Saying(text) => text.clone(),
        }
    }

    fn is(&self, cause: Cause) -> bool {
        match self {
            Self::Exactly(expected) => cause == *expected,
            Self::Saying(text) => matches!(cause, Cause::Panic { message, .. } if message.contains(text)),
        }
    }
}

/// One program, and what it does with its data as plain Rust.
struct Program {
    kernel: &'static Kernel,
    seed: u64,
    /// The data, with the items that panic switched off.
    before: Data,
    after: Data,
    failures: Vec<(usize, Failure)>,
}

impl Program {
    fn all(kernels: &'static [Kernel]) -> impl Iterator<Item = Self> {
        kernels.iter().flat_map(|kernel| kernel.seeds.clone().map(move |seed| Self::new(kernel, seed)))
    }

    fn new(kernel: &'static Kernel, seed: u64) -> Self {
        let mut before = Data::new(seed);
        let (mut trial, mut failures) = (before.clone(), Vec::new());
        for (i, panic) in panics(0..ITEMS, |i| _ = (kernel.plain)(&mut trial, seed, i)) {
            before.live[i] = 0;
            failures.extend(failure(&*panic).map(|failure| (i, failure)));
        }
        let mut after = before.clone();
        for i in 0..ITEMS {
            after.hashes[i] = (kernel.plain)(&mut after, seed, i);
        }
        Self { kernel, seed, before, after, failures }
    }

    /// A few failures from all over the job, each with data in which it is the lowest of many.
    fn failing(&self) -> impl Iterator<Item = (usize, &Failure, Data)> {
        (0..self.failures.len()).step_by(self.failures.len() / 3 + 1).map(|k| {
            let mut data = self.before.clone();
            self.failures[k..].iter().for_each(|&(i, _)| data.live[i] = 1);
            (self.failures[k].0, &self.failures[k].1, data)
        })
    }

    fn compare(&self, got: &Data) -> Result {
        got.difference(&self.after).map_or(Ok(()), |difference| Err(difference.into()))
    }

    fn as_items(&self) -> Result {
        let mut data = self.before.clone();
        let failed = panics(0..ITEMS, |i| data.hashes[i] = (self.kernel.item)(&mut data, self.seed, i));
        if let Some((i, panic)) = failed.first() {
            return Err(format!("item {i} failed with \"{}\"", message(&**panic)).into());
        }
        self.compare(&data)?;
        for (i, why, mut data) in self.failing() {
            let panic = panics(i..i + 1, |i| _ = (self.kernel.item)(&mut data, self.seed, i)).pop();
            let got = panic.as_ref().map(|(_, panic)| message(&**panic));
            if !got.is_some_and(|message| message.contains(&why.text())) {
                return Err(format!("item {i} should fail with {why:?}, but gave {got:?}").into());
            }
        }
        Ok(())
    }

    fn as_job(&self, launcher: &Launcher) -> Result {
        let mut data = self.before.clone();
        launcher.run((self.kernel.job)(&mut data, self.seed))?;
        self.compare(&data)?;
        for (lowest, why, mut data) in self.failing() {
            match launcher.run((self.kernel.job)(&mut data, self.seed)) {
                Err(Error::Item { item, cause, .. }) if item == lowest && why.is(cause) => {}
                other => {
                    let got = other.err().map(|error| error.to_string());
                    return Err(format!("item {lowest} should fail with {why:?}, but gave {got:?}").into());
                }
            }
        }
        Ok(())
    }
}

/// Runs `items` with no output, and returns those that panic.
fn panics(items: Range<usize>, mut run: impl FnMut(usize)) -> Vec<(usize, Box<dyn Any + Send>)> {
    let hook = take_hook();
    set_hook(Box::new(|_| {}));
    let panics = items.filter_map(|i| Some((i, catch_unwind(AssertUnwindSafe(|| run(i))).err()?))).collect();
    set_hook(hook);
    panics
}

fn message(panic: &(dyn Any + Send)) -> &str {
    panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied()).unwrap_or_default()
}

/// How a panic of plain Rust starts, and what a kernel says for it.
const PANICS: [(&str, &str); 8] = [
    ("assertion failed: ", "assertion failed: "),
    ("assertion `left == right` failed", "assertion `left == right` failed"),
    ("internal error: entered unreachable code", "entered unreachable code"),
    ("called `Option::unwrap()`", "called `unwrap()`"),
    ("range ", "is out of bounds"),
    ("slice index starts", "is out of bounds"),
    ("window size must", "`windows` with a size of zero"),
    ("chunk size must", "`chunks_exact` with a size of zero"),
];

/// The failure that a panic of plain Rust stands for. `MIN / -1` has none: it panics in Rust and wraps in a kernel,
/// so such an item is left out, and `wrapping_div` and `wrapping_rem` cover it.
fn failure(panic: &(dyn Any + Send)) -> Option<Failure> {
    let message = message(panic);
    let numbers: Vec<usize> = message.split(' ').filter_map(|word| word.parse().ok()).collect();
    let saying = |text: &str| Some(Failure::Saying(text.into()));
    let cause = match (message, &numbers[..]) {
        _ if let Some(&cause) = panic.downcast_ref() => Some(cause),
        (_, &[len, index]) if message.starts_with("index out of bounds") => Some(Cause::Index { index, len }),
        ("attempt to divide by zero" | "attempt to calculate the remainder with a divisor of zero", _) => {
            Some(Cause::DivisionByZero)
        }
        ("attempt to divide with overflow" | "attempt to calculate the remainder with overflow", _) => None,
        ("assertion failed: step != 0", _) => Some(Cause::ZeroStep),
        _ if let Some(own) = message.find("own message") => {
            return saying(message[own..].split_inclusive('.').next()?);
        }
        _ if let Some((_, text)) = PANICS.iter().find(|it| message.starts_with(it.0)) => return saying(text),
        _ => panic!("plain Rust panicked with \"{message}\", which no failure of a kernel stands for"),
    };
    cause.map(Failure::Exactly)
}

/// Checks all the programs, so that one failure does not hide another.
fn each_program(kernels: &'static [Kernel], check: impl Fn(&Program) -> Result) -> Result {
    let failed: Vec<_> =
        Program::all(kernels).filter_map(|it| Some((it.seed, it.kernel, check(&it).err()?))).collect();
    let Some((seed, kernel, why)) = failed.first() else { return Ok(()) };
    let seeds: Vec<_> = failed.iter().map(|it| it.0).collect();
    let alone = format!("PROGRAM_SEEDS={seed}..{} builds it alone", seed + 1);
    Err(format!(
        "{} programs differ: {seeds:?}\nIn the first, {why}\n{alone}.\n{}",
        seeds.len(),
        kernel.source
    )
    .into())
}

fn as_jobs(kernels: &'static [Kernel], device: &Device) -> Result {
    let launcher = crate::launcher(device)?;
    each_program(kernels, |program| crate::in_every_way(device, || program.as_job(&launcher)))
}

/// Only on the CPU: devices get the same source either way.
fn optimised() -> Result {
    as_jobs(OPTIMISED, testkit::devices().iter().find(|it| it.api == Api::Cpu).ok_or("there is no CPU")?)
}

/// Agreement would mean little if the programs always failed, never failed, or all did the same.
fn are_varied() -> Result {
    let programs: Vec<_> = Program::all(KERNELS).collect();
    let partly_failing =
        programs.iter().filter(|it| (1..ITEMS * 9 / 10).contains(&it.failures.len())).count();
    let distinct = programs.iter().map(|it| &it.after.hashes).collect::<HashSet<_>>().len();
    assert!(partly_failing * 16 >= programs.len(), "only {partly_failing} programs fail for some items");
    assert!(distinct * 3 >= programs.len() * 2, "only {distinct} programs have hashes of their own");
    Ok(())
}

fn use_every_rule() -> Result {
    assert!(UNUSED_RULES.is_empty(), "no program uses {UNUSED_RULES:#?}: add to the usual seeds");
    Ok(())
}

fn compile_for_cuda() -> Result {
    KERNELS.iter().try_for_each(|kernel| {
        let compiled = crate::compiles_for_cuda((kernel.job)(&mut Data::new(0), kernel.seeds.start));
        Ok(compiled.map_err(|why| format!("programs {:?}: {why}", kernel.seeds))?)
    })
}

pub fn register(suite: &mut Suite) {
    let count: u64 = KERNELS.iter().map(|kernel| kernel.seeds.end - kernel.seeds.start).sum();
    suite.once("programs::are_varied", are_varied).only_if(count >= 60, "there are too few programs to tell");
    suite
        .once("programs::use_every_rule", use_every_rule)
        .only_if(option_env!("PROGRAM_SEEDS").is_none(), "these are not the usual seeds");
    suite.once("programs::as_items", || each_program(KERNELS, Program::as_items)).timeout(600);
    suite.each(On::All, "programs::as_jobs", |device| as_jobs(KERNELS, device)).needs(Need::F64).timeout(600);
    suite
        .once("programs::optimised", optimised)
        .only_if(!OPTIMISED.is_empty(), "none of these seeds is among the optimised ones");
    suite.once("programs::compile_for_cuda", compile_for_cuda).needs(Need::Nvrtc).timeout(600);
}

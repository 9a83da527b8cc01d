//! Every form of every random program must give its twin's bits, and its twin's failures.

use std::panic::{AssertUnwindSafe, catch_unwind, set_hook, take_hook};

use gpu_kernel::{Cause, Error, Launcher};
use random_programs::{Data, ITEMS, PROGRAMS, Program};
use testkit::{Need, On, Result, Suite};

/// What a program's twin does with its data.
struct Expected {
    /// The data, with the failing items switched off.
    before: Data,
    after: Data,
    failures: Vec<(usize, Cause)>,
}

impl Expected {
    fn of(program: &Program) -> Self {
        let mut before = Data::new(program.seed);
        let mut trial = before.clone();
        let failures: Vec<_> =
            (0..ITEMS).filter_map(|i| Some((i, (program.twin)(&mut trial, i).err()?))).collect();
        failures.iter().for_each(|&(i, _)| before.live[i] = 0);
        let mut after = before.clone();
        for i in 0..ITEMS {
            after.hashes[i] = (program.twin)(&mut after, i).expect("only live items fail");
        }
        Self { before, after, failures }
    }

    /// A few failures from all over the job, each with data in which it is the lowest of many.
    fn failing(&self) -> impl Iterator<Item = (usize, Cause, Data)> {
        (0..self.failures.len()).step_by(self.failures.len() / 6 + 1).map(|k| {
            let mut data = self.before.clone();
            self.failures[k..].iter().for_each(|&(i, _)| data.live[i] = 1);
            (self.failures[k].0, self.failures[k].1, data)
        })
    }

    fn compare(&self, got: &Data) -> Result {
        got.difference(&self.after).map_or(Ok(()), |difference| Err(difference.into()))
    }
}

/// Checks all the programs, so that one failure does not hide another.
fn each_program(check: impl Fn(&Program) -> Result) -> Result {
    let failed: Vec<_> =
        PROGRAMS.iter().filter_map(|program| Some((program, check(program).err()?))).collect();
    let Some((shortest, _)) = failed.iter().min_by_key(|(program, _)| program.source.len()) else {
        return Ok(());
    };
    let problems: String =
        failed.iter().map(|(program, why)| format!("program {}: {why}\n", program.seed)).collect();
    Err(format!("{problems}The shortest of them is:\n{}", shortest.source).into())
}

fn as_item(program: &Program) -> Result {
    let expected = Expected::of(program);
    let mut data = expected.before.clone();
    for i in 0..ITEMS {
        data.hashes[i] = (program.item)(&mut data, i);
    }
    expected.compare(&data)?;
    for (i, cause, mut data) in expected.failing() {
        let hook = take_hook();
        set_hook(Box::new(|_| {}));
        let panic = catch_unwind(AssertUnwindSafe(|| (program.item)(&mut data, i))).err();
        set_hook(hook);
        let message = panic.as_ref().and_then(|panic| panic.downcast_ref::<String>());
        if !message.is_some_and(|message| message.contains(&cause.to_string())) {
            return Err(format!("item {i} should fail with \"{cause}\", but gave {message:?}").into());
        }
    }
    Ok(())
}

fn as_jobs(launcher: &Launcher) -> Result {
    each_program(|program| {
        let expected = Expected::of(program);
        let mut data = expected.before.clone();
        launcher.run((program.job)(&mut data))?;
        expected.compare(&data)?;
        for (lowest, why, mut data) in expected.failing() {
            match launcher.run((program.job)(&mut data)) {
                Err(Error::Item { item, cause, .. }) if (item, cause) == (lowest, why) => {}
                other => {
                    let got = other.err().map(|error| error.to_string());
                    return Err(format!(
                        "item {lowest} should fail with \"{why}\", but the job gave {got:?}"
                    )
                    .into());
                }
            }
        }
        Ok(())
    })
}

/// Agreement would mean little if the programs always failed, never failed, or ignored their input.
fn are_varied() -> Result {
    let expected: Vec<_> = PROGRAMS.iter().map(Expected::of).collect();
    let partly_failing =
        expected.iter().filter(|it| (1..ITEMS * 9 / 10).contains(&it.failures.len())).count();
    let distinct = |it: &Expected| it.after.hashes.iter().collect::<std::collections::HashSet<_>>().len();
    let sensitive = expected.iter().filter(|it| distinct(it) > ITEMS / 4).count();
    assert!(partly_failing * 5 >= PROGRAMS.len(), "only {partly_failing} programs fail for some items");
    assert!(sensitive * 3 >= PROGRAMS.len() * 2, "only {sensitive} programs have varied results");
    Ok(())
}

pub fn register(suite: &mut Suite) {
    suite.once("programs::are_varied", are_varied);
    suite.once("programs::as_items", || each_program(as_item));
    suite
        .each(On::All, "programs::as_jobs", |device| crate::in_every_way(device, as_jobs))
        .needs(Need::F64)
        .timeout(600);
    let compiles = |program: &Program| crate::compiles_for_cuda((program.job)(&mut Data::new(0)));
    suite.once("programs::compile_for_cuda", move || each_program(compiles)).needs(Need::Nvrtc).timeout(600);
}

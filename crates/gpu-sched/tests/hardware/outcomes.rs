//! A fault ends a job in the same way whatever its plan: small or large, first or repeated, alone or in a batch.

use std::time::Duration;

use gpu_sched::gpu_mem::Device;
use gpu_sched::gpu_mem::faults::{Call, Fault, Faults};
use gpu_sched::{Array, Error, Input, Output, Scheduler, kernel};
use testkit::{Need, On, Result, Suite};

use crate::builder;
use crate::faults::{faulty, recover};
use crate::jobs::{Kind, Runner};

/// Room for the large job's arrays, which from host memory take several pieces.
const BUDGET: u64 = 256 << 10;
const STALL: Fault = Fault::Stall(Duration::from_secs(1000));

pub fn register(suite: &mut Suite) {
    for kind in Kind::ALL {
        let name = format!("outcomes::of_{kind:?}_agree").to_lowercase();
        suite
            .each(On::Accelerators, &name, move |device| agree(device, kind))
            .needs(Need::Unchecked)
            .needs(Need::NoTwin)
            .timeout(300);
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Outcome {
    Right,
    Lost,
    NoDevice,
}

/// Where the job's data is when it starts.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Place {
    Host,
    HostAndDevice,
    Device,
}

#[derive(Clone, Copy, Debug)]
struct Case {
    kind: Kind,
    place: Place,
    /// Whether the CPU, which has no share, is there to take over.
    has_cpu: bool,
    call: Call,
    fault: Fault,
}

#[derive(Clone, Copy, Debug)]
struct Way {
    large: bool,
    repeated: bool,
    batched: bool,
}

impl Case {
    /// What the manual promises once the fault has struck.
    fn promised(self, was_queued: bool) -> Outcome {
        let is_gone = self.fault == Fault::Lose || self.fault == STALL;
        // A fault in a wait is noticed only after the kernel has begun.
        let is_late = self.call == Call::Wait;
        let spoils_input = is_late && matches!(self.kind, Kind::InPlace | Kind::Custom);
        if was_queued {
            // The one difference between the ways: a job whose borrows have ended cannot be run again.
            Outcome::Lost
        } else if !self.has_cpu && self.fault != Fault::OutOfMemory {
            Outcome::NoDevice
        } else if self.place == Place::Device && (is_gone || spoils_input) {
            Outcome::Lost
        } else {
            Outcome::Right
        }
    }
}

#[kernel]
fn rewrite(x: &mut u32) {
    *x += 0;
}

/// The device of a scheduler under test.
struct Rig {
    sched: Scheduler,
    faults: Faults,
    opened: Device,
}

impl Rig {
    /// Runs a healthy job, and says whether the device did all of it.
    fn on_device(
        &self,
        job: impl FnOnce() -> Result<Option<gpu_sched::Report>, Error>,
    ) -> Result<bool, Error> {
        match job() {
            // A busy machine can miss the deadline.
            Err(Error::NoDevice { .. } | Error::Lost { .. }) => Ok(false),
            report => {
                Ok(report?.is_none_or(|it| it.devices().last().is_some_and(|d| d.items() == it.items())))
            }
        }
    }

    fn array(&self, values: &[u32], place: Place) -> Result<Option<Array<u32>>, Error> {
        let mut array = self.sched.array_from(values.len(), values)?;
        if !self.on_device(|| Ok(Some(self.sched.run(rewrite(&mut array))?.report)))? {
            return Ok(None);
        }
        Ok((place == Place::Device || array.host().is_ok()).then_some(array))
    }

    /// What comes of the job and whether a batch left it on the queue, or `None` if it made no such call.
    fn outcome<A: Input<Item = u32> + Output<Item = u32>>(
        &self,
        case: Case,
        way: Way,
        make: impl Fn(&[u32]) -> Result<Option<A>, Error>,
        read: impl Fn(&A) -> Result<Vec<u32>, Error>,
    ) -> Result<Option<(Outcome, bool)>> {
        let (Self { sched, faults, opened }, kind) = (self, case.kind);
        // Sizes that are a factor of two apart learn nothing from each other.
        let shape =
            [if way.large { 32 } else { 4 } << u8::from(way.batched), if way.large { 96 } else { 80 }];
        let ((data, answer), mut ready) = (kind.data(shape), None);
        recover(faults, || {
            for turn in 0..=if way.repeated { 3 } else { 0 } {
                let [input, table, output] = [0, 1, 2].map(|at| make(&data[at]));
                let (Some(input), Some(table), Some(output)) = (input?, table?, output?) else {
                    return Ok(false);
                };
                let arrays = ready.insert([input, table, output]);
                let runner =
                    if way.repeated && turn < 3 { Runner::Alone(sched) } else { Runner::Warm(sched) };
                let is_warming = matches!(runner, Runner::Warm(_));
                let mut compiled = false;
                let ran = self.on_device(|| {
                    let report = kind.give(runner, shape, arrays)?.1;
                    compiled = report.iter().all(|it| it.devices().iter().all(|it| it.sat_out().is_none()));
                    Ok(report)
                })?;
                if !(if is_warming { compiled } else { ran }) {
                    return Ok(false);
                }
            }
            Ok(true)
        })?;
        let (mut arrays, fired) = (ready.unwrap(), faults.fired());
        opened.trim();
        faults.inject(case.call, 0, case.fault);
        let mut was_queued = false;
        let value = match way.batched {
            true => sched.batch(|batch| {
                let waits = faults.calls(Call::Wait);
                let value = kind.give(Runner::Batch(batch), shape, &mut arrays);
                was_queued = faults.calls(Call::Wait) == waits && faults.fired() == fired;
                value
            }),
            false => kind.give(Runner::Alone(sched), shape, &mut arrays),
        };
        let struck = faults.fired() > fired;
        faults.heal();
        let ours = value.and_then(|(value, _)| value.map_or_else(|| read(&arrays[2]), |sum| Ok(vec![sum])));
        // With a deadline, a busy machine can be late by itself.
        let problem = ours.as_ref().err().map(Error::to_string);
        let is_late =
            |it: &String| it.contains("gave no answer within") || it.contains("passed the deadline");
        assert!(
            struck || problem.as_ref().is_none_or(is_late),
            "{case:?}, {way:?}: {problem:?} with no fault"
        );
        let outcome = match ours {
            Ok(ours) if ours == answer => Outcome::Right,
            Ok(_) => return Err(format!("{case:?}, {way:?}: a wrong answer").into()),
            Err(Error::Lost { .. }) => Outcome::Lost,
            Err(Error::NoDevice { .. }) => Outcome::NoDevice,
            Err(error) => return Err(format!("{case:?}, {way:?}: {error}").into()),
        };
        Ok(struck.then_some((outcome, was_queued)))
    }
}

fn agree(device: &testkit::Device, kind: Kind) -> Result {
    let (faults, opened) = faulty(device)?;
    let calls = [Call::Allocate, Call::Upload, Call::Submit, Call::Download, Call::Wait];
    let all = calls
        .into_iter()
        .flat_map(|call| [Fault::Fail, Fault::OutOfMemory, Fault::Lose].map(|it| (call, it)));
    let (mut broken, mut struck, mut queued) = (Vec::new(), 0, 0);
    for (call, fault) in all.chain([(Call::Wait, STALL)]) {
        for (place, has_cpu) in [
            (Place::Host, true),
            (Place::HostAndDevice, true),
            (Place::HostAndDevice, false),
            (Place::Device, true),
        ] {
            let mut settings = builder().device(&opened).memory_limit(BUDGET);
            settings = if has_cpu { settings.devices("cpu").shares(&[0.0, 1.0]) } else { settings };
            settings = if fault == STALL { settings.deadline(Duration::from_millis(100)) } else { settings };
            let rig = Rig { sched: settings.build()?, faults: faults.clone(), opened: opened.clone() };
            let case = Case { kind, place, has_cpu, call, fault };
            for bits in 0..8 {
                let way = Way { large: bits & 4 != 0, batched: bits & 2 != 0, repeated: bits & 1 != 0 };
                let outcome = match place {
                    Place::Host => {
                        rig.outcome(case, way, |values| Ok(Some(values.to_vec())), |it| Ok(it.clone()))
                    }
                    _ => rig.outcome(case, way, |values| rig.array(values, place), Array::to_vec),
                }?;
                let Some((outcome, was_queued)) = outcome else { continue };
                (struck, queued) = (struck + 1, queued + usize::from(was_queued));
                if outcome != case.promised(was_queued) {
                    broken.push(format!("{case:?}, {way:?}: {outcome:?}"));
                }
            }
            if fault == STALL {
                // A busy device may still be late in earnest, and a scheduler that is dropped meanwhile leaks its memory.
                recover(&faults, || Ok(rig.array(&[0], Place::Device)?.is_some()))?;
            }
        }
    }
    assert!(
        broken.is_empty(),
        "{} of {struck} outcomes are not as promised:\n{}",
        broken.len(),
        broken.join("\n")
    );
    assert!(struck > 200, "only {struck} faults struck");
    assert_eq!(
        queued == 0,
        kind.is_coarse() || matches!(kind, Kind::Reduction | Kind::Bins | Kind::Least | Kind::Scatter),
        "{queued} jobs were queued"
    );
    drop(opened);
    assert_eq!(faults.live_allocations(), 0);
    Ok(())
}

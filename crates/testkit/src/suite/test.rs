//! One declared test, and the cases that it stands for on this machine.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::Need;
use crate::device::{Api, Device};
use crate::journal::Entry;

/// The devices that a test runs on, one after the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum On {
    /// The host (`cpu`) and every CUDA and OpenCL device.
    All,
    /// Every CUDA and OpenCL device.
    Accelerators,
    /// Every CUDA device.
    Cuda,
    /// Every OpenCL device.
    OpenCl,
}

impl On {
    /// The matching devices, and a stand-in for each API that has none.
    fn slots(self, devices: &[Device]) -> Vec<Slot> {
        let apis: &[Api] = match self {
            Self::All => &[Api::Cpu, Api::Cuda, Api::OpenCl],
            Self::Accelerators => &[Api::Cuda, Api::OpenCl],
            Self::Cuda => &[Api::Cuda],
            Self::OpenCl => &[Api::OpenCl],
        };
        let of = |&api: &Api| {
            let found: Vec<_> = devices.iter().filter(|d| d.api == api).cloned().map(Slot::Found).collect();
            if found.is_empty() { vec![Slot::Missing(api)] } else { found }
        };
        apis.iter().flat_map(of).collect()
    }
}

#[derive(Clone, Debug, PartialEq)]
enum Slot {
    Found(Device),
    Missing(Api),
}

pub(super) type Body = dyn Fn(&[&Device]) -> crate::Result + Send + Sync;

/// A registered test. Its methods say what else it needs.
#[derive(Clone)]
pub struct Test {
    name: String,
    /// One choice of devices for each device that the body takes.
    on: Vec<On>,
    body: Arc<Body>,
    pub(super) needs: Vec<Need>,
    excuse: Option<String>,
    /// The extra environment of a test that has a process of its own.
    pub(super) isolation: Option<Vec<(String, String)>>,
    pub(super) limit: Duration,
    pub(super) alone: bool,
}

impl Test {
    pub(super) fn new(name: &str, on: Vec<On>, body: Arc<Body>) -> Self {
        let (name, limit) = (name.to_owned(), Duration::from_secs(120));
        Self { name, on, body, needs: Vec::new(), excuse: None, isolation: None, limit, alone: false }
    }

    /// Skips the test where `need` is not met.
    pub fn needs(&mut self, need: Need) -> &mut Self {
        self.needs.push(need);
        self
    }

    /// Skips the test, giving `otherwise` as the reason, unless `condition` holds.
    pub fn only_if(&mut self, condition: bool, otherwise: &str) -> &mut Self {
        if !condition {
            self.excuse = Some(otherwise.to_owned());
        }
        self
    }

    /// Runs the test in a process of its own, in which no driver has been touched.
    pub fn isolated(&mut self) -> &mut Self {
        self.isolation.get_or_insert_default();
        self
    }

    /// Runs the test in a process of its own, with this environment variable set.
    pub fn env(&mut self, key: &str, value: impl Into<String>) -> &mut Self {
        self.isolation.get_or_insert_default().push((key.to_owned(), value.into()));
        self
    }

    /// Lets no other test run beside it: for one that watches or fills a whole device's memory.
    pub fn alone(&mut self) -> &mut Self {
        self.alone = true;
        self
    }

    /// Counts the test as hung after this many seconds instead of 120.
    pub fn timeout(&mut self, seconds: u64) -> &mut Self {
        self.limit = Duration::from_secs(seconds);
        self
    }

    /// One case for each ordered choice of distinct devices.
    pub(super) fn cases(&self, devices: &[Device]) -> Vec<Case> {
        let mut choices: Vec<Vec<Slot>> = vec![Vec::new()];
        for on in &self.on {
            let slots = on.slots(devices);
            let extend = |chosen: &Vec<Slot>| -> Vec<Vec<Slot>> {
                let unused = slots.iter().filter(|slot| !chosen.contains(slot));
                unused.map(|slot| chosen.iter().chain([slot]).cloned().collect()).collect()
            };
            choices = choices.iter().flat_map(extend).collect();
        }
        if choices.is_empty() {
            let mut test = self.clone();
            test.only_if(false, "needs two distinct devices");
            return vec![Case { test, slots: Vec::new() }];
        }
        choices.into_iter().map(|slots| Case { test: self.clone(), slots }).collect()
    }
}

impl fmt::Debug for Test {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Test").field("name", &self.name).field("needs", &self.needs).finish_non_exhaustive()
    }
}

/// Why a case cannot run.
#[derive(Debug, PartialEq)]
pub(super) enum Obstacle {
    /// The machine lacks something, and may.
    Skip(String),
    /// The machine lacks something that was required.
    Fail(String),
}

/// A test with its devices chosen.
#[derive(Debug)]
pub(super) struct Case {
    pub(super) test: Test,
    slots: Vec<Slot>,
}

impl Case {
    fn devices(&self) -> Vec<&Device> {
        self.slots
            .iter()
            .filter_map(|slot| if let Slot::Found(device) = slot { Some(device) } else { None })
            .collect()
    }

    pub(super) fn entry(&self) -> Entry {
        let name = |slot: &Slot| match slot {
            Slot::Found(device) => device.name.clone(),
            Slot::Missing(api) => api.name().to_owned(),
        };
        Entry {
            name: self.test.name.clone(),
            devices: self.slots.iter().map(name).collect(),
            on_gpu: self.devices().iter().any(|device| device.is_gpu)
                || (self.slots.is_empty()
                    && self.test.needs.iter().any(|n| matches!(n, Need::Cuda | Need::Gpu))),
            ..Entry::default()
        }
    }

    /// Whether it is handed a device of `api`, or is handed none and asks for CUDA by name.
    pub(super) fn uses(&self, api: Api) -> bool {
        self.devices().iter().any(|device| device.api == api)
            || (self.slots.is_empty() && api == Api::Cuda && self.test.needs.contains(&Need::Cuda))
    }

    /// What keeps it from running, given the list of `required` drivers. A required driver is no matter to
    /// a case that would be skipped anyway.
    pub(super) fn obstacle(&self, required: &str) -> Option<Obstacle> {
        if let Some(excuse) = &self.test.excuse {
            return Some(Obstacle::Skip(excuse.clone()));
        }
        let missing = self.slots.iter().filter_map(|slot| match slot {
            Slot::Missing(Api::Cuda) => Some((Need::Cuda, "no CUDA device".to_owned())),
            Slot::Missing(_) => Some((Need::OpenCl, "no OpenCL device".to_owned())),
            Slot::Found(_) => None,
        });
        let devices = self.devices();
        let unmet = self.test.needs.iter().filter_map(|&need| Some((need, need.check(&devices).err()?)));
        let (need, why) = missing.chain(unmet).min_by_key(|(need, _)| need.is_promised_by(required))?;
        Some(if need.is_promised_by(required) { Obstacle::Fail(why) } else { Obstacle::Skip(why) })
    }

    /// What one of its devices lacks, if a failure only says that a kernel was refused for that.
    pub(super) fn lack_behind(&self, failure: &str) -> Option<String> {
        let mut lacks = self.devices().into_iter().flat_map(|device| &device.lacks);
        lacks.find(|words| failure.contains(*words)).map(|words| format!("refused: {words}"))
    }

    pub(super) fn run(&self) -> crate::Result {
        (self.test.body)(&self.devices())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn machine() -> Vec<Device> {
        let opencl = |name: &str, has_f64: bool| {
            let lacks = Vec::from_iter((!has_f64).then(|| "uses f64".into()));
            Device { name: name.into(), api: Api::OpenCl, has_f64, lacks, ..Device::host() }
        };
        vec![Device::host(), opencl("opencl:0", true), opencl("opencl:1", false)]
    }

    fn test(on: &[On]) -> Test {
        Test::new("t", on.to_vec(), Arc::new(|_| Ok(())))
    }

    fn labels(test: &Test) -> Vec<String> {
        test.cases(&machine()).iter().map(|case| case.entry().label()).collect()
    }

    #[test]
    fn a_missing_api_keeps_its_place() {
        assert_eq!(labels(&test(&[On::All])), ["t::cpu", "t::cuda", "t::opencl:0", "t::opencl:1"]);
    }

    #[test]
    fn only_what_a_device_lacks_excuses_a_failure() {
        let cases = test(&[On::OpenCl]).cases(&machine());
        let excused = |failure| Vec::from_iter(cases.iter().map(|case| case.lack_behind(failure).is_some()));
        assert_eq!([excused("the kernel uses f64"), excused("1 is not 2")], [[false, true], [false; 2]]);
    }

    #[test]
    fn pairs_are_ordered_and_distinct() {
        assert_eq!(labels(&test(&[On::OpenCl; 2])), ["t::opencl:0+opencl:1", "t::opencl:1+opencl:0"]);
        let impossible = test(&[On::Cuda; 2]).cases(&machine());
        assert!(matches!(impossible[0].obstacle(""), Some(Obstacle::Skip(_))));
    }

    #[test]
    fn only_a_required_driver_turns_a_skip_into_a_failure() {
        let cases = test(&[On::Accelerators]).needs(Need::F64).cases(&machine());
        let obstacles = |required| cases.iter().map(|case| case.obstacle(required)).collect::<Vec<_>>();
        let no_f64 = || Some(Obstacle::Skip("no f64".into()));
        assert_eq!(obstacles("opencl"), [Some(Obstacle::Skip("no CUDA device".into())), None, no_f64()]);
        assert_eq!(obstacles("opencl,cuda"), [Some(Obstacle::Fail("no CUDA device".into())), None, no_f64()]);
    }
}

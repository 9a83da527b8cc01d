//! Runs one test on each device, in each of the CPU's loops, and through NVRTC if no device does that.

use std::fmt::Debug;

use gpu_kernel::__private::Dialect;
use gpu_kernel::__private::lang::CpuLoop;
use gpu_kernel::{Error, IntoJob, Launcher};
use testkit::{Api, Need, On, Result, Suite};

/// Where a test's jobs run.
pub struct Target {
    launcher: Launcher,
    way: CpuLoop,
    /// Whether each job's CUDA source is compiled as well.
    nvrtc: bool,
}

impl Target {
    pub fn run<'a>(&self, job: impl IntoJob<'a>) -> Result<(), Error> {
        self.way.during(|| self.launcher.run(job)).map(drop)
    }

    /// Runs the job that `describe` makes of `state`.
    pub fn check<S: ?Sized>(
        &self,
        state: &mut S,
        describe: impl for<'a> Fn(&'a mut S) -> gpu_kernel::Job<'a>,
    ) -> Result<(), Error> {
        if self.nvrtc {
            let source =
                describe(state).into_task()?.program().source(Dialect::Cuda).expect("it is generated");
            if let Err(error) = gpu_sys::nvrtc::compile(&source, &[], &["--fmad=false"], (9, 0)) {
                panic!("{error}\n{source}");
            }
        }
        self.run(describe(state))
    }

    /// Names the first item that differs. Comparing what `Debug` prints tells the zeros apart, but not NaNs.
    #[track_caller]
    pub fn compare<T: Debug>(&self, got: &[T], expected: impl IntoIterator<Item = T>, inputs: &[impl Debug]) {
        let expected = Vec::from_iter(expected);
        assert_eq!(got.len(), expected.len());
        for (at, (got, expected)) in got.iter().zip(expected).enumerate() {
            let (way, input) = (self.way, inputs.get(at));
            assert_eq!(
                format!("{got:?}"),
                format!("{expected:?}"),
                "item {at} of {input:?} (CPU loop: {way:?})"
            );
        }
    }
}

pub fn register(suite: &mut Suite, name: &str, needs_f64: bool, test: fn(&Target) -> Result) {
    let each = suite.each(On::All, name, move |device| {
        let mut ways = CpuLoop::available().take(if device.api == Api::Cpu { usize::MAX } else { 1 });
        let device = gpu_mem::Device::open(&device.name)?;
        ways.try_for_each(|way| test(&Target { launcher: Launcher::new(&device), way, nvrtc: false }))
    });
    if needs_f64 {
        each.needs(Need::F64);
    }
    if testkit::accelerators().iter().any(|device| device.api == Api::Cuda) {
        return;
    }
    let compiles = suite.once(&format!("{name}::nvrtc"), move || {
        let launcher = Launcher::new(&gpu_mem::Device::open("cpu")?);
        test(&Target { launcher, way: CpuLoop::Scalar, nvrtc: true })
    });
    compiles.needs(Need::Nvrtc);
}

/// Enough numbers for two full groups of lanes and a part of a third.
pub fn numbers() -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(5);
    (0..100).chain((0..57).map(|_| random.u32(..100_000))).collect()
}

/// Checks `$kernel(&inputs)` against `$expected` of each input.
macro_rules! maps_like {
    ($target:expr, $kernel:path, $inputs:expr, $expected:expr) => {{
        let inputs = $inputs;
        let mut state = (inputs.clone(), bytemuck::zeroed_vec(inputs.len()));
        $target.check(&mut state, |(inputs, out)| $kernel(inputs).write(out))?;
        $target.compare(&state.1, inputs.iter().map($expected), &inputs);
    }};
}
pub(crate) use maps_like;

/// Makes each function both a kernel and, untouched, its own reference, and tests it on `numbers`.
macro_rules! twins {
    ($(fn $name:ident($input:ident: &u32) -> $output:ty $body:block)*) => {
        pub fn register(suite: &mut testkit::Suite) {$({
            #[gpu_kernel::kernel]
            fn $name($input: &u32) -> $output $body

            fn ordinary($input: &u32) -> $output $body

            let group = module_path!().rsplit(':').next().unwrap_or_default();
            crate::target::register(suite, &format!("{group}::{}", stringify!($name)), false, |target| {
                crate::target::maps_like!(target, $name, crate::target::numbers(), ordinary);
                Ok(())
            });
        })*}
    };
}
pub(crate) use twins;

/// As `twins`, for kernels that use `types` and `items`. Those are there twice too: marked, and as plain Rust.
macro_rules! programs {
    (types { $($ty:item)* } items { $($item:item)* } $(fn $name:ident($input:ident: &u32, $table:ident: &[u32]) -> $output:ty $body:block)*) => {
        mod marked {
            $($ty)*
            $(#[gpu_kernel::kernel_fn] $item)*
            $(#[gpu_kernel::kernel] pub fn $name($input: &u32, $table: &[u32]) -> $output $body)*
        }

        mod plain {
            $($ty)*
            $($item)*
            $(pub fn $name($input: &u32, $table: &[u32]) -> $output $body)*
        }

        pub fn register(suite: &mut testkit::Suite) {$({
            let group = module_path!().rsplit(':').next().unwrap_or_default();
            crate::target::register(suite, &format!("{group}::{}", stringify!($name)), false, |target| {
                let (inputs, table) = (crate::target::numbers(), Vec::from_iter((0..23).map(|at| at * at % 37)));
                let mut state = (inputs.clone(), table.clone(), bytemuck::zeroed_vec(inputs.len()));
                target.check(&mut state, |(inputs, table, out)| marked::$name(inputs, table).write(out))?;
                target.compare(&state.2, inputs.iter().map(|input| plain::$name(input, &table)), &inputs);
                Ok(())
            });
        })*}
    };
}
pub(crate) use programs;

//! A process ends with its own exit code, whatever its other threads and the drivers are doing.

use std::path::Path;
use std::process::{self, Output};
use std::sync::{OnceLock, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use gpu_kernel::Launcher;
use gpu_mem::Device;
use gpu_sched::Scheduler;
use testkit::{Need, On, Result, Suite};

use crate::double;

/// How many processes `at_any_moment` starts on each device.
const COUNT: &str = "TANDEM_TEST_EXITS";
const STAGES: [&str; 3] = ["start-up", "compilation", "work"];
const WAYS: [&str; 3] = ["return", "exit", "exit-elsewhere"];
const CODE: i32 = 42;

pub fn register(suite: &mut Suite) {
    let count: u64 = std::env::var(COUNT).map_or(9, |count| count.parse().expect("the count is a number"));
    suite.program("exit", exit_while_busy);
    suite.program("handler", use_in_a_handler);
    suite.program("stuck", exit_while_stuck);
    suite
        .each(On::Accelerators, "exits::at_any_moment", move |device| {
            let (warm, mut random) = (tempfile::tempdir()?, fastrand::Rng::with_seed(count));
            let run = |caches: &Path, arguments: [&str; 4]| {
                let folders =
                    ["TANDEM_CACHE", "POCL_CACHE_DIR", "CUDA_CACHE_PATH", "TMPDIR"].map(|key| (key, caches));
                testkit::program("exit").arg(&device.name).args(arguments).envs(folders).output()
            };
            // The first run fills the warm caches. The two say how long each stage takes, cold and warm.
            let timed = || stage_seconds(&run(warm.path(), ["scheduler", "exit", "work", "0"])?);
            let (seconds, mut wrong) = ([timed()?, timed()?], Vec::new());
            for at in 0..count as usize {
                let (stage, way, is_warm, cold) =
                    (at % 3, WAYS[at / 3 % 3], random.bool(), tempfile::tempdir()?);
                let delay = (random.f64() * seconds[usize::from(is_warm)][stage]).to_string();
                let arguments = [["scheduler", "launcher"][random.usize(..2)], way, STAGES[stage], &delay];
                let output = run(if is_warm { &warm } else { &cold }.path(), arguments)?;
                if output.status.code() != Some(if way == "return" { 0 } else { CODE }) {
                    let said = String::from_utf8_lossy(&output.stderr);
                    wrong.push(format!("{arguments:?}, warm {is_warm}: {} {said}", output.status));
                }
            }
            assert!(wrong.is_empty(), "{} of {count} ended wrongly:\n{}", wrong.len(), wrong.join("\n"));
            Ok(())
        })
        .needs(Need::Unchecked)
        .timeout(120 + 20 * count);
    suite
        .each(On::Accelerators, "exits::the_programs_own_handlers_can_use_a_device", |device| {
            let output = testkit::program("handler").arg(&device.name).output()?;
            assert_eq!(
                (output.status.code(), &*output.stdout),
                (Some(CODE), &b"Ok([7, 7])\n"[..]),
                "{output:?}"
            );
            Ok(())
        })
        .needs(Need::Unchecked);
    suite
        .each(On::OpenCl, "exits::work_that_never_ends_is_abandoned", |device| {
            let output = testkit::program("stuck").arg(&device.name).output()?;
            assert_eq!((output.status.code(), &*output.stdout), (Some(1), &b"from C\n"[..]), "{output:?}");
            Ok(())
        })
        .needs(Need::Unchecked);
}

fn stage_seconds(output: &Output) -> Result<[f64; 3]> {
    let seconds: Vec<f64> =
        str::from_utf8(&output.stdout)?.lines().map(str::parse).collect::<Result<_, _>>()?;
    let [start_up, compilation] = seconds[..] else {
        return Err(format!("it did not get to work: {output:?}").into());
    };
    Ok([start_up, compilation, 0.05])
}

/// Runs jobs for ever on other threads, and ends the process some seconds into a stage.
fn exit_while_busy(arguments: &[String]) -> Result {
    let [name, user, way, stage, delay] = arguments else { return Err("wrong arguments".into()) };
    let ((ended, stages), name, user) = (mpsc::channel(), name.clone(), user.clone());
    thread::spawn(move || {
        if let Err(error) = work(&name, &user, &ended) {
            eprintln!("{error}");
        }
    });
    for _ in STAGES.iter().take_while(|earlier| *earlier != stage) {
        let start = Instant::now();
        stages.recv()?;
        println!("{}", start.elapsed().as_secs_f64());
    }
    thread::sleep(Duration::from_secs_f64(delay.parse()?));
    match way.as_str() {
        "return" => Ok(()),
        "exit" => process::exit(CODE),
        _ => thread::spawn(|| process::exit(CODE)).join().map_err(|_| "the thread panicked".into()),
    }
}

/// Sends when the driver has started, and after each job.
fn work(name: &str, user: &str, ended: &mpsc::Sender<()>) -> Result {
    static SCHEDULER: OnceLock<Scheduler> = OnceLock::new();
    let (launcher, x) = (Launcher::new(&Device::open(name)?), vec![1u32; 1 << 18]);
    let scheduler = Scheduler::builder().devices(name).build()?;
    let scheduler = SCHEDULER.get_or_init(|| scheduler);
    loop {
        let _ = ended.send(());
        let sum = match user {
            "scheduler" => scheduler.run(double(&x).sum())?.value,
            _ => launcher.run(double(&x).sum())?,
        };
        assert_eq!(sum, 2 << 18);
    }
}

fn use_in_a_handler(arguments: &[String]) -> Result {
    static BUFFER: OnceLock<gpu_mem::Buffer<u32>> = OnceLock::new();
    extern "C" fn handler() {
        BUFFER.get().inspect(|buffer| println!("{:?}", buffer.to_vec()));
    }
    let buffer = Device::open(&arguments[0])?.upload(&[7, 7])?;
    BUFFER.get_or_init(|| buffer);
    // SAFETY: the handler is a function of this program.
    unsafe { libc::atexit(handler) };
    process::exit(CODE)
}

/// Returns from `main` with a queue that waits for an event that never comes, and with text in C's buffer.
fn exit_while_stuck(arguments: &[String]) -> Result {
    let queue = Device::open(&arguments[0])?.queue();
    #[cfg(feature = "opencl")]
    if let gpu_mem::raw::NativeQueue::OpenCl(native) = queue.native() {
        // SAFETY: the context and the queue are alive, the list holds one event, and the text ends in NUL.
        unsafe {
            let never = gpu_sys::cl!(new clCreateUserEvent(native.context().raw()))?;
            gpu_sys::cl!(clEnqueueBarrierWithWaitList(native.raw(), 1, &never, std::ptr::null_mut()))?;
            libc::puts(c"from C".as_ptr());
        }
    }
    std::mem::forget(queue);
    Err("this gives the exit code 1".into())
}

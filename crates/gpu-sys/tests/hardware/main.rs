//! The compilers and the inventory, on whatever drivers are installed.

use std::process::ExitCode;

use gpu_sys::cl3::memory::CL_MEM_READ_WRITE;
use gpu_sys::{Api, Error, Failure, cu, cuda, nvrtc, opencl};
use testkit::{Device, Need, On, Result, Suite};

const CUDA: &str =
    "#include \"answer.h\"\nextern \"C\" __global__ void answer(int *out) { *out = ANSWER + MORE; }";
const OPENCL: &str = "kernel void answer(global int *out, int more) { *out = ANSWER + more; }";
const TWO_DRIVERS: &str = "/no/such/driver.so:/nor/this.so";

fn main() -> ExitCode {
    let mut suite = Suite::new();
    suite.once("nvrtc::a_dropped_gpu_is_told_which_version_has_it", dropped_gpu).needs(Need::Nvrtc);
    suite.once("nvrtc::compiles_with_no_driver", compiles_with_no_driver).needs(Need::Nvrtc);
    suite.each(On::Cuda, "cuda::runs_from_any_thread", runs_from_any_thread).needs(Need::Nvrtc);
    suite.each(On::Cuda, "cuda::errors_name_their_call", errors_name_their_call).needs(Need::Unchecked);
    suite.each(On::OpenCl, "opencl::binaries_round_trip", binaries_round_trip);
    suite.each(On::OpenCl, "opencl::events_stay_in_their_context", events_stay_in_their_context);
    suite.each(On::OpenCl, "opencl::errors_carry_the_log", errors_carry_the_log).needs(Need::Unchecked);
    suite
        .once("inventory::no_icd_has_a_remedy", no_icd_has_a_remedy)
        .env("OCL_ICD_VENDORS", "/no/such/folder")
        .env("OCL_ICD_FILENAMES", "/no/such/driver.so");
    suite
        .once("inventory::the_list_of_drivers_stays_whole", the_list_of_drivers_stays_whole)
        .env("OCL_ICD_FILENAMES", TWO_DRIVERS);
    suite.run()
}

fn index(device: &Device) -> Result<usize> {
    Ok(device.name.split_once(':').ok_or("no index")?.1.parse()?)
}

fn answer_for(compute_capability: (u32, u32)) -> gpu_sys::Result<Vec<u8>> {
    nvrtc::compile(CUDA, &[("answer.h", "#define ANSWER 40")], &["-DMORE=2"], compute_capability)
}

fn compiles_with_no_driver() -> Result {
    assert!(answer_for((9, 0))?.starts_with(b"\x7fELF"));
    for unknown in [(9, 1), (99, 0)] {
        assert!(String::from_utf8(answer_for(unknown)?)?.contains(".entry answer"), "{unknown:?} gets PTX");
    }
    let error = nvrtc::compile("__global__ void f() { undeclared = 1; }", &[], &[], (9, 0)).unwrap_err();
    assert!(matches!(&error, Error::Compile { log, .. } if log.contains("undeclared")), "{error}");
    assert!(matches!(answer_for((2, 0)), Err(Error::Compile { .. })));
    assert!(matches!(nvrtc::compile("\0", &[], &[], (9, 0)), Err(Error::Invalid(_))));
    Ok(())
}

fn runs_from_any_thread(device: &Device) -> Result {
    let context = cuda::Context::new(index(device)?)?;
    let image = answer_for(context.info().compute_capability.ok_or("no compute capability")?)?;
    // SAFETY: the image is as the compiler made it.
    let function = unsafe { cuda::Module::load(&context, &image) }?.function("answer")?;
    let (stream, memory) = (cuda::Stream::new(&context)?, cuda::DeviceMemory::new(&context, 4)?);
    let run = move || -> gpu_sys::Result<i32> {
        let (mut ptr, mut out) = (memory.ptr(), 0);
        let shape = cuda::Launch::new([1; 3], [1; 3]);
        // SAFETY: the kernel writes one integer, and the stream is finished before anything is freed.
        unsafe {
            function.launch(&stream, shape, &mut [(&raw mut ptr).cast()])?;
            stream.download(ptr, (&raw mut out).cast(), 4)?;
        }
        stream.finish().map(|()| out)
    };
    assert_eq!(std::thread::spawn(run).join().unwrap()?, 42);
    Ok(())
}

fn errors_name_their_call(device: &Device) -> Result {
    let context = cuda::Context::new(index(device)?)?;
    let error = cuda::DeviceMemory::new(&context, device.memory as usize * 2).unwrap_err();
    assert_eq!(error.to_string(), "cuMemAlloc_v2 failed with CUDA_ERROR_OUT_OF_MEMORY (2)");
    assert_eq!(error.failure(), Failure::OutOfMemory);
    // SAFETY: no driver has this entry point, so nothing is called.
    let missing = unsafe { cu!(extern cuNoSuchCall()) };
    assert!(matches!(missing, Err(Error::Unavailable { what: "cuNoSuchCall", .. })));
    // SAFETY: the image is text.
    let error =
        unsafe { cuda::Module::load(&context, b".version 7.0\n.target sm_50\nnonsense") }.unwrap_err();
    assert!(matches!(&error, Error::Compile { log, .. } if log.contains("nonsense")), "{error}");
    Ok(())
}

fn binaries_round_trip(device: &Device) -> Result {
    let context = opencl::Context::new(index(device)?)?;
    let binary = opencl::Program::from_source(&context, OPENCL, "-DANSWER=40")?.binary()?;
    let (queue, mem, mut out) =
        (opencl::Queue::new(&context)?, opencl::Mem::new(&context, CL_MEM_READ_WRITE, 4)?, 0);
    // SAFETY: the binary is the driver's own, the arguments match the kernel, and the queue is finished below.
    unsafe {
        let mut kernel = opencl::Program::from_binary(&context, &binary, "")?.kernel("answer")?;
        assert!(kernel.parameter_count()? == 2 && kernel.max_work_group_size()? > 0);
        kernel.set_mem(0, mem.raw())?;
        kernel.set_bytes(1, &2i32.to_ne_bytes())?;
        kernel.launch(&queue, &[1], Some(&[1]))?;
        queue.download((mem.raw(), 0), (&raw mut out).cast(), 4)?;
    }
    queue.finish()?;
    assert_eq!((out, mem.size()?), (42i32, 4));
    Ok(())
}

fn events_stay_in_their_context(device: &Device) -> Result {
    let queue = || Result::<_>::Ok(opencl::Queue::new(&opencl::Context::new(index(device)?)?)?);
    let (ours, other) = (queue()?, queue()?);
    let sibling = opencl::Queue::new(ours.context())?;
    assert!(matches!(ours.wait_for(&opencl::Event::record(&other)?), Err(Error::Invalid(_))));
    ours.wait_for(&opencl::Event::record(&sibling)?)?;
    Ok([ours, other, sibling].iter().try_for_each(opencl::Queue::finish)?)
}

fn errors_carry_the_log(device: &Device) -> Result {
    let context = opencl::Context::new(index(device)?)?;
    let error = opencl::Program::from_source(&context, OPENCL, "").unwrap_err();
    assert!(matches!(&error, Error::Compile { log, .. } if log.contains("ANSWER")), "{error}");
    let error = opencl::Mem::new(&context, CL_MEM_READ_WRITE, 0).unwrap_err();
    assert_eq!(error.to_string(), "clCreateBuffer failed with CL_INVALID_BUFFER_SIZE (-61)");
    Ok(())
}

fn no_icd_has_a_remedy() -> Result {
    let error = gpu_sys::devices(Api::OpenCl).expect_err("no driver is registered");
    assert!(
        matches!(error, Error::Unavailable { what: "OpenCL", remedy, .. } if remedy.contains("install")),
        "{error}"
    );
    Ok(())
}

/// Child processes inherit the variable. Only NVIDIA's loader cuts it short.
fn the_list_of_drivers_stays_whole() -> Result {
    gpu_sys::inventory();
    assert_eq!(std::env::var("OCL_ICD_FILENAMES")?, TWO_DRIVERS);
    Ok(())
}

/// A GTX 1080.
fn dropped_gpu() -> testkit::Result {
    match nvrtc::supports((6, 1)) {
        Ok(()) => assert!(nvrtc::version()?.0 == 12 && !answer_for((6, 1))?.is_empty()),
        Err(error) => assert!(
            nvrtc::version()?.0 > 12 && error.to_string().contains("nvidia-cuda-nvrtc-cu12"),
            "{error}"
        ),
    }
    Ok(())
}

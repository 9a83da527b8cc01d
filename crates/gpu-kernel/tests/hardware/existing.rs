//! Source files as they come: their names, their headers, and arrays that share a buffer.

use gpu_kernel::custom::{Arg, Function, Source};
use testkit::{Device, Need, On, Result, Suite};

pub fn register(suite: &mut Suite) {
    suite.each(On::Cuda, "existing::messages_have_the_file_s_name", file_name);
    // Oclgrind ignores `#line` too.
    suite
        .each(On::OpenCl, "existing::messages_have_the_file_s_name", file_name)
        .only_if(!Need::Cuda.is_met(), "NVIDIA's OpenCL ignores `#line`")
        .needs(Need::Unchecked);
    suite.each(On::Cuda, "existing::names_of_c_plus_plus", names);
    let has_toolkit = Need::Cuda.is_met() && !gpu_sys::nvrtc::header_folders().is_empty();
    suite.each(On::Cuda, "existing::the_toolkit_s_headers", toolkit).only_if(has_toolkit, "no CUDA toolkit");
    suite.each(On::Accelerators, "existing::folders_with_spaces", spaces);
    suite.each(On::OpenCl, "existing::two_parts_of_one_buffer", parts);
}

/// What one warp leaves in an `int`.
fn answer(device: &Device, source: &Source, name: &str) -> Result<i32> {
    let device = gpu_mem::Device::open(&device.name)?;
    let (function, mut out) = (Function::compile(&device, source, name)?, device.zeros::<i32>(1)?);
    // SAFETY: each kernel here takes one pointer, and one of its threads writes one element.
    unsafe { function.launch(&device.queue(), 1, 32, &[Arg::write(out.as_slice_mut())]) }?;
    Ok(out.to_vec()?[0])
}

fn file_name(device: &Device) -> Result {
    let text = "\n\nnot a program";
    let source = Source::new().cuda(text).opencl(text).define("N", 1).file_name("solver/step.cu").fast();
    let message = answer(device, &source, "step").unwrap_err().to_string();
    assert!(message.contains("solver/step.cu(3)") || message.contains("solver/step.cu:3"), "{message}");
    Ok(())
}

fn names(device: &Device) -> Result {
    let source = Source::new().cuda(
        r#"#include <math.h>
        #include <stdint.h>
        __global__ void plain(int32_t* x) { if (!threadIdx.x) *x = M_PI; }
        namespace tools {
            template <typename T, int N> __global__ void scale(T* x) { if (!threadIdx.x) *x = N; }
            extern "C" __global__ void inner(int* x) { if (!threadIdx.x) *x = INT8_MAX; }
        }"#,
    );
    // The second time round they come from the cache.
    for (name, right) in [
        ("plain", 3),
        ("_Z5plainPi", 3),
        ("tools::scale<int, 4>", 4),
        ("tools::scale<int, 5>", 5),
        ("inner", 127),
    ]
    .repeat(2)
    {
        assert_eq!(answer(device, &source, name)?, right, "{name}");
    }
    Ok(())
}

fn toolkit(device: &Device) -> Result {
    let source = Source::new().cuda(
        "#include <stdint.h>
        #include <cuda_runtime.h>
        #include <cuda_fp16.h>
        #include <cub/cub.cuh>
        template <int THREADS> __global__ void total(int32_t* out) {
            using Reduce = cub::BlockReduce<float, THREADS>;
            __shared__ typename Reduce::TempStorage room;
            float sum = Reduce(room).Sum(__half2float(__int2half_rn(threadIdx.x)));
            if (threadIdx.x == 0) *out = sum;
        }",
    );
    assert_eq!(answer(device, &source, "total<32>")?, (0..32).sum::<i32>());
    Ok(())
}

fn spaces(device: &Device) -> Result {
    let folder = tempfile::Builder::new().prefix("my headers ").tempdir()?;
    std::fs::write(folder.path().join("answer.h"), "#define ANSWER 42\n")?;
    let source = Source::new()
        .cuda("#include \"answer.h\"\n__global__ void get(int* x) { if (!threadIdx.x) *x = ANSWER; }")
        .opencl(
            "#include \"answer.h\"\nkernel void get(global int* x) { if (!get_local_id(0)) *x = ANSWER; }",
        );
    assert_eq!(answer(device, &source.include_folder(folder.path()).fast(), "get")?, 42);

    // A header of the user's outranks our stand-in.
    std::fs::write(folder.path().join("math.h"), "#define ANSWER 43\n")?;
    let source = Source::new()
        .cuda("#include <math.h>\n__global__ void get(int* x) { if (!threadIdx.x) *x = ANSWER; }")
        .cuda_option(format!("-I{}", folder.path().display()));
    if device.name.starts_with("cuda") {
        assert_eq!(answer(device, &source, "get")?, 43);
    }
    Ok(())
}

fn parts(device: &Device) -> Result {
    let (device, values) = (gpu_mem::Device::open(&device.name)?, Vec::from_iter(0..2048));
    let text = "kernel void add(global int* to, global const int* from) { to[get_global_id(0)] += from[get_global_id(0)]; }";
    let (function, mut both) =
        (Function::compile(&device, &Source::new().opencl(text).fast(), "add")?, device.upload(&values)?);
    let (first, second) = both.split_at_mut(1024)?;
    // SAFETY: each thread has one element of each half.
    unsafe { function.launch(&device.queue(), 16, 64, &[Arg::write(first), Arg::read(second.as_slice())]) }?;
    assert!(both.to_vec()?.into_iter().eq((0..1024).map(|at| 2 * at + 1024).chain(1024..2048)));
    Ok(())
}

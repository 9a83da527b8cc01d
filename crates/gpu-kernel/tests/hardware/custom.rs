//! Hand-written kernels: split, and launched as they are.

use bytemuck::{Pod, Zeroable};
use gpu_kernel::custom::{Arg, Custom, Declaration, Function, Quantity, Source, Use};
use gpu_kernel::{CStruct, Error, Ragged};
use testkit::{On, Suite};

use crate::arguments::refused;
use crate::pieces::{bits, floats, launcher, run};

/// Lets one text serve as both languages.
const DIALECT: &str = r#"
#ifdef __OPENCL_VERSION__
#define KERNEL kernel void
#define GLOBAL global
#define LOCAL local
#define ID(axis, n) get_global_id(n)
#define THREAD get_local_id(0)
#define ADD atomic_add
typedef ulong word;
#else
#define KERNEL extern "C" __global__ void
#define GLOBAL
#define LOCAL __shared__
#define ID(axis, n) (blockIdx.axis * blockDim.axis + threadIdx.axis)
#define THREAD threadIdx.x
#define ADD atomicAdd
typedef unsigned long long word;
#endif
"#;

fn both(text: &str) -> Source {
    let text = format!("#include \"shared/dialect.h\"\n{text}");
    Source::new().include("shared/dialect.h", DIALECT).cuda(&text).opencl(&text)
}

const SAXPY: &str = "KERNEL saxpy(int n, float a, GLOBAL const float* x, GLOBAL float* y) {
    int i = ID(x, 0);
    if (i < n) y[i] = y[i] + a * x[i] * FACTOR;
}";

fn saxpy(source: Source) -> Declaration {
    let declared = Custom::declare("saxpy", source.define("FACTOR", "(1.0f + 2.0f)"));
    declared
        .number::<i32>(Quantity::Count)
        .value::<f32>("a")
        .array::<f32>("x", Use::Read)
        .array::<f32>("y", Use::Update)
}

fn build(declared: Declaration) -> Result<Custom, Error> {
    // SAFETY: each kernel in this file takes the parameters declared beside it, and guards its thread id.
    unsafe { declared.build() }
}

#[derive(Debug, Clone, Copy, PartialEq, Pod, Zeroable, CStruct)]
#[repr(C)]
struct Particle {
    position: [f32; 3],
    charge: i16,
    flags: [u8; 2],
    mass: f32,
}

const REVERSE: &str = r#"
#include "tandem.h"
#include "particle.h"
KERNEL reverse(GLOBAL const Particle* from, GLOBAL Particle* to) {
    LOCAL Particle tile[64];
    tandem_event copied = tandem_copy_async(tile, from + (ID(x, 0) - THREAD), 64);
    tandem_copy_wait(copied);
    to[ID(x, 0)] = tile[63 - THREAD];
}"#;

fn reverse() -> Source {
    both(REVERSE).include("particle.h", Particle::c_declaration())
}

pub fn register(suite: &mut Suite) {
    suite.each(On::All, "custom::an_unmodified_kernel_is_split", |device| {
        let kernel = build(saxpy(both(SAXPY)).work_group(64).cpu(|piece| {
            let a = piece.value::<f32>("a")?;
            piece
                .write::<f32>("y")?
                .iter_mut()
                .zip(piece.read::<f32>("x")?)
                .for_each(|(y, x)| *y += a * x * 3.0);
            Ok(())
        }))?;
        let (launcher, x, before) = (launcher(device)?, floats(1, 3001), floats(2, 3001));
        let expected: Vec<f32> = x.iter().zip(&before).map(|(x, y)| y + 1.7 * x * 3.0).collect();
        let mut y = before.clone();
        run(&launcher, 9, kernel.call().value(1.7f32).read(&x).write(&mut y))?;
        assert!(bits(&y) == bits(&expected));
        // OpenCL has no pointers into a buffer: one offset is aligned for a sub-buffer, and the other is not.
        for start in [3, 1024] {
            let mut y = launcher.device().upload(&before)?;
            launcher.run(kernel.call().value(1.7f32).read(&x[start..]).write(&mut y.slice_mut(start..)?))?;
            assert!(bits(&y.to_vec()?) == bits(&[&before[..start], &expected[start..]].concat()));
        }
        Ok(())
    });
    suite.each(On::Accelerators, "custom::division_is_exact_or_refused", |device| {
        let source = both("KERNEL invert(GLOBAL float* x) { x[ID(x, 0)] = 3.0f / sqrt(x[ID(x, 0)]); }");
        let (kernel, launcher) =
            (build(Custom::declare("invert", source).array::<f32>("x", Use::Update))?, launcher(device)?);
        let before = Vec::from_iter(floats(1, 512).into_iter().map(f32::abs));
        let (mut x, info) = (before.clone(), launcher.device().info());
        let ran = launcher.run(kernel.call().write(&mut x)).map_err(|error| error.to_string());
        if info.denormals && info.correctly_rounded_divide || info.platform == "Oclgrind" {
            assert!(ran.is_ok() && x.into_iter().eq(before.iter().map(|x| 3.0 / x.sqrt())));
        } else {
            assert!(ran.is_err_and(|refusal| refusal.contains("a `fast` kernel would run")));
        }
        Ok(())
    });
    suite.each(On::Accelerators, "custom::two_dimensions_with_a_halo", |device| {
        let source = both(
            "KERNEL above(int width, int rows, word first, word start, GLOBAL const int* in, GLOBAL int* out) {
                int x = ID(x, 0), y = ID(y, 1);
                if (x >= width || y >= rows) return;
                word item = first + y * width + x;
                out[y * width + x] = item < width ? -1 : in[item - width - start];
            }",
        );
        let declared = Custom::declare("above", source).number::<i32>(Quantity::Width).number::<i32>(Quantity::Slabs);
        let declared = declared.number::<u64>(Quantity::First).number::<u64>(Quantity::Start("in"));
        let kernel = build(declared.array::<i32>("in", Use::Window(1)).array::<i32>("out", Use::Write).work_group([4, 8]))?;
        let (grid, mut out): (Vec<i32>, _) = ((0..37 * 21).collect(), vec![0; 37 * 21]);
        run(&launcher(device)?, 4, kernel.call().read(&grid).write(&mut out).over([37, 21]))?;
        assert_eq!(out, (0..37 * 21).map(|i| (i - 21).max(-1)).collect::<Vec<_>>());
        refused(kernel.call().read(&grid).write(&mut out).over(37 * 21), "its work-group is [4, 8]");
        Ok(())
    });
    suite.each(On::All, "custom::ragged_rows_into_bins", |device| {
        let source = both(
            "KERNEL tally(unsigned n, GLOBAL const unsigned* keys, GLOBAL const word* ends, word start,
                          GLOBAL unsigned* bins, unsigned len) {
                unsigned i = ID(x, 0);
                if (i < n) for (word j = ends[i]; j < ends[i + 1]; j++) ADD(bins + keys[j - start] % len, 1u);
            }",
        );
        let declared =
            Custom::declare("tally", source).number::<u32>(Quantity::Count).array::<u32>("keys", Use::Ragged);
        let declared =
            declared.offsets("keys").number::<u64>(Quantity::Start("keys")).array::<u32>("bins", Use::Bins);
        let kernel = build(declared.number::<u32>(Quantity::Len("bins")).work_group(32).cpu(|piece| {
            let (ends, start) = (piece.offsets("keys")?, piece.number(Quantity::Start("keys"))?);
            let (keys, bins) = (piece.read::<u32>("keys")?, piece.write::<u32>("bins")?);
            keys[ends[0] - start..ends[ends.len() - 1] - start]
                .iter()
                .for_each(|&key| bins[key as usize % 7] += 1);
            Ok(())
        }))?;
        let offsets: Vec<usize> = (0..=200).map(|row| row * row / 50).collect();
        let (keys, mut bins): (Vec<u32>, _) = ((0..800).collect(), [1u32; 7]);
        run(
            &launcher(device)?,
            5,
            kernel.call().read(&Ragged::new(&keys, &offsets)?).write(&mut bins).over(200),
        )?;
        assert_eq!(bins, [116, 116, 115, 115, 115, 115, 115]);
        Ok(())
    });
    suite.each(On::Accelerators, "custom::structs_are_copied_to_local_memory", |device| {
        let device = gpu_mem::Device::open(&device.name)?;
        let particle =
            |i: i16| Particle { position: [i.into(), 1.0, 2.0], charge: -i, flags: [i as u8, 7], mass: 0.5 };
        let (from, mut to) =
            (device.upload(&(0..128).map(particle).collect::<Vec<_>>())?, device.zeros::<Particle>(128)?);
        let function = Function::compile(&device, &reverse(), "reverse")?;
        // SAFETY: two groups of 64 threads each copy 64 of the 128 elements.
        unsafe {
            function.launch(
                &device.queue(),
                2,
                64,
                &[Arg::read(from.as_slice()), Arg::write(to.as_slice_mut())],
            )
        }?;
        assert_eq!(to.to_vec()?, (0..128).map(|i| particle(i ^ 63)).collect::<Vec<_>>());
        Ok(())
    });
    suite.each(On::Accelerators, "custom::local_memory_sized_at_launch", |device| {
        let body = "tile[THREAD] = THREAD; BARRIER; out[THREAD] = tile[31 - THREAD]; }";
        let source = Source::new()
            .cuda(format!(
                "extern \"C\" __global__ void flip(int* out) {{ extern __shared__ int tile[]; {body}"
            ))
            .opencl(format!("kernel void flip(global int* out, local int* tile) {{ {body}"));
        let source = match device.api {
            testkit::Api::Cuda => source.define("THREAD", "threadIdx.x").define("BARRIER", "__syncthreads()"),
            _ => source.define("THREAD", "get_local_id(0)").define("BARRIER", "barrier(CLK_LOCAL_MEM_FENCE)"),
        };
        let device = gpu_mem::Device::open(&device.name)?;
        let (function, mut out) = (Function::compile(&device, &source, "flip")?, device.zeros::<i32>(32)?);
        let bytes = if device.info().api == gpu_mem::Api::Cuda { 60 << 10 } else { 128 };
        // SAFETY: one group of 32 threads uses 32 elements of each array.
        unsafe {
            function.launch(&device.queue(), 1, 32, &[Arg::write(out.as_slice_mut()), Arg::local(bytes)])
        }?;
        assert_eq!(out.to_vec()?, (0..32).rev().collect::<Vec<_>>());
        Ok(())
    });
    suite.each(On::Accelerators, "custom::a_changed_header_is_compiled_again", |device| {
        let (device, folder) = (gpu_mem::Device::open(&device.name)?, tempfile::tempdir()?);
        let (outer, inner) = (folder.path().join("outer.h"), folder.path().join("inner.h"));
        std::fs::write(&outer, "#include \"inner.h\"\n")?;
        let with = |name: &str| {
            both(&format!("#include \"{name}\"\nKERNEL get(GLOBAL int* x) {{ *x = N; }}")).fast()
        };
        let search = format!("-I{}", folder.path().display());
        let sources = [
            with(&inner.display().to_string()),
            with("ours.h").include("ours.h", format!("#include \"{}\"\n", inner.display())),
            with("outer.h").cuda_option(&search).opencl_option(&search),
        ];
        for (source, n) in sources.iter().flat_map(|source| [(source, 1), (source, 2)]) {
            std::fs::write(&inner, format!("#define N {n}\n"))?;
            let (function, mut x) = (Function::compile(&device, source, "get")?, device.zeros::<i32>(1)?);
            // SAFETY: one thread writes the one element.
            unsafe { function.launch(&device.queue(), 1, 1, &[Arg::write(x.as_slice_mut())]) }?;
            assert_eq!(x.to_vec()?, [n], "{source:?}");
        }
        Ok(())
    });
    suite.each(On::Cuda, "custom::ptx", |device| {
        let ptx = ".version 7.0\n.target sm_52\n.address_size 64\n.visible .entry answer(.param .u64 out) {
            .reg .u64 %address;
            ld.param.u64 %address, [out];
            st.u32 [%address], 42;
            ret;
        }";
        let device = gpu_mem::Device::open(&device.name)?;
        let (function, mut out) =
            (Function::compile(&device, &Source::new().ptx(ptx), "answer")?, device.zeros::<u32>(1)?);
        // SAFETY: one thread writes the one element.
        unsafe { function.launch(&device.queue(), 1, 1, &[Arg::write(out.as_slice_mut())]) }?;
        assert_eq!(out.to_vec()?, [42]);
        Ok(())
    });
    suite
        .each(On::Accelerators, "custom::a_failed_compile_gives_the_log", |device| {
            let device = gpu_mem::Device::open(&device.name)?;
            let error = |source: &Source, name| {
                Function::compile(&device, source, name).expect_err("it compiled").to_string()
            };
            let log = error(&both("KERNEL broken() { not_declared(1); }"), "broken");
            assert!(log.contains("cannot compile `broken`") && log.contains("not_declared"), "{log}");
            assert!(error(&both("KERNEL here() {}"), "there").contains("no kernel `there`"));
            assert!(error(&Source::new(), "any").contains("it has no"));
            Ok(())
        })
        .needs(testkit::Need::Unchecked);
    suite.once("custom::arguments_are_checked", || {
        let (kernel, x, mut y) = (build(saxpy(both(SAXPY)))?, [0.0f32; 4], [0.0f32; 4]);
        refused(kernel.call().value(1.0f64), "`a` is a value (f32), but was given a value (f64)");
        refused(
            kernel.call().value(1f32).read(&x).read(&x),
            "`y` is an array to write (f32), but was given an array to read",
        );
        refused(kernel.call().value(1f32).read(&x), "no argument was given for `y`");
        refused(kernel.call().value(1f32).read(&x).write(&mut y).value(1), "it takes 3 arguments");
        refused(kernel.call().value(1f32).read(&x[..3]).write(&mut y), "`y` has 4 elements");
        let far = build(Custom::declare("far", Source::new()).number::<i32>(Quantity::First))?;
        refused(far.call().over(1 << 31), "First reaches 2147483648, which does not fit i32");
        assert!(build(saxpy(Source::new()).value::<f32>("a")).is_err());
        assert!(build(saxpy(Source::new()).work_group(0)).is_err());

        let cpu = gpu_kernel::Launcher::new(&gpu_mem::Device::open("cpu")?);
        let twice = build(
            saxpy(Source::new()).cpu(|piece| piece.write::<f32>("y").and(piece.write::<f32>("y")).map(drop)),
        )?;
        for (kernel, expected) in [(kernel, "no CPU version"), (twice, "took `y` twice")] {
            let error =
                cpu.run(kernel.call().value(1f32).read(&x).write(&mut y)).expect_err("it ran").to_string();
            assert!(error.contains(expected), "{error}");
        }
        Ok(())
    });
}

//! Every kernel of this suite compiles under NVRTC, which needs no GPU.

use gpu_kernel::__private::Dialect;
use gpu_kernel::__runtime::{Memory, Partial, RawArray, Runner, Task};
use gpu_kernel::{Edges, Error, Ragged, Runnable, Shape, each};
use testkit::{Need, Suite};

use crate::{algorithms, chains, failures, limits, maps, reductions, values, windows};

/// Keeps the source of every stage that a job could have.
#[derive(Default)]
struct Sources(Vec<String>);

// SAFETY: it runs nothing, and its scratch arrays own their memory.
unsafe impl Runner for Sources {
    type Error = Error;

    unsafe fn stage(&mut self, task: &Task<'_>) -> Result<Partial, Error> {
        self.0.push(task.program().source(Dialect::Cuda).expect("it is generated"));
        Ok(Partial::default())
    }

    unsafe fn whole(&mut self, task: &Task<'_>) -> Result<Option<Partial>, Error> {
        // SAFETY: the caller's promise is the same.
        unsafe { self.stage(task) }.map(|_| None)
    }

    fn scratch<T: bytemuck::Pod>(&mut self, shape: Shape) -> Result<RawArray, Error> {
        let zeros = gpu_mem::Device::open("cpu")?.zeros::<T>(shape.items().unwrap())?;
        Ok(RawArray {
            shape: Some(shape),
            ..RawArray::flat(Memory::Device(zeros.as_slice().span()), zeros.len())
        })
    }

    fn only_compiles(&self) -> bool {
        true
    }
}

fn compiles<'a>(job: impl Runnable<'a>) -> testkit::Result {
    let mut sources = Sources::default();
    // With no items run, a reduction has no value to give.
    let ran = job.__run(&mut sources).map(drop);
    assert!(!sources.0.is_empty(), "{ran:?}");
    for source in sources.0 {
        assert!(gpu_sys::nvrtc::compile(&source, &[], &["--fmad=false"], (9, 0))?.starts_with(b"\x7fELF"));
    }
    Ok(())
}

pub fn register(suite: &mut Suite) {
    suite
        .once("sources::generated_kernels", || {
            let (floats, words) = ([0.0; 8], [0u32; 8]);
            compiles(maps::triad(&floats, &floats, 1.0).write(&mut [0.0; 8]))?;
            compiles(maps::shuffle(&mut [[0; 3]], &mut [0], &[0], [0; 3]))?;
            compiles(maps::position().over([2, 2, 2]).write(&mut [[0; 4]; 8]))?;
            compiles(maps::position().over([2, 1 << 31]).max())?;
            compiles(maps::mix().write(&mut [0; 8]))?;
            let (nested, steps) = Default::default();
            compiles(values::settings(&words, true, (0.0, 0), nested, [true; 3], steps).sum())?;
            compiles(maps::running_sum(&Ragged::new(&words, &[0, 8])?, &mut [0; 8]).write(&mut [0]))?;
            compiles(maps::count(&words, &mut [0], &mut [0], 1))?;
            compiles(maps::count(&words, &mut vec![0; 1 << 16], &mut [0], 1))?;
            for edges in [Edges::Clamp, Edges::Wrap, Edges::Mirror, Edges::Constant(1)] {
                compiles(windows::neighbours(&words).over([2, 2, 2]).edges(edges).write(&mut [[0; 6]; 8]))?;
            }
            compiles(windows::two_windows(&words, &[0; 8]).over([2, 4]).sum())?;
            compiles(reductions::same(&floats).sum())?;
            compiles(reductions::same(&floats).min())?;
            compiles(reductions::place().over(8).sum())?;
            compiles(
                reductions::affine().over(8).reduce::<reductions::compose>(bytemuck::Zeroable::zeroed()),
            )?;
            compiles(reductions::spread(&words, &mut [0; 16]).sum())?;
            compiles(limits::look_up(&words).reduce::<limits::mix>(0))?;
            compiles(limits::deep(&words).sum())?;
            let (slope, ramp) = (chains::slope(&floats).over([2, 4]), chains::ramp(&floats));
            compiles(chains::tally(&chains::lerp(&slope, &ramp, 0.5), &mut [0.0; 8], &mut [0; 2]))?;
            compiles(chains::pick(&chains::fetch(&words, &words), &chains::share(&words)).sum())?;
            compiles(failures::gather(&[0], &[0], &[0]).reduce::<failures::ratio>(1))?;
            compiles(failures::reach(&[0], &[0], &mut [0]).over(1))
        })
        .needs(Need::Nvrtc);
    suite
        .once("sources::algorithms", || {
            let (floats, words) = (vec![0.0f32; 9001], vec![0u32; 9001]);
            compiles(each(&floats).prefix_sum(&mut floats.clone()))?;
            compiles(each(&[0u8; 8]).prefix_sum_exclusive(&mut [0; 9]))?;
            compiles(
                reductions::affine()
                    .over(8)
                    .scan::<reductions::compose>(&mut [bytemuck::Zeroable::zeroed(); 8]),
            )?;
            compiles(algorithms::if_odd(&words).filter(&mut words.clone()))?;
            compiles(each(&floats).sum_segments(&[0u32, 9001], &mut [0.0]))?;
            compiles(algorithms::deposit(&words, &mut [0.0; 2], &mut [0; 2]))?;
            compiles(algorithms::deposit(&words, &mut floats.clone(), &mut words.clone()))
        })
        .needs(Need::Nvrtc);
    suite
        .once("sources::written_by_hand", || {
            let (sort, product) =
                (include_str!("../../src/sort/radix.h"), include_str!("../../src/matrix/product.h"));
            for (text, macros) in [
                (sort, "KEY=u8 WORD=u8 WORDS=0 EACH=16 BLOCK=64 CLUSTER=4 THREADS=512 INDEX=u64"),
                (sort, "KEY=u32 WORD=u32 WORDS=1 EACH=16 BLOCK=64 CLUSTER=4 THREADS=512 INDEX=u64"),
                (sort, "KEY=u64 WORD=u32 WORDS=3 EACH=8 BLOCK=64 CLUSTER=4 THREADS=512 INDEX=u32"),
                (product, "REAL=f32 SIDE=128 STEP=8 THREADS=256"),
                (product, "REAL=f64 TDM_F64 SIDE=128 STEP=4 THREADS=256"),
                (include_str!("../../src/matrix/transposition.h"), "WORD=u32 WORDS=3 SIDE=64 THREADS=256"),
            ] {
                let options = Vec::from_iter(macros.split(' ').map(|it| format!("-D{it}")));
                let options = Vec::from_iter(options.iter().map(String::as_str));
                let source = [include_str!("../../src/lang/c/prelude.h"), text].concat();
                for capability in [(7, 5), (9, 0)] {
                    let image = gpu_sys::nvrtc::compile(&source, &[], &options, capability)?;
                    assert!(image.starts_with(b"\x7fELF"));
                }
            }
            Ok(())
        })
        .needs(Need::Nvrtc);
    suite
        .once("sources::standard_headers_and_a_template", || {
            let source = "#include <stdint.h>
                namespace a { template <int N> __global__ void f(std::uint64_t* x) { *x = std::sqrt(M_PI) * N + INT32_MAX; } }";
            let header = ("stdint.h", include_str!("../../src/program/standard.h"));
            let (image, symbol) = gpu_sys::nvrtc::compile_named(source, &[header], &[], (9, 0), Some("a::f<4>"))?;
            assert!(image.starts_with(b"\x7fELF") && symbol.as_deref() == Some("_ZN1a1fILi4EEEvPy"), "{symbol:?}");
            Ok(())
        })
        .needs(Need::Nvrtc);
    suite
        .once("sources::the_struct_copy", || {
            let source = "#include \"tandem.h\"
                struct Odd { char bytes[3]; };
                template <typename T> __global__ void copy(const T* from, T* to) {
                    __shared__ T tile[32];
                    tandem_copy_wait(tandem_copy_async(tile, from, 32));
                    to[threadIdx.x] = tile[31 - threadIdx.x];
                }
                template __global__ void copy(const Odd*, Odd*);
                template __global__ void copy(const float3*, float3*);
                template __global__ void copy(const float4*, float4*);";
            for capability in [(7, 5), (9, 0)] {
                let header = ("tandem.h", include_str!("../../src/program/tandem.h"));
                assert!(gpu_sys::nvrtc::compile(source, &[header], &[], capability)?.starts_with(b"\x7fELF"));
            }
            Ok(())
        })
        .needs(Need::Nvrtc);
}

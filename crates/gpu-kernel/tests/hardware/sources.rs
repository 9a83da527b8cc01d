//! Every kernel of this suite compiles under NVRTC, which needs no GPU.

use gpu_kernel::__private::Dialect;
use gpu_kernel::{Edges, IntoJob, Ragged};
use testkit::{Need, Suite};

use crate::{chains, failures, limits, maps, reductions, values, windows};

fn compiles<'a>(job: impl IntoJob<'a>) -> testkit::Result {
    let source = job.into_job().into_task()?.program().source(Dialect::Cuda).ok_or("it is not generated")?;
    let image = gpu_sys::nvrtc::compile(&source, &[], &["--fmad=false"], (9, 0))?;
    assert!(image.starts_with(b"\x7fELF"));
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

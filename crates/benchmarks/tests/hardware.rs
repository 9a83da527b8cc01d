//! The peers compile and give right results, so that a benchmark run is not the first to find out.

use std::process::ExitCode;

use benchmarks::arrays::{Arrays, Slices};
use benchmarks::peers::cudarc::PlainCudarc;
use benchmarks::peers::openmp::OpenMp;
use benchmarks::peers::pocl::Pocl;
use benchmarks::peers::{pipeline, threads};
use benchmarks::work::Work;
use testkit::{Need, Result, Suite};

const WORKS: [Work; 4] = [Work::Triad, Work::Transcendental, Work::BlackScholes, Work::Mandelbrot];

fn gives_right_results(work: Work, peer: impl FnOnce(Slices) -> Result) -> Result {
    let mut arrays = Arrays::plain(work, 1 << 14)?;
    peer(arrays.slices())?;
    arrays.check().map_err(|error| format!("{work:?}: {error}").into())
}

fn main() -> ExitCode {
    let mut suite = Suite::new();
    suite.once("peers::rayon", || {
        for (work, peer) in
            WORKS.into_iter().flat_map(|work| [threads::par_iter, threads::native].map(|p| (work, p)))
        {
            gives_right_results(work, |slices| {
                peer(slices);
                Ok(())
            })?;
        }
        Ok(())
    });
    suite
        .once("peers::openmp", || {
            WORKS[..3].iter().try_for_each(|&work| {
                gives_right_results(work, |slices| Ok(OpenMp::new(work).map(|peer| peer.run(slices))?))
            })
        })
        .needs(Need::Program("cc"));
    suite
        .once("peers::pocl", || {
            gives_right_results(Work::Triad, |slices| Pocl::scalar(Work::Triad)?.run(slices).map(drop))?;
            gives_right_results(Work::BlackScholes, |slices| {
                Pocl::black_scholes_in_vectors()?.run(slices).map(drop)
            })
        })
        .only_if(Pocl::device().is_ok(), "PoCL is not installed");
    suite
        .once("peers::cudarc", || {
            WORKS[..3]
                .iter()
                .try_for_each(|&work| gives_right_results(work, |s| PlainCudarc::new(work)?.run(s)))
        })
        .needs(Need::Cuda)
        .needs(Need::Unchecked);
    suite
        .once("peers::cuda_sources_compile", || {
            let others = [
                include_str!("../peers/stream.cu"),
                include_str!("../peers/stencil.cu"),
                include_str!("../peers/denoise.cu"),
            ];
            for source in WORKS.map(pipeline::map_source).iter().map(String::as_str).chain(others) {
                assert!(
                    gpu_sys::nvrtc::compile(source, &[], &["-DWIDTH=2"], (9, 0))?.starts_with(b"\x7fELF")
                );
            }
            Ok(())
        })
        .needs(Need::Nvrtc);
    suite.run()
}

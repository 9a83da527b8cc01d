//! Hand-written CUDA for maps: on resident arrays, from pinned host memory, and split with the CPU.

use std::ops::Range;

use gpu_sys::cuda::{Function, Stream};
use gpu_sys::cudarc::driver::sys;
use testkit::Result;

use super::cuda::{DeviceArray, Gpu, arg, finish_all, launch};
use crate::arrays::Slices;
use crate::work::{Grid, Work};

/// The items in one piece of the pipeline.
const PIECE: usize = 1 << 22;

/// The parts that a job is cut into, to be shared between the CPU and the GPU.
pub const SHARES: usize = 32;

/// The CUDA source of a workload's kernels.
pub fn map_source(work: Work) -> String {
    work.c_source(include_str!("../../peers/map.cu"))
}

/// One workload's kernel.
#[derive(Debug)]
pub struct MapKernel {
    function: Function,
    items_per_thread: usize,
}

impl MapKernel {
    /// Compiles it for 1 or 4 items a thread.
    pub fn new(gpu: &Gpu, work: Work, items_per_thread: usize) -> Result<Self> {
        // Fusing would change Mandelbrot's step counts. The other workloads keep the compiler's defaults.
        let options: &[&str] = if work == Work::Mandelbrot { &["--fmad=false"] } else { &[] };
        let function =
            gpu.compile(&map_source(work), options)?.function(&format!("map{items_per_thread}"))?;
        Ok(Self { function, items_per_thread })
    }

    /// Runs it on whole device arrays of `items` elements, and waits.
    ///
    /// # Safety
    /// There is an input for each that the work reads, and all arrays have that many elements.
    pub unsafe fn run(
        &self,
        gpu: &Gpu,
        inputs: &[DeviceArray<f32>],
        out: &DeviceArray<f32>,
        items: usize,
    ) -> Result {
        let [a, b, c] = [0, 1, 2].map(|which| inputs.get(which).map_or(0, DeviceArray::address));
        // SAFETY: the caller vouches for the sizes, and the arrays are borrowed until the kernel has ended.
        unsafe { self.launch(&gpu.stream, [a, b, c, out.address()], 0..items, Grid::new(items)) }?;
        gpu.finish()
    }

    /// # Safety
    /// The three inputs, as far as the work reads them, and the output hold `items.len()` elements, a
    /// multiple of 4, from their addresses, until the kernel has ended.
    unsafe fn launch(&self, stream: &Stream, arrays: [u64; 4], items: Range<usize>, grid: Grid) -> Result {
        let blocks = (items.len() / self.items_per_thread).div_ceil(256) as u32;
        let (first, count) = (u32::try_from(items.start)?, u32::try_from(items.len())?);
        let [a, b, c, out] = arrays.each_ref().map(arg);
        let args = &mut [a, b, c, out, arg(&first), arg(&count), arg(&grid)];
        // SAFETY: these are the parameters in `map.cu`, and the caller vouches for the memory.
        unsafe { launch(stream, &self.function, [blocks, 1], [256, 1], args) }
    }
}

/// How the GPU's part of a job is done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Split {
    /// The GPU's share of the items, out of [`SHARES`].
    pub share: usize,
    /// Whether the kernel works on host memory directly, instead of on pieces copied in and out.
    pub mapped: bool,
}

/// A map from pinned host memory to pinned host memory, on three streams.
#[derive(Debug)]
pub struct Pipeline {
    work: Work,
    kernel: MapKernel,
    lanes: Vec<(Stream, Vec<DeviceArray<f32>>)>,
    gpu: Gpu,
}

impl Pipeline {
    /// Compiles the kernel and allocates the pieces.
    pub fn new(work: Work) -> Result<Self> {
        let gpu = Gpu::open()?;
        let kernel = MapKernel::new(&gpu, work, if work == Work::Mandelbrot { 1 } else { 4 })?;
        let lane =
            |_| Ok((Stream::new(&gpu.context)?, (0..4).map(|_| gpu.poisoned(PIECE)).collect::<Result<_>>()?));
        Ok(Self { work, kernel, lanes: (0..3).map(lane).collect::<Result<_>>()?, gpu })
    }

    /// Gives the first items to the GPU and meanwhile the rest, if there are any, to `cpu`. That sees them as a whole job.
    pub fn run(&self, slices: Slices, split: Split, cpu: impl FnOnce(Slices) -> Result) -> Result {
        let Slices { work, grid, inputs, out } = slices;
        assert_eq!(work, self.work);
        let on_gpu = out.len() / SHARES * split.share;
        let (head, tail) = out.split_at_mut(on_gpu);
        let rest =
            Slices { work, grid, inputs: inputs.map(|it| it.get(on_gpu..).unwrap_or_default()), out: tail };
        // SAFETY: the arrays that the work reads are as long as `out`, and stay borrowed until every stream
        // has finished, even after an error.
        let queued =
            unsafe { self.queue(inputs.map(<[f32]>::as_ptr), head.as_mut_ptr(), on_gpu, grid, split.mapped) };
        let done = queued.and_then(|()| if rest.out.is_empty() { Ok(()) } else { cpu(rest) });
        finish_all(self.lanes.iter().map(|lane| &lane.0), done)
    }

    /// # Safety
    /// The inputs that the work reads, and `out`, hold `items` elements until every stream has finished.
    unsafe fn queue(
        &self,
        inputs: [*const f32; 3],
        out: *mut f32,
        items: usize,
        grid: Grid,
        mapped: bool,
    ) -> Result {
        self.gpu.context.bind()?;
        let inputs = &inputs[..self.work.inputs()];
        if mapped {
            let mut arrays = [0, 0, 0, device_address(out)?];
            for (address, &input) in arrays.iter_mut().zip(inputs) {
                *address = device_address(input)?;
            }
            // SAFETY: the caller vouches for the arrays, and the driver for their device addresses.
            return unsafe { self.kernel.launch(&self.lanes[0].0, arrays, 0..items, grid) };
        }
        for (first, (stream, pieces)) in (0..items).step_by(PIECE).zip(self.lanes.iter().cycle()) {
            let range = first..items.min(first + PIECE);
            let (bytes, arrays) = (range.len() * size_of::<f32>(), [0, 1, 2, 3].map(|k| pieces[k].address()));
            // SAFETY: the range lies within the host arrays and fits the pieces, which only this stream uses.
            unsafe {
                for (input, piece) in inputs.iter().zip(arrays) {
                    stream.upload(input.add(first).cast(), piece, bytes)?;
                }
                self.kernel.launch(stream, arrays, range, grid)?;
                stream.download(arrays[3], out.add(first).cast(), bytes)?;
            }
        }
        Ok(())
    }
}

/// Where the GPU sees pinned host memory.
fn device_address(host: *const f32) -> Result<u64> {
    let mut address = 0;
    // SAFETY: the driver only looks the pointer up, and writes one address.
    unsafe { sys::cuMemHostGetDevicePointer_v2(&mut address, host.cast_mut().cast(), 0) }.result()?;
    Ok(address)
}

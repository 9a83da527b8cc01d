//! Hand-written CUDA for the `denoise` example: bands of rows, pipelined over three streams.

use examples_basics::denoise::DISTANCE_FALLOFF;
use gpu_sys::cuda::{Function, Stream};
use testkit::Result;

use super::cuda::{DeviceArray, Gpu, arg, launch};

type Pixel = [u8; 4];

const BAND: usize = 256;
const RADIUS: usize = 3;

/// The filter for pictures of one width.
#[derive(Debug)]
pub struct Bilateral {
    width: usize,
    kernel: Function,
    lanes: Vec<(Stream, DeviceArray<Pixel>, DeviceArray<Pixel>)>,
}

impl Bilateral {
    /// Compiles it without fused multiply-add, like our kernel, and allocates the bands.
    pub fn new(width: usize) -> Result<Self> {
        let gpu = Gpu::open()?;
        let kernel =
            gpu.compile(include_str!("../../peers/denoise.cu"), &["--fmad=false"])?.function("bilateral")?;
        let band = || gpu.poisoned((BAND + 2 * RADIUS) * width);
        let lanes =
            (0..3).map(|_| Ok((Stream::new(&gpu.context)?, band()?, band()?))).collect::<Result<_>>()?;
        Ok(Self { width, kernel, lanes })
    }

    /// Filters a picture from host memory to host memory.
    pub fn run(&self, noisy: &[Pixel], clean: &mut [Pixel], colour_falloff: f32) -> Result {
        assert!(noisy.len() == clean.len() && noisy.len().is_multiple_of(self.width));
        let (width, height) = (self.width, noisy.len() / self.width);
        let bands = clean.chunks_mut(BAND * width).zip((0..).step_by(BAND));
        let queued =
            bands.zip(self.lanes.iter().cycle()).try_for_each(|((clean, top), (stream, input, output))| {
                let (rows, above) = (clean.len() / width, RADIUS.min(top));
                let noisy = &noisy[(top - above) * width..height.min(top + rows + RADIUS) * width];
                let addresses = [input.address(), output.address()];
                let sizes = [width, noisy.len() / width, above, rows].map(|size| size as i32);
                let falloffs = [DISTANCE_FALLOFF, colour_falloff];
                let mut args: Vec<_> = addresses
                    .iter()
                    .map(arg)
                    .chain(sizes.iter().map(arg))
                    .chain(falloffs.iter().map(arg))
                    .collect();
                let grid = [width.div_ceil(32) as u32, rows.div_ceil(8) as u32];
                // SAFETY: these are the kernel's parameters; the band fits the arrays that only this stream uses;
                // and the pictures stay borrowed until every stream has finished, even after an error.
                unsafe {
                    stream.upload(noisy.as_ptr().cast(), input.address(), size_of_val(noisy))?;
                    launch(stream, &self.kernel, grid, [32, 8], &mut args)?;
                    Ok(stream.download(output.address(), clean.as_mut_ptr().cast(), size_of_val(clean))?)
                }
            });
        super::cuda::finish_all(self.lanes.iter().map(|lane| &lane.0), queued)
    }
}

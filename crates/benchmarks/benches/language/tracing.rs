//! The `path_tracer` example, against its own source under rayon and against CUDA by hand. All give the same bits.

#[path = "../../../../examples/language/examples/path_tracer/tracer.rs"]
mod marked;

mod plain {
    include!(concat!(env!("OUT_DIR"), "/plain_tracer.rs"));
}

use benchmarks::peers::cuda::{Gpu, arg};
use benchmarks::{ours, size, time};
use gpu_sched::glam::Vec3;
use gpu_sched::{Index, Scheduler};
use rayon::prelude::*;
use testkit::{Figure, Group, Result};

const TANDEM: &str = "Tandem";
const RAYON: [&str; 2] = ["rayon", "rayon, target-cpu=native"];
/// The threads of a block, across and down.
const BY_HAND: [(&str, [u32; 2]); 3] =
    [("CUDA by hand, 256 × 1", [256, 1]), ("CUDA by hand, 16 × 8", [16, 8]), ("CUDA by hand, 8 × 8", [8, 8])];
const SAMPLES: u32 = 16;

fn shape(power: u32) -> [usize; 2] {
    let width = (size(power) * 16 / 9).isqrt();
    [width * 9 / 16, width]
}

fn title([height, width]: [usize; 2], spheres: usize, place: &str) -> String {
    format!("Path tracer, {spheres} spheres, {width} × {height}, {SAMPLES} rays a pixel, {place} only")
}

/// A row of pixels by the plain source.
#[inline(always)]
fn plain_row(
    shape: [usize; 2],
    y: usize,
    row: &mut [Vec3],
    (camera, spheres): &(plain::Camera, Vec<plain::Sphere>),
) {
    for (x, pixel) in row.iter_mut().enumerate() {
        *pixel = plain::shade(Index::new(shape, [y, x]), *camera, spheres, SAMPLES);
    }
}

#[multiversion::multiversion(targets("x86_64+avx512f+avx512vl+avx512dq+avx512bw", "x86_64+avx2+fma"))]
fn native_row(shape: [usize; 2], y: usize, row: &mut [Vec3], scene: &(plain::Camera, Vec<plain::Sphere>)) {
    plain_row(shape, y, row, scene);
}

fn same(name: &str, got: &[Vec3], expected: &[Vec3]) -> Result {
    let wrong = got.iter().zip(expected).position(|(got, expected)| got != expected);
    wrong.map_or(Ok(()), |pixel| {
        Err(format!("{name}: pixel {pixel} is {}, not {}", got[pixel], expected[pixel]).into())
    })
}

pub fn on_cpu(group: &mut Group, rows: i32) -> Result {
    let (shape, (camera, spheres), scene) = (shape(19), marked::still_life(rows), plain::still_life(rows));
    let sched = Scheduler::builder().devices("cpu").build()?;
    let [mut ours, mut portable, mut native] = [(); 3].map(|()| vec![Vec3::NAN; shape[0] * shape[1]]);
    let by_rows = |pixels: &mut [Vec3], row: fn(_, _, &mut _, &_)| {
        pixels.par_chunks_mut(shape[1]).enumerate().for_each(|(y, pixels)| row(shape, y, pixels, &scene));
        Ok(())
    };
    let title = title(shape, spheres.len(), "CPU");
    let times = group
        .race(&title, &mut ())
        .enter_timed(TANDEM, |()| {
            time(1, || Ok(sched.run(marked::shade(camera, &spheres, SAMPLES).over(shape).write(&mut ours))?))
        })
        .enter_timed(RAYON[0], |()| time(1, || by_rows(&mut portable, plain_row)))
        .enter_timed(RAYON[1], |()| time(1, || by_rows(&mut native, native_row)))
        .run();
    same(TANDEM, &ours, &portable)?;
    same(RAYON[1], &native, &portable)?;
    group.at_least(
        &format!("{title}: over the same source under rayon"),
        times.speedup_over_best(TANDEM, &RAYON),
        3.0,
    );
    Ok(())
}

pub fn on_gpu(group: &mut Group, rows: i32) -> Result {
    let (shape, (camera, spheres), scene) = (shape(20), marked::still_life(rows), plain::still_life(rows));
    let (title, items) = (title(shape, spheres.len(), "GPU"), shape[0] * shape[1]);
    let target = format!("{title}: over CUDA by hand");
    let (device, gpu) =
        match ours::gpu().and_then(|device| Ok((device, Gpu::open().map_err(|why| why.to_string())?))) {
            Ok(both) => both,
            Err(why) => {
                group.at_least(&target, Figure::NotRun(why), 0.9);
                return Ok(());
            }
        };
    let sched = Scheduler::builder().devices(&device).build()?;
    let (resident, mut ours) = (sched.array_from(spheres.len(), &spheres)?, sched.zeros::<Vec3>(shape)?);
    let module = gpu.compile(include_str!("../../peers/tracer.cu"), &["--fmad=false"])?;
    let (kernel, uploaded, by_hand) =
        (module.function("shade")?, gpu.upload(&spheres)?, gpu.poisoned::<Vec3>(items)?);
    let launch = |block: [u32; 2]| {
        let ([height, width], count) = (shape.map(|it| it as u32), spheres.len() as i32);
        let (spheres, pixels, grid) =
            (uploaded.address(), by_hand.address(), [width.div_ceil(block[0]), height.div_ceil(block[1])]);
        let args = &mut [
            arg(&camera),
            arg(&spheres),
            arg(&count),
            arg(&SAMPLES),
            arg(&width),
            arg(&height),
            arg(&pixels),
        ];
        // SAFETY: these are the kernel's parameters, it stays within the picture, and it is waited for.
        unsafe { gpu.launch(&kernel, grid, block, args) }?;
        gpu.finish()
    };

    let mut no_state = ();
    let mut race = group.race(&title, &mut no_state).warm_ups(5);
    race = race.enter_timed(TANDEM, |()| {
        time(1, || Ok(sched.run(marked::shade(camera, &resident, SAMPLES).write(&mut ours))?))
    });
    for (name, block) in BY_HAND {
        race = race.enter_timed(name, move |()| time(1, || launch(block)));
    }
    let times = race.run();

    let [mut expected, mut downloaded] = [(); 2].map(|()| vec![Vec3::NAN; items]);
    expected.par_chunks_mut(shape[1]).enumerate().for_each(|(y, row)| native_row(shape, y, row, &scene));
    gpu.download(&by_hand, &mut downloaded)?;
    same(TANDEM, &ours.host()?, &expected)?;
    same("CUDA by hand", &downloaded, &expected)?;
    group.at_least(&target, times.speedup_over_best(TANDEM, &BY_HAND.map(|it| it.0)), 0.9);
    Ok(())
}

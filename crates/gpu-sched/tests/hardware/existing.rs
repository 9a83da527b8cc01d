//! Kernels in the shapes that benchmark suites have, written with no thought of being split.

use gpu_sched::custom::{Custom, Declaration, Quantity, Source, Use};
use gpu_sched::{KernelError, Scheduler};
use testkit::{Need, On, Result, Suite};

use crate::setups::assert_equal;
use crate::{beside_cpu, builder};

pub fn register(suite: &mut Suite) {
    let tests = [
        ("graph_search", search as fn(&Scheduler) -> Result),
        ("convolution", convolution),
        ("matrix_product", product),
        ("reduction", reduction),
    ];
    for (name, test) in tests {
        let on_device = move |device: &testkit::Device| {
            test(&builder().devices(&device.name).build()?)?;
            // With so little memory, whatever can be cut is. What cannot is larger than a piece would be.
            test(&builder().devices(&device.name).memory_limit(96 << 10).build()?)?;
            test(&beside_cpu(device, [1.0, 2.0]).build()?)
        };
        suite.each(On::Accelerators, &format!("existing::{name}"), on_device).needs(Need::NoTwin);
    }
    suite.once("existing::slabs_may_share_no_factor_with_a_work_group", odd_slabs);
    suite.once("existing::declarations_are_checked", refusals);
}

fn build(declared: Declaration) -> Result<Custom, KernelError> {
    // SAFETY: each kernel takes the parameters declared beside it, and this file passes only arguments that fit together.
    unsafe { declared.build() }
}

/// An OpenCL kernel, and the same as CUDA C++.
fn both(text: &str) -> Source {
    let cuda = text.replace("__kernel", "__global__").replace("__global ", "");
    let ids = "#define get_global_id(n) (n ? blockIdx.y * blockDim.y + threadIdx.y : blockIdx.x * blockDim.x + threadIdx.x)\n";
    Source::new().opencl(text).cuda(format!("{ids}{cuda}"))
}

fn numbers(len: usize) -> Vec<f32> {
    crate::jobs::noise(len, 3).into_iter().map(|bits| (bits >> 28) as f32).collect()
}

fn search(sched: &Scheduler) -> Result {
    let source = both(
        "__kernel void expand(__global const int* edges, __global int* depths, __global int* found, int depth, int nodes) {
            int node = get_global_id(0);
            if (node >= nodes || depths[node] != depth) return;
            for (int edge = 2 * node; edge < 2 * node + 2; edge++) found[edges[edge]] = 1;
        }",
    );
    let declared = Custom::declare("expand", source)
        .array::<i32>("edges", Use::Whole)
        .array::<i32>("depths", Use::Whole);
    let declared =
        declared.array::<i32>("found", Use::UpdateAll).value::<i32>("depth").number::<i32>(Quantity::Count);
    let expand = build(declared.unsplit())?;
    // No two nodes of one depth lead to the same, so the race checkers have nothing to say.
    let nodes = 1023usize;
    let label = |place: usize| (place * 5 % nodes) as i32;
    let mut edges = vec![0; 2 * nodes];
    for (place, side) in (0..nodes).flat_map(|place| [(place, 0), (place, 1)]) {
        let child = 2 * place + 1 + side;
        edges[2 * label(place) as usize + side] = label(if child < nodes { child } else { place });
    }
    let (edges, mut found) = (sched.array_from(edges.len(), &edges)?, sched.zeros::<i32>(nodes)?);
    let mut depths = Vec::from_iter((0..nodes).map(|node| -i32::from(node > 0)));
    for depth in 0..9 {
        let report = sched
            .run(expand.call().read(&edges).read(&depths).write(&mut found).value(depth).over(nodes))?
            .report;
        assert_eq!(report.devices().iter().filter(|it| it.items() > 0).count(), 1, "{report}");
        let new = depths.iter_mut().zip(found.to_vec()?).filter(|(known, found)| **known < 0 && *found == 1);
        new.for_each(|(known, _)| *known = depth + 1);
    }
    assert!((0..nodes).all(|place| depths[label(place) as usize] == (place + 1).ilog2() as i32));
    assert_eq!(found.host()?.iter().sum::<i32>(), nodes as i32 - 1, "earlier launches' writes are kept");
    Ok(())
}

fn convolution(sched: &Scheduler) -> Result {
    let source = both(
        "__kernel void convolve(__global const float* in, __global float* out, int height, int width) {
            int x = get_global_id(0), y = get_global_id(1), at = y * width + x;
            if (x >= width || y >= height) return;
            bool inside = x > 0 && y > 0 && x < width - 1 && y < height - 1;
            out[(height - 1 - y) * width + x] = inside ? in[at - width - 1] + 2 * in[at] - 3 * in[at + width] : 0;
        }",
    );
    let declared =
        Custom::declare("convolve", source).array::<f32>("in", Use::Whole).array::<f32>("out", Use::WriteAll);
    let declared = declared.number::<i32>(Quantity::Height).number::<i32>(Quantity::Width);
    let (convolve, [height, width]) = (build(declared.work_group([8, 32]).unsplit())?, [90, 75]);
    let (image, mut out, mut kept) =
        (numbers(height * width), vec![f32::NAN; height * width], sched.zeros::<f32>([height, width])?);
    sched.run(convolve.call().read(&image).write(&mut out).over([height, width]))?;
    sched.run(convolve.call().read(&image).write(&mut kept).over([height, width]))?;
    let right =
        Vec::from_iter((0..height).rev().flat_map(|y| (0..width).map(move |x| (x, y))).map(|(x, y)| {
            let (is_inside, at) =
                ((1..width - 1).contains(&x) && (1..height - 1).contains(&y), y * width + x);
            if is_inside { image[at - width - 1] + 2.0 * image[at] - 3.0 * image[at + width] } else { 0.0 }
        }));
    assert_equal(&out, &right);
    assert_equal(&kept.host()?, &right);
    Ok(())
}

fn product(sched: &Scheduler) -> Result {
    let source = both(
        "__kernel void gemm(__global const float* a, __global const float* b, __global float* c, int rows, int columns, int depth) {
            int column = get_global_id(0), row = get_global_id(1);
            if (row >= rows || column >= columns) return;
            for (int k = 0; k < depth; k++) c[row * columns + column] += a[row * depth + k] * b[k * columns + column];
        }",
    );
    let declared = Custom::declare("gemm", source).array::<f32>("a", Use::Slab).array::<f32>("b", Use::Whole);
    let declared =
        declared.array::<f32>("c", Use::Update).number::<i32>(Quantity::Slabs).number::<i32>(Quantity::Width);
    let on_cpu = |piece: &gpu_sched::custom::Piece<'_>| {
        let (width, depth) = (piece.number(Quantity::Width)?, piece.value::<i32>("depth")? as usize);
        let (a, b) = (piece.read::<f32>("a")?, piece.read::<f32>("b")?);
        for (at, c) in piece.write::<f32>("c")?.iter_mut().enumerate() {
            (0..depth).for_each(|k| *c += a[at / width * depth + k] * b[k * width + at % width]);
        }
        Ok(())
    };
    let (gemm, [rows, columns, depth]) =
        (build(declared.value::<i32>("depth").work_group([4, 16]).cpu(on_cpu))?, [301, 19, 7]);
    let (a, b, mut c) = (numbers(rows * depth), numbers(depth * columns), vec![1.0f32; rows * columns]);
    sched.run(gemm.call().read(&a).read(&b).write(&mut c).value(depth as i32).over([rows, columns]))?;
    let element = |at: usize| {
        1.0 + (0..depth).map(|k| a[at / columns * depth + k] * b[k * columns + at % columns]).sum::<f32>()
    };
    assert_equal(&c, &Vec::from_iter((0..c.len()).map(element)));
    Ok(())
}

fn odd_slabs() -> Result {
    let declared = Custom::declare("copy", Source::new()).array::<u8>("from", Use::Slab);
    let copy = build(declared.array::<u8>("to", Use::Write).cpu(|piece| {
        let from = piece.read::<u8>("from")?[0];
        piece.write::<u8>("to")?.fill(from);
        Ok(())
    }))?;
    let mut to = vec![0u8; 5_000_001];
    builder().devices("cpu").build()?.run(copy.call().read(&[7u8]).write(&mut to).over([1, 5_000_001]))?;
    assert!(to.iter().all(|&it| it == 7));
    Ok(())
}

fn reduction(sched: &Scheduler) -> Result {
    let source = Source::new()
        .cuda(
            "#include <stdint.h>
            template <typename T, unsigned THREADS> __global__ void reduce(const T* in, T* out, uint32_t n) {
                __shared__ T sums[THREADS];
                uint32_t own = threadIdx.x, at = blockIdx.x * 2 * THREADS + own;
                sums[own] = (at < n ? in[at] : 0) + (at + THREADS < n ? in[at + THREADS] : 0);
                for (uint32_t half = THREADS >> 1; half > 0; half >>= 1) {
                    __syncthreads();
                    if (own < half) sums[own] += sums[own + half];
                }
                if (own == 0) out[blockIdx.x] = sums[0];
            }",
        )
        .opencl(
            "kernel void reduce(global const float* in, global float* out, uint n) {
                if (get_local_id(0) > 0) return;
                float sum = 0;
                for (uint at = get_group_id(0) * 128; at < min(n, (uint)get_group_id(0) * 128 + 128); at++) sum += in[at];
                out[get_group_id(0)] = sum;
            }",
        );
    let declared = Custom::declare("reduce<float, 64>", source)
        .array::<f32>("in", Use::Read)
        .array::<f32>("out", Use::WriteGroup);
    let reduce = build(declared.number::<u32>(Quantity::Count).work_group(64).items_per_group(128))?;
    let values = numbers(9001);
    let (array, mut sums) = (sched.array_from(values.len(), &values)?, sched.zeros::<f32>(71)?);
    sched.run(reduce.call().read(&array).write(&mut sums))?;
    assert_equal(&sums.host()?, &Vec::from_iter(values.chunks(128).map(|it| it.iter().sum::<f32>())));
    Ok(())
}

fn refusals() -> Result {
    let (sched, declare) = (builder().devices("cpu").build()?, |used| {
        Custom::declare("k", Source::new()).array::<u8>("x", used)
    });
    assert!(
        build(declare(Use::WriteAll)).unwrap_err().to_string().contains("WriteAll, which needs `.unsplit()`")
    );
    let count = |piece: &gpu_sched::custom::Piece<'_>| {
        piece.write::<u8>("x").map(|x| x.fill(piece.range().len() as u8))
    };
    let (all, groups) =
        (build(declare(Use::WriteAll).unsplit().cpu(count))?, build(declare(Use::WriteGroup).cpu(count))?);
    let mut out = [0u8; 3];
    sched.run(all.call().write(&mut out).over(1 << 20 | 7))?;
    assert_eq!(out, [7; 3]);
    let short = sched.run(groups.call().write(&mut out).over(1000)).unwrap_err().to_string();
    assert!(short.contains("the 3 elements of `x` do not divide among 4 work-groups"), "{short}");
    assert!(
        sched.run(all.call().write(&mut out).over(1 << 31)).unwrap_err().to_string().contains("one launch")
    );
    Ok(())
}

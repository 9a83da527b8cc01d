//! A matrix product by cuBLAS, through cudarc, on slices of one gpu-mem buffer.
//!
//! `cargo run --release --example cublas`

use anyhow::{Context, ensure};
use cudarc::cublas::sys::{cublasOperation_t::CUBLAS_OP_N, is_culib_present};
use cudarc::cublas::{CudaBlas, Gemm, GemmConfig};
use gpu_mem::{Device, Error};

const N: usize = 256;

fn main() -> anyhow::Result<()> {
    let device = match Device::open("cuda:0") {
        Err(missing @ Error::UnknownDevice { .. }) => {
            println!("nothing was run, as cuBLAS needs a CUDA device: {missing}");
            return Ok(());
        }
        opened => opened?,
    };
    // SAFETY: loading NVIDIA's library runs only its own initialisers.
    ensure!(unsafe { is_culib_present() }, "libcublas.so was not found; add its folder to LD_LIBRARY_PATH");
    let queue = device.new_queue()?;
    // SAFETY: nothing is captured into a graph.
    let blas = CudaBlas::new(unsafe { queue.cuda_stream() }.context("not a CUDA queue")?.clone())?;

    // Two column-major matrices of small integers, whose product is exact.
    let values: Vec<f32> = (0..2 * N * N).map(|i| (i % 7) as f32 - 3.0).collect();
    let (factors, mut product) = (device.upload(&values)?, device.zeros::<f32>(N * N)?);
    let (a, b, n) = (factors.slice(..N * N)?, factors.slice(N * N..)?, N as i32);
    let shape = GemmConfig {
        transa: CUBLAS_OP_N,
        transb: CUBLAS_OP_N,
        m: n,
        n,
        k: n,
        alpha: 1.0,
        lda: n,
        ldb: n,
        beta: 0.0,
        ldc: n,
    };
    // The product follows the upload, and the download follows the product, although they are on two queues.
    // SAFETY: each matrix has the `N * N` elements that `shape` describes.
    unsafe {
        blas.gemm(shape, &queue.cuda_arg(&a)?, &queue.cuda_arg(&b)?, &mut queue.cuda_arg_mut(&mut product)?)
    }?;
    let product = product.to_vec()?;

    let expected =
        |at: usize| (0..N).map(|k| values[k * N + at % N] * values[N * N + at / N * N + k]).sum::<f32>();
    ensure!((0..N * N).all(|at| product[at] == expected(at)), "the product differs from the CPU's");
    println!("cuBLAS multiplied two {N} x {N} matrices on {device}");
    Ok(())
}

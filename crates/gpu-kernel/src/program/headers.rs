//! The headers that CUDA files take for granted. NVRTC has none, and cannot compile the system's.

const STANDARD: &str = include_str!("standard.h");

/// By name. NVRTC has the functions of all of them built in, so they share one text of types and constants.
pub(super) fn standard() -> impl Iterator<Item = (&'static str, &'static str)> {
    let names = "assert.h float.h limits.h math.h stddef.h stdint.h stdio.h stdlib.h string.h cassert cfloat climits cmath \
                 cstddef cstdint cstdio cstdlib cstring cuda.h cuda_runtime.h cuda_runtime_api.h device_launch_parameters.h";
    names.split(' ').map(|name| (name, STANDARD))
}

/// CUB's own refuses NVRTC, as it has host code too.
pub(super) const CUB: (&str, &str) = (
    "cub/cub.cuh",
    "#pragma once
#include <cub/block/block_adjacent_difference.cuh>
#include <cub/block/block_discontinuity.cuh>
#include <cub/block/block_exchange.cuh>
#include <cub/block/block_histogram.cuh>
#include <cub/block/block_load.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>
",
);

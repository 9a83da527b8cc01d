// BabelStream's five kernels by hand. Each thread takes WIDTH doubles, and the arrays are a whole number of blocks.
struct __align__(8 * WIDTH) Pack {
    double lane[WIDTH];
};

#define MAP(name, result)                                                                                  \
    extern "C" __global__ void name(const Pack *__restrict__ xs, const Pack *__restrict__ ys,              \
                                    Pack *__restrict__ out, double scalar, unsigned packs) {               \
        unsigned t = blockIdx.x * blockDim.x + threadIdx.x;                                                \
        Pack x = xs[t], y = ys[t], z;                                                                      \
        for (int k = 0; k < WIDTH; k++) z.lane[k] = result;                                                \
        out[t] = z;                                                                                        \
    }

MAP(stream_copy, x.lane[k])
MAP(stream_mul, scalar * x.lane[k])
MAP(stream_add, x.lane[k] + y.lane[k])
MAP(stream_triad, x.lane[k] + scalar * y.lane[k])

// Each block of 1,024 threads leaves one partial sum, for the host to add up.
extern "C" __global__ void __launch_bounds__(1024)
stream_dot(const Pack *__restrict__ xs, const Pack *__restrict__ ys, double *__restrict__ sums, double scalar,
           unsigned packs) {
    __shared__ double warps[32];
    double sum = 0.0;
#pragma unroll 4
    for (unsigned t = blockIdx.x * blockDim.x + threadIdx.x; t < packs; t += gridDim.x * blockDim.x) {
        Pack x = xs[t], y = ys[t];
        for (int k = 0; k < WIDTH; k++) sum += x.lane[k] * y.lane[k];
    }
    for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
    if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x >= 32) return;
    sum = warps[threadIdx.x];
    for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
    if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

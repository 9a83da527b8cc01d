// A five-point stencil with clamped edges by hand, on a square whose side is a multiple of 128.
static __device__ __forceinline__ float mean(float own, float left, float right, float up, float down) {
    return 0.2f * (own + left + right + up + down);
}

// One cell a thread.
extern "C" __global__ void stencil1(const float *__restrict__ now, float *__restrict__ next, int side) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    const float *row = now + y * side;
    next[y * side + x] = mean(row[x], row[max(x - 1, 0)], row[min(x + 1, side - 1)],
                              now[max(y - 1, 0) * side + x], now[min(y + 1, side - 1) * side + x]);
}

// Four by four cells a thread, with 16-byte loads, each row loaded once.
extern "C" __global__ void stencil4(const float *__restrict__ now, float *__restrict__ next, int side) {
    int x = 4 * (blockIdx.x * blockDim.x + threadIdx.x), y = 4 * (blockIdx.y * blockDim.y + threadIdx.y);
    float4 rows[6];
#pragma unroll
    for (int k = 0; k < 6; k++) rows[k] = *(const float4 *)(now + min(max(y + k - 1, 0), side - 1) * side + x);
#pragma unroll
    for (int k = 0; k < 4; k++) {
        const float *row = now + (y + k) * side;
        float4 up = rows[k], own = rows[k + 1], down = rows[k + 2];
        float left = row[max(x - 1, 0)], right = row[min(x + 4, side - 1)];
        *(float4 *)(next + (y + k) * side + x) =
            make_float4(mean(own.x, left, own.y, up.x, down.x), mean(own.y, own.x, own.z, up.y, down.y),
                        mean(own.z, own.y, own.w, up.z, down.z), mean(own.w, own.z, right, up.w, down.w));
    }
}

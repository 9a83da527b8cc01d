// The hand-written CUDA peer for maps: one item a thread, or four with 16-byte loads. It follows work.h.
extern "C" __global__ void map1(const float *__restrict__ a, const float *__restrict__ b,
                                const float *__restrict__ c, float *__restrict__ out, unsigned first,
                                unsigned count, Grid grid) {
    unsigned t = blockIdx.x * blockDim.x + threadIdx.x;
    if (t < count) out[t] = RESULT(a[t], b[t], c[t], first + t, grid);
}

extern "C" __global__ void map4(const float4 *__restrict__ as, const float4 *__restrict__ bs,
                                const float4 *__restrict__ cs, float4 *__restrict__ out, unsigned first,
                                unsigned count, Grid grid) {
    unsigned t = blockIdx.x * blockDim.x + threadIdx.x, i = first + 4 * t;
    if (t >= count / 4) return;
    float4 none = make_float4(0.0f, 0.0f, 0.0f, 0.0f);
    float4 a = INPUTS > 0 ? as[t] : none, b = INPUTS > 1 ? bs[t] : none, c = INPUTS > 2 ? cs[t] : none;
    out[t] = make_float4(WORK(a.x, b.x, c.x, i, grid), WORK(a.y, b.y, c.y, i + 1, grid),
                         WORK(a.z, b.z, c.z, i + 2, grid), WORK(a.w, b.w, c.w, i + 3, grid));
}

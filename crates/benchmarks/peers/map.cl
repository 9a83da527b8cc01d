// The PoCL peer. It follows work.h.
kernel void map(global const float *restrict a, global const float *restrict b, global const float *restrict c,
                global float *restrict out, Grid grid) {
    size_t i = get_global_id(0);
    out[i] = RESULT(a[i], b[i], c[i], (unsigned)i, grid);
}

// PoCL does not vectorise calls of the math library by itself, so its best form spells the lanes out.
static float16 normal_cdf16(float16 d) {
    float16 k = 1.0f / (1.0f + 0.2316419f * fabs(d));
    float16 series = k * (0.31938153f + k * (-0.35656378f + k * (1.7814779f + k * (-1.821256f + k * 1.3302745f))));
    float16 tail = 0.3989423f * exp(-0.5f * d * d) * series;
    return d > 0.0f ? 1.0f - tail : tail;
}

kernel void black_scholes16(global const float *spots, global const float *strikes, global const float *times,
                            global float *out, Grid grid) {
    size_t i = get_global_id(0);
    float16 spot = vload16(i, spots), strike = vload16(i, strikes), years = vload16(i, times);
    float16 spread = 0.3f * sqrt(years);
    float16 d1 = (log(spot / strike) + 0.065f * years) / spread;
    vstore16(spot * normal_cdf16(d1) - strike * exp(-0.02f * years) * normal_cdf16(d1 - spread), i, out);
}

/* The same bits in fewer instructions, for `f32` on CUDA.
 *
 * The `__nvvm` functions are LLVM's names for single instructions. NVIDIA does not promise to keep them, so a later NVRTC gets
 * the portable code. Inline PTX would do, but NVRTC merges no repeated expression that contains any. */
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ <= 1305
#define TDM_SHORTCUT(code) code

extern "C" __device__ f32 __nvvm_div_approx_ftz_f(f32, f32);
extern "C" __device__ f32 __nvvm_fma_rn_ftz_f(f32, f32, f32);
extern "C" __device__ f32 __nvvm_lg2_approx_ftz_f(f32);

/* An instruction holds only one constant, and a second would be loaded anew after each branch, as in every division. Adding a
 * zero that the compiler does not know keeps it in a register. The work-group of a generated kernel is a line, so `y` is 0. */
TDM_FN f32 tdm_kept(f32 constant) { return __uint_as_float(__float_as_uint(constant) + threadIdx.y); }

/* The steps of NVIDIA's own reciprocal, without its branch: neither `x` nor the result may be denormal.
 * For a zero or an infinity the estimate is right already, and `fminf` drops the error, which is NaN. */
TDM_FN f32 tdm_reciprocal(f32 x) {
    f32 estimate = __nvvm_div_approx_ftz_f(1.0f, x);
    return __nvvm_fma_rn_ftz_f(estimate, fminf(__nvvm_fma_rn_ftz_f(-x, estimate, 1.0f), 1.0f), estimate);
}

TDM_FN f32 tdm_normal(f32 x) { return x < 0x1p-126f ? x * 0x1p23f : x; }

/* A conditional subtraction is one instruction, where choosing between two constants is two. */
template <typename T> TDM_FN T tdm_decompose(f32 x) {
    const u32 sqrt_half = 0x3f3504f3u, offset = __float_as_uint(tdm_normal(x)) - sqrt_half;
    f32 e = (f32)((i32)offset >> 23);
    return {x < 0x1p-126f ? e - 23.0f : e, __uint_as_float((offset & 0x7fffffu) + sqrt_half) - 1.0f};
}

/* The device's own logarithm is rough, but has the right special values. It would take a denormal for zero. */
template <typename T> TDM_FN T tdm_or_special(f32 x, f32 ordinary) {
    f32 rough = __nvvm_lg2_approx_ftz_f(tdm_normal(x));
    return fabsf(rough) <= 3.4028235e38f ? ordinary : rough;
}

/* Any result can be limited to 1 for free, so `k` is counted in the steps of the floats below 1, and is 152 there. Beyond that `r`
 * grows, and the result overflows all the same. */
template <typename T> TDM_FN T tdm_reduce_exp(f32 x) {
    const f32 step = 0x1p-24f, zero = 1.0f - 152 * step, limit = 152 * 0.6931472f;
    x = x < -limit ? -limit : x;
    f32 rounded = __saturatef(fmaf(x, tdm_kept(1.442695f * step), zero)), k = rounded - zero;
    return {rounded, fmaf(k, 1.9046542e-9f / step, fmaf(k, -0.6931472f / step, x))};
}

/* The exponent fields of the two factors add up to `254 + k`. */
template <typename T> TDM_FN T tdm_expand_exp(f32 value, f32 rounded) {
    u32 half = (__float_as_uint(rounded) << 22) + __float_as_uint(tdm_kept(__uint_as_float((254u + 152u) << 22)));
    u32 first = half & 0xff800000u;
    return value * __uint_as_float(first) * __uint_as_float(half + half - first);
}
#else
#define TDM_SHORTCUT(code)
#define tdm_kept(constant) (constant)
#define tdm_reciprocal(x) (1.0f / (x))
#endif


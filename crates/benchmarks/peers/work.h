// One item of each workload, for C, CUDA and OpenCL alike. Define WORK and INPUTS before including it.
#ifdef __OPENCL_VERSION__
#define expf exp
#define logf log
#define sinf sin
#define sqrtf sqrt
#define fabsf fabs
#endif
#ifdef __CUDACC__
#define ITEM static __device__ __forceinline__
#else
#define ITEM static inline __attribute__((always_inline))
#endif

// Where an item lies, for work that reads no input. The picture is 2^log_width wide.
typedef struct {
    unsigned log_width, limit;
    float left, top, dx, dy;
} Grid;

ITEM float triad(float a, float b, float c, unsigned i, Grid grid) { return a + 3.0f * b; }

ITEM float transcendental(float a, float b, float c, unsigned i, Grid grid) {
    return expf(-a) * logf(1.0f + b) + sqrtf(a * b) * sinf(a);
}

ITEM float normal_cdf(float d) {
    float k = 1.0f / (1.0f + 0.2316419f * fabsf(d));
    float series = k * (0.31938153f + k * (-0.35656378f + k * (1.7814779f + k * (-1.821256f + k * 1.3302745f))));
    float tail = 0.3989423f * expf(-0.5f * d * d) * series;
    return d > 0.0f ? 1.0f - tail : tail;
}

ITEM float black_scholes(float spot, float strike, float years, unsigned i, Grid grid) {
    const float rate = 0.02f, volatility = 0.3f;
    float spread = volatility * sqrtf(years);
    float d1 = (logf(spot / strike) + (rate + 0.5f * volatility * volatility) * years) / spread;
    return spot * normal_cdf(d1) - strike * expf(-rate * years) * normal_cdf(d1 - spread);
}

ITEM float mandelbrot(float a, float b, float c, unsigned i, Grid grid) {
    float re = grid.left + (float)(i & ((1u << grid.log_width) - 1)) * grid.dx;
    float im = grid.top + (float)(i >> grid.log_width) * grid.dy;
    float x = 0.0f, y = 0.0f;
    unsigned steps = 0;
    for (; steps < grid.limit && x * x + y * y <= 4.0f; steps++) {
        float next = x * x - y * y + re;
        y = 2.0f * x * y + im;
        x = next;
    }
    return (float)steps;
}

// Item `i`. The compiler drops the loads of inputs that the work does not have.
#define RESULT(a, b, c, i, grid) WORK(INPUTS > 0 ? (a) : 0.0f, INPUTS > 1 ? (b) : 0.0f, INPUTS > 2 ? (c) : 0.0f, i, grid)

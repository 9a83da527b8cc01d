/* What generated kernels stand on, in CUDA C and OpenCL C. */

#ifdef __OPENCL_VERSION__
#ifndef TDM_FAST
#pragma OPENCL FP_CONTRACT OFF
#endif
#ifdef TDM_F64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#ifdef TDM_ATOMICS64
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#endif
typedef char i8;
typedef long i64;
typedef unsigned long u64;
#ifdef TDM_NO_INLINING
#define TDM_FN static
#else
#define TDM_FN static inline __attribute__((always_inline))
#endif
#define TDM_CALLED static __attribute__((noinline))
#define TDM_ENTRY(threads) __kernel __attribute__((reqd_work_group_size(threads, 1, 1))) void
#define TDM_GLOBAL __global
#define TDM_LOCAL __local
#define TDM_SHARED __local
#define TDM_THREAD ((u32)get_local_id(0))
#define TDM_GROUP ((u32)get_group_id(0))
#define TDM_GROUPS ((u32)get_num_groups(0))
#define TDM_BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define tdm_mul_hi(a, b) mul_hi((u64)(a), (u64)(b))
#define tdm_min64(p, v) atom_min(p, v)
#define tdm_atomic32(space, p, v) atomic_add((volatile space u32*)(p), (u32)(v))
#define tdm_atomic64(space, p, v) atom_add((volatile space u64*)(p), (u64)(v))
#else
typedef signed char i8;
typedef long long i64;
typedef unsigned long long u64;
#define TDM_FN static __device__ __forceinline__
#define TDM_CALLED static __device__ __noinline__
#define TDM_ENTRY(threads) extern "C" __global__ __launch_bounds__(threads) void
#define TDM_GLOBAL
#define TDM_LOCAL
#define TDM_SHARED __shared__
#define TDM_THREAD threadIdx.x
#define TDM_GROUP blockIdx.x
#define TDM_GROUPS gridDim.x
#define TDM_BARRIER __syncthreads()
#define tdm_mul_hi(a, b) __umul64hi(a, b)
#define tdm_min64(p, v) atomicMin(p, v)
#define tdm_atomic32(space, p, v) atomicAdd((u32*)(p), (u32)(v))
#define tdm_atomic64(space, p, v) atomicAdd((u64*)(p), (u64)(v))
#endif

typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef int i32;
typedef unsigned int u32;
typedef float f32;
#ifdef TDM_F64
typedef double f64;
#endif

/* Small tables are gathered in work-group memory first. */
#ifdef TDM_LOCAL_BINS
#define TDM_BINS TDM_LOCAL
#else
#define TDM_BINS TDM_GLOBAL
#endif
#define tdm_add32(p, v) tdm_atomic32(TDM_BINS, p, v)
#define tdm_add64(p, v) tdm_atomic64(TDM_BINS, p, v)

/* Why an item failed, with the meaning of a and b. */
#define TDM_BAD_INDEX 1  /* index, length */
#define TDM_ZERO_DIVISOR 2
#define TDM_BAD_OFFSET 3 /* offset (sign-extended), radius */
#define TDM_ZERO_STEP 4

typedef struct { u32 code; u64 a, b; } tdm_fault;

/* Keeps an item's first failure. */
TDM_FN void tdm_fail(tdm_fault* fault, u32 code, u64 a, u64 b) {
    if (fault->code == 0) {
        fault->code = code;
        fault->a = a;
        fault->b = b;
    }
}

typedef struct { u64 flat, x, y, z; } tdm_index;

#define TDM_CLAMP 0
#define TDM_WRAP 1
#define TDM_MIRROR 2
#define TDM_CONSTANT 3

/* `edges` and `interior` are constants once the item is inlined, so the interior has no checks. */
typedef struct {
    i64 x, y, z, width, height, depth;
    i64 centre; /* where this item's element is held */
    int edges, interior;
} tdm_window;

/* Where a step of `by` from `from` ends, on an axis longer than 1. */
TDM_FN i64 tdm_edge(int edges, i64 from, i32 by, i64 n) {
    i64 at = from + by;
    if (edges == TDM_CLAMP || edges == TDM_CONSTANT) {
        return by < 0 ? (at < 0 ? 0 : at) : by > 0 && at >= n ? n - 1 : at;
    }
    if (by == 0 || (u64)at < (u64)n) return at;
    i64 period = edges == TDM_WRAP ? n : 2 * (n - 1);
    at %= period;
    if (at < 0) at += period;
    return at < n ? at : period - at;
}

TDM_FN int tdm_window_outside(tdm_window w, i32 dx, i32 dy, i32 dz) {
    if (w.edges != TDM_CONSTANT) return 0;
    if (w.interior) return (((dx != 0) | (dy != 0) << 1 | (dz != 0) << 2) & ~TDM_AXES) != 0;
    return (u64)(w.x + dx) >= (u64)w.width || (u64)(w.y + dy) >= (u64)w.height
        || (u64)(w.z + dz) >= (u64)w.depth;
}

/* TDM_AXES has a bit for each axis that is longer than 1. */
TDM_FN i64 tdm_window_at(tdm_window w, i32 dx, i32 dy, i32 dz) {
    if (w.interior) {
        return w.centre + (TDM_AXES & 1 ? dx : 0) + (TDM_AXES & 2 ? dy * w.width : 0)
            + (TDM_AXES & 4 ? dz * w.width * w.height : 0);
    }
    i64 right = TDM_AXES & 1 ? tdm_edge(w.edges, w.x, dx, w.width) - w.x : 0;
    i64 down = TDM_AXES & 2 ? tdm_edge(w.edges, w.y, dy, w.height) - w.y : 0;
    i64 back = TDM_AXES & 4 ? tdm_edge(w.edges, w.z, dz, w.depth) - w.z : 0;
    i64 at = w.centre + (back * w.height + down) * w.width + right;
    if (w.edges != TDM_WRAP) return at;
    /* What is held may go round the array's end. */
    i64 len = w.width * w.height * w.depth;
    return at < 0 ? at + len : at >= len ? at - len : at;
}

/* The offsets are within the radius, and are evaluated twice. */
#define TDM_WINDOW_GET(p, w, outside, dx, dy, dz) \
    (tdm_window_outside(w, dx, dy, dz) ? (outside) : (p)[tdm_window_at(w, dx, dy, dz)])

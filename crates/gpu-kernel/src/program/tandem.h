/* A work-group's asynchronous copy of structs from global to local memory, in CUDA C and OpenCL C.
 *
 *     tandem_event copied = tandem_copy_async(tile, bodies + first, count);
 *     ... other work ...
 *     tandem_copy_wait(copied);
 *
 * Every thread of the group must make both calls, with the same arguments. After the wait, all of them see
 * the whole copy. Before copying over a tile that is still being read, pass a barrier. */

#ifndef TANDEM_H
#define TANDEM_H

#ifdef __OPENCL_VERSION__

typedef event_t tandem_event;

/* async_work_group_copy takes only built-in types, so this copies the widest that the struct's alignment allows. */
static inline event_t tandem_copy_bytes(__local void* to, const __global void* from, size_t bytes, size_t align) {
    const __global uchar* source = (const __global uchar*)from;
    if (align >= 16) return async_work_group_copy((__local uint4*)to, (const __global uint4*)source, bytes / 16, 0);
    if (align >= 4) return async_work_group_copy((__local uint*)to, (const __global uint*)source, bytes / 4, 0);
    return async_work_group_copy((__local uchar*)to, source, bytes, 0);
}

#define tandem_copy_async(to, from, count) \
    tandem_copy_bytes(to, from, (size_t)(count) * sizeof(*(from)), __alignof__(__typeof__(*(from))))

#define tandem_copy_wait(event) \
    do { \
        wait_group_events(1, &(event)); \
        barrier(CLK_LOCAL_MEM_FENCE); \
    } while (0)

#else

typedef int tandem_event;

template <typename T>
__device__ __forceinline__ tandem_event tandem_copy_async(T* to, const T* from, unsigned int count) {
    const unsigned int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    const unsigned int threads = blockDim.x * blockDim.y * blockDim.z;
#if __CUDA_ARCH__ >= 800
    if (alignof(T) >= 4) {
        constexpr unsigned int word = alignof(T) >= 16 ? 16 : alignof(T) >= 8 ? 8 : 4;
        const unsigned int tile = (unsigned int)__cvta_generic_to_shared(to);
        for (unsigned int at = thread * word; at < count * sizeof(T); at += threads * word) {
            asm volatile("cp.async.ca.shared.global [%0], [%1], %2;"
                         :: "r"(tile + at), "l"((const char*)from + at), "n"(word) : "memory");
        }
        return 0;
    }
#endif
    for (unsigned int at = thread; at < count; at += threads) to[at] = from[at];
    return 0;
}

__device__ __forceinline__ void tandem_copy_wait(tandem_event) {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
    __syncthreads();
}

#endif
#endif

// The StarPU peer: triad from host memory to host memory on its CPU and OpenCL workers.
// Usage: starpu ITEMS. It follows the protocol in src/peers/external.rs, with the best number of tasks it finds.
#define CL_TARGET_OPENCL_VERSION 120
#include <math.h>
#include <starpu.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OUT = 2, ARRAYS = 3, MOST_TASKS = 1024 };

static const char SOURCE[] = "kernel void triad(global const float *a, global const float *b, global float *out) {\n"
                             "    size_t i = get_global_id(0);\n"
                             "    out[i] = a[i] + 3.0f * b[i];\n"
                             "}\n";
static struct starpu_opencl_program compiled;
static float *array[ARRAYS];
static size_t items;

static void require(int holds, const char *otherwise) {
    if (holds) return;
    fprintf(stderr, "%s\n", otherwise);
    exit(1);
}

static void triad_on_cpu(void *vectors[], void *no_argument) {
    const float *restrict a = (const float *)STARPU_VECTOR_GET_PTR(vectors[0]);
    const float *restrict b = (const float *)STARPU_VECTOR_GET_PTR(vectors[1]);
    float *restrict out = (float *)STARPU_VECTOR_GET_PTR(vectors[OUT]);
    size_t count = STARPU_VECTOR_GET_NX(vectors[OUT]);
    for (size_t i = 0; i < count; i++) out[i] = a[i] + 3.0f * b[i];
}

// StarPU packs small vectors into one buffer, so each is passed as a sub-buffer at its offset.
static void triad_on_opencl(void *vectors[], void *no_argument) {
    cl_kernel kernel;
    cl_command_queue queue;
    cl_mem parts[ARRAYS];
    size_t count = STARPU_VECTOR_GET_NX(vectors[OUT]);
    int device = starpu_worker_get_devid(starpu_worker_get_id());
    require(starpu_opencl_load_kernel(&kernel, &queue, &compiled, "triad", device) == CL_SUCCESS, "no kernel");
    for (int k = 0; k < ARRAYS; k++) {
        cl_buffer_region region = {STARPU_VECTOR_GET_OFFSET(vectors[k]), count * sizeof(float)};
        cl_mem whole = (cl_mem)STARPU_VECTOR_GET_DEV_HANDLE(vectors[k]);
        parts[k] = region.origin ? clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL) : NULL;
        clSetKernelArg(kernel, k, sizeof(cl_mem), parts[k] ? &parts[k] : &whole);
    }
    require(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &count, NULL, 0, NULL, NULL) == CL_SUCCESS, "no launch");
    for (int k = 0; k < ARRAYS; k++)
        if (parts[k]) clReleaseMemObject(parts[k]);
    starpu_opencl_release_kernel(kernel);
}

static struct starpu_perfmodel history = {.type = STARPU_HISTORY_BASED, .symbol = "tandem_peer_triad"};
static struct starpu_codelet codelet = {
    .cpu_funcs = {triad_on_cpu},
    .opencl_funcs = {triad_on_opencl},
    .opencl_flags = {STARPU_OPENCL_ASYNC},
    .nbuffers = ARRAYS,
    .modes = {STARPU_R, STARPU_R, STARPU_W},
    .model = &history,
};

// Pinned memory, which StarPU's own allocator gives only with CUDA.
static float *allocate(void) {
    size_t bytes = items * sizeof(float);
    if (starpu_opencl_worker_get_count() == 0) return malloc(bytes);
    cl_context context;
    cl_command_queue queue;
    starpu_opencl_get_context(0, &context);
    starpu_opencl_get_queue(0, &queue);
    cl_mem pinned = clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, bytes, NULL, NULL);
    return clEnqueueMapBuffer(queue, pinned, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes, 0, NULL, NULL, NULL);
}

// Registering afresh leaves nothing on the device from the round before, and is not timed.
static double round_with(size_t tasks) {
    static starpu_data_handle_t piece[ARRAYS][MOST_TASKS];
    size_t count = items / tasks;
    memset(array[OUT], 0xff, items * sizeof(float));
    for (int k = 0; k < ARRAYS; k++)
        for (size_t t = 0; t < tasks; t++) {
            uintptr_t start = (uintptr_t)&array[k][t * count];
            starpu_vector_data_register(&piece[k][t], STARPU_MAIN_RAM, start, count, sizeof(float));
            if (k == OUT) starpu_data_set_wt_mask(piece[k][t], 1u << STARPU_MAIN_RAM);
        }

    double start = starpu_timing_now();
    for (size_t t = 0; t < tasks; t++) {
        int error = starpu_task_insert(&codelet, STARPU_R, piece[0][t], STARPU_R, piece[1][t], STARPU_W, piece[OUT][t], 0);
        require(!error, "a task was refused");
    }
    for (size_t t = 0; t < tasks; t++) {
        starpu_data_acquire(piece[OUT][t], STARPU_R);
        starpu_data_release(piece[OUT][t]);
    }
    double seconds = (starpu_timing_now() - start) * 1e-6;

    for (int k = 0; k < ARRAYS; k++)
        for (size_t t = 0; t < tasks; t++) starpu_data_unregister(piece[k][t]);
    for (size_t i = 0; i < items; i += 251)
        require(fabsf(array[OUT][i] - (array[0][i] + 3.0f * array[1][i])) < 1e-4f, "wrong result");
    return seconds;
}

int main(int count, char **words) {
    require(count == 2 && (items = strtoull(words[1], NULL, 10)) % MOST_TASKS == 0, "usage: starpu ITEMS");
    require(starpu_init(NULL) == 0, "StarPU did not start");
    if (starpu_opencl_worker_get_count()) starpu_opencl_load_opencl_from_string(SOURCE, &compiled, NULL);
    for (int k = 0; k < ARRAYS; k++) {
        require((array[k] = allocate()) != NULL, "out of memory");
        for (size_t i = 0; i < items; i++) array[k][i] = 0.5f + (i * 40503 + 7919 * k) % 65521 / 65521.0f;
    }

    // The first rounds at each size also calibrate the performance model.
    size_t best = 0;
    double best_seconds = INFINITY;
    for (size_t tasks = 64; tasks <= MOST_TASKS; tasks *= 4)
        for (int round = 0; round < 4; round++) {
            double seconds = round_with(tasks);
            if (seconds < best_seconds) best = tasks, best_seconds = seconds;
        }
    printf("ready with %u CPU and %u OpenCL workers, %zu tasks\n", starpu_cpu_worker_get_count(),
           starpu_opencl_worker_get_count(), best);

    // Idle workers spin, which would slow the other contestants.
    for (starpu_pause(), fflush(stdout); getchar() != EOF; starpu_pause(), fflush(stdout)) {
        starpu_resume();
        printf("%.9f\n", round_with(best));
    }
    starpu_resume();
    starpu_shutdown();
}

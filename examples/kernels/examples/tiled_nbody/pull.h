/* Adds the pull of one body on another to `sum`. This compiles as CUDA C and as OpenCL C. */
#define ADD_PULL(sum, on, from) \
    do { \
        float dx = (from).x - (on).x, dy = (from).y - (on).y, dz = (from).z - (on).z; \
        float square = dx * dx + dy * dy + dz * dz + SOFTENING; \
        float scale = (from).mass / (square * sqrt(square)); \
        (sum).x += dx * scale; \
        (sum).y += dy * scale; \
        (sum).z += dz * scale; \
    } while (0)

// The OpenMP peer. It follows work.h.
#include <stddef.h>

void map(const float *restrict a, const float *restrict b, const float *restrict c, float *restrict out,
         size_t items, Grid grid) {
#pragma omp parallel for simd schedule(simd : static)
    for (size_t i = 0; i < items; i++) out[i] = RESULT(a[i], b[i], c[i], (unsigned)i, grid);
}

/* c = a b, for a of `rows` by `depth` and b of `depth` by `columns`. The host defines REAL, SIDE, THREADS and STEP.

   A work-group has a square of c, and a thread has four squares of 4 by 4 in that. They go through the depth a STEP at a
   time: while they multiply one step from local memory, they load the next. In the same way a thread fetches its next
   factors while it multiplies, so it has work for the time after a barrier. Beyond the depth a is 0 and b is -0, whose
   product changes no bit of a sum. */

#ifdef __OPENCL_VERSION__
#define PRODUCT_ENTRY TDM_ENTRY(THREADS)
#else
#define PRODUCT_ENTRY extern "C" __global__ __launch_bounds__(THREADS, 8 / sizeof(REAL)) void
#endif

#define LOADS (SIDE * STEP / THREADS)
/* Groups go down a band of so many squares and then across, so that those which run at once share rows and columns. */
#define BAND 8

typedef struct __attribute__((aligned(16))) { REAL at[4]; } quad;
typedef struct { quad column[2], row[2]; } factors;

PRODUCT_ENTRY tdm_product(u64 rows, u64 depth, u64 columns, TDM_ARRAY(const REAL, a), TDM_ARRAY(const REAL, b), TDM_ARRAY(REAL, c)) {
    TDM_OPEN(const REAL, a);
    TDM_OPEN(const REAL, b);
    TDM_OPEN(REAL, c);
    /* The spare quad keeps the threads that store a column of `left` on different banks. */
    TDM_SHARED REAL left[2][STEP][SIDE + 4] __attribute__((aligned(16))), right[2][STEP][SIDE] __attribute__((aligned(16)));

    u32 thread = TDM_THREAD, down = (rows + SIDE - 1) / SIDE, across = TDM_GROUPS / down;
    u32 band = TDM_GROUP / across / BAND, in_band = TDM_GROUP - band * BAND * across;
    u32 tall = down - band * BAND < BAND ? down - band * BAND : BAND;
    u64 top = (u64)(band * BAND + in_band % tall) * SIDE, start = (u64)(in_band / tall) * SIDE;
    u32 height = rows - top < SIDE ? rows - top : SIDE, width = columns - start < SIDE ? columns - start : SIDE;

    /* What this thread loads. Rows and columns beyond the edge read the last, and are not stored. */
    u32 a_row = thread / STEP, a_step = thread % STEP, b_step = thread / SIDE, b_column = thread % SIDE;
    TDM_GLOBAL const REAL* from_a[LOADS];
    UNROLL for (u32 load = 0; load < LOADS; load++) {
        u32 row = a_row + load * (THREADS / STEP);
        from_a[load] = a + (top + (row < height ? row : height - 1)) * depth + a_step;
    }
    TDM_GLOBAL const REAL* from_b = b + b_step * columns + start + (b_column < width ? b_column : width - 1);
    /* The quads that it multiplies. A warp has 8 by 4 of them. */
    u32 y = thread / 64 * 4 + thread % 32 / 8, x = thread / 32 % 2 * 8 + thread % 8;

    REAL sums[8][8], next_a[LOADS], next_b[LOADS];
    UNROLL for (u32 i = 0; i < 8; i++) UNROLL for (u32 j = 0; j < 8; j++) sums[i][j] = 0;
#define LOAD(has_a, has_b)                                                                     \
    UNROLL for (u32 load = 0; load < LOADS; load++) {                                          \
        next_a[load] = has_a ? *from_a[load] : (REAL)0.0f;                                     \
        next_b[load] = has_b ? from_b[load * (THREADS / SIDE) * columns] : (REAL)-0.0f;        \
        from_a[load] += STEP;                                                                  \
    }                                                                                          \
    from_b += STEP * columns
#define LOAD_NEXT                                                                              \
    if (remaining >= STEP) { LOAD(true, true); }                                               \
    else { LOAD(a_step < remaining, b_step + load * (THREADS / SIDE) < remaining); }
#define SHARE(side)                                                                            \
    UNROLL for (u32 load = 0; load < LOADS; load++) {                                          \
        left[side][a_step][a_row + load * (THREADS / STEP)] = next_a[load];                    \
        right[side][b_step + load * (THREADS / SIDE)][b_column] = next_b[load];                \
    }                                                                                          \
    TDM_BARRIER
#define FETCH(side, step)                                                                      \
    UNROLL for (u32 part = 0; part < 2; part++) {                                              \
        ahead.column[part] = ((TDM_LOCAL const quad*)left[side][step])[y + part * SIDE / 8];   \
        ahead.row[part] = ((TDM_LOCAL const quad*)right[side][step])[x + part * SIDE / 8];     \
    }

    i64 remaining = depth;
    factors ahead;
    LOAD_NEXT
    SHARE(0);
    FETCH(0, 0)
    while (remaining > 0) UNROLL for (u32 side = 0; side < 2; side++) {
        remaining -= STEP;
        LOAD_NEXT
        UNROLL for (u32 step = 0; step < STEP; step++) {
            factors now = ahead;
            if (step == STEP - 1) { SHARE(side ^ 1); }
            FETCH(side ^ (step + 1) / STEP, (step + 1) % STEP)
            /* Down one column and up the next, so that each product has a factor of the last. */
            UNROLL for (u32 j = 0; j < 8; j++) UNROLL for (u32 along = 0; along < 8; along++) {
                u32 i = j % 2 ? 7 - along : along;
                sums[i][j] = fma(now.column[i / 4].at[i % 4], now.row[j / 4].at[j % 4], sums[i][j]);
            }
        }
    }
    UNROLL for (u32 i = 0; i < 8; i++) UNROLL for (u32 j = 0; j < 8; j++) {
        u32 row = 4 * y + i % 4 + i / 4 * (SIDE / 2), column = 4 * x + j % 4 + j / 4 * (SIDE / 2);
        if (row < height && column < width) c[(top + row) * columns + start + column] = sums[i][j];
    }
}

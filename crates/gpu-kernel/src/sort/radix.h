/* One pass of a radix sort: a stable sort by one byte. No work-group needs another's progress.

   Each group has a share of the keys. The first kernel counts each group's digits in a row. The second turns each block
   of rows into offsets, and then the blocks' totals. The third moves the keys, a tile at a time: it ranks them, sorts them
   in local memory, and writes each digit's run. The host defines KEY, INDEX, THREADS, EACH, BLOCK
   and CLUSTER, and that a value is WORDS of WORD.

   Pairs are limited by writes that fill only a part of a sector of memory. So on CUDA, gaps in the tile put each run at the
   same place in a SECTOR as it has in the output, and no two warps share one. Neighbouring tiles still share the sectors at
   the ends of their runs. Hopper runs a CLUSTER of groups at once, and there they write in step. */

#define DIGITS 256
#define WARPS (THREADS / 32)
#define TILE (THREADS * EACH)
/* The places of a thread in a tile with gaps. The room is for gaps of the usual size, and runs beyond that have none. */
#define PLACES (EACH + SECTOR / 4)
#define GAPS (THREADS * PLACES - TILE)
/* A digit is flipped by one mask, or by another if the key's sign is set, which gives the order of its type. */
#define PASS u64 len, u64 share, u64 shift, u64 flip, u64 negative_flip, TDM_ARRAY(INDEX, counts), TDM_ARRAY(const KEY, keys)
#define DIGIT(key) ((u32)((key) >> (u32)shift) & (DIGITS - 1) ^ (u32)((key) >> (8 * sizeof(KEY) - 1) ? negative_flip : flip))

#ifdef __OPENCL_VERSION__
#define count_in(cell) atomic_inc(cell)
#define count_ones popcount
#define WARP_BARRIER TDM_BARRIER
#define SECTOR 1
#define IN_STEP
#define MOVE_ENTRY TDM_ENTRY(THREADS)

/* The lanes of this thread's warp that have the same digit. Every thread of the group asks at once. */
TDM_FN u32 peers(u32 digit, TDM_LOCAL u8* lanes) {
    lanes[TDM_THREAD] = digit;
    TDM_BARRIER;
    u32 same = 0;
    for (u32 lane = 0; lane < 32; lane++) same |= (u32)(lanes[TDM_THREAD / 32 * 32 + lane] == digit) << lane;
    return same;
}
#else
#define count_in(cell) atomicAdd(cell, 1)
#define count_ones __popc
#define WARP_BARRIER __syncwarp()
/* With wide positions, shared memory has no room for gaps. */
#define SECTOR (WORDS > 0 && sizeof(INDEX) == 4 ? EACH / 2 : 1)
#if WORDS > 0 && __CUDA_ARCH__ == 900
#define CLUSTERED __cluster_dims__(CLUSTER, 1, 1)
/* A group that has ended counts as arrived. */
#define IN_STEP asm volatile("barrier.cluster.arrive.relaxed.aligned; barrier.cluster.wait.aligned;" : : : "memory")
#else
#define CLUSTERED
#define IN_STEP
#endif
#define MOVE_ENTRY extern "C" __global__ CLUSTERED __launch_bounds__(THREADS, 1024 / THREADS) void

/* Eight votes are faster than the instruction that matches. */
TDM_FN u32 peers(u32 digit, u8*) {
    u32 same = ~0u;
    UNROLL for (u32 bit = 1; bit < DIGITS; bit *= 2) {
        u32 votes;
        asm("{ .reg .pred p; and.b32 %0, %1, %2; setp.ne.u32 p, %0, 0; vote.sync.ballot.b32 %0, p, ~0; @!p not.b32 %0, %0; }"
            : "=r"(votes) : "r"(digit), "r"(bit));
        same &= votes;
    }
    __syncwarp();
    return same;
}
#endif

/* The sum of the numbers of the threads below this one, among the first DIGITS. Every thread asks at once. */
TDM_FN INDEX sum_below(INDEX own, TDM_LOCAL INDEX* sums) {
    u32 thread = TDM_THREAD, row = thread / 16;
    if (thread < DIGITS) sums[thread + row] = own;
    TDM_BARRIER;
    if (thread < 16) {
        INDEX sum = 0;
        UNROLL for (u32 at = 0; at < 16; at++) {
            INDEX next = sums[17 * thread + at];
            sums[17 * thread + at] = sum;
            sum += next;
        }
        sums[17 * thread + 16] = sum;
    }
    TDM_BARRIER;
    INDEX sum = thread < DIGITS ? sums[thread + row] : 0;
    UNROLL for (u32 above = 0; above < 15; above++) sum += above < row ? sums[17 * above + 16] : 0;
    return sum;
}

TDM_ENTRY(THREADS) tdm_sort_count(PASS) {
    TDM_OPEN(INDEX, counts);
    TDM_OPEN(const KEY, keys);
    TDM_SHARED u32 found[DIGITS];
    u32 thread = TDM_THREAD;
    if (thread < DIGITS) found[thread] = 0;
    TDM_BARRIER;
    u64 start = TDM_GROUP * share, end = start + share < len ? start + share : len;
    for (; start + TILE <= end; start += TILE) {
        KEY own[EACH];
        UNROLL for (u32 k = 0; k < EACH; k++) own[k] = (keys + start + thread)[k * THREADS];
        UNROLL for (u32 k = 0; k < EACH; k++) count_in(&found[DIGIT(own[k])]);
    }
    for (start += thread; start < end; start += THREADS) count_in(&found[DIGIT(keys[start])]);
    TDM_BARRIER;
    if (thread < DIGITS) counts[TDM_GROUP * DIGITS + thread] = found[thread];
}

/* Each group takes a `block` of the `rows` from row `first`, and puts its totals in a row after them all. If it is the last
   level, those become where each digit starts. */
TDM_ENTRY(DIGITS) tdm_sort_offsets(u64 first, u64 rows, u64 block, TDM_ARRAY(INDEX, counts)) {
    TDM_OPEN(INDEX, counts);
    TDM_SHARED INDEX sums[DIGITS + 16];
    TDM_GLOBAL INDEX* column = counts + first * DIGITS + TDM_THREAD;
    u64 row = TDM_GROUP * block, end = row + block < rows ? row + block : rows;
    INDEX sum = 0, found[32];
    for (; row < end; row += 32) {
        UNROLL for (u32 k = 0; k < 32; k++) found[k] = row + k < end ? column[(row + k) * DIGITS] : 0;
        UNROLL for (u32 k = 0; k < 32; sum += found[k++])
            if (row + k < end) column[(row + k) * DIGITS] = sum;
    }
    INDEX start = sum_below(sum, sums);
    column[(rows + TDM_GROUP) * DIGITS] = first ? start : sum;
}

/* One digit's places in a tile, and the distance from those to its places in the output. */
typedef struct __attribute__((aligned(8))) { INDEX distance; u16 start, len; } digit_run;
#define HAS(run, at) (GAPS ? (at) - (run).start < (run).len : (at) < count)

/* `highest` is a key that no other is above. It fills up the last tile. */
MOVE_ENTRY tdm_sort_move(PASS, TDM_ARRAY(KEY, sorted), u64 highest
#if WORDS > 0
                         , TDM_ARRAY(const WORD, values), TDM_ARRAY(WORD, moved)
#endif
) {
    TDM_OPEN(INDEX, counts);
    TDM_OPEN(const KEY, keys);
    TDM_OPEN(KEY, sorted);
    TDM_SHARED union { KEY keys[TILE + GAPS]; WORD words[TILE + GAPS]; } tile;
    /* For each warp and digit: its keys so far, and later the place in the tile of its first. */
    TDM_SHARED u16 ranks[WARPS][DIGITS];
    TDM_SHARED digit_run runs[DIGITS];
    TDM_SHARED INDEX sums[DIGITS + 16];
    /* For each digit: the place in a sector at which its run starts. */
    TDM_SHARED u8 leads[DIGITS], lanes[THREADS];
    u32 thread = TDM_THREAD, warp = thread / 32, lane = thread % 32, first = warp * 32 * EACH + lane;

    /* Each of the first threads keeps where the next key of one digit goes. */
    TDM_GLOBAL INDEX* column = counts + thread % DIGITS;
    INDEX next = column[TDM_GROUP * DIGITS] + column[(TDM_GROUPS + TDM_GROUP / BLOCK) * DIGITS];
    next += column[(TDM_GROUPS + (TDM_GROUPS + BLOCK - 1) / BLOCK) * DIGITS];

    u64 start = TDM_GROUP * share, end = start + share < len ? start + share : len;
    for (; start < end; start += TILE) {
        u32 count = end - start < TILE ? (u32)(end - start) : TILE;
        KEY own[EACH];
        u16 place[EACH];
        UNROLL for (u32 k = 0; k < EACH; k++) own[k] = first + 32 * k < count ? (keys + start + first)[32 * k] : (KEY)highest;
        UNROLL for (u32 digit = 0; digit < DIGITS; digit += 32) ranks[warp][digit + lane] = 0;
        UNROLL for (u32 k = 0; k < EACH; k++) {
            u32 digit = DIGIT(own[k]), same = peers(digit, lanes);
            place[k] = ranks[warp][digit] + count_ones(same & ((1u << lane) - 1));
            WARP_BARRIER;
            if (same >> lane == 1) ranks[warp][digit] = place[k] + 1;
        }
        if (GAPS && thread < DIGITS) leads[thread] = next % SECTOR;
        TDM_BARRIER;

        u32 total = 0;
        if (thread < DIGITS) UNROLL for (u32 other = 0; other < WARPS; other++) total += ranks[other][thread];
        u32 gap = GAPS ? (u32)(leads[(thread + 1) % DIGITS] - next - total) % SECTOR : 0, gaps = GAPS ? leads[0] : 0;
        u32 below = (u32)sum_below(total | gap << 16, sums);
        if (thread < DIGITS) {
            gaps += below >> 16;
            below = (below & 0xffff) + (gaps < GAPS ? gaps : GAPS);
            digit_run run = {next - below, (u16)below, (u16)(thread == DIGITS - 1 ? total - (TILE - count) : total)};
            runs[thread] = run;
            next += total;
            UNROLL for (u32 other = 0; other < WARPS; other++) {
                u32 found = ranks[other][thread];
                ranks[other][thread] = below;
                below += found;
            }
        }
        TDM_BARRIER;
        u32 places[EACH / 2] = {0};
        UNROLL for (u32 k = 0; k < EACH; k++) {
            u32 at = place[k] + ranks[warp][DIGIT(own[k])];
            places[k / 2] |= at << k % 2 * 16;
            tile.keys[at] = own[k];
        }
#if WORDS > 0
        UNROLL for (u32 k = 0; k < EACH / 2; k++) tdm_hold(places[k]);
#endif
        TDM_BARRIER;

#if WORDS > 0
        TDM_OPEN(const WORD, values);
        TDM_OPEN(WORD, moved);
        WORD held[EACH];
#define HOLD(word) UNROLL for (u32 k = 0; k < EACH; k++) \
            held[k] = first + 32 * k < count ? (values + (start + first) * WORDS + (word))[(u64)32 * k * WORDS] : 0
        HOLD(0);
#endif
        IN_STEP;
        /* Four to a register, which leaves room for the values. */
        u32 digits[(PLACES + 3) / 4] = {0};
        UNROLL for (u32 k = 0; k < PLACES; k++) {
            u32 at = thread + k * THREADS;
            KEY key = tile.keys[at];
            digits[k / 4] |= (DIGIT(key)) << k % 4 * 8;
            digit_run run = runs[DIGIT(key)];
            if (HAS(run, at)) sorted[run.distance + at] = key;
        }
#if WORDS > 0
        UNROLL for (u32 k = 0; k < (PLACES + 3) / 4; k++) tdm_hold(digits[k]);
        for (u32 word = 0; word < WORDS; word++) {
            if (word > 0) HOLD(word);
            TDM_BARRIER;
            UNROLL for (u32 k = 0; k < EACH; k++) tile.words[places[k / 2] >> k % 2 * 16 & 0xffff] = held[k];
            TDM_BARRIER;
            IN_STEP;
            UNROLL for (u32 k = 0; k < PLACES; k++) {
                u32 at = thread + k * THREADS;
                digit_run run = runs[digits[k / 4] >> k % 4 * 8 & 0xff];
                if (HAS(run, at)) moved[(u64)(run.distance + at) * WORDS + word] = tile.words[at];
            }
        }
#endif
    }
}

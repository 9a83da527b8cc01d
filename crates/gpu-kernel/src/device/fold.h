/* Folds a tile of results in work-group memory, along the same tree as the host does.
 *
 * Tiles are aligned on the flat index, so a launch may cut its first and last. A node is merged only if it
 * lies wholly in [low, high), and its value stays at its first place. So a whole tile ends with its root at
 * place 0, which goes to the next pass, and a cut one with the largest nodes that tile it, which go to the
 * host. */

/* One spare place in 32 keeps threads that read runs of places on different banks. */
#define TDM_PAD(place) ((place) + (place) / 32)

/* Each thread merges up to TDM_RADIX nodes of `size` places. */
TDM_FN void tdm_fold_level(tdm_fault* fault, TDM_LOCAL TDM_RESULT* tile, u32 low, u32 high, u32 size TDM_TABLES) {
    for (u32 base = TDM_THREAD * TDM_RADIX * size; base < TDM_TILE; base += TDM_THREADS * TDM_RADIX * size) {
        TDM_RESULT node[TDM_RADIX];
#pragma unroll
        for (u32 j = 0; j < TDM_RADIX; j++) {
            u32 place = base + j * size;
            if (place >= low && place < high) node[j] = tile[TDM_PAD(place)];
        }
#pragma unroll
        for (u32 span = 2; span <= TDM_RADIX; span *= 2) {
#pragma unroll
            for (u32 j = 0; j < TDM_RADIX; j += span) {
                if (base + j * size >= low && base + (j + span) * size <= high) {
                    node[j] = TDM_COMBINE(fault, node[j], node[j + span / 2] TDM_PASS_TABLES);
                    tile[TDM_PAD(base + j * size)] = node[j];
                }
            }
        }
    }
}

TDM_FN void tdm_fold(tdm_launch l, u32 index, TDM_LOCAL TDM_RESULT* tile, TDM_GLOBAL TDM_RESULT* roots,
                     TDM_GLOBAL TDM_RESULT* nodes, TDM_GLOBAL u64* status TDM_TABLES) {
    u32 low = index == 0 ? l.lead : 0;
    u32 high = index == l.tiles - 1 ? l.lead + l.count - index * TDM_TILE : TDM_TILE;
    tdm_fault fault = {0, 0, 0};
#pragma unroll
    for (u32 size = 1; size < TDM_TILE; size *= TDM_RADIX) {
        TDM_BARRIER;
        tdm_fold_level(&fault, tile, low, high, size TDM_PASS_TABLES);
    }
    TDM_BARRIER;
    tdm_report(status, l.blame + index * TDM_THREADS + TDM_THREAD, fault);
    if (TDM_THREAD == 0 && high - low == TDM_TILE) {
        roots[index - (l.lead != 0)] = tile[0];
    } else if (TDM_THREAD == 0) {
        for (u32 slot = index == 0 ? l.head : l.tail; low < high; slot++) {
            u32 size = 1;
            while (low % (2 * size) == 0 && low + 2 * size <= high) size *= 2;
            nodes[slot] = tile[TDM_PAD(low)];
            low += size;
        }
    }
}

/* A later pass: the items are the roots of the pass before, which start at `from` in `scratch`. */
TDM_ENTRY(TDM_THREADS) tdm_merge(tdm_launch l, TDM_ARRAY(TDM_RESULT, scratch), u64 from, u64 to,
                                 TDM_ARRAY(u64, status), u64 nodes TDM_TABLE_ARRAYS) {
    TDM_OPEN_TABLES
    TDM_OPEN(TDM_RESULT, scratch);
    TDM_OPEN(u64, status);
    TDM_SHARED TDM_RESULT tile[TDM_PAD(TDM_TILE)];
#pragma unroll
    for (u32 k = 0; k < TDM_EACH; k++) {
        u32 place = TDM_THREAD + k * TDM_THREADS;
        u32 offset = TDM_GROUP * TDM_TILE + place - l.lead;
        if (offset < l.count) tile[TDM_PAD(place)] = scratch[from + offset];
    }
    tdm_fold(l, TDM_GROUP, tile, scratch + to, (TDM_GLOBAL TDM_RESULT*)(status + nodes), status TDM_PASS_TABLES);
}
